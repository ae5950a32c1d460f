"""--backend torch on the CPU."""

import os
import random
import signal
import sys

import pytest
from sweep_support import Family, awkward_problems, small_problems, workload

from support import convrig, jsonl, record, rows

TORCH = ("--backend", "torch", "--python", sys.executable, "--device", "cpu", "--format", "jsonl")

# Loaded into each worker, to spoil torch.convolution for one batch size each.
FAULTS = """
import os, sys, time
if sys.orig_argv[1].endswith("serve.py"):
    import torch
    convolution = torch.convolution

    def faulty(x, w, *rest):
        y = convolution(x, w.flip(-1) if len(x) == 2 else w, *rest)
        if len(x) == 3 and torch.backends.cudnn.benchmark:
            os.abort()
        if len(x) == 4 and not torch.backends.cudnn.benchmark:
            time.sleep(600)
        if len(x) == 5:
            x[0, 0, 0, 0] += 1
        return y

    torch.convolution = faulty
"""


def test_every_kind_of_layer_is_run_rightly_and_agrees_with_onednn(tmp_path):
    problems = awkward_problems(random.Random(1), 150)
    done = convrig("run", workload(tmp_path, problems), *TORCH, "--backend", "onednn", "--kernel", "default")
    results = rows(done.stdout)
    ours, theirs = ([row for row in results if row["backend"] == name and row["best"]] for name in ("torch", "onednn"))
    assert len(ours) == len(theirs) == len(problems)
    assert {row["verdict"] for row in ours} <= {"exact", "close"}
    assert {row["verdict"] for row in ours if row["dtype"] == "f32"} == {"exact"}
    assert all(
        a["digest"] == b["digest"] for a, b in zip(ours, theirs, strict=True) if a["verdict"] == b["verdict"] == "exact"
    )
    assert all(row["q1_us"] <= row["time_us"] <= row["q3_us"] and row["floor_us"] > 0 for row in ours)


def test_faults_are_caught_and_each_costs_one_row(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(FAULTS)
    problems = [record(n=n) for n in (1, 2, 3, 4, 5, 6)] + [record(dtype="i8")]
    with Family() as family:
        env = family.variables | {"PYTHONPATH": str(tmp_path)}
        done = convrig("run", workload(tmp_path, problems), *TORCH, "--exhaustive", "--timeout", 4, env=env, status=1)
        family.assert_gone()
    results = rows(done.stdout)
    assert [row["kernel"] for row in results] == ["default", "benchmark"] * 6 + [""]
    assert [row["verdict"] if row["status"] == "ok" else row["status"] for row in results] == [
        *("exact", "exact", "wrong", "wrong", "exact", "crashed", "timeout", "exact"),
        *("wrong", "wrong", "exact", "exact", "unsupported"),
    ]
    assert results[8]["message"].startswith("changed input")


IMPRECISE = """
import sys, time

if sys.orig_argv[1].endswith("serve.py"):
    import torch

    real, now = torch.convolution, 0

    def convolution(x, w, *rest):
        global now
        now += 1000 if x.abs().min() >= 1 else 5_000_000
        return real(x, w, *rest) * 1.00002

    torch.convolution, time.perf_counter_ns = convolution, lambda: now
"""


def test_an_imprecise_kernel_keeps_its_time_on_real_values(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(IMPRECISE)
    done = convrig("run", workload(tmp_path, [record()]), *TORCH, env={"PYTHONPATH": str(tmp_path)})
    assert [(row["verdict"], row["time_us"]) for row in rows(done.stdout)] == [("close", 5000)]


# A stand-in for a GPU's clock: a layer takes 10 us, an empty kernel 1 us, and the events around them 3 us.
EVENTS = """
import os, sys

if sys.orig_argv[1].endswith("serve.py"):
    import torch

    sys.path.insert(0, os.path.dirname(sys.orig_argv[1]))
    from convrig_torch.timing import Timer

    def take(timer, calls, count, warms_up):
        timer.last = timer.call()
        each = 1 if timer.last is None else 10
        return {"timer": "graph", "picoseconds": [(3 + calls * each) * 10**6] * count}

    Timer.take, torch.cuda._sleep = take, lambda cycles: None
"""


@pytest.mark.parametrize("cache", ["warm", "cold"])
def test_the_cost_of_events_is_taken_off(tmp_path, cache):
    (tmp_path / "sitecustomize.py").write_text(EVENTS)
    done = convrig("run", workload(tmp_path, [record()]), *TORCH, "--cache", cache, env={"PYTHONPATH": str(tmp_path)})
    assert [(row["verdict"], row["time_us"]) for row in rows(done.stdout)] == [("exact", 10)]


def test_a_killed_worker_costs_no_result_and_a_killed_supervisor_leaves_none(tmp_path):
    arguments = ("run", workload(tmp_path, small_problems(1000)), *TORCH, "--torch-workers", 2, "--cache", "cold")
    with Family() as family:
        running = family.start(*arguments)
        printed = running.stdout.readline()
        workers = family.members("serve.py")
        assert len(workers) == 1 + 1
        for pid in workers:
            os.kill(pid, signal.SIGKILL)
        while not set(family.members("serve.py")) - set(workers) or printed.count("\n") < 40:
            printed += (line := running.stdout.readline())
            assert line
        running.kill()
        running.wait()
        family.assert_gone()
    assert {(row["verdict"], row["cache"]) for row in rows(printed)} == {("exact", "cold")}


def test_a_driver_command_is_shown_beside_another_back_end():
    command = "MIOpenDriver convbfp16 -n 2 -c 8 -H 9 -W 9 -k 16 -y 2 -x 2 -u 2 -v 2 -m trans -F 4"
    done = convrig("run", "--cmd", command, *TORCH, "--backend", "onednn", "--format", "table")
    assert "PyTorch 2." in done.stderr
    assert all(word in done.stdout for word in ("torch", "onednn", "bwd_w", " T"))


@pytest.mark.parametrize(
    ("flags", "cause"), [(("--python", "absent"), "--python"), (("--kernel", "eng1"), "only default and benchmark")]
)
def test_what_cannot_work_is_a_clear_error(flags, cause):
    assert cause in convrig("run", "-", *TORCH, *flags, stdin=jsonl(record()), status=2).stderr
