"""The convrig package, as a build has it. Its examples run as they are."""

import os
import subprocess
import sys

import pytest

from support import BUILD, ROOT, jsonl, record

ENV = os.environ | {"PYTHONPATH": str(BUILD / "python")}


def python(*arguments, cwd):
    env = ENV | {key: os.environ[key] for key in ("OMP_NUM_THREADS", "XDG_CACHE_HOME")}
    done = subprocess.run([sys.executable, *arguments], env=env, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


WITHOUT_TORCH = """
import sys, warnings
import pytest
import convrig

problems = convrig.read("resnet18", batch_size=[1, 2], dtype="bf16", end=1, training=False)
assert [(p.n, p.dtype, p.filter, p.transposed, p.out_layout) for p in problems] == [
    (n, "bf16", [7, 7], False, "nchw") for n in (1, 2)
]
assert convrig.read(problems) == problems

with pytest.warns(UserWarning, match="left out: .*f64"):
    results = convrig.run("work.jsonl", kernel="default", device="cpu")
assert [(r.status, r.verdict, r.time_us is None) for r in results] == [
    ("ok", "exact", False), ("unsupported", "unchecked", True)
]
assert results.to_pandas()[["problem", "dtype"]].values.tolist() == [[1, "f32"], [2, "f64"]]
assert "<td>&lt;b&gt;</td>" in results._repr_html_() and results._repr_html_().count("<tr>") == 3

for flags, cause in [({"dtype": "f3"}, "f3"), ({"no_such": 1}, "--no-such"), ({"from_": "onnx"}, "work.jsonl")]:
    with pytest.raises(convrig.Error, match=cause):
        convrig.read("work.jsonl", **flags)
assert "torch" not in sys.modules
"""


def test_it_reads_and_runs_without_importing_pytorch(tmp_path):
    (tmp_path / "work.jsonl").write_text(jsonl(record(name="<b>"), record(dtype="f64")))
    python("-c", WITHOUT_TORCH, cwd=tmp_path)
    assert (BUILD / "python/convrig/py.typed").exists()


def test_every_field_of_a_result_is_declared():
    from convrig import Problem, Result

    table = (ROOT / "docs/compatibility.md").read_text().split("## Records")[1].split("| Comparison")[0]
    declared = {*Problem.__annotations__, *Result.__annotations__}
    assert {*table.split("|---|---|")[1].split("`")[1::2]} - {"--fused"} <= declared


# As in a notebook, whose cells are in no file.
CELL = """
import pytest, torch, triton, triton.language as tl
import convrig

@triton.jit
def halved(value):
    return value / 2

@triton.autotune([triton.Config({"BLOCK": 1024})], key=[])
@triton.jit
def halve(y, size, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(y + at, halved(tl.load(y + at, at < size)), at < size)

class Doubled(torch.autograd.Function):
    @staticmethod
    def forward(context, x, w, *rest):
        return torch.conv1d(x, w, *rest) * FACTOR

def mine(x, *rest):
    if len(x) > 2:
        raise KeyError(len(x))
    y = Doubled.apply(x, *rest).contiguous()
    halve[lambda meta: (triton.cdiv(y.numel(), meta["BLOCK"]),)](y, y.numel())
    return y

FACTOR = 2
problem = dict(dir="fwd", dtype="f32", layout="nchw", n=2, c=2, k=2, groups=1, input=[4], filter=[1], stride=[1],
               dilation=[1], pad_begin=[0], pad_end=[0])
with pytest.raises(AssertionError) as failure:
    convrig.check(mine, [problem, problem | {"n": 5}], device="cpu")
print(failure.value)
with pytest.raises(AssertionError, match="checked on no problem: it defines no conv1d"):
    convrig.check(torch.conv2d, problem, device="cpu")
"""


def test_check_takes_a_triton_kernel_from_a_notebooks_cell(tmp_path):
    shell = f"import linecache; cell = {CELL!r}; linecache.cache['<cell>'] = 0, None, cell.splitlines(True), '<cell>'"
    said = python("-c", f"{shell}; exec(compile(cell, '<cell>', 'exec'))", cwd=tmp_path)
    assert said.startswith("mine failed on 1 of the 2 problems that it ran. The smallest is fwd f32 nchw n3 1>1 ")
    assert "KeyError: 3 (<cell>:22: raise KeyError(len(x)))" in said


@pytest.mark.parametrize(
    ("arguments", "shown"),
    [
        (["-m", "pytest", "-p", "no:cacheprovider", "-c", os.devnull, "test_my_kernel.py"], "2 passed"),
        (["notebook.py"], "['0', '2']"),
    ],
    ids=["pytest", "notebook"],
)
def test_an_example(arguments, shown, tmp_path):
    assert shown in python("-B", *arguments[:-1], ROOT / "examples" / arguments[-1], cwd=tmp_path)
