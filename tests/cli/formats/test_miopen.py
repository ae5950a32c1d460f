import gzip

import pytest

from support import SHARED, convrig, jsonl, needs_shared, record, records

SMALL = "conv -n 2 -c 4 -H 8 -W 8 -k 6 -y 3 -x 3 -p 1 -q 1 -u 1 -v 1 -l 1 -j 1"
EXECUTION = "MIOpen(HIP): Command [LogCmdConvolution] ./bin/MIOpenDriver "
FIND = "MIOpen(HIP): Command [LogCmdFindConvolution] ./bin/MIOpenDriver "
SAMPLES = sorted(SHARED.glob("data/miopen/l*/*.expected.jsonl"))


def read(text, *flags, status=0):
    return records(convrig("convert", "-", *flags, stdin=text, status=status).stdout)


@needs_shared
@pytest.mark.parametrize("expected", SAMPLES, ids=lambda path: path.name)
def test_real_lists_and_logs(expected):
    source = str(expected).removesuffix(".expected.jsonl")
    assert convrig("convert", source, status=0 if expected.stat().st_size else 2).stdout == expected.read_text()


def test_defaults_are_the_drivers():
    defaults = {"n": 100, "c": 3, "k": 32, "input": [32, 32], "pad_begin": [0, 0], "pad_end": [0, 0]}
    assert read("MIOpenDriver conv\n") == [record(dir=d, **defaults) for d in ("fwd", "bwd_data", "bwd_weight")]


@pytest.mark.parametrize(
    ("flags", "changes"),
    [
        ("-n 9 --batchsize 5.", {"n": 5}),
        ("-g 0", {}),
        ("-M 0", {"dtype": "tf32"}),
        ("--out_layout nhwc", {"out_layout": "nhwc"}),
        ("-out_layout NHWC", {}),
        ("-I NHWC", {"layout": "nhwc", "filter_layout": "nchw", "out_layout": "nchw"}),
        ("--conv_stride_0 2 --conv_stride_d 0", {"stride": [2, 1]}),
        ("-z valid", {"pad_begin": [0, 0], "pad_end": [0, 0]}),
        ("-z valid -l 2", {"dilation": [2, 1]}),
        (
            "-z same -H 224 -y 7 -u 2",
            {"input": [224, 8], "filter": [7, 3], "stride": [2, 1], "pad_begin": [2, 1], "pad_end": [2, 1]},
        ),
        ("-Y 1", {}),
        ("-m trans -u 2 -Y 1 -g 2", {"transposed": True, "stride": [2, 1], "output_pad": [1, 0], "groups": 2}),
        ("-_ 3 -\\! 5 '-@' 3 -$ 1 -# 2", {"input": [5, 8, 8], "stride": [2, 1, 1]}),
        ("-S -1 -& 0 -i 5 -V 0 2>&1 | tee log", {}),
        ("-k 8; echo done", {"k": 8}),
        ("# -k 8", {}),
        ("\\\n  -k 8", {"k": 8}),
    ],
)
def test_flags(flags, changes):
    assert read(f"$ srun -n 8 -c 4 ./bin/MIOpenDriver {SMALL} -F 1 {flags}\n") == [record(**changes)]


@pytest.mark.parametrize(
    ("bits", "directions"), [(3, "fwd bwd_data"), (5, "fwd bwd_weight"), (6, "bwd_data bwd_weight")]
)
def test_direction_bits(bits, directions):
    assert [problem["dir"] for problem in read(f"{SMALL} -F {bits}\n")] == directions.split()


@pytest.mark.parametrize(
    "prefix",
    [
        EXECUTION,
        "MIOpen(OpenCL): Command [LogCmdConvolution] MIOpenDriver.exe ",
        "MIOpen: Command [LogCmdConvolution] ./bin/MIOpenDriver ",
        "host 12345 MIOpen(HIP)   6.425 (2026-01-01 10:00): Command [LogCmdConvolution] ./bin/MIOpenDriver ",
        " 50%|##  | 1/2\r 51%|##  | 1/2MIOpen(HIP): Command [miopenConvolutionForward] ./bin/MIOpenDriver ",
    ],
)
def test_execution_lines_outrank_typed_commands_and_searches(prefix):
    command = f"{SMALL} -m conv -g 1 -F 1 -t 1\n"
    assert read(command * 5 + (FIND + command) * 4 + (prefix + command) * 2) == [record(count=2)]


