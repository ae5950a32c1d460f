"""PyTorch avoids the cuDNN plan that an errata file bans, as cuDNN's own log shows."""

import json
import os
import re
import subprocess
import sys

from results import saved
from support import convrig, jsonl, needs_gpu, record, rows

pytestmark = needs_gpu

LAYER = record(dtype="f16", layout="nhwc", n=8, c=64, k=64, input=[28, 28])


def plans_of_pytorch(script, log, errata=None):
    """The engine and knob values of the plans that the script executes, in order and without repeats."""
    settings = {"CUDNN_LOGLEVEL_DBG": "3", "CUDNN_LOGDEST_DBG": str(log)}
    if errata:
        settings["CUDNN_ERRATA_JSON_FILE"] = str(errata)
    subprocess.run([sys.executable, script], env={**os.environ, **settings}, check=True, timeout=120)
    plans = {}
    for block in log.read_text(errors="replace").split("function cudnnBackendExecuteInternal() called:")[1:]:
        fields = block.split("i! Time:")[0]
        operation = re.search(r"operation: .*val=(\w+)", fields)[1]
        engine = int(re.search(r"engine_id: .*val=(\d+)", fields)[1])
        plans[operation, engine, tuple(sorted(map(int, re.findall(r"KNOB_TYPE_\w+: .*val=(-?\d+)", fields))))] = None
    return list(plans)


def test_pytorch_avoids_a_banned_plan_in_each_direction(tmp_path):
    operations = {"fwd": "CONV_FORWARD", "bwd_data": "CONV_BWD_DATA", "bwd_weight": "CONV_BWD_FILTER"}
    script, errata = tmp_path / "layer.py", tmp_path / "errata.json"
    convrig("convert", "-", "--training", "-o", script, stdin=jsonl(LAYER))
    before = plans_of_pytorch(script, tmp_path / "before.log")
    assert {plan[0] for plan in before} == set(operations.values())

    # cuDNN has no wrong plan for this layer, so the engines that PyTorch just ran are marked as wrong.
    options = ("--training", "--backend", "cudnn", "--python", sys.executable, "--format", "jsonl")
    results = rows(convrig("run", "-", *options, stdin=jsonl(LAYER)).stdout)
    used = {(operation, f"eng{engine}") for operation, engine, _ in before}
    for result in results:
        if (operations[result["dir"]], result["kernel"].split("_")[0]) in used:
            result |= {"verdict": "wrong", "message": "planted"}
    convrig("report", saved(tmp_path / "results.jsonl", *results), "--errata", errata, status=1)
    rules = json.loads(errata.read_text())["rules"]
    after = plans_of_pytorch(script, tmp_path / "after.log", errata)
    print("before", before, "after", after, "rules", *rules, sep="\n")

    assert {rule["operation"] for rule in rules} == {"ConvFwd", "ConvBwdData", "ConvBwdFilter"}
    assert {plan[0] for plan in after} == set(operations.values())
    assert not set(before) & set(after)

    # The warning of `report --errata` rests on this: a rule for another shape bans the plan all the same.
    elsewhere = [rule | {"input_shape": [3, 5, 7, 9], "filter_shape": [2, 5, 1, 1]} for rule in rules]
    errata.write_text(json.dumps({"version": 1, "rules": elsewhere}))
    assert plans_of_pytorch(script, tmp_path / "elsewhere.log", errata) == after
