"""report: findings in the terminal, run's formats again, and the errata file."""

import csv
import gzip
import json

import pytest
from sweep_support import query

from results import flowing, other, row, saved, wrong
from support import convrig, jsonl, record, records, rows


def findings(*result_rows, status=0):
    return flowing(convrig("report", "-", stdin=jsonl(*result_rows), status=status).stdout)


def test_time_default_cost_and_roofline_are_weighted_by_count():
    often, once = record(count=9, name="block.conv"), record(k=8)
    text = findings(
        row(often, time_us=150, floor_us=20),
        other(often, time_us=100, floor_us=20),
        row(once, time_us=100, floor_us=70),
    )
    assert "No kernel that was checked is wrong: 3 exact." in text
    assert "take 1.00 ms with the best kernels. Of 2 problems, 1 takes 90% of their time. - block.conv (" in text
    assert "cost 45% more than the best: 1.45 ms against 1.00 ms. The default is clearly beaten on 1 of 2" in text
    assert "reach 25% of the roofline, which allows 250 us." in text
    assert "8x8 f3x3 p1): at 20%, with 720 us to gain" in text


def test_another_layout_or_dtype_counts_only_where_both_were_measured():
    text = findings(
        row(record(count=2)),
        row(record(layout="nhwc", count=2), time_us=60),
        row(record(dtype="bf16", count=2), time_us=150),
        row(record(k=8), time_us=9000),
    )
    assert "f32 nhwc in place of f32 nchw would save 80.0 us (40%) on the 1 problem measured both ways" in text
    assert "bf16 nchw in place of f32 nchw would add 100 us (50%)" in text


def test_wrong_broken_and_unchecked_kernels_are_never_passed_over():
    text = findings(row(), wrong(), wrong(record(k=8), default=True), status=1)
    assert "1 kernel gave wrong results on 2 problems. On 1 it is the library's default" in text
    assert "bad on fwd f32 nchw n2 4>6 8x8 f3x3 p1 and 1 more: wrong values: 3 of 768 elements" in text
    assert "The totals leave out 1 problem" in text
    assert "No kernel that was checked" not in text

    text = findings(
        row(verdict="unchecked"), other(time_us=None, status="crashed", verdict="unchecked", message="11"), status=3
    )
    assert "1 kernel ran unchecked" in text
    assert "1 kernel crashed, hung or failed on 1 problem" in text
    assert "No kernel that was checked" not in text


def test_times_of_other_devices_versions_and_cache_modes_are_not_added_up():
    mixed = [row(), row(device="Other", time_us=200), row(library="cuDNN 9.20", time_us=300), row(cache="cold")]
    assert findings(*mixed).count("The convolutions take") == 4
    done = convrig("report", "-", "--only", "9.20", "--format", "jsonl", stdin=jsonl(*mixed))
    assert [r["time_us"] for r in rows(done.stdout)] == [300]


def test_results_saved_with_semicolons_and_decimal_commas_keep_their_times():
    original = jsonl(row(time_us=12.5, floor_us=0.25))
    table = convrig("report", "-", "--format", "csv", stdin=original).stdout
    localised = table.replace(",", ";").replace("12.5", "12,5").replace("0.25", "0,25")
    (found,) = rows(convrig("report", "-", "--format", "jsonl", stdin=localised).stdout)
    assert (found["time_us"], found["floor_us"]) == (12.5, 0.25)


def test_a_terminal_gets_no_control_characters():
    assert "\x1b" not in findings(row(record(name="\x1b[2J"), device="\x1b[1m"), wrong(kernel="\x1b[0m"), status=1)


def test_json_lines_and_csv_read_back_alike(tmp_path):
    source = saved(tmp_path / "r.jsonl", row(record(name="=1,2"), digest="1e10"), other(time_us=50), row(record(k=8)))
    expected = convrig("report", source, "--format", "jsonl").stdout
    assert [(r["kernel"], r["best"]) for r in rows(expected)] == [("first", False), ("second", True), ("first", True)]
    convrig("report", source, "-o", tmp_path / "r.csv")
    (tmp_path / "r.gz").write_bytes(gzip.compress(expected.encode()))
    for name in ("r.csv", "r.gz"):
        assert convrig("report", tmp_path / name, "--format", "jsonl").stdout == expected
    assert "| second | 50.0 us |" in convrig("report", source, "--format", "md").stdout
    assert "--format" in convrig("report", source, "-o", tmp_path / "r.pdf", status=2).stderr


