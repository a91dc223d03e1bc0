"""Where a dataset's samples come from."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, NamedTuple, Self

from typedtensor._native.engine import Order
from typedtensor.core import ShapeError
from typedtensor.data import mapped
from typedtensor.data.arguments import Array, Indices, as_rows
from typedtensor.data.masks import as_masks, choose_fill
from typedtensor.data.plan import Run, Span
from typedtensor.transforms.spec import Spec
from typedtensor.transforms.steps import Allocate, Steps

# Inputs, targets, dataset indices, and the number of rows that are not padding.
RawBatch = tuple[Array, Array | None, Indices, int]
Sample = tuple[Array, Array | None]


class Pass(NamedTuple):
    """One pass over a dataset: the index at each position, and the key to its random draws."""

    length: int
    seed: int = 0
    epoch: int = 0
    shuffle: bool = False
    indices: Indices | None = None

    def order(self, rows: Indices | None = None) -> Order:
        return Order(self.length, self.seed, self.epoch, self.shuffle, self.indices, rows)


def no_steps(
    inputs: Array,
    targets: Array | None,
    mask_fill: int | None,
    max_value: float | None = None,
    is_image: bool = False,
) -> Steps:
    """The start of any list of steps for rows like these."""
    target_spec = None if targets is None else Spec.of(targets.dtype, targets.shape[1:])
    return Steps(Spec.of(inputs.dtype, inputs.shape[1:], max_value, is_image), target_spec, mask_fill)


class Source(ABC):
    """Stored samples, of which `rows` may select some."""

    rows: Indices | None = None
    mask_fill: int | None = None
    no_steps: Steps
    _stored: int

    def __len__(self) -> int:
        return self._stored if self.rows is None else len(self.rows)

    def select(self, indices: Indices) -> Self:
        selection = copy.copy(self)
        selection.rows = indices if self.rows is None else self.rows[indices]
        return selection

    def row_of(self, index: int) -> int:
        return index if self.rows is None else int(self.rows[index])

    @abstractmethod
    def stored(self, index: int) -> Sample:
        """One sample, before any step."""

    @abstractmethod
    def all_targets(self) -> Array | None:
        """Every selected sample's target, as stored."""

    @abstractmethod
    def read(self, steps: Steps, walk: Pass, span: Span, threads: int, allocate: Allocate | None) -> RawBatch:
        """One batch, now."""

    def read_alone(self, steps: Steps, walk: Pass, span: Span) -> RawBatch:
        """A batch of one, which need not be the size of any other."""
        return self.read(steps, walk, span, 1, None)

    @abstractmethod
    def stream(
        self, steps: Steps, walk: Pass, runs: list[Run], threads: int, allocate: Allocate | None
    ) -> Iterator[RawBatch]:
        """Batches made ahead of need. Dropping the iterator cancels its work."""


class ArraySource(Source):
    """Arrays in memory or in mapped files, never copied."""

    def __init__(
        self,
        inputs: Any,
        targets: Any,
        masks: Any,
        mask_fill: int | None,
        max_value: float | None,
        is_image: bool = False,
    ) -> None:
        self.inputs = as_rows(inputs, "inputs")
        self.targets = None if targets is None else as_rows(targets, "targets")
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
        self.no_steps = no_steps(self.inputs, self.targets, self.mask_fill, max_value, is_image)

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

    def stored(self, index: int) -> Sample:
        row = self.row_of(index)
        return self.inputs[row, ...], None if self.targets is None else self.targets[row, ...]

    def all_targets(self) -> Array | None:
        return self.targets if self.targets is None or self.rows is None else self.targets[self.rows]

    def read(self, steps: Steps, walk: Pass, span: Span, threads: int, allocate: Allocate | None) -> RawBatch:
        return steps.bind(self.inputs, self.targets).batch(walk.order(self.rows), span, threads, allocate)

    def stream(
        self, steps: Steps, walk: Pass, runs: list[Run], threads: int, allocate: Allocate | None
    ) -> Iterator[RawBatch]:
        return steps.bind(self.inputs, self.targets).stream(walk.order(self.rows), runs, threads, allocate)
