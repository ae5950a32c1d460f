"""Every release's names and files still work, and the manual lists today's."""

import json
import re
import shutil
import sys

import pytest
from apply_support import entries, routed_calls
from model_samples import ENV, target
from public_surface import IN_C, IN_PYTHON, NAMED_MODEL, build_plugin, surface
from sweep_support import query

from support import ROOT, convrig, jsonl, record, rows

RELEASES = sorted((ROOT / "tests/data/releases").iterdir())
PAGE = (ROOT / "docs/compatibility.md").read_text()


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def release(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / "release")


def releases_with(file):
    having = [folder for folder in RELEASES if (folder / file).exists()]
    assert having, file
    return pytest.mark.parametrize("release", having, indirect=True, ids=lambda folder: folder.name)


@pytest.fixture(scope="module")
def today(tmp_path_factory):
    return surface(shutil.copytree(RELEASES[-1], tmp_path_factory.mktemp("surface") / "release"))


def assert_holds(new_rows, old_file):
    """The same rows with the same values, and perhaps with more fields."""
    old_rows = rows(old_file.read_text())
    assert old_rows
    assert [{key: new.get(key) for key in old} for new, old in zip(new_rows, old_rows, strict=True)] == old_rows


def outcomes(results, *more):
    return [[row.get(key) for key in ("dir", "kernel", "status", "verdict", "digest", *more)] for row in results]


def test_the_version_is_frozen_and_in_the_changelog():
    version = convrig("--version").stdout.split()[1]
    assert version.startswith(RELEASES[-1].name + ".")
    assert re.search(r"^## (.*)", (ROOT / "CHANGELOG.md").read_text(), re.M)[1] == version


def test_no_name_is_gone_and_no_column_has_moved(release, today):
    for what, names in json.loads((release / "surface.json").read_text()).items():
        assert names and {*names} <= {*today[what]}, what
        if what.endswith((" fields", " arguments")):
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


@releases_with("fused.db")
def test_its_fused_workloads_and_results_keep_their_epilogues(release):
    for file in ("fused-workload.jsonl", "fused-workload.csv"):
        assert_holds(rows(convrig("convert", release / file, "--fused").stdout), release / "fused-workload.jsonl")
    for file in ("fused.db", "fused.jsonl", "fused.csv"):
        convrig("merge", release / file, "-o", release / f"{file}.merged.db")
        for results in (file, f"{file}.merged.db"):
            reported = convrig("report", release / results, "--format", "jsonl", status=1)
            assert_holds(rows(reported.stdout), release / "fused.jsonl")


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
    assert ("scaled_distance" in result) == (release / "reference/samples_net.scaled.jsonl").exists()
    (sample / "model.py").write_text((sample / "model.py").read_text().replace("+ 1", "+ 2"))
    assert target(sample, release / "reference", status=3).results["net"]["verdict"] == "not_comparable"


@releases_with("named-reference")
def test_a_model_by_name_gets_the_weights_that_its_reference_had(release):
    result = target(NAMED_MODEL, release / "named-reference").results[NAMED_MODEL]
    assert (result["verdict"], "scaled_distance" in result, result.get("blind", False)) == ("pass", True, False)


def run_c_plugin(release, headers, *arguments):
    build_plugin(release / "plugin.c", headers / "include", release)
    return rows(convrig("run", *arguments, *IN_C, "--exhaustive", "--format", "jsonl", status=1, cwd=release).stdout)


@pytest.mark.parametrize("header", ["its own", "today's"])
def test_its_plugin_builds_and_gets_the_same_verdicts(release, header):
    new = run_c_plugin(release, release if header == "its own" else ROOT, "workload.jsonl")
    assert outcomes(new, "library") == outcomes(rows((release / "kernels.jsonl").read_text()), "library")
    assert {(row["kernel"].split("@")[0], row["verdict"]) for row in new} == {("sums", "exact"), ("short", "wrong")}


@releases_with("fused.jsonl")
def test_its_plugin_gets_the_epilogues_where_it_expects_them(release):
    new = run_c_plugin(release, release, "fused-workload.jsonl", "--fused")
    assert outcomes(new) == outcomes(rows((release / "fused.jsonl").read_text()))
    problems = rows((release / "fused-workload.jsonl").read_text())
    assert [row["verdict"] for row in new if row["kernel"] == "sums"] == ["exact"] * len(problems)


@releases_with("plugin.py")
def test_each_function_of_its_python_plugin_is_called_as_before(release):
    done = convrig("run", "python-workload.jsonl", *IN_PYTHON, "--format", "jsonl", env=ENV, status=3, cwd=release)
    new = rows(done.stdout)
    assert outcomes(new) == outcomes(rows((release / "python.jsonl").read_text()))
    assert len({row["kernel"] for row in new if row["verdict"] == "exact"}) == 12


@releases_with("plan.json")
def test_its_plan_routes_a_program(release):
    """Only what names the machine that tuned it is replaced: its CPU, its PyTorch and what its compiler made."""
    import torch

    run_c_plugin(release, release, "workload.jsonl", "--db", "here.db")
    here = query(release / "here.db", "SELECT device, json_extract(details, '$.module') AS hash FROM results")[0]
    replaced = {
        "frozen": {"plugin_hash": here["hash"]},
        "plugin": {"library": f"plugin.py on PyTorch {torch.__version__}"},
    }
    plan = json.loads((release / "plan.json").read_text())
    assert {entry.get("backend") for entry in plan["entries"]} == {*replaced, None}
    assert {"kernel_bias", "kernel_dtype", "verified"} <= {key for entry in plan["entries"] for key in entry}
    for entry in plan["entries"]:
        entry.update(replaced.get(entry.get("backend"), {}), device=here["device"])
    (release / "here.json").write_text(json.dumps(plan))
    said = convrig("apply", "--check", "here.json", "--", sys.executable, "program.py", cwd=release).stderr
    assert routed_calls(said) == (5, 5), said


@releases_with("plan.json")
def test_tune_adds_to_its_plan_and_keeps_the_old_entries(release):
    old = entries(release / "plan.json")
    problem = jsonl(record(n=5))
    convrig("tune", "-o", release / "plan.json", "-", "--device", "cpu", "--kernel", "default", stdin=problem, env=ENV)
    *kept, added = entries(release / "plan.json")
    assert (kept, added["n"]) == (old, 5)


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
