"""Kernels in PyTorch's dispatcher that pass each convolution on, and count it.

They sit at the key BackendSelect, which lies below autograd, autocast, vmap and Python modes, and serves every thread.
"""

from __future__ import annotations

import functools
import operator
import os
from collections.abc import Callable, Hashable, Sequence
from typing import Any, Protocol

import torch

PROGRAM_OPERATORS = (
    "aten::_convolution",
    "aten::convolution_backward",
    # Frozen TorchScript and Inductor graphs call these fused forms directly.
    "aten::cudnn_convolution_relu",
    "aten::cudnn_convolution_add_relu",
    "aten::miopen_convolution_relu",
    "aten::miopen_convolution_add_relu",
    "mkldnn::_convolution_pointwise",
    "mkldnn::_convolution_pointwise.binary",
    "mkldnn::_convolution_pointwise_.binary",
    "mkldnn::_convolution_transpose_pointwise",
)
# Tensors without data get no further than these.
MODEL_OPERATORS = ("aten::convolution", "aten::convolution_backward")

# Further fields of a call's record, given its operator's name and its input.
SettingsOf = Callable[[str, torch.Tensor], tuple[tuple[str, Any], ...]]

_LISTS = ("stride", "padding", "dilation", "output_padding", "output_mask")
_SCALARS = ("transposed", "groups")

# A registration lasts as long as its library.
_libraries: list[Any] = []


class Counter(Protocol):
    def count(self, signature: Hashable, describe: Callable[[Any], dict[str, Any]]) -> None: ...
    def fail(self, cause: str) -> None: ...


@functools.lru_cache
def _gpu_has_tf32(index: int) -> bool:
    switched_off = os.environ.get("NVIDIA_TF32_OVERRIDE") == "0"
    return torch.version.hip is None and not switched_off and torch.cuda.get_device_capability(index)[0] >= 8


def _allows_tf32(x: torch.Tensor) -> bool:
    # Where this newer setting exists, reading the older flags can raise.
    precision = getattr(torch._C, "_get_fp32_precision_getter", None)
    if not x.is_cuda:
        return bool(x.is_cpu and precision is not None and precision("mkldnn", "conv") == "tf32")
    if not _gpu_has_tf32(x.get_device()):
        return False
    # Without cuDNN, a convolution is a matrix product.
    cudnn = torch._C._get_cudnn_enabled()
    if precision is not None:
        return bool(precision("cuda", "conv" if cudnn else "matmul") == "tf32")
    return bool(torch._C._get_cudnn_allow_tf32() if cudnn else torch._C._get_cublas_allow_tf32())


def _laid_out_as_on_a_device(result: Any, x: torch.Tensor, w: torch.Tensor) -> Any:
    """Without data, a convolution forgets that it passes channels-last on, and later layers would look different."""
    if isinstance(result, torch.Tensor):
        for layout in map(torch._prims_common.suggest_memory_format, (x, w)):
            if layout != torch.contiguous_format:
                return torch.empty_like(result, memory_format=layout)
    return result


def way_down(op: Any) -> tuple[Callable[..., Any], Any]:
    """How a kernel of ours passes a call on, and the keys that lie below it."""
    redispatch = op._handle.redispatch_boxed if hasattr(op._handle, "redispatch_boxed") else op.redispatch
    return redispatch, torch._C._dispatch_keyset_full_after(torch._C.DispatchKey.BackendSelect)


