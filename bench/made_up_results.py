"""Rows as `convrig run --format jsonl` writes them, with random times, for the benchmarks of the pages."""

import json
import random
import subprocess
from pathlib import Path


def write_made_up_results(path: Path, convrig: str, problems: int, kernels: int, seed: int = 1) -> None:
    lines = subprocess.run([convrig, "convert", "--random", str(problems)], capture_output=True, text=True, check=True)
    setup = {"backend": "cudnn", "device": "none", "library": "none", "cache": "warm", "status": "ok"}
    dice = random.Random(seed)
    with path.open("w") as file:
        for number, line in enumerate(lines.stdout.splitlines()):
            entry = json.loads(line) | {"name": f"layer{number}.conv"} | setup
            checks = {"verdict": "exact", "max_error": 1e-6, "digest": f"{number:016x}", "workspace": 4096}
            for kernel in range(kernels):
                time_us = dice.uniform(5, 500)
                names = {
                    "kernel": f"eng{kernel}_k2=15_k6=0_k13=0",
                    "default": kernel == 0,
                    "samples": 20,
                    "floor_us": 2,
                }
                times = {
                    key: round(time_us * share, 3) for key, share in (("time_us", 1), ("q1_us", 0.99), ("q3_us", 1.01))
                }
                file.write(json.dumps(entry | names | times | checks) + "\n")
