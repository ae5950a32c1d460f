"""Raw times in microseconds. convrig chooses how many to take, corrects them and sums them up."""

import contextlib
import ctypes
import functools
import time
from collections.abc import Callable
from typing import Any

import torch

from .shared_block import call_driver

Work = Callable[[], Any]

# No GPU's clock is faster, so a wait that is counted in these cycles is long enough.
CYCLES_PER_SECOND = 3e9
EVENT_SECONDS = 20e-6
EVENT_RECORD_EXTERNAL = 1


def run_queue_ns(thread: str = "/proc/thread-self") -> int:
    """How long a thread has waited for a processor, where the kernel counts that."""
    with contextlib.suppress(OSError), open(f"{thread}/schedstat") as file:
        return int(file.read().split()[1])
    return 0


def host_samples(work: Work, count: int, before: Work) -> list[float]:
    samples = []
    for _ in range(count):
        before()
        start = time.perf_counter_ns()
        work()
        samples.append((time.perf_counter_ns() - start) / 1e3)
    return samples


def gpu_samples(work: Work, count: int, before: Work) -> list[float]:
    """The GPU is held back until all the work is queued, so that it never waits for Python between two events."""
    events = [[torch.cuda.Event(enable_timing=True) for _ in range(2)] for _ in range(count)]
    queueing_seconds = min(host_samples(lambda: (before(), work()), 2, lambda: None)) / 1e6
    torch.cuda._sleep(int(CYCLES_PER_SECOND * count * (queueing_seconds + 2 * EVENT_SECONDS)))
    for start, stop in events:
        before()
        start.record()
        work()
        stop.record()
    torch.cuda.synchronize()
    return [start.elapsed_time(stop) * 1e3 for start, stop in events]


def _recorder(event: torch.cuda.Event) -> Work:
    """Records the event as a node of the graph that the current stream is captured in."""
    event.record()  # PyTorch makes an event only now.
    handles = map(ctypes.c_void_p, (event.cuda_event, torch.cuda.current_stream().cuda_stream))
    return functools.partial(call_driver, "cuEventRecordWithFlags", *handles, EVENT_RECORD_EXTERNAL)


class TimedGraph:
    """A CUDA graph of the current stream's work. It holds its own events, so that its launch is no part of a time."""

    def __init__(self, work: Work, before: Work, pool: Any = None) -> None:
        self._graph = torch.cuda.CUDAGraph()
        self._start, self._stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        # Both are made ready now, since the work may be a plug-in's, and may patch whatever is looked up after it.
        record_start, record_stop = _recorder(self._start), _recorder(self._stop)
        self._graph.capture_begin(pool=pool)
        try:
            before()
            record_start()
            work()
            record_stop()
        finally:
            self._graph.capture_end()

    def sample(self) -> float:
        self._graph.replay()
        torch.cuda.synchronize()
        return float(self._start.elapsed_time(self._stop)) * 1e3


def flusher(flush_bytes: int, device: torch.device) -> Work:
    """Empties the caches by reading so much, or does nothing."""
    return torch.ones(flush_bytes // 4, dtype=torch.int32, device=device).max if flush_bytes else lambda: None


class Timer:
    """Times runs of calls to one function, and keeps the result of the last."""

    def __init__(self, call: Work, device: torch.device, flush_bytes: int = 0, may_capture: bool = True) -> None:
        self.call = call
        self.device = device
        self.may_capture = may_capture and device.type == "cuda" and torch.version.hip is None
        self.flush = flusher(flush_bytes, device)
        self.last: Any = None

    def take(self, calls: int, count: int, warms_up: bool) -> dict[str, Any]:
        """`count` times of `calls` calls each, and the name of the way in which they were taken."""

        def call() -> None:
            self.last = None  # So that the next call can have the same memory, as in a training loop.
            self.last = self.call()

        def work() -> None:
            for _ in range(calls):
                call()

        graph = None
        if self.may_capture:
            with contextlib.suppress(RuntimeError):
                graph = TimedGraph(work, call if warms_up else self.flush)
        if graph:
            timer, times = "graph", [graph.sample() for _ in range(count)]
        elif self.device.type == "cpu":
            timer, times = "host", host_samples(work, count, self.flush)
        else:
            timer, times = "stream", gpu_samples(work, count, self.flush)
        return {"timer": timer, "picoseconds": [round(sample * 1e6) for sample in times]}
