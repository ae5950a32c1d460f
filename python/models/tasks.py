"""What a job can be asked to do. It reports bytes and times; convrig draws the conclusions."""

from __future__ import annotations

import gc
import importlib
import math
import os
import sys
import time
import types
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from link import Link, Request

from models.compilers import checksum_of_compiler
from models.framework import Framework, Model, Tensor, Unavailable, dtype_name
from models.graph import Graph, read_graph
from models.input_plan import InputPlan, as_recorded
from models.input_stream import InputStream
from models.normals import Normals
from models.parts import Parts
from models.refusal import Refusal
from models.scaled_calls import ScaledCalls
from models.statements import SHOW, show_statements
from models.stored import read_random_states

# A dropout that keeps most values can give the same outputs under two seeds.
RESEEDED_CALLS = 3
# Frameworks keep sizes and scalars on the host, whatever the device.
MOST_HOST_ELEMENTS = 8


class TooLarge(Unavailable, MemoryError):
    pass


def require_memory(plans: list[InputPlan], device: str) -> None:
    installed = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE")
    sizes = [plan.size_in_bytes for plan in plans]
    # On the way to another device, only one tensor at a time is here.
    needed = sum(sizes) if device == "cpu" else max(sizes, default=0)
    if needed > installed:
        raise TooLarge(f"its tensors need {needed / 1e9:.1f} GB, and this machine has {installed / 1e9:.1f} GB")


class Inputs:
    def __init__(self, graph: Graph, request: Request) -> None:
        self._graph, self._request = graph, request
        self._normals = Normals(request["normals"])
        self._states = read_random_states(request["random_states"]) if request.get("random_states") else {}
        self._plans = graph.plans
        if request["device"] == "meta":
            self._plans = [as_recorded(plan) for plan in graph.plans]
        else:
            require_memory(graph.plans, request["device"])

    def stream(self) -> InputStream:
        return InputStream(self._request["seed"], self._states, self._normals)

    def draw(self, stream: InputStream | None = None) -> dict[str, Tensor]:
        return self._graph.draw(stream or self.stream(), self._plans)

    def scaled_calls(self, link: Link) -> ScaledCalls:
        return ScaledCalls(self._graph, self._request["seed"], self.stream, link)


def check(framework: Framework, request: Request, link: Link) -> None:
    framework.check_compiler()
    folders = (folder for folder in sys.path if os.path.isdir(folder))
    packages = sorted(name for folder in folders for name in os.listdir(folder) if name.endswith("-info"))
    found = {"hardware": framework.hardware(), "version": framework.version, "tf32": framework.uses_tf32()}
    link.report("found", packages=packages, compiler_checksum=checksum_of_compiler(request), **found)


def confirm_place(framework: Framework, outputs: object) -> None:
    places = [(framework.other_place(tensor), math.prod(tensor.shape)) for _, tensor in framework.tensors_in(outputs)]
    for number, (place, size) in enumerate(places):
        if place and (size > MOST_HOST_ELEMENTS or all(other for other, _ in places)):
            raise Unavailable(f"output[{number}] is on {place}, so it was not computed on {framework.device}")


class TimedModel:
    def __init__(self, framework: Framework, request: Request, link: Link) -> None:
        self._framework, self._request, self._link = framework, request, link
        self._graph = read_graph(framework, request)
        self._source = Inputs(self._graph, request)
        stream = self._source.stream()
        self._inputs = self._source.draw(stream)
        if request["expected_inputs"] not in ("", stream.checksum):
            raise Refusal(
                "the reference was made from other inputs; give the same --random-states-path, or make it again"
            )
        link.report("inputs", checksum=stream.checksum, with_stand_ins=stream.with_stand_ins)
        self._signals = [plan.name for plan in self._graph.plans if plan.is_signal]
        self._model = framework.compile(self._graph.load(), self._inputs)
        self._draws = False

    def send(self, which: str, outputs: object) -> None:
        self._link.report_bytes("outputs", self._framework.saved(outputs), which=which)

    def first_call(self) -> object:
        self._framework.seed()
        state = self._framework.random_state()
        outputs = self._model(**self._inputs)
        self._framework.synchronize()
        self._draws = state != self._framework.random_state()
        self._framework.confirm_compiled()
        confirm_place(self._framework, outputs)
        return outputs

    def probe(self) -> int:
        """Calls that show whether the outputs depend on the input and on the seed. Returns how many it made."""
        zeroes = self._request["zero_input"] and bool(self._signals)
        if zeroes:
            self._link.report("probing", now=True)
            self._framework.seed()
            zeros = {name: self._framework.zeros_like(self._inputs[name]) for name in self._signals}
            self.send("zeroed", self._model(**{**self._inputs, **zeros}))
            self._link.report("probing", now=False)
        reseedings = RESEEDED_CALLS if self._request["reseed"] and self._draws else 0
        for offset in range(1, reseedings + 1):
            self._framework.seed(offset)
            self.send("reseeded", self._model(**self._inputs))
        return int(zeroes) + reseedings

    def trial(self) -> tuple[int, int | None]:
        start, end = self._framework.timing_event(), self._framework.timing_event()
        self._framework.synchronize()
        began = time.perf_counter_ns()
        if start is not None:
            start.record()
        self._model(**self._inputs)
        if end is not None:
            end.record()
        self._framework.synchronize()
        return time.perf_counter_ns() - began, None if start is None else round(start.elapsed_time(end) * 1e6)

    def time(self, calls_made: int) -> None:
        warmups = [self.trial()[0] for _ in range(self._request["warmup"] - calls_made)]
        settled = warmups if calls_made else warmups[1:]
        filling = self._framework.least_timed_ns * len(settled) // sum(settled) if settled else 0
        trials = [self.trial() for _ in range(max(self._request["trials"], filling))]
        self._link.report("times", e2e=[e2e for e2e, _ in trials], gpu=[gpu for _, gpu in trials if gpu is not None])

    def call_scaled(self) -> None:
        """The last that it does, since it replaces the inputs."""
        scales, checks = self._request["scales"], self._request["check_scaled"]
        calls = self._source.scaled_calls(self._link)
        if self._request["make_scaled"]:
            self._link.report("scaling", stage="making")
            if not checks:
                self._framework.forbid_tf32()
            uncompiled = self._model if self._request["compiler"] == "nope" else self._graph.load()
            scales = calls.make_reference(uncompiled, self._inputs, zero_input=not checks)
        if checks and scales:
            self._link.report("scaling", stage="checking")
            calls.call("checked", self._model, calls.arguments(self._inputs, scales))
        if self._request["scales"] and self._framework.can_leave_tf32():
            self._framework.forbid_tf32()
            calls.call("checked_without_tf32", self._model, calls.arguments(self._inputs, scales))


