"""tune and apply with a plug-in in Python."""

import json
import shutil
import sys

import pytest
from apply_support import entries, routed_calls
from capture_support import PROGRAMS

from support import BUILD, ROOT, convrig, needs_gpu


@pytest.fixture(scope="module", params=["cpu", pytest.param("cuda", marks=needs_gpu)])
def tuned(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tuned")
    plugin = shutil.copy(ROOT / "tests/plugins/python_routed.py", folder / "mine.py")
    program = [sys.executable, PROGRAMS / "python_routed.py", request.param]
    flags = ("--force", "--plugin", plugin, "--backend", "mine")
    # The program's own check runs on the CPU in f64, which a tuning for the CPU has to leave out.
    convrig("tune", "-o", folder / "plan.json", *flags, "--", *program, status=3 if request.param == "cpu" else 0)
    return folder / "plan.json", program


def test_its_functions_serve_the_program_also_after_an_inner_plan_has_ended(tuned, tmp_path):
    plan, program = tuned
    assert sorted((entry["kernel"], entry["dir"]) for entry in entries(plan)) == [
        *(("conv2d", dir) for dir in ("bwd_data", "fwd")),
        ("conv2d_weight", "bwd_weight"),
        *(("conv_transpose1d", dir) for dir in ("bwd_data", "bwd_weight", "fwd")),
    ]
    (tmp_path / "inner.json").write_text('{"convrig_plan": 1, "entries": []}')
    done = convrig("apply", plan, "--", *program, tmp_path / "inner.json", env={"PYTHONPATH": str(BUILD / "python")})
    inner, outer = (routed_calls(line) for line in done.stderr.splitlines() if " of " in line and "routed" in line)
    assert (inner[0], outer[0]) == (0, 14) and "warning" not in done.stderr


def test_a_function_that_fails_or_has_changed_spares_the_program(tuned, tmp_path):
    plan = json.loads(tuned[0].read_text())
    changes = {"bwd_data": {"library": "PyTorch 1"}, "bwd_weight": {"plugin_hash": "0"}, "fwd": {"kernel": "exec"}}
    plan["entries"] = [
        entry | (changes[entry["dir"]] if entry["kernel"] != "conv2d" or entry["dir"] != "fwd" else {})
        for entry in plan["entries"]
    ]
    (tmp_path / "plan.json").write_text(json.dumps(plan))
    done = convrig("apply", tmp_path / "plan.json", "--", *tuned[1], env={"ROUTED_FAILS": "1"})
    assert routed_calls(done.stderr)[0] == 0
    for cause in (
        "ValueError: as asked (mine.py:14: ",
        "tuned with 'PyTorch 1'",
        "has changed",
        "'exec' is no function",
    ):
        assert cause in done.stderr
