"""What XLA, PyTorch, cudnn-frontend and TraceLens print."""

import json
import math
import re

import pytest

from support import ROOT, convrig, record, records, rows

FOLDER = ROOT / "tests" / "data" / "formats"
X, W, Y = "f32[2,4,8,8]{3,2,1,0}", "f32[6,4,3,3]{3,2,1,0}", "f32[2,6,8,8]{3,2,1,0}"
WINDOW = "window={size=3x3 pad=1_1x1_1}, dim_labels=bf01_oi01->bf01"
NO_PAD = {"pad_begin": [0, 0], "pad_end": [0, 0]}
DIRECTIONS = ("fwd", "bwd_data", "bwd_weight")


def read(text, *flags, status=0):
    return convrig("convert", "-", *flags, stdin=text + "\n", status=status)


def call(target, result, *operands, more=""):
    arguments = ", ".join(operands)
    return f'({result}, u8[0]{{0}}) custom-call({arguments}), {WINDOW}, custom_call_target="__cudnn$conv{target}"{more}'


def test_calls_count_once_in_a_log_and_each_in_a_module():
    calls = [call("Forward", Y, X, W), call("BackwardInput", X, Y, W), call("BackwardFilter", W, X, Y)] * 2
    log = "\n".join(f"Trying algorithm eng0{{}} for conv {text} is taking a while..." for text in calls)
    assert records(read(log).stdout) == [record(dir=direction) for direction in DIRECTIONS]
    module = "HloModule m\n" + "\n".join(f"  %c.{i} = {text}" for i, text in enumerate(calls))
    assert records(read(module).stdout) == [record(dir=direction, count=2) for direction in DIRECTIONS]


@pytest.mark.parametrize("form", ["hlo", "mlir"])
def test_a_training_step_as_jax_prints_it(form):
    """tests/data/jax/step.py has the layers, and made the two files."""
    same, grouped = (
        {"pad_begin": [0, 0], "stride": [2, 2]},
        {"groups": 2, "dilation": [2, 2], "pad_begin": [2, 2], "pad_end": [2, 2]},
    )
    layers = [
        {"c": 3, "k": 8, "input": [16, 16], **same},
        {"c": 8, "k": 12, "filter": [1, 1], **NO_PAD},
        {"c": 12, "k": 16, **grouped},
        {"c": 16, "k": 4, "filter": [1, 1], "stride": [2, 2], **NO_PAD},
        {"c": 10, "k": 4, "filter": [4, 4], "stride": [2, 2]},  # The transposed layer's mirror.
    ]
    wanted = [record(layout="nhwc", dir=direction, **layer) for layer in layers for direction in DIRECTIONS]
    del wanted[1]  # The image needs no gradient.
    found = records(convrig("convert", ROOT / "tests" / "data" / "jax" / f"step.{form}").stdout)
    assert len(found) == len(wanted)
    assert all(problem in found for problem in wanted)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (call("Forward", Y, "%a.1", "%b.2"), "no line above gives the shape of 'a.1'"),
        (call("Forward", Y.replace("8,8", "8,7"), X, W), "its output is [2, 6, 8, 7], but"),
        (call("Forward", Y, X.replace("[2", "[<=2"), W), "is dynamic"),
        (call("Forward", Y, X.replace("f32", "c64"), W), "cannot state the type 'c64'"),
        (call("Forward", Y, X, W, more=", feature_group_count=2"), "the input has 4 features"),
        (call("Forward", Y, X, W).split(", custom_call")[0], "custom_call_target is missing"),
        (f"c = {Y} convolution({X}, {W}), {WINDOW.replace('1_1x1_1', '-1_3x1_1')}", "the padding is -1"),
        (f"c = {Y} convolution({X}, {W}), {WINDOW}, a={'(' * (2 << 20)}", "longer than the limit of 1 MiB"),
        ((FOLDER / "stablehlo" / "layers.mlir").read_text().replace("<2x", "<?x"), "is dynamic"),
        ('{"context":{},"cudnn_frontend_version":1,"nodes":' + "[" * 300 + "]" * 300 + "}", "nested deeper"),
        ('{"context":{},"cudnn_frontend_version":1,"a":"' + "b" * (2 << 20) + '"}', "larger than the limit of 1 MiB"),
        ((FOLDER / "cudnn-graph" / "layers.txt").read_text()[:300], "the graph's JSON is cut off"),
    ],
    ids=range(12),
)
def test_what_fixes_no_problem_is_named(text, cause):
    assert cause in read(text, status=2).stderr


@pytest.mark.parametrize(
    ("config", "operands", "epilogue"),
    [
        ('{"c":{"activation_mode":"kRelu","side_input_scale":1}}', [Y], {"residual": True, "activation": "relu"}),
        (r'"{\"activation_mode\":\"0\",\"side_input_scale\":0}"', [Y], {}),
        (
            '{"activation_mode":"kLeakyRelu","leakyrelu_alpha":0.10000000149}',
            [],
            {"activation": "leaky_relu", "slope": 0.1},
        ),
        ('{"activation_mode":"kElu"}', [], {}),
    ],
)
def test_xlas_fused_calls(config, operands, epilogue):
    done = read(
        call("BiasActivationForward", Y, X, W, "f32[6]{0}", *operands, more=f", backend_config={config}"), "--fused"
    )
    assert rows(done.stdout) == [record(bias=True, **epilogue)]
    assert ("kept without its activation 'kElu'" in done.stderr) == ("kElu" in config)


