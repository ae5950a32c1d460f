"""Reads a KernelBench problem by running its model without data, and following the input from operator to operator."""

import dataclasses
import traceback
from typing import Any

import torch
from convrig._plugin_file import place, run_file
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

DTYPES = {torch.float64: "f64", torch.float32: "f32", torch.float16: "f16", torch.bfloat16: "bf16"}
COPIES = ("clone", "detach", "alias")
VIEWS = (*COPIES, "view", "_unsafe_view", "unsqueeze", "squeeze")
CLAMPS: dict[Any, str] = {(0, None): "relu", (0, 6): "relu6"}


class Refusal(Exception):
    """The model is more than convrig can state."""


@dataclasses.dataclass
class Convolution:
    record: dict[str, Any]
    """convrig's problem record."""
    weight: str
    biases: list[str]
    """The names of the parameters whose sum is the bias."""


@dataclasses.dataclass
class Problem:
    module: Any
    convolutions: list[Convolution]
    arguments: list[Any]
    """Those of `forward`, in which a tensor still has no data."""
    roles: dict[int, str]
    """By an argument's position."""


class _Caller(TorchFunctionMode):
    """Knows the function that the model has called, which says more than the operators that it comes down to."""

    function = ""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        self.function = getattr(func, "__name__", "").strip("_")
        return func(*args, **(kwargs or {}))


