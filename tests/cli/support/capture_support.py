"""What the tests of capture share."""

import json
import sys
from collections import Counter
from pathlib import Path

from support import convrig, records

PROGRAMS = Path(__file__).parent / "programs"


def tally(problems):
    """Counts by problem, for comparisons in which the order does not matter."""
    counts = Counter()
    for problem in problems:
        counts[json.dumps({**problem, "count": 0}, sort_keys=True)] += problem["count"]
    return counts


def capture(folder, program, *arguments, **options):
    """Captures one of PROGRAMS. Returns the records, and the finished process."""
    output = folder / "work.jsonl"
    done = convrig("capture", "-o", output, "--", sys.executable, PROGRAMS / program, *arguments, **options)
    return records(output.read_text()), done


def assert_capture_agrees_with_profiler(folder, device):
    captured, _ = capture(folder, "profiled_step.py", device, folder / "trace.json")
    assert tally(captured) == tally(records(convrig("convert", folder / "trace.json").stdout))
    totals = Counter()
    for problem in captured:
        totals[problem["dtype"], problem["layout"], problem["dir"]] += problem["count"]
    # ResNet-18 has 20 convolutions.
    per_step = {"fwd": 20, "bwd_data": 19, "bwd_weight": 20}
    steps = {("f32", "nchw"): 1, ("bf16", "nhwc"): 2}
    assert totals == {(*kind, d): n * calls for kind, n in steps.items() for d, calls in per_step.items()}
