"""Traces and replay files, and the scripts that are written for PyTorch and Paddle."""

import itertools
import json
import random
import re
import subprocess
import sys

import pytest

from support import SHARED, convrig, jsonl, needs_shared, record, records, rows

A100 = {"name": "NVIDIA A100", "computeMajor": 8}


def event(name, start, length=10, cat="cpu_op", thread=1, **args):
    return {"ph": "X", "cat": cat, "name": name, "pid": 1, "tid": thread, "ts": start, "dur": length, "args": args}


def op(name, start, *arguments, length=50, thread=1):
    """Tuples are the sizes of contiguous float tensors."""
    sizes = [list(item) if isinstance(item, tuple) else [] for item in arguments]
    strides = [[s[1] * s[2] * s[3], s[2] * s[3], s[3], 1] if s else [] for s in sizes]
    values = ["" if item is None or isinstance(item, tuple) else str(item) for item in arguments]
    args = {"Input Dims": sizes, "Input Strides": strides, "Input type": ["float"] * len(sizes)}
    return event(name, start, length, thread=thread, **args, **{"Concrete Inputs": values})


X, W = (2, 4, 8, 8), (6, 4, 3, 3)


def forward(start, allow_tf32=True, backend="aten::cudnn_convolution"):
    call = op("aten::_convolution", start, X, W, None, [1], [1], [1], False, [0], 1, False, False, True, allow_tf32)
    return [call, event(backend, start + 1, 20)]


def backward(start, mask=(True, True, False)):
    return [
        op("aten::convolution_backward", start, None, X, W, [0], [1], [1], [1], False, [0], 1, list(mask), thread=2)
    ]


def kernel(name, start, length, thread=1, delay=1000, stream=7):
    launch = event("cudaLaunchKernel", start, 1, "cuda_runtime", thread, correlation=start << 31)
    return [launch, event(name, start + delay, length, "kernel", stream, correlation=start << 31)]


def read(events, *flags, devices=(A100,), status=0):
    random.Random(0).shuffle(events)
    trace = json.dumps({"traceEvents": events, "deviceProperties": devices}, indent=1)
    return convrig("convert", "-", *flags, stdin=trace, status=status)


@pytest.mark.parametrize(
    ("events", "device", "dtypes"),
    [
        (forward(0) + backward(100), A100, "tf32 tf32 tf32"),
        (forward(0, allow_tf32=False) + backward(100) + kernel("dgrad", 102, 5, 2), A100, "f32 f32 f32"),
        (forward(0, allow_tf32=False) + backward(100) + kernel("dgrad_tf32", 102, 5, 2), A100, "f32 tf32 tf32"),
        (forward(0) + backward(100), {"name": "Tesla V100", "computeMajor": 7}, "f32 f32 f32"),
        (forward(0, backend="aten::mkldnn_convolution") + backward(100), A100, "f32 f32 f32"),
        (forward(0, backend="aten::_conv_depthwise2d") + backward(100), A100, "f32 f32 f32"),
        (backward(100) + kernel("dgrad", 102, 5, 2), A100, "tf32 tf32"),
        (backward(100) + kernel("at::native::conv_depthwise2d_backward_kernel", 102, 5, 2), A100, "f32 f32"),
        (backward(100) + kernel("igemm_bwd", 102, 5, 2), {"name": "AMD Instinct MI300X", "computeMajor": 9}, "f32 f32"),
    ],
)
def test_tf32(events, device, dtypes):
    assert [row["dtype"] for row in rows(read(events, devices=[device]).stdout)] == dtypes.split()


def test_tf32_on_an_unknown_gpu_is_not_assumed():
    done = read(forward(0), devices=[])
    assert rows(done.stdout) == [record(pytorch_op="aten::_convolution")]
    assert "give --dtype tf32" in done.stderr


