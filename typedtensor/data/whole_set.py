"""Work that reads every sample: statistics, a summary, and a mapped copy."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from typedtensor._native.engine import moments
from typedtensor.core import DataError
from typedtensor.data.arguments import Array
from typedtensor.data.chain import BatchFunction
from typedtensor.data.feed import Feed, loader_threads
from typedtensor.data.progress import progress
from typedtensor.data.sources import ArraySource, RawBatch
from typedtensor.data.splitting import class_labels, has_class_labels
from typedtensor.transforms.spec import Spec

# A batch stays in the caches until it is summed. A slice is read just once.
_BYTES_PER_BATCH = 4 << 20
_BYTES_PER_SLICE = 64 << 20
_CLASSES_LISTED = 20


class Stats(NamedTuple):
    """One mean and one population standard deviation for each channel: `ds.normalize(*ds.stats())`."""

    mean: tuple[float, ...]
    std: tuple[float, ...]


class Summary(str):
    """Text that a prompt or notebook shows without quotes."""

    def __repr__(self) -> str:
        return str(self)


def _with_progress(feed: Feed, size: int, seed: int, description: str) -> Iterator[RawBatch]:
    with progress(len(feed.source), description, "sample") as bar:
        for raw in feed.in_order(size, seed):
            yield raw
            bar.update(raw[3])


def _chunks(feed: Feed, spec: Spec, seed: int) -> Iterator[Array]:
    """The inputs, a slice of the stored ones at a time if they need no steps."""
    source, size = feed.source, math.prod(spec.shape) * spec.dtype.itemsize
    if (
        feed.chain.stages
        or feed.steps.items
        or source.rows is not None
        or not isinstance(source, ArraySource)
    ):
        yield from (raw[0] for raw in _with_progress(feed, max(2, _BYTES_PER_BATCH // size), seed, "stats"))
        return
    rows = max(1, _BYTES_PER_SLICE // size)
    with progress(len(source), "stats", "sample") as bar:
        for start in range(0, len(source), rows):
            yield (inputs := source.inputs[start : start + rows])
            bar.update(len(inputs))


def _as_planes(inputs: Array, channels: int, is_channels_last: bool) -> Array:
    """As (N, C, length). Where channels lie side by side, each pixel is one of the N, which saves a copy."""
    if not is_channels_last and inputs.ndim == 4 and abs(inputs.strides[1]) < abs(inputs.strides[3]):
        inputs, is_channels_last = inputs.transpose(0, 2, 3, 1), True
    return inputs.reshape(-1, channels, 1) if is_channels_last else inputs.reshape(len(inputs), channels, -1)


def stats(feed: Feed, seed: int) -> Stats:
    if not len(feed.source):
        raise ValueError("stats(): the dataset is empty")
    spec = feed.last_steps().inputs
    if 0 in spec.shape:
        raise ValueError(f"stats(): samples are {spec}, and hold no values")
    if spec.looks_channels_last and not (spec.is_channels_last or spec.is_flattened):
        spec.require_image("stats")
    channels = spec.channels if spec.is_flattened or len(spec.shape) in (0, 3) else spec.shape[0]
    count, mean, squares = 0, np.zeros(channels), np.zeros(channels)
    for inputs in _chunks(feed, spec, seed):
        planes = _as_planes(inputs, channels, spec.is_channels_last)
        # Chan's update. A plain sum of squares would cancel where the mean dwarfs the spread.
        added, (centre, spread) = planes.size // channels, moments(planes, loader_threads())
        squares += spread + (centre - mean) ** 2 * (count * added / (count + added))
        count += added
        mean += (centre - mean) * (added / count)
    scale = np.iinfo(spec.dtype).max if spec.dtype in (np.uint8, np.uint16) else 1
    return Stats(tuple((mean / scale).tolist()), tuple((np.sqrt(squares / count) / scale).tolist()))


def summary(feed: Feed, classes: Sequence[str] | None) -> Summary:
    source, stored = feed.source, feed.source.no_steps
    targets = "targets" if source.mask_fill is None else f"masks (fill {source.mask_fill})"
    lines = [f"{len(source)} samples from {source}", f"inputs: {stored.inputs}"]
    lines.append(f"{targets}: {stored.targets}")
    steps: list[Any] = list(feed.steps.items)
    for function, items in feed.chain.stages:
        steps += [f"map_batches({function})", *items]
    if steps:
        lines += ["steps:", *(f"  {step}" for step in steps)]
    if steps and not feed.chain.stages:
        lines.append(f"after the steps: {feed.steps.inputs}, {feed.steps.targets}")
    # Counting the classes of items would fetch them all.
    if isinstance(source, ArraySource) and has_class_labels(source):
        lines += _class_lines(class_labels(source, "summary()"), classes or ())
    elif classes:
        lines.append(f"{len(classes)} classes")
    return Summary("\n".join(lines))


def _class_lines(labels: Array, names: Sequence[str]) -> list[str]:
    found, sizes = np.unique(labels, return_counts=True)
    counts = dict.fromkeys(range(len(names)), 0) | dict(zip(found.tolist(), sizes.tolist(), strict=True))
    lines = [f"{len(counts)} classes:"]
    for label in sorted(counts)[:_CLASSES_LISTED]:
        name = f" {names[label]}" if 0 <= label < len(names) else ""
        lines.append(f"  {label}{name}: {counts[label]}")
    if len(counts) > _CLASSES_LISTED:
        lines.append(f"  ... from {min(counts.values())} to {max(counts.values())} samples a class")
    return lines


def materialize(feed: Feed, function: BatchFunction, size: int, seed: int) -> tuple[Array, Array | None]:
    """The function's results for every sample, in new arrays."""
    length = len(feed.source)
    if not length:
        raise ValueError("map(): the dataset is empty, so the results' dtypes and shapes are unknown")
    stored: list[Any] = []
    for number, raw in enumerate(_with_progress(feed, size, seed, "map")):
        parts = function(raw)
        if not stored:
            stored = [x if x is None else np.empty((length, *x.shape[1:]), x.dtype) for x in parts]
        for array, part in zip(stored, parts, strict=True):
            if _kind(part) != _kind(array):
                raise DataError(
                    f"map(): {function} returned {_kind(part)} for the batch that starts at sample "
                    f"{number * size}, after {_kind(array)} for the first"
                )
            if part is not None:
                array[number * size : (number + 1) * size] = part
    return stored[0], stored[1]


def _kind(rows: Array | None) -> str:
    return str(None if rows is None else Spec.of(rows.dtype, rows.shape[1:]))