def run(framework: Framework, request: Request, link: Link) -> None:
    # Reading a sample makes many objects and no garbage, so the collector would only take time.
    gc.disable()
    model = TimedModel(framework, request, link)
    gc.enable()
    outputs = model.first_call()
    if request["late_outputs"]:
        model.time(calls_made=0)
        model.send("first", outputs)
        model.probe()
    else:
        model.send("first", outputs)
        model.time(calls_made=model.probe())  # The probes serve as warm-up, and so cost nothing.
    if request["make_scaled"] or request["check_scaled"]:
        model.call_scaled()


def call_watched(graph: Graph, model: Model, inputs: dict[str, Tensor], link: Link) -> object:
    """Reports each convolution, with its line."""

    def seen(**call: Any) -> None:
        frame: types.FrameType | None = sys._getframe()
        while frame and not (frame.f_code.co_filename == graph.file and frame.f_code.co_name == "forward"):
            frame = frame.f_back
        link.report("convolution", line=frame.f_lineno if frame else 0, **call)

    graph.framework.seed()
    with graph.framework.watching_convolutions(seen):
        return model(**inputs)


def convolutions(framework: Framework, request: Request, link: Link) -> None:
    graph = read_graph(framework, request)
    call_watched(graph, graph.load(), Inputs(graph, request).draw(), link)


def layers(framework: Framework, request: Request, link: Link) -> None:
    graph = read_graph(framework, request)
    framework.seed()
    state = framework.random_state()

    def show(line: int, operation: str, outputs: dict[str, object]) -> None:
        nonlocal state
        before, state = state, framework.random_state()
        for variable, value in outputs.items():
            for name, tensor in framework.tensors_in(value, variable):
                if "empty" in operation:
                    tensor.zero_()  # Otherwise it holds whatever was in memory.
                fields = {"line": line, "name": name, "operation": operation, "draws": state != before}
                link.report_bytes(
                    "layer", framework.raw_bytes(tensor), dtype=dtype_name(tensor), shape=list(tensor.shape), **fields
                )

    if request["full_precision"]:
        framework.forbid_tf32()
    graph = replace(graph, names={**graph.names, SHOW: show})
    call_watched(graph, graph.load(show_statements(graph.tree())), Inputs(graph, request).draw(), link)


def parts(framework: Framework, request: Request, link: Link) -> None:
    """Gives the outputs with no operation compiled, and then with as many as each further request asks for."""
    graph = read_graph(framework, request)
    inputs, cuts = Inputs(graph, request), Parts(graph)
    scaled = inputs.scaled_calls(link)
    if request["full_precision"]:
        framework.forbid_tf32()
    link.report("operations", count=len(cuts))
    requests, count = link.requests(), 0
    while True:
        tensors = scaled.arguments({}, request["scales"]) if request["scales"] else inputs.draw()
        framework.seed()
        if count:
            link.report("operation", **cuts.describe(count))
        outputs = cuts.call(count, tensors) if count else call_watched(graph, graph.load(), tensors, link)
        if request["scales"]:
            scaled.send("checked", outputs)
        else:
            link.report_bytes("outputs", framework.saved(outputs))
        link.report("done")
        count = next(requests)["compiled"]


def find(framework: Framework, request: Request, link: Link) -> None:
    importlib.import_module("models.exported").find_model(request["file"])


TASKS: dict[str, Callable[[Framework, Request, Link], None]] = {
    "check": check,
    "find": find,
    "run": run,
    "layers": layers,
    "parts": parts,
    "convolutions": convolutions,
}