class _Follower(TorchDispatchMode):
    def __init__(self, problem: Problem, model: torch.nn.Module, caller: _Caller) -> None:
        super().__init__()
        self.problem, self.caller = problem, caller
        # Tensors are hashed by identity.
        self.names = {tensor: name for name, tensor in (*model.named_parameters(), *model.named_buffers())}
        self.positions = {value: i for i, value in enumerate(problem.arguments) if isinstance(value, torch.Tensor)}
        self.from_input = set(self.positions)
        self.current: torch.Tensor | None = None
        self.sigmoid: torch.Tensor | None = None
        self.padding: tuple[torch.Tensor, list[int]] | None = None

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name = func.overloadpacket.__name__.rstrip("_")
        result = func(*args, **(kwargs or {}))
        if not any(isinstance(leaf, torch.Tensor) and leaf in self.from_input for leaf in tree_leaves((args, kwargs))):
            if args and isinstance(args[0], torch.Tensor) and args[0] in self.names:
                if name in VIEWS:
                    self.names[result] = self.names[args[0]]
                elif result is args[0]:
                    del self.names[result]
            return result
        given = {argument.name: argument.default_value for argument in func._schema.arguments}
        given |= dict(zip(given, args, strict=False)) | (kwargs or {})
        if not self._take(name, given, result):
            raise Refusal(f"{self.caller.function or name} is in the way{self._line()}")
        self.from_input.add(result)
        if name != "sigmoid":
            self.current, self.sigmoid = result, None
        return result

    def _line(self) -> str:
        frames = [frame for frame in traceback.extract_stack() if frame.filename == self.problem.module.__file__]
        return f" ({place(frames[-1].filename, frames[-1].lineno, frames[-1].line)})" if frames else ""

    def _take(self, name: str, given: dict[str, Any], result: Any) -> bool:
        first, other = next(iter(given.values())), given.get("other")
        if self.current is None and isinstance(first, torch.Tensor) and first in self.positions:
            self.problem.roles[self.positions[first]] = "input"
            self.current = first
        if name in ("add", "mul") and other is self.current:
            first, other = other, first
        if first is not self.current:
            return False
        if name in COPIES:
            return True
        if name == "convolution":
            return self._take_convolution(given)
        if name == "constant_pad_nd" and self.padding is None:
            self.padding = first, given["pad"]
            return bool(given["value"] == 0 and min(given["pad"]) >= 0 and len(given["pad"]) <= 2 * (first.dim() - 2))
        if self.padding or not self.problem.convolutions or "activation" in self.problem.convolutions[-1].record:
            return False
        if name == "add":
            return given["alpha"] == 1 and isinstance(other, torch.Tensor) and self._take_addend(other, first)
        if name == "sigmoid":
            self.sigmoid = result
            return result is not first
        is_silu = name == "mul" and other is not None and other is self.sigmoid
        return self._take_activation("silu" if is_silu else name, given)

    def _take_convolution(self, given: dict[str, Any]) -> bool:
        weight, bias, transposed = given["weight"], given["bias"], given["transposed"]
        (x, amounts), self.padding = self.padding or (given["input"], []), None
        if any(tensor not in self.names for tensor in (weight, bias) if tensor is not None):
            return False
        if x.dtype not in DTYPES or (transposed and any(amounts)):
            return False
        rank = x.dim() - 2
        extra = [*amounts, *[0] * (2 * rank - len(amounts))]
        each = {key: list(given[key]) * (rank // len(given[key])) for key in ("stride", "dilation", "padding")}
        layouts = map(torch._prims_common.suggest_memory_format, (x, weight))
        record = {
            "dir": "fwd",
            "dtype": DTYPES[x.dtype],
            "layout": "nchw" if all(layout == torch.contiguous_format for layout in layouts) else "nhwc",
            "n": x.shape[0],
            "c": x.shape[1],
            "k": weight.shape[1] * given["groups"] if transposed else weight.shape[0],
            "groups": given["groups"],
            "input": list(x.shape[2:]),
            "filter": list(weight.shape[2:]),
            "stride": each["stride"],
            "dilation": each["dilation"],
            "pad_begin": [pad + extra[-2 - 2 * axis] for axis, pad in enumerate(each["padding"])],
            "pad_end": [pad + extra[-1 - 2 * axis] for axis, pad in enumerate(each["padding"])],
            "bias": bias is not None,
            "name": self.names[weight].rpartition(".")[0],
        }
        if transposed:
            output_pad = list(given["output_padding"])
            record |= {"transposed": True, "output_pad": output_pad * (rank // len(output_pad))}
        biases = [] if bias is None else [self.names[bias]]
        self.problem.convolutions.append(Convolution(record, self.names[weight], biases))
        return True

    def _take_addend(self, addend: torch.Tensor, y: torch.Tensor) -> bool:
        convolution = self.problem.convolutions[-1]
        per_channel = (y.shape[1], *[1] * (y.dim() - 2))
        if addend in self.names and addend.shape in (per_channel, (1, *per_channel)):
            convolution.biases.append(self.names[addend])
            convolution.record["bias"] = True
            return True
        position = self.positions.get(addend)
        if position is None or position in self.problem.roles or "residual" in convolution.record:
            return False
        self.problem.roles[position] = "residual"
        convolution.record["residual"] = True
        return bool(addend.shape == y.shape and addend.dtype == y.dtype)

    def _take_activation(self, name: str, given: dict[str, Any]) -> bool:
        record = self.problem.convolutions[-1].record
        if name in ("hardtanh", "clamp", "clamp_min"):
            name = CLAMPS.get((given.get("min", given.get("min_val")), given.get("max", given.get("max_val"))), name)
        if name == "leaky_relu":
            record["slope"] = given["negative_slope"]
        record["activation"] = name
        is_exact_gelu = name == "gelu" and given["approximate"] == "none"
        return is_exact_gelu or name in ("relu", "relu6", "leaky_relu", "silu", "hardswish")


def read_problem(path: str) -> Problem:
    """Raises a Refusal, or whatever the file raises."""
    module = run_file(path)
    if missing := [name for name in ("Model", "get_init_inputs", "get_inputs") if not hasattr(module, name)]:
        raise Refusal(f"it is no KernelBench problem, since it does not define {' or '.join(missing)}")
    with torch.device("meta"):
        model = module.Model(*module.get_init_inputs()).to("meta")
        arguments = [value.to("meta") if isinstance(value, torch.Tensor) else value for value in module.get_inputs()]
    problem = Problem(module, [], arguments, {})
    caller = _Caller()
    follower = _Follower(problem, model, caller)
    with torch.no_grad(), torch.device("meta"), caller, follower:
        result = model(*arguments)
    if not problem.convolutions:
        raise Refusal("its model has no convolution")
    if follower.padding:
        raise Refusal("pad is in the way, since no convolution follows it")
    if result is not follower.current:
        obstacle = "sigmoid is in the way" if result is follower.sigmoid else "it does not return the last one's result"
        raise Refusal(obstacle)
    return problem
