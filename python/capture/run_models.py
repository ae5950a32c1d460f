"""Runs real models for `convrig capture --model`. src/workloads/capture/real_models.cpp is the other end.

The answer to a request is a record for each call, and then one with "outcome".
"""

from __future__ import annotations

import os
import sys
import warnings
from collections.abc import Callable, Hashable, Iterator
from typing import Any

import torch
from convrig_capture import catalogue, hook

sys.path.insert(1, os.path.dirname(sys.path[0]))

from link import Link  # noqa: E402

DTYPES = {"f64": torch.float64, "f32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16}


class Calls:
    """The calls of one run, each under the name of the module that made it."""

    def __init__(self) -> None:
        self.lines: list[dict[str, Any]] = []
        self.open_modules: list[str] = []

    def count(self, signature: Hashable, describe: Callable[[Any], dict[str, Any]]) -> None:
        call = describe(signature)
        # A detector that has found nothing runs its heads on an empty batch, which computes nothing.
        if call["input"][0] > 0:
            self.lines.append({**call, "name": self.open_modules[-1] if self.open_modules else ""})

    def fail(self, cause: str) -> None:
        raise RuntimeError(cause)

    def follow(self, model: Any) -> None:
        def leave(*_: Any) -> None:
            self.open_modules.pop()

        for name, module in model.named_modules():
            module.register_forward_pre_hook(lambda *_, name=name: self.open_modules.append(name))
            module.register_forward_hook(leave)


def tensors_in(value: Any) -> Iterator[torch.Tensor]:
    if isinstance(value, torch.Tensor):
        yield value
    elif isinstance(value, (dict, list, tuple)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from tensors_in(item)


def build(recipe: Any, request: dict[str, Any], device: str) -> Any:
    sizes = request["channels"], request["height"], request["width"]
    if device == "meta":
        try:
            with torch.device("meta"):
                return recipe.build(*sizes)
        except RuntimeError:
            pass  # Some constructors work out their widths with tensors.
    return recipe.build(*sizes)


def layers_without_gradients(model: Any, calls: Calls) -> list[str]:
    """Those that the outputs of eval mode are detached from, such as a detector's proposals."""
    called = {line["name"] for line in calls.lines}
    weights = ((name, getattr(module, "weight", None)) for name, module in model.named_modules() if name in called)
    return [name for name, w in weights if isinstance(w, torch.nn.Parameter) and w.requires_grad and w.grad is None]


def run(recipe: Any, request: dict[str, Any], device: str, calls: Calls) -> dict[str, Any]:
    calls.lines.clear()
    calls.open_modules.clear()
    torch.manual_seed(0)
    dtype = DTYPES[request["dtype"]]
    model = build(recipe, request, device).to(device, dtype).eval()
    frames = [request["frames"]] if recipe.is_video else []
    shape = [request["batch"], request["channels"], *frames, request["height"], request["width"]]
    inputs = [torch.randn(shape, dtype=dtype, device=device) for _ in range(recipe.input_count)]
    calls.lines.clear()  # A constructor may try its own layers.
    calls.follow(model)
    with torch.set_grad_enabled(request["training"]):
        outputs = list(tensors_in(model(*inputs)))
        if request["training"]:
            torch.stack([output.float().sum() for output in outputs if output.requires_grad]).sum().backward()
    if device == "cuda":
        torch.cuda.synchronize()
    return {
        "outcome": "ran",
        "device": device,
        "input": shape,
        "output": outputs[0].shape if outputs else [],
        "detached": layers_without_gradients(model, calls) if request["training"] else [],
    }


def answer(request: dict[str, Any], calls: Calls) -> dict[str, Any]:
    device = request["device"]
    try:
        if device == "cuda" and not torch.cuda.is_available():
            return {"outcome": "no_gpu", "torch": torch.__version__}
        recipe = catalogue.find(request["model"])
        if recipe is None:
            return {"outcome": "unknown", "names": catalogue.all_names()}
        try:
            return run(recipe, request, device, calls)
        except RuntimeError:
            # Whether the model lacked data, or is at fault, shows only with data.
            if device != "meta":
                raise
        return run(recipe, request, "cpu", calls)
    except Exception as error:
        layer = calls.open_modules[-1] if calls.open_modules else ""
        return {"outcome": "failed", "layer": layer, "message": (str(error) or repr(error)).splitlines()[0]}


def main() -> None:
    warnings.simplefilter("ignore")
    calls = Calls()
    hook.install(hook.MODEL_OPERATORS, calls, count_meta=True)
    link = Link()
    for request in link.requests():
        torch.backends.cudnn.allow_tf32 = request["tf32"]
        outcome = answer(request, calls)
        for fields in [*calls.lines, outcome] if outcome["outcome"] == "ran" else [outcome]:
            link.send(fields)


if __name__ == "__main__":
    main()
