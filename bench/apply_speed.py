"""Tunes programs, and prints each one's step under `convrig apply` beside PyTorch's default and benchmark modes.

FILE is a Python file whose PROGRAMS maps a name to a function that returns (model, step), where step(model) takes
one step on the GPU. Each mode runs in a process of its own, since PyTorch keeps the first plan that it chooses.
"""

import argparse
import json
import runpy
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
STEPS = 5


def take_steps(file: str, name: str, mode: str, compiled: bool) -> None:
    import torch

    torch.backends.cudnn.benchmark = mode == "benchmark"
    model, step = runpy.run_path(file)["PROGRAMS"][name]()
    run = torch.compile(model) if compiled else model

    def milliseconds(steps: int) -> float:
        start = time.perf_counter()
        for _ in range(steps):
            step(run)
        torch.cuda.synchronize()
        return (time.perf_counter() - start) * 1e3 / steps

    first = milliseconds(1)
    if mode != "capture":
        milliseconds(STEPS)
        step_ms = statistics.median(milliseconds(STEPS) for _ in range(STEPS))
        print(json.dumps({"first_ms": first, "step_ms": step_ms, "peak": torch.cuda.max_memory_allocated()}))


def measure(name: str, arguments: argparse.Namespace) -> float:
    plan = arguments.plans / f"{name}{'-compiled' * arguments.compile}.json"

    def run(mode: str, *launcher: object) -> str:
        program = [sys.executable, __file__, arguments.file, name, "--mode", mode, *["--compile"] * arguments.compile]
        done = subprocess.run([*map(str, launcher), *program], stdout=subprocess.PIPE, text=True)
        # tune exits with 1 or 3 if some kernel was wrong or failed, and still writes the plan.
        if done.returncode not in ((0, 1, 3) if mode == "capture" else (0,)):
            sys.exit(f"{name} ended with {done.returncode} in the mode {mode}")
        return done.stdout

    def timed(mode: str, *launcher: object) -> Any:
        return json.loads(run(mode, *launcher).splitlines()[-1])

    start = time.perf_counter()
    plan.with_suffix(".txt").write_text(run("capture", arguments.convrig, "tune", "-o", plan, "--"))
    tune_s = time.perf_counter() - start
    routed = [entry for entry in json.loads(plan.read_text())["entries"] if "kernel" in entry]
    expected_ms = sum(entry["count"] * (entry["torch_us"] - entry["time_us"]) for entry in routed) / 1e3
    applied, default = timed("default", arguments.convrig, "apply", plan, "--"), timed("default")
    benchmark = timed("benchmark")
    gain: float = min(default["step_ms"], benchmark["step_ms"]) / applied["step_ms"]
    print(
        f"| {name} | {default['step_ms']:.2f} | {benchmark['step_ms']:.2f} | {applied['step_ms']:.2f} | {gain:.2f}x "
        f"| {expected_ms:.2f} | {default['step_ms'] - applied['step_ms']:.2f} | {tune_s:.0f} "
        f"| {(applied['first_ms'] - default['first_ms']) / 1e3:.2f} | {applied['peak'] / default['peak']:.3f} |",
        flush=True,
    )
    return gain


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", metavar="FILE")
    parser.add_argument("names", nargs="+")
    parser.add_argument("--compile", action="store_true", help="run each model under torch.compile")
    parser.add_argument("--convrig", default=ROOT / "build/bin/convrig")
    parser.add_argument("--plans", type=Path, default=Path("plans"), help="the folder for plans and tune's tables")
    parser.add_argument("--mode", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.mode:
        return take_steps(arguments.file, arguments.names[0], arguments.mode, arguments.compile)
    arguments.plans.mkdir(parents=True, exist_ok=True)
    print(
        "| Program | Default, ms | Benchmark, ms | Applied, ms | Gain | Expected saving, ms | Saving, ms "
        "| Capture and tune, s | Added to the first step, s | Peak memory ratio |\n" + "|---" * 10 + "|"
    )
    gains = [measure(name, arguments) for name in arguments.names]
    print(f"Geometric mean: {statistics.geometric_mean(gains):.2f}x")


if __name__ == "__main__":
    main()
