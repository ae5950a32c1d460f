"""PyTorch's global settings, which a plug-in must leave as it found them."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import torch

Accessors = tuple[Callable[[], Any], Callable[[Any], Any]]


def _backend_flag(path: str) -> Accessors:
    *owners, name = path.split(".")
    owner = functools.reduce(lambda outer, inner: getattr(outer, inner, None), owners, torch.backends)
    return functools.partial(getattr, owner, name), functools.partial(setattr, owner, name)


# The older flags for TF32 come first, since setting one also sets the newer ones.
_SETTINGS: dict[str, Accessors] = {
    "float32_matmul_precision": (torch.get_float32_matmul_precision, torch.set_float32_matmul_precision),
    **{
        path: _backend_flag(path)
        for path in (
            "cudnn.allow_tf32",
            "cudnn.conv.fp32_precision",
            "cuda.matmul.fp32_precision",
            "mkldnn.conv.fp32_precision",
            "mkldnn.matmul.fp32_precision",
            "cudnn.benchmark",
            "cudnn.deterministic",
            "cudnn.enabled",
            "mkldnn.enabled",
        )
    },
    "deterministic_algorithms": (torch.are_deterministic_algorithms_enabled, torch.use_deterministic_algorithms),
    "default_dtype": (torch.get_default_dtype, torch.set_default_dtype),
    "grad_enabled": (torch.is_grad_enabled, torch.set_grad_enabled),
    "num_threads": (torch.get_num_threads, torch.set_num_threads),
}


def _value_of(read: Callable[[], Any]) -> Any:
    try:
        return read()
    except (AttributeError, RuntimeError):  # An older PyTorch lacks it, or the program uses only the newer flags.
        return None


class Settings:
    """The settings as they were when this was made."""

    def __init__(self) -> None:
        self._values = {name: _value_of(read) for name, (read, _) in _SETTINGS.items()}

    def restore(self) -> list[str]:
        """Returns the names of those that had been changed."""
        changed = []
        for name, (read, write) in _SETTINGS.items():
            value = self._values[name]
            if value is not None and _value_of(read) != value:
                write(value)
                changed.append(name)
        return changed
