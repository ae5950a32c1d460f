"""Fused problems, and the checks on them that the CPU and the GPU both take."""

import random

import checker_cases

from support import convrig, jsonl, rows

ACTIVATIONS = [
    {"activation": "leaky_relu", "slope": 0.2},
    *({"activation": name} for name in ("relu", "relu6", "silu", "gelu", "hardswish")),
]


def varied_problems(count, seed=1):
    pick = random.Random(seed)
    problems = []
    for problem in checker_cases.varied_problems(3 * count, seed):
        if problem["dtype"] == "i8":
            continue
        if problem["dir"] == "bwd_weight":
            problems.append({**problem, "bias": True})
        else:
            added = pick.choice([{"bias": True}, {"residual": True}, {"bias": True, "residual": True}, {}])
            problems.append({**problem, "dir": "fwd", **added, **pick.choice(ACTIVATIONS + [{}] * bool(added))})
    return problems[:count]


def run(problems, *flags, status=0):
    return rows(
        convrig("run", "-", "--fused", "--format", "jsonl", *flags, stdin=jsonl(*problems), status=status).stdout
    )
