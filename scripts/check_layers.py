"""check_layers.py ROOT: holds each #include under src/ to the table of folders in docs/architecture.md."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

TABLE = "docs/architecture.md"
ROW = re.compile(r"^\| `(\w+)` \|.*\|([^|]*)\|$", re.MULTILINE)
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')


def read_table(root: Path) -> dict[str, set[str]]:
    """What each folder may use, in the table's order."""
    table = (root / TABLE).read_text().partition("| Folder under `src/`")[2].partition("\n\n")[0]
    allowed: dict[str, set[str]] = {}
    for folder, uses in ROW.findall(table):
        allowed[folder] = set(allowed) if uses.strip() == "all above" else set(re.findall(r"`(\w+)`", uses))
    return allowed


def included_folders(file: Path, src: Path) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(file.read_text(errors="replace").splitlines(), 1):
        if include := INCLUDE.match(line):
            for base in (file.parent, src):
                header = (base / include[1]).resolve()
                if header.is_file() and header.is_relative_to(src):
                    yield number, header.relative_to(src).parts[0]
                    break


def faults(root: Path) -> Iterator[str]:
    src = root / "src"
    allowed = read_table(root)
    for position, (folder, uses) in enumerate(allowed.items()):
        if not (src / folder).is_dir():
            yield f"{TABLE}: there is no src/{folder}"
        for used in sorted(uses.difference(list(allowed)[:position])):
            yield f"{TABLE}: {folder} may use {used}, which is not above it"
    for path in sorted(path for path in src.iterdir() if path.is_dir()):
        if path.name not in allowed:
            yield f"{TABLE}: src/{path.name} has no row"
            continue
        for file in sorted(file for file in path.rglob("*") if file.is_file()):
            for number, used in included_folders(file, src):
                if used != path.name and used not in allowed[path.name]:
                    yield f"{file.relative_to(root)}:{number}: {path.name} may not use {used}; see {TABLE}"


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(sys.argv[1]).resolve())) or 0)
