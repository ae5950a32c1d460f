"""What the tests of tune and apply share."""

import json
import os
import re
import subprocess
import sys

from capture_support import PROGRAMS

from support import BUILD, convrig, rows


def entries(plan):
    return json.loads(plan.read_text())["entries"]


def tune_and_run(program, device, folder, *flags):
    """Tunes one of PROGRAMS with --force, and gives the records that it prints when it is given the plan."""
    command, plan = [sys.executable, PROGRAMS / program, device], folder / "plan.json"
    # The empty batch, and the shapes that PyTorch itself refuses, are left out.
    convrig("tune", "--force", "-o", plan, *flags, "--", *command, status=(0, 3))
    env = os.environ | {"PYTHONPATH": str(BUILD / "python")}
    done = subprocess.run([*command, plan], env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return rows(done.stdout)


def assert_op_samples_are_routed_and_right(device, folder):
    operators = tune_and_run("op_samples.py", device, folder, "--kernel", "default")
    assert len(operators) == 6
    for operator in operators:
        routed, calls = routed_calls(operator["said"])
        # On a GPU, cuDNN's default kernel is not exact on every sample.
        assert routed == calls if device == "cpu" else routed > 0, operator
        assert all(error < 1e-5 for error in operator["errors"]), operator


def routed_calls(said):
    """How many calls were routed, and how many there were."""
    return tuple(map(int, re.search(r"routed (\d+) of (\d+) call", said).groups()))
