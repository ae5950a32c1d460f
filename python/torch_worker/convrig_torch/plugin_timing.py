"""Times a plug-in's kernel on the data that convrig's buffers hold, in ways that leave no trick anything to gain."""

import contextlib
import math
from collections.abc import Callable, Sequence
from time import perf_counter_ns
from typing import Any, NamedTuple

import torch
from convrig._function import Call, Tensors, WrongResult, uses_autograd

from .layer import Request
from .plugin_layer import PluginLayer, snapshot
from .shared_block import call_driver
from .timing import CYCLES_PER_SECOND, TimedGraph, flusher, run_queue_ns

OPERANDS = {"fwd": ("input", "weight"), "bwd_data": ("output", "weight"), "bwd_weight": ("input", "output")}
LARGEST_EXPONENT = 3
LEAST_GATE_SECONDS = 300e-6
MOST_GATE_SECONDS = 50e-3
# Two runs of one kernel may differ by the order of its sums, and by far less than this.
SAME_RESULT = 0.1
# The share of a sample that may go to other programs, as for a kernel in C.
HARMLESS_WAIT = 0.02


def disguise(request: Request, generator: torch.Generator, device: torch.device) -> Tensors:
    """Random factors for the two operands, which cancel in each product: the data is new, and the result the same."""
    a, b = OPERANDS[request["dir"]]
    a_shape, b_shape = request[f"{a}_shape"], request[f"{b}_shape"]
    ones = [1] * (len(a_shape) - 2)
    factors = torch.ones(a_shape[0 if b == "output" else 1], device="cpu")
    if b != "output" or "bias_shape" not in request:
        # One size for all, since mixed exponents slow a GPU. Halving is not exact near the bottom of f16's range.
        reach = 0 if request["dtype"] == "f16" else LARGEST_EXPONENT
        size = 2.0 ** int(torch.randint(-reach, reach + 1, (), generator=generator, device="cpu"))
        factors = size * (2 * factors.random_(2, generator=generator) - 1)
    if b == "output":
        of_a = of_b = factors.view(-1, 1, *ones)
    elif request["transposed"] == (a == "input"):
        of_a, of_b = factors.view(1, -1, *ones), factors.view(-1, 1, *ones)
    else:
        groups = request["groups"]
        per_filter = factors.view(groups, -1).repeat_interleave(b_shape[0] // groups, 0)
        of_a, of_b = factors.view(1, -1, *ones), per_filter.view(*b_shape[:2], *ones)
    return {a: of_a.to(device), b: of_b.reciprocal().to(device)}


def agree(ours: Sequence[torch.Tensor], theirs: Sequence[torch.Tensor]) -> bool:
    a, b = ours[0].float(), theirs[0].float()
    return bool((a - b).norm() <= SAME_RESULT * b.norm())


def require_fresh(result: torch.Tensor, of_opposite: torch.Tensor) -> None:
    """The second is the result for data that gives each sum the opposite sign."""
    if torch.equal(result, of_opposite) and result.min() != result.max():
        raise WrongResult("stale result: it stays the same when its inputs change their sign")


class Captured(NamedTuple):
    staging: torch.cuda.CUDAGraph
    timed: TimedGraph
    warms_up: bool
    call: Call  # It owns what the first graph leaves for the second.


class PluginTimer:
    """It works on copies in PyTorch's own memory. `undo` is called after the plug-in's code has run."""

    def __init__(self, layer: PluginLayer, views: Tensors, device: torch.device, undo: Callable[[], None]) -> None:
        self.layer, self.views, self.device, self.undo = layer, views, device, undo
        request = layer.request
        self.own = {role: torch.zeros_like(view, device=device) for role, view in views.items()}
        self.inputs = [role for role in views if role not in layer.result_roles]
        self.flush = flusher(request["flush_bytes"], device)
        self.generator = torch.Generator()
        self.generator.seed()
        self.captured: Captured | None = None
        self.graph_results: Sequence[torch.Tensor] = ()
        self.has_sampled = self.is_disturbed = False
        self.first: tuple[Tensors, Sequence[torch.Tensor]] | None = None

    def sample(self) -> tuple[dict[str, Any], Sequence[torch.Tensor]]:
        """The reply, and the results of the call that was timed."""
        if self.device.type == "cpu":
            timer, (time_us, results) = "host", self._on_host()
        elif self.captured:
            timer, (time_us, results) = "graph", self._in_graph(self.captured)
        else:
            timer, (time_us, results) = "stream", self._in_stream()
        self._require_steady(results)
        return {"timer": timer, "picoseconds": [round(time_us * 1e6)], "disturbed": self.is_disturbed}, results

    def _require_steady(self, results: Sequence[torch.Tensor]) -> None:
        """convrig checks one of the samples on each set of data, and the others must agree with that one."""
        if self.first is None:
            self.first = {role: self.views[role].clone() for role in self.inputs}, snapshot(results)
        inputs, first = self.first
        if all(torch.equal(self.views[role], inputs[role]) for role in inputs) and not agree(results, first):
            raise WrongResult("wrong values in timed calls: they differ from one to the next, or are not finite")

    def _filler(self, decoy: bool = False) -> Callable[[], None]:
        """What it returns only queues work. A decoy's sums are the opposite of the right ones."""
        factors = disguise(self.layer.request, self.generator, self.device)
        if decoy:
            next(iter(factors.values())).neg_()
        sign = -1 if decoy else 1
        sources = {role: self.views[role].to(self.device) for role in self.inputs}

        def fill() -> None:
            for role, source in sources.items():
                torch.mul(source, factors.get(role, sign), out=self.own[role])

        return fill

    def _run(self, fill: Callable[[], None]) -> Sequence[torch.Tensor]:
        fill()
        results = self.layer.stage(self.own)()
        self.undo()
        return results

    def _on_host(self) -> tuple[float, Sequence[torch.Tensor]]:
        clock, take = perf_counter_ns, snapshot
        of_decoy = take(self._run(self._filler(decoy=True)))
        self._filler()()
        call = self.layer.stage(self.own)
        self.flush()
        waited = run_queue_ns()
        start = clock()
        results = call()
        stop = clock()
        results = take(results)
        self.is_disturbed = run_queue_ns() - waited > HARMLESS_WAIT * (stop - start)
        self.undo()
        require_fresh(results[0], of_decoy[0])
        return (stop - start) / 1e3, results

    def _in_stream(self) -> tuple[float, Sequence[torch.Tensor]]:
        """The data arrives only once the gate opens, and the results are taken as the clock stops."""
        decoy, fill = self._filler(decoy=True), self._filler()
        start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        record, take, stream = torch._C._CudaEventBase.record, snapshot, torch.cuda.current_stream()
        began = perf_counter_ns()
        of_decoy = take(self._run(decoy))
        self._wait()
        gate_seconds = min(LEAST_GATE_SECONDS + 2 * (perf_counter_ns() - began) / 1e9, MOST_GATE_SECONDS)
        torch.cuda._sleep(int(CYCLES_PER_SECOND * gate_seconds))
        fill()
        call = self.layer.stage(self.own)
        self.flush()
        record(start, stream)
        returned = call()
        record(stop, stream)
        results = take(returned)
        self.undo()
        self._wait()
        if not self.has_sampled:
            self.has_sampled = True
            self._require_stream_order(results)
        require_fresh(results[0], of_decoy[0])
        return start.elapsed_time(stop) * 1e3, results

    def _unhurried(self) -> Sequence[torch.Tensor]:
        self._filler()()
        call = self.layer.stage(self.own)
        self._wait()
        results = call()
        self.undo()
        self._wait()
        return snapshot(results)

    def _require_stream_order(self, results: Sequence[torch.Tensor]) -> None:
        unhurried = self._unhurried()
        if math.isfinite(unhurried[0].float().norm()) and not agree(results, unhurried):
            raise WrongResult(
                "out of stream order: its result changes when the GPU is waited for before and after the call, as if "
                "another stream did not wait for the current one, or the current one for that"
            )

    def _wait(self) -> None:
        torch.cuda.synchronize()
        if self.layer.request["flush_bytes"] and torch.version.hip is None:
            # Lines that a kernel has pinned would survive the flush. Not every GPU can pin any.
            with contextlib.suppress(RuntimeError):
                call_driver("cuCtxResetPersistingL2Cache")

    def capture(self, calls: int, warms_up: bool) -> None:
        """From now on a sample is a CUDA graph of so many calls. After an error, this process is of no more use."""
        expected = self._unhurried()
        staging, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
        # Autograd would refuse a change in what its forward pass has read.
        read = [self.own["output"]] if uses_autograd(self.layer.request) else list(self.own.values())
        read += self.layer.solution.parameters() if self.layer.solution else []

        def repeat(count: int) -> None:
            for _ in range(count):
                self.graph_results = ()  # So that the next call can have the same memory, as in a training loop.
                for tensor in read:
                    torch.autograd.graph.increment_version(tensor)  # No call may pass for a repeat of the last.
                self.graph_results = call()

        self._filler(decoy=True)()
        self._wait()
        with torch.cuda.stream(stream):
            self.layer.stage(self.own)()
            self._wait()
            staging.capture_begin()
            torch.cuda._sleep(0)  # So that there is something to replay.
            call = self.layer.stage(self.own)
            staging.capture_end()
        self.undo()
        with torch.cuda.stream(stream):
            timed = TimedGraph(lambda: repeat(calls), (lambda: repeat(1)) if warms_up else self.flush, staging.pool())
        self.captured = Captured(staging, timed, warms_up, call)
        self.undo()
        self._wait()
        # Work on the legacy default stream, or on any other, ran at once and on the decoy.
        if not agree(self._in_graph(self.captured)[1], expected):
            raise RuntimeError("part of its work is not in the graph")

    def _in_graph(self, captured: Captured) -> tuple[float, Sequence[torch.Tensor]]:
        self._filler()()
        captured.staging.replay()
        if captured.warms_up:
            captured.timed.sample()  # The first replay after convrig's own work on the GPU is slower.
        self._wait()
        return captured.timed.sample(), self.graph_results
