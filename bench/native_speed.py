"""The native kernels against cuDNN's best engine, or the faster of PyTorch's modes, in the same run, by class of layer.

    python3 bench/native_speed.py suite.jsonl --cache cold
    python3 bench/native_speed.py mobilenet_v2 --training --batch-size 32 --dtype bf16 --layout nhwc
    python3 bench/native_speed.py modern.jsonl --peer torch
    python3 bench/native_speed.py --rows kept.jsonl

Other arguments go to `convrig run`.
"""

import argparse
import collections
import json
import statistics
import subprocess
import sys
from pathlib import Path
from typing import Any

Row = dict[str, Any]


def class_of(problem: Row) -> str:
    if problem["dtype"] == "tf32":
        return "tf32"
    if problem["groups"] > 1:
        return "depthwise" if problem["groups"] == problem["c"] == problem["k"] else "grouped"
    if problem["stride"] == problem["filter"]:
        return "patch" if max(problem["filter"]) > 1 else "pointwise"
    if min(problem["c"], problem["k"]) <= 4:
        return "thin"
    return "dense3d" if len(problem["input"]) == 3 else "dense"


def best_rows(rows: list[Row], peer: str) -> list[dict[str, Row]]:
    """Each back end's best row, for the problems that the peer has one for."""
    problems: dict[str, dict[str, Row]] = collections.defaultdict(dict)
    for row in rows:
        if row["best"]:
            keys = list(row)
            problems[json.dumps([row[key] for key in keys[: keys.index("backend")]])][row["backend"]] = row
    return [best for best in problems.values() if peer in best]


def summary(rows: list[Row], peer: str) -> str:
    problems = best_rows(rows, peer)
    gains = collections.defaultdict(list)
    for best in problems:
        if "native" in best:
            gains[class_of(best[peer])].append(best[peer]["time_us"] / best["native"]["time_us"])
    libraries = "; ".join(dict.fromkeys(row["library"] for row in rows))
    lines = [f"{rows[0]['device']}, {rows[0]['cache']} cache; {libraries}"]
    lines += [
        f"{kind:<10} {len(all):>4} problems: {statistics.geometric_mean(all):.2f}x ({min(all):.2f} to {max(all):.2f})"
        for kind, all in gains.items()
    ]
    counts = [best[peer]["count"] for best in problems]
    library = [best[peer]["time_us"] for best in problems]
    both = [min(row["time_us"] for row in best.values()) for best in problems]
    mean = statistics.geometric_mean(library) / statistics.geometric_mean(both)
    before, after = (sum(count * time for count, time in zip(counts, times, strict=True)) for times in (library, both))
    lines.append(f"the best of both on all {len(problems)} problems: {mean:.2f}x as a geometric mean")
    lines.append(f"weighted by count: {before / after:.2f}x ({before:.0f} us to {after:.0f} us)")
    native = collections.Counter(
        f"{row['status']} {row['verdict']}" for row in rows if row["backend"] == "native" and row.get("kernel")
    )
    declined = collections.Counter(
        row["message"] for row in rows if row["backend"] == "native" and not row.get("kernel")
    )
    lines += [f"in no class's mean: {count}, since {why}" for why, count in declined.items()]
    return "\n".join([*lines, f"native kernels: {dict(native)}"])


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter, allow_abbrev=False
    )
    parser.add_argument("--convrig", default=str(Path(__file__).resolve().parents[1] / "build/bin/convrig"))
    parser.add_argument("--rows", type=Path, help="where to keep the rows; without a source, they are read from there")
    parser.add_argument("--peer", choices=["cudnn", "torch"], default="cudnn")
    options, arguments = parser.parse_known_args()
    if arguments:
        run = [options.convrig, "run", *arguments, "--python", sys.executable, "--backend", f"{options.peer},native"]
        text = subprocess.run([*run, "--format", "jsonl"], stdout=subprocess.PIPE, text=True, check=False).stdout
        if options.rows:
            options.rows.write_text(text)
    else:
        text = options.rows.read_text() if options.rows else parser.error("name a source, or --rows")
    if not text:
        sys.exit("there are no rows")
    print(summary([json.loads(line) for line in text.splitlines()], options.peer))


if __name__ == "__main__":
    main()
