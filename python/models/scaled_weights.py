"""Other weights for the same model, under which its input reaches its outputs.

One call finds what each argument is used as, and scales each filter until its output has a usual size. What
it finds is a centre and a spread for each argument, from which every machine makes the same bytes.
"""

from __future__ import annotations

import functools
import math
import zlib
from collections.abc import Callable
from typing import Any

import numpy as np

from models.framework import Operands, Tensor, dtype_name
from models.graph import Graph
from models.input_plan import InputPlan
from models.input_stream import InputStream
from models.scalars import FLOATS, Array, cast, stored_as

# The centre and the spread of each argument that gets other values. Stored references depend on how `Values` uses them.
Scales = dict[str, tuple[float, float]]

BY_ROLE = {"bias": (0.0, 0.1), "gain": (1.0, 0.1), "table": (0.0, 1.0), "input": (0.0, 1.0)}
# Noise around zero would look the same negated, once it is pooled.
SIGNAL = (0.5, 1.0)
# The root mean square of a convolution's output. Around 1, SiLU and its kin bend so that a deep model amplifies
# rounding a hundredfold. A matrix product's is 1, since it may feed a softmax.
CONVOLUTION_SIZE = 4.0
# Every tensor repeats one sequence, which is far quicker than drawing. Its length is prime, so that no two rows agree.
PERIOD = 65537
# How far values are moved to see what rounding does to the outputs, by dtype from the coarsest on. That is 8 units in
# the last place of a 16-bit float, and 256 of a wider one, whose fast algorithms and long sums lose more.
JITTER = {"bfloat16": 2.0**-5, "float16": 2.0**-8, "float32": 2.0**-16, "float64": 2.0**-45}
# Values also shrink by this share of that, as in a device that cuts digits off and does not round.
SHRINKAGE = 0.25


@functools.cache
def noise(seed: int) -> Array:
    """Uniform, so that a variance stays above zero; with a spread of 1; and twice, so that it can start anywhere."""
    return np.tile((np.random.RandomState(seed).random_sample(PERIOD) * 2 - 1) * math.sqrt(3), 2)


@functools.cache
def jitter_factors(seed: int, jitter: float) -> Array:
    return 1 + jitter * (noise(seed)[::-1] - SHRINKAGE)


class Values:
    def __init__(self, graph: Graph, seed: int, stream: Callable[[], InputStream]) -> None:
        self._graph, self._seed, self._stream = graph, seed, stream
        self._noise = noise(seed)

    def tensor(self, plan: InputPlan, scale: tuple[float, float], jitter: float = 0) -> Tensor:
        return self._graph.framework.tensor(plan.dtype, plan.shape, functools.partial(self._fill, plan, scale, jitter))

    def _fill(self, plan: InputPlan, scale: tuple[float, float], jitter: float, buffer: memoryview) -> None:
        start, length = zlib.crc32(plan.name.encode()) % PERIOD, min(plan.count, PERIOD)
        values = self._noise[start : start + length] * scale[1]
        values += scale[0]
        if jitter:
            values *= jitter_factors(self._seed, jitter)[start : start + length]
        tensor = np.frombuffer(buffer, stored_as(plan.dtype))
        tensor[:length] = period = cast(values, plan.dtype)
        for first in range(PERIOD, plan.count, PERIOD):
            tensor[first : first + PERIOD] = period[: plan.count - first]

    def renew(self, tensors: dict[str, Tensor], scales: Scales, jitter: float = 0) -> dict[str, Tensor]:
        """Replaces every tensor, since a call may have changed it, and one at a time, which saves memory."""
        stream = self._stream()
        for plan in self._graph.plans:
            tensors.pop(plan.name, None)
            if plan.name in scales:
                tensors[plan.name] = self.tensor(plan, scales[plan.name], jitter)
            else:
                tensors.update(self._graph.draw(stream, [plan]))
        return tensors


class Calibration:
    """Overwrites each argument in place as the model first uses it, so that views of it follow."""

    def __init__(self, graph: Graph, values: Values, tensors: dict[str, Tensor]) -> None:
        self._framework, self._values, self._tensors = graph.framework, values, tensors
        # Scalars are left alone: they may be an epsilon, or decide a shape.
        floats = (plan for plan in graph.plans if plan.dtype in FLOATS and plan.shape and plan.count)
        self._unused = {self._framework.address(tensors[plan.name]): plan for plan in floats}
        self.scales: Scales = {}
        self.weights: set[str] = set()
        self.has_filters = False
        self.dtypes: set[str] = set()

    def _set(self, plan: InputPlan, centre: float, spread: float) -> None:
        self.scales[plan.name] = centre, spread
        self._framework.overwrite(self._tensors[plan.name], self._values.tensor(plan, (centre, spread)))

    def _first_uses(self, operands: Operands) -> list[tuple[str, InputPlan]]:
        tensors = [(role, value) for role, value in operands if self._framework.is_tensor(value)]
        if len(operands) == 2 and operands[0][0] == operands[1][0]:
            # Of a sum or a product, only what is broadcast over the other operand is a bias or a gain.
            sizes = [(math.prod(tensor.shape), len(tensor.shape)) for _, tensor in tensors]
            tensors = [use for index, use in enumerate(tensors) if sizes[index] < max(sizes)]
        found = ((role, self._unused.pop(self._framework.address(tensor), None)) for role, tensor in tensors)
        uses = [(role, plan) for role, plan in found if plan]
        roles = dict(uses)
        # The filter of a matrix product may come first.
        starts_with_weight = "input" in roles and not roles["input"].is_signal and "filter" in dict(operands)
        if starts_with_weight and ("filter" not in roles or roles["filter"].is_signal):
            return [({"input": "filter", "filter": "input"}.get(role, role), plan) for role, plan in uses]
        return uses

    def through(self, operands: Operands, run: Callable[[], Any]) -> Any:
        uses = self._first_uses(operands)
        self.weights.update(plan.name for role, plan in uses if role != "input")
        if filter_plan := dict(uses).get("filter"):
            self.has_filters = True
            guess = math.sqrt(max(filter_plan.shape) / filter_plan.count)
            for role, plan in uses:
                self._set(plan, *{"filter": (0, guess), "bias": (0, 0), "input": self._by_role("input", plan)}[role])
            size = self._framework.root_mean_square(run()) / (CONVOLUTION_SIZE if len(filter_plan.shape) > 2 else 1)
            self._set(filter_plan, 0, float(f"{guess / size if 0 < size < math.inf else guess:.3g}"))
            uses = [use for use in uses if use[0] == "bias"]
        for role, plan in uses:
            self._set(plan, *self._by_role(role, plan))
        result = run()
        if self._framework.is_tensor(result) and math.prod(result.shape) > 1:
            self.dtypes.add(dtype_name(result))
        return result

    @staticmethod
    def _by_role(role: str, plan: InputPlan) -> tuple[float, float]:
        return SIGNAL if role == "input" and plan.is_signal else BY_ROLE[role]
