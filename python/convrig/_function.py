"""A plug-in's function on one layer in one direction, called in the same way in a trial and under `apply`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import torch

Layer = dict[str, Any]
Tensors = dict[str, torch.Tensor]
Call = Callable[[], Sequence[Any]]

RESULTS = {"fwd": "output", "bwd_data": "input", "bwd_weight": "weight"}


class WrongResult(Exception):
    """The function misbehaved. The text is the kind of fault, a colon, and the particulars."""


def require_tensor(result: Any, shape: Sequence[int], like: torch.Tensor) -> None:
    # A subclass could put off its work until it is read.
    if type(result) is not torch.Tensor:
        raise WrongResult(f"wrong type: it returned a {type(result).__name__}, and not a plain torch.Tensor")
    if result.layout != torch.strided or result.is_nested:
        raise WrongResult(f"wrong type: it returned a tensor that is not dense, but {result.layout}")
    if result.shape != tuple(shape):
        raise WrongResult(f"wrong shape: it returned {list(result.shape)}, and not {list(shape)}")
    if result.dtype != like.dtype:
        raise WrongResult(f"wrong dtype: it returned {result.dtype}, and not {like.dtype}")
    if result.device != like.device:
        raise WrongResult(f"wrong device: it returned a tensor on {result.device}, and not on {like.device}")


def uses_autograd(layer: Layer) -> bool:
    return layer["dir"] != "fwd" and not layer["function"].endswith(("_input", "_weight"))


def _through_autograd(forward: Callable[[Tensors], Any], layer: Layer, tensors: Tensors) -> Call:
    roles = [RESULTS[layer["dir"]], *(["bias"] if "bias" in tensors else [])]
    leaves = {role: torch.zeros_like(tensors[role]).requires_grad_() for role in roles}
    try:
        with torch.enable_grad():
            y = forward(tensors | leaves)
    except (RuntimeError, TypeError, ValueError):
        # Such as from numpy() or out=. If it fails without autograd too, that is its error.
        y = forward(tensors | {role: leaf.detach() for role, leaf in leaves.items()})
    if not getattr(y, "requires_grad", False):
        raise NotImplementedError("its result has no gradient function")
    require_tensor(y, tensors["output"].shape, tensors["output"])

    def backward() -> Sequence[Any]:
        with torch.autograd.set_multithreading_enabled(False):
            gradients = torch.autograd.grad(
                y, list(leaves.values()), tensors["output"], retain_graph=True, allow_unused=True
            )
        if any(gradient is None for gradient in gradients):
            raise NotImplementedError(f"its result has no gradient for the {' and the '.join(roles)}")
        return tuple(gradients)

    return backward


def stage(function: Callable[..., Any], layer: Layer, tensors: Tensors) -> Call:
    """Runs the forward pass that autograd needs, if any. The call gives the result, and any gradient of the bias."""
    stride, padding, dilation = (tuple(layer[key]) for key in ("stride", "padding", "dilation"))
    geometry: tuple[Any, ...] = (stride, padding, dilation, layer["groups"])
    x, w, y = tensors["input"], tensors["weight"], tensors["output"]
    if layer["function"].endswith("_input"):
        return lambda: (function(x.shape, w, y, *geometry),)
    if layer["function"].endswith("_weight"):
        return lambda: (function(x, w.shape, y, *geometry),)
    if layer.get("transposed"):
        geometry = (stride, padding, tuple(layer["output_padding"]), layer["groups"], dilation)

    def forward(given: Tensors) -> Any:
        return function(given["input"], given["weight"], given.get("bias"), *geometry)

    return _through_autograd(forward, layer, tensors) if uses_autograd(layer) else lambda: (forward(tensors),)
