"""check_non_unity.py BUILD: parses each C++ file under src/ by itself, as the non-unity build in BUILD would.

A unity build hides a missing #include, and the use of another file's local name. Finding those takes no object code,
and with the commonest standard headers precompiled it takes a fraction of a build's time. The price is that a file may
omit one of those headers unnoticed.
"""

import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

SRC = Path(__file__).resolve().parents[1] / "src"
PRECOMPILED = "algorithm chrono cmath filesystem functional map memory mutex optional set span string vector"
# The compiler uses a precompiled header only where these match.
COMMON_FLAGS = ["-std=c++20", "-O0", "-g0", "-fPIC"]


def check(build: Path) -> bool:
    entries = json.loads((build / "compile_commands.json").read_text())
    commands = {
        entry["file"]: shlex.split(entry["command"])
        for entry in entries
        if entry["file"].endswith(".cpp") and Path(entry["file"]).resolve().is_relative_to(SRC)
    }
    header = build / "standard.h"
    header.write_text("".join(f"#include <{name}>\n" for name in PRECOMPILED.split()))
    compiler = next(iter(commands.values()))[0]
    subprocess.run([compiler, *COMMON_FLAGS, "-x", "c++-header", header], check=True)

    def parses(command: list[str]) -> bool:
        done = subprocess.run([*command, *COMMON_FLAGS, "-include", str(header), "-fsyntax-only"], cwd=build)
        return done.returncode == 0

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        passed = list(pool.map(parses, commands.values()))
    print(f"{sum(passed)} of {len(passed)} files compile by themselves")
    return all(passed)


if __name__ == "__main__":
    sys.exit(0 if check(Path(sys.argv[1]).resolve()) else 1)
