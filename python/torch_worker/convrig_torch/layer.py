"""One convolution in one direction, through the operators that a PyTorch layer and its autograd call."""

import math
from collections.abc import Callable
from typing import Any

import torch

from .shared_block import SharedBlock

Request = dict[str, Any]

ROLES = ("input", "weight", "output")
RESULTS = {"fwd": "output", "bwd_data": "input", "bwd_weight": "weight"}
DTYPES = {"f32": torch.float32, "tf32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16}


def roles_in(request: Request) -> list[str]:
    return [role for role in (*ROLES, "bias", "residual") if f"{role}_shape" in request]


def shaped(flat: torch.Tensor, request: Request, role: str) -> torch.Tensor:
    outer, channels, *axes = request[f"{role}_shape"]
    if request[f"{role}_channels_last"]:
        return flat.view(outer, *axes, channels).movedim(-1, 1)
    return flat.view(outer, channels, *axes)


def views_of(block: SharedBlock, request: Request) -> dict[str, torch.Tensor]:
    """The tensors, where convrig has put them in a block of bytes."""
    dtype = DTYPES[request["dtype"]]
    views = {}
    for role in roles_in(request):
        size = math.prod(request[f"{role}_shape"]) * torch.finfo(dtype).bits // 8
        views[role] = shaped(block.part(request[f"{role}_offset"], size).view(dtype), request, role)
    return views


def random_tensors(request: Request, device: torch.device) -> dict[str, torch.Tensor]:
    def flat(role: str) -> torch.Tensor:
        return torch.empty(math.prod(request[f"{role}_shape"]), dtype=DTYPES[request["dtype"]], device=device)

    return {role: shaped(flat(role).uniform_(-1, 1), request, role) for role in roles_in(request)}


def finish(y: torch.Tensor, residual: torch.Tensor | None, request: Request) -> torch.Tensor:
    """In place where PyTorch can, as torchvision's models do it."""
    if residual is not None:
        y += residual
    name = request["activation"]
    if name == "none":
        return y
    options = {"negative_slope": request["slope"]} if name == "leaky_relu" else {}
    activated: torch.Tensor = getattr(torch.nn.functional, name)(
        y, **options, **({} if name == "gelu" else {"inplace": True})
    )
    return activated


def allow_tf32(request: Request) -> None:
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = request["dtype"] == "tf32"


def extra_padding(request: Request) -> tuple[list[int], tuple[Any, ...]]:
    """What an asymmetric pad has beyond its symmetric part, as F.pad takes it; and the index that takes it off."""
    extra = list(zip(request["extra_begin"], request["extra_end"], strict=True))
    inside = (slice(begin, -end or None) for begin, end in extra)
    return [amount for pair in reversed(extra) for amount in pair], (..., *inside)


def operation(request: Request, tensors: dict[str, torch.Tensor]) -> Callable[[], torch.Tensor]:
    """A call that makes the bias's gradient leaves it in `tensors`, in the bias's place."""
    allow_tf32(request)
    x, w, y = (tensors[role] for role in ROLES)
    geometry = [request[key] for key in ("stride", "padding", "dilation", "transposed", "output_padding", "groups")]
    backward = torch.ops.aten.convolution_backward.default
    amounts, inside = extra_padding(request)

    def padded() -> torch.Tensor:
        return torch.nn.functional.pad(x, amounts) if any(amounts) else x

    bias = tensors["bias"].flatten() if "bias" in tensors else None
    if request["dir"] == "fwd":
        return lambda: finish(torch.convolution(padded(), w, bias, *geometry), tensors.get("residual"), request)
    saved = padded()  # The forward pass has left this for autograd.

    def both_gradients() -> torch.Tensor:
        of_weight: torch.Tensor
        _, of_weight, tensors["bias"] = backward(y, saved, w, [y.shape[1]], *geometry, [False, True, True])
        return of_weight

    if bias is not None:
        return both_gradients
    if request["dir"] == "bwd_weight":
        return lambda: backward(y, saved, w, None, *geometry, [False, True, False])[1]
    if not any(amounts):
        return lambda: backward(y, x, w, None, *geometry, [True, False, False])[0]
    return lambda: backward(y, saved, w, None, *geometry, [True, False, False])[0][inside]


class Layer:
    """Calling it gives the result in the problem's layout. Making it runs it once, which gives `first`."""

    def __init__(self, request: Request, tensors: dict[str, torch.Tensor]) -> None:
        self.result_role = RESULTS[request["dir"]]
        self.tensors = tensors
        run = operation(request, tensors)
        self.first = run()
        channel_axis = -1 if request[f"{self.result_role}_channels_last"] else 1
        self.call = run
        self.ran_as = ""
        if not self.first.movedim(1, channel_axis).is_contiguous():
            self.call = lambda: run().movedim(1, channel_axis).contiguous().movedim(channel_axis, 1)
            strides = self.first.stride()
            if (strides[1] < strides[-1]) != (channel_axis == -1):
                self.ran_as = "nchw" if channel_axis == -1 else "nhwc"

    def hand_over(self, result: torch.Tensor, views: dict[str, torch.Tensor]) -> None:
        """Copies a call's result, and the latest gradient of the bias, to convrig's memory."""
        views[self.result_role].copy_(result)
        if self.result_role == "weight" and "bias" in views:
            views["bias"].copy_(self.tensors["bias"])
