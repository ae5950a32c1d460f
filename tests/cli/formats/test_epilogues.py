"""How each format reads and writes a layer's bias, residual and activation."""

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


@pytest.mark.parametrize("form", ["jsonl", "csv"])
def test_fused_problems_survive_the_round_trip(form):
    written = convert(jsonl(*LAYERS), "--fused", "--to", form).stdout
    assert rows(convert(written, "--fused", "--to", "jsonl").stdout) == LAYERS


def test_without_the_flag_the_convolutions_are_kept_and_one_line_says_so():
    done = convert(jsonl(*LAYERS, record(activation="mish")), "--to", "jsonl")
    assert rows(done.stdout) == [record(count=10), record(dir="bwd_weight")]
    assert [line for line in done.stderr.splitlines() if "--fused" in line] == [
        "dropped the layers' biases and residuals and activations; --fused keeps them"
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


@pytest.mark.parametrize("form", ["ck", "ck-json", "ck-dataset", "miopen", "shape-csv", "benchdnn", "torch", "paddle"])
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
