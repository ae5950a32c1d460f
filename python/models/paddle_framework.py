"""Paddle, set up as GraphNet's scripts do."""

from __future__ import annotations

import contextlib
import functools
import importlib
import io
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
import paddle
from link import Request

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
    dtype_name,
    first_line,
    operands_of,
    processor_name,
)
from models.scalars import stored_as

# GraphNet seeds Paddle with this before the first call, whatever --seed is.
FIRST_CALL_SEED = 1024

# What each operation takes after its input, weight, strides and paddings.
PLAIN = ("padding_rule", "dilation", "groups", "format")
GROUPS_FIRST = ("padding_rule", "groups", "dilation", "format")
TRANSPOSED = ("output_padding", "output_size", *GROUPS_FIRST)
CONVOLUTIONS = {
    **{"conv2d": PLAIN, "depthwise_conv2d": GROUPS_FIRST, "conv3d": GROUPS_FIRST, "deformable_conv": ()},
    **dict.fromkeys(("conv2d_transpose", "depthwise_conv2d_transpose", "conv3d_transpose"), TRANSPOSED),
}
ROLES = {
    **dict.fromkeys((*CONVOLUTIONS, "matmul"), FILTERING[:2]),
    **dict.fromkeys(("layer_norm", "group_norm", "instance_norm"), NORMALISING),
    **dict.fromkeys(("add", "subtract"), SUM),
    "deformable_conv": ("input", "", "filter"),
    "batch_norm": ("input", "bias", "gain", "gain", "bias"),
    "multiply": PRODUCT,
    "embedding": ("", "table"),
}


@contextlib.contextmanager
def watching(operations: Iterable[str], handle: Callable[..., Any]) -> Iterator[object]:
    """Gives `handle` each call's operation, Paddle's function for it, and its arguments."""
    originals = {operation: getattr(paddle._C_ops, operation) for operation in operations}
    vars(paddle._C_ops).update({name: functools.partial(handle, name, call) for name, call in originals.items()})
    try:
        yield None
    finally:
        vars(paddle._C_ops).update(originals)


def describe_call(operation: str, arguments: tuple[Any, ...]) -> dict[str, Any]:
    if not CONVOLUTIONS[operation]:
        return {"unsupported": operation}
    x, weight = arguments[:2]
    call = dict(zip(("stride", "padding", *CONVOLUTIONS[operation]), arguments[2:]))  # noqa: B905
    if call.get("output_size") is not None:
        call["output_size"] = [int(size) for size in call["output_size"]]
    tensors = {"dtype": dtype_name(x), "input": list(x.shape), "weight": list(weight.shape)}
    return {**call, **tensors, "transposed": "transpose" in operation}


