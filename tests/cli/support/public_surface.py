"""What users' scripts and files depend on. Run as a program, it freezes that for a new release.

    "$(scripts/test-env.sh)/bin/python" tests/cli/support/public_surface.py tests/data/releases/X.Y

The folder must hold only a plugin.c that uses every name in plugin.h, and a plugin.py that defines every function of a
plug-in in Python; start from the last release's.
"""

import csv
import importlib
import inspect
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from model_samples import ENV, reference, run, torch_network
from sweep_support import query

from support import ROOT, commands, convrig, flags, jsonl, record

PROBLEMS = [
    record(count=3, name="stem", observed_us=12.5, observed_kernel="seen", priority_rank=2, pytorch_op="aten::conv2d"),
    record(dir="bwd_data", layout="nhwc", groups=2, input=[9, 7], stride=[2, 1], dilation=[1, 2], pad_end=[0, 2]),
    record(dir="bwd_weight", input=[4, 5, 6], filter=[1, 2, 3], filter_layout="nhwc", out_layout="nhwc"),
    record(dtype="bf16", input=[12], stride=[2], transposed=True, output_pad=[1]),
]
FUSED_PROBLEMS = [
    record(bias=True, residual=True, activation="leaky_relu", slope=0.25),
    record(dir="bwd_weight", layout="nhwc", groups=2, bias=True),
    record(stride=[2, 2], transposed=True, output_pad=[1, 0], bias=True, activation="relu"),
    *(record(activation=name) for name in ("relu6", "silu", "gelu", "hardswish")),
]
# One for each function of a plug-in in Python, and one that plugin.py declines.
PYTHON_PROBLEMS = [
    *(
        record(input=[5] * rank, stride=[2] * rank, groups=2, **kind)
        for rank in (1, 2, 3)
        for kind in ({}, {"dir": "bwd_data"}, {"dir": "bwd_weight"}, {"transposed": True, "output_pad": [1] * rank})
    ),
    record(c=6, groups=3),
]
# The second layer is so small that a kernel which takes its bias wins. The third needs a conversion.
PROGRAM = """import torch

torch.nn.Conv2d(4, 6, 3, padding=1)(torch.rand(2, 4, 8, 8, requires_grad=True)).square().sum().backward()
torch.nn.Conv2d(1, 2, 1)(torch.rand(1, 1, 2, 2))
torch.nn.Conv2d(2, 3, 1).bfloat16()(torch.rand(1, 2, 2, 2).bfloat16())
"""
IN_C = ("--plugin", "./frozen.so", "--backend", "frozen")
IN_PYTHON = ("--plugin", "plugin.py", "--backend", "plugin", "--device", "cpu")
NAMED_MODEL = "squeezenet1_1"


