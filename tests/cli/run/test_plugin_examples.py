"""The example plug-ins, built as the manual says."""

import shutil

import pytest
from sweep_support import EXAMPLE_PROBLEMS, NVCC, build_example, query, workload

from support import convrig, record, rows

CC = ("cc", "-O2", "-Wall", "-Werror", "-fPIC")


def run(folder, plugin, *arguments, problems=EXAMPLE_PROBLEMS, status=0):
    return convrig(
        "run", workload(folder, problems), "--plugin", plugin, "--format", "jsonl", *arguments, status=status
    )


def test_the_cpu_example_is_exact_and_is_shown_beside_the_library(tmp_path):
    results = rows(run(tmp_path, build_example(tmp_path, "direct_cpu.c", *CC)).stdout)
    ours = [row for row in results if row["backend"] == "example"]
    assert [(row["verdict"], row["best"]) for row in ours] == [("exact", True)] * len(EXAMPLE_PROBLEMS)
    assert ["ran_as" in row for row in ours] == [False, False, True, True]
    assert sum(row["best"] for row in results if row["backend"] == "onednn") == len(EXAMPLE_PROBLEMS)


def test_a_rebuilt_plugin_is_measured_anew_and_the_library_is_not(tmp_path):
    store = ("--db", tmp_path / "results.db")
    for _ in range(2):
        run(tmp_path, build_example(tmp_path, "direct_cpu.c", *CC), *store, problems=[record()])
    off_by_one = ("iw >= p->input[2]", "iw >= p->input[2] - 1")
    broken = build_example(tmp_path, "direct_cpu.c", *CC, change=off_by_one)
    assert "wrong: " in run(tmp_path, broken, *store, problems=[record()], status=1).stderr
    assert query(store[1], "SELECT backend, count(DISTINCT finished) AS trials FROM results GROUP BY 1") == [
        {"backend": "example", "trials": 2},
        {"backend": "onednn", "trials": 1},
    ]


def test_a_store_with_rows_of_two_builds_of_a_plugin_says_so(tmp_path):
    store = ("--db", tmp_path / "results.db")
    run(tmp_path, build_example(tmp_path, "direct_cpu.c", *CC), *store, problems=[record(n=1), record(n=2)])
    edited = build_example(tmp_path, "direct_cpu.c", *CC, "-Wl,--build-id=0x01")
    run(tmp_path, edited, *store, problems=[record(n=1)])
    assert "they differ in the code of a plug-in or back end." in convrig("report", store[1], "--format", "csv").stderr


def test_another_version_of_the_interface_is_a_clear_error(tmp_path):
    plugin = build_example(tmp_path, "direct_cpu.c", *CC, change=("CONVRIG_PLUGIN_VERSION", "99"))
    assert "built for version 99 of the plug-in interface" in run(tmp_path, plugin, status=2).stderr


@pytest.mark.skipif(not shutil.which("nvcc"), reason="no nvcc")
def test_the_cuda_example_builds_and_says_where_it_runs(tmp_path):
    plugin = build_example(tmp_path, "direct_cuda.cu", *NVCC)
    assert "runs on NVIDIA GPUs" in run(tmp_path, plugin, "--device", "cpu", status=2).stderr
