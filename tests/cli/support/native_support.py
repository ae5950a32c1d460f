"""Problems for the native back end's tests."""

import subprocess
import sys

from support import ROOT, rows

# Each family in each direction and layout.
KINDS = 27
MODERN_KINDS = 45


def family_problems(count, seed, most_pixels, *flags):
    script = [sys.executable, ROOT / "bench" / "native_problems.py", str(count), "--seed", str(seed), *flags]
    return rows(subprocess.check_output([*script, "--most-pixels", str(most_pixels)], text=True))


def assert_all_exact(found, count):
    assert [row for row in found if (row["status"], row["verdict"]) != ("ok", "exact")] == []
    assert sum(row["best"] for row in found) == count
