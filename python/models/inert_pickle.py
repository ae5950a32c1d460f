"""Unpickles without running anything: no global is ever imported, and a call is only noted."""

from __future__ import annotations

import io
import pickle
import pickletools
from collections.abc import Container
from typing import Any

from models.refusal import Refusal, in_quotes


class Call:
    """What a global was to be called with, and what was to be set on the result."""

    def __init__(self, name: str, arguments: tuple[Any, ...]) -> None:
        self.name, self.arguments = name, arguments
        self.entries: dict[Any, Any] = {}
        self.state: Any = None

    def __setitem__(self, key: Any, value: Any) -> None:
        self.entries[key] = value

    def __setstate__(self, state: Any) -> None:
        self.state = state


class Global:
    """An instance and not a class, so that a pickle can change nothing that outlives it."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __call__(self, *arguments: Any) -> Call:
        return Call(self.name, arguments)

    def __setstate__(self, state: Any) -> None:
        raise Refusal("it is no pickle of plain data")


class _Unpickler(pickle.Unpickler):
    def __init__(self, content: bytes, allowed: Container[str]) -> None:
        super().__init__(io.BytesIO(content))
        self._allowed = allowed

    def find_class(self, module: str, name: str) -> Global:
        path = f"{module}.{name}"
        if path == "torch._utils._rebuild_tensor_v3":
            raise Refusal("it holds a tensor of a dtype that is not compared, such as uint16 or float8")
        if path not in self._allowed:
            raise Refusal(f"its pickle asks for {in_quotes(path)}, and no code in a pickle is run")
        return Global(path)

    def persistent_load(self, identity: Any) -> Any:
        return identity


def load(content: bytes, allowed: Container[str]) -> Any:
    """`allowed` holds the "module.name" of each global that the pickle may mention."""
    try:
        for opcode, argument, _ in pickletools.genops(content):
            # Python would find an extension in its cache without find_class, and allocate a memo up to any index.
            if opcode.name.startswith("EXT") or (opcode.name.endswith("PUT") and int(argument or 0) > len(content)):
                raise Refusal("it is no pickle of plain data")
        return _Unpickler(content, allowed).load()
    except Refusal:
        raise
    except Exception as error:  # The module documents that damage can raise almost anything.
        raise Refusal(f"its pickle is cut short or damaged ({type(error).__name__})") from None
