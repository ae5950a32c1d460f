"""What users' scripts and files depend on. Run as a program, it freezes that for a new release.

    "$(scripts/test-env.sh)/bin/python" tests/cli/support/public_surface.py tests/data/releases/X.Y

The folder must hold only a plugin.c that uses every name in plugin.h; start from the last release's.
"""

import csv
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from model_samples import reference, run, torch_network
from sweep_support import query

from support import ROOT, commands, convrig, flags, jsonl, record

PROBLEMS = [
    record(count=3, name="stem", observed_us=12.5, observed_kernel="seen", priority_rank=2, pytorch_op="aten::conv2d"),
    record(dir="bwd_data", layout="nhwc", groups=2, input=[9, 7], stride=[2, 1], dilation=[1, 2], pad_end=[0, 2]),
    record(dir="bwd_weight", input=[4, 5, 6], filter=[1, 2, 3], filter_layout="nhwc", out_layout="nhwc"),
    record(dtype="bf16", input=[12], stride=[2], transposed=True, output_pad=[1]),
]


def build_plugin(source, headers, folder):
    plugin = folder / "frozen.so"
    compiler = ("cc", "-std=c11", "-O1", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC")
    subprocess.run([*compiler, "-I", headers, source, "-o", plugin], check=True)
    return plugin


def surface(kernel_store, model_store):
    """Lists of names, each of which may only grow. A flag that takes a value ends in "="."""

    def columns(*arguments):
        return next(csv.reader(convrig(*arguments, status=(0, 1)).stdout.splitlines()))

    with tempfile.TemporaryDirectory() as folder:
        # The views are those of the version that made a store, so this one makes one.
        convrig("merge", kernel_store, model_store, "-o", f"{folder}/new.db")
        views = {
            f"view {view}": [row["name"] for row in query(f"{folder}/new.db", f"PRAGMA table_info({view})")]
            for view in ("results", "model_results")
        }
    formats = re.findall(r"^  (\S+) +(read)? *(write)?", convrig("info").stdout.split("\nFormats\n")[1], re.M)
    return {
        **{f"convrig {one}": [flag + "=" * takes for flag, takes in flags(one).items()] for one in commands()},
        "formats read": [name for name, read, _ in formats if read],
        "formats written": [name for name, _, written in formats if written],
        "built-in models": convrig("capture", "--list").stdout.split(),
        "result fields": columns("report", kernel_store, "--format", "csv"),
        "comparison fields": columns("compare", kernel_store, kernel_store, "--format", "csv"),
        "model fields": columns("report", model_store, "--format", "csv"),
        **views,
    }


def freeze(release):
    """Works in the current folder, so that no file names a path of this machine."""
    shutil.copytree(ROOT / "include", "include")
    build_plugin(release / "plugin.c", "include", Path())
    Path("workload.jsonl").write_text(jsonl(*PROBLEMS))
    convrig("convert", "workload.jsonl", "-o", "workload.csv")
    alone = ("--plugin", "./frozen.so", "--backend", "frozen", "--exhaustive")
    convrig("run", "workload.jsonl", *alone, "--db", "kernels.db", status=1)
    for kind in ("jsonl", "csv"):
        convrig("report", "kernels.db", "-o", f"kernels.{kind}", status=1)
    Path("view.jsonl").write_text(jsonl(*query("kernels.db", "SELECT * FROM results")))

    reference(torch_network(Path("samples/net")), "reference", "--layers")
    (manifest,) = Path("reference").glob("*.manifest.json")
    manifest.write_text(manifest.read_text().replace(f"{Path.cwd()}/", ""))
    run("target", "samples/net", "reference", "--db", "models.db")
    convrig("report", "models.db", "-o", "models.jsonl")

    lists = (f"{json.dumps(key)}: {json.dumps(names)}" for key, names in surface("kernels.db", "models.db").items())
    Path("surface.json").write_text("{\n" + ",\n".join(lists) + "\n}\n")
    shutil.copytree(".", release, dirs_exist_ok=True, ignore=shutil.ignore_patterns("*.so", "*-wal", "*-shm", "__*"))


if __name__ == "__main__":
    new_release = Path(sys.argv[1]).resolve()
    if os.listdir(new_release) != ["plugin.c"]:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        freeze(new_release)
