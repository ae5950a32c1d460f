"""Raw times in microseconds. convrig chooses how many to take, corrects them and sums them up."""

import contextlib
import time
from collections.abc import Callable
from typing import Any

import torch

Work = Callable[[], Any]

# No GPU's clock is faster, so a wait that is counted in these cycles is long enough.
CYCLES_PER_SECOND = 3e9
EVENT_SECONDS = 20e-6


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


def as_graph(work: Work) -> Work | None:
    graph = torch.cuda.CUDAGraph()
    try:
        graph.capture_begin()
        try:
            work()
        finally:
            graph.capture_end()
    except RuntimeError:
        return None
    replay: Work = graph.replay
    return replay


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

    def take(self, calls: int, count: int) -> dict[str, Any]:
        """`count` times of `calls` calls each, and the name of the way in which they were taken."""

        def work() -> None:
            for _ in range(calls):
                self.last = None  # So that the next call can have the same memory, as in a training loop.
                self.last = self.call()

        if self.device.type == "cpu":
            timer, times = "host", host_samples(work, count, self.flush)
        else:
            graph = as_graph(work) if self.may_capture else None
            timer, times = "graph" if graph else "stream", gpu_samples(graph or work, count, self.flush)
        return {"timer": timer, "picoseconds": [round(sample * 1e6) for sample in times]}
