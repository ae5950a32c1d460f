"""PyTorch, set up as GraphNet's scripts do."""

from __future__ import annotations

import ctypes
import functools
import importlib
import io
import json
import re
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import torch
from link import Request
from torch.utils._python_dispatch import TorchDispatchMode

from models.compilers import users_compiler
from models.framework import (
    FILTERING,
    NORMALISING,
    PRODUCT,
    SUM,
    Framework,
    Model,
    Tensor,
    Through,
    Unavailable,
    first_line,
    operands_of,
    processor_name,
)

# GraphNet's names for torch.compile's back ends, and the modules that register them.
BACKENDS = {"xla": ("openxla", "torch_xla"), "tensorrt": ("tensorrt", "torch_tensorrt")}
DEVICE_LITERAL = re.compile(
    r"""device(?<!\wdevice)\(\s*(type\s*=\s*)?["'](cuda|cpu)(:\d+)?["'](\s*,\s*index\s*=\s*\d+)?[\s,]*\)"""
)
DEVICE_STRING = re.compile(r"""(\bdevice\s*=\s*|\.to\(\s*)["']cuda(:\d+)?["']""")


# One type for every tensor's bytes, since making a type for each size is slow.
WHOLE_MEMORY = ctypes.c_char * 2**48
NORMS_WITH_STATISTICS = ("native_batch_norm", "_native_batch_norm_legit", "_native_batch_norm_legit_no_training")
NORMS_OF_LIBRARIES = ("cudnn_batch_norm", "miopen_batch_norm", "_batch_norm_no_update", "_batch_norm_with_update")
ROLES = {
    **dict.fromkeys(("convolution", "_convolution", "mm", "bmm"), FILTERING),
    **dict.fromkeys((*NORMS_WITH_STATISTICS, *NORMS_OF_LIBRARIES), (*NORMALISING, "bias", "gain")),
    **dict.fromkeys(("add", "add_", "sub", "sub_"), SUM),
    **dict.fromkeys(("mul", "mul_"), PRODUCT),
    "addmm": ("bias", "input", "filter"),
    "native_layer_norm": ("input", "", "gain", "bias"),
    "native_group_norm": NORMALISING,
    "embedding": ("table",),
}


class Watch(TorchDispatchMode):
    """Gives a function each operation, its arguments, and a function that runs it."""

    def __init__(self, handle: Callable[[Any, Any, Callable[[], Any]], Any]) -> None:
        super().__init__()
        self._handle = handle

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # Nothing is compiled under this mode, and skipping Dynamo takes seconds to import it.

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return self._handle(func, args, lambda: func(*args, **(kwargs or {})))


class WatchAroundBranches(Watch):
    """Also takes torch.cond and its kin, each as one operation."""

    supports_higher_order_operators = True


def show_convolution(seen: Callable[..., None], func: Any, args: Any, run: Callable[[], Any]) -> Any:
    if func.overloadpacket in (torch.ops.aten.convolution, torch.ops.aten._convolution):
        x, weight, _, stride, padding, dilation, transposed, output_padding, groups = args[:9]
        seen(
            **{"dtype": str(x.dtype), "input": x.shape, "input_strides": x.stride(), "weight": weight.shape},
            **{"weight_strides": weight.stride(), "stride": stride, "padding": padding, "dilation": dilation},
            **{"transposed": [int(transposed)], "output_padding": output_padding, "groups": [groups]},
        )
    elif func is torch.ops.aten._local_scalar_dense.default and args[0].is_meta:
        return 1  # A tensor without values can tell nothing, and real samples use the answer only as a factor.
    return run()


def show_operands(through: Through, func: Any, args: Any, run: Callable[[], Any]) -> Any:
    roles = ROLES.get(getattr(func, "overloadpacket", func).__name__)
    return through(operands_of(roles, args), run) if roles else run()


