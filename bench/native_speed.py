"""The native kernels against cuDNN's best engine, or the faster of PyTorch's modes, in the same run, by class of layer.

    python3 bench/native_speed.py suite.jsonl --cache cold
    python3 bench/native_speed.py mobilenet_v2 --training --batch-size 32 --dtype bf16 --layout nhwc
    python3 bench/native_speed.py modern.jsonl --peer torch
    python3 bench/native_speed.py suite.jsonl --epilogue relu
    python3 bench/native_speed.py modern.jsonl --channels-last
    python3 bench/native_speed.py --rows kept.jsonl

Other arguments go to `convrig run`.
"""

import argparse
import collections
import json
import math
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


def best_times(convrig: str, problems: list[Row], backend: str) -> list[float | None]:
    """In one run. A kernel that leaves its epilogue to a separate pass does not count."""
    run = [convrig, "run", "-", "--fused", "--python", sys.executable, "--backend", backend, "--format", "jsonl"]
    named = "".join(json.dumps(problem | {"name": str(i)}) + "\n" for i, problem in enumerate(problems))
    times = collections.defaultdict(list)
    for line in subprocess.run(run, input=named, stdout=subprocess.PIPE, text=True, check=False).stdout.splitlines():
        row = json.loads(line)
        if row.get("time_us") and not row.get("estimated") and "unfused" not in row["kernel"]:
            times[int(row["name"])].append(row["time_us"])
    return [min(times[i], default=None) for i in range(len(problems))]


def epilogue_cost(convrig: str, problems: list[Row], activation: str) -> str:
    bare = [problem for problem in problems if problem["dir"] == "fwd"]
    pairs = [one for problem in bare for one in (problem, problem | {"bias": True, "activation": activation})]
    times = best_times(convrig, pairs, "native")
    ratios = [fused / plain for plain, fused in zip(times[::2], times[1::2], strict=True) if plain and fused]
    spread = f"{min(ratios):.2f} to {max(ratios):.2f}"
    return (
        f"with a bias and {activation}, on {len(ratios)} problems: {statistics.geometric_mean(ratios):.3f} ({spread})"
    )


def beside_channels_last(convrig: str, problems: list[Row]) -> str:
    dense = [problem for problem in problems if class_of(problem).startswith("dense")]
    ours = best_times(convrig, dense, "native")
    theirs = best_times(convrig, [problem | {"layout": "nhwc"} for problem in dense], "cudnn")
    lines = ["| Layer | Direction | Native, as given, us | cuDNN in NHWC, us |", "|---|---|---|---|"]
    for problem, native, cudnn in zip(dense, ours, theirs, strict=True):
        layer = f"{problem['n']} x {problem['c']} to {problem['k']}, {'x'.join(map(str, problem['input']))}"
        lines.append(f"| {layer} | {problem['dir']} | {native or math.nan:.1f} | {cudnn or math.nan:.1f} |")
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter, allow_abbrev=False
    )
    parser.add_argument("--convrig", default=str(Path(__file__).resolve().parents[1] / "build/bin/convrig"))
    parser.add_argument("--rows", type=Path, help="where to keep the rows; without a source, they are read from there")
    parser.add_argument("--peer", choices=["cudnn", "torch"], default="cudnn")
    parser.add_argument("--epilogue", metavar="ACTIVATION", help="what a bias and this cost the native forward kernels")
    parser.add_argument("--channels-last", action="store_true", help="each dense layer beside cuDNN's best in NHWC")
    options, arguments = parser.parse_known_args()
    if options.epilogue or options.channels_last:
        listed = subprocess.check_output([options.convrig, "convert", *arguments, "--to", "jsonl"], text=True)
        problems = [json.loads(line) for line in listed.splitlines()]
        if options.epilogue:
            return print(epilogue_cost(options.convrig, problems, options.epilogue))
        return print(beside_channels_last(options.convrig, problems))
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
