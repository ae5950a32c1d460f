"""Draws the README's chart: how much faster whole programs are under `convrig apply`.

The figures come from a Markdown table whose first column names the programs, and which has a column headed "Gain".
That is the table under "Whole programs under `apply`" in docs/benchmarks.md, or the one that apply_speed.py prints.
"""

import argparse
import math
import re
import sys
from itertools import dropwhile, takewhile
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

DOCS = Path(__file__).resolve().parents[1] / "docs"
HEADING = "Whole programs under `apply`"
# The colours of the HTML page.
INK, SOFT, RULE, BAR = "#1b2130", "#5c6577", "#e1e4ea", "#2f6fde"
# Text stays text, and the same figures give the same file.
STYLE = {"svg.fonttype": "none", "svg.hashsalt": "convrig", "text.parse_math": False, "font.size": 10}


def table_in(path: Path) -> list[tuple[int, list[str]]]:
    """The line number and cells of each row of the first table under the heading, or in a file without headings."""
    lines = list(enumerate(path.read_text().splitlines(), 1))
    if any(line.startswith("#") for _, line in lines):
        lines = list(dropwhile(lambda one: not (one[1].startswith("#") and HEADING in one[1]), lines))[1:]
        lines = list(takewhile(lambda one: not one[1].startswith("#"), lines))
    rows = takewhile(lambda one: one[1].startswith("|"), dropwhile(lambda one: not one[1].startswith("|"), lines))
    return [(number, [cell.strip() for cell in line.strip().strip("|").split("|")]) for number, line in rows]


def gains_in(path: Path) -> list[tuple[str, float]]:
    rows = table_in(path)
    if len(rows) < 3:
        sys.exit(f"{path}: there is no table of programs, alone or under the heading '{HEADING}'")
    (number, headings), _, *programs = rows
    if "Gain" not in headings:
        sys.exit(f"{path}:{number}: the table has no column headed 'Gain'")
    gains = []
    for number, cells in programs:
        gain = dict(zip(headings, cells, strict=False)).get("Gain", "")
        if not re.fullmatch(r"\d+(\.\d+)?x?", gain):
            sys.exit(f"{path}:{number}: the gain is '{gain}'; expected a number such as 1.25")
        gains.append((cells[0].replace("`", ""), float(gain.rstrip("x"))))
    return sorted(gains, key=lambda one: -one[1])


def drawn(gains: list[tuple[str, float]]) -> Figure:
    names, values = zip(*gains, strict=True)
    figure = Figure(figsize=(7.5, 1.1 + 0.3 * len(gains)), layout=ConstrainedLayoutEngine(w_pad=0.15, h_pad=0.1))
    figure.suptitle("Speed of a step under convrig apply, where PyTorch alone is 1x", color=INK, weight="bold")
    axes = figure.subplots()
    bars = axes.barh(range(len(gains)), values, height=0.65, color=BAR, tick_label=names)
    labels = [f"{value:.2f}x" for value in values]
    axes.bar_label(bars, labels, padding=4, color=INK, bbox={"color": "white", "pad": 1})
    axes.axvline(1, color=INK, linewidth=1, linestyle="--")
    reach = 1.12 * max(1, *values)  # Room for the longest bar's label.
    axes.set(xlim=(0, reach), ylim=(len(gains) - 0.5, -0.5), xticks=range(math.ceil(reach)))
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.tick_params("x", length=0, labelcolor=SOFT)
    axes.tick_params("y", length=0, labelcolor=INK, pad=6)
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.spines["bottom"].set_color(RULE)
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", nargs="?", type=Path, default=DOCS / "benchmarks.md", help="default: %(default)s")
    parser.add_argument("-o", "--output", type=Path, default=DOCS / "images/speed.svg", help="default: %(default)s")
    options = parser.parse_args()
    try:
        gains = gains_in(options.table)
        with rc_context(STYLE):
            drawn(gains).savefig(options.output, format="svg", metadata={"Date": None, "Creator": None})
    except OSError as error:
        sys.exit(f"{error.filename}: {error.strerror}")
    print(f"drew the gains in {options.table} as {options.output}")


if __name__ == "__main__":
    main()
