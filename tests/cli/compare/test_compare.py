"""compare: what got faster, slower or wrong."""

import csv
import gzip
import io
import json

import pytest

from results import flowing, other, row, saved, wrong
from support import SHARED, convrig, needs_shared, record, rows


@pytest.fixture
def compare(tmp_path):
    def run(a, b, *options, status=0):
        return convrig(
            "compare", saved(tmp_path / "a.jsonl", *a), saved(tmp_path / "b.jsonl", *b), *options, status=status
        )

    return run


@pytest.mark.parametrize(
    ("time_us", "spread", "change", "status"),
    [
        (110, 0.01, "slower", 1),
        (90, 0.01, "faster", 0),
        (103, 0.01, "same", 0),
        (110, 0.15, "noisy", 0),
        (101, 0.30, "noisy", 0),
        (300, 0.15, "slower", 1),
    ],
)
def test_the_samples_decide_and_not_the_ratio(compare, time_us, spread, change, status):
    done = compare([row(spread=spread)], [row(time_us=time_us, spread=spread)], "--format", "jsonl", status=status)
    [found] = rows(done.stdout)
    assert (found["change"], found["ratio"], found["threshold_only"]) == (change, time_us / 100, False)


def test_noise_is_not_called_a_clean_result(compare):
    assert "No regression found" in compare([row()], [row()]).stdout
    assert "Mostly too noisy to tell" in compare([row(spread=0.15)], [row(time_us=110, spread=0.15)]).stdout


def test_the_threshold_gates(compare):
    compare([row()], [row(time_us=110)], "--threshold", "12%")
    compare([row(spread=0.001)], [row(time_us=103, spread=0.001)], "--threshold", 2, status=1)
    assert "percentage" in compare([row()], [row()], "--threshold", "-1", status=2).stderr


def test_a_time_without_quartiles_is_judged_by_the_threshold_and_marked(compare):
    text = flowing(compare([row(spread=None)], [row(time_us=106, spread=0.2)], status=1).stdout)
    assert "slower* fwd" in text
    assert "* marks 1 problem without quartiles" in text


def test_defaults_are_compared_unless_the_best_are_asked_for(compare):
    a, b = [row(), other(time_us=50)], [row(time_us=200), other(time_us=25)]
    assert rows(compare(a, b, "--format", "jsonl", status=1).stdout)[0]["ratio"] == 2
    assert rows(compare(a, b, "--format", "jsonl", "--by", "best").stdout)[0]["ratio"] == 0.5


def test_a_default_is_never_held_to_the_other_sides_best(compare):
    text = flowing(compare([other(time_us=50)], [row(), other(time_us=50)]).stdout)
    assert "1 the same" in text
    assert "No default kernel is recorded for 1 problem" in text


def test_totals_changed_kernels_and_one_sided_problems(compare):
    often, once = record(count=10), record(k=8)
    a = [row(often), row(once, time_us=1000), row(record(k=10), time_us=5000)]
    b = [row(often, "newer", 50), row(once, time_us=1000), row(record(k=12), time_us=7000)]
    text = flowing(compare(a, b).stdout)
    assert "take 2.00 ms in A and 1.50 ms in B: -25%" in text
    assert "first to newer" in text
    assert "Only A has 1 problem. - fwd f32 nchw n2 4>10" in text
    assert "Only B has 1 problem. - fwd f32 nchw n2 4>12" in text


def test_many_real_slow_downs_do_not_pass_for_noise(compare):
    problems = [record(k=k) for k in range(1, 41)]
    b = [row(p, time_us=[100, 70, 115, 160][i % 4]) for i, p in enumerate(problems)]
    assert "20 slower, 10 faster, 10 the same, 0 too noisy" in compare(map(row, problems), b, status=1).stdout


