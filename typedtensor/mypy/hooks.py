"""Which hook serves which name. mypy asks only the first plugin that answers, so ours answers for few."""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

from mypy.nodes import MypyFile, OverloadedFuncDef, SymbolTableNode, TypeAlias, TypeInfo

from typedtensor.mypy import constructors, containers, operations, pipelines
from typedtensor.mypy.annotations import Annotation
from typedtensor.mypy.call import infer, open_signature
from typedtensor.mypy.forms import Writer, mentions_tensor
from typedtensor.mypy.names import ARITHMETIC, MARKER, TENSOR
from typedtensor.mypy.signatures import bind_call, member_types
from typedtensor.mypy.sweep import Sweeper, means_tensor

Hook = Callable[[Any], Any] | None

_RULES = operations.RULES | constructors.RULES | pipelines.RULES
_ATTRIBUTES = {f"{TENSOR}.T": operations.transposed, f"{TENSOR}.shape": operations.shape_attribute}
_WITHOUT_TENSORS = sys.stdlib_module_names | {"numpy", "torch", "jax", "typing_extensions"}


def _is_foreign(fullname: str) -> bool:
    package, dot, _ = fullname.partition(".")
    return bool(dot) and package in _WITHOUT_TENSORS and package != "__main__"


class Hooks:
    def __init__(self, modules: dict[str, MypyFile], lookup: Callable[[str], SymbolTableNode | None]) -> None:
        self.lookup = lookup
        self.sweeper = Sweeper(modules)
        self.writer = Writer(lookup)

    def annotation(self, fullname: str) -> Hook:
        if hook := self.sweeper.visit(fullname):
            return hook
        if fullname == f"{TENSOR}.{MARKER}":
            return lambda ctx: Annotation(self.writer, ctx).marker()
        if _is_foreign(fullname) or (symbol := self.lookup(fullname)) is None:
            return None
        if fullname in ARITHMETIC:
            return lambda ctx: Annotation(self.writer, ctx).arithmetic(ARITHMETIC[fullname])
        if isinstance(symbol.node, TypeInfo | TypeAlias) and means_tensor(symbol.node):
            return lambda ctx: Annotation(self.writer, ctx).tensor()
        return None

    def attribute(self, fullname: str) -> Hook:
        return partial(_ATTRIBUTES[fullname], self.writer) if fullname in _ATTRIBUTES else None

    def result(self, fullname: str) -> Hook:
        fullname = pipelines.UNQUALIFIED.get(fullname, fullname)
        if rule := _RULES.get(fullname) or operations.FOREIGN.get(fullname):
            return partial(infer, fullname.rpartition(".")[2], rule, self.writer)
        return partial(containers.display, self.writer) if fullname in ("<list>", "<dict>") else None

    def signature(self, fullname: str) -> Hook:
        if fullname in _RULES:
            return None if fullname == f"{TENSOR}.check" else partial(open_signature, self.writer)
        if _is_foreign(fullname) or fullname.startswith(f"{TENSOR}."):
            return None
        owner, _, member = fullname.rpartition(".")
        parent = self.lookup(owner)
        is_member = parent is not None and isinstance(parent.node, TypeInfo)
        symbol = (
            parent.node.get(member) if parent and isinstance(parent.node, TypeInfo) else self.lookup(fullname)
        )
        if symbol is None:
            # A local function or variable cannot be looked up, and no other plugin knows its name.
            return None if is_member else partial(bind_call, self.writer, False)
        if isinstance(symbol.node, TypeInfo):
            types = [
                typ
                for base in symbol.node.mro
                if not _is_foreign(base.fullname)
                for typ in member_types(base)
            ]
        else:
            types = [symbol.type] if symbol.type else []
        if any(map(mentions_tensor, types)):
            return partial(bind_call, self.writer, isinstance(symbol.node, OverloadedFuncDef))
        return None
