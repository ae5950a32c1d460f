"""What the way through Python adds to a kernel's time, and to a run's.

F.conv2d is timed as a Python plug-in, and the cuDNN plan that PyTorch's log names is timed through the C interface.
Then the same file is judged on 100 random problems, beside the libraries, by the wall clock.

    python3 bench/python_plugin.py
"""

import argparse
import collections
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

Row = dict[str, Any]

# In nhwc and a 16-bit type, PyTorch's call is the plan and nothing else.
LAYERS = ("resnet50", "--batch-size", "64", "--dtype", "bf16", "--layout", "nhwc", "--top", "10")
LEAST_US = 20
# Each side is the median of so many runs, since two processes' times differ by themselves.
TURNS = 3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--convrig", default=str(Path(__file__).parents[1] / "build/bin/convrig"))
    program = parser.parse_args().convrig

    def convrig(*arguments: object, problems: list[Row] | None = None) -> list[Row]:
        command = [program, *map(str, arguments), "--python", sys.executable]
        text = "".join(json.dumps(problem) + "\n" for problem in problems or [])
        done = subprocess.run(command, input=text, capture_output=True, text=True)
        if done.returncode not in (0, 1, 3):
            print(done.stderr[-2000:])
        return [json.loads(line) for line in done.stdout.splitlines()]

    def time_of(row: Row) -> float:
        return float(row["time_us"]) if "time_us" in row else sys.exit(f"{row['shape']}: {row.get('message')}")

    with tempfile.TemporaryDirectory() as folder:
        plugin, script, log = (Path(folder, name) for name in ("stock.py", "layers.py", "cudnn.log"))
        plugin.write_text("from torch.nn.functional import conv2d\n")
        convrig("convert", *LAYERS, "-o", script)
        logging = {"CUDNN_LOGLEVEL_DBG": "3", "CUDNN_LOGDEST_DBG": str(log)}
        subprocess.run([sys.executable, script], env=os.environ | logging, stdout=subprocess.DEVNULL, check=True)
        problems = convrig("convert", log)

        run = ("run", "-", "--device", "cuda", "--format", "jsonl")
        plans = {problem["observed_kernel"] for problem in problems}
        in_c, in_python = collections.defaultdict(list), collections.defaultdict(list)
        for _ in range(TURNS):
            for plan in plans:
                its_own = [problem for problem in problems if problem["observed_kernel"] == plan]
                for row in convrig(*run, "--backend", "cudnn", "--kernel", plan, problems=its_own):
                    in_c[row["shape"]].append(time_of(row))
            for row in convrig(*run, "--backend", "stock", "--plugin", plugin, problems=problems):
                in_python[row["shape"]].append(time_of(row))
        ratios = []
        for shape, times in in_c.items():
            ratio = statistics.median(in_python[shape]) / statistics.median(times)
            ratios += [ratio] if statistics.median(times) > LEAST_US else []
            print(f"{shape:32} {ratio:.3f}: C {times} us, Python {in_python[shape]} us")
        if ratios:
            print(f"over {LEAST_US} us: median {statistics.median(ratios):.3f}, {min(ratios):.3f} to {max(ratios):.3f}")

        hunt = ("run", "--random", 100, "--plugin", plugin, "--device", "cuda", "--format", "jsonl")
        start = time.perf_counter()
        rows = [row for row in convrig(*hunt) if row["backend"] == "stock"]
        outcomes = collections.Counter(f"{row['status']} {row['verdict']}" for row in rows)
        print(f"100 random problems: {time.perf_counter() - start:.1f} s, {dict(outcomes)}")


if __name__ == "__main__":
    main()