def test_a_slow_spell_of_a_busy_machine_is_noise_and_a_lone_slow_down_is_not(compare):
    problems = [record(k=k) for k in range(1, 41)]
    times = [[100, 140, 85, 120][i // 10] + i % 3 for i in range(40)]
    times[4] = 135
    a, b = (
        [row(p, spread=0.05) for p in problems],
        [row(p, time_us=t, spread=0.05) for p, t in zip(problems, times, strict=True)],
    )
    found = rows(compare(a, b, "--format", "jsonl", status=1).stdout)
    assert [r["change"] for r in found[12:18]] == ["noisy"] * 6
    assert found[4]["change"] == "slower"


@pytest.mark.parametrize(
    ("before", "after", "change"),
    [
        ({}, {"time_us": 300, "disturbed": True}, "noisy"),
        ({"time_us": 300, "disturbed": True}, {}, "noisy"),
        ({"disturbed": True}, {"time_us": 101}, "noisy"),
        ({"disturbed": True}, {"time_us": 130}, "slower"),
        ({"yardstick_us": 5}, {"time_us": 130, "yardstick_us": 5}, "slower"),
        ({"yardstick_us": 5}, {"time_us": 130, "yardstick_us": 6.5}, "noisy"),
        ({"yardstick_us": 5}, {"time_us": 200, "yardstick_us": 6.5}, "slower"),
        ({"yardstick_us": 6.5}, {"yardstick_us": 5}, "noisy"),
        ({"yardstick_us": 5}, {"yardstick_us": 5.1}, "same"),
        ({"yardstick_us": 5}, {"time_us": 130, "yardstick_us": 6.5, "device": "An older CPU"}, "slower"),
    ],
)
def test_what_the_machine_may_have_caused_is_not_blamed_on_a_kernel(compare, before, after, change):
    done = compare([row(**before)], [row(**after)], "--format", "jsonl", status=int(change == "slower"))
    assert rows(done.stdout)[0]["change"] == change


def test_of_repeated_runs_the_fastest_stands_unless_one_failed(compare):
    done = compare([row(time_us=150), row(), row(time_us=120)], [row(), row(time_us=170)], "--format", "jsonl")
    assert (rows(done.stdout)[0]["ratio"], "repeated runs" in done.stderr) == (1, True)
    compare([row()], [row(), wrong(kernel="first", default=True), row()], status=1)


def test_a_new_wrong_result_fails_and_an_old_one_does_not(compare):
    text = flowing(compare([row(), other(kernel="bad")], [row(), wrong()], status=1).stdout)
    assert "B has 1 new wrong result. - bad on fwd f32 nchw n2 4>6 8x8 f3x3 p1: exact in A, wrong in B (wrong" in text
    assert "not tried in A" in flowing(compare([row()], [row(), wrong(record(k=8))], status=1).stdout)
    compare([row()], [row(), wrong(backend="mine")], status=1)
    compare([row(), wrong()], [row(), wrong()])
    assert "wrong in A, exact in B" in flowing(compare([row(), wrong()], [row(), other(kernel="bad")]).stdout)
    assert "exact in A, close in B" in flowing(compare([row()], [row(kernel="newer", verdict="close")]).stdout)


@pytest.mark.parametrize("status", ["crashed", "timeout", "unsupported"])
def test_a_default_that_stops_working_is_a_regression(compare, status):
    failed = [row(time_us=None, status=status, verdict="unchecked", message="why")]
    assert f"{status} (why)" in flowing(compare([row()], failed, status=1).stdout)
    assert rows(compare(failed, [row()], "--format", "jsonl", status=3).stdout)[0]["change"] == "fixed"


def test_warm_and_cold_are_refused(compare):
    assert "cold" in compare([row()], [row(cache="cold")], status=2).stderr
    both = [row(), row(cache="cold", time_us=300)]
    assert [r["change"] for r in rows(compare(both, both[::-1], "--format", "jsonl").stdout)] == ["same", "same"]


def test_digests_show_whether_two_machines_agree(compare):
    a = [row(digest="0a"), row(record(k=8), digest="0b"), row(record(k=10))]
    b = [{**a[0], "device": "Other"}, {**a[1], "device": "Other", "digest": "0c"}, {**a[2], "device": "Other"}]
    text = flowing(compare(a, b).stdout)
    assert "agree bit for bit on 1 problem." in text
    assert "different outputs on 1 problem. - fwd f32 nchw n2 4>8" in text


def test_back_ends_pair_by_name_or_as_chosen(compare):
    both = [row(), row(backend="mine", library="mine 1", time_us=200)]
    assert [r["b_backend"] for r in rows(compare(both, both[::-1], "--format", "jsonl").stdout)] == ["cudnn", "mine"]
    compare(both, both, "--only-a", "cudnn", "--only-b", "mine", status=1)
    assert "--only-a" in compare(both, [row(backend="third")], status=2).stderr
    assert "it holds cudnn" in compare(both, both, "--only-a", "third", status=2).stderr


def test_nothing_to_compare_is_no_pass(compare):
    assert "no problem in common" in compare([row()], [row(record(k=8))], status=2).stderr
    assert "no times" in compare([record()], [row()], status=2).stderr
    assert "empty" in compare([], [row()], status=2).stderr
    assert "nothing could be compared" in compare([row(time_us=None)], [row(time_us=None)], status=3).stderr


def test_an_unchecked_kernel_is_neither_fixed_nor_passed_in_silence(compare):
    before = [wrong(kernel="first", default=True), row(record(k=8))]
    after = [row(verdict="unchecked"), row(record(k=8), verdict="unchecked")]
    assert [line["change"] for line in rows(compare(before, after, "--format", "jsonl").stdout)] == ["untimed", "same"]
    assert "B ran unchecked on 2 problems" in flowing(compare(before, after).stdout)


def test_a_back_end_on_one_side_only_is_not_called_free_of_regressions(compare):
    text = compare([row(), row(backend="mine")], [row()]).stdout
    assert (text.count("No regression found"), text.count("No times to compare")) == (1, 1)


def test_a_damaged_row_is_named_and_the_rest_compared(compare):
    done = compare([row(), row(record(k=8), time_us=0)], [row()], status=3)
    assert "a.jsonl:2: time_us is 0" in done.stderr
    assert "1 the same" in done.stdout


def test_a_converted_kernels_name_can_be_copied_from_markdown(compare):
    text = compare([row(kernel="direct@nhwc")], [row(kernel="me@example.com")], "--format", "md").stdout
    assert "direct@nhwc to me@&#8203;example.com" in text


def test_markdown_and_csv_keep_names_as_text(compare, tmp_path):
    hostile = "=a|b <img src=x> @all [x](y) `z`\n# h"
    a, b = [row(record(name=hostile))], [row(kernel=hostile, time_us=200)]
    assert "1 slower" in compare(a, b, "-o", tmp_path / "pr.md", status=1).stderr
    text = (tmp_path / "pr.md").read_text()
    assert "| **slower** | fwd f32 nchw n2 4>6 8x8 f3x3 p1 | 1 | 100 us | 200 us | +100% | +100 us |" in text
    assert r"=a\|b \<img src=x> @&#8203;all \[x\](y) \`z\`\\x0a\# h" in text
    [found] = csv.DictReader(io.StringIO(compare(a, b, "--format", "csv", status=1).stdout))
    assert (found["change"], found["b_kernel"]) == ("slower", "'" + hostile)
    assert "read here" in compare(a, b, "-o", tmp_path / "a.jsonl", status=2).stderr


def onednn_log(layout, dtype, convolution_ms, other_ms, steps=1):
    tensors = " ".join(f"{t}_{dtype}::blocked:{layout}::f0" for t in ("src", "wei", "dst"))
    shape = "mb2_ic4oc6_ih8oh8kh3sh1dh0ph1_iw8ow8kw3sw1dw0pw1"
    start = "onednn_verbose,primitive,exec,cpu"
    return steps * (
        f"{start},convolution,jit:avx2,forward_training,{tensors},,alg:convolution_direct,{shape},{convolution_ms}\n"
        f"{start},eltwise,jit:avx2,forward_training,data_f32::blocked:abcd::f0,,alg:eltwise_relu,2x6x8x8,{other_ms}\n"
    )


@pytest.mark.parametrize("steps", [1, 3])
def test_logs_pair_changed_layers_and_say_what_lies_outside(tmp_path, steps):
    (tmp_path / "a.log").write_text(onednn_log("abcd", "f32", 4, 1))
    done = convrig("compare", tmp_path / "a.log", "-", stdin=onednn_log("acdb", "bf16", 3, 6, steps))
    text = flowing(done.stdout)
    assert "faster* fwd f32 nchw" in text
    assert "now bf16 nhwc" in text
    assert "Of that +4.00 ms, -1.00 ms lies in convolutions and +5.00 ms outside them" in text


def test_one_time_for_both_gradients_is_held_to_the_sum_of_two(compare):
    gradients = [record(dir="bwd_data"), record(dir="bwd_weight")]
    together = [{**p, "observed_us": 100, "observed_both_gradients": True} for p in gradients]
    apart = [{**p, "observed_us": us} for p, us in zip(gradients, (30, 70), strict=True)]
    for a, b in ((together, together), (together, apart), (apart, together)):
        text = flowing(compare(a, b).stdout)
        assert "2 the same" in text
        assert "take 100 us in A and 100 us in B" in text


@needs_shared
def test_a_real_trace_against_itself_with_longer_kernels(tmp_path):
    trace = SHARED / "data/cudnn/resnet18_h100_bf16_train.trace.json.gz"
    assert "+0.000 us lies in convolutions and +0.000 us outside" in flowing(convrig("compare", trace, trace).stdout)
    content = json.loads(gzip.decompress(trace.read_bytes()))
    norms = [e for e in content["traceEvents"] if e.get("cat") == "kernel" and "batch_norm" in e["name"]]
    for event in norms:
        event["dur"] += 1000 / len(norms)
    (tmp_path / "b.json").write_text(json.dumps(content))
    text = flowing(convrig("compare", trace, tmp_path / "b.json").stdout)
    assert "+0.000 us lies in convolutions and +1.00 ms outside" in text


def test_an_estimated_time_is_never_judged(tmp_path):
    before = saved(tmp_path / "a.jsonl", row())
    after = saved(tmp_path / "b.jsonl", row(), other(time_us=1.0, estimated=True))
    [compared] = rows(convrig("compare", before, after, "--by", "best", "--format", "jsonl").stdout)
    assert (compared["change"], compared["b_kernel"]) == ("same", "first")
