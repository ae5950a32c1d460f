"""Counts the planted faults that the probes miss in many runs, and their false alarms on the device's own back ends."""

import argparse
import collections
import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]


def run(*command: str, stdin: str = "") -> list[dict[str, Any]]:
    start = time.perf_counter()
    done = subprocess.run([*command, "--format", "jsonl"], input=stdin, capture_output=True, text=True, check=False)
    if not done.stdout:
        sys.exit(done.stderr)
    print(f"{time.perf_counter() - start:.1f} s, exit status {done.returncode}", file=sys.stderr)
    return [json.loads(line) for line in done.stdout.splitlines()]


def planted(options: argparse.Namespace) -> None:
    layer = {"n": 3, "c": 4, "k": 4, "input": [6, 6], "filter": [3, 3], "pad_begin": [1, 1], "pad_end": [1, 1]}
    problem = layer | {
        "dir": "fwd",
        "dtype": "f32",
        "layout": "nchw",
        "groups": 1,
        "stride": [1, 1],
        "dilation": [1, 1],
    }
    plugin = Path(options.convrig).parents[1] / "test-plugins" / f"subtle_{options.device}.so"
    command = [options.convrig, "run", "-", "--plugin", str(plugin), "--backend", "subtle", "--device", options.device]
    outcomes: collections.Counter[tuple[str, str]] = collections.Counter()
    for _ in range(options.runs):
        for row in run(*command, stdin=json.dumps(problem)):
            outcomes[row["kernel"], f"{row['verdict']} {row.get('message', '').split(':')[0]}"] += 1
    for (kernel, outcome), count in sorted(outcomes.items()):
        print(f"{count:3} of {options.runs}  {kernel:24} {outcome}")


def summarise(found: list[dict[str, Any]]) -> None:
    """Rows by what they say, with the numbers taken out, and one example of each."""
    kinds: dict[tuple[str, ...], list[dict[str, Any]]] = collections.defaultdict(list)
    for row in found:
        if row["status"] == "unsupported":
            continue
        said = row.get("message", "").split(":")[0] or re.sub(r"(; )?probed on .*", "", row.get("notes", ""))
        standing = row["verdict"] if row["status"] == "ok" else row["status"]
        kinds[row["backend"], standing, "estimated" if row.get("estimated") else said].append(row)
    for kind, same in sorted(kinds.items()):
        print(f"{len(same):6}  {' '.join(kind)}")
        if kind[2] not in ("", "estimated"):
            print("        " + " ".join(sorted({row["kernel"].split("_k")[0][:24] for row in same})[:8]))
        if kind[1] not in ("exact", "close"):
            print(
                "        "
                + " ".join(str(same[0].get(key)) for key in ("dir", "dtype", "layout", "shape", "message"))[:300]
            )
    seconds = sum(row.get("time_us", 0) for row in found if not row.get("estimated")) / 1e6
    print(f"one call of each kernel that ran in full takes {seconds:.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other arguments are a source and flags for `run`.")
    parser.add_argument("--convrig", default=str(ROOT / "build" / "bin" / "convrig"))
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--runs", type=int, default=20, help="of the planted faults, if no source is given")
    parser.add_argument("--keep", help="a file for the rows")
    options, source = parser.parse_known_args()
    os.environ.pop("CONVRIG_PROBES", None)
    if not source:
        return planted(options)
    found = run(options.convrig, "run", *source, "--device", options.device)
    if options.keep:
        Path(options.keep).write_text("".join(json.dumps(row) + "\n" for row in found))
    summarise(found)


if __name__ == "__main__":
    main()
