"""How long the report's page takes to write, and to open in Chromium, with 5,000 problems of 34 kernels each.

Needs the tests' environment: "$(scripts/test-env.sh)/bin/python" bench/page_open.py
"""

import argparse
import json
import random
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

PAINTED = "() => new Promise(done => requestAnimationFrame(() => setTimeout(() => done(performance.now()))))"


def made_up_results(convrig: str, problems: int, kernels: int) -> str:
    lines = subprocess.run([convrig, "convert", "--random", str(problems)], capture_output=True, text=True, check=True)
    setup = {"backend": "cudnn", "device": "none", "library": "none", "cache": "warm", "status": "ok"}
    dice = random.Random(1)
    rows = []
    for number, line in enumerate(lines.stdout.splitlines()):
        for kernel in range(kernels):
            time_us = dice.uniform(5, 500)
            names = {"name": f"layer{number}.conv", "kernel": f"eng{kernel}_k2=15_k6=0_k13=0", "default": kernel == 0}
            times = {"time_us": time_us, "q1_us": time_us * 0.99, "q3_us": time_us * 1.01, "samples": 20, "floor_us": 2}
            checks = {"verdict": "exact", "max_error": 1e-6, "workspace": 4096}
            rows.append(json.dumps(json.loads(line) | setup | names | times | checks) + "\n")
    return "".join(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--convrig", default=str(Path(__file__).resolve().parents[1] / "build/bin/convrig"))
    parser.add_argument("--problems", type=int, default=5000)
    parser.add_argument("--kernels", type=int, default=34)
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        results, path = Path(scratch) / "results.jsonl", Path(scratch) / "report.html"
        results.write_text(made_up_results(arguments.convrig, arguments.problems, arguments.kernels))
        start = time.perf_counter()
        subprocess.run([arguments.convrig, "report", results, "-o", path], check=True)
        print(f"written in {time.perf_counter() - start:.2f} s: {path.stat().st_size / 1e6:.1f} MB")

        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        seconds = []
        for _ in range(5):
            page = browser.new_page()
            page.goto(path.as_uri())
            seconds.append(page.evaluate(PAINTED) / 1000)
            page.close()
        print(f"painted, plots included, in {statistics.median(seconds):.2f} s (slowest of 5: {max(seconds):.2f} s)")


if __name__ == "__main__":
    main()
