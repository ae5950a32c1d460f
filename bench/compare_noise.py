"""How often `convrig compare` calls a machine slower than itself, and how often it finds a planted slow-down.

    python3 bench/compare_noise.py --plant 10 -- resnet50 --training --batch-size 32 --dtype bf16 --layout nhwc
    python3 bench/compare_noise.py --plant 30 --busy 1 -- resnet50 --training --batch-size 1

What follows "--" goes to `convrig run`. Every ordered pair of runs is compared as it is, and then with a slow-down
planted in the second: the times of a tenth of its problems are scaled, which keeps their real noise.
"""

import argparse
import collections
import itertools
import json
import random
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Row = dict[str, Any]
TIMES = ("time_us", "q1_us", "q3_us")
PROBLEM_KEYS = ("dir", "dtype", "layout", "n", "c", "k", "groups", "input", "filter", "stride", "dilation", "pad_begin")

# Bursts of copying between pauses, as a build or another user's job would make.
NEIGHBOUR = """
import random, time
block = bytearray(32 << 20)
while True:
    end = time.monotonic() + random.uniform(0.005, 0.5)
    while time.monotonic() < end:
        block[:1 << 24] = block[1 << 24:]
    time.sleep(random.uniform(0.005, 0.5))
"""


def problem_of(row: Row) -> str:
    return json.dumps([row[key] for key in PROBLEM_KEYS])


def rows_from(command: list[str]) -> list[Row]:
    done = subprocess.run(command, capture_output=True, text=True)
    if not done.stdout:
        sys.exit(done.stderr)
    return [json.loads(line) for line in done.stdout.splitlines()]


def save(rows: list[Row], path: Path) -> str:
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return str(path)


def measure(arguments: argparse.Namespace) -> list[list[Row]]:
    neighbours = [subprocess.Popen([sys.executable, "-c", NEIGHBOUR]) for _ in range(arguments.busy)]
    try:
        command = [arguments.convrig, "run", "--kernel", "default", "--format", "jsonl", *arguments.run]
        return [rows_from(command) for _ in range(arguments.runs)]
    finally:
        for neighbour in neighbours:
            neighbour.kill()
            neighbour.wait()


def kept_runs(folder: Path) -> list[list[Row]]:
    return [list(map(json.loads, path.read_text().splitlines())) for path in sorted(folder.glob("run-*.jsonl"))]


def slowed(rows: list[Row], victims: set[str], factor: float) -> list[Row]:
    return [
        row | {key: row[key] * factor for key in TIMES if key in row and problem_of(row) in victims} for row in rows
    ]


def sides(runs: list[list[Row]], repeats: int) -> Iterator[tuple[list[Row], list[Row]]]:
    """Every way to give each side this many runs in turns, in both orders."""
    for chosen in itertools.combinations(runs, 2 * repeats):
        a, b = (list(itertools.chain(*chosen[first::2])) for first in (0, 1))
        yield from ((a, b), (b, a))


def describe(changes: collections.Counter[str]) -> str:
    parts = ", ".join(f"{count} {change} ({count / changes.total():.1%})" for change, count in changes.most_common())
    return f"{changes.total()} rows: {parts}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--convrig", default=str(Path(__file__).resolve().parents[1] / "build/bin/convrig"))
    parser.add_argument("--runs", type=int, default=4)
    parser.add_argument("--repeats", type=int, default=1, help="how many of the runs make one side")
    parser.add_argument("--plant", type=float, default=10, metavar="PERCENT")
    parser.add_argument("--busy", type=int, default=0, metavar="N", help="processes that compete for the CPU")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="where to keep the runs")
    parser.add_argument("run", nargs="*", help="without these, the runs in the --keep folder are used again")
    arguments = parser.parse_args()

    runs = measure(arguments) if arguments.run else kept_runs(arguments.keep)
    problems = sorted({problem_of(row) for row in runs[0]})
    alike: collections.Counter[str] = collections.Counter()
    planted: collections.Counter[str] = collections.Counter()
    dice = random.Random(1)
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        for number, rows in enumerate(runs, 1):
            save(rows, folder / f"run-{number:02}.jsonl")
        for a, b in sides(runs, arguments.repeats):
            before, after = save(a, Path(scratch) / "a.jsonl"), Path(scratch) / "b.jsonl"
            compare = [arguments.convrig, "compare", "--format", "jsonl", before]
            alike.update(row["change"] for row in rows_from([*compare, save(b, after)]))
            victims = set(dice.sample(problems, max(1, len(problems) // 10)))
            slower = save(slowed(b, victims, 1 + arguments.plant / 100), after)
            planted.update(row["change"] for row in rows_from([*compare, slower]) if problem_of(row) in victims)

    print(f"{runs[0][0]['device']}, {runs[0][0]['library']}: {len(runs)} runs of {len(problems)} problems")
    print(f"against itself: {describe(alike)}")
    print(f"{arguments.plant:g}% planted: {describe(planted)}")


if __name__ == "__main__":
    main()