def _kernel(op: Any, counter: Counter, count_meta: bool, settings_of: SettingsOf | None) -> Callable[..., Any]:
    names = [argument.name for argument in op._schema.arguments]
    lists = [name for name in _LISTS if name in names]
    scalars = [name for name in _SCALARS if name in names]
    get_tensors = operator.itemgetter(
        *(next(names.index(n) for n in role if n in names) for role in (("input", "self", "X"), ("weight", "W")))
    )
    get_settings = operator.itemgetter(*map(names.index, lists + scalars))
    redispatch, below = way_down(op)
    op_name = op.name()
    bias = next((names.index(name) for name in ("bias", "B", "output_mask") if name in names), None)

    def has_bias(arguments: tuple[Any, ...]) -> bool:
        value = None if bias is None or bias >= len(arguments) else arguments[bias]
        return bool(value[2]) if isinstance(value, list) else value is not None

    def describe(signature: tuple[Any, ...]) -> dict[str, Any]:
        _, dtype, tf32, further, with_bias, x_sizes, x_strides, w_sizes, w_strides, *settings = signature
        return {
            "op": op._schema.name,
            "dtype": str(dtype),
            "tf32": tf32,
            **dict(further),
            "bias": with_bias,
            "input": x_sizes,
            "input_strides": x_strides,
            "weight": w_sizes,
            "weight_strides": w_strides,
            **{name: list(map(int, value)) for name, value in zip(lists, settings)},  # noqa: B905
            **{name: [int(value)] for name, value in zip(scalars, settings[len(lists) :])},  # noqa: B905
        }

    def kernel(keys: Any, *arguments: Any) -> Any:
        result = redispatch(keys & below, *arguments)
        try:
            # The program's tensor subclasses and function modes must not notice that we look.
            with torch._C.DisableTorchFunction():
                x, w = get_tensors(arguments)
                if count_meta and x.is_meta:
                    result = _laid_out_as_on_a_device(result, x, w)
                if count_meta or not x.is_meta:
                    settings = get_settings(arguments)
                    signature = (
                        op_name,
                        x.dtype,
                        x.dtype is torch.float32 and _allows_tf32(x),
                        settings_of(op_name, x) if settings_of else (),
                        has_bias(arguments),
                        x.shape,
                        () if x.is_mkldnn else x.stride(),
                        w.shape,
                        () if w.is_mkldnn else w.stride(),
                        *map(tuple, settings[: len(lists)]),
                        *settings[len(lists) :],
                    )
                    counter.count(signature, describe)
        except (RuntimeError, OSError, TypeError, ValueError) as error:
            counter.fail(f"{op_name}: {error}")
        return result

    return kernel


def _hidden_from_compiler(kernel: Callable[..., Any]) -> Callable[..., Any]:
    """Where compiled code falls back to eager calls, torch.compile would go on to compile our frames."""
    frames = torch._C._dynamo.eval_frame
    if hasattr(frames, "set_code_exec_strategy"):
        skip = frames._FrameAction.SKIP
        frames.set_code_exec_strategy(kernel.__code__, frames._FrameExecStrategy(skip, skip))
        return kernel

    # Older versions can skip one frame, but not those that it calls.
    def with_compiler_off(*arguments: Any) -> Any:
        compiler = frames.set_eval_frame(None)
        try:
            return kernel(*arguments)
        finally:
            frames.set_eval_frame(compiler)

    frames.skip_code(with_compiler_off.__code__)
    return with_compiler_off


def _find_operator(name: str) -> Any:
    namespace, _, rest = name.partition("::")
    base, _, overload = rest.partition(".")
    return getattr(getattr(getattr(torch.ops, namespace), base, None), overload or "default", None)


def intercept(operators: Sequence[str], kernel_for: Callable[[Any], Callable[..., Any]]) -> Callable[[], None]:
    """Hooks those of the operators that this build of PyTorch has, until the returned function is called."""
    first = len(_libraries)
    for op in filter(None, map(_find_operator, operators)):
        _libraries.append(torch.library.Library(op.namespace, "IMPL"))
        _libraries[-1].impl(op, _hidden_from_compiler(kernel_for(op)), "BackendSelect", with_keyset=True)
    ours = _libraries[first:]

    def remove() -> None:
        for library in ours:
            library._destroy()
            _libraries.remove(library)

    return remove


def install(
    operators: Sequence[str], counter: Counter, count_meta: bool = False, settings_of: SettingsOf | None = None
) -> Callable[[], None]:
    return intercept(operators, lambda op: _kernel(op, counter, count_meta, settings_of))
