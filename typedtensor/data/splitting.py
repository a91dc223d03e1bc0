"""Divides a dataset's indices into parts."""

import math
from collections.abc import Sequence
from numbers import Real

import numpy as np

from typedtensor.data.arguments import Array, Indices, checked_seed
from typedtensor.data.plan import Span
from typedtensor.data.sources import Pass, Source


def has_class_labels(source: Source) -> bool:
    targets = source.no_steps.targets
    return targets is not None and targets.shape in ((), (1,)) and targets.dtype.kind in "biu"


def class_labels(source: Source, purpose: str) -> Array:
    """Each sample's class as stored, whatever the steps make of it."""
    labels = source.all_targets() if has_class_labels(source) else None
    if labels is None:
        raise ValueError(f"{purpose} needs targets that are one integer class for each sample")
    return labels.reshape(-1)


def split(source: Source, fractions: float | Sequence[float], seed: int, stratify: bool) -> list[Indices]:
    """Disjoint parts that hold every index between them, each in ascending order."""
    length = len(source)
    shares = _shares(fractions, length)
    if not length:
        raise ValueError("split(): the dataset is empty")
    shuffled = Pass(length, checked_seed(seed), shuffle=True).order().take(Span(0, 1, length, length))
    group_sizes = [length]
    if stratify:
        labels = class_labels(source, "split(stratify=True)")
        shuffled = shuffled[np.argsort(labels[shuffled], kind="stable")]
        group_sizes = np.unique(labels, return_counts=True)[1].tolist()
    counts = _apportion(group_sizes, shares)
    part_of = np.empty(length, np.int32)
    part_of[shuffled] = np.repeat(np.tile(np.arange(len(shares)), len(counts)), counts.ravel())
    return [np.flatnonzero(part_of == part) for part in range(len(shares))]


def _shares(fractions: float | Sequence[float], length: int) -> Array:
    values = np.atleast_1d(fractions).tolist()
    if isinstance(fractions, Real):
        values.append(1 - values[0])
    are_counts = all(isinstance(value, int) for value in values) and sum(values) == length
    if not all(isinstance(value, int | float) and value >= 0 for value in values) or not (
        are_counts or math.isclose(sum(values), 1, abs_tol=1e-6)
    ):
        raise ValueError(
            f"split() takes fractions that add up to 1, or counts that add up to {length}, not {fractions!r}"
        )
    shares: Array = np.array(values) / max(sum(values), 1e-6)
    return shares


def _apportion(group_sizes: list[int], shares: Array) -> Indices:
    """Whole counts for each group and part. What rounding owes a part carries over to the next group."""
    counts = np.empty((len(group_sizes), len(shares)), np.int64)
    owed = np.zeros(len(shares))
    for row, size in zip(counts, group_sizes, strict=True):
        exact = np.round(size * shares, 6)
        row[:] = np.floor(exact)
        owed += exact - row
        claims = np.where(exact > row, owed, -np.inf)
        rounded_up = np.argsort(-claims, kind="stable")[: size - row.sum()]
        row[rounded_up] += 1
        owed[rounded_up] -= 1
    return counts