def test_counts_without_execution_lines():
    command = f"{SMALL} -F 1\n"
    assert read((FIND + command) * 3) == [record(count=1)]
    assert read(f"MIOpenDriver {command}" * 3) == [record(count=3)]
    assert read(f"$ ./bin/MIOpenDriver {command}MIOpenDriver: {command}") == [record(count=1)]


def test_a_logged_transposed_layer_has_k_per_group():
    assert read(f"{EXECUTION}{SMALL} -m trans -g 2 -F 1 -t 1\n")[0]["k"] == 12
    assert "ROCm 5.7" in convrig("convert", f"{EXECUTION}{SMALL} -k 4 -m trans -g 1 -F 1 -t 1").stderr


def test_other_operations_are_passed_over():
    others = "./bin/MIOpenDriver bnorm -n 1 -c 2 -m 1\n./bin/MIOpenDriver CBAInfer -F 4 -n 1 -m conv -g 1\n"
    assert read(f"{others}{SMALL} -F 1\n") == [record()]
    assert "other or fused operations" in convrig("convert", "-", stdin=others, status=2).stderr


@pytest.mark.parametrize(
    "text",
    [
        f"MIOpenDriver {SMALL} -F 1 && ./bin/MIOpenDriver {SMALL} -F 2",
        f"{SMALL} -F 1; {SMALL} -F 2",
        f'["{SMALL} -F 1", "{SMALL} -F 2"]',
        f"{EXECUTION}{SMALL} -m conv -F 1 -t 1{EXECUTION}{SMALL} -m conv -F 2 -t 1",
        f"{SMALL}\n  -F 1\n{SMALL} -k 9\n--out_channels 6\n-F 2\n-rw-r--r-- 1 root",
        f"2026-01-01T00:00:00.0000000Z {SMALL}\n2026-01-01T00:00:00.0000000Z   -F 1\n{SMALL}\n\x1b[1m-F 2\x1b[0m",
        f"2026-01-01T00:00:00.000000Z 01O {SMALL}\n2026-01-01T00:00:00.000000Z 01O -F 1\n{SMALL} -F 2",
        f"# MIOpenDriver {SMALL} \\\n#   -F 1\n{SMALL} -F 2\n# -k 9",
        f"> > {SMALL}\n> > -F 1\n$ MIOpenDriver {SMALL} \\\n> -F 2 \\\n> out.txt",
        f"{SMALL} `\n  -k 6 `\n  -F 1\nRun `{SMALL} -F 2`\nand wait",
        f"Usage: `MIOpenDriver conv` takes flags\n{SMALL} 2>&1 -F 1\n{SMALL} > out.txt -F 2 > log; echo -k 9",
    ],
)
def test_commands_that_share_or_span_lines(text):
    assert read(text + "\n") == [record(), record(dir="bwd_data")]


def test_a_command_without_flags_may_be_prose():
    assert "stdin:1: the command has no flags" in convrig("convert", "-", stdin="Run MIOpenDriver conv\n").stderr


