"""benchdnn's files, the logs of oneDNN and cuDNN, and MIOpen's databases."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from support import BUILD, ROOT, convrig, jsonl, record, records, rows

FOLDER = ROOT / "tests" / "data" / "formats"
SMALL = "ic4oc6_ih8kh3ph1"


def read(text, *flags, status=0):
    return convrig("convert", "-", *flags, stdin=text + "\n", status=status)


@pytest.mark.parametrize(
    ("line", "wanted"),
    [
        ("ic4oc6iw8kw3pw1", [record(input=[8])]),
        ("ic4oc6id8kd3pd1", [record(input=[8, 8, 8])]),
        ("ic4oc6ih8iw8kh3kw3ph1pw1sh2dw1", [record(stride=[2, 1], dilation=[1, 2])]),
        ("ic4oc6ih8oh4kh3sh2ph0", [record(stride=[2, 2], pad_begin=[0, 0])]),
        ("ic4oc6ih8oh8kh3", [record()]),
        (f'{SMALL}n"a*5&b"', [record(count=6)]),
        (f"--attr-post-ops=,relu --skip-impl=a,b --mb=0,5 {SMALL}", [record(count=2), record(n=5, count=2)]),
        (f"--dir=fwd_i,BWD_D --cfg=u8s8f32 {SMALL}", [record(dtype="i8"), record(dir="bwd_data")]),
        (
            f"--attr-fpmath=tf32 --stag=nhwc --dtag=abx {SMALL}",
            [record(dtype="tf32", layout="nhwc", out_layout="nchw")],
        ),
        (f"--dt=f16 --dt= --dtag=axb {SMALL}", [record()]),
        ("ic4oc6_\\\nih8kh3ph1 # mb9ic1oc1ih1kh1", [record()]),
        (f"$ ./benchdnn --deconv --mode=P {SMALL} | tee log", [record(transposed=True, output_pad=[0, 0])]),
        (f"cd b && ./benchdnn --dt=f16 {SMALL} && ./benchdnn {SMALL} || exit", [record(dtype="f16"), record()]),
        (f"./benchdnn --mb=5 {SMALL} > a.log; ./benchdnn {SMALL}; echo done", [record(n=5), record()]),
        (f"./benchdnn --deconv {SMALL}\n./benchdnn {SMALL}", [record(transposed=True, output_pad=[0, 0]), record()]),
        (f'./benchdnn --mb=5 {SMALL};./benchdnn {SMALL}n"a;b"&&./benchdnn {SMALL}', [record(n=5), record(count=2)]),
        (f"$ ./benchdnn --conv \\\n> {SMALL} > {SMALL}.log", [record()]),
        (f"./benchdnn --conv {SMALL} > {SMALL}", [record()]),
        (f"echo {SMALL}; mkdir -p mb32 && ./benchdnn --dt=f16 {SMALL} > ic3_results", [record(dtype="f16")]),
        (f"./benchdnn --matmul 1x2:2x3\n./benchdnn {SMALL}", [record()]),
        (f"0:PASSED __REPRO: --conv --dt=bf16 {SMALL}\ntests:1 passed:1", [record(dtype="bf16")]),
    ],
)
def test_benchdnn_lines(line, wanted):
    assert records(read(line).stdout) == wanted


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("ic4ih8kh3", "lacks oc"),
        ("ic4oc6id8kd3ih8kh3", "needs both h and w"),
        ("ic4oc6ih8oh2kh3ph0", "negative padding"),
        ("ic4oc6ih8kh3xy1", "no key 'xy'"),
        ("--dri=BWD_D", "no option '--dri'"),
        ("--batch=absent", "'absent' is neither beside"),
        (f"--dt=s4 {SMALL}", "cannot state the type 's4'"),
    ],
)
def test_bad_benchdnn_lines(line, cause):
    done = read(f"{SMALL}\n{line}", status=3)
    assert "stdin:2: " in done.stderr
    assert cause in done.stderr


@pytest.mark.parametrize(("name", "warns"), [('"', True), ('"a*2"', False)])
def test_a_file_cut_off_at_a_descriptors_name_gets_a_warning(tmp_path, name, warns):
    (tmp_path / "batch").write_text(f"--reset\n{SMALL}n{name}")
    assert ("has no line end" in convrig("convert", tmp_path / "batch").stderr) == warns


def test_a_descriptor_is_read_whatever_the_program_is_called():
    assert records(read(f"cd tests/benchdnn && $BENCH --conv {SMALL}", status=3).stdout) == [record()]


def test_options_hold_into_and_out_of_includes(tmp_path):
    (tmp_path / "outer").write_text(f"--dt=f16 --batch=inner {SMALL}\n")
    (tmp_path / "inner").write_text(f"{SMALL} --dir=BWD_W\n")
    found = rows(convrig("convert", tmp_path / "outer", "--origin").stdout)
    assert [(row["dir"], row["dtype"], row["origin"]) for row in found] == [
        ("fwd", "f16", f"{tmp_path}/inner:1"),
        ("bwd_weight", "f16", f"{tmp_path}/outer:1"),
    ]


@pytest.mark.parametrize(
    ("files", "copies", "last", "cause"),
    [(3, 1, "--batch=0", "in a cycle"), (40, 1, SMALL, "limit of 32"), (30, 2, SMALL, "limit of 10000 files")],
)
def test_runaway_includes(files, copies, last, cause, tmp_path):
    for i in range(files):
        (tmp_path / str(i)).write_text(f"{SMALL}\n" + f"--batch={i + 1}\n" * copies)
    (tmp_path / str(files)).write_text(last + "\n")
    assert cause in convrig("convert", tmp_path / "0", status=3).stderr


def test_a_benchdnn_file_is_for_one_driver():
    transposed = record(transposed=True, stride=[2, 2], output_pad=[1, 1])
    alone = convrig("convert", "-", "--to", "benchdnn", stdin=jsonl(transposed)).stdout
    assert records(read(alone).stdout) == [transposed]
    mixed = convrig("convert", "-", "--to", "benchdnn", stdin=jsonl(record(), transposed))
    assert "transposed layers" in mixed.stderr
    mirror = record(dir="bwd_data", c=6, k=4, input=[16, 16], stride=[2, 2])
    assert records(read(mixed.stdout).stdout) == [record(), mirror]


@pytest.mark.parametrize(
    ("folder", "observed"),
    [
        ("onednn-log", [(12.5, "jit:avx2"), (250, "ocl:ref")]),
        ("cudnn-log", [(None, "eng28_k2=1_k3=0"), (None, "eng19")]),
        ("miopen-db", [(12.5, "ConvWinoFuryRxS<2-3>"), (250, "GemmWrwUniversal")]),
    ],
)
def test_times_and_kernels_are_kept(folder, observed):
    found = rows(convrig("convert", FOLDER / folder).stdout)
    assert [(row.get("observed_us"), row["observed_kernel"]) for row in found] == observed


def test_a_slow_first_call_does_not_set_the_time():
    line = (FOLDER / "onednn-log" / "layers.log").read_text().splitlines()[2].removesuffix("0.0125")
    (found,) = rows(read("\n".join(line + time for time in ["900", *["0.2", "0.3", "0.4"] * 2000])).stdout)
    assert (found["count"], found["observed_us"]) == (6001, 300)


def test_a_log_from_the_onednn_in_pytorch():
    script = "import torch; torch.nn.Conv2d(4, 6, 3, padding=1)(torch.ones(2, 4, 8, 8)).sum().backward()"
    log = subprocess.check_output([sys.executable, "-c", script], env={**os.environ, "ONEDNN_VERBOSE": "2"}, text=True)
    found = [{**row, "layout": "nchw", "out_layout": None} for row in records(read(log).stdout)]
    assert found == [record(out_layout=None), record(dir="bwd_weight", out_layout=None)]


@pytest.mark.parametrize(
    ("key", "wanted"),
    [
        ("4-8-8-3x3-6-8-8-2-1x1-1x1-1x1-0-NCHW-FP32-F_cxTF32_si_256-64-8-1", record(dtype="tf32")),
        ("4-8-8-3x3-6-8-8-2-1x1-1x1-1x1-0-NCHW-INT8INT8INT32-F", record(dtype="i8")),
        ("6-8-8-3x3-4-8-8-2-1x1-1x1-1x1-0-NHWC-NCHW-NCHW-FP32-B", record(dir="bwd_data", out_layout="nhwc")),
        (
            "2x6x6x8x1x3x3x1x4x2x0x1x0x1x1x0x1x1x0x0x1xNCHWxFP32xB",
            record(dir="bwd_data", pad_begin=[0, 1], pad_end=[0, 1]),
        ),
    ],
)
def test_database_keys(key, wanted):
    assert rows(read(f"{key}=ConvOclDirectFwd:16,16,32").stdout) == [wanted]


@pytest.mark.parametrize(
    ("key", "cause"),
    [
        (
            "128-10-10-3x3-256-5-5-100-0x0-2x2-1x1-0-NCHW-FP32-F",
            "states an output of 5x5, but its sizes and pads give 4x4",
        ),
        ("2x6x4x4x1x3x3x1x4x2x1x1x0x2x2x0x1x1x0x0x1xNCHWxFP32xW", "does not hold the input size"),
    ],
)
def test_keys_that_fix_no_problem(key, cause):
    assert cause in read(f"{key}=", status=2).stderr


def cudnn_blocks():
    return (FOLDER / "cudnn-log" / "layers.log").read_text().split("\n\n")


def test_cudnns_tf32_flag():
    allowed = read(cudnn_blocks()[0].replace("val=false", "val=true"))
    assert records(allowed.stdout) == [record(dtype="tf32")]
    assert "allow_tf32=False" in allowed.stderr
    assert "allow_tf32=False" not in read(cudnn_blocks()[0]).stderr


def kernel_with_knobs(knobs):
    lines = "".join(f"i!         CUDNN_KNOB_TYPE_{knob}: type=int; val={value};\n" for knob, value in knobs.items())
    log = re.sub(r"(.*CUDNN_KNOB_TYPE_.*\n)+", lines, cudnn_blocks()[0])
    return rows(read(log).stdout)[0]["observed_kernel"]


def test_the_newest_knobs_are_named_by_number_as_the_back_end_names_them():
    assert kernel_with_knobs({"SWAP_AB": 1, "OUTPUT_TMA_ENABLE": 0, "INPUT_TMA_ENABLE": 1}) == "eng28_k43=1_k44=1_k45=0"


def test_every_knob_has_its_number_in_the_installed_header():
    folder = re.search(r"^CUDNN_INCLUDE_DIR:\w+=(/.*)", (BUILD / "CMakeCache.txt").read_text(), re.M)
    if not folder:
        pytest.skip("built without cuDNN")
    header = Path(folder[1], "cudnn_graph.h").read_text()
    knobs = dict(re.findall(r"^ +CUDNN_KNOB_TYPE_(?!COUNTS)(\w+)[^=\n]*= *(\d+)", header, re.M))
    assert len(knobs) > 25
    assert kernel_with_knobs(knobs) == "eng28" + "".join(f"_k{number}={number}" for number in knobs.values())


def test_cudnn_calls_of_two_threads_interleave():
    other, graph, execution = cudnn_blocks()
    found = records(read("\n".join([graph, other, execution, other])).stdout)
    assert [(row["dir"], row["count"]) for row in found] == [("fwd", 2), ("bwd_weight", 1)]


def test_cudnns_older_api_counts_only_where_no_execution_is_logged():
    execution = cudnn_blocks()[0]
    lines = execution.replace("cudnnBackendExecuteInternal", "cudnnConvolutionForward").splitlines()
    older = "\n".join(lines[:1] + lines[3:])
    assert records(read(older).stdout) == records(read(f"{older}\n{execution}").stdout) == [record()]


def test_a_log_of_two_libraries_names_the_other():
    text = (FOLDER / "cudnn-log" / "layers.log").read_text() + (FOLDER / "onednn-log" / "layers.log").read_text()
    assert "give --from onednn-log" in read(text).stderr


def test_descriptors_under_a_refused_option_are_left_out():
    done = read(f"--dir=BWD_X {SMALL} --dir=BWD_D --stag=nhwx {SMALL} --stag=NHWC {SMALL}", status=3)
    assert records(done.stdout) == [record(dir="bwd_data", layout="nhwc")]


def test_a_name_that_decides_for_deconv_is_reported(tmp_path):
    (tmp_path / "no_deconv").write_text(SMALL + "\n")
    assert "its path says deconv" in convrig("convert", tmp_path / "no_deconv").stderr


def test_onednn_records_that_run_together():
    text = (FOLDER / "onednn-log" / "layers.log").read_text()
    assert read(text.replace("\n", "")).stdout == read(text).stdout
