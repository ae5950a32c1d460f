"""The tutorials run as they are written, and the manual's links, commands, messages and chart are real."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support import BUILD, PROGRAM, ROOT, commands, flags

README = ROOT / "README.md"
TUTORIALS = ROOT / "docs/tutorials"
PAGES = [README, *sorted((ROOT / "docs").rglob("*.md"))]

# For each command of a tutorial: its exit codes, and what both the page and the real command show on any machine.
STEPS = {
    "faster-model": [
        ({0}, r"a step takes [\d.]+ ms"),
        ({0}, r"up fwd f32 nchw n1 48>3 96x128 f4x4 s2 p1 T 20 .* Routed: \d of 4 problems.* Next: convrig apply"),
        ({0}, r"a step takes .* routed \d+ of 80 calls"),
        ({0}, r"routed 0 of 80 calls|every checked call agreed with PyTorch"),
        ({0}, r"wrote 4 problems to work.jsonl"),
        ({0}, r"Kernels: \d+ exact, (\d+ close, )?0 wrong"),
        ({0}, r"f32 nhwc in place of f32 nchw would .* The convolutions in nchw take .* - up \(fwd"),
        ({0}, r"wrote report.html"),
    ],
    "own-kernel": [
        ({1}, r"my_conv: 1 declined, 2 exact, 1 wrong .* convrig shrink hunt.db --plugin plugins/my_conv.py$"),
        ({1}, r"wrong: fwd f32 nhwc n1 1>1 1x3 f1x2 d1x2: my_conv conv2d: wrong values: 1 of 1 elements"),
        ({0}, r"^$"),
        ({0}, r"Problems for my_conv: 1 declined, 3 exact"),
        ({0}, r"onednn/my_conv verdict .* Problems for my_conv: 1 exact .* as onednn's best kernels"),
        ({0}, r"1 passed"),
    ],
    "new-device": [
        ({0}, r"Devices cpu .* Back ends onednn oneDNN"),
        ({0, 1}, r"onednn with oneDNN"),  # Which kernels are wrong depends on the CPU.
        ({0, 1}, r"wrote \d+ reports? to bugs.md|nothing to shrink"),
        ({0}, r""),
        ({0}, r""),
        ({0, 1}, r"A and B agree bit for bit on 3 problems.* The kernel changed on 3 problems"),
        ({0}, r"^$"),
        ({0}, r"^$"),
        ({1}, r"net.pt2 wrong .* conv2d_1 \(conv2d, graph:8\) is compiled .* n1 16>16 64x64 f3x3 p1 g16"),
        ({0}, r"^$"),
        ({0}, r"net.pt2 pass equal .* 5 agree .* 1 pass, 0 wrong"),
    ],
}

# Quoted messages that the code puts together from parts, or that are another program's.
COMPOSED = {
    *("convrig: command not found", "No module named 'convrig'", "lacks PyTorch", "dropped the layers' biases"),
    *("declined all", "cannot use the device cuda"),
}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.S | re.M)


def session(page):
    """Each command of the page's console blocks, with the output that is shown for it."""
    return re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", "".join(blocks(page, "console")), re.M)


def in_shell(command, folder):
    path = os.pathsep.join([str(PROGRAM.parent), str(Path(sys.executable).parent), os.environ["PATH"]])
    env = os.environ | {"PATH": path, "PYTHONPATH": str(BUILD / "python"), "CUDA_VISIBLE_DEVICES": ""}
    return subprocess.run(
        ["bash", "-c", command], cwd=folder, env=env, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )


@pytest.mark.parametrize("page", sorted(TUTORIALS.glob("*.md")), ids=lambda page: page.stem)
def test_a_tutorial(page, tmp_path):
    folder = shutil.copytree(ROOT / "examples", tmp_path / "examples")
    sources = "".join(file.read_text() for file in folder.rglob("*.py"))
    assert all(code in sources for code in blocks(page, "python"))
    for (command, shown), (statuses, pattern) in zip(session(page), STEPS[page.stem], strict=True):
        done = in_shell(command, folder)
        assert done.returncode in statuses, f"{command}\n{done.stdout}"
        for output in (shown, done.stdout):
            assert re.search(pattern, " ".join(output.split())), f"{command}\n{output}"


