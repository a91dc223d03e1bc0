"""Making `Tensor[Float, (N, 784)]` acceptable in aliases, casts and other expressions.

There mypy refuses the tuple before any hook sees it. So, as the analysis of a module begins, the tuple is
rewritten to `Tensor._Shape[N, 784]`, which a hook does see. Likewise `[w, b]` becomes `[w, b, *()]`, and a
dict gains `**{}`, which mean the same but avoid a shortcut that calls no hook. mypy documents no way to do
this; all that the plugin assumes about the order of mypy's passes is in this file.
"""

from collections.abc import Callable, Iterator
from typing import Any

from mypy import nodes
from mypy.nodes import Expression, IndexExpr, MemberExpr, MypyFile, NameExpr, TupleExpr
from mypy.plugin import AnalyzeTypeContext
from mypy.server.subexpr import get_subexpressions
from mypy.types import Instance, Type, get_proper_type
from mypy.util import correct_relative_import

from typedtensor.mypy.names import MARKER, TENSOR

_MAY_HOLD_TENSORS = (nodes.RefExpr, nodes.CallExpr, nodes.OpExpr, nodes.UnaryExpr, IndexExpr, TupleExpr)


class Sweeper:
    def __init__(self, modules: dict[str, MypyFile]) -> None:
        self._modules = modules
        self._analyzer: Any = None
        self._swept: MypyFile | None = None

    def visit(self, fullname: str) -> Callable[[AnalyzeTypeContext], Type] | None:
        """Called for each name in a type. In every module the first is `str`, for `__name__`."""
        if self._analyzer is None:
            return self._meet_analyzer if fullname == "builtins.str" else None
        tree = self._modules.get(self._analyzer.cur_mod_id)
        if tree is not None and tree is not self._swept:
            self._swept = tree
            self._sweep(tree)
        return None

    def _meet_analyzer(self, ctx: AnalyzeTypeContext) -> Type:
        type_analyzer: Any = ctx.api
        self._analyzer = type_analyzer.api
        return ctx.api.analyze_type(ctx.type)

    def _sweep(self, tree: MypyFile) -> None:
        if _imports_library(tree):
            declared = {""}  # which is the name of every target that is not a name
            for statement in _statements(tree.defs):
                _expose_list(statement)
                _expose_dict(statement, declared)
        for node in get_subexpressions(tree):
            if (
                isinstance(node, IndexExpr)
                and isinstance(node.index, TupleExpr)
                and len(node.index.items) == 2
            ):
                shape, name = node.index.items[1], _dotted(node.base)
                if (
                    isinstance(shape, TupleExpr | nodes.IntExpr)
                    and name
                    and self._is_tensor(tree, name.split("."), set())
                ):
                    node.index.items[1] = _marked(name, shape)

    def _is_tensor(self, tree: MypyFile, path: list[str], seen: set[tuple[str, str]]) -> bool:
        """Whether a dotted name means our Tensor, in a module that may not be analysed yet."""
        name, *rest = path
        if f"{tree.fullname}.{name}" == TENSOR:
            return not rest
        if (tree.fullname, name) in seen:
            return False
        seen.add((tree.fullname, name))
        node = tree.names[name].node if name in tree.names else None
        if isinstance(node, MypyFile):
            return bool(rest) and self._is_tensor(node, rest, seen)
        if node is not None and not isinstance(node, nodes.PlaceholderNode):
            return not rest and means_tensor(node)
        return any(
            module in self._modules and target and self._is_tensor(self._modules[module], target, seen)
            for module, target in _meanings(tree, name, rest)
        )


def means_tensor(node: nodes.SymbolNode | None) -> bool:
    if isinstance(node, nodes.TypeAlias) and node.no_args:
        target = get_proper_type(node.target)
        return isinstance(target, Instance) and target.type.fullname == TENSOR
    return node is not None and node.fullname == TENSOR


