"""Reads a sample's weight_meta.py and input_meta.py: classes whose attributes are literals. Nothing in them is run."""

from __future__ import annotations

import ast
import contextlib
import functools
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from models.refusal import Refusal, in_quotes
from models.scalars import REALS

ALIASES = {
    "float": "float32",
    "double": "float64",
    "half": "float16",
    "long": "int64",
    "int": "int32",
    "short": "int16",
}
MOST_ELEMENTS = 2**48
# As GraphNet writes a class. A long value goes on over lines that are indented further, up to its closing bracket.
PLAIN_ATTRIBUTE = re.compile(r"    ([a-z_]+) = (.+(?:(?:\n {8}.+)+\n    [\])])?)\n")
PLAIN_CLASS = re.compile(rf"\n*class ([A-Za-z]\w*):\n((?:{PLAIN_ATTRIBUTE.pattern})+)", re.ASCII)
PLAIN_NAME = re.compile(r'"(\w*)"|\(\s+"(\w*)"\s+\)')


@dataclass
class TensorMeta:
    class_name: str
    place: str
    name: str = ""
    shape: list[int] = field(default_factory=list)
    dtype: str = "float32"
    data: list[float] | None = None
    # mean, std, min_val and max_val. The frameworks' scripts tell one that is None from one that is absent.
    settings: dict[str, float | None] = field(default_factory=dict)


class _FloatCalls(ast.NodeTransformer):
    """Python has no literal for NaN or infinity, so these files write float("nan")."""

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if not (isinstance(node.func, ast.Name) and node.func.id == "float" and len(node.args) == 1):
            return node
        return ast.Constant(float(ast.literal_eval(node.args[0])))


def _literal(node: ast.expr) -> Any:
    if isinstance(node, ast.Constant):
        return node.value
    try:
        return ast.literal_eval(node)
    except ValueError:
        return ast.literal_eval(_FloatCalls().visit(node))


def _numbers(value: object) -> Iterator[float | None]:
    for item in value if isinstance(value, (list, tuple)) else [value]:
        if isinstance(item, (list, tuple)):
            yield from _numbers(item)
        elif item is None or isinstance(item, (int, float)):
            # No tensor holds a wider integer.
            yield float(item) if isinstance(item, int) and not -(2**63) <= item < 2**63 else item
        else:
            raise Refusal("a list here can hold only numbers")


def _shape(value: object) -> list[int]:
    if not isinstance(value, (list, tuple)) or any(isinstance(size, float) for size in _numbers(value)):
        raise Refusal("shape must be a list of integers")
    shape = [1 if size is None else int(size) for size in _numbers(value)]
    if any(size < 0 for size in shape):
        raise Refusal(f"the shape {shape} has a negative size")
    if math.prod(shape) > MOST_ELEMENTS:
        raise Refusal(f"the shape {shape} is too large")
    return shape


def _set_attribute(meta: TensorMeta, key: str, value: Any) -> None:
    if key in ("name", "dtype") and not isinstance(value, str):
        raise Refusal(f"{key} must be a string")
    if key == "name":
        meta.name = value
    elif key == "dtype":
        word = value.rpartition(".")[2].lower()
        meta.dtype = ALIASES.get(word, word)
        if meta.dtype not in REALS:
            raise Refusal(f"inputs of dtype {in_quotes(value)} cannot be generated")
    elif key == "shape":
        meta.shape = _shape(value)
    elif key == "data":
        numbers: list[Any] = list(_numbers(value))
        if value is not None and None in numbers:
            raise Refusal("data holds None")
        meta.data = None if value is None else numbers
    elif key in ("mean", "std", "min_val", "max_val"):
        if value is not None and not isinstance(value, (int, float)):
            raise Refusal(f"{key} must be a number, or None")
        meta.settings[key] = next(_numbers(value))


def _is_comment(node: ast.stmt) -> bool:
    return isinstance(node, ast.Pass) or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))


def _read_class(definition: ast.stmt, text: str, file: str) -> TensorMeta:
    node = definition
    try:
        if not isinstance(definition, ast.ClassDef):
            raise Refusal("expected a class for each tensor")
        if definition.decorator_list or [ast.unparse(base) for base in definition.bases] not in ([], ["object"]):
            raise Refusal("a class here can have no base or decorator")
        meta = TensorMeta(definition.name, f"{file}:{node.lineno}")
        for node in definition.body:
            if isinstance(node, ast.Assign) and len(node.targets) == 1 and isinstance(node.targets[0], ast.Name):
                _set_attribute(meta, node.targets[0].id, _literal(node.value))
            elif not _is_comment(node):
                raise ValueError
    except Refusal as refusal:
        raise Refusal(f"{file}:{node.lineno}: {refusal}") from None
    except (ValueError, TypeError, OverflowError, RecursionError):
        code = in_quotes(text.split("\n")[node.lineno - 1].strip())
        cause = f"cannot read {code}; a meta file is never run, so it may hold only literals"
        raise Refusal(f"{file}:{node.lineno}: {cause}") from None
    if not meta.name:
        raise Refusal(f"{meta.place}: class {meta.class_name} has no name attribute")
    return meta


@functools.cache
def _plain_value(code: str) -> Any:
    if name := PLAIN_NAME.fullmatch(code):
        return name[1] or name[2] or ""
    return _literal(ast.parse(code, mode="eval").body)


def _read_plain_classes(text: str, file: str) -> list[TensorMeta]:
    """Takes half the time of parsing the file, since most values repeat. Raises at whatever is not plain."""
    metas, position, line = [], 0, 1
    while found := PLAIN_CLASS.match(text, position):
        meta = TensorMeta(found[1], f"{file}:{line + text.count(chr(10), position, found.start(1))}")
        for key, code in PLAIN_ATTRIBUTE.findall(found[2]):
            _set_attribute(meta, key, _plain_value(code))
        metas.append(meta)
        position, line = found.end(), line + found[0].count("\n")
    if text[position:].strip("\n") or not all(meta.name for meta in metas):
        raise ValueError
    return metas


def parse_meta_file(text: str, file: str) -> list[TensorMeta]:
    """The classes in file order. A Refusal gives the file and line."""
    with contextlib.suppress(Refusal, SyntaxError, ValueError, TypeError, OverflowError, RecursionError, MemoryError):
        return _read_plain_classes(text, file)
    try:
        statements = ast.parse(text, file).body
    except SyntaxError as error:
        raise Refusal(f"{file}:{error.lineno or 1}: {error.msg}") from None
    except (ValueError, MemoryError, RecursionError):
        raise Refusal(f"{file}: it holds a zero byte, or is nested too deeply") from None
    return [
        _read_class(node, text, file)
        for node in statements
        if not isinstance(node, (ast.Import, ast.ImportFrom)) and not _is_comment(node)
    ]
