"""op_samples.py DEVICE [PLAN]: PyTorch's own samples for its convolution operators, with their gradients.

Without a plan it runs each once, to be captured. With one, it holds the routed results to those in f64, and prints a
record for each operator.
"""

import contextlib
import io
import json
import sys
import warnings

import torch
from torch.testing._internal.common_methods_invocations import op_db

NAMES = [f"nn.functional.conv{kind}{rank}d" for kind in ("", "_transpose") for rank in (1, 2, 3)]
warnings.simplefilter("ignore")


@torch.backends.cudnn.flags(enabled=True, allow_tf32=False)
def results(op, sample, dtype):
    arguments = [
        value.detach().to(dtype).requires_grad_() if torch.is_tensor(value) else value
        for value in (sample.input, *sample.args)
    ]
    output = op(*arguments, **sample.kwargs)
    weights = torch.arange(output.numel(), device=output.device).remainder(7).sub(3).view(output.shape).to(dtype)
    return [output, *torch.autograd.grad(output, list(filter(torch.is_tensor, arguments)), weights)]


def error(op, sample):
    pairs = zip(results(op, sample, torch.float32), exact[id(sample)], strict=True)
    return max(float((ours - theirs).abs().max() / theirs.abs().max().clamp(1)) for ours, theirs in pairs)


for op in (op for op in op_db if op.name in NAMES):
    samples = list(op.sample_inputs(sys.argv[1], torch.float32))
    if len(sys.argv) == 2:
        for sample in samples:
            results(op, sample, torch.float32)
        continue
    import convrig

    exact = {id(sample): results(op, sample, torch.float64) for sample in samples}
    with contextlib.redirect_stderr(io.StringIO()) as said, convrig.apply(sys.argv[2]):
        errors = [error(op, sample) for sample in samples]
    print(json.dumps({"op": op.name, "said": said.getvalue(), "errors": errors}))
