"""Measures `convrig run` beside PyTorch (torch_layers.py) on one workload, and prints the ratios.

Run it with a Python that has PyTorch. Each process starts with an empty CUDA compilation cache and no stored ceilings.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
Rows = list[dict[str, Any]]


class Bench:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options

    def timed(self, name: str, *command: str) -> tuple[float, Rows]:
        with tempfile.TemporaryDirectory() as empty:
            environment = {**os.environ, "CUDA_CACHE_PATH": empty, "XDG_CACHE_HOME": empty}
            environment.pop("PYTHONDONTWRITEBYTECODE", None)
            start = time.perf_counter()
            done = subprocess.run(command, stdout=subprocess.PIPE, text=True, env=environment, check=False)
            seconds = time.perf_counter() - start
        print(f"{name}: {seconds:.2f} s, exit status {done.returncode}", flush=True)
        if self.options.keep:
            (Path(self.options.keep) / f"{name}.jsonl").write_text(done.stdout)
        return seconds, [json.loads(line) for line in done.stdout.splitlines()]

    def convrig(self, name: str, *flags: str) -> tuple[float, list[float]]:
        where = ["--device", self.options.device, "--python", sys.executable, "--format", "jsonl"]
        seconds, rows = self.timed(name, self.options.convrig, "run", self.options.workload, *where, *flags)
        return seconds, [row["time_us"] for row in rows if row["best"] and row["backend"] != "native"]

    def torch(self, name: str, *flags: str) -> tuple[float, list[float]]:
        script = [sys.executable, str(HERE / "torch_layers.py"), self.options.workload]
        seconds, rows = self.timed(name, *script, "--device", self.options.device, *flags)
        return seconds, [row["time_us"] for row in rows]


def ratios(above: list[float], below: list[float]) -> list[float]:
    return [a / b for a, b in zip(above, below, strict=True)]


def on_gpu(bench: Bench) -> None:
    # These also bring the libraries' files into memory, so that no timed process waits for the disk.
    subprocess.run([sys.executable, "-c", "import torch; torch.zeros(1, device='cuda')"], check=True)
    bench.convrig("convrig-warm-up", "--end", "3")
    cudnn_s, second_best = bench.convrig("convrig-cudnn", "--backend", "cudnn")
    default_s, _ = bench.convrig("convrig-default", "--kernel", "default")
    torch_default_s, _ = bench.torch("torch-default")
    all_s, best = bench.convrig("convrig-all")
    torch_tuned_s, tuned = bench.torch("torch-benchmark", "--benchmark")
    differences = [100 * (max(ratio, 1 / ratio) - 1) for ratio in ratios(best, second_best)]
    print(f"all kernels, verified, over PyTorch's benchmark mode: {all_s / torch_tuned_s:.2f}")
    print(f"  cuDNN's alone: {cudnn_s / torch_tuned_s:.2f}; with the native ones over without: {all_s / cudnn_s:.2f}")
    print(f"default kernels, verified, over PyTorch's default mode: {default_s / torch_default_s:.2f}")
    gain = statistics.geometric_mean(ratios(tuned, best))
    print(f"PyTorch's tuned time over our best of cuDNN's, geometric mean: {gain:.3f}")
    percentiles = statistics.quantiles(differences, n=100)
    print(f"two runs' best times differ by: median {percentiles[49]:.2f}%, 95th percentile {percentiles[94]:.2f}%")


def on_cpu(bench: Bench) -> None:
    # Untimed, so that PyTorch's bytecode is compiled and both programs' files are in memory.
    bench.convrig("convrig-first")
    bench.torch("torch-first")
    pairs = [(bench.convrig("convrig-all")[0], bench.torch("torch")[0]) for _ in range(bench.options.repeats)]
    ours, theirs = (min(seconds) for seconds in zip(*pairs, strict=True))
    print(f"all kernels, verified, over PyTorch unverified (the best of each): {ours / theirs:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", help="problem records, as JSON Lines")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cuda")
    parser.add_argument("--convrig", default=str(HERE.parent / "build" / "bin" / "convrig"))
    parser.add_argument("--repeats", type=int, default=3, help="on the CPU")
    parser.add_argument("--keep", help="a folder for each process's rows")
    options = parser.parse_args()
    (on_gpu if options.device == "cuda" else on_cpu)(Bench(options))


if __name__ == "__main__":
    main()
