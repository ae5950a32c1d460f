"""Our reference convolution against PyTorch's in f64. The layouts and the layers are spelt out here afresh."""

import math
import subprocess

import checker_cases as cases
import fused_cases

from support import BUILD, jsonl, record


def output_sizes(problem):
    keys = ("input", "filter", "stride", "dilation", "pad_begin", "pad_end")
    axes = list(zip(*(problem[key] for key in keys), strict=True))
    if not problem.get("transposed"):
        return [(i + b + e - d * (f - 1) - 1) // s + 1 for i, f, s, d, b, e in axes]
    whole = [(i - 1) * s + d * (f - 1) + 1 - b - e for i, f, s, d, b, e in axes]
    return [size + extra for size, extra in zip(whole, problem["output_pad"], strict=True)]


def from_memory(flat, outer, channels, sizes, layout, groups):
    if layout == "nchw":
        return flat.view(outer, channels, *sizes)
    if layout == "nhwc":
        return flat.view(outer, *sizes, channels).movedim(-1, 1)
    return flat.view(groups, outer, *sizes, channels // groups).movedim(-1, 2).transpose(0, 1).flatten(1, 2)


def layer(torch, problem, x, w):
    stride, dilation, rank = problem["stride"], problem["dilation"], len(problem["input"])
    pads = [pad for pair in reversed(list(zip(problem["pad_begin"], problem["pad_end"], strict=True))) for pad in pair]
    if not problem.get("transposed"):
        x = torch.nn.functional.pad(x, pads)
        return torch.convolution(x, w, None, stride, [0] * rank, dilation, False, [0] * rank, problem["groups"])
    y = torch.convolution(x, w, None, stride, [0] * rank, dilation, True, problem["output_pad"], problem["groups"])
    return torch.nn.functional.pad(y, [-pad for pad in pads])


def result_of(torch, problem, tensors):
    """The tensor that the problem's direction computes from the other two."""
    x, w = (tensors[name].detach().contiguous().requires_grad_() for name in "xw")
    y = layer(torch, problem, x, w)
    return (
        y.detach()
        if problem["dir"] == "fwd"
        else torch.autograd.grad(y, x if problem["dir"] == "bwd_data" else w, tensors["y"])[0]
    )


def with_epilogue(torch, problem, y, tensors):
    y = y + tensors.get("bias", 0) + tensors.get("residual", 0)
    if "activation" not in problem:
        return y
    return getattr(torch.nn.functional, problem["activation"])(y, *([problem["slope"]] if "slope" in problem else []))


def test_the_reference_agrees_with_pytorch_in_f64():
    import torch

    large = [record(dir=direction, n=5, c=270, k=259, input=[9, 8], stride=[2, 1]) for direction in ("fwd", "bwd_data")]
    problems = [*cases.varied_problems(300, seed=2), *large, record(dir="bwd_weight", n=9, input=[40, 40])]
    fused = [problem for problem in fused_cases.varied_problems(150) if problem["dir"] == "fwd"]
    assert len({problem.get("activation") for problem in fused}) == 1 + len(fused_cases.ACTIVATIONS)
    problems += fused
    dump = subprocess.run(
        [BUILD / "test-tools" / "dump_reference"], input=jsonl(*problems).encode(), capture_output=True, check=True
    )
    values = torch.frombuffer(bytearray(dump.stdout), dtype=torch.float64)
    for problem in problems:
        n, c, k, groups, layout = (problem[key] for key in ("n", "c", "k", "groups", "layout"))
        transposed = problem.get("transposed")
        filter_layout = "nchw" if problem.get("filter_layout", layout) == "nchw" else "nhwc"
        shapes = {
            "x": (n, c, problem["input"], layout, groups),
            "w": (*((c, k // groups) if transposed else (k, c // groups)), problem["filter"], filter_layout, 1),
            "y": (n, k, output_sizes(problem), problem.get("out_layout", layout), groups),
        }
        result = {"fwd": "y", "bwd_data": "x", "bwd_weight": "w"}[problem["dir"]]
        shapes["squares"] = shapes["residual"] = shapes[result]
        shapes["bias"] = (1, k, [1] * len(problem["input"]), "nchw", 1)
        tensors = {}
        for name in [
            *("ywx" if transposed else "xwy"),
            "squares",
            *(key for key in ("bias", "residual") if key in problem),
        ]:
            size = shapes[name][0] * shapes[name][1] * math.prod(shapes[name][2])
            tensors[name], values = from_memory(values[:size], *shapes[name]), values[size:]
        expected = with_epilogue(torch, problem, result_of(torch, problem, tensors), tensors)
        torch.testing.assert_close(tensors[result], expected, rtol=1e-12, atol=1e-12)
        if problem in fused:
            continue
        squared = {name: tensor**2 for name, tensor in tensors.items()}
        torch.testing.assert_close(tensors["squares"], result_of(torch, problem, squared), rtol=1e-5, atol=0)
    assert len(values) == 0
