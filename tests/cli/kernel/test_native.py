"""The native kernels without a GPU: their text on an emulated one, and `convrig kernel`."""

import ctypes
import shutil
import subprocess
from pathlib import Path

import pytest
from native_support import KINDS, MODERN_KINDS, assert_all_exact, family_problems

from results import flowing, other, row, saved, wrong
from support import BUILD, convrig, jsonl, record, rows

without_gpu = pytest.mark.skipif(Path("/dev/nvidiactl").exists(), reason="a GPU would run the kernels")
DEPTHWISE = record(dtype="bf16", layout="nhwc", c=8, k=8, groups=8)


def run_emulated(problems, *flags, multiprocessors=132, status=0, probes="off"):
    plugin = ("--plugin", BUILD / "test-plugins" / "native_emulated.so", "--backend", "emulated", "--device", "cpu")
    # Emulation is slow, so only one test has the probes.
    env = {"CONVRIG_TEST_MULTIPROCESSORS": str(multiprocessors), "CONVRIG_PROBES": probes}
    done = convrig("run", "-", *plugin, "--format", "jsonl", *flags, stdin=jsonl(*problems), env=env, status=status)
    return rows(done.stdout)


# One multiprocessor gets large tiles and long pipelines, and many get split sums.
@pytest.mark.parametrize(("seed", "multiprocessors"), [(1, 1), (2, 6), (3, 132)])
def test_every_family_is_exact_in_every_direction_and_layout(seed, multiprocessors):
    found = run_emulated(family_problems(KINDS, seed, 1200), "--kernel", "default", multiprocessors=multiprocessors)
    assert_all_exact(found, KINDS)
    assert {one["kernel"].split("_")[0] for one in found} >= {"stem", "depthwise", "grouped", "unaligned", "pointwise"}


def test_thin_patch_dense_3d_and_tf32_layers_are_exact():
    found = run_emulated(family_problems(MODERN_KINDS, 1, 300, "--modern"), "--kernel", "default", multiprocessors=2)
    assert_all_exact(found, MODERN_KINDS)
    assert sum(one["kernel"].startswith("packed_") for one in found) >= 20


@pytest.mark.parametrize("layouts", [{"layout": "nchw"}, {"layout": "nhwc"}, {"layout": "nhwc", "out_layout": "nchw"}])
def test_depthwise_layers_in_3d_are_exact_on_the_tensor_cores(layouts):
    sizes = {"input": [3, 5, 77], "filter": [2, 3, 11], "dilation": [1, 2, 1], "pad_begin": [1, 2, 9]}
    layer = record(dtype="f16", c=3, k=3, groups=3, **layouts, **sizes)
    found = run_emulated([layer], "--training", "--kernel", "default", multiprocessors=6)
    assert_all_exact(found, 3)
    assert all(one["kernel"].startswith("toeplitz_") for one in found)


@pytest.mark.parametrize(
    "layer",
    [
        record(dtype="bf16", c=40, k=3, input=[3, 12, 42]),  # Its rows start anywhere in a vector.
        record(dtype="f16", layout="nhwc", c=24, k=4, input=[11, 37], dilation=[2, 1]),
        record(dtype="tf32", c=20, k=1, input=[300], filter=[7]),
        record(dir="bwd_data", dtype="f16", c=3, k=32, input=[15, 80], filter=[4, 4], stride=[2, 2], pad_end=[2, 1]),
    ],
)
def test_a_result_of_few_channels_is_scattered(layer):
    found = run_emulated([layer], "--kernel", "default", multiprocessors=1)
    assert_all_exact(found, 1)
    assert found[0]["kernel"].startswith("scatter_")