def _meanings(tree: MypyFile, name: str, rest: list[str]) -> list[tuple[str, list[str]]]:
    """The modules, and the names in them, that a module's imports and assignments may have given `name`."""
    found = [(f"{tree.fullname}.{name}", rest)]
    for statement in tree.imports:
        if isinstance(statement, nodes.Import):
            for module, alias in statement.ids:
                if name == (alias or module.partition(".")[0]):
                    found.append((module if alias else name, rest))
        elif isinstance(statement, nodes.ImportFrom | nodes.ImportAll):
            module, _ = correct_relative_import(
                tree.fullname, statement.relative, statement.id, tree.is_package_init_file()
            )
            imported = statement.names if isinstance(statement, nodes.ImportFrom) else [(name, None)]
            for original, alias in imported:
                if name == (alias or original):
                    found += [(module, [original, *rest]), (f"{module}.{original}", rest)]
    for line in tree.defs:
        if (
            isinstance(line, nodes.AssignmentStmt)
            and _dotted(line.lvalues[0]) == name
            and (value := _dotted(line.rvalue))
        ):
            found.append((tree.fullname, [*value.split("."), *rest]))
    return found


def _imports_library(tree: MypyFile) -> bool:
    modules = (
        name for line in tree.imports for name, _ in getattr(line, "ids", [(getattr(line, "id", ""), None)])
    )
    return any(name.partition(".")[0] == "typedtensor" for name in modules)


def _statements(node: object) -> Iterator[nodes.Statement]:
    if isinstance(node, list):
        for item in node:
            yield from _statements(item)
    elif isinstance(node, nodes.Statement):
        yield node
        for part in (
            "body",
            "else_body",
            "handlers",
            "finally_body",
            "bodies",
            "defs",
            "func",
            "items",
            "impl",
        ):
            yield from _statements(getattr(node, part, None))


def _expose_list(statement: nodes.Statement) -> None:
    """Only where mypy has no expected type for the list, since elsewhere it does call the hook."""
    if isinstance(statement, nodes.AssignmentStmt) and all(map(_dotted, statement.lvalues)):
        display = statement.rvalue
    elif isinstance(statement, nodes.ForStmt):
        display = statement.expr
    else:
        return
    if (
        isinstance(display, nodes.ListExpr)
        and len(display.items) > 1
        and all(isinstance(item, _MAY_HOLD_TENSORS) for item in display.items)
    ):
        nothing = nodes.StarExpr(TupleExpr([]))
        nothing.set_line(display)
        nothing.expr.set_line(display)
        display.items.append(nothing)


def _expose_dict(statement: nodes.Statement, declared: set[str]) -> None:
    """Only for names with no annotation before them, since a TypedDict would refuse the addition."""
    if isinstance(statement, nodes.FuncDef):
        declared.update(filter(None, statement.arg_names))
    if not isinstance(statement, nodes.AssignmentStmt):
        return
    name, display = (_dotted(statement.lvalues[0]) or "").rpartition(".")[2], statement.rvalue
    if statement.type is not None or not isinstance(display, nodes.DictExpr):
        declared.add(name)
    elif (
        name not in declared
        and len(display.items) > 1
        and all(key is not None and isinstance(value, _MAY_HOLD_TENSORS) for key, value in display.items)
    ):
        nothing = nodes.DictExpr([])
        nothing.set_line(display)
        display.items.append((None, nothing))


def _dotted(node: Expression) -> str | None:
    if isinstance(node, MemberExpr):
        return nodes.get_member_expr_fullname(node)
    return node.name if isinstance(node, NameExpr) else None


def _marked(tensor: str, shape: Expression) -> Expression:
    first, *members = tensor.split(".")
    marker: Expression = NameExpr(first)
    for member in [*members, MARKER]:
        marker.set_line(shape)
        marker = MemberExpr(marker, member)
    marker.set_line(shape)
    items = shape.items if isinstance(shape, TupleExpr) else [nodes.ListExpr([shape])]
    marked = IndexExpr(marker, TupleExpr([*map(_shielded, items)]))
    marked.set_line(marker)
    marked.index.set_line(marker)
    return marked


def _shielded(item: Expression) -> Expression:
    """A dimension in a form that mypy passes on to the hook without judging it."""
    if isinstance(item, nodes.OpExpr | nodes.CallExpr):
        # mypy's parser reduces these to "some invalid type" in an annotation, and a float is the same here.
        return nodes.FloatExpr(0)
    if (
        isinstance(item, IndexExpr)
        and isinstance(item.index, TupleExpr)
        and len(item.index.items) == 2
        and not isinstance(item.index.items[1], nodes.EllipsisExpr)
    ):
        # `Add[N, 1]` travels as `[Add, N, 1]`.
        shielded = nodes.ListExpr([item.base, *map(_shielded, item.index.items)])
        shielded.set_line(item)
        return shielded
    return item
