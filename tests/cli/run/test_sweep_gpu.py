"""The CUDA example, --backend torch and several workers, on an NVIDIA GPU."""

import random
import sys

import pytest
from sweep_support import (
    EXAMPLE_PROBLEMS,
    NVCC,
    Family,
    awkward_problems,
    build_example,
    query,
    small_problems,
    workload,
)

from support import convrig, needs_gpu, record, records, rows

pytestmark = needs_gpu


def test_the_cuda_example_is_exact_and_is_shown_beside_the_library(tmp_path):
    plugin = build_example(tmp_path, "direct_cuda.cu", *NVCC, "-arch=native")
    arguments = ("--plugin", plugin, "--python", sys.executable, "--kernel", "default", "--format", "jsonl")
    results = rows(convrig("run", workload(tmp_path, EXAMPLE_PROBLEMS), *arguments).stdout)
    assert [row["verdict"] for row in results if row["backend"] == "example"] == ["exact"] * len(EXAMPLE_PROBLEMS)
    assert sum(row["best"] for row in results if row["backend"] == "cudnn") == len(EXAMPLE_PROBLEMS)


@pytest.mark.parametrize("cache", ["warm", "cold"])
def test_pytorch_is_checked_in_the_gpus_memory_with_benchmark_off_and_on(tmp_path, cache):
    large = {"layout": "nhwc", "n": 16, "c": 64, "k": 64, "input": [56, 56]}
    problems = [record(dtype=dtype, **large) for dtype in ("bf16", "tf32", "f32")] + awkward_problems(
        random.Random(2), 12
    )
    arguments = ("--backend", "torch", "--python", sys.executable, "--torch-workers", 2, "--format", "jsonl")
    done = convrig("run", workload(tmp_path, problems), *arguments, "--cache", cache)
    assert "checked on the CPU" not in done.stderr, done.stderr
    results = rows(done.stdout)
    assert [row["kernel"] for row in results] == ["default", "benchmark"] * len(problems)
    assert {row["cache"] for row in results} == {cache}
    assert all(row["verdict"] in ("exact", "close") and row["time_us"] > row["floor_us"] / 2 for row in results)


def test_several_workers_on_one_gpu_resume_after_sigkill(tmp_path):
    problems = small_problems(48, dtype="bf16", layout="nhwc")
    arguments = ("run", workload(tmp_path, problems), "--python", sys.executable, "--kernel", "default")
    arguments += ("--backend", "cudnn", "--db", tmp_path / "results.db", "--format", "jsonl")
    shared = ("--device", "cuda:0,cuda:0")
    with Family() as family:
        running = family.start(*arguments, *shared)
        first = running.stdout.readline()
        assert len(family.members("\0worker")) == 2, running.stderr.read()
        running.kill()
        running.wait()
        family.assert_gone()
    resumed = convrig(*arguments, *shared).stdout
    assert resumed.startswith(first)
    assert records("".join(line for line in resumed.splitlines(True) if '"best":true' in line)) == problems
    assert len(query(tmp_path / "results.db", "SELECT 1 FROM results WHERE best")) == len(problems)
    # Times taken on a shared GPU do not stand in for those of a worker that has it alone.
    assert not convrig(*arguments, "--device", "all").stdout.startswith(first)
