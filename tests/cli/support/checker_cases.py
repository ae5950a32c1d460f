"""The checker's own tests, which the CPU and the GPU both take: planted faults, and problems of every kind."""

import random

from support import BUILD, convrig, jsonl, record, rows

# The start of the message that each planted fault must get.
FAULTS = {
    "drops_a_term": "wrong values",
    "drops_a_term_and_rounds": "wrong values",
    "wrong_border": "wrong values",
    "swaps_groups": "wrong values",
    "flips_filter": "wrong values",
    "leaves_one_unwritten": "unwritten output",
    "writes_before": "write before the output",
    "writes_after": "write after the output",
    "overruns_workspace": "write after its workspace",
    "changes_input": "changed input",
    "needs_zeroed_output": "unwritten output",
    "needs_zeroed_workspace": "unwritten output",
    "reads_past_input": "read outside an input",
    "makes_a_nan": "wrong values",
}
LONG_SUM = record(dir="bwd_weight", dtype="bf16", n=8, c=2, k=2, groups=2, input=[50, 50])


def run_faults(device, problems, *flags, status=1):
    plugin = BUILD / "test-plugins" / f"faults_{device}.so"
    arguments = ["--plugin", plugin, "--backend", "faults", "--device", device, "--format", "jsonl", *flags]
    return rows(convrig("run", "-", *arguments, stdin=jsonl(*problems), status=status).stdout)


def assert_all_faults_are_caught(device):
    # On a GPU, the first launch also waits for the driver to compile the plug-in.
    timeout = 3 if device == "cpu" else 8
    found = {row["kernel"]: row for row in run_faults(device, [LONG_SUM], "--timeout", timeout, "--exhaustive")}
    expected = dict.fromkeys(FAULTS, ("ok", "wrong"))
    expected |= {"good": ("ok", "exact"), "rounds_partial_sums": ("ok", "close"), "hangs": ("timeout", "unchecked")}
    expected |= dict.fromkeys(("crashes", "crashes_in_build"), ("crashed", "unchecked"))
    mismatches = [f"{kernel} has no row" for kernel in expected if kernel not in found]
    for kernel, row in found.items():
        if (
            (row["status"], row["verdict"]) != expected.get(kernel, ("ok", row["verdict"]))
            or not row.get("message", "").startswith(FAULTS.get(kernel, ""))
            or (kernel in FAULTS and row["best"])
            or (kernel == "rounds_partial_sums" and "coverage" in row)
        ):
            mismatches.append(str(row))
    if (winners := sum(row["best"] for row in found.values())) != 1:
        mismatches.append(f"{winners} kernels are best")
    assert not mismatches, "\n".join(mismatches)


def assert_tf32_is_wrong_only_on_f32(device):
    long_f32 = {**LONG_SUM, "dtype": "f32", "n": 32}
    problems = [record(), record(dir="bwd_data"), long_f32, record(dtype="tf32")]
    found = run_faults(device, problems, "--kernel", "uses_tf32")
    assert [row["verdict"] for row in found] == ["wrong", "wrong", "wrong", "exact"]
    assert all(row["message"].startswith("TF32 on f32") for row in found[:3])


def assert_the_winner_is_checked_again(device):
    # In the second, one term is too small for real values to condemn it.
    problems = [record(), record(dtype="bf16", c=512, n=1, k=4, input=[4, 4])]
    found = run_faults(device, problems, "--kernel", "goes_wrong_later")
    assert [(row["verdict"], row["best"]) for row in found] == [("wrong", False)] * 2
    assert all("after its timing runs" in row["message"] for row in found)


def assert_a_dropped_term_in_a_very_long_sum_cannot_win(device):
    # Longer than the rounds that every kernel gets can cover. One GPU thread sums far more slowly than one core.
    batch = 8 if device == "cpu" else 1
    problem = record(dir="bwd_weight", dtype="bf16", n=batch, c=2, k=2, input=[112, 112], filter=[1, 1])
    found = run_faults(device, [problem], "--kernel", "drops_a_term*")
    assert [row["verdict"] for row in found] == ["wrong", "wrong"]


def varied_problems(count, seed=1):
    """Small valid problems: every rank, direction, dtype and layout, with groups, dilation, odd pads, transposition."""
    pick = random.Random(seed)
    problems = []
    while len(problems) < count:
        rank = pick.randint(1, 3)
        groups = pick.choice([1, 1, 2, 4])

        def per_axis(low, high, rank=rank):
            return [pick.randint(low, high) for _ in range(rank)]

        problem = record(
            dir=pick.choice(["fwd", "bwd_data", "bwd_weight"]),
            dtype=pick.choice(["f32", "tf32", "f16", "bf16", "i8"]),
            layout=pick.choice(["nchw", "nhwc", "nhwc", "gnhwc"]),
            **{"n": pick.randint(1, 3), "groups": groups},
            **{"c": groups * pick.choice([1, 3, 8]), "k": groups * pick.choice([1, 5, 8])},
            **{"input": per_axis(5, 9), "filter": per_axis(1, 3), "stride": per_axis(1, 3)},
            **{"dilation": per_axis(1, 2), "pad_begin": per_axis(0, 2), "pad_end": per_axis(0, 2)},
        )
        if problem["dtype"] == "i8":
            problem["dir"] = "fwd"
        if pick.random() < 0.6:
            problem["pad_end"] = problem["pad_begin"]
        if pick.random() < 0.3:
            problem[pick.choice(["out_layout", "filter_layout"])] = pick.choice(["nchw", "nhwc"])
        if pick.random() < 0.25:
            problem.update(transposed=True, output_pad=[pick.randrange(stride) for stride in problem["stride"]])
        problems.append(problem)
    return problems


def assert_each_has_a_best_kernel(found, count):
    best = [row for row in found if row["best"]]
    assert len({row["origin"] for row in best}) == len(best) == count
    assert {row["verdict"] for row in best} <= {"exact", "close"}
