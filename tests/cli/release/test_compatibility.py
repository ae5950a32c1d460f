"""Every release's names and files still work, and the manual lists today's."""

import json
import re
import shutil

import pytest
from model_samples import target
from public_surface import build_plugin, surface
from sweep_support import query

from support import ROOT, convrig, jsonl, record, rows

RELEASES = sorted((ROOT / "tests/data/releases").iterdir())
PAGE = (ROOT / "docs/compatibility.md").read_text()


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def release(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / "release")


@pytest.fixture(scope="module")
def today(tmp_path_factory):
    first = shutil.copytree(RELEASES[0], tmp_path_factory.mktemp("surface") / "release")
    return surface(first / "kernels.db", first / "models.db")


def assert_holds(new_rows, old_file):
    """The same rows with the same values, and perhaps with more fields."""
    old_rows = rows(old_file.read_text())
    assert old_rows
    assert [{key: new.get(key) for key in old} for new, old in zip(new_rows, old_rows, strict=True)] == old_rows


def test_no_name_is_gone_and_no_column_has_moved(release, today):
    for what, names in json.loads((release / "surface.json").read_text()).items():
        assert names and {*names} <= {*today[what]}, what
        if what.endswith(" fields"):
            assert today[what][: len(names)] == names


@pytest.mark.parametrize("file", ["workload.jsonl", "workload.csv"])
def test_its_workloads_are_read(release, file):
    assert_holds(rows(convrig("convert", release / file).stdout), release / "workload.jsonl")


@pytest.mark.parametrize("file", ["kernels.db", "kernels.jsonl", "kernels.csv"])
def test_its_results_are_reported_compared_and_merged(release, file):
    assert_holds(
        rows(convrig("report", release / file, "--format", "jsonl", status=1).stdout), release / "kernels.jsonl"
    )
    compared = rows(convrig("compare", release / file, release / "kernels.db", "--format", "jsonl").stdout)
    assert [row["ratio"] for row in compared] == [1] * 4
    convrig("merge", release / file, "-o", release / "merged.db")
    merged = convrig("report", release / "merged.db", "--format", "jsonl", status=1)
    assert_holds(rows(merged.stdout), release / "kernels.jsonl")


def test_a_run_adds_to_its_store_and_the_view_keeps_the_old_rows(release):
    store = release / "kernels.db"
    convrig("run", "-", "--device", "cpu", "--kernel", "default", "--db", store, stdin=jsonl(record(n=5)))
    assert query(store, "SELECT n, verdict FROM results WHERE backend = 'onednn'") == [{"n": 5, "verdict": "exact"}]
    assert_holds(query(store, "SELECT * FROM results WHERE backend = 'frozen'"), release / "view.jsonl")


def test_its_models_results_are_reported(release):
    assert_holds(rows(convrig("report", release / "models.db", "--format", "jsonl").stdout), release / "models.jsonl")


def test_its_reference_holds_a_target_and_its_manifest_shows_a_changed_sample(release):
    sample = release / "samples/net"
    result = target(sample, release / "reference").results["net"]
    assert (result["verdict"], result["layers_compared"] > 0) == ("pass", True)
    (sample / "model.py").write_text((sample / "model.py").read_text().replace("+ 1", "+ 2"))
    assert target(sample, release / "reference", status=3).results["net"]["verdict"] == "not_comparable"


@pytest.mark.parametrize("header", ["its own", "today's"])
def test_its_plugin_builds_and_gets_the_same_verdicts(release, header):
    plugin = build_plugin(release / "plugin.c", (release if header == "its own" else ROOT) / "include", release)
    alone = ("--plugin", plugin, "--backend", "frozen", "--exhaustive", "--format", "jsonl")
    new = rows(convrig("run", release / "workload.jsonl", *alone, status=1).stdout)
    old = rows((release / "kernels.jsonl").read_text())

    def outcomes(results):
        return [
            [row.get(key) for key in ("dir", "library", "kernel", "status", "verdict", "digest")] for row in results
        ]

    assert outcomes(new) == outcomes(old)
    assert {(row["kernel"].split("@")[0], row["verdict"]) for row in new} == {("sums", "exact"), ("short", "wrong")}


def listed(row):
    """The names in the manual's table row that starts so, and in the rows that it names in italics."""
    (cell,) = re.findall(rf"^\| {re.escape(row)} \|(.*)\|$", PAGE, re.M)
    return {*re.findall(r"`([^`]+)`", cell)}.union(*(listed(group) for group in re.findall(r"\*[^*]+\*", cell)))


def test_the_manual_lists_every_command_and_flag(today):
    by_command = {what: {flag.rstrip("=") for flag in flags} for what, flags in today.items() if "convrig " in what}
    assert {name: listed(f"`{name}`") for name in re.findall(r"^\| `(convrig \w+)` ", PAGE, re.M)} == by_command


def test_the_manual_lists_every_format_and_field(today):
    manifest = json.loads(next((RELEASES[-1] / "reference").glob("*.manifest.json")).read_text())
    assert {*manifest} <= listed("Manifest")
    for row, what in {
        "Read": "formats read",
        "Written": "formats written",
        "*Result*": "result fields",
        "Comparison": "comparison fields",
        "Whole model": "model fields",
        "`results`": "view results",
        "`model_results`": "view model_results",
    }.items():
        assert listed(row) == {*today[what]}, row
