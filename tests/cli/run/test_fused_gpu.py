import sys

from checker_cases import assert_each_has_a_best_kernel
from fused_cases import ACTIVATIONS, run, varied_problems

from support import BUILD, needs_gpu, record

pytestmark = needs_gpu

LARGE = [
    record(dir=direction, dtype=dtype, layout=layout, n=8, c=64, k=72, input=[55, 55], bias=True)
    for direction in ("fwd", "bwd_weight")
    for dtype in ("f32", "bf16")
    for layout in ("nchw", "nhwc")
]


def test_the_pass_follows_a_plugin_without_the_flag():
    plugin = ("--plugin", BUILD / "test-plugins" / "faults_cuda.so", "--backend", "faults", "--device", "cuda")
    found = run(varied_problems(200), *plugin, "--kernel", "good@*")
    assert_each_has_a_best_kernel(found, 200)
    assert {row["verdict"] for row in found} == {"exact"}


def test_cudnn_runs_fused_problems():
    problems = [*varied_problems(40, seed=2), *LARGE]
    assert_each_has_a_best_kernel(run(problems, "--backend", "cudnn", status=(0, 1)), len(problems))


def test_pytorch_runs_the_epilogue():
    problems = [*LARGE, *(record(dtype="bf16", bias=True, residual=True, **one) for one in ACTIVATIONS)]
    found = run(problems, "--backend", "torch", "--python", sys.executable, "--kernel", "default")
    assert_each_has_a_best_kernel(found, len(problems))
