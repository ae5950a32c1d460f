"""The native back end, and the files of `convrig kernel`, on an NVIDIA GPU."""

import ctypes
import shutil
import subprocess
import sys

import pytest
from native_support import KINDS, MODERN_KINDS, assert_all_exact, family_problems

from support import PROGRAM, ROOT, convrig, jsonl, needs_gpu, record, rows

pytestmark = needs_gpu
PYTHON = ("--python", sys.executable)


def test_every_raced_kernel_is_exact():
    problems = jsonl(*family_problems(2 * KINDS, 7, 40000), *family_problems(MODERN_KINDS, 7, 30000, "--modern"))
    found = rows(convrig("run", "-", *PYTHON, "--backend", "native", "--format", "jsonl", stdin=problems).stdout)
    assert_all_exact(found, 2 * KINDS + MODERN_KINDS)


def test_they_run_beside_cudnn_except_for_default_kernels():
    problems = jsonl(record(dtype="bf16", layout="nhwc", c=3), record(dtype="bf16", layout="nhwc", c=64, k=64))

    def backends(*flags):
        found = rows(convrig("run", "-", *PYTHON, "--format", "jsonl", *flags, stdin=problems).stdout)
        return [row["backend"] for row in found if row["best"]]

    assert backends() == ["cudnn", "native", "cudnn"]
    assert backends("--kernel", "default") == ["cudnn", "cudnn"]


@pytest.mark.skipif(not shutil.which("compute-sanitizer"), reason="no compute-sanitizer")
@pytest.mark.parametrize("tool", ["memcheck", "racecheck"])
def test_compute_sanitizer_finds_nothing(tool, tmp_path):
    watch = ["--tool", tool, "--target-processes", "all", "--log-file", tmp_path / "%p.log"]
    for kernel in ("pack", "convolve", "unpack", "add_partial_sums"):
        watch += ["--kernel-name", f"kne={kernel}"]
    run = [PROGRAM, "run", "-", *PYTHON, "--backend", "native", "--kernel", "default", "--format", "jsonl"]
    done = subprocess.run(
        ["compute-sanitizer", *watch, *run],
        input=jsonl(*family_problems(KINDS, 8, 6000), *family_problems(MODERN_KINDS, 8, 3000, "--modern")),
        text=True,
        capture_output=True,
    )
    logs = "".join(file.read_text() for file in tmp_path.glob("*.log"))
    print(logs, done.stderr)
    assert_all_exact(rows(done.stdout), KINDS + MODERN_KINDS)
    summaries = [line for line in logs.splitlines() if "SUMMARY" in line]
    assert summaries
    assert all("SUMMARY: 0 " in line for line in summaries)


@pytest.mark.parametrize(("transposed", "groups"), [(False, 4), (True, 4), (False, 1)])
def test_kernel_files_agree_with_pytorch_in_each_direction(tmp_path, transposed, groups):
    import torch

    shape = {"transposed": True, "output_pad": [0, 0]} if transposed else {}
    layer = record(dtype="f16", n=8, c=16, k=32, groups=groups, input=[20, 20], stride=[2, 2], **shape)
    done = convrig("kernel", "-", *PYTHON, "--training", "-o", tmp_path, stdin=jsonl(layer))
    assert done.stdout.count("the speed of cudnn's best") == 3
    files = sorted(tmp_path.glob("*.cu"))
    assert all("Measured on" in file.read_text() for file in files)
    needs_wgmma = any("code=sm_90a" in file.read_text() for file in files)
    architecture = "-gencode=arch=compute_90a,code=sm_90a" if needs_wgmma else "-arch=native"
    flags = ["-std=c++17", architecture, "-shared", "-Xcompiler", "-fPIC", "--threads", "0"]
    subprocess.run(["nvcc", *flags, *files, "-o", tmp_path / "all.so"], check=True)
    library = ctypes.CDLL(tmp_path / "all.so")

    def integers(*sizes):
        return torch.randint(-2, 3, sizes, dtype=torch.float64)

    x, w = (
        integers(8, 16, 20, 20).requires_grad_(),
        integers(*((16, 8) if transposed else (32, 16 // groups)), 3, 3).requires_grad_(),
    )
    y = (torch.conv_transpose2d if transposed else torch.conv2d)(x, w, stride=2, padding=1, groups=groups)
    dy = integers(*y.shape)
    y.backward(dy)
    for file, tensors in zip(files, [(dy, w, x.grad), (x, dy, w.grad), (x, w, y)], strict=True):
        first, second, expected = (tensor.detach().half().cuda() for tensor in tensors)
        result = torch.full_like(expected, torch.nan)
        workspace = torch.empty(library[f"{file.stem}_workspace"](), dtype=torch.uint8, device="cuda")
        assert (
            library[file.stem](*(ctypes.c_void_p(t.data_ptr()) for t in (first, second, result, workspace)), None) == 0
        )
        assert torch.equal(result, expected), file.name


def test_the_pytorch_example_runs():
    example = [sys.executable, ROOT / "examples" / "native_in_pytorch.py", "--convrig", PROGRAM]
    assert "agrees with PyTorch" in subprocess.check_output(example, text=True)
