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
# An operation's arguments, each with what it is used as: "input", "filter", "bias", "gain" or "table".
Operands = list[tuple[str, Any]]
# Stands between a model and an operation. It gets the operands and a function that runs it, and returns the result.
Through = Callable[[Operands, Callable[[], Any]], Any]

# The roles of the arguments, where both frameworks have the same order. A mean is like a bias, and a variance a gain.
FILTERING = ("input", "filter", "bias")
NORMALISING = ("input", "gain", "bias")
SUM, PRODUCT = ("bias", "bias"), ("gain", "gain")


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

    def can_leave_tf32(self) -> bool:
        """Whether the compiled model uses TF32, and will not once that is forbidden."""
        return False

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
    def root_mean_square(self, tensor: Tensor) -> float: ...

    @abc.abstractmethod
    def address(self, tensor: Tensor) -> int:
        """The same for a tensor and its views."""

    @abc.abstractmethod
    def overwrite(self, tensor: Tensor, values: Tensor) -> None: ...

    @abc.abstractmethod
    def raw_bytes(self, tensor: Tensor) -> memoryview: ...

    @abc.abstractmethod
    def saved(self, outputs: object) -> memoryview: ...

    @abc.abstractmethod
    def watching_convolutions(self, seen: Callable[..., None]) -> AbstractContextManager[object]:
        """Gives `seen` each call's arguments, by the names that src/models/worker/convolution_call.cpp reads."""

    @abc.abstractmethod
    def watching_operands(self, through: Through) -> AbstractContextManager[object]:
        """Sends each operation that may take a weight through the function."""

    def tensors_in(self, value: object, name: str = "") -> Iterator[tuple[str, Tensor]]:
        if self.is_tensor(value):
            yield name, value
        elif isinstance(value, (list, tuple, dict)):
            for key, item in value.items() if isinstance(value, dict) else enumerate(value):
                yield from self.tensors_in(item, f"{name}[{key}]")


def operands_of(roles: tuple[str, ...], arguments: tuple[Any, ...]) -> Operands:
    return [(role, argument) for role, argument in zip(roles, arguments) if role]  # noqa: B905


def dtype_name(tensor: Tensor) -> str:
    return str(tensor.dtype).rpartition(".")[2]


def first_line(error: BaseException) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[0][:240]


def processor_name() -> str:
    with open("/proc/cpuinfo") as lines:
        names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
        return next(names, platform.machine())
