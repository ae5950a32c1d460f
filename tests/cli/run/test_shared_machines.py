"""Containers' limits, on an imitation of their files; and the limits of one process."""

import os
import re
import resource
import subprocess
from pathlib import Path

import pytest
from sweep_support import Family, wait_for, workload

from support import BUILD, PROGRAM, convrig, jsonl, record, rows

CORES = len(os.sched_getaffinity(0))
needs_two_cores = pytest.mark.skipif(CORES < 2, reason="a quota of one core needs a second to differ from")

V1 = "5:memory:/jobs/7\n3:cpu,cpuacct:/jobs/7\n2:cpuset:/other\n"
ONE_CORE = {
    "v2": ("0::/jobs/7\n", {"jobs/cpu.max": "150000 100000", "jobs/7/cpu.max": "max 100000"}),
    "v1": (V1, {"cpu,cpuacct/jobs/7/cpu.cfs_quota_us": "50000", "cpu,cpuacct/jobs/7/cpu.cfs_period_us": "50000"}),
    "v1 in a container": (V1, {"cpu/cpu.cfs_quota_us": "100000", "cpu/cpu.cfs_period_us": "100000"}),
    "both": (V1 + "0::/jobs/7\n", {"cpu/jobs/cpu.cfs_quota_us": "20000", "cpu/jobs/cpu.cfs_period_us": "100000"}),
}
NO_LIMIT = (V1, {"cpu/jobs/7/cpu.cfs_quota_us": "-1", "cpu/jobs/7/cpu.cfs_period_us": "100000"})


@pytest.fixture
def container(tmp_path, monkeypatch):
    def lay_out(membership, files):
        files = {"proc/self/cgroup": membership} | {
            f"sys/fs/cgroup/{name}": f"{text}\n" for name, text in files.items()
        }
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        monkeypatch.setenv("CONVRIG_SYSTEM_ROOT", str(tmp_path))
        for variable in ("OMP_NUM_THREADS", "OMP_PROC_BIND"):
            monkeypatch.delenv(variable, raising=False)

    return lay_out


def workers_variables(folder):
    hanging = ("--plugin", BUILD / "test-plugins" / "faults_cpu.so", "--backend", "faults", "--kernel", "hangs")
    with Family() as family:
        running = family.start("run", workload(folder, [record()]), "--device", "cpu", *hanging)
        worker = wait_for(lambda: family.members("\0worker"))[0]
        variables = Path(f"/proc/{worker}/environ").read_text()
        running.kill()
        running.communicate()
    return dict(re.findall(r"(OMP_NUM_THREADS|OMP_PROC_BIND)=([^\0]*)", variables))


@needs_two_cores
@pytest.mark.parametrize("kind", ONE_CORE)
def test_a_quota_lowers_the_threads_and_leaves_them_unpinned(container, tmp_path, kind):
    container(*ONE_CORE[kind])
    assert workers_variables(tmp_path) == {"OMP_NUM_THREADS": "1"}


def test_without_a_quota_every_core_gets_a_pinned_thread(container, tmp_path):
    container(*NO_LIMIT)
    assert workers_variables(tmp_path) == {"OMP_NUM_THREADS": str(CORES), "OMP_PROC_BIND": "spread"}


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/jobs/7\n", {"jobs/memory.max": 2**30, "jobs/memory.stat": f"anon_thp 0\nanon {2**30 - 2**20}"}),
        (V1, {"memory/jobs/memory.limit_in_bytes": 2**30, "memory/jobs/memory.stat": f"total_rss {2**30 - 2**20}"}),
    ],
    ids=["v2", "v1"],
)
def test_a_problem_beyond_the_containers_memory_is_not_started(container, membership, files):
    container(membership, files | {"memory/memory.limit_in_bytes": 9223372036854771712})
    source = jsonl(record(n=64, input=[128, 128]))
    [row] = rows(convrig("run", "-", "--device", "cpu", "--format", "jsonl", stdin=source, status=3).stdout)
    assert row["status"] == "out_of_memory"


def under_limit(kind, limit, *arguments):
    command = [PROGRAM, *map(str, arguments)]
    done = subprocess.run(command, preexec_fn=lambda: resource.setrlimit(kind, (limit, limit)), capture_output=True)
    assert done.returncode == 2, done.stderr
    return done.stderr.decode()


def test_a_limit_on_file_sizes_keeps_the_old_file_and_leaves_no_other(tmp_path):
    output = tmp_path / "work.jsonl"
    output.write_text("old")
    assert "File too large" in under_limit(resource.RLIMIT_FSIZE, 1000, "convert", "resnet50", "-o", output)
    assert {path: path.read_text() for path in tmp_path.iterdir()} == {output: "old"}


def test_running_out_of_host_memory_is_said_in_words():
    if b"__asan_init" in PROGRAM.read_bytes():
        pytest.skip("ASan needs more address space than the limit")
    said = under_limit(
        resource.RLIMIT_DATA, 24 << 20, "convert", "resnet50", "--batch-size", ",".join(map(str, range(1, 9999)))
    )
    assert "the host is out of memory" in said
    assert "bad_alloc" not in said