def test_rows_that_start_alike_are_each_read_in_full():
    first = jsonl(row())
    lines = [
        first,
        jsonl(other()),
        first.replace('"first"', '"third", "k": 8'),  # The last of two equal keys stands.
        first.replace('"backend"', '"ran_as": "nhwc", "backend"').replace("first", "fourth"),
        first.replace('"exact"', "exact"),
    ]
    done = convrig("report", "-", "--format", "jsonl", stdin="".join(lines), status=3)
    found = [(one["k"], one["kernel"], one.get("ran_as")) for one in rows(done.stdout)]
    assert found == [(6, "first", None), (6, "second", None), (6, "fourth", "nhwc"), (8, "third", None)]
    assert f"stdin:5: not valid JSON at column {lines[4].index('exact') + 1}" in done.stderr


def test_a_folder_of_shards_is_one_run(tmp_path):
    saved(tmp_path / "1.jsonl", row())
    saved(tmp_path / "2.jsonl", row(record(k=8)))
    for arguments in ([tmp_path], sorted(tmp_path.iterdir())):
        assert "take 200 us with the best kernels" in flowing(convrig("report", *arguments).stdout)


def test_a_run_that_was_cut_off_keeps_its_whole_rows():
    done = convrig("report", "-", stdin=jsonl(row(), row(record(k=8)))[:-30], status=3)
    assert "stdin:2" in done.stderr
    assert "take 100 us" in flowing(done.stdout)


@pytest.fixture
def errata(tmp_path):
    def run(result_rows, *options, status=0):
        path = tmp_path / "errata.json"
        done = convrig("report", "-", "--errata", path, *options, stdin=jsonl(*result_rows), status=status)
        return json.loads(path.read_text())["rules"] if status != 2 else None, done.stderr

    return run


def test_a_wrong_plan_is_banned_by_operation_knobs_shape_and_version(errata):
    problem = record(dir="bwd_weight", groups=2, input=[8, 9])
    [rule], _ = errata([row(problem, "eng1"), wrong(problem, "eng28_k2=1_k3=0")], status=1)
    assert rule.pop("reason").startswith("wrong: ")
    assert rule.pop("rule_id").startswith("eng28_k2=1_k3=0 on bwd_weight")
    assert rule == {
        **{"operation": "ConvBwdFilter", "engine": 28, "knob": ["_k2=1", "_k3=0"], "shape_format": "NCHW"},
        **{"input_shape": [2, 4, 8, 9], "filter_shape": [6, 2, 3, 3]},
        **{"cudnn_version_start": 91900, "cudnn_version_end": 92000},
    }


def test_a_rule_names_the_convolution_that_cudnn_runs(errata):
    problem = record(input=[8], stride=[2], transposed=True, output_pad=[1])
    [rule], _ = errata([wrong(problem, "eng5")], status=1)
    assert (rule["operation"], rule["input_shape"], rule["filter_shape"]) == (
        "ConvBwdData",
        [2, 6, 1, 16],
        [4, 6, 1, 3],
    )
    assert "knob" not in rule


def test_imprecise_and_slow_plans_are_banned_on_request(errata):
    times = {"eng2": 250, "eng3": 110, "eng4": 900, "eng5": 100}
    plans = [row(kernel="eng1", time_us=300), *(other(kernel=k, time_us=t) for k, t in times.items())]
    plans.append(other(kernel="eng6", time_us=400, verdict="close", max_error=0.06))
    assert errata(plans)[0] == []
    assert [rule["engine"] for rule in errata(plans, "--ban-imprecise")[0]] == [6]
    assert errata(plans, "--ban-slow", 4)[0] == []

    elsewhere = [row(record(k=8), "eng1", 10), other(record(k=8), "eng4", 50)]
    banned, said = errata(plans + elsewhere, "--ban-slow", 1.5)
    assert [rule["engine"] for rule in banned] == [1, 2]
    assert "changes the default of 2 problems, and the defaults' total from 310 us to about 160 us" in said


def test_what_cannot_be_banned_is_named(errata):
    assert "cudnn back end" in errata([row(backend="onednn")], status=2)[1]
    assert "not the name of a cuDNN kernel" in errata([wrong(kernel="odd")], status=1)[1]
    assert "above 1" in errata([row()], "--ban-slow", 0.5, status=2)[1]


