"""Text as people paste it: decorated, wrapped, and among prose."""

import os
import random
import textwrap

import pytest

from support import ROOT, SHARED, convrig, record, records

FOLDER = ROOT / "tests" / "data" / "formats"
OURS = [*FOLDER.glob("*/layers*"), FOLDER / "torch-layers" / "printed.txt"]
REAL = [path.with_name(path.name.removesuffix(".expected.jsonl")) for path in SHARED.glob("cases/pasted/*.jsonl")]
TRIES = int(os.environ.get("CONVRIG_PASTE_TRIES", "25"))
MARGINS = [
    *("", "", "> ", "> > ", ">> ", "    ", "[rank3]: ", "[1,0]<stderr>:", "2: ", "(Worker pid=77) ", "train-1  | "),
    *("2026-01-31T10:00:00.1234567Z ", "> [2026-01-31 10:00:00,123 INFO] ", "E0131 10:00:00.1 77 run.cc:9] "),
    *("Jan  3 10:00:00 box run[77]: ", "&gt; "),
]
ABOVE = ["", "", "This is slow for us:", "me@box:~/work$ cat it", "(venv) [me@box work]$ ./run.sh", "### Steps"]
BELOW = ["", "", "$ ", "\nThanks!", "\nWith -n 4 it is fine.", "\n-- \nA signature"]
CONV = "conv -n 2 -c 4 -H 8 -W 8 -k 6 -p 1 -q 1"
SIZES = "ic4oc6_ih8kh3ph1"


def read(text, *flags, status=0):
    return convrig("convert", "-", *flags, stdin=text + "\n", status=status)


def wrapped(lines, choose):
    width = choose.randint(40, 130)
    style = choose.choice(["as it is", "mail", "terminal"])
    for line in lines:
        if style == "as it is" or len(line) <= width:
            yield line
        elif style == "mail":
            yield from textwrap.wrap(
                line, width, break_long_words=False, break_on_hyphens=False, expand_tabs=False, replace_whitespace=False
            )
        else:
            yield from (line[start : start + width] for start in range(0, len(line), width))


def pasted(text, choose):
    """Returns the text, and whether it was wrapped."""
    lines = list(wrapped(text.splitlines(), choose))
    is_wrapped = len(lines) > len(text.splitlines())
    if "```" not in text and choose.random() < 0.4:
        lines = [choose.choice(["```", "```text", "~~~"]), *lines, "```"]
    margin = choose.choice(MARGINS)
    return "\n".join([choose.choice(ABOVE), *(margin + line for line in lines), choose.choice(BELOW)]), is_wrapped


@pytest.mark.parametrize("source", sorted(OURS) + sorted(REAL), ids=lambda path: f"{path.parent.name}/{path.name}")
def test_decoration_changes_nothing_and_wrapping_gives_no_other_problem(source):
    def problems(done):
        return [{**found, "count": 0} for found in records(done.stdout)]

    text = source.read_text()
    clean = read(text, status=(0, 2))
    for seed in range(TRIES):
        changed, is_wrapped = pasted(text, random.Random(seed))
        done = read(changed, status=(0, 2, 3) if is_wrapped else clean.returncode)
        if done.returncode == 0:
            assert records(done.stdout) == records(clean.stdout), changed
        assert all(found in problems(clean) for found in problems(done)), changed


def test_a_command_broken_at_any_place():
    command = (
        "./bin/MIOpenDriver convfp16 -n 12 -c 40 -H 136 -W 24 --in_layout NHWC -f NHWC -O NHWC -m conv -g 2 -F 2 -t 1"
    )
    places = range(1, len(command))
    done = read("\n\n".join(f"{command[:place]}\n{command[place:]}" for place in places))
    assert records(done.stdout) == [{**records(read(command).stdout)[0], "count": len(places)}]


def test_a_number_that_may_be_broken_is_refused():
    assert "stdin:1: it may be wrapped" in read(f"{CONV} -F 1 -n 1\n6", status=2).stderr
    assert "stdin:1: it may be wrapped" in read(f"{SIZES}sh1\n2", status=2).stderr
    assert records(read(f"{CONV} -F 1\n6").stdout) == [record()]


@pytest.mark.parametrize(
    "text",
    [
        f"{CONV}\n\n-u 2 -v 2 -F 1",
        f"{CONV} -F 1\n\n--in_layout NHWC",
        f'command = ("{CONV} "\n    "-u 2 -v 2 -F 1")',
        f"`{CONV}`\n`-u 2 -v 2 -F 1`",
        f"`{CONV}`\n-u 2 -v 2 -F 1",
        f"{CONV}  <-- slow\n-u 2 -v 2 -F 1",
        f"// {CONV}\n// -u 2 -v 2 -F 1",
        f"job 7 at 10:00 says: {CONV}\njob 7 at 10:01 says: -u 2 -v 2 -F 1",
        f"\u2502 {CONV} \u2502\n\u2502 -u 2 -v 2 -F 1 \u2502",
        f"{CONV}\n\u2013u 2 \u2013v 2 \u2013F 1",
    ],
)
def test_a_command_whose_flags_go_on_behind_anything_else_is_refused(text):
    done = read(f"{CONV} -F 1\n{text}", status=3)
    assert "stdin:2: it may go on with the flags on line" in done.stderr
    assert records(done.stdout) == [record()]


