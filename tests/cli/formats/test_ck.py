import csv
import itertools
import json

import pytest

from support import SHARED, convrig, jsonl, needs_shared, record, records

GOLDEN = SHARED / "data" / "ck" / "golden"
SIZES = "2 1 2 6 4 3 3 8 8 1 1 1 1 1 1 1 1"


def written(problem, *flags, to="ck", status=0):
    return convrig("convert", "-", "--to", to, *flags, stdin=jsonl(problem), status=status)


@needs_shared
def test_the_writer_gives_the_right_column():
    with (GOLDEN / "miopen_to_ck.tsv").open() as file:
        table = list(csv.DictReader(file, delimiter="\t"))
    assert len(table) == 64
    for row in table:
        given = dict(itertools.pairwise(row["miopen_command"].split()))
        verify, time = given.get("-V", given.get("--verify", 2)), given.get("-t", given.get("--time", 0))
        flags = ["--to", "ck", "--ck-verify", verify, "--ck-time", time]
        status = (2, 3) if "REFUSE" in row["right"] else 0
        done = convrig("convert", "--cmd", row["miopen_command"], *flags, status=status)
        right = row["right"].split(" ; ")
        assert done.stdout.splitlines() == [f"ckProfiler {line}" for line in right if "REFUSE" not in line], row["id"]
        assert done.stderr.count("does not dispatch") == row["dispatched"].count("no"), row["id"]


@needs_shared
def test_replay_ir_becomes_the_right_configurations(tmp_path):
    done = convrig("convert", "--input", GOLDEN / "replay_ir.json", "--output", tmp_path / "configs.json")
    assert (tmp_path / "configs.json").read_text() == (GOLDEN / "replay_ir.ck.right.json").read_text()
    assert "skipped 1 operation with no convolution (aten::mm)" in done.stderr
    assert "wrote 35 problems as ck-json" in done.stderr


@needs_shared
def test_a_dataset_of_totals():
    source = SHARED / "data" / "ck" / "dataset" / "conv_test_set_2d_dataset.n32_grouped.csv"
    assert "--total-channels" in convrig("convert", source).stderr
    found = records(convrig("convert", source, "--total-channels").stdout)
    assert found == records(source.with_name(source.name + ".as_totals.jsonl").read_text())


@pytest.mark.parametrize(
    ("changes", "form", "line"),
    [
        ({"dtype": "bf16"}, 2026, f"fwd 2 3 0 2 2 0 1 {SIZES}"),
        ({"dtype": "tf32", "dir": "bwd_data", "layout": "gnhwc"}, 2026, f"bwd_data 3 0 2 2 0 1 {SIZES} -1"),
        ({"dtype": "bf16", "dir": "bwd_weight", "layout": "nhwc"}, 2026, f"bwd_weight 5 2 2 2 0 1 {SIZES} all"),
        ({}, 2024, f"fwd 0 2 0 2 2 0 1 {SIZES}"),
        ({"dir": "bwd_data", "layout": "nhwc"}, 2024, f"bwd_data 0 1 2 2 0 1 {SIZES}"),
        ({"dir": "bwd_weight", "layout": "nhwc"}, 2024, f"bwd_weight 0 2 2 2 0 1 {SIZES} -1"),
        ({"input": [8], "layout": "gnhwc"}, 2026, "fwd 0 0 0 2 2 0 1 1 1 2 6 4 3 8 1 1 1 1"),
        ({"input": [8], "layout": "nhwc"}, 2026, "fwd 0 1 0 2 2 0 1 2 1 2 6 4 1 3 1 8 1 1 1 1 0 1 0 1"),
        ({"input": [8]}, 2026, "fwd 0 3 0 2 2 0 1 2 1 2 6 4 1 3 1 8 1 1 1 1 0 1 0 1"),
        ({"n": 2**24}, 2026, "fwd 0 3 1 2 2 0 1 2 1 16777216 6 4 3 3 8 8 1 1 1 1 1 1 1 1"),
    ],
)
def test_codes_and_forms(changes, form, line):
    assert written(record(**changes), "--ck-form", form).stdout == f"ckProfiler grouped_conv_{line}\n"


@pytest.mark.parametrize(
    ("changes", "form", "cause"),
    [
        ({"dtype": "i8", "dir": "bwd_data"}, 2026, "grouped_conv_bwd_data has no i8"),
        ({"out_layout": "nhwc"}, 2026, "CK has no layout"),
        ({"n": 2**31}, 2026, "32-bit"),
        ({"dtype": "tf32"}, 2024, "no tf32"),
        ({"dir": "bwd_data"}, 2024, "no channels-first layout"),
    ],
)
def test_what_ckprofiler_cannot_state(changes, form, cause):
    done = written(record(**changes), "--ck-form", form, status=3)
    assert (done.stdout, cause in done.stderr, "stdin:1: " in done.stderr) == ("", True, True)


