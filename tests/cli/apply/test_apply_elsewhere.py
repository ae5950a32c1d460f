"""A plan on a new node: an empty cache, a home that cannot be written, and ranks that start at once."""

import sys

import pytest
from apply_support import routed_calls
from capture_support import PROGRAMS

from support import BUILD, convrig, jsonl, record, rows

MOODY = BUILD / "test-plugins/moody.so"
RANKS = [sys.executable, PROGRAMS / "many_ranks.py"]


@pytest.fixture(scope="module")
def plan(tmp_path_factory):
    """The plug-in stands in for the native back end, whose kernels are compiled into the cache."""
    path = tmp_path_factory.mktemp("plan") / "plan.json"
    flags = ("--force", "--plugin", MOODY, "--backend", "moody", "--python", sys.executable)
    convrig("tune", "-", "-o", path, *flags, stdin=jsonl(record()))
    return path


def apply_at_home(plan, home):
    done = convrig("apply", plan, "--", *RANKS, env={"HOME": str(home), "XDG_CACHE_HOME": "", "MOODY": "compiling"})
    assert routed_calls(done.stderr) == (16, 16) and "warning" not in done.stderr
    return done.stdout.count("compiled")


def test_with_an_empty_cache_one_rank_compiles_for_all(plan, tmp_path):
    assert apply_at_home(plan, tmp_path) == 1


def test_with_a_home_that_cannot_be_written_each_rank_compiles_for_itself(plan, tmp_path):
    home = tmp_path / "home"
    home.write_text("Unlike a folder's permissions, a file in its place stops root too.")
    # A kernel is built anew for each number of threads.
    assert apply_at_home(plan, home) == 8 * 2
    done = convrig(
        "run", "-", "--format", "jsonl", stdin=jsonl(record()), env={"HOME": str(home), "XDG_CACHE_HOME": ""}
    )
    assert any(row["best"] for row in rows(done.stdout))
