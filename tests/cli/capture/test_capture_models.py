"""`convrig capture --model`: the flags, grids and presets, and real models in PyTorch."""

import itertools
import os
import subprocess
import sys
import venv

import pytest
from capture_support import tally
from test_zoo import MODELS

from support import PROGRAM, SHARED, convrig, needs_shared, records, rows

WITH_TORCH = ("--python", sys.executable)


def captured(*flags, **options):
    return records(convrig("capture", "--to", "jsonl", *flags, **options).stdout)


def commands(text):
    return [line for line in text.splitlines() if "MIOpenDriver" in line]


def test_the_defaults_need_no_python():
    done = convrig("capture", env={"PATH": "", "CONVRIG_PYTHON": ""})
    lines = done.stdout.splitlines()
    stem = (
        "MIOpenDriver conv -n 4 -c 3 -H 224 -W 224 -k 64 -y 7 -x 7 -p 3 -q 3 -u 2 -v 2 -l 1 -j 1 -m conv -g 1 -F 1 -t 1"
    )
    assert lines[0] == stem and len(lines) == 11
    assert "resnet18 (built in): input shape [4, 3, 224, 224], output shape [4, 1000]" in done.stderr
    assert not commands(done.stderr)


def test_the_old_flags():
    flags = ("--model", "mc3_18", "--batch-size", 2, "--channels", 1, "--temporal-size", 5, "--device", "auto")
    first = captured(*flags, "--height", 30, "--width", 40, "--precision", "fp16")[0]
    assert (first["n"], first["c"], first["input"], first["dtype"]) == (2, 1, [5, 30, 40], "f16")
    assert captured(*flags, "--height", 30, "--input-size", 50)[0]["input"] == [5, 50, 50]


def test_quiet_and_verbose():
    plain, quiet, verbose = (convrig("capture", *flags) for flags in ([], ["--quiet"], ["--verbose"]))
    assert plain.stdout == quiet.stdout == verbose.stdout
    assert quiet.stderr == ""
    assert "layer4.1.conv2" in verbose.stderr and "layer4.1.conv2" not in plain.stderr
    assert "too small" in convrig("capture", "--quiet", "--model", "vgg11", "--height", 8, status=2).stderr


@pytest.mark.parametrize("usage", ["2> log", "> /dev/null 2>> log", "> log 2>&1", "--quiet -o work.jsonl 2> log"])
def test_the_old_redirections_leave_each_command_once(tmp_path, usage):
    env = {**os.environ, "MIOPEN_ENABLE_LOGGING_CMD": "1"}
    subprocess.run(["sh", "-c", f'"$0" capture {usage}', PROGRAM], env=env, cwd=tmp_path, check=True)
    assert commands((tmp_path / "log").read_text()) == convrig("capture").stdout.splitlines()
    assert len(records(convrig("convert", tmp_path / "log").stdout)) == 11


def test_logging_that_is_switched_off():
    assert not commands(convrig("capture", env={"MIOPEN_ENABLE_LOGGING_CMD": "0"}).stderr)


def test_training_is_the_same_as_in_other_commands():
    flags = ("resnet50", "--training", "--dtype", "bf16", "--layout", "nhwc")
    assert captured(*flags) == records(convrig("convert", *flags).stdout)


def test_lists_give_the_sum_of_every_combination():
    singles = []
    for model, batch, size in itertools.product(["resnet18", "resnet34", "r3d_18"], [1, 8], ["64", "65x97"]):
        for frames in [4, 8] if model == "r3d_18" else [4]:
            singles += captured(
                "--model", model, "--batch-size", batch, "--input-size", size, "--temporal-size", frames
            )
    lists = ("--model", "resnet18,resnet34,r3d_18,resnet18", "--batch-size", "1,8,1", "--input-size", "64,65x97")
    merged = captured(*lists, "--temporal-size", "4,8")
    assert tally(merged) == tally(singles) and len(merged) == len(tally(merged))


def test_all_models():
    assert sorted(convrig("capture", "--list").stdout.split()) == sorted(MODELS)
    assert tally(captured("--model", "all")) == tally(records(convrig("convert", *MODELS).stdout))


def test_a_model_that_does_not_fit_is_left_out_of_a_grid():
    done = convrig("capture", "--model", "alexnet,resnet18", "--input-size", 32, status=3)
    assert "left out: alexnet at 4x3x32x32: the input is too small" in done.stderr
    assert done.stdout == convrig("capture", "--input-size", 32).stdout
    convrig("capture", "--model", "alexnet,inception_v3", "--input-size", 32, status=2)


@pytest.mark.parametrize(
    ("preset", "images", "videos"),
    [("small", 3 * 4, 2), ("half", 16 * (3 * 5 - 1), 3 * 18), ("full", 16 * (5 * 9 - 3), 3 * (2 * 15 + 9 + 6))],
)
def test_a_preset_runs_each_model_on_cks_grid(preset, images, videos):
    # Only a model's first layer has three input channels.
    stems = [problem for problem in captured("--preset", preset) if problem["c"] == 3]
    assert [sum(stem["count"] for stem in stems if len(stem["input"]) == rank) for rank in (2, 3)] == [images, videos]


