"""The mypy plugin. Enable it with `plugins = ["typedtensor.mypy"]`."""

import zlib
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mypy.nodes import MypyFile
from mypy.options import Options
from mypy.plugin import AnalyzeTypeContext, Plugin, ReportConfigContext
from mypy.types import Type

from typedtensor.mypy.names import TENSOR_MODULE

if TYPE_CHECKING:
    from typedtensor.mypy.hooks import Hooks


class ShapePlugin(Plugin):
    """Does nothing, and loads no rules, until the project imports typedtensor."""

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self.set_modules({})

    def set_modules(self, modules: dict[str, MypyFile]) -> None:
        super().set_modules(modules)
        self.modules = modules
        vars(self).pop("hooks", None)

    @cached_property
    def hooks(self) -> "Hooks":
        from typedtensor.mypy.hooks import Hooks

        return Hooks(self.modules, self.lookup_fully_qualified)

    @cached_property
    def fingerprint(self) -> int:
        package = Path(__file__).parent.parent
        sources = sorted([*package.glob("mypy/*.py"), *package.glob("shapes/*.py")])
        return zlib.crc32(b"".join(source.read_bytes() for source in sources))

    def report_config_data(self, ctx: ReportConfigContext) -> int:
        # Changed rules must not leave their old results in mypy's cache.
        return self.fingerprint

    def get_type_analyze_hook(self, fullname: str) -> Callable[[AnalyzeTypeContext], Type] | None:
        return self.hooks.annotation(fullname) if TENSOR_MODULE in self.modules else None

    def get_function_signature_hook(self, fullname: str) -> Any:
        return self.hooks.signature(fullname) if TENSOR_MODULE in self.modules else None

    def get_function_hook(self, fullname: str) -> Any:
        return self.hooks.result(fullname) if TENSOR_MODULE in self.modules else None

    def get_attribute_hook(self, fullname: str) -> Any:
        return self.hooks.attribute(fullname) if TENSOR_MODULE in self.modules else None

    get_method_signature_hook = get_function_signature_hook
    get_method_hook = get_function_hook


def plugin(version: str) -> type[Plugin]:
    return ShapePlugin
