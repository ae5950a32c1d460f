"""How each format reads and writes a layer's bias, residual and activation."""

import sys

import pytest
from fused_cases import ACTIVATIONS

from support import convrig, jsonl, record, rows

KEYS = ("bias", "residual", "activation", "slope")
LAYERS = [
    record(),
    record(bias=True),
    record(dir="bwd_weight", bias=True),
    record(residual=True),
    *(record(bias=True, residual=True, **activation) for activation in ACTIVATIONS),
]


def convert(text, *flags, status=0):
    return convrig("convert", "-", *flags, stdin=text, status=status)


def epilogues(text):
    return [(row["dir"], {key: row[key] for key in KEYS if key in row}) for row in rows(text)]


@pytest.mark.parametrize("form", ["jsonl", "csv", "benchdnn"])
def test_fused_problems_survive_the_round_trip(form):
    written = convert(jsonl(*LAYERS), "--fused", "--to", form).stdout
    assert rows(convert(written, "--fused", "--to", "jsonl").stdout) == LAYERS


def test_without_the_flag_the_convolutions_are_kept_and_one_line_says_so():
    done = convert(jsonl(*LAYERS, record(activation="mish")), "--to", "jsonl")
    assert rows(done.stdout) == [record(count=10), record(dir="bwd_weight")]
    assert [line for line in done.stderr.splitlines() if "--fused" in line] == [
        "dropped the layers' biases, residuals and activations; --fused keeps them"
    ]
    assert "bias" not in convert(jsonl(*LAYERS), "--to", "csv").stdout


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"activation": "mish"}, "activation is 'mish'; expected one of"),
        ({"dir": "bwd_data", "bias": True}, "bwd_data has no bias"),
        ({"dir": "bwd_weight", "activation": "relu"}, "bwd_weight has no activation"),
        ({"dir": "bwd_weight", "residual": True}, "bwd_weight has no residual"),
        ({"activation": "leaky_relu"}, "slope is missing"),
        ({"activation": "relu", "slope": 0.1}, "only leaky_relu has a slope"),
    ],
)
def test_a_bad_epilogue_is_named_with_its_line(changes, cause):
    assert (
        f"stdin:2: {cause}" in convert(jsonl(record(), record(**changes)), "--fused", "--to", "jsonl", status=3).stderr
    )


@pytest.mark.parametrize("form", ["ck", "ck-json", "ck-dataset", "miopen", "shape-csv", "paddle"])
def test_a_writer_that_cannot_state_an_epilogue_leaves_the_problem_out(form):
    done = convert(jsonl(record(), record(k=7, residual=True, activation="silu")), "--fused", "--to", form, status=3)
    assert "left out: stdin:2: fwd f32 nchw n2 4>7 8x8 f3x3 p1 +residual silu" in done.stderr


def test_a_sheet_has_the_columns_of_the_record():
    sheet = "N,C,K,H,W,R,S,bias,activation\n1,4,8,9,9,3,3,true,relu\n1,4,8,9,9,3,3,,\n"
    found = epilogues(convert(sheet, "--fused", "--to", "jsonl").stdout)
    assert found == [("fwd", {"bias": True, "activation": "relu"}), ("fwd", {})]


def test_training_gives_each_direction_its_part_of_the_epilogue():
    layers = jsonl(record(bias=True, activation="relu"), record(bias=True, count=2))
    written = convert(layers, "--fused", "--training", "--to", "jsonl").stdout
    relu, bias = {"bias": True, "activation": "relu"}, {"bias": True}
    assert epilogues(written) == [("fwd", relu), ("fwd", bias), ("bwd_data", {}), ("bwd_weight", bias)]
    assert [row["count"] for row in rows(written)] == [1, 2, 3, 3]


