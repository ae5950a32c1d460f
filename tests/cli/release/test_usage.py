"""What a new user types by mistake gets an answer that names the cure."""

import json
import shlex
import shutil
import subprocess
import zipfile

import pytest

from support import ROOT, convrig, record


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
        ("run resnet50 --dtype", "--dtype needs a value; 'convrig run --help'"),
        ("merge", "\nfor example: convrig merge "),
        ("tune -o plan.json python train.py", "convrig tune -o plan.json -- python train.py"),
        ("tune -o plan.json python train.py --epochs 3", "a program and its arguments go after --"),
        ("tune --duraton 3 -- python train.py", "did you mean --duration?"),
        ("apply plan.json python train.py", "a program and its arguments go after --"),
        ("run resnet18 --plugin examples/plugins/direct_cpu.c", "run: cc -O2 -shared"),
        ("run examples/train.py", "convrig capture -o work.jsonl -- python examples/train.py"),
    ],
)
def test_a_slip(typed, answer):
    said = convrig(*typed.split(), status=2, cwd=ROOT).stderr
    assert said.startswith("error: ") and answer in said


@pytest.mark.parametrize("name", ["models.db", "models.jsonl"])
@pytest.mark.parametrize("command", ["run {0}", "convert {0}", "shrink {0}", "compare {0} {0}"])
def test_the_results_of_whole_models_are_not_called_empty(command, name, tmp_path):
    shutil.copy(ROOT / "tests/data/releases/0.2" / name, tmp_path)
    said = convrig(*command.format(name).split(), status=2, cwd=tmp_path).stderr
    assert said.endswith(f"the results of whole models, not of kernels; to see them, run: convrig report {name}\n")


@pytest.mark.parametrize("name", ["net.pt2", "net.pth", "NET.PT"])
@pytest.mark.parametrize("command", ["run {0}", "report {0}", "compare {0} {0}"])
def test_a_saved_model_is_not_taken_for_a_workbook(command, name, tmp_path):
    with zipfile.ZipFile(tmp_path / name, "w") as archive:
        archive.writestr("net/data.pkl", "")
    said = convrig(*command.format(name).split(), status=2, cwd=tmp_path).stderr
    assert "a file that PyTorch saved" in said and "convrig capture -o work.jsonl -- python" in said


@pytest.mark.parametrize("command", ["run", "report"])
def test_a_plan_is_not_taken_for_records(command, tmp_path):
    (tmp_path / "plan.json").write_text('{"convrig_plan":1,"entries":[\n]}\n')
    said = convrig(command, "plan.json", status=2, cwd=tmp_path).stderr
    assert said == "error: plan.json is a plan; to use it, run: convrig apply plan.json -- PROGRAM\n"


@pytest.mark.parametrize(
    "options", [[], ["--db", "my hunt.db"], ["--fused"], ["--db", "hunt.db", "--fused"]], ids=" ".join
)
def test_the_command_that_follows_a_wrong_result_shrinks_it(options, tmp_path):
    source = tmp_path / "mine.c"
    source.write_text((ROOT / "examples/plugins/direct_cpu.c").read_text().replace("return sum;", "return sum + 1;"))
    subprocess.run(["cc", "-shared", "-fPIC", "-I", ROOT / "include", source, "-o", tmp_path / "mine.so"], check=True)
    problem = json.dumps(record(bias=True))
    done = convrig("run", "--cmd", problem, "--plugin", "mine.so", *options, status=1, cwd=tmp_path)
    assert "Problems for example: 1 wrong\n" in done.stdout
    advised = [done.stderr.splitlines()[-1]]
    if "--db" in options:
        said = convrig("report", options[1], status=1, cwd=tmp_path).stderr
        advised.append(said.splitlines()[-1].replace("--plugin FILE", "--plugin mine.so"))
    for line in advised:
        words = shlex.split(line.removeprefix("to find the smallest problem that fails: convrig "))
        assert "gives a wrong result on fwd f32 nchw n1 1>1 1x1 f1x1" in convrig(*words, status=1, cwd=tmp_path).stdout


def test_help_is_also_a_word():
    assert convrig("help").stdout == convrig("--help").stdout
    assert convrig("help", "run").stdout == convrig("run", "--help").stdout
