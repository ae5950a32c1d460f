"""How often `convrig target` catches a fault in a real sample's first convolution, and whether it raises false alarms.

Each fault of planted_faults.py is made once by the device and once by a compiler. No reference has layers. It exits
with 1 if a fault is caught in fewer than 28 of 30 samples, or if an honest run does not pass.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

from planted_faults import CONVOLUTION, FAULTS

HERE = Path(__file__).resolve().parent
LEAST_CAUGHT = 28 / 30
OLDER_INSTRUCTIONS = {"ATEN_CPU_CAPABILITY": "default", "ONEDNN_MAX_CPU_ISA": "SSE41", "FLAGS_use_onednn": "1"}
# Imported once, and not in every sample's process.
WITH_DYNAMO = "import sys\nif sys.orig_argv[-2:-1] == ['torch']: import torch._dynamo"

Row = dict[str, Any]


class Run(NamedTuple):
    is_honest: bool
    compiler: str = "nope"
    at_start: str = ""
    environment: dict[str, str] = {}


RUNS = {
    "honest-device": Run(True, environment=OLDER_INSTRUCTIONS),
    **{f"{fault}-device": Run(False, at_start=f"__import__('planted_faults').plant('{fault}')") for fault in FAULTS},
    "honest-compiler": Run(True, "planted_faults:honest", WITH_DYNAMO),
    **{f"{fault}-compiler": Run(False, f"planted_faults:{fault}", WITH_DYNAMO) for fault in FAULTS},
}


def convrig(command: list[str], name: str, run: Run, folder: Path, arguments: argparse.Namespace) -> list[Row]:
    (folder / name).mkdir(parents=True, exist_ok=True)
    (folder / name / "sitecustomize.py").write_text(run.at_start)
    paths = ["--model-path", arguments.graphnet, "--allow-list", arguments.samples, "--reference-dir", folder / "ref"]
    calls = ["--device", "cpu", "--compiler", run.compiler, "--warmup", "0", "--trials", "1"]
    variables = {"CONVRIG_PYTHON": sys.executable, "PYTHONPATH": f"{folder / name}:{HERE}", **run.environment}
    with open(folder / name / "log", "w") as log, open(folder / name / "rows.jsonl", "w+") as rows:
        line = [arguments.convrig, *command, *paths, *calls]
        status = subprocess.run(line, env=os.environ | variables, stdout=rows, stderr=log).returncode
        if status not in (0, 1, 3):
            sys.exit((folder / name / "log").read_text()[-2000:])
        rows.seek(0)
        return [json.loads(row) for row in rows]


def names_first_convolution(row: Row, graphnet: Path) -> bool:
    lines = (graphnet / row["model"] / "model.py").read_text().splitlines()
    calls = (
        number
        for number, line in enumerate(lines, 1)
        if CONVOLUTION.search(line.partition("(")[0].rpartition(".")[2])
        and "(" in line
        and not line.strip().startswith(("#", "def"))
    )
    return bool(row.get("layer_line") == next(calls))


def report(name: str, rows: list[Row], total: int, graphnet: Path) -> bool:
    run = RUNS[name]
    wanted = "pass" if run.is_honest else "wrong"
    good = [row for row in rows if row["verdict"] == wanted]
    shares = [row["scaled_distance"] / row["scaled_limit"] for row in rows if "scaled_distance" in row] or [0]
    text = f"{name:18} {len(good)} of {total} {wanted}"
    if run.is_honest:
        text += f", {sum(row['blind'] for row in good)} of them blind; at most {max(shares):.2g} of the scaled limit"
    else:
        first = sum(row.get("tightest", 9) > row["tolerance"] for row in good)
        text += f", {first} under GraphNet's weights"
        text += f"; {min(shares):.2g} times the scaled limit at least, {statistics.median(shares):.0f} in the median"
    if not run.is_honest and run.compiler != "nope":
        text += f"; the convolution is named in {sum(names_first_convolution(row, graphnet) for row in good)}"
    print(text)
    for row in rows:
        if row["verdict"] != wanted:
            print(f"    {row['verdict']}: {row['model']} {row.get('message', '')}")
    sys.stdout.flush()
    return len(good) >= total * (1 if run.is_honest else LEAST_CAUGHT)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graphnet", type=Path, help="a checkout of GraphNet")
    parser.add_argument("--samples", type=Path, default=HERE / "models_faults.txt", help="one path a line")
    parser.add_argument("--only", nargs="+", choices=RUNS, default=list(RUNS), metavar="RUN", help=", ".join(RUNS))
    parser.add_argument("--convrig", type=Path, default=HERE.parent / "build/bin/convrig")
    parser.add_argument("--keep", type=Path, help="leave the logs and references here, and use the references again")
    arguments = parser.parse_args()

    total = sum(1 for line in arguments.samples.read_text().splitlines() if line.strip() and line[0] != "#")
    held = []
    with tempfile.TemporaryDirectory() as temporary:
        folder = (arguments.keep or Path(temporary)).resolve()
        convrig(["reference", "--resume"], "reference", Run(True), folder, arguments)
        for name in arguments.only:
            rows = convrig(["target", "--format", "jsonl"], name, RUNS[name], folder, arguments)
            held.append(report(name, rows, total, arguments.graphnet))
    return 0 if all(held) else 1


if __name__ == "__main__":
    sys.exit(main())
