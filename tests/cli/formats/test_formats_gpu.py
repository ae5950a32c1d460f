"""Traces and logs recorded on an NVIDIA GPU, and scripts run on one."""

import os
import subprocess
import sys

import pytest

from support import convrig, jsonl, needs_gpu, record, rows

pytestmark = needs_gpu
DIRECTIONS = ["bwd_data", "bwd_weight", "fwd"]


@pytest.fixture
def torch():
    import torch

    if torch.cuda.get_device_capability()[0] < 8:
        pytest.skip("this GPU has no TF32")
    yield torch
    torch.backends.cudnn.allow_tf32 = True


def traced(torch, folder, layer, with_forward=True):
    from torch.profiler import ProfilerActivity, profile

    layer = layer.cuda()
    x = torch.randn(8, 64, 28, 28, device="cuda", requires_grad=True)
    layer(x).sum().backward()
    loss = layer(x).sum()
    torch.cuda.synchronize()
    with profile(activities=[ProfilerActivity.CPU, ProfilerActivity.CUDA], record_shapes=True) as recording:
        (layer(x).sum() if with_forward else loss).backward()
        torch.cuda.synchronize()
    recording.export_chrome_trace(str(folder / "trace.json"))
    found = rows(convrig("convert", folder / "trace.json").stdout)
    print(*found, sep="\n")
    return found


def types_of(found):
    return sorted((row["dir"], row["dtype"]) for row in found)


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize(("allowed", "dtype"), [(True, "tf32"), (False, "f32")])
def test_an_f32_trace_follows_allow_tf32(torch, tmp_path, allowed, dtype, transposed):
    torch.backends.cudnn.allow_tf32 = allowed
    found = traced(torch, tmp_path, (torch.nn.ConvTranspose2d if transposed else torch.nn.Conv2d)(64, 64, 3))
    assert types_of(found) == [(direction, dtype) for direction in DIRECTIONS]
    assert all(row["observed_us"] > 0 for row in found)
    assert found[0]["observed_kernel"]


def test_a_backward_pass_alone_is_tf32(torch, tmp_path):
    found = traced(torch, tmp_path, torch.nn.Conv2d(64, 64, 3), with_forward=False)
    assert types_of(found) == [("bwd_data", "tf32"), ("bwd_weight", "tf32")]


def test_pytorchs_own_depthwise_kernels_are_f32(torch, tmp_path):
    found = traced(torch, tmp_path, torch.nn.Conv2d(64, 64, 3, groups=64))
    assert types_of(found) == [(direction, "f32") for direction in DIRECTIONS]


@pytest.mark.usefixtures("torch")
def test_cudnn_logs_the_problems_of_a_generated_script(tmp_path):
    problems = [record(dir=direction, dtype="bf16", layout="nhwc", c=16, k=32) for direction in DIRECTIONS]
    problems += [
        record(dtype="tf32", c=16, k=32),
        record(dtype="f32", layout="nhwc", n=8, c=128, k=128, input=[28, 28]),
    ]
    convrig("convert", "-", "-o", tmp_path / "layers.py", stdin=jsonl(*problems))
    logging = {"CUDNN_LOGLEVEL_DBG": "3", "CUDNN_LOGDEST_DBG": str(tmp_path / "cudnn.log")}
    subprocess.run([sys.executable, tmp_path / "layers.py"], env={**os.environ, **logging}, check=True)
    found = rows(convrig("convert", tmp_path / "cudnn.log").stdout)
    print(*found, sep="\n")
    assert types_of(found[:3]) == [(direction, "bf16") for direction in DIRECTIONS]
    assert [(row["layout"], row["c"], row["k"]) for row in found] == [(p["layout"], p["c"], p["k"]) for p in problems]
    # PyTorch never tells cuDNN that TF32 is off. That it was shows in the plan, which must be one that is true f32.
    assert [row["dtype"] for row in found[3:]] == ["tf32", "tf32"]
    flags = ("--python", sys.executable, "--backend", "cudnn", "--kernel", found[4]["observed_kernel"])
    (as_f32,) = rows(convrig("run", "-", *flags, "--format", "jsonl", stdin=jsonl(problems[4])).stdout)
    assert as_f32["verdict"] in ("exact", "close")