class Paddle(Framework):
    version = str(paddle.__version__)
    least_timed_ns = 100_000_000
    implied_names = {"paddle": paddle}

    def __init__(self, request: Request) -> None:
        self._request = request
        self.device = request["device"]
        kind, colon, index = self.device.partition(":")
        self._on_gpu = kind in ("cuda", "gpu", "dcu")
        try:
            # ROCm builds, which serve DCUs, call them gpu too.
            if kind == "dcu" and not paddle.is_compiled_with_rocm():
                raise ValueError("it is not built with ROCm")
            paddle.set_device("gpu" + colon + index if self._on_gpu else self.device)
            self._place = paddle.to_tensor([0.0]).place
        except Exception as error:
            raise Unavailable(
                f"Paddle {self.version} cannot use the device {self.device} ({first_line(error)}); "
                "install its build or plug-in, or choose another --device, such as cpu"
            ) from error
        if self._on_gpu:
            paddle.set_flags({"FLAGS_cudnn_exhaustive_search": 1})

    @staticmethod
    def preload(device: str) -> None:
        pass

    @staticmethod
    def can_fork() -> bool:
        return list(paddle.device.get_all_device_type()) in ([], ["cpu"]) and not paddle.is_compiled_with_cuda()

    def check_compiler(self) -> None:
        compiler = self._request["compiler"]
        if compiler not in ("nope", "cinn") and not users_compiler(self._request):
            raise Unavailable(f"Paddle has no compiler {compiler}; give --compiler cinn, nope or MODULE:FUNCTION")
        # Where to_static decides against CINN, it says nothing and runs the ordinary kernels.
        rules = importlib.import_module("paddle.jit.dy2static.utils")
        if compiler == "cinn" and not (
            rules.infer_use_cinn_backend(rules.Backend.CINN, paddle.static.BuildStrategy())
            if hasattr(rules, "Backend")
            else paddle.is_compiled_with_cinn() and self._on_gpu
        ):
            raise Unavailable(
                f"Paddle {self.version} cannot use the compiler cinn on {self.device}; "
                "use a GPU and a build with CINN (paddlepaddle-gpu), or give --compiler nope"
            )

    def hardware(self) -> str:
        if self._on_gpu:
            return str(paddle.device.cuda.get_device_name(self._place.gpu_device_id()))
        return processor_name() if self.device == "cpu" else ""

    def uses_tf32(self) -> bool:
        return (
            self._on_gpu and not paddle.is_compiled_with_rocm() and paddle.device.cuda.get_device_capability()[0] >= 8
        )

    def forbid_tf32(self) -> None:
        if self.uses_tf32():
            paddle.base.core.set_cudnn_switch(False)
            paddle.base.core.set_cublas_switch(False)

    def tensor(self, dtype: str, shape: list[int], fill: Callable[[memoryview], None]) -> Tensor:
        array = np.empty(shape, stored_as(dtype))
        fill(memoryview(array.reshape(-1).view(np.uint8)))
        return paddle.to_tensor(array)

    def adapt(self, source: str) -> str:
        return source

    def build(self, namespace: dict[str, Any]) -> Model:
        model = namespace["GraphModule"]()
        model.eval()
        built: Model = model
        return built

    def compile(self, model: Model, inputs: dict[str, Tensor]) -> Model:
        if self._request["compiler"] == "nope":
            return model
        specs = [paddle.static.InputSpec(list(tensor.shape), tensor.dtype) for tensor in inputs.values()]
        if compiler := users_compiler(self._request):
            theirs: Model = compiler(model, specs)
            return theirs
        compiled = paddle.jit.to_static(
            model, input_spec=specs, build_strategy=paddle.static.BuildStrategy(), full_graph=True
        )
        compiled.eval()
        static: Model = compiled
        return static

    def confirm_compiled(self) -> None:
        pass  # With full_graph, to_static converts everything or raises.

    def seed(self, offset: int = 0) -> None:
        paddle.seed(FIRST_CALL_SEED + offset)

    def random_state(self) -> object:
        return [state.__getstate__() for state in (*paddle.get_rng_state("cpu"), *paddle.get_rng_state())]

    def synchronize(self) -> None:
        if self.device != "cpu":
            paddle.device.synchronize()

    def timing_event(self) -> Any:
        return paddle.device.Event(enable_timing=True) if self._on_gpu else None

    def is_tensor(self, value: object) -> bool:
        return isinstance(value, paddle.Tensor) and value._is_initialized()

    def other_place(self, tensor: Tensor) -> str | None:
        return None if str(tensor.place) == str(self._place) else str(tensor.place)

    def zeros_like(self, tensor: Tensor) -> Tensor:
        return paddle.zeros_like(tensor)

    def root_mean_square(self, tensor: Tensor) -> float:
        return float(tensor.astype("float32").square().mean().sqrt())

    def address(self, tensor: Tensor) -> int:
        return int(tensor.data_ptr())

    def overwrite(self, tensor: Tensor, values: Tensor) -> None:
        tensor.copy_(values, True)

    def raw_bytes(self, tensor: Tensor) -> memoryview:
        return memoryview(np.ascontiguousarray(tensor.numpy()).reshape(-1).view(np.uint8))

    def saved(self, outputs: object) -> memoryview:
        file = io.BytesIO()
        paddle.save(outputs, file)
        return file.getbuffer()

    def watching_convolutions(self, seen: Callable[..., None]) -> AbstractContextManager[object]:
        def handle(operation: str, original: Model, *arguments: Any) -> Any:
            seen(**describe_call(operation, arguments))
            return original(*arguments)

        return watching(CONVOLUTIONS, handle)

    def watching_operands(self, through: Through) -> AbstractContextManager[object]:
        def handle(operation: str, original: Model, *arguments: Any, **keywords: Any) -> Any:
            return through(operands_of(ROLES[operation], arguments), lambda: original(*arguments, **keywords))

        return watching(ROLES, handle)


FRAMEWORK = Paddle
