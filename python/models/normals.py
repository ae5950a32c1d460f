"""RandomState.standard_normal, bit for bit, through src/models/normals, which takes a third of the time."""

from __future__ import annotations

import contextlib
import ctypes
from collections.abc import Callable, Iterator

import numpy as np
from numpy.random import RandomState

from models.scalars import Array

# Below this, handing the state over and back costs more than it saves.
FEWEST_VALUES = 8192


class Normals:
    def __init__(self, library: str) -> None:
        self._fill = ctypes.CDLL(library).convrig_fill_normals
        self._fill.argtypes = [ctypes.c_void_p, ctypes.c_void_p, ctypes.c_size_t]
        self._fill.restype = None

    @contextlib.contextmanager
    def drawing(self, random: RandomState, total: int) -> Iterator[Callable[[int], Array]]:
        """A function to call in place of `random.standard_normal`, for about `total` values."""
        if total < FEWEST_VALUES:
            yield random.standard_normal
            return
        name, words, position, has_spare, spare = random.get_state()
        state = np.append(words, np.uint32(position))

        def draw(count: int) -> Array:
            # Values come in pairs, and one that is left over is the next to be given.
            nonlocal has_spare, spare
            values = np.empty(count + 2)
            values[0] = spare
            pairs = (count - has_spare + 1) // 2
            self._fill(state.ctypes.data, values[has_spare:].ctypes.data, pairs)
            has_spare += 2 * pairs - count
            spare = values[count] if has_spare else 0.0
            return values[:count]

        yield draw
        random.set_state((name, state[:-1].tolist(), int(state[-1]), has_spare, spare))
