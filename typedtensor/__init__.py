"""Shape-checked tensors and fast, fused data loading for image models."""

from importlib import import_module as _import
from typing import TYPE_CHECKING as _TYPE_CHECKING

__version__ = "0.1.0"

if _TYPE_CHECKING:
    from typedtensor import datasets as datasets
    from typedtensor.core import *  # noqa: F403
    from typedtensor.data import *  # noqa: F403
    from typedtensor.formats import *  # noqa: F403
    from typedtensor.image import *  # noqa: F403
    from typedtensor.transforms import *  # noqa: F403
else:
    # Layers load on first use, so that neither mypy nor code that only checks shapes waits for the rest.
    _LAYERS = ("core", "image", "transforms", "data", "formats")

    def _public_names() -> list[str]:
        return ["datasets", *(name for layer in _LAYERS for name in _import(f"{__name__}.{layer}").__all__)]

    def __getattr__(name: str) -> object:
        if name == "__all__":
            return _public_names()
        if name == "datasets":
            return _import(f"{__name__}.datasets")
        # `from typedtensor import data` asks here first, and must not load the layers above that one.
        for layer in () if name.startswith("_") or name in (*_LAYERS, "shapes", "mypy", "cli") else _LAYERS:
            module = _import(f"{__name__}.{layer}")
            if name in module.__all__:
                return globals().setdefault(name, getattr(module, name))
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*_public_names(), "__version__"]
