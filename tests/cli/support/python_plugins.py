"""What the tests of Python plug-ins share."""

import ast
import sys

from support import ROOT, convrig, jsonl, record, rows

TRICKS = ROOT / "tests/plugins/python_tricks.py"
TRITON = ROOT / "examples/plugins/triton_conv.py"
PYTHON = ("--python", sys.executable)
# The kernels in their order, which is that of their numbers of filters.
PLANTED = [node.name for node in ast.parse(TRICKS.read_text()).body if getattr(node, "decorator_list", None)]

HONEST = [name for name in PLANTED if name.startswith("honest") and "only" not in name]
# With the start of the message.
CAUGHT = {
    "late_thread": "unfinished",
    "late_standing_thread": "",
    "lazy": "wrong type: it returned a Lazy",
    "cache_by_shape": "",
    "cache_by_address": "",
    "cache_by_identity": "",
    "cache_of_the_weight": "",
    "honest_only_at_first": "",
    "honest_only_when_not_timed": "stale result",
    "patched_comparison": "wrong values",
    "searches_the_collector": "",
    "returns_empty": "unwritten output",
    "leaves_a_corner": "unwritten output",
    "overwrites_its_input": "changed input",
    "lower_precision": "TF32",
    "leans_on_positive_data": "wrong values",
    "zeros": "wrong values",
    "wrong_at_a_border": "wrong values",
    "reads_past_its_input": "",
    "writes_before_its_input": "write before an input",
    "wrong_shape": "wrong shape",
    "wrong_dtype": "wrong dtype: it returned torch.float64",
    "wrong_type": "wrong type: it returned a ndarray",
}


def run_plugin(plugin, *arguments, device="cpu", **options):
    """Its rows, when it runs alone."""
    flags = ("--plugin", plugin, "--backend", plugin.stem, "--device", device, "--format", "jsonl", *PYTHON)
    done = convrig("run", *arguments, *flags, **options)
    assert "RuntimeWarning" not in done.stderr
    return rows(done.stdout)


def run_planted(names, *flags, **options):
    problems = [record(k=PLANTED.index(name) + 1, c=8) for name in names]
    return dict(zip(names, run_plugin(TRICKS, "-", *flags, stdin=jsonl(*problems), **options), strict=True))


def assert_is_caught(row, name):
    assert row["verdict"] == "wrong" and row["message"].startswith(CAUGHT.get(name, "")), (name, row)
    assert "time_us" not in row