def test_the_time_is_the_median_sum_of_kernels_without_the_bias():
    events = backward(900) + kernel("a_dgrad", 902, 5, 2) + kernel("a_wgrad", 907, 6, 2) + kernel("relu", 60, 9)
    for start, length in (0, 500), (100, 8), (200, 7):
        events += forward(start) + kernel("nchwToNhwc", start + 2, 20) + kernel("fprop", start + 4, length, delay=1020)
        events += [event("aten::add_", start + 30), *kernel("add", start + 31, 3)]
    found = rows(read(events).stdout)
    observed = [(row["observed_us"], row["observed_kernel"], "observed_both_gradients" in row) for row in found]
    assert observed == [(28, "fprop", False), (11, "a_dgrad", True), (11, "a_wgrad", True)]


def test_kernels_that_ran_side_by_side_count_once():
    # From 2 to 42 with one inside and one across its end, and then from 60 to 65.
    spans = [(2, 30, 1000), (3, 4, 1000), (4, 20, 1018), (5, 5, 1055)]
    events = forward(0) + [one for start, length, delay in spans for one in kernel("fprop", start, length, 1, delay)]
    events += kernel("relu", 100, 50) + kernel("all_reduce", 110, 60, stream=8)
    assert rows(read(events).stdout)[0]["observed_us"] == 45
    report = convrig("report", "-", stdin=json.dumps({"traceEvents": events})).stdout
    assert "take 45.0 us, and everything else 70.0 us" in report


@needs_shared
def test_a_real_call_on_several_streams_takes_as_long_as_the_gpu_was_busy():
    [row] = rows(convrig("convert", SHARED / "cases/traces/side_streams.trace.json.gz").stdout)
    assert row["observed_us"] == pytest.approx(12552, abs=1)


def test_modules_name_a_layer_in_each_direction():
    spans = [("Net_0", 0, 900), ("Linear_0", 10, 20), ("Block_1", 90, 200), ("Conv2d_3", 95, 60), ("ReLU_0", 160, 9)]
    modules = [event(f"nn.Module: {name}", start, length, "python_function") for name, start, length in spans]
    other = event("conv.py(548): forward", 97, 55, "python_function")
    done = read([*modules, other, *forward(100), *backward(1000)])
    assert [row["name"] for row in rows(done.stdout)] == ["Block_1.Conv2d_3"] * 3


def test_only_a_direct_child_shows_that_a_call_computed_nothing():
    passed_on = [forward(0)[0], event("PythonDispatchMode", 1)]
    assert rows(read([*passed_on, *forward(100), event("aten::new_empty", 102, 1)]).stdout)[0]["count"] == 1


@pytest.mark.parametrize(
    ("name", "arguments", "changes"),
    [
        ("aten::cudnn_convolution", (X, W, [1], [2], [1], 1, False, False, False), {}),
        ("aten::miopen_convolution_add_relu", (X, W, X, 1.5, None, [2], [1], [1], 1), {}),
        ("mkldnn::_convolution_pointwise", (X, X, W, None, [1], [2], [1], 1, *[None] * 5), {}),
        ("mkldnn::_convolution_pointwise_", ((2, 6, 4, 4), X, W, None, [1], [2], [1], 1, *[None] * 5), {}),
        ("aten::miopen_convolution_transpose", (X, (4, 3, 3, 3), None, [1], [1], [2], [1], 2), {"groups": 2}),
        ("mkldnn::_convolution_transpose_pointwise", (X, (6, 2, 3, 3), None, [1], [1], [2], [1], 2), {"groups": 2}),
    ],
)
def test_backend_operations_count_where_nothing_encloses_them(name, arguments, changes):
    transposed = {"transposed": True, "output_pad": [1, 1]} if "transpose" in name else {}
    assert records(read([op(name, 0, *arguments)]).stdout) == [record(stride=[2, 2], **transposed, **changes)]


def test_operations_that_are_not_read_are_named():
    quantized = [event("quantized::conv2d_relu", 100), event("quantized::conv2d_prepack", 200)]
    done = read([*forward(0), *quantized, event("mkldnn_prepacked::conv2d_run", 300)], status=3)
    assert "1 call of mkldnn_prepacked::conv2d_run" in done.stderr
    assert "1 call of quantized::conv2d_relu" in done.stderr
    assert "conv2d_prepack" not in done.stderr


