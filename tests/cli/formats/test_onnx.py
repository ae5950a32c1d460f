"""Models built node by node. ONNX Runtime is the oracle for their shapes."""

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper

from support import ROOT, convrig, record, records, rows

node = helper.make_node


def tensor(name, shape=None, kind=TensorProto.FLOAT):
    return helper.make_tensor_value_info(name, kind, shape)


def constants(**values):
    def array(value):
        return np.ones(value, np.float32) if isinstance(value, tuple) else np.array(value)

    arrays = {name: array(value) for name, value in values.items()}
    return [numpy_helper.from_array(a.astype(np.float32) if a.dtype == float else a, n) for n, a in arrays.items()]


def model_of(nodes, x=(2, 4, 8, 8), opset=21, outputs=("y",), functions=(), **values):
    graph = helper.make_graph(nodes, "g", [tensor("x", x)], map(tensor, outputs), constants(**values))
    opsets = [helper.make_opsetid(*pair) for pair in (("", opset), ("local", 1), ("com.microsoft", 1))]
    return helper.make_model(graph, opset_imports=opsets, functions=functions, ir_version=10)


def conv(x="x", y="y", **attributes):
    return node("Conv", [x, "w"], [y], **{"pads": [1, 1, 1, 1], **attributes})


@pytest.fixture
def read(tmp_path):
    def run(model, *flags, status=0):
        (tmp_path / "model").write_bytes(model if isinstance(model, bytes) else model.SerializeToString())
        return convrig("convert", tmp_path / "model", *flags, status=status)

    return run


def run_in_onnxruntime(model, x):
    return onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"x": x})[0]


BEFORE_A_CONVOLUTION = {
    "gelu": ([node("Gelu", ["x"], ["a"]), node("Mish", ["a"], ["t"])], {}),
    "pad_axes": ([node("Pad", ["x", "p", "", "a"], ["t"])], {"p": [1, 4], "a": [-1]}),
    "resize_axes": ([node("Resize", ["x", "", "s"], ["t"], axes=[2, 3])], {"s": [1.7, 0.6]}),
    "resize_ratio": (
        [node("Resize", ["x", "", "", "s"], ["t"], axes=[2, 3], keep_aspect_ratio_policy="not_larger")],
        {"s": [20, 20]},
    ),
    "uneven_split": ([node("Split", ["x"], ["a", "b", "t"], axis=3, num_outputs=3)], {}),
    "dilated_pool": ([node("AveragePool", ["x"], ["t"], kernel_shape=[3, 3], dilations=[2, 3])], {}),
    "ceil_in_padding": (
        [node("MaxPool", ["x"], ["t"], kernel_shape=[2, 2], strides=[2, 3], pads=[1, 1, 1, 1], ceil_mode=1)],
        {},
    ),
    "same_pool": ([node("MaxPool", ["x"], ["t"], kernel_shape=[3, 3], strides=[2, 3], auto_pad="SAME_LOWER")], {}),
    "reduce": ([node("ReduceMean", ["x", "a"], ["t"])], {"a": [-2]}),
    "backward_slice": (
        [node("Slice", ["x", "b", "e", "a", "s"], ["t"])],
        {"b": [-2], "e": [-(2**63)], "a": [3], "s": [-3]},
    ),
    "computed_resize": (
        [
            node("Shape", ["x"], ["hw"], start=2),
            node("Cast", ["hw"], ["real"], to=TensorProto.FLOAT),
            node("Mul", ["real", "scale"], ["scaled"]),
            node("Floor", ["scaled"], ["whole"]),
            node("Cast", ["whole"], ["sizes"], to=TensorProto.INT64),
            node("Shape", ["x"], ["nc"], end=-2),
            node("Concat", ["nc", "sizes"], ["all"], axis=0),
            node("Resize", ["x", "", "", "all"], ["t"]),
        ],
        {"scale": 1.5},
    ),
    "computed_reshape": (
        [
            node("Shape", ["x"], ["s"]),
            node("Gather", ["s", "order"], ["moved"]),
            node("Equal", ["moved", "eleven"], ["is_last"]),
            node("Sub", ["one", "two"], ["open"]),
            node("Where", ["is_last", "open", "moved"], ["shape"]),
            node("Reshape", ["x", "shape"], ["t"]),
        ],
        {"order": [0, 1, -1, 2], "eleven": 11, "one": 1, "two": 2},
    ),
    "quantised_add": (
        [
            node("QuantizeLinear", ["x", "s", "z"], ["q"]),
            node("QLinearAdd", ["q", "s", "z", "q", "s", "z", "s", "z"], ["sum"], domain="com.microsoft"),
            node("DequantizeLinear", ["sum", "s", "z"], ["t"]),
        ],
        {"s": 0.5, "z": np.uint8(0)},
    ),
}


