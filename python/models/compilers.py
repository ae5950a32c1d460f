"""Finds the compiler that `--compiler MODULE:FUNCTION` names."""

from __future__ import annotations

import importlib
import os
import sys
import zlib
from collections.abc import Callable
from typing import Any

from link import Request

from models.framework import Unavailable, first_line


def users_compiler(request: Request) -> Callable[..., Any] | None:
    """None for one that the framework knows by its name."""
    compiler = request["compiler"]
    module_name, colon, function_name = compiler.partition(":")
    if not colon:
        return None
    if not all(word.isidentifier() for word in (*module_name.split("."), *function_name.split("."))):
        raise Unavailable(f"the compiler {compiler} is not MODULE:FUNCTION, such as my_chip.backend:compile")
    # A name that only a reference gives must not reach files that came with the reference.
    if request["compiler_is_given"] and os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    try:
        module = importlib.import_module(module_name)
    except Exception as error:
        absent = isinstance(error, ModuleNotFoundError) and f"{module_name}.".startswith(f"{error.name}.")
        cure = "; install it, or put its folder on PYTHONPATH" if absent else ""
        raise Unavailable(f"the compiler {compiler} cannot be imported ({first_line(error)}){cure}") from error
    function: Any = module
    for name in function_name.split("."):
        function = getattr(function, name, None)
    if not callable(function):
        raise Unavailable(f"the compiler {compiler} is not there: {module_name} has no function {function_name}")
    found: Callable[..., Any] = function
    return found


def checksum_of_compiler(request: Request) -> str:
    """Of the file that it is imported from, so that no result is reused after an edit."""
    if users_compiler(request) is None:
        return ""
    file = getattr(sys.modules[request["compiler"].partition(":")[0]], "__file__", None)
    if not (file and os.path.isfile(file)):
        return ""
    with open(file, "rb") as source:
        return f"{zlib.crc32(source.read()):08x}"
