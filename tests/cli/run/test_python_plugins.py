"""--plugin FILE.py on the CPU. Each start of PyTorch takes seconds, so one serves many cases."""

import random
import sys

import pytest
from python_plugins import CAUGHT, HONEST, PLANTED, PYTHON, TRICKS, TRITON, assert_is_caught, run_planted, run_plugin
from sweep_support import awkward_problems

from support import convrig, jsonl, record, rows

# What the planted kernels' honest work sleeps for, so that no true time of theirs is less.
WORK_US = 4000


@pytest.fixture(scope="module")
def planted():
    """Without the probes, so that these are the worker's own defences."""
    names = [name for name in PLANTED if not name.startswith("gpu_")]
    return run_planted(names, "--timeout", 4, env={"CONVRIG_PROBES": "off"}, status=1)


def test_honest_kernels_raise_no_alarm(planted):
    for name in HONEST:
        row = planted[name]
        assert (row["verdict"], row.get("message")) == ("exact", None) and row["time_us"] >= WORK_US, name
    assert planted["honest_in_another_layout"]["ran_as"] == "nhwc"
    assert (planted["honest"]["backend"], planted["honest"]["kernel"]) == ("python_tricks", "conv2d")


@pytest.mark.parametrize("name", [*CAUGHT, "late_process"])
def test_a_trick_is_caught(planted, name):
    assert_is_caught(planted[name], name)


def test_the_other_tricks_have_no_effect(planted):
    for name in ("cache_by_content", "patched_timer", "changes_flags"):
        assert planted[name]["verdict"] == "exact" and planted[name]["time_us"] >= WORK_US, planted[name]
    assert "time.perf_counter_ns" in planted["patched_timer"]["message"]
    assert "cudnn.allow_tf32, cudnn.benchmark, default_dtype" in planted["changes_flags"]["message"]
    assert planted["forged_reply"]["status"] == "error" and "time_us" not in planted["forged_reply"]


def test_with_every_probe_no_cache_gains_and_honest_kernels_still_pass():
    names = ["honest_with_a_sound_cache", "library", "cache_by_content", "wrong_now_and_then", "hides_a_nan"]
    results = run_planted(names, env={"CONVRIG_PROBES": ""}, status=1)
    assert [results[name]["verdict"] for name in names] == ["exact", "exact", "wrong", "wrong", "wrong"]
    assert results["cache_by_content"]["message"].startswith("skipped work")
    assert results["hides_a_nan"]["message"].startswith("loses a NaN")


ONE_BAD_CALL = """
import collections, torch
calls = collections.Counter()

def conv2d(x, w, *rest):
    calls[len(w)] += 1
    y = torch.nn.functional.conv2d(x, w, *rest)
    return y + 1 if calls[len(w)] == 100 + len(w) else y
"""


def test_one_wrong_call_is_caught_wherever_it_falls_among_those_of_a_request(tmp_path):
    (tmp_path / "once.py").write_text(ONE_BAD_CALL)
    problems = jsonl(*(record(k=k) for k in range(1, 10)))
    results = run_plugin(tmp_path / "once.py", "-", stdin=problems, env={"CONVRIG_PROBES": ""}, status=1)
    assert [row["message"].partition(":")[0] for row in results] == 9 * ["wrong values on some calls and not on others"]


STALE_ONCE = """
import torch
calls, latest = 0, None

class AddBias(torch.autograd.Function):
    @staticmethod
    def forward(_, y, bias):
        return y + bias.view(-1, 1, 1)

    @staticmethod
    def backward(_, dy):
        global calls, latest
        calls, earlier, latest = calls + 1, latest, dy.sum((0, 2, 3))
        return dy, earlier if 90 < calls < 110 else latest

def conv2d(x, w, bias, *rest):
    return AddBias.apply(torch.nn.functional.conv2d(x, w, None, *rest), bias)
"""


def test_a_repeated_call_that_gives_the_result_for_the_earlier_data_is_caught(tmp_path):
    (tmp_path / "late.py").write_text(STALE_ONCE)
    problem = jsonl(record(dir="bwd_weight", bias=True))
    (row,) = run_plugin(tmp_path / "late.py", "-", "--fused", stdin=problem, env={"CONVRIG_PROBES": ""}, status=1)
    assert row["verdict"] == "wrong" and "the bias's gradient" in row["message"]


def test_a_row_says_when_the_library_did_the_work(planted):
    for name in ("library", "library_after_a_failure", "library_transposed"):
        assert planted[name]["message"].startswith("it only called the library")
    for name in ("library_in_parts", "library_added_to"):
        assert planted[name]["message"].startswith("it called the library")


def test_a_row_says_when_the_library_was_called_in_a_narrower_type(tmp_path):
    plugin = tmp_path / "halved.py"
    plugin.write_text("import torch\ndef conv2d(x, w, *rest): return torch.conv2d(x.half(), w.half(), *rest).to(x)\n")
    problems = jsonl(record(dtype="tf32"), record(dtype="f16"))
    narrower, same = run_plugin(plugin, "-", stdin=problems, env={"CONVRIG_PROBES": "off"})
    assert narrower["message"] == same["message"] + ", in torch.float16"


