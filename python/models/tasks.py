"""What a job can be asked to do. It reports bytes and times; convrig draws the conclusions."""

from __future__ import annotations

import ast
import functools
import linecache
import math
import os
import sys
import time
import types
from collections.abc import Callable
from typing import Any

from link import Link, Request

from models.framework import Framework, Model, Unavailable, dtype_name
from models.input_plan import InputPlan, as_recorded, plan_inputs
from models.input_stream import InputStream
from models.refusal import Refusal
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
    def __init__(self, framework: Framework, request: Request) -> None:
        plans = plan_inputs(os.path.dirname(request["file"]), request["framework"] == "torch")
        if request["device"] == "meta":
            plans = [as_recorded(plan) for plan in plans]
        else:
            require_memory(plans, request["device"])
        states = read_random_states(request["random_states"]) if request.get("random_states") else {}
        self.stream = InputStream(request["seed"], states)
        self.signals = [plan.name for plan in plans if plan.is_signal]
        self.tensors = {
            plan.name: framework.tensor(plan.dtype, plan.shape, functools.partial(self.stream.fill, plan))
            for plan in plans
        }


def load_model(framework: Framework, file: str, show: Callable[..., None] | None = None) -> Model:
    with open(file, encoding="utf-8-sig") as text:
        source = framework.adapt(text.read())
    # Compilers and tracebacks read the source back, and must see what runs.
    linecache.cache[file] = (len(source), None, source.splitlines(keepends=True), file)
    module = sys.modules["model"] = types.ModuleType("model")
    vars(module).update(framework.implied_names, __file__=file)
    if show is None:
        exec(compile(source, file, "exec", dont_inherit=True), vars(module))
    else:
        tree = ast.parse(source, file)
        show_statements(tree)
        vars(module)[SHOW] = show
        exec(compile(tree, file, "exec", dont_inherit=True), vars(module))
    return framework.build(vars(module))


def check(framework: Framework, request: Request, link: Link) -> None:
    framework.check_compiler()
    folders = (folder for folder in sys.path if os.path.isdir(folder))
    packages = sorted(name for folder in folders for name in os.listdir(folder) if name.endswith("-info"))
    link.report(
        "found", hardware=framework.hardware(), version=framework.version, tf32=framework.uses_tf32(), packages=packages
    )


def confirm_place(framework: Framework, outputs: object) -> None:
    places = [(framework.other_place(tensor), math.prod(tensor.shape)) for _, tensor in framework.tensors_in(outputs)]
    for number, (place, size) in enumerate(places, 1):
        if place and (size > MOST_HOST_ELEMENTS or all(other for other, _ in places)):
            raise Unavailable(f"output {number} is on {place}, so it was not computed on {framework.device}")


class TimedModel:
    def __init__(self, framework: Framework, request: Request, link: Link) -> None:
        self._framework, self._request, self._link = framework, request, link
        inputs = Inputs(framework, request)
        if request["expected_inputs"] not in ("", inputs.stream.checksum):
            raise Refusal(
                "the reference was made from other inputs; give the same --random-states-path, or make it again"
            )
        link.report("inputs", checksum=inputs.stream.checksum, with_stand_ins=inputs.stream.with_stand_ins)
        self._inputs, self._signals = inputs.tensors, inputs.signals
        self._model = framework.compile(load_model(framework, request["file"]), self._inputs)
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


def run(framework: Framework, request: Request, link: Link) -> None:
    model = TimedModel(framework, request, link)
    outputs = model.first_call()
    if request["late_outputs"]:
        model.time(calls_made=0)
        model.send("first", outputs)
        model.probe()
    else:
        model.send("first", outputs)
        model.time(calls_made=model.probe())  # The probes serve as warm-up, and so cost nothing.


def watch_convolutions(
    framework: Framework, request: Request, link: Link, show: Callable[..., None] | None = None
) -> None:
    inputs = Inputs(framework, request).tensors
    model = load_model(framework, request["file"], show)

    def seen(**call: Any) -> None:
        frame: types.FrameType | None = sys._getframe()
        while frame and not (frame.f_code.co_filename == request["file"] and frame.f_code.co_name == "forward"):
            frame = frame.f_back
        link.report("convolution", line=frame.f_lineno if frame else 0, **call)

    framework.seed()
    with framework.watching_convolutions(seen):
        model(**inputs)


def layers(framework: Framework, request: Request, link: Link) -> None:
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
    watch_convolutions(framework, request, link, show)


TASKS: dict[str, Callable[[Framework, Request, Link], None]] = {
    "check": check,
    "run": run,
    "layers": layers,
    "convolutions": watch_convolutions,
}