def test_an_error_report_without_an_algorithm_has_every_direction_once():
    script = (FOLDER / "torch-error" / "layers.txt").read_text().split("\n\n")[0].replace("False", "True")
    assert rows(read(f"{script}\n{script}", "--fused").stdout) == [record(dir=d, dtype="tf32") for d in DIRECTIONS]


def test_a_reports_parameters_say_what_its_script_does_not():
    script, _, parameters = (FOLDER / "torch-error" / "layers.txt").read_text().split("\n\n")
    nameless = script.replace("torch.float", "torch.unsupported") + "\n" + parameters.replace("HALF", "BFLOAT16")
    assert records(read(nameless).stdout) == [{**records(read(parameters).stdout)[0], "dtype": "bf16"}]
    old = f"{script}\nConvolutionParams\ndata_type = CUDNN_DATA_FLOAT\ntensor_format = CUDNN_TENSOR_NHWC"
    assert records(read(old).stdout) == [record(dir=direction, layout="nhwc") for direction in DIRECTIONS]


@pytest.mark.parametrize(
    ("text", "changes"),
    [
        (
            "nn.Conv2d(\n  in_channels=4,\n  out_channels=6,\n  kernel_size=3,\n  padding=1,\n)\n"
            "x = torch.randn(2, 4, 8, 8, device='cuda')",
            {},
        ),
        ("Conv2d(4, 6, 3, 1, 1, 2, 2, False) on [2, 4, 8, 8]", {"dilation": [2, 2], "groups": 2, "bias": None}),
        ("Conv2d(4, 6, 3, padding=1) weight: torch.Size([6, 4, 3, 3]) input: torch.Size([2, 4, 8, 8])", {}),
        ("Conv1d(4, 6, 4, padding='same') (2, 4, 8)", {"input": [8], "filter": [4], "pad_end": [2]}),
        (
            "ConvTranspose2d(4, 6, 3, 2, 1, 1) (2, 4, 8, 8) (2, 6, 16, 16)",
            {"stride": [2, 2], "transposed": True, "output_pad": [1, 1]},
        ),
        (
            "Conv2d(4, 6, 3, padding=1).half().to(memory_format=torch.channels_last) (2, 4, 8, 8)",
            {"dtype": "f16", "layout": "nhwc"},
        ),
        ("Conv2d(4, 6, 3, padding=1, padding_mode=reflect) (2, 4, 8, 8)", {"input": [10, 10], **NO_PAD}),
    ],
)
def test_printed_layers(text, changes):
    wanted = {key: value for key, value in record(**{"bias": True, **changes}).items() if value is not None}
    assert rows(read(text, "--fused").stdout) == [wanted]


@pytest.mark.parametrize(
    ("layer", "cause"),
    [
        ("Conv2d(6, 6, 3)", "needs its input's sizes"),
        ("Conv2d(6, 6, 3) with a weight of size [6, 6, 3, 3]", "needs its input's sizes"),
        ("Conv2d(6, 6, 3)\n(1): ZeroPad2d((6, 6, 6, 6))", "needs its input's sizes"),
        ("Conv1d(3, 6, 3)\n(1): MaxPool3d(kernel_size=(3, 3, 3))", "needs its input's sizes"),
        ("| Conv2d(6, 6, 3) |\n| (2, 6, 8, 8) |", "needs its input's sizes"),
        ("Conv2d(6, 6, 3) (2, 4, 8, 8)", "takes 6 channels"),
        ("Conv2d(6, 6, 3) (2, 6, 8, 8) (2, 6, 8, 8)", "its output is [2, 6, 8, 8], but"),
        ("Conv2d(width, 6, 3) (2, 6, 8, 8)", "in_channels is 'width'"),
        ("CausalConv2d(6, 6, 3) (2, 6, 8, 8)", "none of PyTorch's own"),
    ],
)
def test_a_bad_printed_layer_is_named(layer, cause):
    done = read(f"BasicConv2d(\n (conv): Conv2d(4, 6, 3, padding=1) (2, 4, 8, 8))\n{layer}", status=3)
    assert re.search(f"stdin:3: .*{re.escape(cause)}", done.stderr)
    assert records(done.stdout) == [record()]


def test_tracelens_has_counts_times_and_the_bias():
    table = (FOLDER / "tracelens" / "layers.txt").read_text().replace("[False, True, False]", "[True, True, True]")
    found = rows(read(table.replace(",250,1", ",250,7"), "--fused").stdout)
    assert [(row["dir"], row["count"], row["observed_us"], "bias" in row) for row in found] == [
        ("fwd", 1, 12.5, True),
        ("bwd_data", 7, 250, False),
        ("bwd_weight", 7, 250, True),
    ]


