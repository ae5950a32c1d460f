"""The miopen back end, against the real MIOpenDriver and library on an imitation of a card (stand_ins/hip_runtime.c).

They need Debian's libmiopen1-tests and libamdhip64-dev, or $CONVRIG_MIOPEN_DRIVER and HIP's headers. MIOpen must be a
build that starts its compilers as programs, as Debian's does.
"""

import os
import subprocess
from pathlib import Path

import pytest
from sweep_support import STAND_INS, driver_problems, run_amd

from support import convrig, jsonl, record, rows

DRIVER = Path(os.environ.get("CONVRIG_MIOPEN_DRIVER", "/usr/libexec/rocm/libmiopen1-tests/MIOpenDriver"))
LAYER = record(n=1, c=16, k=16)
NAIVE = "ConvDirectNaiveConvFwd"

pytestmark = pytest.mark.skipif(not DRIVER.exists(), reason=f"no real MIOpenDriver at {DRIVER}")


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    folder = tmp_path_factory.mktemp("driver")
    subprocess.run(["cc", "-O2", "-shared", "-fPIC", STAND_INS / "hip_runtime.c", "-o", folder / "hip.so"], check=True)
    (folder / "MIOpenDriver").write_text(f'#!/bin/sh\nLD_PRELOAD={folder}/hip.so exec {DRIVER} "$@"\n')
    (folder / "MIOpenDriver").chmod(0o755)
    return ("--driver-path", folder)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """MIOpen would keep the imitation's empty kernels in the user's cache."""
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("MIOPEN_USER_DB_PATH", "MIOPEN_CUSTOM_CACHE_DIR"):
        monkeypatch.delenv(name, raising=False)


@pytest.mark.skipif(Path("/dev/kfd").exists(), reason="there is a card")
def test_without_a_card_the_cause_is_named():
    (row,) = run_amd(LAYER, "--driver-path", DRIVER, status=3)
    assert (row["status"], "No device" in row["message"]) == ("error", True)


def test_the_driver_reads_and_dumps_every_form_as_we_expect(driver):
    problems = [one for one in driver_problems() if one["dtype"] not in ("tf32", "i8") and "out_layout" not in one]
    done = convrig("run", "-", *driver, "--kernel", "ConvDirectNaive*", "--format", "jsonl", stdin=jsonl(*problems))
    assert [row["verdict"] for row in rows(done.stdout)] == ["exact"] * len(problems)


@pytest.mark.parametrize("sizes", [[8, 8], [4, 4, 4]])
def test_an_i8_result_of_either_width_raises_no_false_alarm(driver, sizes):
    (row,) = run_amd(record(dtype="i8", input=sizes), *driver, "--kernel", NAIVE)
    assert (row["verdict"], row.get("ran_as")) in (("exact", None), ("unchecked", "8-bit result"))


def test_each_solver_is_forced_and_the_find_db_is_left_alone(driver, tmp_path):
    line = convrig("run", "-", *driver, "--dry-run", stdin=jsonl(LAYER)).stdout
    subprocess.run(f"MIOPEN_DEBUG_FIND_ONLY_SOLVER={NAIVE} {line}", shell=True, check=True, capture_output=True)
    before = {path: path.read_bytes() for path in (tmp_path / ".config/miopen").iterdir()}
    naive, *idle = run_amd(LAYER, *driver, "--exhaustive", status=1)
    assert (naive["kernel"], naive["default"], naive["verdict"], naive["best"]) == (NAIVE, True, "exact", True)
    assert len(idle) >= 3
    assert {row["verdict"] for row in idle} == {"wrong"}
    assert {path: path.read_bytes() for path in (tmp_path / ".config/miopen").iterdir()} == before


def test_a_misspelt_solver_is_refused(driver):
    (row,) = run_amd(LAYER, *driver, "--kernel", NAIVE[:-1], status=3)
    assert (row["status"], "has no solver called" in row["message"]) == ("unsupported", True)


def test_the_errata_file_leaves_only_the_right_solver(driver, tmp_path):
    problems = jsonl(*(LAYER | {"dir": direction} for direction in ("fwd", "bwd_data", "bwd_weight")))
    convrig("run", "-", *driver, "--exhaustive", "--db", tmp_path / "r.db", stdin=problems, status=1)
    convrig("report", tmp_path / "r.db", "--errata", tmp_path / "cure.sh", status=1)
    lines = (tmp_path / "cure.sh").read_text().splitlines()
    cure = dict(line.split()[1].split("=") for line in lines if line.startswith("export"))
    done = convrig("run", "-", *driver, "--exhaustive", "--format", "jsonl", stdin=problems, env=cure)
    assert [(row["kernel"][:-3], row["verdict"]) for row in rows(done.stdout)] == [(NAIVE[:-3], "exact")] * 3