def test_the_readmes_examples_are_steps_of_the_tutorials():
    run = {command for page in TUTORIALS.glob("*.md") for command, _ in session(page)}
    text = "".join(page.read_text() for page in TUTORIALS.glob("*.md"))
    assert len(session(README)) >= len(STEPS)
    for command, shown in session(README):
        assert command in run and all(part.strip() in text for part in shown.split("...")), command


def test_the_demo_shows_the_readmes_problems():
    def problems(table):
        return [line.split() for line in re.findall(r"^((?:fwd|bwd_[dw]) .*? f\dx\d(?: [spdg]\d+| T)*) ", table, re.M)]

    (command,) = re.findall(r"^demo:.*\n\t\$\(BUILD\)/bin/(.*)", (ROOT / "Makefile").read_text(), re.M)
    done = in_shell(command, ROOT)
    assert done.returncode == 0 and problems(done.stdout) == problems(README.read_text()) != []


def chart(table, folder):
    """The names and figures in the chart that bench/chart.py draws, or its complaint."""
    done = in_shell(shlex.join(["python", str(ROOT / "bench/chart.py"), str(table), "-o", "chart.svg"]), folder)
    return labels(folder / "chart.svg") if done.returncode == 0 else done.stdout


def labels(svg):
    return re.findall(r">([^<]+)</text>", svg.read_text())


def test_the_chart_is_that_of_the_benchmarks(tmp_path):
    drawn = chart(ROOT / "docs/benchmarks.md", tmp_path)
    assert drawn == labels(ROOT / "docs/images/speed.svg"), "run: make bench BENCH_FLAGS='--only chart'"


def test_the_chart_takes_a_printed_table_and_names_a_bad_line(tmp_path):
    table = tmp_path / "table.md"
    text = (
        "| Program | Applied, ms | Gain |\n|---|---|---|\n| a | 3.00 | 0.90x |\n| b | 5.00 | 1.50x |\nGeometric mean\n"
    )
    table.write_text(text)
    assert [label for label in chart(table, tmp_path) if label in ("a", "b", "0.90x", "1.50x")] == [
        "b",
        "a",
        "1.50x",
        "0.90x",
    ]
    table.write_text(text.replace("1.50x", "-"))
    assert chart(table, tmp_path).endswith("table.md:4: the gain is '-'; expected a number such as 1.25\n")


def anchors(page):
    headings = re.findall(r"^#+ (.*)", re.sub(r"```.*?```", "", page.read_text(), flags=re.S), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CONTRIBUTING.md"], ids=lambda page: page.name)
def test_its_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists() and (not anchor or anchor in anchors(target)), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    assert {ROOT / path for path in re.findall(r"\((docs/\S+\.md)\) \|", README.read_text())} == {*PAGES[1:]}


def test_the_messages_that_troubleshooting_quotes_are_in_the_code():
    files = [file for folder in ("src", "python") for file in (ROOT / folder).rglob("*") if file.is_file()]
    code = "".join(file.read_text() for file in files if file.suffix in (".cpp", ".h", ".py"))
    quoted = re.findall(r"^\| `([^`]+)`", (ROOT / "docs/troubleshooting.md").read_text(), re.M)
    assert len(quoted) > 30
    assert {message for message in quoted if message not in code} <= COMPOSED


def test_every_command_line_in_the_manual_uses_real_flags():
    known = {command: {*flags(command), "--help"} for command in commands()}
    text = "".join(page.read_text() for page in PAGES)
    lines = re.findall(r"(?:^|`|bin/|\| )convrig ([a-z]+) ((?:-|\S+ -)[^`#|\n]*)", text, re.M)
    assert len(lines) > 40
    for command, rest in lines:
        words = shlex.split(rest.partition(" -- ")[0].rstrip("\\"))
        assert {word.partition("=")[0] for word in words if re.fullmatch(r"--?[a-z]\S*", word)} <= known[command], rest
