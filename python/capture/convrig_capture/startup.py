"""Installs the hook as soon as the program has imported PyTorch, without importing it first."""

from __future__ import annotations

import importlib.util
import os
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from .journal import Journal


class TorchFinder:
    """Lets the other finders find torch, and follows its import. It stays: not every search leads to an import."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._task = os.environ.get("CONVRIG_HOOK_TASK", "capture")
        self._hooked = False

    def find_spec(self, name: str, path: Any = None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name != "torch" or self._hooked:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is not None:
                self._follow(spec.loader)
                return spec
        self._journal.note(torch_missing=True)
        return None

    def _follow(self, loader: Any) -> None:
        if not hasattr(loader, "exec_module"):
            return
        execute = loader.exec_module

        def execute_then_hook(module: ModuleType) -> None:
            execute(module)
            if module.__name__ == "torch":
                self.hook(module)

        loader.exec_module = execute_then_hook

    def hook(self, torch: ModuleType) -> None:
        if self._hooked:
            return
        self._hooked = True
        self._journal.note(torch=str(getattr(torch, "__version__", "unknown")))
        try:
            if self._task in ("capture", "tune"):
                from . import call_settings, hook

                settings_of = call_settings.follow() if self._task == "tune" else None
                hook.install(hook.PROGRAM_OPERATORS, self._journal, settings_of=settings_of)
            else:
                self._route()
        except Exception as error:
            self._journal.note(hook_failure=f"{type(error).__name__}: {error}")

    def _route(self) -> None:
        # By its path and under another name, since the program may have a convrig of its own, or none.
        package = sys.modules["convrig_capture_routing"] = ModuleType("convrig_capture_routing")
        package.__path__ = [os.path.join(os.path.dirname(__file__), "../../convrig")]
        dispatch = importlib.import_module(".dispatch", package.__name__)
        folder = self._journal.folder
        try:
            dispatch.use_or_warn(dispatch.Router(os.path.join(folder, "plan.json"), folder, self._task == "check"))
        except dispatch.CannotRoute as error:
            self._journal.note(hook_failure=str(error))


def watch_for_torch(folder: str) -> None:
    journal = Journal(folder)
    journal.note(python=sys.executable)
    finder = TorchFinder(journal)
    if "torch" in sys.modules:
        finder.hook(sys.modules["torch"])
    else:
        sys.meta_path.insert(0, finder)
