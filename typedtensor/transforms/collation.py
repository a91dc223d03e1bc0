"""Batches from items that were fetched one by one."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from typedtensor._native.engine import Order, Pipeline, Program, are_alike, join_items
from typedtensor.core.errors import DataError, ShapeError
from typedtensor.transforms.spec import Spec

if TYPE_CHECKING:
    from typedtensor.transforms.steps import Steps

# (start, stride, size, valid): row k is at position start + k * stride, and is padding from `valid` on.
Span: TypeAlias = tuple[int, int, int, int]
Allocate: TypeAlias = Callable[[tuple[int, ...], np.dtype[Any]], NDArray[Any]]
# For inputs and for targets. None where rows are only copied.
Programs: TypeAlias = tuple[Program | None, Program | None]

# Compiling for one takes tens of microseconds, and keeping its programs about a kilobyte.
_KEPT_KINDS = 8192


def collate(
    steps: "Steps",
    order: Order,
    allocate: Allocate | None,
    span: Span,
    inputs: list[NDArray[Any]],
    targets: list[Any],
) -> tuple[NDArray[Any], NDArray[Any] | None, NDArray[np.int64], int]:
    """The batch for a span, on this thread. Images may differ in size, and get the programs for their own."""
    has_targets, known = steps.targets is not None, steps.item_programs
    # Items that are alike pass or fail together.
    count = 1 if are_alike(inputs) and (not has_targets or are_alike(targets)) else len(inputs)
    for_inputs, for_targets = [], []
    for place in range(count):
        item, target = inputs[place], targets[place]
        kind = item.dtype, item.shape, has_targets and (target.dtype, target.shape)
        if (programs := known.get(kind)) is None:
            if len(known) >= _KEPT_KINDS:
                known.clear()
            index = int(order.take((span[0] + place * span[1], 1, 1, 1))[0])
            programs = known[kind] = _steps_for(steps, item, target, index).programs
        for_inputs.append(programs[0])
        for_targets.append(programs[1])
    joined = join_items(inputs, for_inputs), join_items(targets, for_targets) if has_targets else None
    pipeline = Pipeline(joined[0], for_inputs[0], joined[1], for_targets[0], is_collated=True)
    return pipeline.batch(order, span, 1, allocate)


def _check(role: str, item: NDArray[Any], spec: Spec | None, index: int, reason: str = "") -> None:
    if spec is None or item.dtype != spec.dtype or item.shape != spec.shape:
        raise DataError(f"item {index}: its {role} is {item.dtype} {item.shape}, expected {spec}{reason}")


def _steps_for(steps: "Steps", item: NDArray[Any], target: NDArray[Any] | None, index: int) -> "Steps":
    """The steps for this item's size, provided that they bring it to the same result as the others."""
    source, variant = steps.source[0], steps
    reason = ", as the first item's is"
    if source.is_image and item.ndim == 3 and (item.dtype, item.shape[0]) == (source.dtype, source.channels):
        try:
            variant = steps.for_shape(item.shape)
        except ShapeError as error:
            raise DataError(f"item {index}: {error}") from None
        if variant.common_sizes != steps.common_sizes:
            variant = steps
            reason += f"; .resize(size) or a crop brings images to one size{', before .mix()' * steps.mixes}"
    _check("input", item, variant.source[0], index, reason)
    if target is not None:
        _check("target", target, variant.source[1], index)
    return variant
