"""GraphNet's rules for how each argument of a model gets its values."""

from __future__ import annotations

import functools
import math
import os
from dataclasses import dataclass, field, replace
from typing import Literal

from models.meta_file import TensorMeta, parse_meta_file
from models.refusal import Refusal
from models.scalars import FLOATS, SIGNED_INTEGERS, stored_as

LARGEST = {"float16": 65504.0, "bfloat16": float.fromhex("1.fep127"), "float32": float.fromhex("1.fffffep127")}
# PyTorch samples list weights and inputs together, and only their names tell them apart.
SIGNS_OF_A_WEIGHT = ("l_self_", "_parameters_", "_buffers_", "weight", "bias", "running_")
# An integer tensor with no more values than this holds sizes.
MOST_SIZES = 4
USUAL_EPSILON = 1e-5


@dataclass
class InputPlan:
    name: str
    dtype: str
    shape: list[int]
    # What the model works on, such as an image or tokens, rather than a weight or a size.
    is_signal: bool
    source: Literal["given", "constant", "integers", "coin", "normal", "uniform", "stored"] = "constant"
    data: list[float] = field(default_factory=list)
    content: memoryview | None = None  # The bytes of a "stored" tensor.
    mean: float = 0.0
    std: float = 0.0
    # The range of "uniform" and "integers", both ends included. "constant" and "normal" values are clamped to it.
    low: float = -math.inf
    high: float = math.inf
    # PyTorch's rule for floats: nothing is infinite, NaN or beyond 100.
    tamed: bool = False

    @functools.cached_property
    def count(self) -> int:
        return math.prod(self.shape)

    @property
    def size_in_bytes(self) -> int:
        return self.count * int(stored_as(self.dtype).itemsize)


def _or(value: float | None, otherwise: float) -> float:
    return otherwise if value is None else value


def _given(plan: InputPlan, data: list[float]) -> InputPlan:
    if len(data) != plan.count:
        values = "1 value" if len(data) == 1 else f"{len(data)} values"
        raise Refusal(f"data has {values}, which does not fit the shape {plan.shape}")
    return replace(plan, source="given", data=data)


def _integers(plan: InputPlan, least: float, most: float) -> InputPlan:
    for bound in (least, most):
        if isinstance(bound, float) and not abs(bound) < 2.0**63:
            raise Refusal(f"{bound} is no bound for integers")
    # NumPy cuts the fraction from both arguments of randint(min, max + 1).
    low, high = int(least), int(most + 1) - 1
    if low > high:
        raise Refusal("min_val is above max_val")
    return replace(plan, source="integers", low=low, high=high)


def _plan_for_torch(plan: InputPlan, meta: TensorMeta) -> InputPlan:
    least, most = meta.settings.get("min_val"), meta.settings.get("max_val")
    if meta.dtype in SIGNED_INTEGERS and least is not None and most is not None:
        return _integers(plan, least, most)
    if meta.data is not None:
        return _given(plan, meta.data)
    if meta.dtype == "bool":
        return replace(plan, source="coin")
    plan.mean, plan.std = float(_or(meta.settings.get("mean"), 0)), float(_or(meta.settings.get("std", 1), 0.1))
    plan.low, plan.high = float(_or(least, -math.inf)), float(_or(most, math.inf))
    return replace(plan, source="constant" if plan.std == 0 else "normal", tamed=meta.dtype in FLOATS)


def _plan_for_paddle(plan: InputPlan, meta: TensorMeta) -> InputPlan:
    def setting(key: str, absent: float | None = None) -> float | None:
        """For floats of up to 32 bits, NaN counts as None and infinity as the largest value."""
        value = meta.settings.get(key, absent)
        if value is None or math.isfinite(value) or meta.dtype not in LARGEST:
            return None if value is None else float(value)
        return None if math.isnan(value) else math.copysign(LARGEST[meta.dtype], value)

    if meta.data is not None:
        return _given(plan, meta.data)
    if meta.dtype == "bool":
        return _integers(plan, 0, 1)
    if meta.dtype in ("int32", "int64"):
        return _integers(plan, _or(meta.settings.get("min_val"), 0), _or(meta.settings.get("max_val"), 2))
    mean, std = setting("mean"), setting("std")
    plan.low, plan.high = _or(setting("min_val", 0), -math.inf), _or(setting("max_val", 2), math.inf)
    if mean is not None and std is not None:
        return replace(plan, source="normal", mean=mean, std=std)
    if not math.isfinite(plan.high - plan.low):
        raise Refusal("without a mean and a std, min_val and max_val must be finite")
    return replace(plan, source="uniform")


def narrow_signals(plans: list[InputPlan]) -> None:
    """Integers are the signal only in a model with no other, such as one of text."""
    reals = {plan.name for plan in plans if plan.is_signal and plan.dtype in FLOATS and plan.count > 1}
    for plan in plans:
        plan.is_signal = plan.name in reals if reals else plan.is_signal and plan.count > MOST_SIZES


def plan_inputs(folder: str, is_torch: bool) -> list[InputPlan]:
    """A sample's arguments, in the order in which GraphNet draws them. A Refusal gives the file and line."""
    by_name = {}
    for name, holds_inputs in (("weight_meta.py", False), ("input_meta.py", True)):
        path = os.path.join(folder, name)
        if holds_inputs and not os.path.isfile(path):
            continue
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            metas = parse_meta_file(file.read(), path)
        for meta in sorted(metas, key=lambda meta: meta.class_name) if is_torch else metas:
            is_signal = holds_inputs or (is_torch and not any(sign in meta.name.lower() for sign in SIGNS_OF_A_WEIGHT))
            plan = InputPlan(meta.name, meta.dtype, meta.shape, is_signal)
            try:
                by_name[meta.name] = _plan_for_torch(plan, meta) if is_torch else _plan_for_paddle(plan, meta)
            except Refusal as refusal:
                raise Refusal(f"{meta.place}: {refusal}") from None
    plans = sorted(by_name.values(), key=lambda plan: is_torch and plan.source != "integers")
    narrow_signals(plans)
    return plans


def as_recorded(plan: InputPlan) -> InputPlan:
    """Where tensors have no values, scalars get the recorded ones, since some of them decide shapes."""
    if plan.dtype not in FLOATS or plan.shape:
        return plan
    # Three decimals turn an epsilon into 0, which PyTorch refuses.
    if "eps" in plan.name and (plan.data[0] if plan.data else plan.mean) == 0:
        return replace(plan, source="given", data=[USUAL_EPSILON])
    return plan if plan.source == "given" else replace(plan, source="constant")
