"""The calls of the second comparison; src/models/worker/scaled_run.cpp reads their reports."""

from __future__ import annotations

import json
from collections.abc import Callable

from link import Link

from models.framework import Model, Tensor, dtype_name
from models.graph import Graph
from models.input_stream import InputStream
from models.scaled_weights import JITTER, Calibration, Scales, Values


class ScaledCalls:
    def __init__(self, graph: Graph, seed: int, stream: Callable[[], InputStream], link: Link) -> None:
        self._graph, self._framework, self._link = graph, graph.framework, link
        self._values = Values(graph, seed, stream)

    def arguments(self, tensors: dict[str, Tensor], scales: str) -> dict[str, Tensor]:
        return self._values.renew(tensors, json.loads(scales)["scales"])

    def send(self, which: str, outputs: object) -> None:
        for name, tensor in self._framework.tensors_in(outputs, "output"):
            fields = {"which": which, "name": name, "dtype": dtype_name(tensor), "shape": list(tensor.shape)}
            self._link.report_bytes("scaled", self._framework.raw_bytes(tensor), **fields)

    def call(self, which: str, model: Model, tensors: dict[str, Tensor], seed_offset: int = 0) -> None:
        self._framework.seed(seed_offset)
        self.send(which, model(**tensors))

    def make_reference(self, model: Model, tensors: dict[str, Tensor], zero_input: bool) -> str:
        """Uses up `tensors`. Returns the scales as a line of JSON, or nothing for a model without filters."""
        calibration = Calibration(self._graph, self._values, tensors)
        self._framework.seed()
        state = self._framework.random_state()
        with self._framework.watching_operands(calibration.through):
            outputs = model(**tensors)
        draws = state != self._framework.random_state()
        if not calibration.has_filters:
            return ""
        dtypes = calibration.dtypes | {dtype_name(tensor) for _, tensor in self._framework.tensors_in(outputs)}
        precision = next((dtype for dtype in JITTER if dtype in dtypes), "float32")
        scales: Scales = calibration.scales
        text = json.dumps({"scales": scales}, separators=(",", ":"))
        self._link.report("scales", scales=text, precision=precision)

        self.call("expected", model, self._values.renew(tensors, scales))
        if draws:
            self.call("reseeded", model, self._values.renew(tensors, scales), seed_offset=1)
        self.call("jittered", model, self._values.renew(tensors, scales, JITTER[precision]))
        if precision == "float32":
            self.call("jittered_as_tf32", model, self._values.renew(tensors, scales, JITTER["float16"]))
        signals = [plan.name for plan in self._graph.plans if plan.is_signal and plan.name not in calibration.weights]
        if zero_input and signals:
            self._values.renew(tensors, scales)
            self._link.report("scaling", stage="zeroing")
            self.call(
                "zeroed", model, {**tensors, **{name: self._framework.zeros_like(tensors[name]) for name in signals}}
            )
        return text
