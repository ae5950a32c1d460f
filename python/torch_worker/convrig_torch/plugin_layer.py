"""A plug-in's kernel on one problem, with the passes that it takes to get from and to the problem's tensors."""

import ctypes
from collections.abc import Callable, Sequence
from typing import Any

import torch
from convrig._function import RESULTS, Call, Tensors, require_tensor

from .kernelbench.solution import Solution
from .layer import Request, extra_padding, finish, shaped

Stage = Callable[[Request, Tensors], Call]


class PluginLayer:
    """`stage` is the plug-in's side. A `solution` does the padding and the whole epilogue itself."""

    def __init__(self, request: Request, stage: Stage, solution: Solution | None = None) -> None:
        self.solution = solution
        self.request = request
        self.result_role = RESULTS[request["dir"]]
        self.makes_bias_gradient = self.result_role == "weight" and "bias_shape" in request
        self.result_roles = [self.result_role, *(["bias"] if self.makes_bias_gradient else [])]
        self.ran_as: dict[str, None] = {}
        self._stage = stage
        self._amounts, self._inside = ([], ()) if solution else extra_padding(request)
        self._has_epilogue = not solution and ("residual_shape" in request or request["activation"] != "none")
        self._channel_axis = -1 if request[f"{self.result_role}_channels_last"] else 1
        elements = torch.Size(request[f"{self.result_role}_shape"]).numel()
        self._strides = shaped(torch.empty(elements, device="meta"), request, self.result_role).stride()

    def stage(self, tensors: Tensors, seen: Callable[[torch.Tensor], None] | None = None) -> Call:
        """All that the returned call does counts as the kernel's time. `seen` gets the function's own result."""
        pads = any(self._amounts)
        if pads:
            self.ran_as["padded"] = None

        def staged() -> tuple[Call, torch.Tensor]:
            given = tensors | ({"input": torch.nn.functional.pad(tensors["input"], self._amounts)} if pads else {})
            return self._stage(self.request, given), given[self.result_role]

        # In a backward pass, the forward pass has left the padded input.
        ready = None if pads and self.result_role == "output" else staged()

        def call() -> Sequence[Any]:
            function, like = ready or staged()
            result, *others = function()
            require_tensor(result, like.shape, like)
            if seen is not None:
                seen(result)
            if pads and self.result_role == "input":
                result = result[self._inside]
            return self._completed(result, others, tensors)

        return call

    def _completed(self, result: torch.Tensor, others: list[Any], tensors: Tensors) -> Sequence[Any]:
        if result.stride() != self._strides and not result.movedim(1, self._channel_axis).is_contiguous():
            if (result.stride(1) < result.stride(-1)) != (self._channel_axis == -1):
                self.ran_as["nchw" if self._channel_axis == -1 else "nhwc"] = None
            result = result.movedim(1, self._channel_axis).contiguous().movedim(self._channel_axis, 1)
        if result.is_neg():
            result = result.resolve_neg()
        if self._has_epilogue:
            self.ran_as["unfused"] = None
            result = finish(result, tensors.get("residual"), self.request)
        if self.makes_bias_gradient and not others:
            self.ran_as["unfused"] = None
            others = [tensors["output"].sum([0, *range(2, result.dim())])]
        return result, *(other.contiguous() for other in others)


def snapshot(results: Sequence[torch.Tensor]) -> list[torch.Tensor]:
    """Dense tensors as they are at this moment: no other thread of Python's runs first, and no other stream joins."""
    if results[0].is_cuda:
        return [torch._C.TensorBase.clone(result) for result in results]
    copies = [bytearray((ctypes.c_char * result.nbytes).from_address(result.data_ptr())) for result in results]
    return [
        torch.frombuffer(copy, dtype=result.dtype).as_strided(result.shape, result.stride())
        for copy, result in zip(copies, results, strict=True)
    ]