def build_plugin(source, headers, folder):
    plugin = folder / "frozen.so"
    compiler = ("cc", "-std=c11", "-O1", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC")
    subprocess.run([*compiler, "-I", headers, source, "-o", plugin, "-lm"], check=True)
    return plugin


def package_surface():
    def arguments(function):
        return [one.name for one in inspect.signature(function).parameters.values() if one.kind != one.VAR_KEYWORD]

    package = importlib.import_module("convrig")
    return {
        "package": package.__all__,
        **{
            f"package {name} arguments": arguments(getattr(package, name)) for name in package.__all__ if name.islower()
        },
    }


def surface(release):
    """Lists of names, each of which may only grow. A flag that takes a value ends in "="."""
    kernel_store, model_store = release / "kernels.db", release / "models.db"

    def columns(*arguments):
        return next(csv.reader(convrig(*arguments, status=(0, 1)).stdout.splitlines()))

    with tempfile.TemporaryDirectory() as folder:
        # The views are those of the version that made a store, so this one makes one.
        convrig("merge", kernel_store, model_store, "-o", f"{folder}/new.db")
        views = {
            f"view {view}": [row["name"] for row in query(f"{folder}/new.db", f"PRAGMA table_info({view})")]
            for view in ("results", "model_results")
        }
    backends, formats = convrig("info").stdout.split("\nBack ends\n")[1].split("\nFormats\n")
    formats = re.findall(r"^  (\S+) +(read)? *(write)?", formats, re.M)
    return {
        **{f"convrig {one}": [flag + "=" * takes for flag, takes in flags(one).items()] for one in commands()},
        "back ends": re.findall(r"^  (\S+)", backends, re.M),
        "formats read": [name for name, read, _ in formats if read],
        "formats written": [name for name, _, written in formats if written],
        "built-in models": convrig("capture", "--list").stdout.split(),
        "result fields": columns("report", kernel_store, "--format", "csv"),
        "fused result fields": columns("report", release / "fused.db", "--format", "csv"),
        "comparison fields": columns("compare", kernel_store, kernel_store, "--format", "csv"),
        "model fields": columns("report", model_store, "--format", "csv"),
        **views,
        **package_surface(),
    }


def drop_folder_from(file):
    file.write_text(file.read_text().replace(f"{Path.cwd()}/", ""))


def freeze_kernels(name, workload, problems, *flags):
    Path(f"{workload}.jsonl").write_text(jsonl(*problems))
    convrig("convert", f"{workload}.jsonl", *flags, "-o", f"{workload}.csv")
    convrig("run", f"{workload}.jsonl", *flags, *IN_C, "--exhaustive", "--db", f"{name}.db", status=1)
    for kind in ("jsonl", "csv"):
        convrig("report", f"{name}.db", "-o", f"{name}.{kind}", status=1)


def freeze_python_plugin():
    Path("python-workload.jsonl").write_text(jsonl(*PYTHON_PROBLEMS))
    done = convrig("run", "python-workload.jsonl", *IN_PYTHON, "--format", "jsonl", env=ENV, status=3)
    Path("python.jsonl").write_text(done.stdout)


def freeze_plan():
    """It has kernels of both plug-ins, and a problem that is left to PyTorch."""
    Path("program.py").write_text(PROGRAM)
    program = ("--", sys.executable, "program.py")
    convrig("tune", "-o", "plan.json", "--force", *IN_C, *program)
    convrig("tune", "-o", "plan.json", "--force", *IN_PYTHON, "--dir", "bwd_data", "--top", 1, *program)
    convrig("tune", "-o", "plan.json", *IN_C, "-", stdin=jsonl(record(n=3)), env=ENV)
    drop_folder_from(Path("plan.json"))


def freeze_models():
    reference(torch_network(Path("samples/net")), "reference", "--layers")
    reference(NAMED_MODEL, "named-reference")
    for manifest in Path().glob("*reference/*.manifest.json"):
        drop_folder_from(manifest)
    run("target", "samples/net", "reference", "--db", "models.db")
    convrig("report", "models.db", "-o", "models.jsonl")


def freeze(release):
    """Works in the current folder, so that no file names a path of this machine."""
    shutil.copytree(ROOT / "include", "include")
    shutil.copy(release / "plugin.py", ".")
    build_plugin(release / "plugin.c", "include", Path())
    freeze_kernels("kernels", "workload", PROBLEMS)
    freeze_kernels("fused", "fused-workload", FUSED_PROBLEMS, "--fused")
    Path("view.jsonl").write_text(jsonl(*query("kernels.db", "SELECT * FROM results")))
    freeze_python_plugin()
    freeze_plan()
    freeze_models()

    lists = (f"{json.dumps(key)}: {json.dumps(names)}" for key, names in surface(Path()).items())
    Path("surface.json").write_text("{\n" + ",\n".join(lists) + "\n}\n")
    shutil.copytree(".", release, dirs_exist_ok=True, ignore=shutil.ignore_patterns("*.so", "*-wal", "*-shm", "__*"))


if __name__ == "__main__":
    new_release = Path(sys.argv[1]).resolve()
    if sorted(os.listdir(new_release)) != ["plugin.c", "plugin.py"]:
        sys.exit(__doc__)
    sys.path.insert(0, str(ROOT / "python"))
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        freeze(new_release)