@pytest.mark.parametrize(
    ("events", "cure"),
    [
        ([event("aten::_convolution", 0)], "1 convolution but no shapes; profile with record_shapes=True"),
        ([event("aten::_convolution", 0, **{"Input Dims": [X], "Input type": ["float"]})], "PyTorch 2.1 or later"),
        (kernel("fprop", 0, 5), "ProfilerActivity.CPU"),
    ],
)
def test_a_trace_without_arguments_says_how_to_record_them(events, cure):
    assert cure in read(events, status=2).stderr


def test_a_name_with_a_bare_quote_harms_no_other_event():
    events = [event("BROKEN", 0, cat="python_function"), *forward(100)]
    trace = json.dumps({"traceEvents": events}, indent=1).replace("BROKEN", 'C:\\dir\\a.py(1): <lambda "x>')
    assert records(convrig("convert", "-", stdin=trace).stdout) == [record()]


@needs_shared
@pytest.mark.parametrize(
    ("trace", "forward_us", "backward_us"),
    [("pytorch/mi300_resnet_checkpoint_train", 4947.9, 5437.0), ("cudnn/resnet18_h100_bf16_train", 586.5, 912.8)],
)
def test_real_traces_add_up_to_the_time_that_their_kernels_ran(trace, forward_us, backward_us):
    # One call at a time, since a problem's time is otherwise a median.
    path = SHARED / "data" / f"{trace}.trace.json.gz"
    calls = sum(row["count"] for row in rows(convrig("convert", path).stdout) if row["dir"] != "bwd_data")
    sums = {"fwd": 0, "bwd_weight": 0}
    for i in range(1, calls + 1):
        last = rows(convrig("convert", path, "--start", i, "--end", i).stdout)[-1]
        sums[last["dir"]] += last["observed_us"]
    assert sums == pytest.approx({"fwd": forward_us, "bwd_weight": backward_us}, abs=0.1)


def varied_problems():
    generator = random.Random(1)
    for direction, rank, transposed, layout in itertools.product(
        ["fwd", "bwd_data", "bwd_weight"], [1, 2, 3], [False, True], ["nchw", "nhwc"]
    ):

        def some(low, high, rank=rank):
            return [generator.randint(low, high) for _ in range(rank)]

        problem = record(dir=direction, layout=layout, groups=generator.choice([1, 2]), input=some(6, 9))
        problem |= {"filter": some(1, 3), "stride": some(1, 3), "dilation": some(1, 2), "pad_begin": some(0, 2)}
        problem |= {"pad_end": generator.choice([problem["pad_begin"], some(0, 2)])}
        if transposed:
            problem |= {"transposed": True, "output_pad": [generator.randrange(s) for s in problem["stride"]]}
        yield problem


