"""A user's Python file: running it, naming what it depends on, and finding its line in an error."""

from __future__ import annotations

import ast
import hashlib
import importlib.util
import os
import site
import sys
import sysconfig
import traceback
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

import torch

from ._command import PYTHON_FILES

# An error is blamed on the innermost line that lies outside these.
LIBRARY_FOLDERS = tuple(
    f"{folder}{os.sep}"
    for folder in (
        sysconfig.get_path("stdlib"),
        *site.getsitepackages(),
        site.getusersitepackages(),
        Path(torch.__file__).parents[1],
        PYTHON_FILES,
        Path(__file__).parent,
    )
)


def run_file(path: str) -> ModuleType:
    """It can import the modules beside it. No bytecode is cached, since that can miss an edit within one second."""
    path = os.path.abspath(path)
    module = ModuleType(f"convrig_file_{hashlib.sha256(os.fsencode(path)).hexdigest()[:12]}")
    module.__file__ = path
    sys.modules[module.__name__] = module
    if os.path.dirname(path) not in sys.path:
        sys.path.append(os.path.dirname(path))
    exec(compile(Path(path).read_bytes(), path, "exec", dont_inherit=True), vars(module))
    return module


def _imports_in(file: Path, top: Path) -> Iterator[tuple[Path, list[str]]]:
    """Each dotted name, with the folder in which it would start."""
    try:
        tree = ast.parse(file.read_bytes())
    except (SyntaxError, ValueError):
        return  # Running it says so, if it is ever imported.
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from ((top, alias.name.split(".")) for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.level <= len(file.parents):
            start = file.parents[node.level - 1] if node.level else top
            package = node.module.split(".") if node.module else []
            yield from ((start, [*package, alias.name]) for alias in node.names)


class Dependencies:
    """What a file's results depend on beside its own text. It is found without running the file."""

    def __init__(self, path: str) -> None:
        files = [Path(os.path.abspath(path))]
        imported = set()
        for file in files:
            for start, parts in _imports_in(file, files[0].parent):
                imported.add(parts[0])
                for stem in (start.joinpath(*parts[: count + 1]) for count in range(len(parts))):
                    found = (stem.with_name(stem.name + ".py"), stem / "__init__.py")
                    files += [module for module in found if module not in files and module.is_file()]
        self._name, self._neighbours = files[0].name, files[1:]
        self.uses_triton = "triton" in imported and importlib.util.find_spec("triton") is not None

    @property
    def is_interpreted(self) -> bool:
        return self.uses_triton and os.environ.get("TRITON_INTERPRET") == "1"

    def describe(self) -> str:
        parts = [f"{self._name} on PyTorch {torch.__version__}"]
        if self.uses_triton:
            version = importlib.import_module("triton").__version__
            parts.append(f"Triton {version}{' in its interpreter' if self.is_interpreted else ''}")
        if self._neighbours:
            digest = hashlib.sha256(b"\0".join(file.read_bytes() for file in self._neighbours))
            parts.append(f"own modules {digest.hexdigest()[:8]}")
        return ", ".join(parts)


def place(file: str, line: int | None, text: str | None) -> str:
    return f"{os.path.basename(file)}:{line}" + (f": {text.strip()}" if text and text.strip() else "")


def first_line(error: BaseException) -> str:
    lines = (str(error.msg) if isinstance(error, SyntaxError) else str(error)).strip().splitlines()
    return lines[0] if lines else ""


def quote(error: BaseException, path: str, otherwise: str = "") -> str:
    """Like "ValueError: no (mine.py:7: check(x))". `otherwise` is the place if no line of the user's was running."""
    chain = [error]
    while chain[-1].__cause__ is not None and chain[-1].__cause__ not in chain:
        chain.append(chain[-1].__cause__)
    where = otherwise
    for link in chain:
        for frame in traceback.extract_tb(link.__traceback__):
            is_library = frame.filename.startswith((*LIBRARY_FOLDERS, "<frozen", "<string"))
            if frame.filename == os.path.abspath(path) or not is_library:
                where = place(frame.filename, frame.lineno, frame.line)
    if isinstance(error, SyntaxError) and error.filename:
        where = place(error.filename, error.lineno, error.text)
    # Triton's errors start with a listing of the kernel, and keep the cause apart.
    told = next((link for link in chain if not type(link).__module__.startswith("triton")), chain[-1])
    cause = (getattr(told, "error_message", None) or first_line(told)).partition("\n")[0]
    return type(told).__name__ + (f": {cause}" if cause else "") + (f" ({where})" if where else "")
