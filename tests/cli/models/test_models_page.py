"""`report` on whole models' results."""

import pytest
from pages import CHROMIUM, HOSTILE, column, opened, plotted

from support import convrig, jsonl

RESULTS = [
    {"model": "fast", "verdict": "pass", "tolerance": -3, "tightest": -5, "graphnet_status": "correct", "speedup": 4},
    {"model": HOSTILE, "verdict": "failed", "tolerance": -3, "graphnet_status": "eager_fail", "status": "crashed"},
    {"model": "unscored", "verdict": "not_comparable", "tolerance": -3},
]


@pytest.mark.skipif(not CHROMIUM, reason="no chromium on the PATH")
def test_the_page_draws_the_scores(browser, tmp_path):
    convrig("report", "-", "-o", tmp_path / "r.html", "--fpdb", 0.25, stdin=jsonl(*RESULTS), status=3)
    with opened(browser, tmp_path / "r.html") as page:
        assert column(page, "verdict") == ["pass", "failed", "not comparable"]
        curve = {point["x"]: point["y"] for point in plotted(page, 0)["ES(t)"]}
        assert [curve[t] for t in (-6, -5, 2, 3)] == pytest.approx([0.25, 1, 1, 2], rel=1e-3)


@pytest.mark.skipif(not CHROMIUM, reason="no chromium on the PATH")
def test_a_note_stays_readable_on_a_narrow_page(browser, tmp_path):
    note = "output[0] differs by up to 0.124; it is right without the compiler, and goes wrong with it"
    figures = {"max_diff": 0.124, "speedup_low": 3, "speedup_high": 5, "scaled_distance": 1, "scaled_limit": 0.1}
    wrong = RESULTS[0] | figures | {"verdict": "wrong", "message": note, "layers_compared": 5}
    convrig("report", "-", "-o", tmp_path / "r.html", stdin=jsonl(wrong), status=1)
    with opened(browser, tmp_path / "r.html", viewport={"width": 800, "height": 800}) as page:
        box = page.locator("td", has_text=note).bounding_box()
        assert box["width"] >= 250 and box["x"] + box["width"] <= 800


def test_the_log_of_a_reference_is_not_scored_as_failures():
    log = "P [Processing] paddle_samples/m\nP [Config] seed: 123\nP [Result][status] eager:success\n"
    assert "compares nothing" in convrig("report", "-", stdin=log, status=2).stderr
