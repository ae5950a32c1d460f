"""Loads the library that routes convolutions (src/runtime/dispatch). Only a Python plug-in is called from here."""

from __future__ import annotations

import atexit
import ctypes
import functools
import os
import shutil
import sys
import tempfile

from ._command import PREFIX

_Pointers = ctypes.POINTER(ctypes.c_void_p)
# What becomes of a call to a plug-in, as src/runtime/dispatch/python_kernel.cpp reads it.
_DONE, _FAILED, _OUT_OF_MEMORY, _INTERRUPTED = range(4)


class CannotRoute(RuntimeError):
    """This PyTorch lacks something that the library needs."""


def _call_plugin(description: bytes, tensors: list[int | None], cause: int, room: int) -> int:
    # An exception cannot leave a callback, so every outcome is a value.
    try:
        from ._routed_call import serve

        outcome, text = serve(description, tensors[:4])
    except BaseException as error:
        outcome, text = (_INTERRUPTED if isinstance(error, KeyboardInterrupt) else _FAILED), repr(error)
    encoded = text.encode(errors="replace")[:room]
    ctypes.memmove(cause, encoded, len(encoded))
    return outcome


_CALLER = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_char_p, _Pointers, ctypes.c_void_p, ctypes.c_size_t)(_call_plugin)


@functools.cache
def _hide_from_compiler() -> None:
    """Where compiled code falls back to eager calls, torch.compile would go on to compile the plug-in."""
    frames = sys.modules["torch"]._C._dynamo.eval_frame
    skip = frames._FrameAction.SKIP
    frames.set_code_exec_strategy(_call_plugin.__code__, frames._FrameExecStrategy(skip, skip))


@functools.cache
def _library() -> ctypes.CDLL:
    library = ctypes.CDLL(str(PREFIX / "lib/convrig/dispatch.so"))
    for function in (library.convrig_open_router, library.convrig_use_router, library.convrig_summarise):
        function.restype = ctypes.c_char_p
    library.convrig_set_python_caller(_CALLER)
    return library


class Router:
    """A plan's kernels. What becomes of each call is counted in `folder`."""

    def __init__(self, plan: str | os.PathLike[str], folder: str, check: bool = False, quiet: bool = False) -> None:
        self.handle = ctypes.c_void_p()
        flags = map(ctypes.c_bool, (check, quiet))
        error = _library().convrig_open_router(
            os.fsencode(plan), os.fsencode(folder), *flags, ctypes.byref(self.handle)
        )
        if error:
            raise ValueError(os.fsdecode(error))


def use(router: Router | None, is_on: bool = True) -> None:
    """Of the routers that are on, the latest serves. None only tries the hook. PyTorch must have been imported."""
    if error := _library().convrig_use_router(router and router.handle, ctypes.c_bool(is_on)):
        raise CannotRoute(f"cannot route with PyTorch {sys.modules['torch'].__version__}: {os.fsdecode(error)}")
    _hide_from_compiler()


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
        self._folder = tempfile.mkdtemp(prefix="convrig-apply-")
        self._is_open = False
        try:
            self._router = Router(plan, self._folder, check)
            use_or_warn(self._router)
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
        use(self._router, False)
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
