"""What --db costs on many small problems, and whether memory grows while they run.

The runs with and without a store go side by side, a thread each, so that both meet the same load from other programs.
Further arguments are passed on to `convrig run`.

    python3 bench/store_overhead.py --problems 10000
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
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


def sweep(command: list[str], problems: int) -> tuple[float, float, str]:
    """The wall time, the processor time, and notes."""
    marks = {problems * percent // 100: percent for percent in (10, 50, 90)}
    memory = []
    finished = 0
    start = time.perf_counter()
    one_thread = os.environ | {"OMP_NUM_THREADS": "1"}
    with subprocess.Popen(command, env=one_thread, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as running:
        assert running.stdout is not None
        for line in running.stdout:
            finished += b'"best":true' in line
            if finished in marks:
                sizes = " + ".join(f"{size:.0f}" for size in resident_megabytes(running.pid))
                memory.append(f"{sizes} at {marks.pop(finished)}%")
        ticks = Path(f"/proc/{running.pid}/stat").read_text().rpartition(")")[2].split()[11:15]
    assert (running.returncode, finished) == (0, problems)
    own, workers = (sum(map(int, pair)) / os.sysconf("SC_CLK_TCK") for pair in (ticks[:2], ticks[2:]))
    notes = f"supervisor + worker: {own:.2f} + {workers:.2f} s of CPU time; MiB {', '.join(memory)}"
    return time.perf_counter() - start, own + workers, notes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--problems", type=int, default=10_000)
    parser.add_argument("--convrig", default=str(Path(__file__).parents[1] / "build/bin/convrig"))
    options, run_flags = parser.parse_known_args()

    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor() as threads:
        source = Path(folder, "problems.jsonl")
        source.write_text("".join(json.dumps(small_problem(i)) + "\n" for i in range(options.problems)))
        command = [options.convrig, "run", str(source), "--format", "jsonl", "--device", "cpu", *run_flags]
        commands = [command, [*command, "--db", f"{folder}/results.db"]]
        plain, stored = threads.map(sweep, commands, [options.problems] * 2)
    print(f"without --db: {plain[0]:.1f} s; {plain[2]}\nwith --db: {stored[0]:.1f} s; {stored[2]}")
    wall, processor = (100 * (ratio - 1) for ratio in (stored[0] / plain[0], stored[1] / plain[1]))
    print(f"the store adds {wall:.1f}% of wall time and {processor:.1f}% of processor time")


if __name__ == "__main__":
    main()
