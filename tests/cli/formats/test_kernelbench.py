"""KernelBench's problems as a source, and its solutions as plug-ins."""

import re
import shlex

import pytest
from python_plugins import PYTHON, run_plugin

from support import convrig, needs_gpu, record, rows

KERNELBENCH = ("--from", "kernelbench")
PROBLEM = """import torch
import torch.nn as nn
import torch.nn.functional as F

class Model(nn.Module):
    def __init__(self, k):
        super().__init__()
        self.conv = {layer}
        self.shift = nn.Parameter(torch.randn(k, 1, 1))
        self.norm = nn.InstanceNorm2d(k)

    def forward(self, x, z):
        return {body}

def get_init_inputs():
    return [{k}]

def get_inputs():
    return [torch.rand({size}), torch.rand(2, {k}, 8, 8)]
"""


def problem(path, body="self.conv(x)", layer="nn.Conv2d(4, k, 3, padding=1, bias=False)", size="2, 4, 8, 8", k=6):
    path.write_text(PROBLEM.format(layer=layer, body=body, size=size, k=k))
    return path


READ = [
    ({}, {}),
    ({"size": "2**20, 4, 8, 8"}, {"n": 2**20}),
    ({"layer": "nn.Conv2d(4, k, (2, 3), padding='same')"}, {"filter": [2, 3], "pad_begin": [0, 1], "bias": True}),
    ({"body": "F.relu6(z + self.conv(x).contiguous())"}, {"residual": True, "activation": "relu6"}),
    ({"body": "(y := self.conv(x) + self.shift) * torch.sigmoid(y)"}, {"bias": True, "activation": "silu"}),
    ({"body": "F.leaky_relu_(self.conv(x), 0.2)"}, {"activation": "leaky_relu", "slope": 0.2}),
    (
        {"layer": "nn.ConvTranspose1d(4, k, 3, 2, 1, 1, 2, False)", "size": "2, 4, 8"},
        record(input=[8], stride=[2], groups=2, transposed=True, output_pad=[1]),
    ),
]
REFUSED = {
    "F.mish(self.conv(x))": "mish is in the way ({}:13: return F.mish(self.conv(x)))",
    "self.norm(self.conv(x))": "instance_norm is in the way",
    "self.conv(x).relu() + self.shift": "add is in the way",
    "F.gelu(self.conv(x), approximate='tanh')": "gelu is in the way",
    "self.conv(x * 2)": "mul is in the way",
    "self.conv(x).sigmoid()": "sigmoid is in the way",
    "x": "its model has no convolution",
    "self.conv(y)": "NameError: name 'y' is not defined ({}:13: ",
}


def test_a_problem_is_read_or_refused_with_what_is_in_the_way(tmp_path):
    read = [problem(tmp_path / f"read{i}.py", **changes) for i, (changes, _) in enumerate(READ)]
    refused = [problem(tmp_path / f"refused{i}.py", body) for i, body in enumerate(REFUSED)]
    done = convrig("convert", *read, *refused, *KERNELBENCH, "--fused", "--to", "jsonl", *PYTHON, status=3)
    assert rows(done.stdout) == [record() | expected | {"name": "conv"} for _, expected in READ]
    for path, cause in zip(refused, REFUSED.values(), strict=True):
        assert f"left out: {path}: {cause.format(path.name)}" in done.stderr


def test_a_file_is_run_only_where_it_is_named_with_the_flag(tmp_path):
    path = problem(tmp_path / "problem.py")
    path.write_text(f"open({str(tmp_path / 'ran')!r}, 'w')\n" + path.read_text())
    assert "--from kernelbench" in convrig("convert", path, *PYTHON, status=2).stderr
    convrig("convert", tmp_path, *PYTHON, status=2)
    assert "name each file" in convrig("convert", tmp_path, *KERNELBENCH, *PYTHON, status=2).stderr
    assert not (tmp_path / "ran").exists()


# Its number of filters chooses what it does.
SOLUTION = """import torch
import torch.nn as nn
import torch.nn.functional as F

class ModelNew(nn.Module):
    def __init__(self, k):
        super().__init__()
        self.k, self.kept = k, None
        torch.backends.cudnn.benchmark = True
        first = nn.Conv2d(4, k, 3, padding=1)
        self.rows = nn.Parameter(first.weight.detach().permute(2, 3, 1, 0).reshape(36, k))
        self.offset = nn.Parameter(first.bias.detach())
        self.shift = nn.Parameter(torch.zeros(k))

    def forward(self, x, z):
        self.kept = self.rows.clone() if self.kept is None or self.k != 3 else self.kept
        patches = F.unfold(x, 3, padding=1).unflatten(1, (4, 9)).transpose(1, 2).flatten(1, 2)
        y = (self.kept.T @ patches + (self.offset + self.shift)[:, None]).unflatten(2, (8, 8)) + z
        return y.relu() if self.k != 2 else y
"""


BROKEN = """    def __init__(self, k):
        super().__init__()
        self.conv = nn.Conv2d(1, k, 1, bias=False)

    def forward(self, x, z):
        return self.conv(x) * 2
"""


@pytest.fixture
def solution(tmp_path):
    (tmp_path / "solution.py").write_text(SOLUTION)
    return tmp_path / "solution.py"


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])
def test_a_solution_gets_our_data_in_its_parameters(tmp_path, solution, device):
    layer = "nn.Conv2d(4, k, 3, padding=1)"
    problems = [problem(tmp_path / f"{k}.py", "(self.conv(x) + self.shift + z).relu()", layer, k=k) for k in (5, 2, 3)]
    twice = problem(tmp_path / "twice.py", "self.conv(self.conv(x))", layer, k=4)
    flags = (*KERNELBENCH, "--batch-size", 3)
    right, no_relu, stale, chain = run_plugin(solution, *problems, twice, *flags, device=device, status=1)
    assert (right["kernel"], right["verdict"], right["activation"], right["n"]) == ("ModelNew", "exact", "relu", 3)
    assert right["message"] == "its changes to these were undone: cudnn.benchmark" and "ran_as" not in right
    assert no_relu["verdict"] == stale["verdict"] == "wrong" and stale["message"].startswith("stale result")
    assert chain["status"] == "unsupported" and "a second convolution is in the way" in chain["message"]


def test_the_line_that_reproduces_a_solutions_fault_runs_as_it_is(tmp_path, solution):
    solution.write_text(SOLUTION.split("    def __init__")[0] + BROKEN)
    path = problem(tmp_path / "problem.py", layer="nn.Conv2d(1, k, 1, bias=False)", size="2, 1, 1, 1", k=1)
    flags = ("--plugin", solution, "--backend", "solution", *PYTHON)
    report = convrig("shrink", path, *KERNELBENCH, *flags, status=1).stdout
    words = shlex.split(re.search(r"^convrig (run .*)", report, re.M)[1])
    again = rows(convrig(*words, "--format", "jsonl", status=1).stdout)
    assert {(row["n"], row["verdict"]) for row in again} == {(2, "wrong"), (1, "wrong")}


def test_a_solution_needs_its_problem(solution):
    assert "needs its problem" in convrig("run", "--random", 1, "--plugin", solution, *PYTHON, status=2).stderr