def test_the_first_command_may_come_late():
    noise = "epoch 1: the loss is fine\n" * 50_000
    done = convrig("convert", "-", "--origin", stdin=f"{noise}{SMALL} -F 1\n")
    assert '"origin":"stdin:50001"' in done.stdout


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (f"{SMALL} -k", "-k (--out_channels) has no value"),
        (f"{SMALL} -k -g 1", "-k (--out_channels) has no value"),
        (f"{SMALL} -n 0", "batch size is 0"),
        (f"{SMALL} -H -3", "input size is -3"),
        (f"{SMALL} -u 0 -z same", "stride is 0"),
        (f"{SMALL} -g 4", "4 groups do not divide"),
        (f"{SMALL} -y 11", "larger than its padded input"),
        (f"{SMALL} -n 99999999999999999999", "overflows"),
        (f"{SMALL} -n 2000000000 -c 2000000000", "overflow"),
        (f"{SMALL} -F $X", "'$X', which is not an integer"),
        (f"{SMALL} -F 8", "-F (--forw) is 8"),
        (f"{SMALL} --batchsize=3", "no flag '--batchsize=3'"),
        (f"{SMALL} oops -k 9", "expected a flag, found 'oops'"),
        (f"{SMALL} $FLAGS", "expected a flag, found '$FLAGS'"),
        (f"{SMALL} ...", "expected a flag, found '...'"),
        (f"{SMALL} \u2013in_layout NHWC", "expected a flag"),
        (f"{SMALL} -I GNC01 -g 2", "cannot state the layout GNC01"),
        ("convfp8_bf8 -n 1", "'convfp8_bf8' is no convolution"),
        (f"{SMALL} -I NDHWC", "a 2D convolution takes"),
        (f"{SMALL} -Z 1 -L 4", "channel-blocked"),
        (f"{SMALL} -m trans -Y 1", "less than the stride"),
        ("MIOpenDriver convfp64 -n 1", "'convfp64' is no convolution"),
        (f"{EXECUTION}conv -n 2 -c 4 -H 8", "cut off"),
    ],
)
def test_a_bad_line_is_named_and_its_neighbours_are_kept(line, cause, tmp_path):
    source = tmp_path / "list.txt"
    source.write_text(f"{SMALL} -F 1\n{line}\n{SMALL} -F 2\n")
    done = convrig("convert", source, status=3)
    assert f"{source}:2: " in done.stderr
    assert cause in done.stderr
    assert records(done.stdout) == [record(), record(dir="bwd_data")]


@pytest.mark.parametrize(
    ("content", "cause"), [(b"", "is empty"), (bytes(range(256)) * 40, "binary file"), (b"hello\n", "no convolution")]
)
def test_a_file_without_commands(content, cause, tmp_path):
    (tmp_path / "file").write_bytes(content)
    assert cause in convrig("convert", tmp_path / "file", status=2).stderr


def test_a_packed_log_that_is_cut_off_keeps_its_whole_lines(tmp_path):
    packed = gzip.compress("".join(f"{SMALL} -F 1 -n {n}\n" for n in range(1, 3000)).encode())
    (tmp_path / "log").write_bytes(packed[: len(packed) // 2])
    done = convrig("convert", tmp_path / "log", status=3)
    found = records(done.stdout)
    assert "cut off" in done.stderr
    assert len(found) > 1000
    assert found == [record(n=n + 1) for n in range(len(found))]


def test_written_commands_read_back():
    problems = [
        record(dtype="tf32", dir="bwd_weight"),
        record(dtype="bf16", layout="nhwc", input=[4, 5, 6], dilation=[1, 2, 1]),
        record(dtype="f16", out_layout="nhwc", groups=2, dir="bwd_data"),
        record(transposed=True, stride=[2, 3], output_pad=[1, 2]),
    ]
    assert read(convrig("convert", "-", "--to", "miopen", stdin=jsonl(*problems)).stdout) == problems


def test_the_writer_names_what_it_cannot_state():
    problems = [
        record(dtype="f64"),
        record(pad_end=[2, 2]),
        record(layout="gnhwc", groups=2),
        record(input=[9], count=2),
    ]
    done = convrig("convert", "-", "--to", "miopen", stdin=jsonl(*problems), status=3)
    for cause in ("stdin:1: fwd f64", "no asymmetric padding", "no gnhwc", "no place for counts"):
        assert cause in done.stderr
    assert read(done.stdout) == [record(input=[1, 9], filter=[1, 3], pad_begin=[0, 1], pad_end=[0, 1])]


def test_a_repeated_log_line_does_each_time_what_it_did_the_first():
    good, bad, other = f"{SMALL} -m conv -g 1 -F 1 -t 1", f"{SMALL} -m conv -g 4 -F 1 -t 1", "bnorm -n 1 -t 1"
    log = "".join(f"{EXECUTION}{command}\n" for command in (good, bad, other, good + EXECUTION + good)) * 3
    done = convrig("convert", "-", stdin=log, status=3)
    assert (records(done.stdout), done.stderr.count("left out:")) == ([record(count=9)], 3)
    assert read(log, "--start", 3, "--end", 5) == [record(count=3)]
