import sys

import probe_cases as cases

from support import convrig, jsonl, needs_gpu, record, rows

pytestmark = needs_gpu


def test_each_kind_of_fault_is_named():
    cases.assert_each_kind_of_fault_is_named("cuda", [cases.LAYER])


def test_no_time_goes_into_the_engines_that_launch_once_for_each_group():
    causal = record(dtype="bf16", n=8, c=4096, k=4096, groups=4096, input=[2048], filter=[4])
    flags = ("--backend", "cudnn", "--python", sys.executable, "--format", "jsonl", "--timeout", 10)
    found = rows(convrig("run", "-", *flags, stdin=jsonl(causal | {"pad_begin": [3], "pad_end": [3]})).stdout)
    estimated = [row for row in found if row.get("estimated")]
    assert estimated
    assert all("slice" in row["coverage"] and not row["best"] and not row["default"] for row in estimated)


def test_pytorch_is_not_wrong_for_what_cudnn_documents_of_its_engine():
    # On Hopper, cuDNN 9.19's default for this layer makes an infinity finite.
    stem = record(dtype="f16", n=2, c=1, k=32, input=[128, 128, 128])
    flags = ("--backend", "torch", "--kernel", "default", "--python", sys.executable, "--format", "jsonl")
    found = rows(convrig("run", "-", *flags, stdin=jsonl(stem), env=cases.IN_FULL).stdout)
    assert [row["verdict"] for row in found] == ["exact"]