class Torch(Framework):
    version = str(torch.__version__)

    def __init__(self, request: Request) -> None:
        self._request = request
        self.device = request["device"]
        try:
            if request["compiler"] in BACKENDS:
                importlib.import_module(BACKENDS[request["compiler"]][1])
        except ImportError as error:
            raise Unavailable(f"the compiler {request['compiler']} needs {error.name}; install it") from error
        try:
            self._device = torch.empty(1, device=self.device).device
            self._runtime: Any = getattr(torch, self._device.type, object())
            if self._device.type != "cpu" and hasattr(self._runtime, "set_device"):
                self._runtime.set_device(self._device)
        except Exception as error:
            cure = (
                "give --spawn"
                if "fork" in str(error)
                else "install its build or plug-in, or choose another --device, such as cpu"
            )
            raise Unavailable(
                f"PyTorch {self.version} cannot use the device {self.device} ({first_line(error)}); {cure}"
            ) from error
        torch.set_default_device(self._device)
        if request["op_lib"] == "flaggems":
            try:
                importlib.import_module("flag_gems").enable()
            except ImportError as error:
                raise Unavailable("--op-lib flaggems needs flag_gems; install it, or give --op-lib default") from error

    @staticmethod
    def preload(device: str) -> None:
        importlib.import_module("torch.utils._device")
        torch.save(torch.empty(1, device="cpu"), io.BytesIO())  # Its first call imports more.
        if device == "meta":
            importlib.import_module("torch._dynamo")  # The shape rules of many operations ask for it.

    @staticmethod
    def can_fork() -> bool:
        return not torch.cuda.is_initialized()

    def check_compiler(self) -> None:
        compiler = self._request["compiler"]
        if compiler == "nope" or users_compiler(self._request):
            return
        try:
            self.compile(torch.neg, {})(torch.ones(4))
            self.confirm_compiled()
        except Exception as error:
            known = ", ".join(["nope", *torch.compiler.list_backends()])
            cause = first_line(getattr(error, "inner_exception", None) or error)
            raise Unavailable(
                f"PyTorch {self.version} cannot use the compiler {compiler} on {self.device} ({cause}); "
                f"install what it lacks, or choose another --compiler: {known}"
            ) from error

    def hardware(self) -> str:
        if self._device.type == "cpu":
            return processor_name()
        return str(self._runtime.get_device_name(self._device)) if hasattr(self._runtime, "get_device_name") else ""

    def uses_tf32(self) -> bool:
        if self._device.type != "cuda" or not torch.backends.cudnn.allow_tf32:
            return False
        return torch.version.cuda is not None and bool(torch.cuda.get_device_capability()[0] >= 8)

    def forbid_tf32(self) -> None:
        torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False

    def can_leave_tf32(self) -> bool:
        if self._request["compiler"] == "inductor" and not json.loads(self._request["config"] or "{}"):
            # It calls cuDNN, unless it tunes. Then it has built TF32 into kernels of its own.
            config = importlib.import_module("torch._inductor.config")
            obeys = not (config.max_autotune or config.max_autotune_gemm)
        else:
            obeys = self._request["compiler"] == "nope"
        return obeys and self._request["op_lib"] == "default" and self.uses_tf32()

    def tensor(self, dtype: str, shape: list[int], fill: Callable[[memoryview], None]) -> Tensor:
        if self.device == "meta" and shape:
            return torch.empty(shape, dtype=getattr(torch, dtype))
        # A model has hundreds of small tensors, and the default device sends each call of PyTorch's through Python.
        with torch._C.DisableTorchFunction():
            tensor = torch.empty(shape, dtype=getattr(torch, dtype), device="cpu")
            size, address = tensor.nbytes, tensor.data_ptr()
        fill(memoryview(WHOLE_MEMORY.from_address(address)).cast("B")[:size] if size else memoryview(bytearray()))
        # Without weights, scalars stay real, since some decide shapes.
        return tensor if self.device in ("meta", "cpu") else tensor.to(self._device)

    def adapt(self, source: str) -> str:
        place = repr(str(self._device))
        source = DEVICE_LITERAL.sub(lambda found: f"device({place}" + "\n" * found[0].count("\n") + ")", source)
        return DEVICE_STRING.sub(lambda found: found[1] + place, source) if "cuda" in source else source

    def build(self, namespace: dict[str, Any]) -> Model:
        model: Model = namespace["GraphModule"]().to(self._device).eval()
        return model

    def compile(self, model: Model, inputs: dict[str, Tensor]) -> Model:
        compiler = self._request["compiler"]
        if compiler == "nope":
            return model
        importlib.import_module("torch._dynamo").config.suppress_errors = False
        config = json.loads(self._request["config"] or "{}")
        options = {key: value for key, value in config.items() if value is not None}
        backend = users_compiler(self._request) or BACKENDS.get(compiler, (compiler,))[0]
        compiled: Model = torch.compile(model, backend=backend, **options)
        return compiled

    def confirm_compiled(self) -> None:
        if self._request["compiler"] != "nope" and not torch._dynamo.utils.counters["stats"]["unique_graphs"]:
            raise Unavailable("torch.compile compiled nothing, as when TORCHDYNAMO_DISABLE is set")

    def seed(self, offset: int = 0) -> None:
        if self._device.type == "cpu":
            # torch.manual_seed would also note a traceback for each kind of device that is not started.
            torch.default_generator.manual_seed(self._request["seed"] + offset)
        else:
            torch.manual_seed(self._request["seed"] + offset)

    def random_state(self) -> object:
        states = [torch.get_rng_state()]
        if hasattr(self._runtime, "get_rng_state"):
            states.append(self._runtime.get_rng_state())
        return [bytes(self.raw_bytes(state)) for state in states]

    def synchronize(self) -> None:
        if self._device.type == "xla":
            importlib.import_module("torch_xla").sync(wait=True)
        elif self._device.type != "cpu":
            self._runtime.synchronize()

    def timing_event(self) -> Any:
        return torch.cuda.Event(enable_timing=True) if self._device.type == "cuda" else None

    def is_tensor(self, value: object) -> bool:
        return isinstance(value, torch.Tensor)

    def other_place(self, tensor: Tensor) -> str | None:
        return None if tensor.device == self._device else str(tensor.device)

    def zeros_like(self, tensor: Tensor) -> Tensor:
        return torch.zeros_like(tensor)

    def root_mean_square(self, tensor: Tensor) -> float:
        return float(tensor.float().square().mean().sqrt())

    def address(self, tensor: Tensor) -> int:
        return int(tensor.untyped_storage().data_ptr()) if tensor.layout == torch.strided else 0

    def overwrite(self, tensor: Tensor, values: Tensor) -> None:
        tensor.copy_(values)

    def raw_bytes(self, tensor: Tensor) -> memoryview:
        flat = self._plain(tensor).contiguous().as_strided([tensor.numel()], [1])
        return memoryview(flat.view(torch.uint8).numpy())

    def saved(self, outputs: object) -> memoryview:
        file = io.BytesIO()
        torch.save(self._plain(outputs), file)
        return file.getbuffer()

    def _plain(self, value: Any) -> Any:
        """On the CPU, so that any machine can load it."""
        if isinstance(value, torch.Tensor):
            return value.detach().to_dense().resolve_conj().resolve_neg().cpu()
        if isinstance(value, dict):
            return {key: self._plain(item) for key, item in value.items()}
        if isinstance(value, (list, tuple)):
            return (list if isinstance(value, list) else tuple)(map(self._plain, value))
        return value

    def watching_convolutions(self, seen: Callable[..., None]) -> AbstractContextManager[object]:
        watch: AbstractContextManager[object] = Watch(functools.partial(show_convolution, seen))
        return watch

    def watching_operands(self, through: Through) -> AbstractContextManager[object]:
        watch: AbstractContextManager[object] = WatchAroundBranches(functools.partial(show_operands, through))
        return watch


FRAMEWORK = Torch
