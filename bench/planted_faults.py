"""Faults in a model's first convolution, for models_faults.py. convrig's workers import this file.

`--compiler planted_faults:negated` is a compiler with that fault. `plant("negated")`, called as a worker starts, gives
the framework's own kernels the fault instead, as a device would have it.
"""

import contextlib
import functools
import re
import sys
from collections.abc import Callable, Iterator
from typing import Any

Fault = Callable[[Any, bool], Any]
CONVOLUTION = re.compile(r"(depthwise_)?conv(_transpose)?[123]d(_transpose)?")


def negate(output: Any, channels_last: bool) -> Any:
    return -output


def drop_border(output: Any, channels_last: bool) -> Any:
    """The last row is zero, or in one dimension the last value."""
    output = output.clone()
    output[(slice(None),) * (1 if channels_last else max(2, output.ndim - 2)) + (-1,)] = 0
    return output


def swap_channels(output: Any, channels_last: bool) -> Any:
    before = (slice(None),) * (output.ndim - 1 if channels_last else 1)
    changed = output.clone()
    changed[(*before, 0)], changed[(*before, 1)] = output[(*before, 1)], output[(*before, 0)]
    return changed


FAULTS: dict[str, Fault] = {"negated": negate, "border": drop_border, "swapped": swap_channels}


@contextlib.contextmanager
def faulty_kernels(owner: Any, fault: Fault) -> Iterator[None]:
    first_line: list[int] = []

    def call(original: Any, *arguments: Any, **keywords: Any) -> Any:
        frame: Any = sys._getframe()
        while frame.f_code.co_name != "forward":
            frame = frame.f_back
        first_line[:] = first_line or [frame.f_lineno]
        output = original(*arguments, **keywords)
        channels_last = any(isinstance(word, str) and word in ("NHWC", "NDHWC") for word in arguments)
        return fault(output, channels_last) if frame.f_lineno == first_line[0] else output

    originals = {name: value for name, value in vars(owner).items() if CONVOLUTION.fullmatch(name)}
    vars(owner).update({name: functools.partial(call, original) for name, original in originals.items()})
    yield
    vars(owner).update(originals)


PLANTED = contextlib.ExitStack()
FIRST_FILTER: dict[str, str] = {}


def plant(fault: str) -> None:
    framework = vars(sys)["orig_argv"][-2:-1]
    if framework in (["torch"], ["paddle"]):
        module = __import__(framework[0])
        PLANTED.enter_context(faulty_kernels(module if framework == ["torch"] else module._C_ops, FAULTS[fault]))


def compile_with(fault: Fault, model: Any, inputs: Any) -> Any:
    if hasattr(model, "recompile"):  # The graph that torch.compile captured.
        first = next((node for node in model.graph.nodes if CONVOLUTION.search(str(node.target))), None)
        # A model may come as several graphs. Its first convolution is the one with the filter that was seen first.
        if first is not None and FIRST_FILTER.setdefault("name", str(first.args[1])) == str(first.args[1]):
            with model.graph.inserting_after(first):
                faulty = model.graph.call_function(fault, (first, False))
            first.replace_all_uses_with(faulty, delete_user_cb=lambda user: user is not faulty)
            model.recompile()
        return model.forward

    def compiled(**tensors: Any) -> Any:
        with faulty_kernels(sys.modules["paddle"]._C_ops, fault):
            return model(**tensors)

    return compiled


def negated(model: Any, inputs: Any) -> Any:
    return compile_with(negate, model, inputs)


def border(model: Any, inputs: Any) -> Any:
    return compile_with(drop_border, model, inputs)


def swapped(model: Any, inputs: Any) -> Any:
    return compile_with(swap_channels, model, inputs)


def honest(model: Any, inputs: Any) -> Any:
    """PyTorch's graph in ATen's own operations, or Paddle's static graph."""
    if hasattr(model, "recompile"):
        return sys.modules["torch"]._dynamo.lookup_backend("aot_eager")(model, inputs)
    return sys.modules["paddle"].jit.to_static(model, input_spec=inputs, full_graph=True, backend=None)
