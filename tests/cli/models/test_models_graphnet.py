"""GraphNet's own logs and references. Its samples are not kept here: CONVRIG_GRAPHNET names a checkout."""

import json
import os
import re
from pathlib import Path

import pytest
from model_samples import target

from support import SHARED, convrig, needs_shared, rows

pytestmark = needs_shared
DATA = SHARED / "data" / "graphnet"


def report(log, tmp_path, *arguments, status):
    done = convrig(
        "report", DATA / log, "--format", "jsonl", "--scores", tmp_path / "scores", *arguments, status=status
    )
    return rows(done.stdout), rows((tmp_path / "scores").read_text()), done.stderr


def test_the_worked_example_is_reproduced(tmp_path):
    expected = json.loads((DATA / "scores_example.expected.json").read_text())
    for setting, curve in expected["scores"].items():
        kind, p, b, rule = re.fullmatch(r"(\w+)t p=(\S+) b=(\S+) (\w+)", setting).groups()
        flags = ["--negative-speedup-penalty", p, "--fpdb", b, "--positive-tolerance-interpretation", rule]
        models, scores, _ = report("scores_example.log", tmp_path, *flags, status=1)
        assert {str(score["t"]): round(score[kind.lower()], 6) for score in scores} == curve
        assert {model["model"]: model["graphnet_status"] for model in models} == expected["status"]


def test_models_announced_twice_count_once(tmp_path):
    models, scores, messages = report("target/three_samples.log", tmp_path, status=0)
    assert [model["verdict"] for model in models] == ["pass"] * 3
    assert scores[0]["s"] == pytest.approx((1.11012 * 0.85777 * 0.87744) ** (1 / 3))
    assert "twice" in messages


@pytest.mark.parametrize(
    ("log", "verdict", "status"),
    [
        ("failed_but_equal", "failed", 3),
        ("crash_empty_hardware", "failed", 3),
        ("other_seed", "wrong", 1),
        ("tiny_bert", "pass", 0),
    ],
)
def test_real_logs_get_their_verdicts(tmp_path, log, verdict, status):
    [model], _, _ = report(f"target/{log}.log", tmp_path, status=status)
    assert model["verdict"] == verdict


@pytest.mark.skipif("CONVRIG_GRAPHNET" not in os.environ, reason="CONVRIG_GRAPHNET names no checkout of GraphNet")
def test_real_samples_pass_against_references_of_graphnet(tmp_path):
    (tmp_path / "list").write_text("\n".join((DATA / "samples.txt").read_text().split()[:3]))
    samples = Path(os.environ["CONVRIG_GRAPHNET"]) / "samples"
    results = target(samples, DATA / "reference", "--allow-list", tmp_path / "list", "--tolerance", -5).results
    assert [result["verdict"] for result in results.values()] == ["pass"] * 3
