"""Samples of one call's time, in microseconds."""

import time
from collections.abc import Callable
from typing import Any

import torch

Work = Callable[[], Any]

MOST_CALLS = 50
# No GPU's clock is faster, so a wait that is counted in these cycles is long enough.
CYCLES_PER_SECOND = 3e9
EVENT_SECONDS = 20e-6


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


def measure(call: Work, device: torch.device, pace: dict[str, Any]) -> tuple[list[float], torch.Tensor]:
    """The samples, and the result of the last call."""
    take = host_samples if device.type == "cpu" else gpu_samples
    last: list[torch.Tensor] = []

    def repeated(calls: int) -> Work:
        def work() -> None:
            for _ in range(calls):
                last.clear()  # So that the next call can have the same memory, as in a training loop.
                last.append(call())

        return work

    estimate_us = max(min(take(repeated(1), 2, lambda: None)), 1)
    is_cold = pace["flush_bytes"] > 0
    calls = 1 if is_cold else max(1, min(MOST_CALLS, int(pace["sample_us"] / estimate_us)))
    count = max(pace["least_samples"], min(pace["most_samples"], int(pace["total_us"] / (calls * estimate_us))))
    work = repeated(calls)
    if device.type == "cuda" and torch.version.hip is None:
        work = as_graph(work) or work
    filler = torch.ones(pace["flush_bytes"] // 4, dtype=torch.int32, device=device)
    samples = take(work, count, filler.max if is_cold else lambda: None)
    return [sample / calls for sample in samples], last[0]
