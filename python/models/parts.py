"""Cuts a model in two after one of its statements, so that only the first part need be compiled."""

from __future__ import annotations

import ast
from dataclasses import replace

from models.framework import Model, Tensor
from models.graph import Graph
from models.statements import changed_in_place, forward_of, names_in, only_renames, operation_of, with_named_result


def variables_set(statement: ast.stmt) -> list[str]:
    loops = (node for node in ast.walk(statement) if isinstance(node, ast.comprehension))
    private = {name for loop in loops for name in names_in(loop.target, ast.Store)}
    return [name for name in names_in(statement, ast.Store) if name not in private]


class Parts:
    def __init__(self, graph: Graph) -> None:
        self._graph, self._tree = graph, graph.tree()
        self._forward = forward_of(self._tree)
        self._signature = self._forward.args
        self._body = [each for each in with_named_result(self._forward.body) if not isinstance(each, ast.Delete)]
        self._ends = [
            index + 1
            for index, each in enumerate(self._body)
            if not (isinstance(each, ast.Return) or only_renames(each))
        ]

    def __len__(self) -> int:
        """The number of operations."""
        return len(self._ends)

    def describe(self, count: int) -> dict[str, object]:
        """The last of so many operations."""
        last = self._body[self._ends[count - 1] - 1]
        name = next(iter(variables_set(last) + changed_in_place(last)), "a statement")
        lines = {"line": last.lineno, "last_line": last.end_lineno or last.lineno}
        return {"name": name, "operation": operation_of(last), **lines}

    def _tree_with(self, signature: ast.arguments, body: list[ast.stmt]) -> ast.Module:
        self._forward.args, self._forward.body = signature, body
        return ast.fix_missing_locations(self._tree)

    def call(self, count: int, tensors: dict[str, Tensor]) -> object:
        """The model's outputs, when so many operations are compiled and the rest run as they are."""
        first, rest = self._body[: self._ends[count - 1]], self._body[self._ends[count - 1] :]
        used = {name for statement in rest for name in (*names_in(statement, ast.Load), *changed_in_place(statement))}
        passed = [name for name in dict.fromkeys(n for each in first for n in variables_set(each)) if name in used]
        # A compiler may leave out a change to an argument, unless that is returned.
        passed += [name for name in tensors if name not in passed and any(name in changed_in_place(s) for s in first)]
        hand_over = ast.Return(ast.Tuple([ast.Name(name, ast.Load()) for name in passed], ast.Load()))

        # Compilers read the source, so this part needs one of its own.
        source = ast.unparse(self._tree_with(self._signature, [*first, hand_over]))
        part = replace(self._graph, file=f"{self._graph.file}:{count}", source=source).load()
        values = self._graph.framework.compile(part, tensors)(**tensors)
        arguments = {**tensors, **{name: values[index] for index, name in enumerate(passed)}}

        signature = ast.arguments([], [ast.arg(name) for name in ("self", *arguments)], None, [], [], None, [])
        remainder: Model = self._graph.load(self._tree_with(signature, rest or [ast.Pass()]))
        return remainder(**arguments)