def test_a_combination_that_is_not_dispatched_is_written_with_a_warning():
    assert "does not dispatch grouped_conv_bwd_data in 3D" in written(record(dir="bwd_data", input=[4, 4, 4])).stderr


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (f"grouped_conv_bwd_weight 0 4 1 2 0 1 {SIZES}", "has 23 arguments"),
        (f"grouped_conv_fwd 0 3 0 1 2 0 1 {SIZES[:-2]}", "the number of dimensions is 1"),
        (f"grouped_conv_bwd_weight 0 0 1 2 0 1 {SIZES} 1", "runs no layout 0"),
        (f"grouped_conv_fwd $type 3 0 1 2 0 1 {SIZES}", "'$type', which is not an integer"),
        (f"grouped_conv_fwd f16 3 0 1 2 0 1 {SIZES}", "'f16', which is not an integer"),
        (f"grouped_conv_fwd\n\n  0 3 0 1 2 0 1 {SIZES}", "has 0 arguments"),
        (f"conv 0 3 0 1 2 0 1 {SIZES}", "does not read the operation 'conv'"),
        (f"conv_bwd_data 0 3 0 1 2 0 1 {SIZES}", "does not read the operation 'conv_bwd_data'"),
    ],
)
def test_a_bad_command(line, cause):
    good = f"grouped_conv_fwd_tile 0 3 0 1 2 0 1 {SIZES}"
    done = convrig("convert", "-", stdin=f"{good}\nckProfiler {line}\n# {good}\n", status=3)
    assert "stdin:2: " in done.stderr
    assert cause in done.stderr
    assert records(done.stdout) == [record()]


def test_an_operation_that_is_not_read_is_named_whatever_the_program_is_called():
    lines = "".join(f"$CK grouped_conv_fwd{fused} 0 3 0 1 2 0 1 {SIZES}\n" for fused in ("", "_clamp"))
    assert "stdin:2: convrig does not read the operation" in convrig("convert", "-", stdin=lines, status=3).stderr


def test_prose_that_names_an_operation_is_no_command():
    prose = "ckProfiler grouped_conv_fwd is 2 times slower than\ngrouped_conv_bwd_data\nckProfiler converts 3 layouts\n"
    prose += "conv1_time 1 2 3 4 5 6 7 8 9 10\n"
    assert records(convrig("convert", "-", stdin=f"{prose}grouped_conv_fwd 0 3 0 1 2 0 1 {SIZES}\n").stdout) == [
        record()
    ]


def test_configurations_that_lower_alike_are_merged_under_the_lowest_rank():
    transposed = record(transposed=True, c=6, k=4, output_pad=[0, 0], priority_rank=7)
    source = jsonl(transposed, record(dir="bwd_data", priority_rank=3), record())
    found = json.loads(convrig("convert", "-", "--to", "ck-json", stdin=source).stdout)
    ranks = [(entry["operation_type"], entry["metadata"]["priority_rank"]) for entry in found]
    assert ranks == [("grouped_conv_bwd_data", 3), ("grouped_conv_fwd", 2)]


def test_a_dataset_says_what_it_drops_once():
    done = written(record(dtype="f16", groups=2, count=2), "--training", to="ck-dataset")
    assert done.stdout.splitlines()[3:] == ["2,2,2,3,2,3,3,8,8,8,8,1,1,1,1,1,1,1,1,convrig_2D"]
    assert [done.stderr.count(f"no place for {loss}") for loss in ("dtypes", "directions", "counts")] == [1, 1, 1]


def test_a_datasets_columns_go_by_name_where_there_is_a_header():
    header, row = (line.split(",") for line in written(record(), to="ck-dataset").stdout.splitlines()[2:])
    moved = ",".join(reversed(header)) + "\n" + ",".join(reversed(row)) + "\n"
    assert records(convrig("convert", "-", stdin=moved).stdout) == [record()]


def test_a_1d_dataset_row_uses_the_h_columns():
    row = "1,1,2,6,4,3,9,8,9,8,9,1,9,1,9,1,9,1,9,name\n"
    assert records(convrig("convert", "-", stdin=row).stdout) == [record(input=[8])]


def test_direction_flags_set_a_shape_csvs_direction():
    table = "Command\nconv -n 2 -c 4 -H 8 -W 8 -k 6 -p 1 -q 1 -F 1\nbnorm -n 1\nconv -n 5 -F 1\n"
    done = convrig("convert", "-", "--bwd-data-only", "--bwd-weight-only", "--end", 1, stdin=table)
    assert records(done.stdout) == [record(dir="bwd_data"), record(dir="bwd_weight")]


def test_a_dataset_of_totals_says_so_itself():
    text = written(record(groups=2), "--write-total-channels", to="ck-dataset").stdout
    assert records(convrig("convert", "-", stdin=text).stdout) == [record(groups=2)]


def test_a_dataset_row_that_does_not_add_up():
    text = written(record(), to="ck-dataset").stdout
    assert "only 20 columns" in convrig("convert", "-", stdin=text.replace("2,1,2,", "2,1,2,2,"), status=2).stderr
    assert "contradict" in convrig("convert", "-", stdin=text.replace("8,8,8,8", "8,8,9,9")).stderr