# Each step's mode, the sizes of its addend, and its lower slope and upper clip.
BIAS, RESIDUAL = ("ADD", [1, 6, 1, 1], None, None), ("ADD", [2, 6, 8, 8], None, None)
GRAPHS = [
    ([RESIDUAL, BIAS, ("RELU_FWD", None, None, None)], {"bias": True, "residual": True, "activation": "relu"}, ""),
    ([BIAS, ("RELU_FWD", None, None, 6)], {"bias": True, "activation": "relu6"}, ""),
    ([("RELU_FWD", None, 0.1, None)], {"activation": "leaky_relu", "slope": 0.1}, ""),
    ([("SWISH_FWD", None, None, None), RESIDUAL], {"activation": "silu"}, "ADD"),
    ([("MUL", [1, 6, 1, 1], None, None), BIAS], {}, "MUL"),
    ([BIAS, ("RELU_FWD", None, None, 4)], {"bias": True}, "RELU_FWD"),
]


def packed(sizes):
    return [math.prod(sizes[i + 1 :]) for i in range(len(sizes))]


def frontend_graph(steps):
    graph = json.loads((FOLDER / "cudnn-graph" / "layers.txt").read_text().splitlines()[1])
    last = "y"
    for i, (mode, addend, slope, clip) in enumerate(steps):
        graph["tensors"] |= {f"t{i}": graph["tensors"]["y"], f"b{i}": {"dim": addend}}
        inputs = {"IN_0": last} | ({"IN_1": f"b{i}"} if addend else {})
        settings = {"mode": mode, "relu_lower_clip_slope": slope, "relu_upper_clip": clip, "tag": "POINTWISE"}
        graph["nodes"].insert(0, {"inputs": inputs, "outputs": {"OUT_0": (last := f"t{i}")}, **settings})
    return json.dumps(graph, indent=2)


def logged_graph(steps):
    def tensor(role, uid, sizes):
        fields = {"type": "CUDNN_DATA_FLOAT (0)", "dimA": sizes, "strideA": packed(sizes), "uid": uid}
        return descriptor(role, fields)

    def descriptor(role, fields):
        values = (f"        {key}: type=int; val={str(value).replace(', ', ',')};" for key, value in fields.items())
        return [f"    {role}: type=CUDNN_BACKEND_SOME_DESCRIPTOR:", *values]

    whole, ones = [2, 6, 8, 8], [1, 1]
    lines = ["operation: type=CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR:"]
    lines += tensor("xDesc", 50, [2, 4, 8, 8]) + tensor("wDesc", 51, [6, 4, 3, 3]) + tensor("yDesc", 0, whole)
    lines += descriptor("convDesc", dict.fromkeys(("upperPadA", "lowerPadA", "strideA", "dilationA"), ones))
    for i, (mode, addend, slope, clip) in enumerate(steps):
        clips = {"ReluLowerClip": 0, "ReluUpperClip": clip or "1.79769e+308", "ReluLowerClipSlope": slope or 0}
        lines += ["operation: type=CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR:"]
        lines += descriptor("pwDesc", {"mode": f"CUDNN_POINTWISE_{mode} (0)", **clips})
        lines += (
            tensor("xDesc", i, whole)
            + (tensor("bDesc", 60 + i, addend) if addend else [])
            + tensor("yDesc", i + 1, whole)
        )
        lines += ["    alpha1: type=double; val=1;", "    alpha2: type=double; val=1;"]
    body = "".join(f"i!     {line}\n" for line in lines)
    return f"I! CuDNN (v91900 56) function cudnnBackendExecute() called:\n{body}i! Process=1; Thread=1; GPU=0."


@pytest.mark.parametrize("write", [frontend_graph, logged_graph])
@pytest.mark.parametrize(("steps", "epilogue", "unread"), GRAPHS)
def test_cudnns_graphs_have_their_epilogues(write, steps, epilogue, unread):
    done = read(write(steps), "--fused")
    assert rows(done.stdout) == [record(**epilogue)]
    assert re.findall(r"kept without the operation '(\w+)'", done.stderr) == ([unread] if unread else [])
    assert rows(read(write(steps)).stdout) == [record()]


@pytest.mark.parametrize(("scale", "residual"), [("0.000000", {}), ("1.000000", {"residual": True})])
def test_cudnns_older_fused_call(scale, residual):
    lines = (FOLDER / "cudnn-log" / "layers.log").read_text().split("\n\n")[0].splitlines()
    heading = lines[0].replace("cudnnBackendExecuteInternal", "cudnnConvolutionBiasActivationForward")
    own = [f"alpha2: type=CUDNN_DATA_FLOAT; val={scale};", "activationDesc: type=cudnnActivationDescriptor_t:"]
    own += ["    mode: type=cudnnActivationMode_t; val=CUDNN_ACTIVATION_RELU (1);"]
    log = "\n".join([heading, *lines[3:18], *(f"i!     {line}" for line in own), lines[-1]])
    assert rows(read(log, "--fused").stdout) == [record(bias=True, activation="relu", **residual)]


def test_marks_that_overlap():
    text = (FOLDER / "stablehlo" / "layers.mlir").read_text()
    assert read("func.func.func\n" + text).stdout == read(text).stdout
