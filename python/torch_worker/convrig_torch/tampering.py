"""Undoes what a plug-in has done to the clocks, to the worker's own code and to PyTorch's global settings."""

import json
import sys
import time
from itertools import repeat
from typing import Any

import torch
from convrig._settings import Settings

OUR_PACKAGES = ("convrig_torch.", "convrig._", "link")
RELIED_ON = {
    time: ("perf_counter", "perf_counter_ns"),
    json: ("dumps",),
    torch: ("mul", "allclose", "equal", "frombuffer", "as_tensor"),
    torch.Tensor: ("copy_", "clone", "data_ptr", "as_strided", "stride"),
    torch.cuda: ("synchronize", "_sleep", "current_stream", "Event", "CUDAGraph"),
    torch.cuda.Event: ("record", "elapsed_time"),
    torch.cuda.CUDAGraph: ("replay",),
}


def _our_names() -> list[tuple[Any, str]]:
    modules = [module for name, module in sys.modules.items() if name.startswith(OUR_PACKAGES)]
    classes = [
        value
        for module in modules
        for value in vars(module).values()
        if isinstance(value, type) and value.__module__ == module.__name__
    ]
    return [(owner, name) for owner in (*modules, *classes) for name, value in vars(owner).items() if callable(value)]


class Tampering:
    """Make it before the plug-in's file is run."""

    def __init__(self) -> None:
        names = [(owner, name) for owner, names in RELIED_ON.items() for name in names] + _our_names()
        self._owners, self._names = zip(*(place for place in names if hasattr(*place)))
        self._originals = list(map(getattr, self._owners, self._names))
        self._settings = Settings()
        self.changed: set[str] = set()

    def accept_settings(self) -> None:
        """After the worker itself has changed one."""
        self._settings = Settings()

    def undo(self) -> None:
        # It runs after every call, and a loop in Python over the hundreds of names takes longer than many a call.
        if list(map(getattr, self._owners, self._names, repeat(None))) != self._originals:
            for owner, name, original in zip(self._owners, self._names, self._originals):
                if getattr(owner, name, None) != original:
                    setattr(owner, name, original)
                    self.changed.add(f"{owner.__name__}.{name}")
        self.changed.update(self._settings.restore())
        if torch.cuda.is_initialized() and torch._C._cuda_getCurrentRawStream(torch.cuda.current_device()) != 0:
            torch.cuda.set_stream(torch.cuda.default_stream())
            self.changed.add("the current stream")
