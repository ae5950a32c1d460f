"""Tunes programs, and prints each one's step under `convrig apply` beside PyTorch's default and benchmark modes.

FILE is a Python file whose PROGRAMS maps a name to a function that returns (model, step), where step(model) takes
one step on the GPU. Each mode runs in a process of its own, since PyTorch keeps the first plan that it chooses. The
processes start side by side, and then use the GPU in turns.
"""

import argparse
import itertools
import json
import math
import runpy
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
MODES = ("default", "benchmark", "applied")
ROUNDS = 11
TURN_MS = 100


def take_steps(file: str, name: str, mode: str, compiled: bool) -> None:
    """Each line of standard input asks for a number of steps."""
    import torch

    model, step = runpy.run_path(file)["PROGRAMS"][name]()
    run = torch.compile(model) if compiled else model
    # Compiling takes long, so it comes now. But PyTorch's own tuning must wait until it has the GPU to itself, and the
    # plans that it keeps for deterministic calls do not forestall that.
    torch.backends.cudnn.deterministic = mode == "benchmark"
    if mode == "capture" or compiled:
        step(run)
    torch.backends.cudnn.deterministic, torch.backends.cudnn.benchmark = False, mode == "benchmark"
    torch.cuda.synchronize()
    torch.cuda.empty_cache()
    print("{}", flush=True)
    for steps in map(int, sys.stdin):
        start = time.perf_counter()
        for _ in range(steps):
            step(run)
        torch.cuda.synchronize()
        milliseconds = (time.perf_counter() - start) * 1e3 / steps
        print(json.dumps({"ms": milliseconds, "peak": torch.cuda.max_memory_allocated()}), flush=True)


class Program:
    def __init__(self, name: str, mode: str, arguments: argparse.Namespace) -> None:
        self.title = f"{name}, in the mode {mode},"
        self.plan: Path = arguments.plans / f"{name}{'-compiled' * arguments.compile}.json"
        launcher = {"capture": ["tune", "-o", self.plan], "applied": ["apply", self.plan]}.get(mode)
        program = [sys.executable, __file__, arguments.file, name, "--mode", mode, *["--compile"] * arguments.compile]
        command = [arguments.convrig, *launcher, "--", *program] if launcher else program
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def answer(self) -> Any:
        for line in self._process.stdout or ():
            if line.startswith("{"):
                return json.loads(line)
        sys.exit(f"{self.title} ended with {self._process.wait()}")

    def ask(self, steps: int) -> None:
        print(steps, file=self._process.stdin, flush=True)

    def timed(self, steps: int) -> Any:
        self.ask(steps)
        return self.answer()

    def finish(self, statuses: tuple[int, ...] = (0,)) -> str:
        printed = self._process.communicate()[0]
        if self._process.returncode not in statuses:
            sys.exit(f"{self.title} ended with {self._process.returncode}")
        return printed


def tune(capture: Program) -> float:
    start = time.perf_counter()
    # tune exits with 1 or 3 if some kernel was wrong or failed, and still writes the plan.
    capture.plan.with_suffix(".txt").write_text(capture.finish((0, 1, 3)))
    return time.perf_counter() - start


def measure(name: str, programs: list[Program], tune_s: float) -> float:
    # A first step is mostly the host's work, so two can share the GPU, unless one of them is tuning.
    programs[1].timed(1)
    for program in programs[::2]:
        program.ask(1)
    first_default, first_applied = (program.answer()["ms"] for program in programs[::2])
    steps = math.ceil(TURN_MS / min(program.timed(2)["ms"] for program in programs))
    rounds = [[program.timed(steps) for program in programs] for _ in range(ROUNDS)]
    for program in programs:
        program.finish()
    default, benchmark, applied = (statistics.median(one["ms"] for one in own) for own in zip(*rounds, strict=True))
    routed = [entry for entry in json.loads(programs[0].plan.read_text())["entries"] if "kernel" in entry]
    expected = sum(entry["count"] * (entry["torch_us"] - entry["time_us"]) for entry in routed) / 1e3
    gain: float = min(default, benchmark) / applied
    print(
        f"| {name} | {default:.2f} | {benchmark:.2f} | {applied:.2f} | {gain:.2f}x | {expected:.2f} "
        f"| {default - applied:.2f} | {tune_s:.0f} | {(first_applied - first_default) / 1e3:.2f} "
        f"| {rounds[-1][2]['peak'] / rounds[-1][0]['peak']:.3f} |",
        flush=True,
    )
    return gain


def started(names: list[str], modes: tuple[str, ...], arguments: argparse.Namespace) -> dict[str, list[Program]]:
    programs = {name: [Program(name, mode, arguments) for mode in modes] for name in names}
    for program in itertools.chain(*programs.values()):
        program.answer()
    return programs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", metavar="FILE")
    parser.add_argument("names", nargs="*", help="default: all")
    parser.add_argument("--compile", action="store_true", help="run each model under torch.compile")
    parser.add_argument("--convrig", default=ROOT / "build/bin/convrig")
    parser.add_argument("--plans", type=Path, default=Path("plans"), help="the folder for plans and tune's tables")
    parser.add_argument("--together", type=int, default=1, help="how many programs start side by side, to save time")
    parser.add_argument("--mode", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.mode:
        return take_steps(arguments.file, arguments.names[0], arguments.mode, arguments.compile)
    arguments.plans.mkdir(parents=True, exist_ok=True)
    print(
        "| Program | Default, ms | Benchmark, ms | Applied, ms | Gain | Expected saving, ms | Saving, ms "
        "| Tuning, s | Added to the first step, s | Peak memory ratio |\n" + "|---" * 10 + "|"
    )
    gains = []
    names = arguments.names or list(runpy.run_path(arguments.file)["PROGRAMS"])
    for first in range(0, len(names), arguments.together):
        batch = names[first : first + arguments.together]
        tune_s = {name: tune(*own) for name, own in started(batch, ("capture",), arguments).items()}
        gains += [measure(name, own, tune_s[name]) for name, own in started(batch, MODES, arguments).items()]
    print(f"Geometric mean: {statistics.geometric_mean(gains):.2f}x")


if __name__ == "__main__":
    main()