def test_a_preset_writes_cks_two_files(tmp_path):
    convrig("capture", "--preset", "small", "-o", f"{tmp_path}/new/")
    images = captured("--model", "resnet18,resnet34,resnet50", "--batch-size", "1,8", "--input-size", "224,256")
    videos = captured("--model", "r3d_18", "--batch-size", "1,4", "--temporal-size", 8, "--input-size", 112)
    for rank, expected, model in ((2, images, "resnet18"), (3, videos, "r3d_18")):
        written = convrig("convert", tmp_path / f"new/conv_test_set_{rank}d_dataset.csv").stdout
        assert records(written) == [{**problem, "count": 1} for problem in expected]
        assert rows(written)[0]["name"] == f"{model}_{rank}D_fwd"


@needs_shared
def test_what_ck_recorded_on_a_gpu_is_found_too():
    def recorded(file):
        return records(convrig("convert", SHARED / "data/ck/dataset" / file).stdout)

    assert set(tally(recorded("conv_test_set_3d_dataset.csv"))) <= set(tally(captured("--preset", "full")))
    # This file is older than today's grid, and has a size that the grid has dropped.
    images = recorded("conv_test_set_2d_dataset.n32_dense.csv")
    sizes = ",".join({"{}x{}".format(*problem["input"]) for problem in images if problem["c"] == 3})
    assert set(tally(images)) <= set(
        tally(captured("--model", "all", "--batch-size", 32, "--input-size", sizes, status=3))
    )


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--batch-size", 0], "--batch-size is 0"),
        (["--input-size", "224x"], "--input-size is '224x'"),
        (["--precision", "fp12"], "--precision is 'fp12'"),
        (["--device", "tpu"], "expected one of auto, cpu, cuda"),
        (["--preset", "full", "--model", "vgg11"], "--preset has its own models"),
        (["--model", "vgg11,"], "empty name"),
        (["python", "train.py"], "end with '-- python train.py'"),
        (["--duration", 3], "--duration is for a program"),
        (["-o", ".", "--to", "jsonl"], "is a folder"),
    ],
)
def test_bad_usage(flags, message):
    assert message in convrig("capture", *flags, status=2).stderr


def test_a_real_model_on_the_cpu_agrees_with_the_built_in_one():
    flags = ("--model", "squeezenet1_1,r3d_18", "--input-size", "33x47", "--temporal-size", "2,3", "--channels", 2)
    flags += ("--batch-size", 1, "--training", "--precision", "fp32,tf32", "--to", "jsonl")
    real = convrig("capture", *flags, "--device", "cpu", *WITH_TORCH)
    built_in = convrig("capture", *flags)
    assert tally(records(real.stdout)) == tally(records(built_in.stdout))
    assert rows(real.stdout)[1]["name"] == "features.3.squeeze"
    assert real.stderr.replace("PyTorch on cpu", "built in") == built_in.stderr


def test_other_models_need_no_data_and_give_what_they_would_with_it():
    # ConvNeXt is channels-last by its own doing, and RegNet works out its widths with tensors.
    flags = ("--model", "timm:convnext_atto,regnet_x_400mf", "--input-size", "64x96", "--training", *WITH_TORCH)
    with_data = captured(*flags, "--batch-size", 2, "--device", "cpu")
    assert {problem["layout"] for problem in with_data} == {"nchw", "nhwc"}
    # No machine has the memory for this batch.
    assert captured(*flags, "--batch-size", 10**9) == [{**problem, "n": 10**9} for problem in with_data]


def test_a_model_that_needs_data_gets_it():
    done = convrig("capture", "--model", "ssdlite320_mobilenet_v3_large", "--batch-size", 1, *WITH_TORCH)
    assert "PyTorch on cpu" in done.stderr
    # The detector resizes its input.
    assert done.stdout.startswith("MIOpenDriver conv -n 1 -c 3 -H 320 -W 320 -k 16 ")


def test_layers_that_eval_mode_leaves_without_a_backward_pass_are_named():
    flags = ("--batch-size", 1, "--input-size", 64, "--training", *WITH_TORCH)
    done = convrig("capture", "--model", "fasterrcnn_mobilenet_v3_large_320_fpn,regnet_x_400mf", *flags)
    (warning,) = (line for line in done.stderr.splitlines() if "no backward pass" in line)
    assert "fasterrcnn" in warning


def test_a_real_model_that_fails_names_the_layer_and_leaves_the_others():
    flags = ("--model", "convnext_tiny", "--input-size", "16,32", "--precision", "bf16", "--to", "jsonl")
    done = convrig("capture", *flags, *WITH_TORCH, status=3)
    assert "left out: convnext_tiny at 4x3x16x16: at layer features.6.1" in done.stderr
    first = records(done.stdout)[0]
    assert (first["input"], first["filter"], first["dtype"]) == ([32, 32], [4, 4], "bf16")


def test_an_unknown_name_gets_a_suggestion_from_pytorchs_models():
    assert "did you mean efficientnet_b0" in convrig("capture", "eficientnet_b0", *WITH_TORCH, status=2).stderr


def test_a_missing_gpu():
    done = convrig("capture", "--device", "cuda", *WITH_TORCH, env={"CUDA_VISIBLE_DEVICES": ""}, status=2)
    assert "sees no GPU" in done.stderr


def test_missing_pytorch_names_the_interpreter_and_the_cure(tmp_path):
    venv.create(tmp_path)
    cure = f"{tmp_path}/bin/python3 -m pip install torch torchvision"
    assert cure in convrig("capture", "--device", "cpu", "--python", tmp_path, status=2).stderr
    misspelt = convrig("capture", "--model", "resnet5", env={"CONVRIG_PYTHON": str(tmp_path)}, status=2).stderr
    assert cure in misspelt and "did you mean resnet50?" in misspelt
