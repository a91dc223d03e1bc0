"""The boundary to C: checks memory safety, releases the GIL and calls the kernels."""

from importlib.util import find_spec

# An installed build cannot stand in: it may be of another version than these sources.
if find_spec(f"{__name__}.engine") is None:
    raise ImportError(
        f"typedtensor was imported from a source tree that is not built ({__path__[0]}); "
        "build it with `pip install .`, or run Python from another folder to use an installed copy"
    )
