"""What a loader yields."""

from collections.abc import Callable
from typing import Any, Generic, Protocol, Self, TypeVar, overload

import numpy as np

from typedtensor.core import Bool, Int64, Tensor
from typedtensor.data.arguments import Array, Indices

X = TypeVar("X", covariant=True)
Y = TypeVar("Y", covariant=True)
Column = TypeVar("Column")

Convert = Callable[[Array], Any]


class _Foreign(Protocol):
    """An array of NumPy, torch or JAX. Our tensors have no device."""

    @property
    def device(self) -> Any: ...


class _Lazy(Generic[Column]):
    """A column that is made, in the batch's framework, when first read. Most loops never read one."""

    def __init__(self, make: Callable[[Indices, int], Array]) -> None:
        self._make = make

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    @overload
    def __get__(self, batch: None, owner: type) -> Self: ...
    @overload
    def __get__(self, batch: "Batch[Tensor[Any, Any], Any]", owner: type) -> Column: ...
    @overload
    def __get__(self, batch: "Batch[_Foreign, Any]", owner: type) -> Any: ...
    def __get__(self, batch: Any, owner: type) -> Any:
        if batch is None:
            return self
        if "_rows" not in vars(batch):
            raise AttributeError(f"this batch was rebuilt from (inputs, targets), and lost .{self._name}")
        indices, valid, convert = batch._rows
        column = vars(batch)[self._name] = convert(self._make(indices, valid))
        return column


class Batch(tuple[X, Y], Generic[X, Y]):
    """Unpacks as `inputs, targets`. The targets of unlabelled data are None."""

    _rows: tuple[Indices, int, Convert]

    indices: _Lazy[Tensor[Int64, tuple[Any]]] = _Lazy(lambda indices, valid: indices)
    """Each row's index in the dataset."""

    valid: _Lazy[Tensor[Bool, tuple[Any]]] = _Lazy(lambda indices, valid: np.arange(len(indices)) < valid)
    """False on the rows that `pad_last` added."""

    @property
    def inputs(self) -> X:
        return self[0]

    @property
    def targets(self) -> Y:
        return self[1]

    def to(self, device: Any, non_blocking: bool = False) -> "Batch[Any, Any]":
        """A batch of torch tensors on another device. Lightning moves batches through this."""
        if not hasattr(self[0], "is_cuda"):
            raise TypeError("Batch.to() moves torch tensors; iterate over loader.torch()")
        return assemble([x if x is None else x.to(device, non_blocking=non_blocking) for x in columns(self)])

    def __repr__(self) -> str:
        return f"Batch(inputs={self[0]!r}, targets={self[1]!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        return assemble, (columns(self),)


def columns(batch: Batch[Any, Any]) -> tuple[Any, ...]:
    """The inputs and targets, then the indices and validity unless the batch has lost them."""
    return (*batch, batch.indices, batch.valid) if vars(batch) else tuple(batch)


def assemble(parts: Any) -> Batch[Any, Any]:
    """The reverse of `columns`."""
    batch: Batch[Any, Any] = Batch(parts[:2])
    vars(batch).update(zip(("indices", "valid"), parts[2:], strict=False))
    return batch


def make_batch(raw: tuple[Any, Any, Indices, int], convert: Convert) -> Batch[Any, Any]:
    inputs, targets, indices, valid = raw
    batch: Batch[Any, Any] = Batch((convert(inputs), None if targets is None else convert(targets)))
    batch._rows = indices, valid, convert
    return batch
