"""Draws a model's inputs from NumPy's frozen stream, as GraphNet does."""

from __future__ import annotations

import functools
import zlib
from collections.abc import Callable

import numpy as np
from numpy.random import RandomState  # NumPy would otherwise import it in every fork.

from models.input_plan import InputPlan
from models.normals import Normals
from models.scalars import SIGNED_INTEGERS, Array, cast, is_finite_as, stored_as
from models.stored import RandomStates

# Small enough that a piece stays in a core's cache through every step.
PIECE_ELEMENTS = 32 << 10
# GraphNet's constants: it shrinks every spread, and keeps PyTorch's floats within a limit.
SPREAD_FACTOR = 0.2
TAMED_LIMIT = 100.0
STAND_IN_SPREAD = 0.01


class InputStream:
    def __init__(self, seed: int, states: RandomStates, normals: Normals) -> None:
        self._seed, self._random = seed, RandomState(seed)
        self._normals = normals
        self._states = states
        self._crc = self._size = 0
        # The first tensor with values that came out NaN or infinite. GraphNet replaces those by the device's own
        # random numbers, and we by a second stream, which is the same everywhere.
        self.with_stand_ins = ""

    @functools.cached_property
    def _stand_ins(self) -> RandomState:
        return RandomState(self._seed)

    @property
    def checksum(self) -> str:
        """Of every byte drawn so far, as Checksum in src/models/samples/files.h writes it."""
        return f"crc32:{self._crc:08x}:{self._size}"

    def fill(self, plan: InputPlan, buffer: memoryview) -> None:
        if plan.name in self._states:
            self._random.set_state(self._states[plan.name])
        if plan.count == 0:
            return
        if plan.content is not None:
            buffer[:] = plan.content
            return
        tensor = np.frombuffer(buffer, stored_as(plan.dtype))
        normal_values = plan.count if plan.source == "normal" else 0
        with np.errstate(all="ignore"), self._normals.drawing(self._random, normal_values) as normals:
            for first in range(0, plan.count, PIECE_ELEMENTS):
                piece = tensor[first : first + PIECE_ELEMENTS]
                piece[:] = cast(self._draw(plan, first, len(piece), normals), plan.dtype)
                self._crc = zlib.crc32(piece, self._crc)
        self._size += tensor.nbytes

    def _draw(self, plan: InputPlan, first: int, count: int, normals: Callable[[int], Array]) -> Array:
        if plan.source == "given":
            data = plan.data[first : first + count]
            if plan.dtype not in SIGNED_INTEGERS:
                return np.array(data, np.float64)
            return np.array([int(value) if abs(value) < 2**63 else -(2**63) for value in data], np.int64)
        if plan.source == "integers":
            return self._random.randint(plan.low, plan.high + 1, count, np.int64)
        if plan.source == "coin":
            return self._random.random_sample(count) > 0.5
        if plan.source == "uniform":
            return plan.low + (plan.high - plan.low) * self._random.random_sample(count)
        if plan.source == "constant":
            return self._limited(plan, np.full(count, plan.mean))
        values = normals(count)
        values *= plan.std
        values *= SPREAD_FACTOR
        values += plan.mean
        return self._limited(plan, values)

    def _limited(self, plan: InputPlan, values: Array) -> Array:
        if max(plan.low, -TAMED_LIMIT) <= values.min() and values.max() <= min(plan.high, TAMED_LIMIT):
            return values
        # Not np.clip, which spreads a bound that is NaN and may change the sign of a zero.
        values[values < plan.low] = plan.low
        values[values > plan.high] = plan.high
        if plan.tamed:
            lost = ~is_finite_as(values, plan.dtype)
            values = values.clip(-TAMED_LIMIT, TAMED_LIMIT)
            if lost.any():
                self.with_stand_ins = self.with_stand_ins or plan.name
                values[lost] = self._stand_ins.standard_normal(lost.sum()) * STAND_IN_SPREAD
        return values
