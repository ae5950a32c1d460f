"""Makes model.py show the output of each statement. Statements are the same on every device; kernels are not."""

from __future__ import annotations

import ast

SHOW = "__convrig_show__"
FRAMEWORKS = ("torch", "paddle")


def names_in(node: ast.AST, use: type[ast.expr_context]) -> list[str]:
    return [found.id for found in ast.walk(node) if isinstance(found, ast.Name) and isinstance(found.ctx, use)]


def called_name(function: ast.Attribute) -> str:
    """The conv2d of `torch.conv2d`, and of an exported graph's `torch.ops.aten.conv2d.default`."""
    words = ast.unparse(function).split(".") if isinstance(function.value, ast.Attribute) else []
    return words[3] if words[:2] == ["torch", "ops"] and len(words) == 5 else function.attr


def operation_of(statement: ast.stmt) -> str:
    value: ast.AST = statement
    if isinstance(statement, (ast.Assign, ast.Expr)):
        value = statement.value
    if isinstance(value, (ast.AugAssign, ast.BinOp, ast.UnaryOp)):
        return type(value.op).__name__.lower()
    # Paddle's samples wrap a call in lambdas, so the first call of a named function is the operation.
    for node in ast.walk(value):
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
            return called_name(node.func)
    return type(value).__name__.lower()


def base_name(node: ast.expr) -> str:
    """The x of `x[i].view(-1)`; empty if there is none."""
    while isinstance(node, (ast.Attribute, ast.Call, ast.Subscript)):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node.id if isinstance(node, ast.Name) else ""


def changed_by_call(call: ast.Call) -> list[ast.expr]:
    keywords = {keyword.arg: keyword.value for keyword in call.keywords}
    if "out" in keywords:
        return [keywords["out"]]
    if getattr(keywords.get("inplace"), "value", False) is True:
        return call.args[:1]
    if isinstance(call.func, ast.Attribute) and called_name(call.func).endswith("_"):
        return call.args[:1] if base_name(call.func) in FRAMEWORKS else [call.func]
    return []


def changed_in_place(statement: ast.stmt) -> list[str]:
    """The x of `x[i] = y`, `x += y`, `x.add_(y)`, `torch.relu_(x)`, `f(x, inplace=True)` or `f(y, out=x)`."""
    changed: list[ast.expr] = []
    if isinstance(statement, ast.AugAssign):
        changed = [statement.target]
    elif isinstance(statement, ast.Assign):
        changed = [target for target in statement.targets if isinstance(target, ast.Subscript)]
    if isinstance(statement, (ast.Assign, ast.Expr)) and isinstance(statement.value, ast.Call):
        changed += changed_by_call(statement.value)
    return [name for name in map(base_name, changed) if name]


def only_renames(statement: ast.stmt) -> bool:
    is_plain = isinstance(statement, ast.Assign) and isinstance(statement.value, (ast.Name, ast.Constant))
    return is_plain and not changed_in_place(statement)


def with_named_result(body: list[ast.stmt]) -> list[ast.stmt]:
    """What a return statement computes gets a statement of its own."""
    last = body[-1]
    if (
        isinstance(last, ast.Return)
        and last.value
        and any(isinstance(n, (ast.Call, ast.BinOp)) for n in ast.walk(last))
    ):
        named = ast.Assign([ast.Name("returned", ast.Store())], last.value)
        return [
            *body[:-1],
            ast.copy_location(named, last),
            ast.copy_location(ast.Return(ast.Name("returned", ast.Load())), last),
        ]
    return body


def with_shown_outputs(body: list[ast.stmt]) -> list[ast.stmt]:
    """Only values that the outputs depend on are shown: the others include a kernel's scratch space."""
    needed: set[str] = set()
    backwards: list[ast.stmt] = []
    for statement in reversed(with_named_result(body)):
        operation = operation_of(statement)
        changed = changed_in_place(statement)
        written = dict.fromkeys(names_in(statement, ast.Store) + changed)
        # What is changed in place may be a view, through which the outputs depend on it.
        outputs = [name for name in written if name in needed] or changed
        assigns = isinstance(statement, ast.Assign) and not changed
        if not (isinstance(statement, (ast.Return, ast.Delete)) or only_renames(statement)):
            # A branch or a loop may leave a name unset.
            values = ", ".join(f"{name!r}: " + (name if assigns else f"locals().get({name!r})") for name in outputs)
            backwards.append(ast.parse(f"{SHOW}({statement.lineno}, {operation!r}, {{{values}}})").body[0])
        if assigns:
            needed.difference_update(outputs)
        if outputs or not assigns or operation.endswith("_"):
            needed.update(names_in(statement, ast.Load))
        backwards.append(statement)
    return backwards[::-1]


def forward_of(tree: ast.Module) -> ast.FunctionDef:
    for owner in reversed(tree.body):
        if isinstance(owner, ast.ClassDef) and owner.name == "GraphModule":
            for method in reversed(owner.body):
                if isinstance(method, ast.FunctionDef) and method.name == "forward":
                    return method
    raise LookupError("GraphModule has no forward of its own")


def show_statements(tree: ast.Module) -> ast.Module:
    forward = forward_of(tree)
    forward.body = with_shown_outputs(forward.body)
    return ast.fix_missing_locations(tree)
