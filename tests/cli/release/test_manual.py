"""The README's examples run as they are written, and the manual's links and commands are real."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from support import PROGRAM, ROOT, commands, flags

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLES = re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.S)[1].split("\n\n")
# What each example is there to show, in their order.
SHOWN = [
    "^Total: .* for 158 calls of 68 problems",
    "bwd_w f16",
    "<title>",
    "take .* of their time",
    "^ckProfiler grouped_conv_fwd",
    r"^kernels/fwd_bf16_nhwc_n4_3to32_\w+\.cu: ",
    r"\bexample\b.*\n(.*\n)*Kernels",
]


def in_shell(script, folder):
    for name in ("examples", "include"):
        (folder / name).symlink_to(ROOT / name)
    path = os.pathsep.join([str(PROGRAM.parent), str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(["bash", "-ec", script], cwd=folder, env=os.environ | {"PATH": path}, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout.decode() + "".join(page.read_text() for page in folder.glob("*.html"))


@pytest.mark.parametrize(("script", "shown"), list(zip(EXAMPLES, SHOWN, strict=True)), ids=range(len(SHOWN)))
def test_an_example_of_the_readme(script, shown, tmp_path):
    assert re.search(shown, in_shell(script, tmp_path), re.M)


def test_the_demo_shows_the_readmes_problems(tmp_path):
    def problems(table):
        return [line.split() for line in re.findall(r"^((?:fwd|bwd_[dw]) .*? f\dx\d(?: [spdg]\d+| T)*) ", table, re.M)]

    (command,) = re.findall(r"^demo:.*\n\t\$\(BUILD\)/bin/(.*)", (ROOT / "Makefile").read_text(), re.M)
    assert problems(in_shell(command, tmp_path)) == problems((ROOT / "README.md").read_text()) != []


def anchors(page):
    headings = re.findall(r"^#+ (.*)", re.sub(r"```.*?```", "", page.read_text(), flags=re.S), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CONTRIBUTING.md"], ids=lambda page: page.name)
def test_its_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists() and (not anchor or anchor in anchors(target)), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    assert {*re.findall(r"\(docs/(\w+\.md)\) \|", PAGES[0].read_text())} == {page.name for page in PAGES[1:]}


def test_every_command_line_in_the_manual_uses_real_flags():
    known = {command: {*flags(command), "--help"} for command in commands()}
    text = "".join(page.read_text() for page in PAGES)
    lines = re.findall(r"(?:^|`|bin/|\| )convrig ([a-z]+) ((?:-|\S+ -)[^`#|\n]*)", text, re.M)
    assert len(lines) > 40
    for command, rest in lines:
        words = shlex.split(rest.partition(" -- ")[0].rstrip("\\"))
        assert {word.partition("=")[0] for word in words if re.fullmatch(r"--?[a-z]\S*", word)} <= known[command], rest
