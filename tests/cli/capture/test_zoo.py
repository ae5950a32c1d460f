"""The built-in models, as a source: against recorded files, and against torchvision itself."""

import random
import re
import sys

import pytest
from capture_support import tally

from support import SHARED, convrig, jsonl, needs_shared, record, records, rows

VIDEO_MODELS = ["r3d_18", "mc3_18", "r2plus1d_18"]
MODELS = [
    "alexnet",
    *(f"vgg{depth}{norm}" for depth in (11, 13, 16, 19) for norm in ("", "_bn")),
    *(f"resnet{depth}" for depth in (18, 34, 50, 101, 152)),
    *("resnext50_32x4d", "resnext101_32x8d", "resnext101_64x4d", "wide_resnet50_2", "wide_resnet101_2"),
    *(f"densenet{depth}" for depth in (121, 161, 169, 201)),
    *("inception_v3", "googlenet", "mobilenet_v2", "mobilenet_v3_large", "mobilenet_v3_small"),
    *(f"shufflenet_v2_x{width}" for width in ("0_5", "1_0", "1_5", "2_0")),
    *(f"mnasnet{width}" for width in ("0_5", "0_75", "1_0", "1_3")),
    *("squeezenet1_0", "squeezenet1_1", *VIDEO_MODELS),
]


def torchvision_model(name, channels=3):
    """With no data in its tensors, and without the normalisation, which is slow on those and changes no shape."""
    import torch
    import torchvision

    options = {"init_weights": False} if name in ("googlenet", "inception_v3") else {}
    with torch.device("meta"):
        model = torchvision.models.get_model(name, weights=None, **options).eval()
        first = next(module for module in model.modules() if isinstance(module, torch.nn.Conv2d | torch.nn.Conv3d))
        first.weight = torch.nn.Parameter(torch.empty(first.out_channels, channels, *first.kernel_size))
    for module in model.modules():
        if isinstance(module, torch.nn.BatchNorm2d | torch.nn.BatchNorm3d):
            module.forward = lambda x: x
    return model


@needs_shared
def test_every_recorded_model_is_reproduced():
    files = sorted((SHARED / "data/zoo").glob("*.jsonl"))
    assert [file.stem for file in files] == sorted(MODELS)
    for file in files:
        assert records(convrig("convert", file.stem).stdout) == rows(file.read_text()), file.stem


@pytest.mark.parametrize("name", MODELS)
def test_agrees_with_torchvision_at_an_odd_size(name):
    import torch
    from torch_oracle import Convolutions

    draw = random.Random(name)
    batch, channels, frames = draw.randint(1, 9), draw.randint(1, 5), draw.randrange(1, 20, 2)
    height, width = draw.sample(range(75, 330, 2), 2)
    model = torchvision_model(name, channels)
    with Convolutions(model) as seen:
        shape = [batch, channels, *([frames] if name in VIDEO_MODELS else []), height, width]
        output = model(torch.empty(shape, device="meta"))
        forward = list(seen.calls)
        output.sum().backward()

    size = ("--batch-size", batch, "--channels", channels, "--temporal-size", frames, "--height", height)
    size += ("--width", width)
    ours = convrig("convert", name, *size).stdout
    assert list(tally(records(ours)).items()) == list(tally(forward).items())
    first_names = {}
    for call, layer in zip(forward, seen.names, strict=True):
        first_names.setdefault(str(call), layer)
    assert [row["name"] for row in rows(ours)] == list(first_names.values())
    assert tally(records(convrig("convert", name, *size, "--training").stdout)) == tally(seen.calls)


@pytest.mark.parametrize(
    "name", ["alexnet", "vgg11", "densenet121", "googlenet", "inception_v3", "squeezenet1_0", "squeezenet1_1"]
)
def test_a_small_input_fails_where_it_does_in_torchvision(name):
    import torch
    from torch_oracle import Convolutions

    # Real tensors: without data, PyTorch lets an empty output pass.
    model = torchvision_model(name).to_empty(device="cpu")
    outcomes = set()
    for height in (2, 6, 14, 15, 16, 17, 20, 21, 28, 29, 31, 32, 62, 63, 74, 75):
        ours = convrig("convert", name, "--batch-size", 1, "--input-size", f"{height}x96", status=(0, 2))
        with Convolutions(model) as seen, torch.no_grad():
            try:
                model(torch.zeros(1, 3, height, 96))
                failed = False
            except RuntimeError:
                failed = True
        if failed:
            assert ours.returncode == 2, height
            assert re.search(rf"too small.* layer {re.escape(seen.module)},", ours.stderr), height
        else:
            assert tally(records(ours.stdout)) == tally(seen.calls), height
        outcomes.add(failed)
        if not failed and height > 16:
            break
    assert outcomes == {True, False}


def test_a_model_takes_the_selection_flags():
    done = convrig("convert", "resnet50", "--end", 1, "--training", "--dtype", "bf16", "--layout", "nhwc")
    stem = {"n": 4, "c": 3, "k": 64, "input": [224, 224], "filter": [7, 7], "stride": [2, 2]}
    stem |= {"pad_begin": [3, 3], "pad_end": [3, 3], "dtype": "bf16", "layout": "nhwc"}
    assert records(done.stdout) == [record(**stem), record(**stem, dir="bwd_weight")]


def test_the_first_layer_keeps_the_data_gradient_of_its_twins():
    # With 64 channels, VGG's first two layers are the same problem.
    training = records(convrig("convert", "vgg13", "--channels", 64, "--training").stdout)
    assert [(row["dir"], row["count"]) for row in training[:3]] == [("fwd", 2), ("bwd_data", 1), ("bwd_weight", 2)]


def test_one_size_that_does_not_fit_leaves_the_others():
    done = convrig("convert", "alexnet", "--input-size", "30,224", status=3)
    assert "left out: alexnet at 4x3x30x30" in done.stderr
    assert done.stdout == convrig("convert", "alexnet").stdout


def test_a_huge_input_is_refused():
    assert "overflow" in convrig("convert", "alexnet", "--input-size", 2**63 - 1, status=2).stderr


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("resnet5", "resnet50"), ("ResNet-50", "resnet50"), ("alexnte", "alexnet"), ("mobilenet", "mobilenet_v2")],
)
def test_a_misspelt_name_gets_a_suggestion(typed, meant, tmp_path):
    assert f"did you mean {meant}" in convrig("convert", typed, "--python", tmp_path, status=2).stderr


def test_a_name_like_no_model_is_a_missing_file(tmp_path):
    assert "No such file" in convrig("convert", "workload", "--python", tmp_path, status=2).stderr
    assert "PyTorch" not in convrig("convert", "workload.jsonl", status=2).stderr


def test_any_other_model_is_a_source_as_it_is_in_capture():
    flags = [
        "--batch-size",
        2,
        "--input-size",
        64,
        "--training",
        "--fused",
        "--python",
        sys.executable,
        "--to",
        "jsonl",
    ]
    source = records(convrig("convert", "convnext_tiny", *flags).stdout)
    captured = records(convrig("capture", "--model", "convnext_tiny", *flags).stdout)
    assert sorted(source, key=str) == sorted(captured, key=str)


def test_a_file_hides_the_model_of_its_name(tmp_path):
    (tmp_path / "resnet18").write_text(jsonl(record()))
    done = convrig("convert", "resnet18", cwd=tmp_path)
    assert records(done.stdout) == [record()]
    assert "hides the built-in model" in done.stderr


def test_input_sizes_need_a_model():
    assert "need a built-in model" in convrig("convert", "-", "--height", 9, stdin=jsonl(record()), status=2).stderr
