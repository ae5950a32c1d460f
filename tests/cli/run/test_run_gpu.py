import sys
from concurrent.futures import ThreadPoolExecutor

import checker_cases as cases

from support import convrig, jsonl, needs_gpu, record, rows

pytestmark = needs_gpu


def run_cudnn(problems, *flags, status=0):
    done = convrig("run", "-", "--backend", "cudnn", "--format", "jsonl", *flags, stdin=jsonl(*problems), status=status)
    return rows(done.stdout)


def test_all_planted_faults_are_caught():
    cases.assert_all_faults_are_caught("cuda")


def test_tf32_is_wrong_only_on_f32():
    cases.assert_tf32_is_wrong_only_on_f32("cuda")


def test_a_dropped_term_in_a_very_long_sum_cannot_win():
    cases.assert_a_dropped_term_in_a_very_long_sum_cannot_win("cuda")


def test_the_winner_is_checked_again_after_its_timing_runs():
    cases.assert_the_winner_is_checked_again("cuda")


def test_problems_that_are_tried_early_keep_their_place_and_their_own_results():
    # The plug-in is slow to list kernels for 77 filters, so the others are tried first.
    problems = [record(k=k) for k in (77, 2, 3)]
    on_gpu, on_cpu = (cases.run_faults(device, problems, "--kernel", "good", status=0) for device in ("cuda", "cpu"))
    assert [(row["k"], row["digest"]) for row in on_gpu] == [(row["k"], row["digest"]) for row in on_cpu]

    found = cases.run_faults("cuda", problems, "--kernel", "[cg][ro][ao]*", status=3)
    statuses = {"good": "ok", "crashes": "crashed", "crashes_in_build": "crashed"}
    expected = [(k, *pair) for k in (77, 2, 3) for pair in statuses.items()]
    assert [(row["k"], row["kernel"], row["status"]) for row in found] == expected


def test_the_gpu_has_the_data_and_the_answers_of_the_cpu():
    problems = cases.varied_problems(150)
    on_gpu, on_cpu = (cases.run_faults(device, problems, "--kernel", "good", status=0) for device in ("cuda", "cpu"))
    assert [(row["verdict"], row["digest"]) for row in on_gpu] == [("exact", row["digest"]) for row in on_cpu]


def test_cudnn_takes_problems_of_every_kind():
    # PyTorch's, since the system's may be 9.14, dozens of whose plans hang on one of these problems.
    found = run_cudnn(cases.varied_problems(100), "--python", sys.executable, status=(0, 1, 3))
    cases.assert_each_has_a_best_kernel(found, 100)


def test_cudnn_sums_i8_exactly():
    problems = [record(dtype="i8", layout=layout, c=c, k=32) for layout in ("nhwc", "nchw") for c in (3, 64)]
    found = run_cudnn(problems)
    ran = [row for row in found if row["status"] != "unsupported"]
    seen = {
        "not exact": [row for row in ran if (row["status"], row["verdict"]) != ("ok", "exact")],
        "with a best": sorted(row["origin"] for row in ran if row["best"]),
        "nhwc ran as": {row["ran_as"] for row in ran if row["layout"] == "nhwc" and "ran_as" in row},
    }
    origins = [f"stdin:{line + 1}" for line in range(len(problems))]
    assert seen == {"not exact": [], "with a best": origins, "nhwc ran as": {"f32 output"}}, seen


def test_exhaustive_adds_kernels_that_can_be_asked_for_by_name():
    problem = record(dtype="f16", layout="nhwc", c=64, k=64, input=[28, 28])
    usual = {row["kernel"] for row in run_cudnn([problem])}
    added = [row["kernel"] for row in run_cudnn([problem], "--exhaustive", status=(0, 1, 3)) if row["status"] == "ok"]
    name = next(kernel for kernel in added if kernel not in usual)
    assert [row["kernel"] for row in run_cudnn([problem], "--kernel", name)] == [name]


def test_tensors_past_two_to_the_31_elements():
    problem = record(dtype="bf16", layout="nhwc", n=1030, c=8, k=8, input=[512, 512])
    found = run_cudnn([{**problem, "dir": direction} for direction in ("fwd", "bwd_weight")], "--kernel", "default")
    assert [row["status"] for row in found] == ["ok", "ok"]
    assert {row["verdict"] for row in found} <= {"exact", "close"}


def test_no_kernel_hangs_on_a_gpu_that_several_runs_share():
    # Some engines launch each group on a stream of its own, so the graphs that time them have branches.
    layer = record(dtype="f16", layout="nhwc", filter_layout="nchw", c=16, k=16, groups=16, input=[1, 8], filter=[3, 2])
    layer |= {"stride": [2, 2], "dilation": [1, 3], "pad_begin": [1, 0], "pad_end": [1, 0]}
    problems = [layer | {"n": batch} for batch in range(2, 10)]
    flags = ("--python", sys.executable, "--timeout", 15)
    with ThreadPoolExecutor(6) as pool:
        runs = [pool.submit(run_cudnn, problems, *flags) for _ in range(6)]
    assert {row["status"] for run in runs for row in run.result()} == {"ok"}
