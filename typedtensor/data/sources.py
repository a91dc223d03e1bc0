"""Where a dataset's samples come from."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from typedtensor._native.engine import Order
from typedtensor.core import ShapeError
from typedtensor.data import mapped
from typedtensor.data.arguments import Array, Indices, as_rows
from typedtensor.data.masks import as_masks, choose_fill
from typedtensor.data.plan import Run, Span
from typedtensor.transforms.spec import Spec
from typedtensor.transforms.steps import Steps

# Inputs, targets, dataset indices, and the number of rows that are not padding.
RawBatch = tuple[Array, Array | None, Indices, int]
Allocate = Callable[[tuple[int, ...], np.dtype[Any]], Array]


class Pass(NamedTuple):
    """One pass over a dataset: the index at each position, and the key to its random draws."""

    length: int
    seed: int = 0
    epoch: int = 0
    shuffle: bool = False
    indices: Indices | None = None

    def order(self, rows: Indices | None = None) -> Order:
        return Order(self.length, self.seed, self.epoch, self.shuffle, self.indices, rows)


class Source(ABC):
    """Stored samples, of which `rows` may select some."""

    rows: Indices | None = None
    mask_fill: int | None = None
    max_value: float | None = None
    _stored: int

    def __len__(self) -> int:
        return self._stored if self.rows is None else len(self.rows)

    def select(self, indices: Indices) -> Self:
        selection = copy.copy(self)
        selection.rows = indices if self.rows is None else self.rows[indices]
        return selection

    @abstractmethod
    def steps(self, items: Sequence[Any] = ()) -> Steps:
        """The given steps, checked against this source's samples."""

    @abstractmethod
    def all_targets(self) -> Array | None:
        """Every selected sample's target, as stored."""

    @abstractmethod
    def read(self, steps: Steps, walk: Pass, span: Span, threads: int, allocate: Allocate | None) -> RawBatch:
        """One batch, now."""

    @abstractmethod
    def stream(
        self, steps: Steps, walk: Pass, runs: list[Run], threads: int, allocate: Allocate | None
    ) -> Iterator[RawBatch]:
        """Batches made ahead of need. Dropping the iterator cancels its work."""


class ArraySource(Source):
    """Arrays in memory or in mapped files, never copied."""

    def __init__(
        self, inputs: Any, targets: Any, masks: Any, mask_fill: int | None, max_value: float | None
    ) -> None:
        self.inputs = as_rows(inputs, "inputs")
        self.targets = None if targets is None else as_rows(targets, "targets")
        self.max_value = max_value
        self._stored = len(self.inputs)
        if masks is not None:
            if targets is not None:
                raise ValueError("masks are the batch's targets; pass targets or masks=, not both")
            self.targets = as_masks(as_rows(masks, "masks"), self.inputs.shape)
            self.mask_fill = choose_fill(mask_fill, self.targets)
        elif mask_fill is not None:
            raise ValueError("mask_fill= needs masks=")
        if self.targets is not None and len(self.targets) != self._stored:
            raise ShapeError(f"there are {self._stored} inputs but {len(self.targets)} targets")

    def __str__(self) -> str:
        return "arrays"

    def __copy__(self) -> Self:
        # Left to itself, copy.copy would go through __getstate__ and map the files again.
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"inputs": mapped.pack(self.inputs), "targets": mapped.pack(self.targets)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        arrays = {name: mapped.unpack(state[name]) for name in ("inputs", "targets")}
        vars(self).update(state | arrays)

    def steps(self, items: Sequence[Any] = ()) -> Steps:
        inputs = Spec.of(self.inputs.dtype, self.inputs.shape[1:], self.max_value)
        targets = None if self.targets is None else Spec.of(self.targets.dtype, self.targets.shape[1:])
        return Steps(inputs, targets, mask_fill=self.mask_fill).then(*items)

    def all_targets(self) -> Array | None:
        return self.targets if self.targets is None or self.rows is None else self.targets[self.rows]

    def read(self, steps: Steps, walk: Pass, span: Span, threads: int, allocate: Allocate | None) -> RawBatch:
        return steps.bind(self.inputs, self.targets).batch(walk.order(self.rows), span, threads, allocate)

    def stream(
        self, steps: Steps, walk: Pass, runs: list[Run], threads: int, allocate: Allocate | None
    ) -> Iterator[RawBatch]:
        return steps.bind(self.inputs, self.targets).stream(walk.order(self.rows), runs, threads, allocate)
