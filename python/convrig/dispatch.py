"""Loads the library that routes PyTorch's convolutions (src/runtime/dispatch). No call goes through Python."""

from __future__ import annotations

import atexit
import ctypes
import functools
import os
import shutil
import sys
import tempfile
from pathlib import Path


class CannotRoute(RuntimeError):
    """This PyTorch lacks something that the library needs."""


@functools.cache
def _library() -> ctypes.CDLL:
    # This package is in share/convrig/python, or in lib/pythonX.Y/site-packages.
    prefix = Path(__file__).resolve().parents[4]
    library = ctypes.CDLL(str(prefix / "lib/convrig/dispatch.so"))
    for function in (library.convrig_open_router, library.convrig_use_router, library.convrig_summarise):
        function.restype = ctypes.c_char_p
    return library


class Router:
    """A plan's kernels. What becomes of each call is counted in `folder`."""

    active: Router | None = None

    def __init__(self, plan: str | os.PathLike[str], folder: str, check: bool = False, quiet: bool = False) -> None:
        self.handle = ctypes.c_void_p()
        flags = map(ctypes.c_bool, (check, quiet))
        error = _library().convrig_open_router(
            os.fsencode(plan), os.fsencode(folder), *flags, ctypes.byref(self.handle)
        )
        if error:
            raise ValueError(os.fsdecode(error))


def use(router: Router | None) -> None:
    """Routes with this router from now on, or not at all. PyTorch must have been imported."""
    if error := _library().convrig_use_router(router and router.handle):
        raise CannotRoute(f"cannot route with PyTorch {sys.modules['torch'].__version__}: {os.fsdecode(error)}")
    Router.active = router


def _say(text: str) -> None:
    for line in text.splitlines():
        print("convrig:", line, file=sys.stderr)


def use_or_warn(router: Router) -> None:
    try:
        use(router)
    except CannotRoute as error:
        _say(f"warning: {error}; the program runs as it is")
        raise


class Applied:
    """A plan in use. As a context manager, it ends with the block."""

    def __init__(self, plan: str | os.PathLike[str], check: bool) -> None:
        import torch  # noqa: F401

        self._cure = f"convrig tune -o {os.fspath(plan)} -- PROGRAM"
        self._owner = os.getpid()
        self._before = Router.active
        self._folder = tempfile.mkdtemp(prefix="convrig-apply-")
        self._is_open = False
        try:
            use_or_warn(Router(plan, self._folder, check))
            self._is_open = True
            atexit.register(self.close)
        except CannotRoute:
            pass
        finally:
            if not self._is_open:
                os.rmdir(self._folder)

    def close(self) -> None:
        """Gives the convolutions back, and says on stderr what was routed and missed."""
        if not self._is_open:
            return
        self._is_open = False
        use(self._before)
        if os.getpid() == self._owner:
            _say(os.fsdecode(_library().convrig_summarise(os.fsencode(self._folder), os.fsencode(self._cure))))
            shutil.rmtree(self._folder, ignore_errors=True)

    def __enter__(self) -> Applied:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def apply(plan: str | os.PathLike[str], check: bool = False) -> Applied:
    """Runs PyTorch's convolutions with the plan's kernels from here on. Raises ValueError if it cannot be read."""
    return Applied(plan, check)