@pytest.mark.parametrize(
    "text", [f"&gt; {CONV}\n&gt; -F 1", f"{CONV}<br>-F&nbsp;1", f"| cmd | ms |\n|-|-|\n| {CONV} <br /> -F 1 | 3 |"]
)
def test_a_command_that_is_wrapped_in_html(text):
    assert records(read(text).stdout) == [record()]


@pytest.mark.parametrize(
    "text",
    [
        f"{CONV} -F 1\n\nWith -g 2 it is fine",
        f"{CONV} -F 1\n\nI also tried -V 0 -i 100",
        f"{CONV} -F 1\nbnormfp16 -n 2 -c 4 -H 8 -W 8 -y 1",
        f"#was: {CONV} -F 2\n## e.g. {CONV} -F 4\n// or {CONV} -F 2\n#1 {CONV} -F 1",
        f"<!-- Example: {CONV} -F 2 -->\n{CONV} -F 1",
        f"{CONV} -F 1    -8.40 (-14.0%) 60.1 => 51.7",
        f"- **MIOpenDriver {CONV} -F 1**",
        f"We ran {CONV} -F 1, and it hung.",
        f"{CONV} -F 1\n-n 4 is fine, though",
        f"{CONV} -F 1\nWith -n 4 it is fine",
        f"{CONV} -F 1 # was {CONV} -F 2",
        f"# for example: {CONV} -F 2\n# MIOpenDriver {CONV} -F 1",
        f"# Made from MIOpenDriver {CONV} -F 2\n# Commands\nShape,ms\n{CONV} -F 1,0.5",
        f"|time|what|\n|-|-|\n|3 ms|{CONV} -F 1|",
        f"The shape {SIZES} is slow.",
        f"./benchdnn --conv {SIZES}  <-- 3 times as slow",
        f"Try `--mode=P` or `--dt=f16`.\n```\n{SIZES}\n```",
        "ckProfiler grouped_conv_fwd 0 3 0 2 1 0 1 2 1 2 6 4 3 3 8 8 1 1 1 1 1 1 1 1 is slow",
    ],
)
def test_remarks_and_comments_are_no_part_of_a_command(text):
    assert records(read(text).stdout) == [record()]


@pytest.mark.parametrize(
    "text",
    [
        f"COUNT\tDriver command\n1,200\t{CONV} -F 1",
        f"| Config | Count |\n|---|---|\n| `{CONV} -F 1` | 1200 |",
        f"Count    Driver command\n 1200    ./bin/MIOpenDriver {CONV} -F 1",
        f"Count,Command\n1200,{CONV} -F\n1",
        f"Driver command      Count\n{CONV} -F 1    1200",
        f"Rank  Count  Time    Command\n1     1200   0.3 ms  {CONV} -F 1",
        f"Run `{CONV} -F 1`.\n\n| Count | Command |\n|-|-|\n| **1,199** | `{CONV} -F 1` |",
        f"$ {CONV} -F 1\nms,Count,Command\n0.3,1198,{CONV} -F 1\n\n7 {CONV} -F 1",
    ],
)
def test_a_count_column(text):
    assert records(read(text).stdout) == [record(count=1200)]


def test_a_count_that_is_not_read_is_named():
    assert "its count is unknown" in read(f"Rank  Count  Command\n1 12 {CONV} -F 1", status=2).stderr
    assert "put the line 'Count Command' above" in read(f"     12 {CONV} -F 1").stderr
    assert records(read(f"Count Command\n     12 {CONV} -F 1").stdout) == [record(count=12)]


@pytest.mark.parametrize(
    ("first", "second"),
    [("miopen", "benchdnn"), ("miopen", "hlo"), ("hlo", "stablehlo"), ("cudnn-graph", "torch-error")],
)
def test_a_second_format_in_one_text_is_named(first, second):
    text = "\n".join(min((FOLDER / name).glob("layers*")).read_text() for name in (first, second))
    assert f"is read as {first}; for its {second} lines, give --from {second}" in read(text).stderr


@pytest.mark.parametrize(
    ("flags", "changes"),
    [
        ("-I N01GC -f GN01C -O N01GC -g 2", {"layout": "nhwc", "groups": 2}),
        ("-I GN01C -f GN01C -O GN01C -g 2", {"layout": "gnhwc", "groups": 2}),
        ("-I GN01C -f GN01C -O GN01C", {"layout": "nhwc"}),
        ("-I NHWC -f NHCW -O NHWC -c 6 -g 6", {"layout": "nhwc", "c": 6, "groups": 6}),
        ("-I CHWN -n 1", {"n": 1}),
    ],
)
def test_layout_words(flags, changes):
    assert records(read(f"{CONV} -F 1 {flags}").stdout) == [record(**changes)]


