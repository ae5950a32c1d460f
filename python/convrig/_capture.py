"""Captures this process's own convolutions, with the hook that `convrig capture` puts into a program."""

from __future__ import annotations

import importlib
import shutil
import sys
import tempfile
from collections.abc import Callable
from types import ModuleType
from typing import Any

from ._command import PYTHON_FILES, Error, command
from ._records import Problem, Problems

# The program is left to read the journal, as that of a child that only hands it in.
_HAND_IN = 'cp -- "$0"/* "$CONVRIG_CAPTURE_FOLDER"'


def _hook_module(name: str) -> Any:
    package = sys.modules.setdefault("convrig._hook", ModuleType("convrig._hook"))
    package.__path__ = [str(PYTHON_FILES / "capture/convrig_capture")]
    return importlib.import_module(f".{name}", package.__name__)


class Capture(Problems):
    """The problems that ran while it was open. It is empty until it is closed, which the end of a `with` block does."""

    def __init__(self, flags: dict[str, Any]) -> None:
        super().__init__()
        hook = _hook_module("hook")
        self._flags = flags
        self._folder = tempfile.mkdtemp(prefix="convrig-capture-")
        journal = _hook_module("journal").Journal(self._folder)
        journal.note(python=sys.executable, torch=sys.modules["torch"].__version__)
        try:
            self._remove: Callable[[], None] | None = hook.install(hook.PROGRAM_OPERATORS, journal)
        except RuntimeError as error:
            shutil.rmtree(self._folder)
            raise Error("cannot hook PyTorch, as when another capture is open") from error

    def close(self) -> None:
        if self._remove is None:
            return
        self._remove()
        self._remove = None
        try:
            done = command("capture", None, {**self._flags, "to": "jsonl"}, ["sh", "-c", _HAND_IN, self._folder])
            self.extend(map(Problem, done.warn().rows()))
        finally:
            shutil.rmtree(self._folder, ignore_errors=True)

    def __enter__(self) -> Capture:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def capture(fused: bool = False) -> Capture:
    """Records the convolutions that PyTorch runs in this process from here on: `with capture() as problems:`."""
    return Capture({"fused": fused})
