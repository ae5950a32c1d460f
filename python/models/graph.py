"""A model as the tasks take it: straight-line code that gets every tensor, weights too, as an argument."""

from __future__ import annotations

import ast
import functools
import importlib
import linecache
import os
import sys
import types
from collections.abc import Iterable
from dataclasses import dataclass, field

from link import Request

from models.framework import Framework, Model, Tensor
from models.input_plan import InputPlan, plan_inputs
from models.input_stream import InputStream


@dataclass
class Graph:
    framework: Framework
    file: str
    source: str  # It defines the class GraphModule.
    plans: list[InputPlan]
    # What the source uses without importing it, and what it expects to find on `self`.
    names: dict[str, object] = field(default_factory=dict)
    attributes: dict[str, object] = field(default_factory=dict)

    def tree(self) -> ast.Module:
        return ast.parse(self.source, self.file)

    def load(self, tree: ast.Module | None = None) -> Model:
        """The model, or what a changed tree of its source makes of it."""
        # Compilers and tracebacks read the source back, and must see what runs.
        linecache.cache[self.file] = (len(self.source), None, self.source.splitlines(keepends=True), self.file)
        module = sys.modules["model"] = types.ModuleType("model")
        vars(module).update({**self.framework.implied_names, **self.names}, __file__=self.file)
        exec(compile(tree or self.source, self.file, "exec", dont_inherit=True), vars(module))
        model = self.framework.build(vars(module))
        for name, value in self.attributes.items():
            setattr(model, name, value)
        return model

    def draw(self, stream: InputStream, plans: Iterable[InputPlan]) -> dict[str, Tensor]:
        return {
            plan.name: self.framework.tensor(plan.dtype, plan.shape, functools.partial(stream.fill, plan))
            for plan in plans
        }


def read_graph(framework: Framework, request: Request) -> Graph:
    file = request["file"]
    if request["kind"] != "sample":
        exported: Graph = importlib.import_module("models.exported").read_graph(framework, request["kind"], file)
        return exported
    plans = plan_inputs(os.path.dirname(file), request["framework"] == "torch")
    with open(file, encoding="utf-8-sig") as text:
        return Graph(framework, file, framework.adapt(text.read()), plans)
