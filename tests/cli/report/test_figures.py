"""What a gain is over, variants' totals, the user's own kernels, and the width of tables."""

import re

import pytest

from results import flowing, other, row, saved, wrong
from support import convrig, jsonl, record

MINE = {"backend": "mine", "library": "mine 1"}
TORCH = {"backend": "torch", "library": "PyTorch 2.11"}


def report(*result_rows, form="text", status=0, columns=""):
    arguments = ("report", "-", "--format", form)
    return convrig(*arguments, stdin=jsonl(*result_rows), status=status, env={"COLUMNS": str(columns)}).stdout


def markdown_rows(*result_rows, status=0):
    lines = [line for line in report(*result_rows, form="md", status=status).splitlines() if line.startswith("|")]
    headings, _, *cells = ([cell.strip() for cell in line.split("|")[1:-1]] for line in lines)
    return [dict(zip(headings, one, strict=True)) for one in cells]


def test_each_gain_says_what_it_is_over():
    library = [row(time_us=280000), other(time_us=2000)]
    text = flowing(report(*library))
    assert "Gain: 140.00x over cudnn's default kernels" in text
    assert "over cudnn's default kernels. PyTorch does not always run the defaults; --backend cudnn,torch" in text

    text = flowing(report(*library, row(time_us=2200, **TORCH)))
    assert "140.00x over cudnn's default kernels; 1.10x over torch's default kernels" in text
    assert "does not always" not in text

    text = flowing(report(row(record(observed_us=300)), row(record(k=8))))
    assert "1.00x over cudnn's default kernels; 3.00x over the observed times on 1 problem" in text


@pytest.mark.parametrize("order", [1, -1])
def test_the_users_kernel_is_held_against_the_librarys_best_and_is_no_baseline(order):
    often = record(count=3)
    results = [row(often, time_us=150), other(often), row(often, time_us=400, **MINE), row(record(k=8))][::order]
    [line] = [one for one in markdown_rows(*results) if one["calls"] == "3"]
    assert (line["gain"], line["cudnn/mine"]) == ("1.50x", "0.25x")
    assert "mine takes 4.00x as long as cudnn's best kernels: 1.20 ms against 300 us on 1 problem" in flowing(
        report(*results, form="table")
    )


def test_a_line_does_not_end_well_if_any_kernel_on_it_did_not():
    crashed = row(record(k=8), time_us=None, status="crashed", verdict="unchecked", **MINE)
    results = [row(), wrong(**MINE), row(record(k=8)), crashed, row(record(k=10))]
    lines = [line for line in report(*results, form="table", status=1).splitlines() if line.startswith("fwd")]
    assert [line.split("x ")[-1] for line in lines] == ["1 wrong", "1 failed", "exact"]
    assert [line["mine"] for line in markdown_rows(*results, status=1)] == ["wrong", "crashed", "-"]


def test_a_plugins_first_kernel_is_not_called_the_librarys_default():
    assert "which users get" not in flowing(report(row(), wrong(default=True, **MINE), status=1))


def test_a_plugin_that_declined_everything_is_a_finding():
    def declined(problem):
        return row(problem, "", None, status="unsupported", verdict="unchecked", message="only 1x1", **MINE)

    results = [row(), declined(record()), row(record(k=8))]
    assert "mine declined all 2 problems" in flowing(report(*results, declined(record(k=8))))
    took_one = report(*results, row(record(k=8), **MINE))
    assert "mine declined" not in took_one and "Problems for mine: 1 declined, 1 exact" in took_one


def totals(text):
    return re.findall(r"^(Total.*?) for", text, re.M)


def test_variants_are_totalled_apart(tmp_path):
    times = {("f32", "nchw"): 100, ("f32", "nhwc"): 60, ("bf16", "nchw"): 40, ("bf16", "nhwc"): 10}
    results = [
        row(record(k=k, dtype=t, layout=layout), time_us=us) for k in (6, 8) for (t, layout), us in times.items()
    ]
    text = report(*results)
    assert totals(text) == [
        f"Total in {t} {layout}: {2 * us:#.3g}".rstrip(".") + " us" for (t, layout), us in times.items()
    ]
    assert "The convolutions in bf16 nhwc take 20.0 us" in text
    assert "420" not in text
    path = saved(tmp_path / "r.jsonl", *results)
    assert "problems in f32 nhwc timed on both sides take 120 us" in flowing(convrig("compare", path, path).stdout)


def test_layers_that_merely_differ_in_dtype_or_layout_are_one_total():
    mixed = [row(), row(record(k=8, dtype="bf16")), row(record(k=10, layout="nhwc"))]
    assert totals(report(*mixed)) == ["Total: 300 us"]
    # One shape that a model happens to run in both layouts.
    assert totals(report(row(record(count=3)), row(record(layout="nhwc")))) == ["Total: 400 us"]
    both = [*mixed[:2], *(one | {"layout": "nhwc", "time_us": 100.5} for one in mixed[:2])]
    assert totals(report(*both)) == ["Total in nchw: 200 us", "Total in nhwc: 201 us"]


def test_layout_advice_goes_by_the_kernels_that_users_get():
    nhwc = record(layout="nhwc")
    text = flowing(report(row(), row(nhwc, time_us=300), other(nhwc, time_us=50)))
    assert "f32 nhwc in place of f32 nchw would add 200 us (200%) on the 1 problem measured both ways, with cu" in text
    assert "With the best kernels on both sides, it would save 50.0 us (50%)" in text


@pytest.mark.parametrize("status", ["crashed", "timeout", "error", "out_of_memory"])
def test_a_kernel_that_failed_is_left_out(status):
    results = jsonl(row(), other(time_us=None, status=status, verdict="unchecked"))
    for form, exit_status in {"text": 3, "html": 3, "md": 3, "jsonl": 0}.items():
        done = convrig("report", "-", "--format", form, stdin=results, status=exit_status)
        assert f"1 kernel with the status {status}; 'convrig run' with --retry-failed" in done.stderr


@pytest.mark.parametrize("columns", ["", 60, 100, 200])
def test_tables_fit_the_terminal_and_lose_nothing(columns, tmp_path):
    sizes = {"input": [128, 224, 224], "filter": [3, 5, 7], "stride": [1, 2, 3], "dilation": [3, 2, 1], "groups": 2}
    wide = record(dir="bwd_weight", n=128, c=1024, k=2048, out_layout="nhwc", count=12345, observed_us=77, **sizes)
    results = [row(record(dtype="bf16"), "eng" + "_k2=15" * 30)]
    for index, backend in enumerate(["cudnn", "native", "torch", "mine", "überlanger_name_2"]):
        results.append(row(wide, "winner", 111 * (index + 1), backend=backend, floor_us=11.1))
    before = saved(tmp_path / "a.jsonl", *results)
    table = report(*results, columns=columns)
    compared = convrig("compare", before, before, "--all", env={"COLUMNS": str(columns)}).stdout
    for text in (table, compared):
        assert max(len(line) for line in text.splitlines() if str(tmp_path) not in line) <= (columns or 80)
    cells = flowing(table.partition("\n\n")[0])
    for cell in ("111 us", "222 us", "333 us", "444 us", "555 us", "77.0 us", "10%", "0.25x", "12345", "d3x2x1"):
        assert cell in cells
    assert "cudnn winner" in cells
