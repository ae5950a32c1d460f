"""--slurm. `make test-slurm` also runs the tests that need a real Slurm, in a network of their own."""

import collections
import os

import pytest
from slurm_cluster import running_cluster
from sweep_support import MIOPEN_ONCE, calls_in, query, small_problems, wait_for, workload

from support import convrig, record, records


@pytest.fixture(scope="module")
def slurm(tmp_path_factory):
    if "CONVRIG_TEST_SLURM" not in os.environ:
        pytest.skip("needs a Slurm of its own: make test-slurm")
    with running_cluster(tmp_path_factory.mktemp("slurm")) as cluster:
        yield cluster


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ((), "needs --db"),
        (("--db", "r.db"), "needs sbatch"),
        (("--db", "r.db", "--shard", "1/2"), "drop --shard"),
        (("--db", "r.db", "--sbatch=--array=1-9"), "sets sbatch's --array itself"),
        (("--db", "r.db", "--sbatch", "--comment 'open"), "leave a quote open"),
        (("--db", "r.db", "--slurm", "0"), "expected a number of tasks"),
    ],
)
def test_bad_usage_submits_nothing(tmp_path, flags, cause):
    source = workload(tmp_path, [record()])
    assert cause in convrig("run", source, "--slurm", 2, *flags, cwd=tmp_path, env={"PATH": ""}, status=2).stderr
    assert list(tmp_path.iterdir()) == [source]


def test_squeues_own_variables_cannot_hide_running_tasks(tmp_path):
    scripts = {"sbatch": "echo 41", "squeue": 'case "$(export -p)" in *SQUEUE_*) ;; *) echo 41 ;; esac'}
    for name, line in scripts.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{line}\n")
        (tmp_path / name).chmod(0o755)
    arguments = ("run", workload(tmp_path, [record()]), *MIOPEN_ONCE, "--db", "r.db", "--slurm", 2)
    convrig(*arguments, cwd=tmp_path, env={"PATH": str(tmp_path)})
    in_use = tmp_path / "r.db.slurm/task-1-of-2.db"
    in_use.touch()
    hiding = {"PATH": str(tmp_path), "SQUEUE_STATES": "PENDING", "SQUEUE_PARTITION": "other"}
    assert "still queued" in convrig(*arguments, cwd=tmp_path, env=hiding, status=2).stderr
    assert in_use.exists()


def test_an_array_survives_a_requeue_and_resumes_after_a_cancelled_task(slurm, tmp_path):
    folder = tmp_path / "it's 100%a $(here)"
    folder.mkdir()
    problems = small_problems(36)
    source = workload(folder, problems)
    arguments = (
        "run",
        source.name,
        *MIOPEN_ONCE,
        "--db",
        "r.db",
        "--slurm",
        3,
        "--sbatch",
        "-p gpu --comment 'two words'",
    )
    env = slurm.variables | {"STAND_IN_CALLS": str(folder / "calls"), "STAND_IN_SECONDS": "0.6"}

    def finished_by(task):
        log = folder / f"r.db.slurm/task-{task}.log"
        return log.read_text().count("Winograd") if log.exists() else 0

    merge = convrig(*arguments, cwd=folder, env=env).stdout.strip()
    array = (folder / "r.db.slurm/jobs").read_text().split()[0]
    assert slurm("squeue", "-h", "-j", merge, "-o", "%P|%k|%E").startswith(f"gpu|two words|afterany:{array}")
    assert "still queued" in convrig(*arguments, cwd=folder, env=env, status=2).stderr
    source.write_text("the tasks do not read this again")

    wait_for(lambda: finished_by(1) >= 2 and finished_by(2) >= 2)
    slurm("scancel", f"{array}_1")
    slurm("scontrol", "requeue", f"{array}_2")  # What pre-emption does.
    wait_for(lambda: slurm("squeue", "-h", "-j", f"{array}_2", "-o", "%T") == "PENDING")
    # Else it waits for two minutes. In the second in which it was killed, the node would refuse to start it again.
    slurm("scontrol", "update", f"JobId={array}_2", "StartTime=now+3")
    wait_for(slurm.is_idle)

    first = query(folder / "r.db", "SELECT problem, finished FROM results")
    assert 24 + 2 <= len(first) < 36
    assert "from r.db" in (folder / "r.db.slurm/task-2.log").read_text()
    assert "never run" in (folder / "r.db.slurm/merge.log").read_text()
    # Only the problem that each of the two was in the middle of is begun again. Slurm signals a job's processes one by
    # one, so that may happen even before the task itself stops.
    starts = collections.Counter(tuple(call["arguments"]) for call in calls_in(folder / "calls"))
    assert sum(count > 1 for count in starts.values()) <= 2
    assert len(starts) <= len(first) + 1
    assert query(folder / "r.db", "SELECT DISTINCT status FROM results") == [{"status": "ok"}]

    workload(folder, problems)
    (folder / "calls").unlink()
    convrig(*arguments, "--slurm", "2%1", cwd=folder, env=env | {"STAND_IN_SECONDS": "0"})
    wait_for(slurm.is_idle)
    assert len(calls_in(folder / "calls")) == 36 - len(first)
    assert all(row in query(folder / "r.db", "SELECT problem, finished FROM results") for row in first)
    assert records(convrig("report", folder / "r.db", "--format", "jsonl").stdout) == problems


def test_what_sbatch_refuses_is_passed_on(slurm, tmp_path):
    arguments = ("run", workload(tmp_path, [record()]), *MIOPEN_ONCE, "--db", tmp_path / "r.db", "--slurm", 1)
    assert "nvalid partition" in convrig(*arguments, "--sbatch=-p none", env=slurm.variables, status=2).stderr
    assert "their merge is not" in convrig(*arguments, "--sbatch-merge=-p none", env=slurm.variables, status=2).stderr
    wait_for(slurm.is_idle)
    assert "holds 1 problem" in convrig("merge", tmp_path / "r.db.slurm", "-o", tmp_path / "r.db").stderr
