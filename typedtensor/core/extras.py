"""Optional dependencies, imported when a feature first needs them."""

from importlib import import_module
from types import ModuleType


def require(module: str, purpose: str) -> ModuleType:
    """Import `module`, or say that `purpose` needs it and how to install it."""
    package = module.partition(".")[0]
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        if error.name != package:
            raise
        raise ModuleNotFoundError(
            f"{purpose} needs {package}; run `pip install {package}`", name=package
        ) from None
