"""Sends a function to a worker. Pickle sends only names, which lead nowhere for a lambda, a cell or a test."""

from __future__ import annotations

import functools
import importlib
import importlib.util
import io
import linecache
import marshal
import pickle
import sys
from collections.abc import Iterator
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

_TRITON_KERNELS = ("JITFunction", "InterpretedFunction")
_MADE_WITH_A_CLASS = ("__dict__", "__weakref__", "_backward_cls", "_abc_impl")


def _has_a_name(value: Any) -> bool:
    module = sys.modules.get(value.__module__)
    # pytest finds a test's module in ways of its own, and marks it so.
    if module is None or module.__name__ == "__main__" or "@pytest_ar" in vars(module):
        return False
    found: Any = module
    for name in value.__qualname__.split("."):
        found = getattr(found, name, None)
    return found is value


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


def _import(name: str, file: str | None) -> ModuleType:
    try:
        return importlib.import_module(name)
    except ImportError:
        # Such as an extension that PyTorch has built.
        spec = importlib.util.spec_from_file_location(name, file)
        if spec is None or spec.loader is None:
            raise
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return module


def _new_function(code: bytes, scope: dict[str, Any], cells: tuple[CellType, ...] | None) -> FunctionType:
    return FunctionType(marshal.loads(code), scope, closure=cells)


def _new_cell() -> CellType:
    return CellType()


def _fill(target: Any, attributes: dict[str, Any]) -> None:
    if isinstance(target, FunctionType):
        target.__globals__.update(attributes.pop("__globals__"))
    for name, value in attributes.items():
        setattr(target, name, value)


class _Pickler(pickle.Pickler):
    """What is sent by value is first made empty and then filled, since it may refer to itself."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.sources: dict[str, list[str]] = {}
        self._scopes: dict[int, dict[str, Any]] = {}

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, ModuleType):
            return _import, (value.__name__, vars(value).get("__file__"))
        if isinstance(value, CellType):
            return _new_cell, (), {"cell_contents": value.cell_contents}, None, None, _fill
        if isinstance(value, (staticmethod, classmethod)):
            return type(value), (value.__func__,)
        if isinstance(value, property):
            return property, (value.fget, value.fset, value.fdel)
        if isinstance(value, FunctionType) and not _has_a_name(value):
            return self._reduce_function(value)
        if isinstance(value, type) and value.__module__ != "builtins" and not _has_a_name(value):
            attributes = {name: part for name, part in vars(value).items() if name not in _MADE_WITH_A_CLASS}
            return type(value), (value.__name__, value.__bases__, {}), attributes, None, None, _fill
        if type(value).__name__ in _TRITON_KERNELS:
            return sys.modules["triton"].jit, (value.fn,)
        if type(value).__name__ == "_lru_cache_wrapper" and not _has_a_name(value):
            return functools.cache, (value.__wrapped__,)
        return NotImplemented

    def _reduce_function(self, function: FunctionType) -> Any:
        code, known = function.__code__, function.__globals__
        # Triton compiles from the source, and an error quotes it.
        self.sources[code.co_filename] = linecache.getlines(code.co_filename)
        scope = self._scopes.setdefault(id(known), {key: known.get(key) for key in ("__name__", "__package__")})
        attributes = {
            **vars(function),
            **{key: getattr(function, key) for key in ("__defaults__", "__kwdefaults__", "__annotations__")},
            "__globals__": {name: known[name] for name in _names_in(code) if name in known},
        }
        return _new_function, (marshal.dumps(code), scope, function.__closure__), attributes, None, None, _fill


def dumps(function: Any) -> bytes:
    file = io.BytesIO()
    pickler = _Pickler(file)
    pickler.dump(function)
    return pickle.dumps((sys.version, sys.path, pickler.sources, file.getvalue()))


def loads(data: bytes) -> Any:
    version, folders, sources, function = pickle.loads(data)
    if version != sys.version:
        raise RuntimeError(f"a function of Python {version.split()[0]} cannot run in this one; pass its file's path")
    sys.path[:] = dict.fromkeys([*folders, *sys.path])
    for name, lines in sources.items():
        linecache.cache[name] = (sum(map(len, lines)), None, lines, name)
    return pickle.loads(function)