@pytest.mark.parametrize("case", BEFORE_A_CONVOLUTION)
def test_a_convolutions_input_has_the_shape_that_the_runtime_gives(case, read):
    nodes, values = BEFORE_A_CONVOLUTION[case]
    x = np.zeros((2, 4, 9, 11), np.float32)
    n, c, *sizes = run_in_onnxruntime(model_of(nodes, x.shape, outputs=["t"], **values), x).shape
    model = model_of([*nodes, conv("t")], x.shape, w=(6, 4, 3, 3), **values)
    assert records(read(model).stdout) == [record(n=n, c=c, input=sizes)]


@pytest.mark.parametrize(
    ("op", "attributes"),
    [
        ("Conv", {"pads": [0, 1, 2, 3], "dilations": [2, 1]}),
        ("Conv", {"auto_pad": "SAME_UPPER", "strides": [2, 3]}),
        ("Conv", {"auto_pad": "SAME_LOWER", "strides": [2, 3]}),
        ("Conv", {"auto_pad": "VALID"}),
        ("ConvTranspose", {"auto_pad": "SAME_UPPER", "strides": [2, 2]}),
        ("ConvTranspose", {"auto_pad": "SAME_LOWER", "strides": [2, 2], "output_padding": [1, 0]}),
        ("ConvTranspose", {"output_shape": [16, 17], "strides": [2, 2]}),
        ("ConvTranspose", {"pads": [1, 0, 0, 1], "strides": [2, 1], "group": 2}),
    ],
)
def test_the_records_pads_compute_what_the_attributes_do(op, attributes, read):
    x = np.random.default_rng(0).integers(-4, 5, (1, 4, 8, 8)).astype(np.float32)
    original = model_of([node(op, ["x", "w"], ["y"], **attributes)], x.shape, w=(4, 4, 3, 2))
    (found,) = records(read(original).stdout)
    explicit = {"pads": found["pad_begin"] + found["pad_end"], "strides": found["stride"], "group": found["groups"]}
    explicit |= {"dilations": found["dilation"]} | ({"output_padding": found["output_pad"]} if op != "Conv" else {})
    restated = model_of([node(op, ["x", "w"], ["y"], **explicit)], x.shape, w=(4, 4, 3, 2))
    wanted = run_in_onnxruntime(original, x)
    assert np.array_equal(run_in_onnxruntime(restated, x), wanted)
    assert found["k"] == wanted.shape[1]


def test_only_the_batch_is_guessed(read):
    model = model_of([conv()], ["batch", 4, "height", None], w=(6, 4, 3, 3))
    assert "give --dim height=SIZE --dim x:3=SIZE" in read(model, status=2).stderr
    sizes = ["--dim", "height=8", "--dim", "x:3=8"]
    assert records(read(model, *sizes).stdout) == [record(n=1)]
    assert records(read(model, *sizes, "--dim", "batch=2").stdout) == [record()]
    assert "no input has a dimension 'width'" in read(model, *sizes, "--dim", "width=2").stderr


def test_stored_shapes_fill_gaps_until_a_fixed_size_changes(read):
    model = model_of([node("Odd", ["x"], ["t"], domain="local", name="odd"), conv("t")], w=(6, 4, 3, 3))
    assert "the node 'odd' (Odd) has no known shape" in read(model, status=2).stderr
    model.graph.value_info.append(tensor("t", [2, 4, 8, 8]))
    assert records(read(model).stdout) == [record()]
    read(model, "--dim", "x:2=16", status=2)


