"""Tells whether a function's result came from the library that it is to be compared with."""

import math
from collections.abc import Callable
from typing import Any

import torch
from convrig_capture import hook

OPERATORS = (
    *hook.PROGRAM_OPERATORS,
    "aten::cudnn_convolution",
    "aten::cudnn_convolution_transpose",
    "aten::miopen_convolution",
    "aten::miopen_convolution_transpose",
    "aten::miopen_depthwise_convolution",
    "aten::mkldnn_convolution",
    "aten::_conv_depthwise2d",
    "aten::conv_depthwise3d",
    "aten::_slow_conv2d_forward",
    "aten::slow_conv3d_forward",
    "aten::slow_conv_dilated2d",
    "aten::slow_conv_dilated3d",
    "aten::slow_conv_transpose2d",
    "aten::slow_conv_transpose3d",
)
ONLY_THE_LIBRARY = "it only called the library: its result is that of PyTorch's own convolution"
# The function may round the library's result to another type.
CAST_TOLERANCE = 1e-2


def _is_close(ours: torch.Tensor, theirs: torch.Tensor) -> bool:
    return bool(torch.allclose(ours, theirs.reshape(ours.shape).to(ours), CAST_TOLERANCE, equal_nan=True))


def _top_exponent(dtype: torch.dtype) -> int:
    return math.frexp((torch.finfo if dtype.is_floating_point else torch.iinfo)(dtype).max)[1]


class LibraryCalls:
    """Watches PyTorch's convolution operators, on every thread, for as long as it is entered."""

    def __init__(self) -> None:
        # Each result, and a copy of it from before the function could change it in place.
        self._latest: list[tuple[torch.Tensor, torch.Tensor]] = []

    def _kernel_for(self, op: Any) -> Callable[..., Any]:
        redispatch, below = hook.way_down(op)

        def kernel(keys: Any, *arguments: Any) -> Any:
            results = redispatch(keys & below, *arguments)
            each = results if isinstance(results, tuple) else (results,)
            made = [result.to_dense() for result in each if result is not None and not result.is_meta]
            self._latest = [(result, result.clone()) for result in made] or self._latest
            return results

        return kernel

    def __enter__(self) -> "LibraryCalls":
        self._remove = hook.intercept(OPERATORS, self._kernel_for)
        return self

    def __exit__(self, *_: object) -> None:
        self._remove()

    def keep(self, result: torch.Tensor) -> None:
        """What the function returned."""
        storage = result.untyped_storage().data_ptr()
        self._dtype = result.dtype
        # A view counts, whatever the order of its dimensions. An epilogue may yet change the result in place.
        self._pairs = [
            ((theirs if theirs.untyped_storage().data_ptr() == storage else result).clone(), as_made)
            for theirs, as_made in self._latest
            if theirs.numel() == result.numel()
        ]

    def describe(self) -> str:
        for ours, theirs in self._pairs:
            if not _is_close(ours, theirs):
                continue
            if _top_exponent(theirs.dtype) < _top_exponent(self._dtype):
                # What the library documents of its range is no excuse for the function's own choice of type.
                return f"{ONLY_THE_LIBRARY}, in {theirs.dtype}"
            return ONLY_THE_LIBRARY
        return "it called the library: PyTorch's own convolution did part of its work" if self._latest else ""
