"""One table of planted faults, through a C plug-in and through PyTorch."""

import sys
from typing import NamedTuple

import pytest
from checker_cases import run_faults

from support import convrig, jsonl, record, rows


class Fault(NamedTuple):
    kernel: str  # In tests/plugins/faults.h.
    in_pytorch: str  # The same fault, as an expression in the names of SITE below.
    outcome: str
    message: str = ""
    dtype: str = "f32"


FAULTS = [
    Fault("good", "conv(x, w)", "exact"),
    Fault("rounds_partial_sums", "sum(conv(x, w * part) for part in eighths(w))", "close", dtype="bf16"),
    Fault("drops_a_term", "conv(x, less_a_term(w))", "wrong", "wrong values"),
    Fault(
        "drops_a_term_and_rounds",
        "sum(conv(x, less_a_term(w) * p) for p in eighths(w))",
        "wrong",
        "wrong values",
        "bf16",
    ),
    Fault("wrong_border", "conv(torch.cat([x, x[..., -1:]], -1), w)[..., :-1]", "wrong", "wrong values"),
    Fault("swaps_groups", "conv(x.roll(x.shape[1] // 2, 1), w)", "wrong", "wrong values"),
    Fault("flips_filter", "conv(x, w.flip(-1, -2))", "wrong", "wrong values"),
    Fault("changes_input", "(conv(x, w), x[0, 0, 0, 0].add_(1))[0]", "wrong", "changed input"),
    Fault("makes_a_nan", "torch.full_like(conv(x, w), torch.nan)", "wrong", "wrong values"),
    Fault("uses_tf32", "conv(as_tf32(x), as_tf32(w))", "wrong", "TF32 on f32"),
    Fault("goes_wrong_later", "conv(x, less_a_term(w) if next(launches) > 4 else w)", "wrong", "wrong values"),
    Fault("crashes", "os.abort()", "crashed"),
    Fault("hangs", "time.sleep(600)", "timeout"),
]
# The batch size tells PyTorch's worker which fault to plant.
PROBLEMS = [record(n=n, c=32, k=4, groups=2, dtype=fault.dtype) for n, fault in enumerate(FAULTS, 1)]
TIMEOUT = ("--timeout", 5)

SITE = f"""
import itertools, os, sys, time
if sys.orig_argv[1].endswith("serve.py"):
    import torch
    real, launches = torch.convolution, itertools.count(1)

    def term_numbers(w):
        return torch.arange(w[0].numel()).view(w.shape[1:])

    def less_a_term(w):
        return w * (term_numbers(w) != w[0].numel() * 3 // 7)

    def eighths(w):
        return [term_numbers(w) % 8 == part for part in range(8)]

    def as_tf32(tensor):
        return (tensor.view(torch.int32) & ~0x1FFF).view(torch.float32)

    def faulty(x, w, *rest):
        fault = {[fault.in_pytorch for fault in FAULTS]}[len(x) - 1]
        return eval(fault, globals() | dict(x=x, w=w, conv=lambda x, w: real(x, w, *rest)))

    torch.convolution = faulty
"""


def through_plugin(_folder):
    statuses = {"wrong": 1, "crashed": 3, "timeout": 3}
    return [
        row
        for fault, problem in zip(FAULTS, PROBLEMS, strict=True)
        for row in run_faults(
            "cpu", [problem], "--kernel", fault.kernel, *TIMEOUT, status=statuses.get(fault.outcome, 0)
        )
    ]


def through_pytorch(folder):
    (folder / "sitecustomize.py").write_text(SITE)
    flags = ("--backend", "torch", "--python", sys.executable, "--device", "cpu", "--format", "jsonl", *TIMEOUT)
    return rows(convrig("run", "-", *flags, stdin=jsonl(*PROBLEMS), env={"PYTHONPATH": str(folder)}, status=1).stdout)


@pytest.mark.parametrize("through", [through_plugin, through_pytorch])
def test_each_fault_gets_its_verdict_and_only_right_kernels_get_a_time(through, tmp_path):
    for fault, row in zip(FAULTS, through(tmp_path), strict=True):
        assert (row["verdict"] if row["status"] == "ok" else row["status"]) == fault.outcome, (fault, row)
        assert row.get("message", "").startswith(fault.message), (fault, row)
        assert ("after its timing runs" in row.get("message", "")) == (fault.kernel == "goes_wrong_later"), (fault, row)
        is_right = fault.outcome in ("exact", "close")
        assert ["time_us" in row, "floor_us" in row, row["best"]] == [is_right] * 3, (fault, row)
