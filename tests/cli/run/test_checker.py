import checker_cases as cases
import pytest

from support import BUILD, convrig, jsonl, record, rows


def test_all_planted_faults_are_caught():
    cases.assert_all_faults_are_caught("cpu")


def test_tf32_is_wrong_only_on_f32():
    cases.assert_tf32_is_wrong_only_on_f32("cpu")


def test_a_dropped_term_in_a_very_long_sum_cannot_win():
    cases.assert_a_dropped_term_in_a_very_long_sum_cannot_win("cpu")


def test_the_winner_is_checked_again_after_its_timing_runs():
    cases.assert_the_winner_is_checked_again("cpu")


@pytest.mark.parametrize("dtype", ["f32", "f16", "i8"])
@pytest.mark.parametrize("direction", ["fwd", "bwd_data"])
def test_faults_are_caught_in_other_directions_and_types(direction, dtype):
    if dtype == "i8" and direction != "fwd":
        [row] = cases.run_faults("cpu", [record(dir=direction, dtype=dtype)], status=3)
        assert (row["status"], row["message"]) == ("unsupported", "i8 has no backward pass")
        return
    problem = record(dir=direction, dtype=dtype, layout="nhwc", groups=2)
    found = {
        row["kernel"]: row["verdict"] for row in cases.run_faults("cpu", [problem], "--kernel", "[dflmnorsw][!o]*")
    }
    assert set(found) == set(cases.FAULTS) - {"changes_input"}
    if direction == "bwd_data":
        del found["wrong_border"]  # It is planted in the reading of x.
    assert set(found.values()) == {"wrong"}


@pytest.mark.parametrize("kernel", ["flips_filter", "swaps_groups", "leaves_one_unwritten", "needs_zeroed_output"])
def test_a_wrong_i8_sum_of_minus_one_is_not_taken_for_the_poison(kernel):
    [row] = cases.run_faults("cpu", [record(dtype="i8", groups=2, input=[32, 32])], "--kernel", kernel)
    assert row["message"].startswith(cases.FAULTS[kernel])


def test_a_wrong_result_says_where():
    [row] = cases.run_faults("cpu", [record()], "--kernel", "wrong_border")
    assert "of 768 elements, all at w=7 (one border); [n=0 k=" in row["message"]


@pytest.mark.parametrize("threads", ["1", "2"])
def test_a_changed_rounding_mode_costs_only_its_own_row(threads):
    flags = ["--plugin", BUILD / "test-plugins" / "rounding.so", "--backend", "rounding", "--format", "jsonl"]
    done = convrig("run", "-", *flags, stdin=jsonl(record()), env={"OMP_NUM_THREADS": threads}, status=3)
    assert {row["kernel"]: (row["verdict"], row.get("message")) for row in rows(done.stdout)} == {
        **dict.fromkeys(["careless", "late"], ("unchecked", "it left the floating-point rounding mode changed")),
        **dict.fromkeys(["innocent", "in_build"], ("exact", None)),
        "failing": ("unchecked", "the back end gave no reason"),
    }


def test_an_independent_kernel_is_exact_on_problems_of_every_kind():
    found = cases.run_faults("cpu", cases.varied_problems(150), "--kernel", "good", status=0)
    assert [(row["verdict"], row.get("ran_as")) for row in found] == [("exact", None)] * 150


def test_the_adapter_fills_in_what_a_back_end_lacks(monkeypatch):
    monkeypatch.setenv("CONVRIG_PROBES", "off")
    problems = cases.varied_problems(150)
    flags = ["--plugin", BUILD / "test-plugins" / "narrow.so", "--backend", "narrow", "--format", "jsonl"]
    found = rows(convrig("run", "-", *flags, stdin=jsonl(*problems)).stdout)
    assert [row["verdict"] for row in found] == ["exact"] * 150
    assert {row.get("ran_as") for row in found} >= {None, "nchw", "f32", "f32 nchw", "f32 nchw padded"}
    # Rounding once at the end, it must give the very values of a kernel that needs no conversion.
    direct = cases.run_faults("cpu", problems, "--kernel", "good", status=0)
    assert [row["digest"] for row in found] == [row["digest"] for row in direct]
