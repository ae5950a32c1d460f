"""What the tasks need of a framework."""

from __future__ import annotations

import abc
import platform
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import Any

from link import Request

Tensor = Any
Model = Callable[..., Any]


class Unavailable(Exception):
    """A device, compiler or library is not there. The text is for the user, and names the cure."""


class Framework(abc.ABC):
    """One job's framework, set to the requested device."""

    version: str
    device: str
    # Trials are added until they fill this many nanoseconds.
    least_timed_ns = 0
    # What model.py may use without importing it.
    implied_names: dict[str, object] = {}

    @abc.abstractmethod
    def __init__(self, request: Request) -> None: ...

    @staticmethod
    @abc.abstractmethod
    def preload(device: str) -> None:
        """Imports what every job would, without touching a device."""

    @staticmethod
    @abc.abstractmethod
    def can_fork() -> bool: ...

    @abc.abstractmethod
    def check_compiler(self) -> None: ...

    @abc.abstractmethod
    def hardware(self) -> str: ...

    @abc.abstractmethod
    def uses_tf32(self) -> bool: ...

    @abc.abstractmethod
    def forbid_tf32(self) -> None: ...

    @abc.abstractmethod
    def tensor(self, dtype: str, shape: list[int], fill: Callable[[memoryview], None]) -> Tensor:
        """A tensor on the device, whose bytes `fill` writes on the host."""

    @abc.abstractmethod
    def adapt(self, source: str) -> str:
        """The text of model.py for this device, with every line where it was."""

    @abc.abstractmethod
    def build(self, namespace: dict[str, Any]) -> Model: ...

    @abc.abstractmethod
    def compile(self, model: Model, inputs: dict[str, Tensor]) -> Model: ...

    @abc.abstractmethod
    def confirm_compiled(self) -> None:
        """After the first call: raises if the compiler let the model run without it."""

    @abc.abstractmethod
    def seed(self, offset: int = 0) -> None: ...

    @abc.abstractmethod
    def random_state(self) -> object: ...

    @abc.abstractmethod
    def synchronize(self) -> None: ...

    @abc.abstractmethod
    def timing_event(self) -> Any:
        """An event with record() and elapsed_time(), or None where the device has none."""

    @abc.abstractmethod
    def is_tensor(self, value: object) -> bool: ...

    @abc.abstractmethod
    def other_place(self, tensor: Tensor) -> str | None:
        """Where the tensor is, unless that is the requested device."""

    @abc.abstractmethod
    def zeros_like(self, tensor: Tensor) -> Tensor: ...

    @abc.abstractmethod
    def raw_bytes(self, tensor: Tensor) -> memoryview: ...

    @abc.abstractmethod
    def saved(self, outputs: object) -> memoryview: ...

    @abc.abstractmethod
    def watching_convolutions(self, seen: Callable[..., None]) -> AbstractContextManager[object]:
        """Gives `seen` each call's arguments, by the names that src/models/worker/convolution_call.cpp reads."""

    def tensors_in(self, value: object, name: str = "") -> Iterator[tuple[str, Tensor]]:
        if self.is_tensor(value):
            yield name, value
        elif isinstance(value, (list, tuple, dict)):
            for key, item in value.items() if isinstance(value, dict) else enumerate(value):
                yield from self.tensors_in(item, f"{name}[{key}]")


def dtype_name(tensor: Tensor) -> str:
    return str(tensor.dtype).rpartition(".")[2]


def first_line(error: BaseException) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[0][:240]


def processor_name() -> str:
    with open("/proc/cpuinfo") as lines:
        names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
        return next(names, platform.machine())
