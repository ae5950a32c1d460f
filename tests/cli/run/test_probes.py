"""The probes, the kernels that are too slow to run in full, and the threads that a kernel gets."""

import os
import sys

import probe_cases as cases
import pytest
from checker_cases import run_faults, varied_problems
from fused_cases import ACTIVATIONS

from support import BUILD, convrig, jsonl, record, rows

SLUGGISH = ("--plugin", BUILD / "test-plugins" / "sluggish.so", "--backend", "sluggish", "--format", "jsonl")
POINTWISE = record(n=64, c=1, k=1, input=[128, 128], filter=[1, 1], pad_begin=[0, 0], pad_end=[0, 0])


def test_each_kind_of_fault_is_named():
    cases.assert_each_kind_of_fault_is_named("cpu")


def test_a_winner_gets_every_kind_of_probe_even_as_a_library_would():
    kernels = ["zero_tile", "range_flushes_b", "nan_clamps_infinity", "nan_next_image", "stale_by_sum"]
    for kernel in [*kernels, "skips_if_written", "early_return"]:
        found = cases.run_subtle("cpu", [cases.LAYER], "--kernel", kernel, env={})
        assert [row["verdict"] for row in found] == ["wrong"], kernel


def test_faults_are_found_behind_an_epilogue():
    problems = [{**cases.LAYER, "bias": True, "residual": True, **activation} for activation in ACTIVATIONS[::2]]
    found = cases.run_subtle("cpu", problems, "--fused", "--kernel", "*_[tfb][ilo]*", env={"CONVRIG_PROBES": ""})
    assert {row["kernel"].split("_")[0] for row in found} >= {"zero", "range", "nan"}
    assert {row["verdict"] for row in found} == {"wrong"}


def test_no_probe_faults_an_honest_kernel_on_problems_of_every_kind(monkeypatch):
    monkeypatch.setenv("CONVRIG_PROBES", "")
    problems = [{**problem, "input": [5] * len(problem["input"])} for problem in varied_problems(20, seed=3)]
    found = run_faults("cpu", [one for one in problems if len(one["input"]) < 3], "--kernel", "good", status=0)
    assert {(row["verdict"], row.get("notes")) for row in found} == {("exact", None)}


def test_coverage_says_which_kernels_got_no_probes():
    def unprobed(*flags, env=None):
        arguments = ("run", "-", "--device", "cpu", "--format", "jsonl", *flags)
        found = rows(convrig(*arguments, stdin=jsonl(record(c=32, k=32)), env=env).stdout)
        return [(row.get("coverage") == "no probes", row["best"] or row["default"]) for row in found]

    assert set(unprobed()) == {(True, False), (False, True)}
    assert not any(lacks for lacks, _ in unprobed("--exhaustive"))
    assert all(lacks for lacks, _ in unprobed(env={"CONVRIG_PROBES": "off"}))


def test_tune_routes_no_kernel_that_is_loose_as_its_library_allows(tmp_path):
    flags = ("-o", tmp_path / "plan.json", "--force", "--python", sys.executable, "--kernel", "documented_*")
    done = convrig("tune", "-", *cases.subtle("cpu"), *flags, stdin=jsonl(cases.LAYER), status=3)
    assert "which its library allows and a plan does not" in done.stderr
    assert "documented" not in (tmp_path / "plan.json").read_text()


def test_a_hopeless_kernel_is_checked_on_a_slice_and_gets_an_estimate(tmp_path):
    done = convrig("run", "-", *SLUGGISH, "--db", tmp_path / "run.db", stdin=jsonl(POINTWISE))
    quick, endless = rows(done.stdout)
    assert (quick["best"], "estimated" in quick) == (True, False)
    assert (endless["verdict"], endless["estimated"], endless["best"], endless["samples"]) == ("exact", True, False, 0)
    assert endless["coverage"].startswith("checked on a slice of ")
    assert endless["time_us"] > quick["time_us"]
    assert "digest" not in endless
    stored = rows(convrig("report", tmp_path / "run.db", "--format", "jsonl").stdout)
    assert [row.get("estimated") for row in stored] == [None, True]


@pytest.mark.parametrize("flags", [("--kernel", "[qe]*"), ("--exhaustive",)])
def test_what_is_asked_for_runs_in_full(flags):
    found = rows(convrig("run", "-", *SLUGGISH, *flags, "--timeout", 1, stdin=jsonl(POINTWISE), status=3).stdout)
    assert [row["status"] for row in found[:2]] == ["ok", "timeout"]


def test_the_threads_of_a_plugin_may_use_every_core(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS")
    flags = (*SLUGGISH, "--kernel", "counts_cores")
    [row] = rows(convrig("run", "-", *flags, stdin=jsonl(POINTWISE), env={"OMP_PROC_BIND": "spread"}, status=3).stdout)
    assert row["message"] == f"a new thread has {len(os.sched_getaffinity(0))} cores"


@pytest.mark.parametrize("limit", [{"OMP_THREAD_LIMIT": "1"}, {"OMP_DYNAMIC": "true"}, {"OMP_MAX_ACTIVE_LEVELS": "0"}])
def test_onednn_is_not_blamed_for_threads_that_openmp_withholds(limit):
    problems = [record(dir=direction, n=8, c=16, k=16) for direction in ("fwd", "bwd_data", "bwd_weight")]
    threads = {"OMP_NUM_THREADS": str(min(os.cpu_count() + 1, 8)), "OMP_WAIT_POLICY": "passive"}
    done = convrig("run", "-", "--device", "cpu", "--format", "jsonl", stdin=jsonl(*problems), env=limit | threads)
    assert {row["verdict"] for row in rows(done.stdout)} <= {"exact", "close"}
