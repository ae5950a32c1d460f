"""Fills the memory that a function is about to allocate, so that an output which it leaves unwritten shows."""

import contextlib
import ctypes
import functools
from collections.abc import Iterator

import torch

from .shared_block import bytes_at

M_PERTURB = -6
DEFAULT_POOL = (0, 0)

_mallopt = ctypes.CDLL(None).mallopt
_free_block = functools.lru_cache(bytes_at)


@contextlib.contextmanager
def poisoned(device: torch.device, byte: int) -> Iterator[None]:
    if device.type == "cuda":
        for segment in torch.cuda.memory_snapshot():
            if segment["device"] != device.index or tuple(segment["segment_pool_id"]) != DEFAULT_POOL:
                continue
            address = segment["address"]
            for block in segment["blocks"]:
                if block["state"] == "inactive":
                    _free_block(address, block["size"], device).fill_(byte)
                address += block["size"]
        torch.cuda.synchronize(device)
        yield
        return
    # malloc fills each new block with the complement of the value's low byte, unless the whole value is 0.
    _mallopt(M_PERTURB, 0x100 | byte ^ 0xFF)
    try:
        yield
    finally:
        _mallopt(M_PERTURB, 0)