@pytest.mark.parametrize("form", ["miopen", "shape-csv"])
def test_miopen_keeps_the_bias(form):
    written = convert(jsonl(*LAYERS[:3]), "--fused", "--to", form).stdout
    assert rows(convert(written, "--fused", "--to", "jsonl").stdout) == LAYERS[:3]


def test_miopen_fusions_are_read_only_under_the_flag():
    sizes = "-n 2 -c 4 -H 8 -W 8 -k 6 -y 3 -x 3 -p 1 -q 1 -u 1 -v 1 -l 1 -j 1 -g 1"
    log = "".join(f"MIOpen(HIP): Command [LogCmdFusion] ./bin/MIOpenDriver CBAInfer -F {m} {sizes}\n" for m in "44620")
    done = convert(log, "--fused", "--to", "jsonl")
    assert rows(done.stdout) == [record(bias=True, activation="relu", count=2), record(bias=True, count=2)]
    assert "stdin:5: the convolution is kept without its batch norm" in done.stderr
    assert "--fused reads them" in convert(log, "--to", "jsonl", status=2).stderr


def test_benchdnn_post_ops_multiply_and_what_no_record_states_is_named():
    line = "--dir=FWD_D --attr-post-ops=,add:f32:15+eltwise_clip:0:6,relu+linear:2,sum:0.5 mb2ic4ih8oc6kh3ph1\n"
    done = convert(line, "--fused", "--to", "jsonl")
    expected = [{}, {"residual": True, "activation": "relu6"}, {"activation": "relu"}]
    assert [epilogue for _, epilogue in epilogues(done.stdout)] == expected
    assert "without the post-ops 'linear:2'" in done.stderr
    assert "without the post-ops 'sum:0.5'" in done.stderr
    assert [row["count"] for row in rows(convert(line, "--to", "jsonl").stdout)] == [4]


def test_onednn_logs_what_it_was_given():
    given = ("run", "-", "--fused", "--backend", "onednn", "--device", "cpu", "--kernel", "default")
    log = convrig(*given, stdin=jsonl(*LAYERS), env={"ONEDNN_VERBOSE": "1"})
    lines = "".join(line + "\n" for line in (log.stdout + log.stderr).splitlines() if "_verbose," in line)
    assert epilogues(convert(lines, "--fused", "--to", "jsonl").stdout) == epilogues(jsonl(*LAYERS))


def test_a_script_runs_the_epilogue_and_its_capture_and_trace_keep_the_bias(tmp_path):
    layers = [record(k=7, layout="nhwc"), record(bias=True, residual=True, **ACTIVATIONS[0])]
    script = convert(jsonl(*layers), "--fused", "--to", "torch").stdout
    assert "F.leaky_relu(F.conv2d(x, w, b, " in script
    training = "with torch.profiler.profile(record_shapes=True) as profile:\n"
    training += "    torch.nn.Conv2d(4, 5, 3)(torch.ones(2, 4, 8, 8, requires_grad=True)).sum().backward()\n"
    (tmp_path / "layers.py").write_text(script + training + "profile.export_chrome_trace('trace.json')\n")
    convrig("capture", "--fused", "-o", "seen.jsonl", "--", sys.executable, "layers.py", cwd=tmp_path)
    trained = [("fwd", {"bias": True}), ("bwd_data", {}), ("bwd_weight", {"bias": True})]
    assert epilogues((tmp_path / "seen.jsonl").read_text()) == [("fwd", {}), ("fwd", {"bias": True}), *trained]
    assert epilogues(convrig("convert", tmp_path / "trace.json", "--fused").stdout) == trained


def test_built_in_models_have_the_biases_of_torchvision():
    models = "squeezenet1_1,mobilenet_v3_small"
    given = ("capture", "--model", models, "--batch-size", 1, "--fused", "--to", "jsonl")
    built_in = rows(convrig(*given).stdout)
    assert built_in == rows(convrig(*given, "--device", "cpu", "--python", sys.executable).stdout)
    assert {row.get("bias") for row in built_in} == {None, True}
