"""One process's calls, kept so that nothing is lost however the process ends. capture/journal.cpp reads them.

NAME.jsonl has a line for each distinct call, and notes about the process. NAME.counts holds a 64-bit counter for each
such call. It is mapped into memory, so counting costs no system call, and yet the counts outlive SIGKILL.
"""

from __future__ import annotations

import _thread
import contextlib
import json
import mmap
import os
import sys
import time
from collections.abc import Callable, Hashable
from types import FrameType
from typing import Any

COUNTERS_PER_BLOCK = mmap.ALLOCATIONGRANULARITY // 8


def _rank() -> int | None:
    distributed = sys.modules.get("torch.distributed")
    if distributed is not None and distributed.is_available() and distributed.is_initialized():
        return int(distributed.get_rank())
    rank = os.environ.get("RANK", "")
    return int(rank) if rank.isdecimal() else None


def _layer_name() -> str:
    """The innermost module that is running, as the outermost one that holds it calls it."""
    module_type = sys.modules["torch"].nn.Module
    running = []
    frame: FrameType | None = sys._getframe()
    while frame is not None:
        if frame.f_code.co_name in ("forward", "_call_impl"):
            owner = frame.f_locals.get("self")
            if isinstance(owner, module_type):
                running.append(owner)
        frame = frame.f_back
    for outer in reversed(running):
        for name, module in module_type.named_modules(outer):
            if module is running[0]:
                return str(name).replace("_orig_mod.", "")  # What torch.compile calls the module that it wraps.
    return ""


class Journal:
    def __init__(self, folder: str) -> None:
        self.folder = folder
        self._start()
        os.register_at_fork(after_in_child=self._start)

    def _start(self) -> None:
        self._name = os.path.join(self.folder, f"{time.time_ns()}-{os.getpid()}")
        self._lock = _thread.RLock()
        self._counters: dict[Hashable, tuple[memoryview, int]] = {}
        self._block = memoryview(b"")
        self._failures: set[str] = set()

    def count(self, signature: Hashable, describe: Callable[[Any], dict[str, Any]]) -> None:
        with self._lock:
            block, position = self._counters.get(signature) or self._add_counter(signature, describe(signature))
            block[position] += 1

    def fail(self, cause: str) -> None:
        """A call could not be counted."""
        if cause not in self._failures:
            self._failures.add(cause)
            self.note(call_failure=cause)

    def note(self, **fields: Any) -> None:
        # The folder is gone when a process outlives the capture.
        with contextlib.suppress(OSError):
            self._append(fields)

    def _append(self, fields: dict[str, Any]) -> None:
        with open(self._name + ".jsonl", "ab") as file:
            file.write(json.dumps(fields, ensure_ascii=False).encode(errors="replace") + b"\n")

    def _add_counter(self, signature: Hashable, call: dict[str, Any]) -> tuple[memoryview, int]:
        index = len(self._counters)
        if index % COUNTERS_PER_BLOCK == 0:
            with open(self._name + ".counts", "a+b") as file:
                # Written, not just reserved: on a full disk, touching a reserved page would kill the program.
                file.write(bytes(8 * COUNTERS_PER_BLOCK))
                file.flush()
                self._block = memoryview(mmap.mmap(file.fileno(), 8 * COUNTERS_PER_BLOCK, offset=8 * index)).cast("Q")
        self._append({**call, "counter": index, "rank": _rank(), "layer": _layer_name()})
        self._counters[signature] = self._block, index % COUNTERS_PER_BLOCK
        return self._counters[signature]
