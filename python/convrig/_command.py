"""Runs the convrig program that was installed with this package."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import warnings
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Union

# This package is in share/convrig/python, or in lib/pythonX.Y/site-packages.
PREFIX = Path(__file__).resolve().parents[4]
PYTHON_FILES = PREFIX / "share/convrig/python"

OneSource = Union[str, "os.PathLike[str]", Mapping[str, Any]]
Source = Union[OneSource, Iterable[OneSource], None]

_FINISHED = (0, 1, 3)


class Error(ValueError):
    """The command could not do its work. The text is its message."""


class Finished(NamedTuple):
    stdout: str
    notes: list[str]

    def rows(self) -> list[dict[str, Any]]:
        return [json.loads(line) for line in self.stdout.split("\n") if line]

    def warn(self, ignored: str | None = None) -> Finished:
        """Passes on what was left out, and the warnings."""
        for note in self.notes:
            if note.startswith(("warning: ", "left out: ")) and (ignored is None or ignored not in note):
                warnings.warn(note.removeprefix("warning: "), stacklevel=3)
        return self


def _flags(options: Mapping[str, Any]) -> list[str]:
    words = []
    for name, given in options.items():
        flag = "--" + name.rstrip("_").replace("_", "-")  # `from` is spelt from_.
        for value in given if isinstance(given, (list, tuple, range)) else [given]:
            if value is True:
                words.append(flag)
            elif value is not None and value is not False:
                words += [flag, os.fspath(value) if isinstance(value, os.PathLike) else str(value)]
    return words


def command(name: str, source: Source, options: Mapping[str, Any], program: Sequence[str] = ()) -> Finished:
    parts: list[Any] = [source] if isinstance(source, (str, os.PathLike, Mapping)) else list(source or ())
    records = "".join(json.dumps(dict(part)) + "\n" for part in parts if isinstance(part, Mapping))
    named = [os.fspath(part) for part in parts if not isinstance(part, Mapping)]
    python = {} if os.environ.get("CONVRIG_PYTHON") or program else {"python": sys.executable}
    words = [str(PREFIX / "bin/convrig"), name, *named, *(["-"] if records else []), *_flags({**python, **options})]
    done = subprocess.run(
        [*words, *(["--", *program] if program else [])],
        input=records,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if done.returncode not in _FINISHED:
        raise Error(done.stderr.strip().removeprefix("error: ") or f"convrig ended with status {done.returncode}")
    return Finished(done.stdout, done.stderr.splitlines())
