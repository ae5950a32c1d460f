"""What a new user types by mistake gets an answer that names the cure."""

import pytest

from support import ROOT, convrig


@pytest.mark.parametrize(
    ("typed", "answer"),
    [
        ("rnu resnet50", "'rnu' is no command; did you mean run?"),
        ("resnet50", "'resnet50' is no command; start with one of tune, apply,"),
        ("run resnet50 --batchsize 2", "does not take '--batchsize'; did you mean --batch-size?"),
        ("convert resnet50 --dtpye=f16", "does not take '--dtpye'; did you mean --dtype?"),
        ("run resnet50 -o out.jsonl", "--db FILE keeps the results"),
        ("run MIOpenDriver conv -n 2 -c 4 -H 8", "put it in quotes"),
        ("info cuda", "'convrig info' does not take 'cuda'; 'convrig info --help'"),
        ("run resnet50 --dtype", "--dtype"),
        ("run examples/train.py", "convrig capture -o work.jsonl -- python examples/train.py"),
    ],
)
def test_a_slip(typed, answer):
    said = convrig(*typed.split(), status=2, cwd=ROOT).stderr
    assert said.startswith("error: ") and answer in said


def test_help_is_also_a_word():
    assert convrig("help").stdout == convrig("--help").stdout
    assert convrig("help", "run").stdout == convrig("run", "--help").stdout
