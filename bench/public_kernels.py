"""Judges CUDA-L1's solutions to the convolutions of KernelBench's level 1, and times them against cuDNN's best kernel.

    python3 bench/public_kernels.py CUDA-L1/optimized_cuda_code/h100.json --folder public

This runs the solutions with your rights. Its steps can be taken apart, and each does only what the folder lacks:

    build  compiles the solutions' extensions side by side.
    check  gives the verdicts, with every probe. Its times are not used, so it may share the GPU.
    time   takes the times, with brief probes. It needs the GPU to itself.

The dtype is tf32, since PyTorch allows that in convolutions by default, and so did the baseline that CUDA-L1 beat.
Any other flag goes to `convrig run`. To judge one solution by itself:

    convrig run public/55/problem.py --from kernelbench --plugin public/55/solution.py --dtype tf32
"""

import argparse
import collections
import contextlib
import json
import os
import re
import signal
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import IO, Any

Row = dict[str, Any]

STEPS = ("build", "check", "time")
CALL_TIMEOUT_SECONDS = 60
PATIENCE_SECONDS = 3
PLUGIN = "solutions"
RIGHT = ("exact", "close")
LIBRARY_USE = re.compile("^it (only )?called the library[^,;]*[,;]? ?")

# A run spends longer on importing PyTorch than on a solution. So one plug-in stands for them all, and each problem
# gives its number to the constructor.
NUMBERED = """import pathlib

problem = {{"__name__": __name__}}
exec(pathlib.Path(__file__).with_name("problem.py").read_text(), problem)
get_inputs = problem["get_inputs"]

def Model(task, *arguments):
    return problem["Model"](*arguments)

def get_init_inputs():
    return [{task}, *problem["get_init_inputs"]()]
"""
SOLUTIONS = """import importlib, os, pathlib

COMPILER = os.environ.get("CXX", "c++")

def ModelNew(task, *arguments):
    folder = pathlib.Path(__file__).with_name(str(task))
    os.environ["TORCH_EXTENSIONS_DIR"] = str(folder / "extensions")
    # PyTorch does not remember that a build failed, and would take as long to fail again.
    os.environ["CXX"] = "false" if (folder / "build-failed.txt").exists() else COMPILER
    return importlib.import_module(f"{task}.solution").ModelNew(*arguments)
"""
# A solution may compile in its constructor or in its first call, and may hide a failure.
BUILD = """import importlib, sys, torch, torch.utils.cpp_extension as extensions, solutions

def load_inline(*arguments, load=extensions.load_inline, **options):
    try:
        return load(*arguments, **options | {"verbose": False})
    except Exception as error:
        sys.exit(str(error))

extensions.load_inline = load_inline
problem = importlib.import_module(f"{sys.argv[1]}.numbered")
device = "cuda" if torch.cuda.is_available() else "cpu"
with torch.no_grad():
    solutions.ModelNew(*problem.get_init_inputs()).to(device)(*(x.to(device) for x in problem.get_inputs()))
"""


def write_out(source: Path, folder: Path) -> dict[int, Row]:
    """Returns CUDA-L1's records by their numbers. Where it has no solution, a record has null or the text None."""
    records = {}
    for record in map(json.loads, source.read_text().splitlines()):
        if record["level_id"] != 1 or "nn.Conv" not in record["ref_code"] or record["custom_code"] in (None, "None"):
            continue
        task, problem = record["task_id"], record["ref_code"]
        records[task] = record
        (folder / str(task)).mkdir(parents=True, exist_ok=True)
        (folder / f"{task}/problem.py").write_text(problem)
        (folder / f"{task}/numbered.py").write_text(NUMBERED.format(task=task))
        (folder / f"{task}/solution.py").write_text(record["custom_code"])
    (folder / f"{PLUGIN}.py").write_text(SOLUTIONS)
    return records


def rows_in(files: list[Path]) -> dict[int, list[Row]]:
    rows = collections.defaultdict(list)
    for file in files:
        for line in file.read_text().splitlines():
            with contextlib.suppress(json.JSONDecodeError):  # A run that was stopped may leave half a line.
                row = json.loads(line)
                rows[int(Path(row["origin"]).parent.name)].append(row)
    return rows


