"""A call that `apply` routes to a Python plug-in; src/runtime/dispatch/python_kernel.h is the other side."""

from __future__ import annotations

import ctypes
import functools
import json
import threading
from pathlib import Path
from types import ModuleType
from typing import Any

import torch

from ._function import RESULTS, Layer, Tensors, require_tensor, stage
from ._plugin_file import Dependencies, quote, run_file
from ._settings import Settings
from .dispatch import _DONE, _FAILED, _OUT_OF_MEMORY

_loading = threading.Lock()
_layer_of = functools.cache(json.loads)


@functools.cache
def _tensor_wrapper() -> Any:
    library = ctypes.PyDLL(str(Path(torch.__file__).parent / "lib/libtorch_python.so"))
    prototype = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p)
    return prototype(("_Z16THPVariable_WrapRKN2at10TensorBaseE", library))


@functools.cache
def _top_level_keys() -> tuple[Any, Any]:
    """We are called from below autograd. A new thread has the dispatcher's keys as a program starts with them."""
    keys: list[Any] = []
    reads = (torch._C._dispatch_tls_local_include_set, torch._C._dispatch_tls_local_exclude_set)
    thread = threading.Thread(target=lambda: keys.extend(read() for read in reads))
    thread.start()
    thread.join()
    return keys[0], keys[1]


@functools.cache
def _open(path: str, _hash: str) -> tuple[ModuleType, str]:
    settings = Settings()
    try:
        # The program's random numbers must not depend on the plan.
        with torch.random.fork_rng([torch.cuda.current_device()] if torch.cuda.is_initialized() else []):
            return run_file(path), Dependencies(path).describe()
    finally:
        settings.restore()


def _compute(layer: Layer, tensors: Tensors) -> torch.Tensor:
    with _loading:
        module, library = _open(layer["plugin"], layer["plugin_hash"])
    if library != layer["library"]:
        raise RuntimeError(f"it was tuned with '{layer['library']}', and here is '{library}'; tune again")
    settings = Settings()
    try:
        # As in its trial, where a matrix product could not use TF32 on f32 either.
        if layer["dtype"] == "f32" and torch.backends.cuda.matmul.fp32_precision == "tf32":
            torch.backends.cuda.matmul.allow_tf32 = False
        given = {role: tensor.detach() for role, tensor in tensors.items()}
        result = stage(getattr(module, layer["function"]), layer, given)()[0]
    finally:
        settings.restore()
    wanted = tensors[RESULTS[layer["dir"]]]
    require_tensor(result, wanted.shape, wanted)
    return result.detach()


def _deliver(result: torch.Tensor, wanted: torch.Tensor) -> None:
    """Memory that the function has kept, to fill it again on its next call, is copied."""
    storage = result.untyped_storage()
    is_only_ours = torch._C._storage_Use_Count(storage._cdata) == 2 and storage.resizable()
    if is_only_ours and result.stride() == wanted.stride() and result.storage_offset() == 0 and not result.is_neg():
        wanted.set_(result)
    else:
        wanted.copy_(result)


def serve(description: bytes, handles: list[int | None]) -> tuple[int, str]:
    """The handles are those of the input, the weight, the output and the bias. Returns the outcome and its cause."""
    layer = _layer_of(description)
    try:
        roles = ("input", "weight", "output", "bias")
        tensors = {roles[i]: _tensor_wrapper()(handle) for i, handle in enumerate(handles) if handle}
        # A plug-in launches on the current GPU, which need not be that of the tensors.
        with torch._C.DisableTorchFunction(), torch.cuda.device_of(tensors["input"]):
            with torch.inference_mode(False), torch._C._ForceDispatchKeyGuard(*_top_level_keys()), torch.no_grad():
                result = _compute(layer, tensors)
            _deliver(result, tensors[RESULTS[layer["dir"]]])
    except torch.OutOfMemoryError:
        return _OUT_OF_MEMORY, ""
    except (Exception, SystemExit) as error:
        return _FAILED, f"{layer['plugin']}: {quote(error, layer['plugin'])}"
    return _DONE, ""