def test_a_store_gives_back_what_run_printed(tmp_path):
    store, problems = tmp_path / "results.db", jsonl(record(count=3, name="a"), record(dir="bwd_data"))
    printed = convrig("run", "-", "--device", "cpu", "--db", store, "--format", "jsonl", stdin=problems).stdout
    assert convrig("report", store, "--format", "jsonl").stdout == printed
    text = flowing(convrig("compare", store, "-", stdin=printed).stdout)
    assert "0 slower, 0 faster" in text
    assert "agree bit for bit on 2 problems" in text


def test_rows_have_the_problem_and_shape_of_the_stores_view(tmp_path):
    def grouping(found):
        return [(int(one["problem"]), one["shape"]) for one in found]

    def run(*sizes, flags=(), form="jsonl"):
        arguments = ("run", "-", "--device", "cpu", "--kernel", "default", "--format", form, *flags)
        return convrig(*arguments, stdin=jsonl(*(record(k=k) for k in sizes))).stdout

    store, shapes = tmp_path / "r.db", {k: f"n2 4>{k} 8x8 f3x3 p1" for k in (2, 4, 6)}
    first = run(2, 4, flags=("--db", store))
    second = run(6, 2, flags=("--db", store), form="csv")
    assert grouping(rows(first)) == [(1, shapes[2]), (2, shapes[4])]
    assert grouping(csv.DictReader(second.splitlines())) == [(3, shapes[6]), (1, shapes[2])]
    view = grouping(query(store, "SELECT problem, shape FROM results ORDER BY problem"))
    assert grouping(rows(convrig("report", store, "--format", "jsonl").stdout)) == view
    assert grouping(rows(convrig("report", "-", "--format", "jsonl", stdin=second).stdout)) == [view[2], view[0]]
    assert records(convrig("convert", "-", stdin=second).stdout) == [record(k=6), record(k=2)]

    alone = run(6)
    assert grouping(rows(alone)) == [(1, shapes[6])]
    assert grouping(rows(convrig("report", "-", "--format", "jsonl", stdin=first + alone).stdout)) == view


def test_another_back_ends_default_does_not_stand_in_for_a_wrong_one(tmp_path):
    results = [wrong(default=True), other(time_us=50.0), row(backend="mine", time_us=400.0)]
    assert "default kernels cost" not in flowing(
        convrig("report", saved(tmp_path / "r.jsonl", *results), status=1).stdout
    )


def test_a_roofline_that_kernels_beat_is_called_too_low(tmp_path):
    results = saved(tmp_path / "r.jsonl", row(floor_us=140.0), row(record(k=8), floor_us=90.0))
    assert "The roofline is too low for 1 problem" in flowing(convrig("report", results).stdout)


def test_results_in_a_folder_that_is_read_are_not_overwritten(tmp_path):
    results = saved(tmp_path / "r.jsonl", row())
    assert "is read here" in convrig("compare", tmp_path, tmp_path, "-o", results, status=2).stderr
    for _ in range(2):
        convrig("report", tmp_path, "-o", tmp_path / "page.html")
    assert "--scores needs" in convrig("report", results, "--scores", tmp_path / "s", status=2).stderr
    assert "would be an SQLite file" in convrig("merge", results, "-o", tmp_path / "all.csv", status=2).stderr


def test_results_as_jq_leaves_them():
    results = [row(), other(time_us=50.0)]
    printed = convrig("report", "-", "--format", "csv", stdin=jsonl(*results)).stdout
    assert convrig("report", "-", "--format", "csv", stdin=json.dumps(results, indent=2)).stdout == printed


def test_the_table_says_when_times_include_waiting_for_a_busy_cpu():
    table = convrig("report", "-", "--format", "table", stdin=jsonl(row(disturbed=True))).stdout
    assert "1 problem timed on a busy CPU" in table


def test_a_disturbed_default_gives_no_gain():
    def table(**changes):
        results = jsonl(row(time_us=700.0, best=False, **changes), other(time_us=100.0))
        return convrig("report", "-", "--format", "table", stdin=results).stdout

    assert "7.00x" in table()
    assert "7.00x" not in table(disturbed=True)
