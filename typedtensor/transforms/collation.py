"""Batches from items that were fetched one by one."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from typedtensor._native.engine import Order, empty, stack_alike
from typedtensor.core.errors import DataError, ShapeError
from typedtensor.transforms.spec import Spec

if TYPE_CHECKING:
    from typedtensor.transforms.steps import Steps

# (start, stride, size, valid): row k is at position start + k * stride, and is padding from `valid` on.
Span: TypeAlias = tuple[int, int, int, int]
Allocate: TypeAlias = Callable[[tuple[int, ...], np.dtype[Any]], NDArray[Any]]
_Items: TypeAlias = Sequence[NDArray[Any]] | NDArray[Any]


def collate(
    steps: "Steps",
    inputs: _Items,
    targets: _Items | None,
    order: Order,
    span: Span,
    threads: int,
    allocate: Allocate | None,
) -> tuple[NDArray[Any], NDArray[Any] | None]:
    stacked, stacked_targets = stack_alike(inputs), None if targets is None else stack_alike(targets)
    # Items that are alike pass or fail together.
    is_alike = stacked is not None and (targets is None or stacked_targets is not None)
    indices = order.take(span)[: 1 if is_alike else None].tolist()
    variants = [_steps_for(steps, item, index) for item, index in zip(inputs, indices, strict=False)]
    if targets is not None:
        for variant, target, index in zip(variants, targets, indices, strict=False):
            _check("target", target, variant.source[1], index)
    if stacked is None and all(item.shape == inputs[0].shape for item in inputs):
        stacked = np.stack(list(inputs))
    if stacked is not None:
        steps = variants[0]
    elif steps.mixes:
        stacked = _one_by_one(
            [each.split_at_mix()[0] for each in variants], inputs, None, order, span, empty
        )[0]
        steps = variants[0].split_at_mix()[1]
    else:
        return _one_by_one(variants, inputs, targets, order, span, allocate or empty)
    if targets is not None and stacked_targets is None:
        stacked_targets = np.asarray(targets)
    pipeline = steps.bind(stacked, stacked_targets, is_collated=True)
    return pipeline.batch(order, span, threads, allocate)[:2]


def _check(role: str, item: NDArray[Any], spec: Spec | None, index: int, reason: str = "") -> None:
    if spec is None or item.dtype != spec.dtype or item.shape != spec.shape:
        raise DataError(f"item {index}: its {role} is {item.dtype} {item.shape}, expected {spec}{reason}")


def _steps_for(steps: "Steps", item: NDArray[Any], index: int) -> "Steps":
    """The steps for this item's size, provided that they bring it to the same result as the others."""
    source = steps.source[0]
    reason = ", as the first item's is"
    if source.is_image and item.ndim == 3 and (item.dtype, item.shape[0]) == (source.dtype, source.channels):
        try:
            variant = steps.for_shape(item.shape)
        except ShapeError as error:
            raise DataError(f"item {index}: {error}") from None
        if variant.inputs.size == steps.inputs.size:
            return variant
        reason += "; .resize(size) or a crop brings images to one size"
    _check("input", item, source, index, reason)
    return steps


def _one_by_one(
    variants: "list[Steps]",
    inputs: _Items,
    targets: _Items | None,
    order: Order,
    span: Span,
    allocate: Allocate,
) -> tuple[NDArray[Any], NDArray[Any] | None]:
    start, stride, size, _ = span
    specs = [variants[0].inputs, None if targets is None else variants[0].targets]
    results = [allocate((size, *spec.shape), spec.dtype) for spec in specs if spec is not None]
    # Each pipeline asks for the next row of the inputs, and then of the targets.
    places: Iterator[NDArray[Any]] = chain.from_iterable(
        zip(*(result[:, None] for result in results), strict=True)
    )

    def next_place(shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
        return next(places)

    for row, steps in enumerate(variants):
        pipeline = steps.bind(
            inputs[row][None], None if targets is None else targets[row][None], is_collated=True
        )
        pipeline.batch(order, (start + row * stride, 1, 1, 1), 1, next_place)
    return results[0], results[1] if len(results) > 1 else None