@pytest.mark.parametrize("opset", [17, 21])
def test_shapes_stored_before_the_inputs_were_edited_are_not_believed(read, opset):
    def edited(x):
        model = model_of([node("Relu", ["x"], ["t"]), conv("t")], x=x, opset=opset, w=(6, 4, 3, 3))
        model.graph.value_info.append(tensor("t", [1, 4, 32, 32]))
        return model

    done = read(edited((2, 4, 8, 8)))
    assert records(done.stdout) == [record()]
    assert "the shape that it stores for 't' does not follow from its inputs" in done.stderr
    assert "give --dim h=SIZE" in read(edited((1, 4, "h", 32)), status=2).stderr
    assert records(read(edited((2, 4, "h", 8)), "--dim", "h=8").stdout) == [record()]


def test_a_stored_shape_fills_no_gap_if_a_later_one_is_stale(read):
    nodes = [node("Odd", ["x"], ["t"], domain="local"), conv("t"), node("Relu", ["x"], ["r"])]
    model = model_of(nodes, outputs=("y",), w=(6, 4, 3, 3))
    model.graph.value_info.extend(tensor(name, [1, 4, 32, 32]) for name in "tr")
    assert "(Odd) has no known shape" in read(model, status=2).stderr


def test_a_guess_at_a_dimension_that_may_be_no_batch_is_announced(read):
    assert "--dim time=SIZE" in read(model_of([conv()], x=("time", 4, 8, 8), w=(6, 4, 3, 3))).stderr
    assert "--dim" not in read(model_of([conv()], x=("batch_size", 4, 8, 8), w=(6, 4, 3, 3))).stderr


def function_of(name, nodes, **extras):
    return helper.make_function("local", name, ["a", "w"], ["b"], nodes, [helper.make_opsetid("", 21)], **extras)


def call(name, x="x", y="y", **attributes):
    return node(name, [x, "w"], [y], domain="local", **attributes)


def with_functions():
    inner = conv("a", "b")
    inner.attribute.append(onnx.AttributeProto(name="strides", ref_attr_name="step", type=onnx.AttributeProto.INTS))
    layer = function_of("Layer", [inner], attribute_protos=[helper.make_attribute("step", [2, 2])])
    other = function_of("Layer", [conv("a", "b", dilations=[2, 2])], overload="dilated")
    nodes = [call("Layer", y="t"), call("Layer", "t", "u", step=[1, 2]), call("Layer", overload="dilated")]
    return model_of(nodes, functions=[layer, other], w=(4, 4, 3, 3))


def test_functions_have_defaults_and_overloads(read):
    wanted = [record(k=4, stride=[2, 2]), record(k=4, input=[4, 4], stride=[1, 2]), record(k=4, dilation=[2, 2])]
    assert records(read(with_functions()).stdout) == wanted


def test_recursion_and_runaway_expansion_are_refused(read):
    endless = model_of([call("F")], functions=[function_of("F", [call("F", "a", "b")])], w=(4, 4, 3, 3))
    assert "calls itself" in read(endless, status=2).stderr
    doubling = [function_of(f"F{i}", [call(f"F{i + 1}", "a", "t"), call(f"F{i + 1}", "t", "b")]) for i in range(40)]
    assert "more nodes than the limit" in read(model_of([call("F0")], functions=doubling), status=2).stderr


def with_a_loop():
    state = [tensor("go", [], TensorProto.BOOL), tensor("state")]
    inputs = [tensor("i", [], TensorProto.INT64), *state]
    body = helper.make_graph([conv("state", "next")], "body", inputs, [state[0], tensor("next")])
    nodes = [node("Loop", ["times", "", "x"], ["t"], body=body), conv("t", strides=[2, 2])]
    return model_of(nodes, w=(4, 4, 3, 3), times=5)


def test_a_loop_body_counts_once_and_says_so(read):
    done = read(with_a_loop())
    assert records(done.stdout) == [record(k=4), record(k=4, stride=[2, 2])]
    assert "counts are uncertain" in done.stderr


def test_a_vendors_convolution_is_named_and_later_layers_are_kept(read):
    vendors = node("FancyConv", ["x", "w"], ["t"], domain="local", name="fancy")
    done = read(model_of([vendors, conv()], w=(4, 4, 3, 3)), status=3)
    assert "model:fancy: convrig does not read the operator local.FancyConv" in done.stderr
    assert records(done.stdout) == [record(k=4)]


