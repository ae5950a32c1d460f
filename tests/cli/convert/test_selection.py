import pytest

from support import convrig, jsonl, record, records, rows

SOURCE = jsonl(record(count=3), record(k=8), record(dir="bwd_data"), record(k=8), record(k=64, dir="bwd_weight"))


def selected(*flags, source=SOURCE):
    return records(convrig("convert", "-", *flags, stdin=source).stdout)


def test_start_and_end_count_lines_before_merging():
    assert selected("--start", 3, "--end", 4) == [record(dir="bwd_data"), record(k=8)]


def test_direction_flags_filter():
    assert selected("--fwd-only") == [record(count=3), record(k=8, count=2)]
    assert [problem["dir"] for problem in selected("--bwd-data-only", "--bwd-weight-only")] == [
        "bwd_data",
        "bwd_weight",
    ]


def test_dir_gives_each_layer_its_forward_count():
    expected = [record(count=3), record(k=8, count=2), record(k=64)]
    assert selected("--dir", "bwd_data") == [{**problem, "dir": "bwd_data"} for problem in expected]
    assert len(selected("--training")) == 9


def test_lists_multiply_and_replace_every_layout():
    source = jsonl(record(out_layout="nhwc"))
    found = selected("--batch-size", "1,4", "--precision", "fp16,bf16", "--layout", "nhwc", source=source)
    assert found == [record(n=n, dtype=dtype, layout="nhwc") for n in (1, 4) for dtype in ("f16", "bf16")]


def test_only_an_altered_problem_loses_its_observed_time():
    done = convrig("convert", "-", "--batch-size", "2,4", stdin=jsonl(record(observed_us=5.5)))
    assert [row.get("observed_us") for row in rows(done.stdout)] == [5.5, None]


def test_top_ranks_by_time_then_priority_then_work():
    source = jsonl(record(k=9), record(k=2, count=9), record(k=3, priority_rank=2), record(k=1, observed_us=1))
    assert [problem["k"] for problem in selected("--top", 3, source=source)] == [1, 3, 2]


def test_shards_hold_every_problem_once():
    source = jsonl(*(record(k=k) for k in range(1, 11)))
    shards = [[problem["k"] for problem in selected("--shard", f"{i}/3", source=source)] for i in (1, 2, 3)]
    assert sorted(sum(shards, [])) == list(range(1, 11))
    assert sorted(map(len, shards)) == [3, 3, 4]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--start", "0"], "at least 1"),
        (["--start", "9"], "only 5"),
        (["--shard", "4/3"], "I from 1 to N"),
        (["--dtype", "f17"], "expected one of"),
        (["--batch-size", "2,"], "not an integer"),
        (["--to", "yaml"], "no format"),
        (["--nonsense"], "--nonsense"),
    ],
)
def test_bad_usage(flags, cause):
    assert cause in convrig("convert", "-", *flags, stdin=SOURCE, status=2).stderr


def test_a_bad_record_is_named_and_unknown_keys_are_ignored():
    source = jsonl(record(mine={"a": [1]}), record(stride=[1]), record(n="many")) + '{"dir":\n'
    done = convrig("convert", "-", stdin=source, status=3)
    assert records(done.stdout) == [record()]
    for cause in ("stdin:2: stride has 1 value", "stdin:3: n is 'many'", "stdin:4: not valid JSON"):
        assert cause in done.stderr


def test_a_folder_is_read_in_name_order(tmp_path):
    (tmp_path / "b.jsonl").write_text(jsonl(record(k=2)))
    (tmp_path / "a.jsonl").write_text(jsonl(record(k=1)))
    (tmp_path / "notes.md").write_text("Not a workload.\n")
    assert records(convrig("convert", tmp_path).stdout) == [record(k=1), record(k=2)]


def test_any_tools_command_is_a_source_when_quoted():
    command = "ckProfiler grouped_conv_fwd 1 1 0 2 2 0 1 2 1 2 6 4 3 3 8 8 1 1 1 1 1 1 1 1"
    assert records(convrig("convert", command).stdout) == [record(dtype="f16", layout="nhwc")]


def test_top_among_variants_says_how_to_get_the_top_layers():
    assert "convrig convert SOURCE --top 2" in convrig("convert", "alexnet", "--layout", "nchw,nhwc", "--top", 2).stderr
    assert "--top" not in convrig("convert", "alexnet", "--layout", "nhwc,nhwc", "--top", 2).stderr


def test_a_filter_on_random_problems_says_how_to_get_them_all():
    done = convrig("convert", "--random", 10, "--fwd-only")
    assert f"only {len(done.stdout.splitlines())} of the 10 random problems are fwd" in done.stderr
    assert "give --dir fwd" in done.stderr
    assert [problem["dir"] for problem in records(convrig("convert", "--random", 10, "--dir", "fwd").stdout)] == [
        "fwd"
    ] * 10


def up_to(count):
    return ",".join(map(str, range(1, count + 1)))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (
            ("convert", "alexnet", "--batch-size", up_to(10000), "--batch-size", 1),
            "more values than the limit of 10000",
        ),
        (
            ("convert", "alexnet", "--height", up_to(400), "--width", up_to(400)),
            "160000 inputs, and the limit is 100000",
        ),
        (("capture", "alexnet", "--batch-size", up_to(400), "--channels", up_to(400)), "and the limit is 100000"),
        (
            ("convert", "--random", 101, "--batch-size", up_to(10000)),
            "1010000 problems of 101, and the limit is 1000000",
        ),
    ],
    ids=["list", "grid", "capture", "product"],
)
def test_lists_beyond_their_limits_are_refused(arguments, cause):
    assert cause in convrig(*arguments, status=2).stderr
