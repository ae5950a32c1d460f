"""What `convrig tune` needs to know of a call beyond its problem. capture/journal.h has it as CallSettings."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import Any

import torch

from . import hook

_thread = threading.local()


def _marking(op: Any) -> Callable[..., Any]:
    redispatch, below = hook.way_down(op)

    def kernel(keys: Any, *arguments: Any) -> Any:
        _thread.is_in_convolution = True
        try:
            return redispatch(keys & below, *arguments)
        finally:
            _thread.is_in_convolution = False

    return kernel


def _settings_of(op_name: str, x: torch.Tensor) -> tuple[tuple[str, Any], ...]:
    library = torch.backends.cudnn if x.is_cuda else torch.backends.mkldnn
    is_routable = op_name == "aten::convolution_backward" or getattr(_thread, "is_in_convolution", False)
    return (
        ("on_gpu", x.is_cuda),
        ("direct", x.is_mkldnn or not is_routable),
        ("benchmark", torch.backends.cudnn.benchmark),
        ("deterministic", getattr(library, "deterministic", False)),
        ("deterministic_algorithms", torch.are_deterministic_algorithms_enabled()),
        ("without_library", not library.enabled),
        ("threads", 0 if x.is_cuda else torch.get_num_threads()),
    )


def follow() -> hook.SettingsOf:
    """`apply` sees only the calls that pass through aten::convolution, so those are marked from now on."""
    hook.intercept(["aten::convolution"], _marking)
    return _settings_of
