"""The check that folders depend on each other in one direction only."""

import subprocess
import sys

import pytest

from support import ROOT

TABLE = "| Folder under `src/` | Holds | May use |\n|---|---|---|\n| `low` | A | |\n| `high` | B | `low` |\n"
TABLE += "| `top/first` | C | |\n| `top/second` | D | |\n| `api` | E | |\n"
SOUND = {"docs/architecture.md": TABLE, "src/low/a.h": "#include <vector>", "src/high/b.h": '#include "low/a.h"'}
SOUND |= {"src/top/first/d.h": "", "src/top/second/e.h": '#include "top/first/d.h"'}
SOUND |= {"src/api/f.cpp": 'session.print("exit(1)", R"(\nputs(text);)", messages.exit_code());  // Not to stdout.'}


@pytest.mark.parametrize(
    ("changes", "fault"),
    [
        ({}, ""),
        ({"src/low/deep/c.cpp": '\n#include "high/b.h"'}, "src/low/deep/c.cpp:2: low may not use high"),
        ({"src/low/c.cu": '#include "../high/b.h"'}, "src/low/c.cu:1: low may not use high"),
        ({"src/top/first/d.h": '#include "top/second/e.h"'}, "top/first may not use top/second"),
        ({"src/top/second/e.h": '#include "low/a.h"'}, "top/second may not use low"),
        ({"src/api/g.cpp": '/*\n*/ fmt::print("done");'}, "g.cpp:2: api may neither print nor exit, but uses print"),
        ({"src/api/g.cpp": 'write_output("-", text);'}, "uses write_output"),
        ({"src/api/deep/g.h": "std::cerr << text;"}, "uses cerr"),
        ({"src/api/g.cpp": "if (c == '\"') std::exit(1);  // \""}, "uses exit"),
        ({"src/top/third/f.h": ""}, "src/top/third has no row"),
        ({"src/new/c.h": ""}, "src/new has no row"),
        ({"docs/architecture.md": TABLE.replace("A | |", "A | `high` |")}, "low may use high, which is not above it"),
        ({"docs/architecture.md": "No table."}, "src/low has no row"),
    ],
)
def test_a_use_against_the_table_fails(tmp_path, changes, fault):
    for name, text in (SOUND | changes).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    done = subprocess.run([sys.executable, ROOT / "scripts/check_layers.py", tmp_path], capture_output=True, text=True)
    assert done.returncode == (1 if fault else 0)
    assert fault in done.stderr