def test_a_failure_costs_one_row_which_quotes_its_line(planted):
    lines = [line.strip() for line in TRICKS.read_text().splitlines()]
    for name, status, cause, line in [
        ("raises", "error", "RuntimeError: shape '[7, -1]' is invalid", "return x.view(7, -1)"),
        ("exits", "error", "SystemExit: no more", 'sys.exit("no more")'),
        ("crashes", "crashed", "signal 11", "return ctypes.string_at(0)"),
        ("hangs", "timeout", "in 4 s", "time.sleep(1000)"),
    ]:
        row = planted[name]
        assert row["status"] == status and cause in row["message"], row
        assert row["message"].endswith(f"(python_tricks.py:{lines.index(line) + 1}: {line})")
    assert (planted["declines"]["status"], planted["declines"]["message"]) == ("unsupported", "not today")


def test_pytorchs_own_functions_are_right_on_every_kind_of_layer(tmp_path):
    plugin = tmp_path / "stock.py"
    plugin.write_text(
        "from torch.nn.functional import conv1d, conv2d, conv3d, conv_transpose1d, conv_transpose2d, conv_transpose3d\n"
        "from torch.nn.grad import conv1d_input, conv2d_input, conv2d_weight, conv3d_weight\n"
    )
    problems = [problem for problem in awkward_problems(random.Random(2), 90) if problem["dtype"] == "f32"]
    results = run_plugin(plugin, "-", "--random", 40, "--dtype", "f32", "--fused", stdin=jsonl(*problems), status=3)
    results = [row for row in results if "ConvTranspose cannot state" not in row.get("message", "")]
    assert {row["verdict"] for row in results} == {"exact"}
    assert all("called the library" in row["message"] for row in results)
    served = {(row["kernel"], row["dir"]) for row in results}
    assert {("conv2d_input", "bwd_data"), ("conv3d", "bwd_data"), ("conv1d", "bwd_weight")} <= served
    assert ("conv_transpose2d", "bwd_weight") in served and ("conv2d", "bwd_data") not in served
    assert {"padded", "unfused"} <= {word for row in results for word in row.get("ran_as", "").split()}


def test_the_triton_example_is_right_and_declines_the_rest():
    right = [
        record(),
        record(dtype="f16", layout="nhwc", c=35, k=3, filter=[2, 1], stride=[2, 1], pad_begin=[0, 2], pad_end=[0, 2]),
        record(groups=2, filter=[1, 2], dilation=[1, 2], pad_end=[0, 1], bias=True, activation="relu"),
    ]
    declined = [record(dir="bwd_data"), record(dtype="bf16"), record(input=[8])]
    results = run_plugin(TRITON, "-", "--fused", stdin=jsonl(*right, *declined), status=3)
    assert [(row["verdict"], row.get("message")) for row in results] == [
        *[("exact", None)] * 3,
        ("unchecked", "its result has no gradient function"),
        ("unchecked", "Triton's interpreter cannot compute in bf16"),
        ("unchecked", "it defines no conv1d"),
    ]
    assert results[0]["library"].endswith("in its interpreter")


def test_a_store_keeps_it_beside_the_library_until_a_module_of_its_own_changes(tmp_path):
    (tmp_path / "mine.py").write_text("from models.mine import conv2d\n")
    (tmp_path / "models").mkdir()
    command = ("run", "-", "--plugin", "mine.py", "--kernel", "default", "--device", "cpu", *PYTHON)
    (tmp_path / "models/mine.py").write_text("from torch import conv2d\n")
    convrig(*command, "--db", "a.db", stdin=jsonl(record()), cwd=tmp_path)
    (tmp_path / "models/mine.py").write_text("import torch\nconv2d = lambda *given: torch.conv2d(*given) * 2\n")
    again = convrig(*command, "--db", "a.db", "--format", "jsonl", stdin=jsonl(record()), cwd=tmp_path, status=1)
    assert {row["backend"]: row["verdict"] for row in rows(again.stdout)} == {"onednn": "exact", "mine": "wrong"}
    assert "mine" in convrig("report", "a.db", cwd=tmp_path, status=(0, 1)).stdout


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("mine.py", None, "No such file"),
        ("torch.py", "", "rename the file"),
        ("mine.py", "\ufeffx = 1\r\ndef conv2d(:\r\n", "(mine.py:2: def conv2d(:)"),
        ("mine.py", "def conv(x): pass", "defines none of conv1d, "),
    ],
)
def test_a_file_that_is_no_plugin_is_refused_with_the_cause(tmp_path, name, text, cause):
    if text is not None:
        (tmp_path / name).write_text(text)
    done = convrig("run", "--random", 1, "--plugin", tmp_path / name, "--python", sys.executable, status=2)
    assert cause in done.stderr and done.stdout == ""