def test_every_family_applies_an_epilogue_itself():
    tail = {"dtype": "f16", "n": 1, "bias": True}
    layers = [
        DEPTHWISE | {"bias": True, "activation": "relu6"},
        record(c=3, k=3, groups=3, input=[7, 7], residual=True, activation="relu", **tail),
        record(c=3, k=3, groups=3, input=[2, 3, 9], activation="leaky_relu", slope=0.25, **tail),
        record(c=5, k=6, layout="nhwc", stride=[2, 2], transposed=True, output_pad=[1, 0], residual=True, **tail),
        record(c=8, k=12, input=[2, 3, 8], residual=True, activation="relu", **tail),
        record(c=16, k=2, input=[6, 8], residual=True, activation="silu", **tail),
        record(c=3, k=3, groups=3, layout="nhwc", input=[70], filter=[51], residual=True, activation="relu", **tail),
        record(dir="bwd_weight", c=8, k=12, input=[3, 9, 8], **tail),
        record(dir="bwd_weight", c=6, k=9, groups=3, input=[20, 20], **tail),
        record(dir="bwd_weight", c=3, k=3, groups=3, input=[40, 9], filter=[7, 7], **tail),
        record(dir="bwd_weight", c=4, k=4, groups=4, input=[5, 9, 8], stride=[2, 1, 2], **tail),
    ]
    found = run_emulated(layers, "--fused", "--kernel", "default", probes="brief")
    assert_all_exact(found, len(layers))
    assert not any(one["kernel"].endswith("@unfused") for one in found)


def test_unusual_layers_are_exact():
    half = {"dtype": "f16", "n": 1}
    patches = record(
        c=3, k=40, input=[32, 48], filter=[16, 16], stride=[16, 16], pad_begin=[0, 0], pad_end=[0, 0], **half
    )
    upsampling = record(c=12, k=3, transposed=True, stride=[2, 2], output_pad=[1, 0], **half)
    long_filter = record(c=4, k=4, groups=4, input=[300], filter=[251], **half)
    atrous = record(c=8, k=8, groups=8, input=[20, 20], dilation=[12, 12], pad_begin=[12, 12], pad_end=[12, 12], **half)
    past_the_row = {"filter": [1, 2, 5], "dilation": [1, 1, 2], "pad_begin": [0, 1, 4], "pad_end": [0, 1, 4]}
    narrow = record(c=8, k=8, input=[2, 7, 3], **past_the_row, **half)
    found = run_emulated([patches, upsampling, long_filter, atrous, narrow], "--training", "--kernel", "default")
    assert_all_exact(found, 15)


@pytest.mark.parametrize(("layout", "stride", "dilation"), [("nhwc", 1, 1), ("nchw", 2, 1), ("nchw", 3, 3)])
def test_large_depthwise_filters_are_taken_in_bands(layout, stride, dilation):
    sizes = {"filter": [17, 15], "stride": [stride] * 2, "dilation": [dilation, 1], "pad_begin": [8 * dilation, 7]}
    layer = record(layout=layout, c=6, k=6, groups=6, input=[19, 12], pad_end=sizes["pad_begin"], **sizes)
    found = run_emulated([layer], "--training", "--kernel", "default", multiprocessors=4)
    assert_all_exact(found, 3)
    assert all("b" in one["kernel"].partition("_")[2] for one in found)


def test_the_rest_is_declined_with_a_reason_and_never_converted():
    declined = {
        "left to cuDNN": record(dtype="bf16", layout="nhwc", c=128, k=128, filter=[1, 1]),
        "bf16 and f16": record(dtype="i8", c=8, k=8, groups=8),
        "depthwise layers alone": record(dtype="f32", c=3),
        "NHWC and NCHW": DEPTHWISE | {"layout": "gnhwc"},
        "4096 pixels": record(dtype="bf16", input=[8], stride=[4096], pad_end=[2**30]),
        "of one layout": DEPTHWISE | {"dtype": "f32", "out_layout": "nchw"},
        "dilation is too large": record(dtype="bf16", c=80, input=[3000], filter=[2000]),
    }
    found = run_emulated(declined.values(), status=3)
    for reason, one in zip(declined, found, strict=True):
        assert (one["status"], reason in one["message"]) == ("unsupported", True), one


