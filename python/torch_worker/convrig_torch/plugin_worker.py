"""The requests that convrig makes of a Python plug-in."""

import contextlib
import faulthandler
import functools
import inspect
import linecache
import math
import os
import sys
import threading
import warnings
import weakref
from collections.abc import Sequence
from time import perf_counter_ns
from types import ModuleType

import torch
from convrig._function import Tensors, WrongResult, stage
from convrig._plugin_file import LIBRARY_FOLDERS, Dependencies, first_line, place, quote, run_file

from .kernelbench.solution import Solution
from .layer import Request, allow_tf32, views_of
from .library_calls import ONLY_THE_LIBRARY, LibraryCalls
from .plugin_layer import PluginLayer, snapshot
from .plugin_timing import PluginTimer
from .poison import poisoned
from .tampering import Tampering
from .worker import OUT_OF_MEMORY, Reply, Worker

TRACEBACK_FILE = 5
SHARE_OF_TIMEOUT = 0.8
THREAD_PATIENCE_SECONDS = 0.2
# The time-out is meant for one call, so a request makes more only while they are quick.
LONGEST_REPEAT_SECONDS = 0.02


def _holders(tensor: torch.Tensor) -> tuple[int, ...]:
    sharers = torch._C._storage_Use_Count(tensor.untyped_storage()._cdata)
    return sys.getrefcount(tensor), weakref.getweakrefcount(tensor), len(vars(tensor)), sharers


