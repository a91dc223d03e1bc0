"""Which positions of an epoch make up each batch of each rank."""

from collections.abc import Iterator
from typing import NamedTuple


class Span(NamedTuple):
    """A batch whose row k is position `start + k * stride`. Rows from `valid` on are padding."""

    start: int
    stride: int
    size: int
    valid: int


class Run(NamedTuple):
    """`repeat` batches in a row, each starting `advance` positions after the one before."""

    span: Span
    repeat: int
    advance: int


class Batching(NamedTuple):
    """A loader's batch size, what it does with the remainder, and its place among the ranks."""

    size: int
    drop_last: bool = False
    pad_last: bool = False
    rank: int = 0
    world: int = 1


class Plan:
    """One rank's batches from position `start` to the end of an epoch of `length` positions.

    In each step the ranks share a stretch of consecutive positions, dealt out like cards. So what all
    ranks have done is one number, which holds for any number of ranks.
    """

    def __init__(self, batching: Batching, length: int, start: int = 0) -> None:
        self._batching = batching
        self._length = length
        self._start = start
        self._stretch = batching.size * batching.world
        self._full, rest = divmod(length - start, self._stretch)
        self._short = [rest] if rest and not batching.drop_last else []
        if self._short and rest < batching.world and not batching.pad_last:
            self._borrow_from_last_full_step(rest)
        self.steps = self._full + len(self._short)

    def _borrow_from_last_full_step(self, rest: int) -> None:
        world = self._batching.world
        if not self._full or self._batching.size == 1:
            raise ValueError(
                f"cannot share {self._length - self._start} samples among {world} ranks in batches of at "
                f"most {self._batching.size} without an empty batch; pass pad_last=True or drop_last=True"
            )
        both = self._stretch + rest
        self._full -= 1
        self._short = [both - both // 2, both // 2]

    def position(self, step: int) -> int:
        """How much of the epoch is behind all ranks after `step` steps, dropped samples included."""
        if step >= self.steps:
            return self._length
        short_steps = max(0, step - self._full)
        return self._start + (step - short_steps) * self._stretch + sum(self._short[:short_steps])

    def span(self, step: int) -> Span:
        size, _, pad_last, rank, world = self._batching
        stretch = self._stretch if step < self._full else self._short[step - self._full]
        valid = len(range(rank, stretch, world))
        return Span((self.position(step) + rank) % self._length, world, size if pad_last else valid, valid)

    def runs(self, first: int = 0) -> list[Run]:
        """The batches from step `first` on."""
        full = [Run(self.span(first), self._full - first, self._stretch)] if first < self._full else []
        return full + [Run(self.span(step), 1, 0) for step in range(max(first, self._full), self.steps)]


def spans_of(runs: list[Run]) -> Iterator[Span]:
    for (start, stride, size, valid), repeat, advance in runs:
        for step in range(repeat):
            yield Span(start + step * advance, stride, size, valid)
