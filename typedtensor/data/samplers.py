"""Samplers that draw from the loader's seed, so that they shard and resume."""

from typing import Any

import numpy as np

from typedtensor._native.engine import draw_weighted, uniform
from typedtensor.core import ShapeError
from typedtensor.data.arguments import Array, Indices
from typedtensor.image.arguments import whole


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
        if self.replacement:
            return draw_weighted(self.weights, self.count, seed, epoch)
        # A race of exponential clocks, whose rates are the weights. A weight of minus zero must not win it.
        times = uniform(len(self.weights), seed, epoch)
        np.log1p(np.negative(times, times), times)
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            np.abs(np.divide(times, self.weights, times), times)
        return _earliest(times, self.count)


def _earliest(times: Array, count: int) -> Indices:
    """The start of a stable argsort of doubles without signs. Plain integers sort several times as fast."""
    low_bits = (1 << len(times).bit_length()) - 1
    keys = times.view(np.int64) & ~low_bits
    keys |= np.arange(len(times))
    keys.sort()
    # That leaves out of order only times that differ in the bits which gave way to the index.
    order = keys[: keys.searchsorted(keys[count - 1] | low_bits, side="right")] & low_bits
    earliest: Indices = order[np.argsort(times[order], kind="stable")[:count]]
    return earliest


class BalancedSampler:
    """Draws `count` samples an epoch (by default the dataset's length), every class equally likely."""

    def __init__(self, count: int | None = None) -> None:
        self.count = None if count is None else whole(count, "count", low=1)

    def weighted(self, labels: Array) -> WeightedSampler:
        _, classes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
        return WeightedSampler((1 / sizes)[classes], self.count)
