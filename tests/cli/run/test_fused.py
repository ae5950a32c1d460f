"""Layers with a bias, a residual or an activation: the checker, the adapter's pass, the back ends and stores."""

import shutil
import sys

import pytest
from checker_cases import assert_each_has_a_best_kernel
from fused_cases import ACTIVATIONS, run, varied_problems

from results import flowing
from support import BUILD, ROOT, convrig, jsonl, record, rows

FAULTY = ("--plugin", BUILD / "test-plugins" / "epilogue_faults.so", "--backend", "epilogue_faults")
NARROW = ("--plugin", BUILD / "test-plugins" / "narrow.so", "--backend", "narrow")
LAYER = record(n=1, c=64, k=8, groups=2, input=[5, 5], bias=True, residual=True)


def verdicts(found):
    return {row["verdict"] for row in found}


@pytest.mark.parametrize("dtype", ["f32", "f16", "bf16"])
def test_planted_faults_are_caught_under_every_activation(dtype):
    expected = dict.fromkeys(("bias_of_next_channel", "bias_of_first_group", "bias_for_each_split"), "wrong values")
    expected |= dict.fromkeys(("activation_before_residual", "errs_in_one_output"), "wrong values")
    expected["overwrites_residual"] = "changed input: it wrote to the residual"
    found = run([{**LAYER, **activation, "dtype": dtype} for activation in ACTIVATIONS], *FAULTY, status=1)
    assert len(found) == 11 * len(ACTIVATIONS)
    for row in found:
        message = expected.get(row["kernel"], "")
        if row["kernel"] == "never_clips_at_6" and row["activation"] == "relu6":
            message = "too imprecise"
        assert (row["verdict"], row.get("message", "")[: len(message)]) == ("wrong" if message else "exact", message), (
            row
        )


def test_a_relu_hides_no_error_in_a_negative_output():
    # On any one set of data, about half of these first outputs are negative.
    problems = [record(n=1, c=c, k=2, input=[3, 3], dtype="bf16", activation="relu") for c in range(30, 50)]
    assert verdicts(run(problems, *FAULTY, "--kernel", "errs_in_one_output", status=1)) == {"wrong"}


@pytest.mark.parametrize("transposed", [{}, {"transposed": True, "output_pad": [0, 0]}])
def test_faults_in_the_gradient_of_the_bias_are_caught(transposed):
    layer = record(dir="bwd_weight", n=8, c=2, k=4, groups=2, input=[20, 20], bias=True, **transposed)
    faulty = ("bias_of_next_channel", "bias_of_first_group", "gradient_drops_a_term", "gradient_unwritten")
    for row in run([{**layer, "dtype": dtype} for dtype in ("f32", "bf16")], *FAULTY, status=1):
        assert row["verdict"] == ("wrong" if row["kernel"] in faulty else "exact"), row
        assert ("the bias's gradient" in row.get("message", "")) == (row["kernel"] in faulty)


def test_one_rounding_and_several_are_both_exact(monkeypatch):
    monkeypatch.setenv("CONVRIG_PROBES", "off")
    found = run(varied_problems(40), *FAULTY, "--kernel", "rounds_*")
    assert len(found) == 80
    assert verdicts(found) == {"exact"}


def test_tf32_is_still_wrong_on_f32():
    plugin = ("--plugin", BUILD / "test-plugins" / "faults_cpu.so", "--backend", "faults")
    found = run([{**LAYER, **activation} for activation in ACTIVATIONS], *plugin, "--kernel", "uses_tf32*", status=1)
    assert [row["message"][:11] for row in found] == ["TF32 on f32"] * len(ACTIVATIONS)


def test_a_plugin_without_the_flag_gets_the_convolution_and_a_pass_follows():
    found = run(varied_problems(50, seed=2), *NARROW)
    assert_each_has_a_best_kernel(found, 50)
    assert verdicts(found) == {"exact"}
    assert all(row["kernel"].endswith("unfused") and row["ran_as"].endswith("unfused") for row in found)


def test_the_post_ops_of_onednn_compete_with_the_pass_and_the_report_says_what_they_save(tmp_path):
    problems = [{**LAYER, "c": 32, "k": 32, "groups": 1, **activation} for activation in ACTIVATIONS]
    problems.append(record(dir="bwd_weight", c=16, k=16, bias=True))
    found = run(problems, "--backend", "onednn", "--device", "cpu", "--db", tmp_path / "run.db")
    assert len({(row["origin"], "unfused" in row["kernel"]) for row in found if "time_us" in row}) == 2 * len(problems)
    assert "of the 7 problems measured both ways" in flowing(convrig("report", tmp_path / "run.db").stdout)


def test_pytorch_runs_the_epilogue():
    problems = [{**LAYER, **activation, "dtype": dtype} for activation in ACTIVATIONS for dtype in ("f32", "bf16")]
    transposed = {"transposed": True, "output_pad": [0, 0], "layout": "nhwc"}
    problems += [record(dir=one, bias=True, **form) for one in ("fwd", "bwd_weight") for form in ({}, transposed)]
    assert_each_has_a_best_kernel(run(problems, "--backend", "torch", "--python", sys.executable), len(problems))


def test_i8_with_an_epilogue_is_named_as_unsupported():
    (row,) = run([record(dtype="i8", bias=True)], *NARROW, status=3)
    assert (row["status"], row["message"]) == ("unsupported", "convrig runs no epilogue in i8")


def test_shrink_drops_the_parts_that_a_fault_does_not_need():
    flags = (*FAULTY, "--kernel", "bias_for_each_split")
    done = convrig("shrink", "-", "--fused", *flags, stdin=jsonl({**LAYER, "activation": "gelu"}), status=1)
    assert "n1 1>1 1x1 f1x1 +bias\n" in done.stdout
    assert "| Fused | +bias |" in done.stdout


def test_shrink_without_the_flag_says_that_it_passes_over_fused_failures(tmp_path):
    flags, store = (*FAULTY, "--kernel", "bias_for_each_split"), tmp_path / "hunt.db"
    convrig("run", "-", "--fused", *flags, "--db", store, stdin=jsonl(LAYER), status=1)
    warning = "warning: the results hold failures on 1 fused problem, which only --fused shrinks"
    assert warning in convrig("shrink", store, *flags, status=3).stderr  # The kernel declines the bare problem.
    assert "only --fused" not in convrig("shrink", store, "--fused", *flags, status=1).stderr


def test_a_released_store_resumes_and_merges_with_fused_problems(tmp_path):
    old, new, merged = (tmp_path / name for name in ("old.db", "new.db", "merged.db"))
    shutil.copy(ROOT / "tests/data/releases/0.1/kernels.db", old)
    before = rows(convrig("report", old, "--format", "jsonl", status=(0, 1)).stdout)
    problems = [record(), record(bias=True), record(bias=True, activation="leaky_relu", slope=0.1)]
    first = run(problems, *NARROW, "--db", old)
    assert [row["time_us"] for row in run(problems, *NARROW, "--db", old)] == [row["time_us"] for row in first]
    run([record(residual=True)], *NARROW, "--db", new)
    convrig("merge", old, new, "-o", merged)
    after = rows(convrig("report", merged, "--format", "jsonl", status=(0, 1)).stdout)
    assert len(after) == len(before) + 4
    assert [row["slope"] for row in after if "slope" in row] == [0.1]
    header = convrig("report", merged, "--format", "csv", status=(0, 1)).stdout.splitlines()[0]
    assert ",bias,residual,activation,slope," in header
