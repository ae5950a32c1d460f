"""What the command-line tests share: the built program, and the folder of real samples where there is one."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[3]
BUILD = Path(os.environ.get("CONVRIG_BUILD", ROOT / "build"))
PROGRAM = BUILD / "bin" / "convrig"
SHARED = Path(os.environ.get("CONVRIG_SHARED", ROOT.parent / "shared"))

needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason=f"no real samples in {SHARED}")
needs_gpu = pytest.mark.skipif(not Path("/dev/nvidiactl").exists(), reason="no NVIDIA GPU")

RECORD_KEYS = {
    *("dir", "dtype", "layout", "filter_layout", "out_layout", "n", "c", "k", "groups", "input", "filter"),
    *("stride", "dilation", "pad_begin", "pad_end", "transposed", "output_pad", "count"),
}


def convrig(*arguments, status=0, stdin=None, env=None, cwd=None):
    """Runs the program, and asserts that it exits with `status`, or with one of a tuple of them."""
    done = subprocess.run(
        [PROGRAM, *map(str, arguments)],
        input=stdin or "",
        capture_output=True,
        text=True,
        env={**os.environ, **(env or {})},
        cwd=cwd,
        timeout=900,
    )
    accepted = status if isinstance(status, tuple) else (status,)
    assert done.returncode in accepted, f"exit {done.returncode}\n{done.stderr}"
    return done


def rows(text):
    return [json.loads(line) for line in text.splitlines()]


def records(text):
    """Problem records without their optional extras."""
    return [{key: value for key, value in row.items() if key in RECORD_KEYS} for row in rows(text)]


def record(**changes):
    """A small problem record, with these fields changed. Lists that are not given follow the rank of `input`."""
    rank = len(changes.get("input", [8, 8]))
    return {
        **{"dir": "fwd", "dtype": "f32", "layout": "nchw", "n": 2, "c": 4, "k": 6, "groups": 1, "input": [8, 8]},
        **{"filter": [3] * rank, "stride": [1] * rank, "dilation": [1] * rank},
        **{"pad_begin": [1] * rank, "pad_end": [1] * rank, "count": 1},
        **changes,
    }


def jsonl(*problems):
    return "".join(json.dumps(problem) + "\n" for problem in problems)


def commands():
    """The commands that --help lists."""
    return re.findall(r"^  ([a-z]+) ", convrig("--help").stdout.split("Commands:")[1].split("\n\n")[0], re.M)


def flags(command):
    """Each flag that a command's --help lists, and whether it takes a value."""
    listed = re.findall(r"^  (-\S+)( \S+)?", convrig(command, "--help").stdout, re.M)
    return {name: bool(value) for names, value in listed for name in names.split(",") if names != "-h,--help"}
