"""What PyTorch itself convolves, seen through a dispatch mode: nothing here shares code with the program under test."""

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from support import record


class Convolutions(TorchDispatchMode):
    """Lists the plain f32 convolutions that run inside it, each with the name of the module that was running."""

    def __init__(self, model):
        super().__init__()
        self.calls = []
        self.names = []
        self.module = None
        self._hooks = [
            module.register_forward_pre_hook(lambda *_, name=name: setattr(self, "module", name))
            for name, module in model.named_modules()
        ]

    def __exit__(self, *error):
        for hook in self._hooks:
            hook.remove()
        return super().__exit__(*error)

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        result = op(*args, **(kwargs or {}))
        if op is torch.ops.aten.convolution.default:
            self._add("fwd", *args)
            self.names.append(self.module)
        elif op is torch.ops.aten.convolution_backward.default:
            for direction, wanted in zip(("bwd_data", "bwd_weight"), args[-1], strict=False):
                if wanted:
                    self._add(direction, *args[1:-1])
        return result

    def _add(self, direction, x, w, _bias, stride, pad, dilation, transposed, _output_pad, groups):
        assert not transposed
        sizes = {"n": x.shape[0], "c": x.shape[1], "k": w.shape[0], "input": [*x.shape[2:]], "filter": [*w.shape[2:]]}
        window = {"stride": stride, "dilation": dilation, "pad_begin": pad, "pad_end": pad}
        self.calls.append(record(dir=direction, groups=groups, **sizes, **window))
