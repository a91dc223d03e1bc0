"""Samplers that draw from the loader's seed, so that they shard and resume."""

from typing import Any

import numpy as np

from typedtensor._native.engine import uniform
from typedtensor.core import ShapeError
from typedtensor.data.arguments import Array, Indices
from typedtensor.image.arguments import whole

_CHUNK = 1 << 16


class WeightedSampler:
    """Draws `count` samples an epoch (by default one for each weight), in proportion to `weights`."""

    def __init__(self, weights: Any, count: int | None = None, *, replacement: bool = True) -> None:
        self.weights: Array = np.asarray(weights).astype(np.float64)
        if self.weights.ndim != 1:
            raise ShapeError(f"weights has shape {self.weights.shape}, expected one number for each sample")
        possible = int(np.count_nonzero(self.weights))
        if not possible or not np.isfinite(self.weights).all() or self.weights.min() < 0:
            raise ValueError("weights must be finite and not negative, and at least one must be positive")
        self.weights /= self.weights.max()  # So that their sum cannot overflow.
        self.count = len(self.weights) if count is None else whole(count, "count", low=1)
        self.replacement = replacement
        if not replacement and self.count > possible:
            raise ValueError(f"cannot draw {self.count} of {possible} possible samples without replacement")

    def draw(self, seed: int, epoch: int) -> Indices:
        """The epoch's indices."""
        if not self.replacement:
            # A race of exponential clocks, whose rates are the weights.
            with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
                times = -np.log1p(-uniform(len(self.weights), seed, epoch)) / self.weights
            return np.argsort(times, kind="stable")[: self.count]
        bounds = np.cumsum(self.weights)
        bounds /= bounds[-1]
        draws = uniform(self.count, seed, epoch)
        indices: Indices = draws.view(
            np.int64
        )  # Each draw gives way to its index, so the order is held once.
        for start in range(0, self.count, _CHUNK):
            chunk = slice(start, start + _CHUNK)
            indices[chunk] = bounds.searchsorted(draws[chunk], side="right")
        return indices


class BalancedSampler:
    """Draws `count` samples an epoch (by default the dataset's length), every class equally likely."""

    def __init__(self, count: int | None = None) -> None:
        self.count = None if count is None else whole(count, "count", low=1)

    def weighted(self, labels: Array) -> WeightedSampler:
        _, classes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
        return WeightedSampler((1 / sizes)[classes], self.count)
