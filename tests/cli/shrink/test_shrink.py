"""shrink: from a planted fault to its smallest problem and a bug report."""

import math
import re
import shlex
import signal
import subprocess

import pytest
from checker_cases import FAULTS, LONG_SUM

from support import BUILD, PROGRAM, convrig, jsonl, record, rows

PLUGIN = ("--plugin", BUILD / "test-plugins" / "faults_cpu.so", "--backend", "faults")
LARGE = record(n=3, c=6, k=10, groups=2, input=[17, 12], stride=[2, 1])


def shrunk(problems, *options, status=1):
    return convrig("shrink", "-", *PLUGIN, *options, stdin=jsonl(*problems), status=status)


def elements(row):
    axes = zip(*(row[key] for key in ("input", "filter", "stride", "dilation", "pad_begin", "pad_end")), strict=True)
    output = math.prod((i + before + after - d * (f - 1) - 1) // s + 1 for i, f, s, d, before, after in axes)
    weights = row["c"] // row["groups"] * row["k"] * math.prod(row["filter"])
    return row["n"] * (row["c"] * math.prod(row["input"]) + row["k"] * output) + weights


@pytest.mark.parametrize(
    ("kernel", "kind"), [*FAULTS.items(), ("uses_tf32", "TF32 on f32"), ("goes_wrong_later", "wrong values")]
)
def test_each_wrong_kernel_shrinks_to_a_few_elements(kernel, kind):
    [row] = rows(shrunk([LARGE], "--kernel", kernel, "--format=jsonl").stdout)
    assert (row["kernel"], row["verdict"]) == (kernel, "wrong")
    assert row["message"].startswith(kind)
    assert elements(row) <= 30 < 3000 < elements(LARGE)
    if kernel == "swaps_groups":
        assert row["groups"] == 2
    if kernel == "flips_filter":
        assert math.prod(row["filter"]) > 1


@pytest.mark.parametrize(
    ("kernel", "status"), [("crashes", "crashed"), ("crashes_in_build", "crashed"), ("hangs", "timeout")]
)
def test_crashes_and_hangs_shrink_too(kernel, status):
    [row] = rows(shrunk([LARGE], "--kernel", kernel, "--format=jsonl", "--timeout", 1.5, status=3).stdout)
    assert (row["status"], elements(row)) == (status, 3)


@pytest.mark.parametrize("kernel", ["drops_a_term", "drops_a_term_and_rounds"])
def test_one_dropped_term_of_a_long_sum_shrinks(kernel):
    [row] = rows(shrunk([LONG_SUM], "--kernel", kernel, "--exhaustive", "--format=jsonl").stdout)
    assert (row["dir"], row["dtype"]) == ("bwd_weight", "bf16")
    assert elements(row) <= 30


def test_the_report_has_versions_and_a_line_that_fails_again():
    text = shrunk([LARGE], "--kernel", "swaps_groups").stdout
    assert re.match(r"## .*swaps_groups gives a wrong result on fwd f32 nchw n1 2>2 ", text)
    assert f"| Found by | {convrig('--version').stdout.strip()} |" in text
    assert "It failed alike in 3 of 3 more runs" in text
    assert all(f"\n{tool} " in text for tool in ("MIOpenDriver", "ckProfiler", "benchdnn", "import"))
    line = re.search(r"^convrig (run .*)$", text, re.MULTILINE)[1]
    assert "swaps_groups" in convrig(*shlex.split(line), status=1).stderr


@pytest.mark.parametrize("name", ["hunt.jsonl", "hunt.csv", "hunt.db"])
def test_a_hunts_results_give_one_report_for_each_kind_of_failure(tmp_path, name):
    problems = jsonl(record(), LARGE, record(groups=2), {**LARGE, "dir": "bwd_data"})
    hunt = ("run", "-", *PLUGIN, "--kernel", "swaps_groups", "--db", tmp_path / "hunt.db")
    convrig(*hunt, stdin=problems, status=1)
    if name != "hunt.db":
        convrig("report", tmp_path / "hunt.db", "-o", tmp_path / name, status=1)
    done = convrig("shrink", tmp_path / name, *PLUGIN, "--format=jsonl", status=1)
    assert [row["dir"] for row in rows(done.stdout)] == ["fwd", "bwd_data"]
    assert "shrinking swaps_groups on fwd f32 nchw n2 4>6 8x8 f3x3 p1 g2" in done.stderr


def test_the_selection_applies_to_a_store(tmp_path):
    problems = jsonl(record(groups=2), record(groups=2, dir="bwd_data"))
    convrig("run", "-", *PLUGIN, "--kernel", "swaps_groups", "--db", tmp_path / "hunt.db", stdin=problems, status=1)
    done = convrig("shrink", tmp_path / "hunt.db", *PLUGIN, "--format=jsonl", "--bwd-data-only", status=1)
    assert [row["dir"] for row in rows(done.stdout)] == ["bwd_data"]


def test_failures_that_cannot_be_tried_here_cost_the_others_nothing(tmp_path):
    hunt = ("run", "-", *PLUGIN, "--kernel", "swaps_groups", "--format", "jsonl")
    [row] = rows(convrig(*hunt, stdin=jsonl(record(groups=2)), status=1).stdout)
    (tmp_path / "hunt.jsonl").write_text(jsonl(row, row | {"backend": "absent"}, row | {"kernel": "gone"}))
    done = convrig("shrink", tmp_path / "hunt.jsonl", *PLUGIN[:2], "--format=jsonl", status=1)
    assert [row["kernel"] for row in rows(done.stdout)] == ["swaps_groups"]
    assert "there is no back end 'absent'" in done.stderr
    assert "that kernel is not offered here" in done.stderr


def test_an_output_that_cannot_be_written_is_refused_before_the_search(tmp_path):
    done = shrunk([LARGE], "--kernel", "swaps_groups", "-o", tmp_path / "absent" / "bugs.md", status=2)
    assert "cannot write" in done.stderr
    assert "shrinking" not in done.stderr


def test_what_does_not_fail_is_not_reported(tmp_path):
    done = shrunk([LARGE], "--kernel", "good", status=0)
    assert (done.stdout, "nothing to shrink" in done.stderr) == ("", True)
    assert "no kernel was checked" in shrunk([LARGE], "--kernel", "absent", status=3).stderr

    [row] = rows(convrig("run", "-", *PLUGIN, "--kernel", "good", "--format", "jsonl", stdin=jsonl(LARGE)).stdout)
    (tmp_path / "old.jsonl").write_text(jsonl(row | {"verdict": "wrong", "message": "wrong values: once"}))
    assert "not in 3 runs of it alone" in convrig("shrink", tmp_path / "old.jsonl", *PLUGIN, status=3).stderr


def test_an_interrupt_keeps_the_smallest_so_far():
    command = [PROGRAM, "shrink", "--cmd", jsonl(LARGE), *PLUGIN, "--kernel", "hangs", "--timeout", "2"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        assert any(line.startswith("shrinking") for line in process.stderr)
        process.send_signal(signal.SIGINT)
        assert "The search was interrupted" in process.communicate()[0]
    assert process.returncode == -signal.SIGINT


def test_the_outputs_extension_chooses_rows(tmp_path):
    shrunk([record(groups=2)], "--kernel", "swaps_groups", "-o", tmp_path / "small.jsonl")
    assert [row["verdict"] for row in rows((tmp_path / "small.jsonl").read_text())] == ["wrong"]