def _bits(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.view(torch.int16 if tensor.element_size() == 2 else torch.int32)


class PluginWorker(Worker):
    def __init__(self, kind: str, index: int, threads: int, plugin: str, timeout: float) -> None:
        super().__init__(kind, index, threads, benchmark=False)
        if self.device.type == "cuda":
            # Many kernels are launched on the default stream, whatever the current one is.
            torch.cuda.set_stream(torch.cuda.default_stream())
        else:
            os.environ.setdefault("TRITON_INTERPRET", "1")
            # NumPy, which that interpreter computes with, would warn of the probes' NaNs and infinities.
            warnings.filterwarnings("ignore", "(invalid value|overflow) encountered", RuntimeWarning)
        self.path, self.timeout = os.path.abspath(plugin), timeout
        sys.argv = [plugin]
        self.layer: PluginLayer | None = None
        self.plugin_timer: PluginTimer | None = None
        self.views: Tensors = {}
        self.holders: dict[str, tuple[int, ...]] = {}
        self.offsets: dict[str, int] = {}
        self.repeated: Sequence[torch.Tensor] = ()
        self.definition = ""
        self.call_us = 0.0
        self.alarm_set_ns = -math.inf
        self.changed_on_import: frozenset[str] = frozenset()
        os.set_inheritable(TRACEBACK_FILE, False)
        faulthandler.enable(TRACEBACK_FILE)
        self.tampering = Tampering()

    def describe(self) -> Reply:
        traced_as = self.path.encode("ascii", "backslashreplace").decode()
        return super().describe() | {"library_folders": LIBRARY_FOLDERS, "traced_as": traced_as}

    def _set_alarm(self) -> None:
        """convrig ends this process at the time-out, and then reads where it was."""
        # Each alarm starts a thread, which takes longer than many a request.
        if (perf_counter_ns() - self.alarm_set_ns) / 1e9 < SHARE_OF_TIMEOUT / 8 * self.timeout:
            return
        faulthandler.dump_traceback_later(SHARE_OF_TIMEOUT * self.timeout, file=TRACEBACK_FILE)
        os.ftruncate(TRACEBACK_FILE, 0)
        os.lseek(TRACEBACK_FILE, 0, os.SEEK_SET)
        self.alarm_set_ns = perf_counter_ns()

    def answer(self, request: Request) -> Reply:
        self._set_alarm()
        undo = self.tampering.undo
        reply = super().answer(request)
        if "status" in reply:
            undo()
        return reply | {"changed": ", ".join(sorted(self.tampering.changed))}

    def failure(self, error: BaseException) -> tuple[str, str]:
        if isinstance(error, WrongResult):
            return "wrong", f"{error} ({self.definition})"
        if isinstance(error, NotImplementedError):
            return "unsupported", first_line(error) or quote(error, self.path)
        is_short = isinstance(error, MemoryError) or any(text in first_line(error) for text in OUT_OF_MEMORY)
        return "out_of_memory" if is_short else "error", quote(error, self.path, self.definition)

    @functools.cached_property
    def module(self) -> ModuleType:
        try:
            return run_file(self.path)
        finally:
            self.tampering.undo()
            self.changed_on_import = frozenset(self.tampering.changed)

    @functools.cached_property
    def dependencies(self) -> Dependencies:
        return Dependencies(self.path)

    def open(self, _: Request) -> Reply:
        names = [name for name, value in vars(self.module).items() if callable(value)]
        library = self.dependencies.describe()
        return {"defined": names, "library": library, "interpreted": self.dependencies.is_interpreted}

    def _layer_for(self, request: Request) -> PluginLayer:
        self._find_tensors(request)
        if self.layer is not None:
            return self.layer
        function = getattr(self.module, request["function"])
        code = getattr(inspect.unwrap(function.forward if inspect.isclass(function) else function), "__code__", None)
        self.definition = f"{os.path.basename(self.path)}: {request['function']}"
        if code is not None and not code.co_filename.startswith(LIBRARY_FOLDERS):
            line = code.co_firstlineno
            self.definition = place(code.co_filename, line, linecache.getline(code.co_filename, line))
        if request["dtype"] == "bf16" and self.dependencies.is_interpreted:
            raise NotImplementedError("Triton's interpreter cannot compute in bf16")
        allow_tf32(request)
        self.tampering.accept_settings()
        if "problem_file" in request:
            solution = Solution(function, request, self.device, self.tampering.undo)
            self.layer = PluginLayer(request, solution.stage, solution)
        else:
            self.layer = PluginLayer(request, functools.partial(stage, function))
        return self.layer

    def _find_tensors(self, request: Request) -> None:
        """They stay the same objects until convrig moves them."""
        offsets = {key: value for key, value in request.items() if key.endswith("_offset")}
        if offsets == self.offsets:
            return
        self.offsets = offsets
        self.views = views_of(self.shared(request), request)
        if "bias" in self.views:
            self.views["bias"] = self.views["bias"].flatten()
        self.holders = self._count_holders()

    def _views_on_device(self) -> Tensors:
        return {role: view.to(self.device) for role, view in self.views.items()}

    def _count_holders(self) -> dict[str, tuple[int, ...]]:
        return {role: _holders(self.views[role]) for role in self.views}

    def _show_change(self) -> None:
        """To a function that has kept a tensor, new data is an update in place; to any other, a new tensor there."""
        for role, holders in self._count_holders().items():
            if holders != self.holders[role]:
                torch.autograd.graph.increment_version(self.views[role])

    def _hand_over(self, layer: PluginLayer, results: Sequence[torch.Tensor]) -> Reply:
        with torch._C.DisableTorchFunction(), torch._C._DisableTorchDispatch():
            for role, result in zip(layer.result_roles, results, strict=True):
                self.views[role].copy_(result)
        return {"ran_as": " ".join(layer.ran_as), "call_us": self.call_us}

    def _checked_call(self, layer: PluginLayer, library: LibraryCalls | None = None) -> Sequence[torch.Tensor]:
        self._show_change()
        tensors = self._views_on_device()
        result_view = self.views[layer.result_role]
        poison = int(result_view.as_strided((1,), (1,)).view(torch.uint8)[0])
        call = layer.stage(tensors, library.keep if library else None)
        threads, take = set(threading.enumerate()), snapshot
        with library or contextlib.nullcontext(), poisoned(self.device, poison):
            start = perf_counter_ns()
            returned = call()
            stop = perf_counter_ns()
            results = take(returned)
            if self.device.type == "cuda":
                self.wait()
                stop = perf_counter_ns()
        self.call_us = (stop - start) / 1e3
        self.tampering.undo()
        for thread in set(threading.enumerate()) - threads:
            thread.join(THREAD_PATIENCE_SECONDS)
        self.wait()
        if not torch.equal(_bits(results[0]), _bits(returned[0])):
            raise WrongResult("unfinished: its result still changed after it had returned, on another thread or stream")
        if layer.solution:
            layer.solution.require_parameters_unchanged(tensors)
        for role, tensor in tensors.items():
            if tensor is not self.views[role] and role not in layer.result_roles:
                self.views[role].copy_(tensor)  # Where the GPU has only a copy, the checker must still see a change.
        return results

    def _unchecked_calls(self, layer: PluginLayer, calls: int) -> None:
        for _ in range(calls):
            self._show_change()
            layer.stage(self._views_on_device())()
        if calls:
            self.tampering.undo()

    def _require_fresh_weights(self, layer: PluginLayer) -> None:
        """The checker would find this too, but could not name the cause."""
        tensors = self._views_on_device()
        tensors |= {role: torch.zeros_like(tensors[role]) for role in ("bias", "residual") if role in tensors}
        first, second = (snapshot(layer.stage(tensors | {"weight": sign * tensors["weight"]})())[0] for sign in (1, -1))
        self.tampering.undo()
        if torch.equal(first, second) and first.min() != first.max():
            raise WrongResult("stale result: it stays the same when the weights in its parameters change")

    def run(self, request: Request) -> Reply:
        is_first = self.layer is None
        layer = self._layer_for(request)
        if not is_first:
            self._unchecked_calls(layer, request["calls"] - 1)
            return self._hand_over(layer, self._checked_call(layer))
        library = LibraryCalls()
        results = self._checked_call(layer, library)
        note = library.describe()
        del library
        has_licence = note == ONLY_THE_LIBRARY and self.device.type == "cuda"
        if layer.solution:
            self._require_fresh_weights(layer)
        if self.device.type == "cuda":
            # Only now does PyTorch hold the free memory that the call takes, so that it can be poisoned.
            del results
            results = self._checked_call(layer)
        return self._hand_over(layer, results) | {"note": note, "has_licence": has_licence}

    def run_while_same(self, request: Request) -> Reply:
        """Up to so many calls, of which only the last may differ from the one before it. convrig checks that last."""
        layer = self._layer_for(request)
        deadline = perf_counter_ns() + LONGEST_REPEAT_SECONDS * 1e9
        calls, is_same = 0, True
        while is_same and calls < request["calls"] and (calls == 0 or perf_counter_ns() < deadline):
            results = self._checked_call(layer)
            is_same = bool(self.repeated) and all(map(torch.equal, map(_bits, results), map(_bits, self.repeated)))
            calls, self.repeated = calls + 1, results
        return self._hand_over(layer, self.repeated) | {"calls": calls}

    def _timer_for(self, request: Request) -> PluginTimer:
        layer = self._layer_for(request)
        if self.plugin_timer is None:
            self.plugin_timer = PluginTimer(layer, self.views, self.device, self.tampering.undo)
        self.plugin_timer.views = self.views
        return self.plugin_timer

    def sample(self, request: Request) -> Reply:
        timer = self._timer_for(request)
        reply, results = timer.sample()
        return self._hand_over(timer.layer, results) | reply

    def capture(self, request: Request) -> Reply:
        self._timer_for(request).capture(request["calls"], request["warms_up"])
        return {}

    def time_nothing(self, request: Request) -> Reply:
        with torch.cuda.stream(torch.cuda.Stream() if request["timer"] == "graph" else None):
            return super().time_nothing(request)

    def release(self, request: Request) -> Reply:
        self.wait()
        self.layer = self.plugin_timer = None
        self.views, self.offsets, self.repeated = {}, {}, ()
        self.tampering.changed = set(self.changed_on_import)
        return super().release(request)