def latest_of_solution(rows: list[Row]) -> Row:
    return next((row for row in reversed(rows) if row["backend"] == PLUGIN), {})


class Benchmark:
    def __init__(self, options: argparse.Namespace, flags: list[str]) -> None:
        self.options, self.flags = options, flags
        self.folder: Path = options.folder.resolve()
        self.deadline = time.monotonic() + options.seconds
        self.records = write_out(options.solutions, self.folder)
        self.tasks = [task for task in self.records if not options.tasks or task in options.tasks]

    def run(self, command: list[str], output: IO[str], errors: IO[str], **variables: str) -> int | None:
        """The exit status, or None if the time ran out."""
        if time.monotonic() >= self.deadline:
            return None
        environment = os.environ | variables
        process = subprocess.Popen(command, stdout=output, stderr=errors, env=environment, start_new_session=True)
        try:
            return process.wait(self.deadline - time.monotonic())
        except subprocess.TimeoutExpired:
            return None
        finally:
            for signal_number in (signal.SIGINT, signal.SIGKILL):
                if process.poll() is None:
                    os.killpg(process.pid, signal_number)
                    with contextlib.suppress(subprocess.TimeoutExpired):
                        process.wait(PATIENCE_SECONDS)

    def build_one(self, task: int) -> None:
        log, built, failed = (self.folder / f"{task}/{name}.txt" for name in ("build", "built", "build-failed"))
        if built.exists() or failed.exists():
            return
        for lock in log.parent.glob("extensions/*/lock"):
            lock.unlink()  # PyTorch would wait for ever for a build that was stopped.
        with log.open("w") as file:
            # With one job, a build ends at its first error.
            command = [sys.executable, "-c", BUILD, str(task)]
            status = self.run(command, file, file, PYTHONPATH=str(self.folder), MAX_JOBS="1")
        if status is not None:
            log.rename(failed if status else built)

    def build(self) -> None:
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            list(pool.map(self.build_one, [task for task in self.tasks if self.has_extension(task)]))

    def has_extension(self, task: int) -> bool:
        return "load_inline(" in self.records[task]["custom_code"]

    def extension(self, task: int) -> str:
        if not self.has_extension(task):
            return "none"
        if (self.folder / f"{task}/build-failed.txt").exists():
            return "fails"
        return "builds" if (self.folder / f"{task}/built.txt").exists() else "untried"

    def stem(self, step: str) -> str:
        return f"{step}-{self.options.dtype}-{self.options.layout}"

    def rows(self, step: str) -> dict[int, list[Row]]:
        return rows_in(sorted(self.folder.glob(f"{self.stem(step)}-*.jsonl")))

    def judge(self, step: str, jobs: int, **variables: str) -> None:
        done = self.rows(step)
        # Memory may have been short only because the GPU was shared.
        finished = [task for task in done if latest_of_solution(done[task]).get("status") != "out_of_memory"]
        tasks = [task for task in self.tasks if task not in finished and self.extension(task) != "untried"]
        # After one that cannot be captured in convrig's graph, a plug-in's calls are timed one at a time.
        tasks.sort(key=lambda task: "CUDAGraph" in self.records[task]["custom_code"])
        first = len(list(self.folder.glob(f"{self.stem(step)}-*.jsonl")))
        library = "onednn" if self.options.device == "cpu" else "cudnn"

        def judge_share(job: int) -> None:
            problems = [str(self.folder / f"{task}/numbered.py") for task in tasks[job::jobs]]
            command = [self.options.convrig, "run", *problems, "--from", "kernelbench", "--format", "jsonl"]
            command += ["--plugin", str(self.folder / f"{PLUGIN}.py"), "--python", sys.executable]
            command += ["--dtype", self.options.dtype, "--layout", self.options.layout, "--device", self.options.device]
            command += ["--backend", f"{library},{PLUGIN}", "--timeout", str(CALL_TIMEOUT_SECONDS), *self.flags]
            path = self.folder / f"{self.stem(step)}-{first + job:03}"
            with open(f"{path}.jsonl", "w") as output, open(f"{path}.log", "w") as errors:
                if self.run(command, output, errors, **variables) not in (0, 1, 3):
                    print(f"{step} did not finish; see {path}.log", file=sys.stderr)

        with ThreadPoolExecutor(jobs) as pool:
            list(pool.map(judge_share, range(min(jobs, len(tasks)))))

    def report(self) -> None:
        checked, timed = self.rows("check"), self.rows("time")
        verdicts: collections.Counter[str] = collections.Counter()
        speeds = []
        print(f"{self.options.dtype}, {self.options.layout}; a speed is the library's best time over the solution's")
        print("task verdict   extension library  ran as        us   best us  speed claimed  message")
        for task in self.tasks:
            steps = {"check": latest_of_solution(checked[task]), "time": latest_of_solution(timed[task])}
            # Some solutions choose their way by timing it, so the steps may disagree.
            row = min(steps.values(), key=lambda one: (outcome(one) != "wrong", outcome(one) not in RIGHT, not one))
            verdicts[outcome(row)] += 1
            ours = steps["time"].get("time_us") if outcome(row) in RIGHT else None
            best = next((one["time_us"] for one in timed[task] if one["best"] and one["backend"] != PLUGIN), None)
            speed = best / ours if best and ours else None
            speeds += [speed] if speed else []
            print(
                f"{task:4} {outcome(row):9} {self.extension(task):9} {library_use(row):8} {row.get('ran_as', '-'):6}",
                f"{shown(ours, 1):>9} {shown(best, 1):>9} {shown(speed, 2):>6}",
                f"{shown(self.records[task]['score_default'], 2):>7}  {remarks(row, steps)}",
            )
        print(f"{len(self.tasks)} solutions: " + ", ".join(f"{count} {name}" for name, count in verdicts.items()))
        if speeds:
            print(
                f"speed of {len(speeds)} right ones: median {statistics.median(speeds):.2f},",
                f"{min(speeds):.2f} to {max(speeds):.2f}",
            )