def test_a_perf_db_key_that_allows_tf32():
    assert records(read("2x4x8x8x1x3x3x1x6x2x1x1x0x1x1x0x1x1x0x0x1xNCHWxFP32xFxTF32=a:b").stdout) == [
        record(dtype="tf32")
    ]


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        (f"create: --dt=f16 {SIZES}\nrun: --dt=f16 {SIZES}\nrun: --conv {SIZES}", [record(dtype="f16"), record()]),
        (f"./benchdnn {SIZES} {SIZES}\n" + f"run: {SIZES}\n0:PASSED __REPRO: {SIZES}\n" * 2, [record(count=2)]),
        (f"./benchdnn --mb=2,5 {SIZES}\n0:PASSED __REPRO: --conv {SIZES}", [record(), record(n=5)]),
        (
            f'perf,cpu,jit,"a,b*3",--conv --dt=u8:s8:u8 --attr-post-ops=relu {SIZES}n"a,b*3",1,2',
            [record(dtype="i8", count=3)],
        ),
        (f"perf,cpu,jit,,--matmul 2x3:3x4,1,2\nperf,cpu,jit,,--conv {SIZES},1,2", [record()]),
        (f"--dt=f32, \\\n   f16 --mb=2,\\\n  2\n{SIZES}", [record(count=2), record(dtype="f16", count=2)]),
        (f"./benchdnn --conv \\\n--dt=f16\\\n  {SIZES}", [record(dtype="f16")]),
        (
            f"a | b\n--|--\n<b>{SIZES}</b> | BWD_D\n{SIZES}<br>--dt=f16 | 3",
            [record(dir="bwd_data"), record(dtype="f16")],
        ),
        (f"```\n--dt=f16\n{SIZES}\n```\n```\n{SIZES}\n```", [record(dtype="f16"), record()]),
        (f"BWD_D\t{SIZES}\t0.3\nFWD_D\t{SIZES}\t0.2", [record(dir="bwd_data"), record()]),
        (
            f"0:FAILED __REPRO: {SIZES}\n= Failed cases summary =\n0:FAILED __REPRO: {SIZES}\ntests:1 passed:0\n" * 2,
            [record(count=2)],
        ),
        (f"{SIZES}pd0sd1dd0 ic4oc6iw8kw3pw1ph0", [record(), record(input=[8])]),
    ],
)
def test_benchdnn_as_it_is_pasted(text, wanted):
    assert records(read(text).stdout) == wanted


@pytest.mark.parametrize(
    ("log", "cure"),
    [
        ("MIOpen(HIP): Warning [IsEnoughWorkspace] Solver <GemmFwdRest>", "MIOPEN_ENABLE_LOGGING_CMD=1"),
        ("onednn_verbose,info,cpu,runtime:OpenMP", "ONEDNN_VERBOSE=1"),
        ("onednn_verbose,create:cache_miss,cpu,convolution,jit", "ONEDNN_VERBOSE=1"),
        ("E! CuDNN (v91900 56) function cudnnBackendFinalize() called:", "CUDNN_LOGLEVEL_DBG=3"),
        ("RuntimeError: cuDNN error: CUDNN_STATUS_NOT_SUPPORTED", "CUDNN_LOGLEVEL_DBG=3"),
        ("XlaRuntimeError: UNKNOWN: Failed to determine best cudnn convolution algorithm", "--xla_dump_to"),
        ("[E:onnxruntime:, sequential_executor.cc:514] Non-zero status code", "enable_profiling"),
        ("(conv1): Conv2d(3, 64, kernel_size=(7, 7))", "needs its input's sizes"),
    ],
)
def test_a_log_without_convolutions_names_the_cure(log, cure):
    assert cure in read(log, status=2).stderr


def test_commands_say_more_than_the_keys_and_layers_far_above_them():
    above = (FOLDER / "miopen-keys" / "layers.log").read_text() + "Conv2d(3, 8, 3) (1, 3, 9, 9)\n" + "epoch\n" * 60_000
    assert records(read(f"{above}MIOpenDriver {CONV} -F 2").stdout) == [record(dir="bwd_data")]


@pytest.mark.parametrize(("whole", "split"), [('"strides": [432', '"stri\ndes": [432'), ("[432", "[4\n32")])
def test_wrapped_json_does_not_lose_a_layout(whole, split):
    done = read((FOLDER / "replay-ir" / "layers.json").read_text().replace(whole, split), status=(2, 3))
    assert all(found == record() for found in records(done.stdout))


def test_a_wrapped_perf_line():
    assert records(read(f"perf,cpu,jit,,--conv --dt=f16\n{SIZES},1,2").stdout) == [record(dtype="f16")]
    assert "may be wrapped" in read(f"perf,cpu,jit,,--conv --dt=\nf16 --mb=1\n{SIZES},1,2", status=2).stderr
