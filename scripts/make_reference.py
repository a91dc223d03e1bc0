"""Writes docs/reference.md from the public names' signatures and docstrings."""

import inspect
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import typedtensor as tt
from typedtensor import core, data, formats, image, transforms

PAGE = Path(__file__).parent.parent / "docs/reference.md"
SECTIONS = {
    "Tensors": core,
    "Kernels": image,
    "Transforms": transforms,
    "Datasets and loaders": data,
    "Files": formats,
    "Named datasets": tt.datasets,
}
# Their other public members serve the library's own layers.
WITH_METHODS = ("Tensor", "Affine", "Dataset", "Loader", "Batch")


def signature(value: Any) -> str:
    """Without annotations, which mypy shows better."""
    if inspect.isclass(value) and not inspect.isfunction(value.__init__):
        return ""
    if inspect.isclass(value) and value.__name__ in ("Batch", "Loader", "Steps", "Tensor", "Transform"):
        return ""
    try:
        parameters = inspect.signature(value).parameters.values()
    except (TypeError, ValueError):
        return ""
    bare = [each.replace(annotation=each.empty) for each in parameters if each.name not in ("self", "cls")]
    return str(inspect.Signature(bare))


def entry(name: str, value: Any, indent: str = "") -> Iterator[str]:
    if inspect.ismodule(value):
        for member, function in vars(value).items():
            if inspect.isfunction(function) and function.__module__ == value.__name__ and member[0] != "_":
                yield from entry(f"{name}.{member}", function)
        return
    is_own = getattr(value, "__doc__", None) != type(value).__doc__
    text = (inspect.getdoc(value) or "") if is_own else ""
    text = re.sub(r"^(Args|Raises):\n((?: {4}.*\n?)+)", lambda match: listed(match[2]), text, flags=re.M)
    yield textwrap.indent(f"- **`{name}{signature(value)}`** {text}".rstrip().replace("\n", "\n  "), indent)
    if name.removeprefix("tt.") in WITH_METHODS:
        for member in dir(value):
            if member[0] != "_" and not hasattr(tuple, member):
                yield from entry(f"{value.__name__}.{member}", getattr(value, member), "  ")


def listed(block: str) -> str:
    return re.sub(r"^ {4}(\w+):", r"- `\1`:", block, flags=re.M)


def render() -> str:
    parts = ["# API reference", "", "`scripts/make_reference.py` writes this page from the docstrings."]
    for title, module in SECTIONS.items():
        parts += ["", f"## {title}", ""]
        prefix = "tt.datasets" if module is tt.datasets else "tt"
        for name in module.__all__:
            parts += entry(f"{prefix}.{name}", getattr(module, name))
    return re.sub(r" +\n", "\n", "\n".join(parts) + "\n")


if __name__ == "__main__":
    PAGE.write_text(render())
