"""What ONNX Runtime itself writes: optimised models, and profiles."""

import shutil

import numpy as np
import onnxruntime
import pytest
from test_onnx import conv, model_of, node

from support import convrig, record, records, rows

LEVELS = onnxruntime.GraphOptimizationLevel


def session(path, level, **settings):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = level
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    for key, value in settings.items():
        setattr(options, key, value)
    return onnxruntime.InferenceSession(path, options)


def profile(model, level, lengths):
    running = session(model, level, enable_profiling=True, profile_file_prefix=str(model.parent / "recorded"))
    for length in lengths:
        running.run(None, {"x": (np.arange(64) < length).astype(np.float32)})
    return shutil.move(running.end_profiling(), model.parent / "voice.run.json")


def speech_model(path, named=True):
    """The number of ones in its input is the width of its layers."""
    names = [{"name": name} if named else {} for name in ("first", "up")]
    nodes = [
        node("Constant", [], ["shape"], value_ints=[1, 1, 1, -1]),
        *(node("NonZero", ["x"], ["places"]), node("Cast", ["places"], ["real"], to=1)),
        *(node("Reshape", ["real", "shape"], ["line"]), node("Mul", ["line", "planes"], ["image"])),
        *(conv("image", "a", dilations=[1, 2], **names[0]), node("Relu", ["a"], ["b"])),
        node("ConvTranspose", ["b", "v"], ["y"], strides=[1, 2], **names[1]),
    ]
    path.write_bytes(model_of(nodes, x=(64,), w=(6, 4, 3, 3), v=(6, 2, 1, 4), planes=(2, 4, 8, 1)).SerializeToString())
    return path


def speech_layers(length, count):
    up = {"c": 6, "k": 2, "filter": [1, 4], "stride": [1, 2], "pad_begin": [0, 0], "pad_end": [0, 0]}
    return [
        record(input=[8, length], dilation=[1, 2], count=count),
        record(input=[8, length - 2], **up, transposed=True, output_pad=[0, 0], count=count),
    ]


@pytest.mark.parametrize(
    ("level", "named"),
    [(LEVELS.ORT_ENABLE_BASIC, True), (LEVELS.ORT_ENABLE_EXTENDED, True), (LEVELS.ORT_ENABLE_BASIC, False)],
)
def test_a_profile_has_the_lengths_that_the_data_gave(level, named, tmp_path):
    model = speech_model(tmp_path / "voice.v1.onnx", named)
    assert "enable_profiling" in convrig("convert", model, status=2).stderr
    done = convrig("convert", profile(model, level, [20, 33, 20]))
    assert records(done.stdout) == speech_layers(20, 2) + speech_layers(33, 1)
    assert all(row["observed_us"] > 0 for row in rows(done.stdout))


def test_a_profile_needs_its_own_model(tmp_path):
    model = speech_model(tmp_path / "other.onnx")
    recorded = profile(model, LEVELS.ORT_ENABLE_BASIC, [20])
    assert "name its model with --onnx-model" in convrig("convert", recorded, status=2).stderr
    assert records(convrig("convert", recorded, "--onnx-model", model).stdout) == speech_layers(20, 1)
    model.write_bytes(model_of([conv(name="first")], w=(6, 4, 3, 3)).SerializeToString())
    done = convrig("convert", recorded, "--onnx-model", model, status=2)
    assert "1 call of 'first': the profile's output is [2, 6, 8, 18], but" in done.stderr
    assert "1 call of 'up': the model has no convolution of this name" in done.stderr


@pytest.mark.parametrize("level", [LEVELS.ORT_ENABLE_EXTENDED, LEVELS.ORT_ENABLE_ALL])
def test_an_optimised_model_has_the_layers_of_the_original(level, tmp_path):
    nodes = [
        *(
            conv("x", "a"),
            node("Relu", ["a"], ["b"]),
            node("MaxPool", ["b"], ["c"], kernel_shape=[2, 2], strides=[2, 2]),
        ),
        *(conv("c", "d"), node("Add", ["d", "c"], ["e"]), node("Resize", ["e", "", "scales"], ["f"])),
        *(conv("f", "g"), node("Softmax", ["g"], ["h"]), conv("h", "y", strides=[2, 2])),
    ]
    model = model_of(nodes, x=(2, 16, 8, 8), opset=17, w=(16, 16, 3, 3), scales=[1.0, 1.0, 3.0, 3.0])
    (tmp_path / "plain.onnx").write_bytes(model.SerializeToString())
    session(tmp_path / "plain.onnx", level, optimized_model_filepath=str(tmp_path / "fast.onnx"))
    plain, fast = (records(convrig("convert", tmp_path / name).stdout) for name in ("plain.onnx", "fast.onnx"))
    assert len(plain) == 4
    assert fast == plain
