"""How long the report's page takes to write, and to open in Chromium, with 5,000 problems of 34 kernels each.

Needs the tests' environment: "$(scripts/test-env.sh)/bin/python" bench/page_open.py
"""

import argparse
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from made_up_results import write_made_up_results
from playwright.sync_api import sync_playwright

PAINTED = "() => new Promise(done => requestAnimationFrame(() => setTimeout(() => done(performance.now()))))"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--convrig", default=str(Path(__file__).resolve().parents[1] / "build/bin/convrig"))
    parser.add_argument("--problems", type=int, default=5000)
    parser.add_argument("--kernels", type=int, default=34)
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        results, path = Path(scratch) / "results.jsonl", Path(scratch) / "report.html"
        write_made_up_results(results, arguments.convrig, arguments.problems, arguments.kernels)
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
