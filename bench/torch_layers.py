"""The peer of `convrig run`: a plain PyTorch script that times each problem of a JSON Lines workload, unverified.

On a GPU it times as convrig does: events inside a graph of back-to-back calls. It prints a JSON line a problem.
"""

import argparse
import json
import math
import statistics
import time
from collections.abc import Callable
from typing import Any

import torch

DTYPES = {"f32": torch.float32, "tf32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16}
Call = Callable[[], object]


def call_of(problem: dict[str, Any], device: str) -> Call:
    channels_last = torch.channels_last if len(problem["input"]) == 2 else torch.channels_last_3d
    layout = channels_last if problem["layout"] == "nhwc" else torch.contiguous_format

    def random(*shape: int) -> torch.Tensor:
        return torch.empty(shape, dtype=DTYPES[problem["dtype"]], device=device, memory_format=layout).uniform_(-1, 1)

    x = random(problem["n"], problem["c"], *problem["input"])
    transposed = problem.get("transposed", False)
    outer, inner = (problem[key] for key in ("ck" if transposed else "kc"))
    w = random(outer, inner // problem["groups"], *problem["filter"])
    output_pad = problem.get("output_pad", [0] * len(problem["input"]))
    geometry = (problem["stride"], problem["pad_begin"], problem["dilation"], transposed, output_pad, problem["groups"])
    if problem["dir"] == "fwd":
        return lambda: torch.ops.aten.convolution(x, w, None, *geometry)
    axes = zip(
        *(problem[key] for key in ("input", "filter", "stride", "dilation", "pad_begin")), output_pad, strict=True
    )
    sizes = [
        (i - 1) * s - 2 * p + d * (f - 1) + extra + 1 if transposed else (i + 2 * p - d * (f - 1) - 1) // s + 1
        for i, f, s, d, p, extra in axes
    ]
    y = random(problem["n"], problem["k"], *sizes)
    wanted = [problem["dir"] == "bwd_data", problem["dir"] == "bwd_weight", False]
    return lambda: torch.ops.aten.convolution_backward(y, x, w, None, *geometry, wanted)


def graph_samples_us(call: Call, calls: int, samples: int) -> list[float]:
    start, stop = (torch.cuda.Event(enable_timing=True, external=True) for _ in range(2))
    graph = torch.cuda.CUDAGraph()
    graph.capture_begin()
    call()
    start.record()
    for _ in range(calls):
        call()
    stop.record()
    graph.capture_end()
    times = []
    for _ in range(samples):
        graph.replay()
        torch.cuda.synchronize()
        times.append(1e3 * start.elapsed_time(stop))
    return times


def gpu_timer() -> Callable[[Call], float]:
    torch.cuda.set_stream(torch.cuda.Stream())
    tiny = torch.zeros(1, device="cuda").zero_
    one, nine = (statistics.median(graph_samples_us(tiny, calls, 15)) for calls in (1, 9))
    event_cost_us = one - (nine - one) / 8

    def time_us(call: Call) -> float:
        call()
        estimate_us = max(min(graph_samples_us(call, 1, 2)) - event_cost_us, 1)
        calls = min(math.ceil(200 / estimate_us), 32)
        return (statistics.median(graph_samples_us(call, calls, 21)) - event_cost_us) / calls

    return time_us


def cpu_time_us(call: Call) -> float:
    times = []
    for _ in range(3 + 10):
        start = time.perf_counter()
        call()
        times.append(1e6 * (time.perf_counter() - start))
    return statistics.median(times[3:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload")
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--benchmark", action="store_true", help="set torch.backends.cudnn.benchmark")
    options = parser.parse_args()
    torch.backends.cudnn.benchmark = options.benchmark
    time_us = gpu_timer() if options.device == "cuda" else cpu_time_us
    with open(options.workload) as lines:
        for problem in map(json.loads, lines):
            torch.backends.cudnn.allow_tf32 = problem["dtype"] == "tf32"
            print(json.dumps({"time_us": time_us(call_of(problem, options.device))}))


if __name__ == "__main__":
    main()