@pytest.mark.parametrize("attributes", [{}, {"onesided": 0}])
@pytest.mark.parametrize("frame", [["window"], ["", "length"]])
def test_the_bins_of_a_spectrum(attributes, frame, read):
    nodes = [
        node("STFT", ["x", "step", *frame], ["s"], **attributes),
        node("Transpose", ["s"], ["t"], perm=[0, 3, 1, 2]),
    ]
    model = model_of([*nodes, conv("t")], x=(2, 100, 1), w=(6, 2, 3, 3), step=7, window=(16,), length=20)
    wanted = run_in_onnxruntime(model, np.ones((2, 100, 1), np.float32)).shape[2:]
    assert records(read(model).stdout) == [record(c=2, input=list(wanted))]


def test_the_runtimes_channels_last_convolutions(read):
    def padded(op, inputs, output):
        return node(op, inputs, [output], domain="com.microsoft", pads=[1, 1, 1, 1])

    nodes = [padded("NhwcConv", ["x", "last"], "t"), padded("NhwcFusedConv", ["t", "first"], "y")]
    assert records(read(model_of(nodes, x=(2, 8, 9, 4), last=(6, 3, 3, 4), first=(5, 6, 3, 3))).stdout) == [
        record(layout="nhwc", input=[8, 9]),
        record(layout="nhwc", filter_layout="nchw", c=6, k=5, input=[8, 9]),
    ]


def test_a_gate_on_a_convolutions_own_output_is_its_activation(read):
    def gated(x, y, gate, other=None, **attributes):
        multiplied = node("Mul", [y + "g", other or y + "c"], [y])
        return [conv(x, y + "c"), node(gate, [y + "c"], [y + "g"], **attributes), multiplied]

    nodes = [*gated("x", "a", "Sigmoid"), *gated("a", "b", "HardSigmoid", alpha=1 / 6), *gated("b", "c", "HardSigmoid")]
    nodes += [*gated("c", "d", "Sigmoid", "x"), node("Add", ["d", "dc"], ["y"])]
    done = read(model_of(nodes, w=(4, 4, 3, 3)), "--fused")
    assert [(row.get("activation"), row["count"]) for row in rows(done.stdout)] == [
        ("silu", 1),
        ("hardswish", 1),
        (None, 2),
    ]


def test_fused_keeps_what_alone_uses_a_convolution(read):
    def padded(op, inputs, output, **attributes):
        return node(op, inputs, [output], pads=[1, 1, 1, 1], **attributes)

    vendors = {"domain": "com.microsoft", "activation": "LeakyRelu", "activation_params": [0.1]}
    nodes = [
        *(padded("Conv", ["x", "w", "b"], "a"), node("Add", ["x", "a"], ["sum"]), node("Relu", ["sum"], ["t"])),
        padded("FusedConv", ["t", "w", "b", "x"], "u", **vendors),
        *(conv("u", "v"), node("Add", ["v", "each"], ["biased"]), node("Clip", ["biased", "low", "high"], ["c"])),
        *(conv("c", "twice"), node("Relu", ["twice"], ["r"]), node("Add", ["twice", "r"], ["y"])),
    ]
    done = read(model_of(nodes, w=(4, 4, 3, 3), b=(4,), each=(4, 1, 1), low=0.0, high=6.0), "--fused")
    assert [[row.get(key) for key in ("bias", "residual", "activation", "slope")] for row in rows(done.stdout)] == [
        [True, True, "relu", None],
        [True, True, "leaky_relu", 0.1],
        [True, None, "relu6", None],
        [None, None, None, None],
    ]


def test_a_model_that_is_cut_off(read):
    whole = model_of([conv()], w=(6, 4, 3, 3)).SerializeToString()
    assert "damaged or cut off" in read(whole[: len(whole) // 2], status=2).stderr


@pytest.mark.parametrize("path", sorted(ROOT.glob("tests/data/formats/onnx/*")), ids=lambda path: path.name)
def test_the_fuzzers_models_end_without_a_crash(path):
    done = convrig("convert", path, "--from", "onnx", status=(0, 2, 3))
    assert "ONNX reader" not in done.stderr
