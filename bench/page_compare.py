"""The time and memory that the page of a comparison takes to write, with a million rows on each side."""

import argparse
import resource
import subprocess
import tempfile
import time
from pathlib import Path

from made_up_results import write_made_up_results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--convrig", default=str(Path(__file__).resolve().parents[1] / "build/bin/convrig"))
    parser.add_argument("--problems", type=int, default=30000)
    parser.add_argument("--kernels", type=int, default=34)
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        sides, page = [Path(scratch) / name for name in ("a.jsonl", "b.jsonl")], Path(scratch) / "page.html"
        for seed, side in enumerate(sides):
            write_made_up_results(side, arguments.convrig, arguments.problems, arguments.kernels, seed)
        before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
        status = subprocess.run([arguments.convrig, "compare", *sides, "-o", page], check=False).returncode
        seconds, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
        if status not in (0, 1):
            raise SystemExit(status)
        cpu_seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
        print(f"written in {seconds:.1f} s, with {cpu_seconds:.1f} s of CPU time and {after.ru_maxrss / 1e6:.2f} GB")
        print(f"the page is {page.stat().st_size / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