def test_totals_say_what_the_native_kernels_would_save(tmp_path):
    won, lost, miscounted = (DEPTHWISE | {"n": n, "count": 3} for n in (1, 2, 3))
    results = [row(won, time_us=10), row(won, time_us=4, backend="native")]
    results += [row(lost, time_us=5), row(lost, time_us=9, backend="native")]
    results += [row(miscounted, time_us=5), wrong(miscounted, backend="native")]
    table = convrig("report", saved(tmp_path / "rows.jsonl", *results), "--format", "table", status=1).stdout
    assert "Native kernels win 1 problem and would save 18.0 us of cuDNN's best 60.0 us (1.43x)" in flowing(table)


def test_a_native_kernel_is_not_a_librarys_default():
    results = [row(time_us=4, backend="native"), row(time_us=12), other(time_us=10)]
    results += [wrong(DEPTHWISE, backend="native", default=True), row(DEPTHWISE, time_us=10)]
    findings = flowing(convrig("report", "-", stdin=jsonl(*results), status=1).stdout)
    assert "which users get" not in findings
    assert "more than the best, native kernels aside: 22.0 us against 20.0 us" in findings
    assert "would save 6.00 us of cuDNN's best 20.0 us" in findings
    assert (
        "1.57x over cudnn's default"
        in convrig("report", "-", "--format", "table", stdin=jsonl(*results), status=1).stdout
    )


@without_gpu
def test_without_a_gpu_a_kernel_file_says_that_it_was_not_checked(tmp_path):
    dense = record(dtype="bf16", layout="nhwc", c=64, k=64)
    done = convrig("kernel", "-", "-o", tmp_path / "new" / "folder", stdin=jsonl(DEPTHWISE, dense), status=3)
    (file,) = (tmp_path / "new" / "folder").iterdir()
    assert done.stdout == f"{file}: unchecked\n"
    assert "neither verified nor timed" in done.stderr
    assert "left to cuDNN" in done.stderr
    assert "NOT VERIFIED AND NOT TIMED" in file.read_text()
    assert "//   x  [2][8][8][8]\n//   w  [8][3][3][1]\n" in file.read_text()


@without_gpu
def test_a_gpu_that_was_asked_for_is_not_replaced_by_a_guess(tmp_path):
    convrig("kernel", "-", "-o", tmp_path, "--device", "cuda", stdin=jsonl(DEPTHWISE), status=2)
    assert list(tmp_path.iterdir()) == []


@without_gpu
@pytest.mark.skipif(not shutil.which("nvcc"), reason="no nvcc")
def test_kernel_files_compile_without_warnings_and_link_together(tmp_path):
    stem = record(dir="bwd_weight", dtype="f16", n=16, c=3, k=32, input=[64, 64])
    convrig(
        "kernel",
        "-",
        "-o",
        tmp_path,
        "--fused",
        stdin=jsonl(
            DEPTHWISE | {"bias": True, "residual": True, "activation": "silu"},
            stem | {"bias": True},
            stem | {"dir": "bwd_data"},
            stem | {"dtype": "tf32", "dir": "fwd"},
            DEPTHWISE | {"dtype": "f16", "input": [9, 9], "filter": [9, 9]},
        ),
    )
    files = sorted(tmp_path.glob("*.cu"))
    families = {file.read_text().partition("// Kernel ")[2].partition("_")[0] for file in files}
    assert families == {"depthwise", "toeplitz", "scatter", "stem", "packed"}
    flags = ["-std=c++17", "-arch=sm_80", "-shared", "-Xcompiler", "-fPIC", "-Werror=all-warnings"]
    subprocess.run(["nvcc", *flags, *files, "-o", tmp_path / "all.so"], check=True)
    library = ctypes.CDLL(tmp_path / "all.so")
    assert all(hasattr(library, file.stem) for file in files)
    assert [library[f"{file.stem}_workspace"]() > 0 for file in files] == [False, True, False, True, True]
    assert "void* y, const void* bias, const void* residual, void* workspace" in files[2].read_text()
