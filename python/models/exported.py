"""Gives a torch.export file, or a model of torchvision or timm, the form of a sample."""

from __future__ import annotations

import difflib
import functools
import importlib
import math
import os
import sys
import textwrap
from dataclasses import replace
from typing import Any

import torch
from torch.export.graph_signature import InputKind
from torch.export.passes import move_to_device_pass
from torch.utils._pytree import tree_leaves

from models.framework import Framework, Tensor, Unavailable, dtype_name, first_line
from models.graph import Graph
from models.input_plan import InputPlan, narrow_signals
from models.input_stream import SPREAD_FACTOR
from models.refusal import Refusal
from models.scalars import FLOATS
from models.stored import DTYPES

# Channels, height and width, where a model does not state its own.
IMAGE = (3, 224, 224)
VIDEO_FRAMES = 16
VECTOR_SPREAD = 0.02


def find_model(name: str) -> Any:
    sys.path.append(os.path.join(os.path.dirname(os.path.dirname(__file__)), "capture"))
    catalogue = importlib.import_module("convrig_capture.catalogue")
    if recipe := catalogue.find(name):
        return recipe
    if not (known := catalogue.all_names()):
        raise Unavailable(f"{sys.executable} has neither torchvision nor timm")
    close = difflib.get_close_matches(name, known, 1)
    raise Unavailable("torchvision and timm have none of that name" + (f"; did you mean {close[0]}?" if close else ""))


def export_by_name(name: str) -> Any:
    recipe = find_model(name)
    channels, height, width = recipe.usual_size() or IMAGE
    torch.default_generator.manual_seed(0)  # A constructor may draw its buffers.
    model = recipe.build(channels, height, width).eval()
    shape = [1, channels, *([VIDEO_FRAMES] if recipe.is_video else []), height, width]
    try:
        return torch.export.export(model, tuple(torch.zeros(shape) for _ in range(recipe.input_count)), strict=False)
    except Exception as error:
        raise Refusal(f"torch.export cannot capture it ({first_line(error)})") from error


def load_file(file: str) -> Any:
    try:
        with open(file, "rb") as opened:
            program = torch.export.load(opened)
    except Exception as error:
        cause = f"PyTorch {torch.__version__} cannot load it as a file of torch.export.save ({first_line(error)})"
        raise Refusal(cause) from error
    if program.example_inputs is None:
        raise Refusal("it was saved without its example inputs, so there is nothing to call it with")
    return program


def stored_plan(framework: Framework, name: str, tensor: Tensor, is_input: bool) -> InputPlan:
    if dtype_name(tensor) not in DTYPES or tensor.is_meta:
        raise Refusal(
            f"{name} has no values" if tensor.is_meta else f"{name} is {dtype_name(tensor)}, which is not read"
        )
    content = framework.raw_bytes(tensor)
    return InputPlan(name, dtype_name(tensor), list(tensor.shape), is_input, "stored", content=content)


def drawn_plan(plan: InputPlan, tensor: Tensor, kind: Any) -> InputPlan:
    """PyTorch's own initial values depend on its version and on the processor, and NumPy's stream on neither."""
    if plan.dtype not in FLOATS or kind not in (InputKind.USER_INPUT, InputKind.PARAMETER) or not plan.count:
        return plan
    if kind == InputKind.USER_INPUT:
        spread = 1.0
    elif len(plan.shape) > 1:
        spread = 1 / math.sqrt(3 * math.prod(plan.shape[1:]))  # That of PyTorch's own layers.
    elif tensor.min() == tensor.max():
        return plan
    else:
        spread = VECTOR_SPREAD
    return replace(plan, source="normal", std=spread / SPREAD_FACTOR, content=None)


def read_graph(framework: Framework, kind: str, file: str) -> Graph:
    with torch.device("cpu"):
        program = load_file(file) if kind == "exported" else export_by_name(file)
    arguments, keywords = program.example_inputs
    examples = iter(tree_leaves((arguments, keywords)))
    state = {**program.state_dict, **program.constants}
    plans, constants = [], {}
    for spec in program.graph_signature.input_specs:
        is_input = spec.kind == InputKind.USER_INPUT
        value = next(examples) if is_input else state.get(spec.target)
        if isinstance(value, torch.Tensor):
            plan = stored_plan(framework, spec.arg.name, value, is_input)
            plans.append(plan if kind == "exported" else drawn_plan(plan, value, spec.kind))
        elif is_input:
            constants[spec.arg.name] = value
        else:
            raise Refusal(f"it takes {spec.arg.name}, which is neither a tensor nor an input")
    narrow_signals(plans)

    module = move_to_device_pass(program, framework.device).graph_module
    for node in module.graph.find_nodes(op="placeholder"):
        if node.name in constants:
            for user in list(node.users):
                put = functools.partial(torch.fx.map_arg, fn=lambda given: constants.get(given.name, given))
                user.args, user.kwargs = put(user.args), put(user.kwargs)
            module.graph.erase_node(node)
        else:
            node.target = node.name
    code = module.graph.python_code("self")
    # The class takes the place of a blank line, so that lines keep their numbers in `graph_module.code`.
    before, _, function = code.src.partition("\ndef forward")
    source = f"{before}class GraphModule(torch.nn.Module):\n" + textwrap.indent("def forward" + function, "    ")
    used = {node.target.partition(".")[0] for node in module.graph.find_nodes(op="get_attr")}
    return Graph(framework, f"<{file}>", source, plans, code.globals, {name: getattr(module, name) for name in used})
