"""What the tests of an installed convrig share. `run` runs a command in `folder`, and returns its stdout."""

import json
import os
import subprocess
from pathlib import Path

from apply_support import entries, routed_calls

from support import record, rows

DIST = os.environ.get("CONVRIG_DIST")
# From before the tests get a cache folder of their own, so that pip finds the user's ccache and downloads.
USERS_ENVIRONMENT = os.environ.copy()
WITH_STDERR = ("sh", "-c", '"$@" 2>&1', "-")
TRAINING_STEP = "import torch; torch.nn.Conv2d(4, 6, 3, padding=1)(torch.ones(2, 4, 8, 8)).sum().backward()"
PYTHON_PLUGIN = """import torch.nn.functional as F

def conv2d(x, w, bias, stride, padding, dilation, groups):
    y = w.flatten(1) @ F.unfold(x, w.shape[2:], dilation, padding, stride)
    return (y if bias is None else y + bias[:, None]).unflatten(2, x.shape[2:])
"""
WITH_THE_PLUGIN = ("--cmd", json.dumps(record()), "--device", "cpu", "--plugin", "mine.py", "--backend", "mine")


def call(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, f"{command}: exit {done.returncode}\n{done.stdout}{done.stderr}"
    return done.stdout


def package(pattern):
    return max(Path(DIST).glob(pattern), key=os.path.getmtime)


def assert_captures(run, prefix, python, folder):
    run(prefix / "bin/convrig", "capture", "-o", "work.jsonl", "--", python, "-c", TRAINING_STEP)
    seen = rows((folder / "work.jsonl").read_text())
    assert [{key: row[key] for key in record()} for row in seen] == [record(), record(dir="bwd_weight")]


def assert_tunes_and_applies(run, prefix, python, folder):
    """The forward pass ends up with a plug-in in Python, and the backward pass with oneDNN."""
    convrig, program = prefix / "bin/convrig", ("--", python, "-c", TRAINING_STEP)
    (folder / "mine.py").write_text(PYTHON_PLUGIN)
    run(convrig, "tune", "--force", "-o", "plan.json", *program)
    run(convrig, "tune", "--force", "-o", "plan.json", *WITH_THE_PLUGIN, "--python", python)
    assert [entry.get("backend") for entry in entries(folder / "plan.json")] == ["mine", "onednn"]
    said = run(*WITH_STDERR, convrig, "apply", "--check", "plan.json", *program)
    assert routed_calls(said) == (2, 2), said