def shapes_of(problem):
    """Input, weight, output and result, channels first."""
    outputs = []
    for i, size in enumerate(problem["input"]):
        span = problem["dilation"][i] * (problem["filter"][i] - 1) + 1
        pads, stride = problem["pad_begin"][i] + problem["pad_end"][i], problem["stride"][i]
        wider = problem.get("transposed") and (size - 1) * stride + span - pads + problem["output_pad"][i]
        outputs.append(wider or (size + pads - span) // stride + 1)
    outer, inner = (problem["c"], problem["k"]) if problem.get("transposed") else (problem["k"], problem["c"])
    x, y = [problem["n"], problem["c"], *problem["input"]], [problem["n"], problem["k"], *outputs]
    w = [outer, inner // problem["groups"], *problem["filter"]]
    return [x, w, y, {"fwd": y, "bwd_data": x, "bwd_weight": w}[problem["dir"]]]


@pytest.mark.parametrize("framework", ["torch", "paddle"])
def test_scripts_run_and_their_shapes_match(framework):
    problems = list(varied_problems())
    if framework == "torch":
        problems += [record(dtype=dtype, dir="bwd_weight") for dtype in ("f64", "tf32", "f16", "bf16")]
    script = convrig("convert", "-", "--to", framework, stdin=jsonl(*problems)).stdout
    environment = {"OMP_NUM_THREADS": "1", "CUDA_VISIBLE_DEVICES": "", "PATH": "/usr/bin:/bin"}
    output = subprocess.check_output([sys.executable, "-"], input=script, text=True, env=environment)
    lines = [line for line in output.splitlines() if "us a call" in line]
    for problem, line in zip(problems, lines, strict=True):
        shapes = [json.loads(shape) for shape in re.findall(r"\[.*?\]", line)]
        if framework == "paddle" and problem["layout"] == "nhwc":
            weights = (1, 3) if problem["dir"] == "bwd_weight" else (1,)
            shapes = [s if i in weights else [s[0], s[-1], *s[1:-1]] for i, s in enumerate(shapes)]
        if len(shapes[0]) > len(problem["input"]) + 2:
            assert [shape.pop(2) for shape in shapes] == [1] * 4
        assert (line.split(":")[0], shapes) == (problem["dir"], shapes_of(problem))


def test_pytorchs_own_traces_of_a_script_give_its_problems_back(tmp_path):
    problems = [p for p in varied_problems() if p["pad_begin"] == p["pad_end"] and len(p["input"]) > 1]
    convrig("convert", "-", "-o", tmp_path / "layers.py", stdin=jsonl(*problems))
    recorder = """
import runpy, torch
torch.set_num_threads(1)
observer = torch.profiler.ExecutionTraceObserver().register_callback("execution.json")
with torch.profiler.profile(record_shapes=True, execution_trace_observer=observer) as recording:
    runpy.run_path("layers.py")
recording.export_chrome_trace("profiler.json")
"""
    subprocess.run([sys.executable, "-c", recorder], cwd=tmp_path, check=True, capture_output=True)
    for trace in "profiler.json", "execution.json":
        found = [row | {"count": 1} for row in records(convrig("convert", tmp_path / trace).stdout)]
        # A backward pass needs one forward pass first.
        wanted = [row for p in problems for row in ([p] if p["dir"] == "fwd" else [p | {"dir": "fwd"}, p])]
        assert [row | {"dtype": "f32"} for row in found] == wanted


def test_calls_that_torch_func_passes_on_do_not_count(tmp_path):
    recorder = """
import torch
per_sample = torch.func.grad(lambda w, x: torch.conv2d(x[None], w, padding=1).sum())
observer = torch.profiler.ExecutionTraceObserver().register_callback("execution.json")
with torch.profiler.profile(record_shapes=True, execution_trace_observer=observer) as recording:
    torch.func.vmap(per_sample, in_dims=(None, 0))(torch.ones(6, 4, 3, 3), torch.ones(2, 4, 8, 8))
recording.export_chrome_trace("profiler.json")
"""
    subprocess.run([sys.executable, "-c", recorder], cwd=tmp_path, check=True, capture_output=True)
    for trace in "profiler.json", "execution.json":
        found = records(convrig("convert", tmp_path / trace).stdout)
        assert found == [record(), record(dir="bwd_weight", n=1, c=8, k=12, groups=2)]


def test_a_script_names_what_pytorch_cannot_run():
    done = convrig("convert", "-", "--to", "torch", stdin=jsonl(record(dtype="i8"), record()), status=3)
    assert "PyTorch has no plain i8 convolution" in done.stderr


def test_events_may_follow_much_metadata():
    trace = json.dumps({"schemaVersion": 1, "meta": ["x" * 100] * 5000, "traceEvents": forward(0)})
    assert records(convrig("convert", "-", stdin=trace).stdout) == [record()]


def test_an_opaque_tensor_is_no_sign_of_an_old_trace():
    events = forward(0)
    events[0]["args"]["Input Strides"] = [[]] * 13
    assert "no strides" not in read(events).stderr
    del next(event for event in events if event["args"])["args"]["Input Strides"]
    assert "no strides" in read(events).stderr
