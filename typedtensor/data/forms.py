"""The kinds of array that a loader can yield."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from typedtensor.core import handoff
from typedtensor.core.extras import require
from typedtensor.core.tensor import wrap
from typedtensor.data.arguments import Array
from typedtensor.data.batch import Batch, Convert, assemble, columns
from typedtensor.data.sources import RawBatch
from typedtensor.transforms.steps import Allocate

Start = Callable[[Allocate | None], Iterator[RawBatch]]


class Form:
    """Our own tensors. Subclasses give other frameworks' arrays."""

    def converter(self) -> Convert:
        return wrap

    def deliver(self, start: Start) -> Iterator[RawBatch]:
        """A chance to choose the batches' memory, and to work ahead of the consumer."""
        return start(None)


class NumpyForm(Form):
    def converter(self) -> Convert:
        return np.asarray


class TorchForm(Form):
    def __init__(self, device: Any) -> None:
        self.device = device

    def converter(self) -> Convert:
        if self.device.type != "cpu":
            return functools.partial(handoff.to_torch, device=self.device)
        from_numpy = require("torch", "loader.torch()").from_numpy

        def convert(array: Array) -> Any:
            # Batches can always be shared, so only bfloat16 needs the slower, general hand-off.
            return from_numpy(array) if array.dtype.isbuiltin == 1 else handoff.to_torch(array)

        return convert


class JaxForm(Form):
    def converter(self) -> Convert:
        _register_batch_with_jax()
        return handoff.to_jax


@functools.cache
def _register_batch_with_jax() -> None:
    """Lets a whole batch, `.valid` included, be the argument of a jitted function."""
    require("jax", "loader.jax()").tree_util.register_pytree_node(
        Batch, lambda batch: (columns(batch), None), lambda _, parts: assemble(parts)
    )
