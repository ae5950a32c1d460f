"""The commands that take a source: a path, a command line, a built-in model, a problem, or a list of these."""

from __future__ import annotations

import os
from typing import Any

from ._command import Source, command
from ._records import Problem, Problems, Result, Results


def read(source: Source = None, **flags: Any) -> Problems:
    """The source's problems, as `convrig convert` gives them."""
    return Problems(map(Problem, command("convert", source, {**flags, "to": "jsonl"}).warn().rows()))


def run(source: Source = None, **flags: Any) -> Results:
    """A result for each kernel on each problem. A kernel that is wrong or fails is a result, and no exception."""
    return Results(map(Result, command("run", source, {**flags, "format": "jsonl"}).warn().rows()))


def tune(source: Source, output: str | os.PathLike[str], **flags: Any) -> str:
    """Writes or extends the plan `output`, for `apply`. Returns the table of each layer's time before and after."""
    return command("tune", source, {**flags, "output": output}).warn().stdout