def outcome(row: Row) -> str:
    return str(row["verdict"] if row.get("status") == "ok" else row.get("status", "not run"))


def library_use(row: Row) -> str:
    found = LIBRARY_USE.match(row.get("message", ""))
    return "-" if not found else "only" if found[1] else "in part"


def remarks(row: Row, steps: dict[str, Row]) -> str:
    def message(one: Row) -> str:
        return LIBRARY_USE.sub("", one.get("message", "")).partition(f" ({PLUGIN}.py:")[0]

    parts = [message(row), row.get("notes"), "brief probes only" if row and not steps["check"] else ""]
    for step, other in steps.items():
        if other and outcome(other) != outcome(row):
            parts.append(f"{outcome(other)} in the step {step}: {message(other)}")
    return "; ".join(filter(None, parts))


def shown(number: float | None, digits: int) -> str:
    return "-" if number is None else f"{number:.{digits}f}"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter, allow_abbrev=False
    )
    parser.add_argument("solutions", type=Path, help="CUDA-L1's h100.json")
    parser.add_argument("--folder", type=Path, required=True, help="for the files, the builds and the rows")
    parser.add_argument("--steps", nargs="*", choices=STEPS, default=STEPS, help="with none, only print the table")
    parser.add_argument("--tasks", nargs="+", type=int, help="the problems' numbers (default: all)")
    parser.add_argument("--jobs", type=int, default=4, help="runs at once in the step check (default: 4)")
    parser.add_argument("--seconds", type=float, default=3600, help="stop after so long (default: 3600)")
    parser.add_argument("--dtype", default="tf32")
    parser.add_argument("--layout", default="nchw")
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--convrig", default=str(Path(__file__).parents[1] / "build/bin/convrig"))
    options, flags = parser.parse_known_args()

    benchmark = Benchmark(options, flags)
    if "build" in options.steps:
        benchmark.build()
    if "check" in options.steps:
        benchmark.judge("check", options.jobs)
    if "time" in options.steps:
        benchmark.judge("time", 1, CONVRIG_PROBES="brief")
    benchmark.report()


if __name__ == "__main__":
    main()
