"""The types in which tensors are stored, by the names of ScalarType in src/core/scalar.h."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

Array = Any

FLOATS = ("float16", "bfloat16", "float32", "float64")
SIGNED_INTEGERS = ("int8", "int16", "int32", "int64")
REALS = ("bool", "uint8", *SIGNED_INTEGERS, *FLOATS)


@functools.cache
def stored_as(dtype: str) -> Any:
    """NumPy has no bfloat16, and Paddle too keeps its bits as uint16."""
    return np.dtype("uint16" if dtype == "bfloat16" else dtype)


def cast(values: Array, dtype: str) -> Array:
    """As both frameworks cast, which reach 16-bit floats by way of float32."""
    if dtype == "bfloat16":
        bits = values.astype(np.float32).view(np.uint32)
        rounded = np.where(np.isnan(values), bits | 0x400000, bits + 0x7FFF + (bits >> 16 & 1))
        return (rounded >> 16).astype(np.uint16)
    if dtype == "float16":
        values = values.astype(np.float32)
    elif dtype not in (*FLOATS, "bool") and values.dtype == np.float64:
        # What x86 gives for a value out of range, on every machine.
        values = np.where(abs(values) < 2.0**63, values, -(2.0**63)).astype(np.int64)
    return values.astype(dtype, copy=False)


def is_finite_as(values: Array, dtype: str) -> Array:
    stored = cast(values, dtype)
    return stored & 0x7FFF < 0x7F80 if dtype == "bfloat16" else np.isfinite(stored)
