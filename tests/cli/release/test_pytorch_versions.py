"""The wheel, beside the oldest and the newest PyTorch that the manual claims. `make test-pytorch` runs it."""

import functools
import os
import shutil
import sys

import pytest
from installed import (
    PYTHON_PLUGIN,
    TRAINING_STEP,
    USERS_ENVIRONMENT,
    WITH_STDERR,
    WITH_THE_PLUGIN,
    assert_captures,
    assert_tunes_and_applies,
    call,
    package,
)

from support import ROOT, rows

OLDEST, OLDEST_THAT_ROUTES, NEWEST = "2.4", "2.10", "2.16"
downloads = pytest.mark.skipif(not os.environ.get("CONVRIG_TEST_PYTORCH"), reason="`make test-pytorch` runs these")


@pytest.fixture(
    scope="module", params=[pytest.param(one, marks=downloads) for one in (OLDEST, OLDEST_THAT_ROUTES, NEWEST)]
)
def version(request):
    return request.param


@pytest.fixture(scope="module")
def prefix(version, tmp_path_factory):
    """A virtual environment with that PyTorch and the wheel. It takes gigabytes, so it goes before the next comes."""
    folder = tmp_path_factory.mktemp("pytorch")
    call(sys.executable, "-m", "venv", folder)
    wanted = (f"torch=={version}", "numpy", package("*.whl"))
    call(folder / "bin/pip", "install", "--no-compile", *wanted, env=USERS_ENVIRONMENT)
    yield folder
    shutil.rmtree(folder)


@pytest.fixture
def run(tmp_path):
    return functools.partial(call, cwd=tmp_path)


def test_the_manual_claims_these_versions():
    page = (ROOT / "docs/install.md").read_text()
    assert f"| PyTorch {OLDEST} or later" in page and f"| PyTorch {OLDEST_THAT_ROUTES} or later" in page
    assert f"up to PyTorch {NEWEST}" in " ".join(page.split())


def test_it_captures_a_program(prefix, run, tmp_path):
    assert_captures(run, prefix, prefix / "bin/python", tmp_path)


def test_it_judges_pytorch_and_a_python_plugin(version, prefix, run, tmp_path):
    (tmp_path / "mine.py").write_text(PYTHON_PLUGIN)
    flags = ("--backend", "torch", "--python", prefix, "--format", "jsonl")
    results = rows(run(prefix / "bin/convrig", "run", *WITH_THE_PLUGIN, *flags))
    assert {row["backend"]: row["verdict"] for row in results} == {"mine": "exact", "torch": "exact"}
    assert all(f"PyTorch {version}." in row["library"] for row in results)


def test_it_routes_or_says_that_it_cannot(version, prefix, run, tmp_path):
    if version != OLDEST:
        return assert_tunes_and_applies(run, prefix, prefix / "bin/python", tmp_path)
    (tmp_path / "plan.json").write_text('{"convrig_plan": 1, "entries": []}')
    program = ("--", prefix / "bin/python", "-c", f"{TRAINING_STEP}; print('the step ran')")
    said = " ".join(run(*WITH_STDERR, prefix / "bin/convrig", "apply", "plan.json", *program).split())
    assert f"cannot route with PyTorch {OLDEST}" in said and f"PyTorch {OLDEST_THAT_ROUTES} or later" in said
    assert "the step ran" in said
