"""convrig's memory as a tensor of bytes: part of a shared file, or a block of the GPU through CUDA's IPC."""

import ctypes
import mmap
import types
from typing import Any

import torch

SHARED_FILE = 4
LAZY_PEER_ACCESS = 1


class IpcHandle(ctypes.Structure):
    _fields_ = [("bytes", ctypes.c_ubyte * 64)]


def call_driver(function: str, *arguments: Any) -> None:
    status = getattr(ctypes.CDLL("libcuda.so.1"), function)(*arguments)
    if status != 0:
        raise RuntimeError(f"{function} failed with CUDA error {status}")


class SharedBlock:
    def __init__(self, request: dict[str, Any], device: torch.device) -> None:
        size = request["block_bytes"]
        self.address = ctypes.c_uint64(0)
        if "block_handle" not in request:
            mapping = mmap.mmap(SHARED_FILE, size, offset=request["block_offset"])
            self.bytes = torch.frombuffer(mapping, dtype=torch.uint8)
            return
        torch.cuda.synchronize()  # Makes the device's context current, which the driver's calls need.
        handle = IpcHandle.from_buffer_copy(bytes.fromhex(request["block_handle"]))
        call_driver("cuIpcOpenMemHandle_v2", ctypes.byref(self.address), handle, LAZY_PEER_ACCESS)
        interface = {"shape": (size,), "typestr": "|u1", "data": (self.address.value, False), "version": 2}
        self.bytes = torch.as_tensor(types.SimpleNamespace(__cuda_array_interface__=interface), device=device)
        if self.bytes.data_ptr() != self.address.value:
            raise RuntimeError("PyTorch made a copy of the shared memory")

    def close(self) -> None:
        del self.bytes
        if self.address.value:
            call_driver("cuIpcCloseMemHandle", self.address)
