"""Holds convrig's CPU times to benchdnn's, for the same oneDNN implementation on the same f32 problems.

    OMP_NUM_THREADS=1 python3 bench/benchdnn_agreement.py PATH/TO/benchdnn resnet50 --top 8

benchdnn must load the oneDNN that convrig does. Further arguments choose the problems. The two take turns, and each
keeps its lowest time. On plain nchw tensors both time the same work. On nhwc ones benchdnn is handed the filter in the
layout that oneDNN wants, while convrig's time includes reordering it.
"""

import argparse
import json
import statistics
import subprocess
from pathlib import Path

FILTER_TAGS = {"nchw": "abx", "nhwc": "any"}


def output_of(*command: str) -> list[str]:
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()


def their_time_us(options: argparse.Namespace, problem: str, layout: str) -> tuple[str, float, float]:
    """The implementation, and its least and its mean time."""
    line = output_of(options.convrig, "convert", "--cmd", problem, "--to", "benchdnn")[-1]
    # f32 is benchdnn's default, and before 3.2 it has no --dt.
    words = [word for word in line.split() if word not in ("--reset", "--dt=f32")]
    timing = ["--mode=P", "--max-ms-per-prb=100", "--perf-template=time,%impl%,%-time%,%0time%"]
    said = output_of(options.benchdnn, "--conv", *timing, f"--wtag={FILTER_TAGS[layout]}", *words)
    _, kernel, least, mean = next(line for line in said if line.startswith("time,")).split(",")
    return kernel, 1e3 * float(least), 1e3 * float(mean)


def our_time_us(options: argparse.Namespace, problem: str, kernel: str) -> float:
    flags = ["--device", "cpu", "--kernel", kernel, "--no-verification", "--format", "jsonl"]
    (row,) = map(json.loads, output_of(options.convrig, "run", "--cmd", problem, *flags))
    return float(row["time_us"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("benchdnn")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--convrig", default=str(Path(__file__).parents[1] / "build/bin/convrig"))
    options, source = parser.parse_known_args()
    for layout in FILTER_TAGS:
        ratios = []
        for problem in output_of(options.convrig, "convert", *source, "--dtype", "f32", "--layout", layout):
            rounds = []
            for _ in range(options.rounds):
                kernel, least, mean = their_time_us(options, problem, layout)
                rounds.append((our_time_us(options, problem, kernel), least, mean))
            ours, least, mean = map(min, zip(*rounds, strict=True))
            print(f"{layout} {kernel:16} convrig {ours:8.0f} us; benchdnn's least {least:8.0f}, mean {mean:8.0f}")
            ratios.append(ours / mean)
        print(
            f"{layout}: convrig's median over benchdnn's mean, on {len(ratios)} problems: "
            f"median {statistics.median(ratios):.3f}, from {min(ratios):.3f} to {max(ratios):.3f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
