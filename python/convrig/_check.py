"""One line that makes a test of a kernel."""

from __future__ import annotations

import json
import math
import os
import re
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from ._command import Error, Source, command
from ._records import Result, Results

_FUNCTION = re.compile(r"conv_transpose[123]d|conv[123]d(_input|_weight)?")
_FLAGS_OF_RUNNING = ("plugin", "backend", "device", "python", "timeout", "cache", "exhaustive", "fused")


def _role_of(name: str, source: Source, flags: dict[str, Any]) -> str:
    if named := _FUNCTION.search(name):
        return named.group()
    of_reading = {key: value for key, value in flags.items() if key in ("python", "fused", "from_", "from")}
    problems = command("convert", source, {**of_reading, "to": "jsonl"}).rows() if source else []
    forwards = {f"conv{'_transpose' if row.get('transposed') else ''}{len(row['input'])}d" for row in problems}
    return forwards.pop() if len(forwards) == 1 else "conv2d"


def _write_plugin(function: Callable[..., Any], role: str, folder: str) -> Path:
    from ._pickling import dumps

    try:
        Path(folder, "function.pickle").write_bytes(dumps(function))
    except Exception as error:
        raise Error(f"cannot send the function to another process ({error}); pass the path of its file") from error
    path = Path(folder, "checked.py")
    path.write_text(
        "import pathlib\nfrom convrig._pickling import loads\n"
        f"{role} = loads(pathlib.Path(__file__).with_name('function.pickle').read_bytes())\n"
    )
    return path


def _has_failed(result: Result) -> bool:
    return result.verdict == "wrong" or result.status in ("error", "crashed", "timeout")


def _smallest(failures: list[Result], flags: dict[str, Any], folder: str) -> Result:
    start = min(failures, key=lambda row: row.n * row.c * row.k * math.prod(row.input + row.filter) // row.groups)
    # A hang takes its whole time-out at each step, and a KernelBench solution has only its own problem.
    if start.status == "timeout" or start.kernel == "ModelNew":
        return start
    running = {key: value for key, value in flags.items() if key in _FLAGS_OF_RUNNING}
    recorded = Path(folder, "failure.jsonl")
    recorded.write_text(json.dumps(dict(start)) + "\n")
    shrunk = command("shrink", recorded, {**running, "format": "jsonl"}).rows()
    return Result(shrunk[0]) if shrunk else start


def check(
    function: Callable[..., Any] | str | os.PathLike[str], source: Source = None, *, role: str = "", **flags: Any
) -> Results:
    """Verifies a function, or a plug-in's file, in another process, and returns its results.

    `role` is the PyTorch function whose signature it has, such as "conv2d_weight". It defaults to the one in its name,
    else to the source's one kind of layer, else to conv2d. Raises AssertionError if it fails on a problem, or if
    it declines them all.
    """
    __tracebackhide__ = True  # For pytest.
    if role and not _FUNCTION.fullmatch(role):
        raise Error(f"role is {role!r}; expected a name such as conv2d, conv_transpose1d or conv3d_weight")
    source = list(source) if isinstance(source, Iterator) else source  # It is read twice.
    with tempfile.TemporaryDirectory(prefix="convrig-check-") as folder:
        if callable(function):
            name = getattr(getattr(function, "func", function), "__name__", type(function).__name__)
            plugin = _write_plugin(function, role or _role_of(name, source, flags), folder)
        else:
            name, plugin = os.fspath(function), Path(function)
        flags = {**flags, "plugin": plugin, "backend": plugin.stem}
        done = command("run", source, {**flags, "format": "jsonl"})
        results = Results(map(Result, done.rows()))
        checked = [result for result in results if result.verdict != "unchecked" or _has_failed(result)]
        if failures := list(filter(_has_failed, results)):
            smallest = _smallest(failures, flags, folder)
            record = command("convert", smallest, {"fused": True, "to": "jsonl"}).rows()[0]
            raise AssertionError(
                f"{name} failed on {len(failures)} of the {len(checked)} problems that it ran. The smallest is "
                f"{smallest.dir} {smallest.dtype} {smallest.layout} {smallest.shape}:\n"
                f"{smallest.message}\nAs a source: {json.dumps(record, separators=(',', ':'))}"
            )
    if not checked:
        causes = dict.fromkeys(result.message for result in results if result.message)
        raise AssertionError(f"{name} was checked on no problem: {'; '.join(causes) or 'verification is off'}")
    done.warn(ignored=": no kernel: ")
    return results
