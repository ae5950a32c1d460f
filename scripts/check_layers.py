"""check_layers.py ROOT: holds each #include under src/ to the table in docs/architecture.md, and keeps api/ quiet."""

import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

TABLE = "docs/architecture.md"
ROW = re.compile(r"^\| `([\w/]+)` \|.*\|([^|]*)\|$", re.MULTILINE)
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')
FOR_ALL = ["support", "core"]
# The library leaves the standard streams, the signal handlers and the end of the process to its caller.
QUIET = ["api"]
PRINTS_OR_EXITS = re.compile(
    r"\b(?:std(?:out|err)|STD(?:OUT|ERR)_FILENO|c(?:out|err|log)|write_output|catch_interrupts|end_if_interrupted)\b"
    r"|(?<![\w.>])(?:print|println|v?printf|puts|putchar|perror|_?exit|_Exit|quick_exit|abort|terminate|raise)(?=\s*\()"
)
STRING_OR_COMMENT = re.compile(
    r"""R"(\w*)\(.*?\)\1"|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'|//[^\n]*|/\*.*?\*/""", re.DOTALL
)


def read_table(root: Path) -> dict[str, list[str]]:
    """The layers and folders that each folder may use, in the table's order."""
    table = (root / TABLE).read_text().partition("| Folder under `src/`")[2].partition("\n\n")[0]
    allowed: dict[str, list[str]] = {}
    for folder, uses in ROW.findall(table):
        named = list(allowed) if uses.strip() == "all above" else re.findall(r"`([\w/]+)`", uses)
        own_layer = [above for above in allowed if Path(above).parts[0] == Path(folder).parts[0]]
        allowed[folder] = named + own_layer + (FOR_ALL if "core" in allowed else [])
    return allowed


def inside(path: str | Path, folders: Iterable[str]) -> list[str]:
    return [folder for folder in folders if Path(path).is_relative_to(folder)]


def included_files(file: Path, src: Path) -> Iterator[tuple[int, Path]]:
    for number, line in enumerate(file.read_text(errors="replace").splitlines(), 1):
        if include := INCLUDE.match(line):
            for base in (file.parent, src):
                header = (base / include[1]).resolve()
                if header.is_file() and header.is_relative_to(src):
                    yield number, header.relative_to(src)
                    break


def prints_and_exits(file: Path) -> Iterator[tuple[int, str]]:
    code = STRING_OR_COMMENT.sub(lambda text: "\n" * text[0].count("\n"), file.read_text(errors="replace"))
    for number, line in enumerate(code.splitlines(), 1):
        if use := PRINTS_OR_EXITS.search(line):
            yield number, use[0]


def faults(root: Path) -> Iterator[str]:
    src = root / "src"
    allowed = read_table(root)
    order = list(allowed)
    for position, (folder, uses) in enumerate(allowed.items()):
        if not (src / folder).is_dir():
            yield f"{TABLE}: there is no src/{folder}"
        for used in uses:
            if not any(inside(above, [used]) for above in order[:position]):
                yield f"{TABLE}: {folder} may use {used}, which is not above it"
    for file in sorted(file for file in src.rglob("*") if file.is_file() and file.name != "CMakeLists.txt"):
        folder = max(inside(file.relative_to(src), order), key=len, default="")
        if not folder:
            yield f"{TABLE}: {file.parent.relative_to(root)} has no row"
            continue
        if folder in QUIET:
            for number, name in prints_and_exits(file):
                yield f"{file.relative_to(root)}:{number}: {folder} may neither print nor exit, but uses {name}"
        for number, header in included_files(file, src):
            used = max(inside(header, order), key=len, default=folder)
            if used != folder and not (used in order[: order.index(folder)] and inside(used, allowed[folder])):
                yield f"{file.relative_to(root)}:{number}: {folder} may not use {used}; see {TABLE}"


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(sys.argv[1]).resolve())) or 0)
