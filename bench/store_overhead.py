"""What --db costs on many small problems, and whether memory grows while they run.

python3 bench/store_overhead.py --problems 10000
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path


def small_problem(i: int) -> dict[str, object]:
    sizes = {"n": 1 + i % 4, "c": 8 + i // 4 % 25, "k": 8 + i // 100 % 25, "groups": 1, "input": [14, 14 + i // 2500]}
    lists = {"filter": [3, 3], **{key: [1, 1] for key in ("stride", "dilation", "pad_begin", "pad_end")}}
    return {"dir": "fwd", "dtype": "f32", "layout": "nhwc", **sizes, **lists}


def resident_megabytes(pid: int) -> list[float]:
    """Of the process, then of each of its children."""
    status = Path(f"/proc/{pid}/status").read_text()
    children = [
        int(child) for task in Path(f"/proc/{pid}/task").iterdir() for child in (task / "children").read_text().split()
    ]
    return [int(status.split("VmRSS:")[1].split()[0]) / 1024, *(resident_megabytes(child)[0] for child in children)]


def sweep(command: list[str], problems: int) -> tuple[float, str]:
    marks = {problems * percent // 100: percent for percent in (10, 50, 90)}
    memory = []
    finished = 0
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as running:
        assert running.stdout is not None
        for line in running.stdout:
            finished += b'"best":true' in line
            if finished in marks:
                sizes = " + ".join(f"{size:.0f}" for size in resident_megabytes(running.pid))
                memory.append(f"{sizes} at {marks.pop(finished)}%")
        ticks = Path(f"/proc/{running.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    assert (running.returncode, finished) == (0, problems)
    own_seconds = sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")
    notes = f"supervisor's CPU time {own_seconds:.2f} s; MiB of supervisor + worker: {', '.join(memory)}"
    return time.perf_counter() - start, notes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--problems", type=int, default=10_000)
    parser.add_argument("--rounds", type=int, default=2, help="runs of each side, in turn; the fastest counts")
    parser.add_argument("--convrig", default=str(Path(__file__).parents[1] / "build/bin/convrig"))
    options, run_flags = parser.parse_known_args()

    times: dict[bool, list[float]] = {False: [], True: []}
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "problems.jsonl")
        source.write_text("".join(json.dumps(small_problem(i)) + "\n" for i in range(options.problems)))
        for turn in range(2 * options.rounds):
            stored = turn % 4 in (1, 2)
            store = ["--db", f"{folder}/{turn}.db"] if stored else []
            seconds, notes = sweep(
                [options.convrig, "run", str(source), "--format", "jsonl", *store, *run_flags], options.problems
            )
            times[stored].append(seconds)
            print(
                f"{'with' if stored else 'without'} --db: {seconds:.1f} s; {notes}",
                flush=True,
            )
    print(f"the store adds {100 * (min(times[True]) / min(times[False]) - 1):.1f}%")


if __name__ == "__main__":
    main()
