"""convrig's memory as tensors of bytes: part of a shared file, or a block of the GPU through CUDA's IPC."""

import ctypes
import mmap
import types
from typing import Any

import torch

SHARED_FILE = 4
LAZY_PEER_ACCESS = 1

_libc = ctypes.CDLL(None, use_errno=True)
_libc.mmap.restype = ctypes.c_ssize_t
_libc.mmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int, ctypes.c_int, ctypes.c_int, ctypes.c_int64]
_libc.munmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t]


class IpcHandle(ctypes.Structure):
    _fields_ = [("bytes", ctypes.c_ubyte * 64)]


def call_driver(function: str, *arguments: Any) -> None:
    status = getattr(ctypes.CDLL("libcuda.so.1"), function)(*arguments)
    if status != 0:
        raise RuntimeError(f"{function} failed with CUDA error {status}")


def bytes_at(address: int, size: int, device: torch.device) -> torch.Tensor:
    if device.type == "cpu":
        return torch.frombuffer((ctypes.c_char * size).from_address(address), dtype=torch.uint8)
    interface = {"shape": (size,), "typestr": "|u1", "data": (address, False), "version": 2}
    tensor = torch.as_tensor(types.SimpleNamespace(__cuda_array_interface__=interface), device=device)
    if tensor.data_ptr() != address:
        raise RuntimeError("PyTorch made a copy of the shared memory")
    return tensor


class SharedBlock:
    """The block also holds the expected results, so no object that a plug-in could find stands for the whole of it."""

    def __init__(self, request: dict[str, Any], device: torch.device) -> None:
        self.size = request["block_bytes"]
        self.device = device if "block_handle" in request else torch.device("cpu")
        if self.device.type == "cpu":
            access = mmap.PROT_READ | mmap.PROT_WRITE
            self.address = _libc.mmap(None, self.size, access, mmap.MAP_SHARED, SHARED_FILE, request["block_offset"])
            if self.address == -1:
                raise OSError(ctypes.get_errno(), "cannot map the shared memory")
            return
        torch.cuda.synchronize()  # Makes the device's context current, which the driver's calls need.
        handle = IpcHandle.from_buffer_copy(bytes.fromhex(request["block_handle"]))
        address = ctypes.c_uint64(0)
        call_driver("cuIpcOpenMemHandle_v2", ctypes.byref(address), handle, LAZY_PEER_ACCESS)
        self.address = address.value

    def part(self, offset: int, size: int) -> torch.Tensor:
        return bytes_at(self.address + offset, size, self.device)

    def close(self) -> None:
        if self.device.type == "cpu":
            _libc.munmap(self.address, self.size)
        else:
            call_driver("cuIpcCloseMemHandle", ctypes.c_uint64(self.address))
