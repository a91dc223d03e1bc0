"""A source that fetches its samples one at a time from any indexable object."""

import sys
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from typedtensor._native.engine import fetch_items
from typedtensor.core import DataError, ShapeError
from typedtensor.data.arguments import Array, Indices, as_array
from typedtensor.data.layouts import MOST_INFERRED_CHANNELS, checked_layout, planar, plausible_layouts
from typedtensor.data.masks import as_masks, choose_fill
from typedtensor.data.plan import Run, Span
from typedtensor.data.prefetcher import Columns, Prefetcher
from typedtensor.data.sources import Pass, RawBatch, Sample, Source, no_steps
from typedtensor.image.pillow import BYTE_MODES, UPRIGHT, in_mode, orientation_of, upright
from typedtensor.transforms.collation import collate
from typedtensor.transforms.steps import Allocate, Steps

_MASKS_INSPECTED = 64


class ItemSource(Source):
    """Items are inputs or (input, target) pairs. The first one sets the dtypes and shapes of all."""

    _has_targets: bool | None = None  # until the first item is fetched
    # Arrays and numbers with these dtypes need no converting.
    _model: tuple[Array, Array | None] | None = None

    def __init__(
        self, items: Any, layout: str | None, masks: Any, mask_fill: int | None, max_value: float | None
    ) -> None:
        if not (hasattr(items, "__len__") and hasattr(items, "__getitem__")):
            raise TypeError(f"from_items() needs __len__ and __getitem__; {type(items).__name__} lacks one")
        self._items = items
        self._stored = len(items)
        self._layout = None if layout is None else checked_layout(layout)
        self._masks = None if masks is False else masks
        if not self._stored:
            raise ValueError("from_items(): the source is empty, so its dtypes and shapes are unknown")
        if self._masks is None and mask_fill is not None:
            raise ValueError("mask_fill= needs masks=")
        if self._masks is not None and masks is not True and len(masks) != self._stored:
            raise ShapeError(f"there are {self._stored} items but {len(masks)} masks")
        inputs, target = self._fetch(0)
        self._has_targets = target is not None
        if self._masks is None:
            self._model = np.empty(0, inputs.dtype), None if target is None else np.empty(0, target.dtype)
        else:
            spread = range(0, self._stored, -(-self._stored // _MASKS_INSPECTED))
            self.mask_fill = choose_fill(mask_fill, (np.asarray(self._fetch(row)[1]) for row in spread))
        # Arrays of three axes may be images that torchvision has made (C, H, W).
        is_image = self._is_image or (inputs.ndim == 3 and len(inputs) <= MOST_INFERRED_CHANNELS)
        targets = None if target is None else target[None]
        self.no_steps = no_steps(inputs[None], targets, self.mask_fill, max_value, is_image)

    def __str__(self) -> str:
        return f"items of a {type(self._items).__name__}"

    def stored(self, index: int) -> Sample:
        return self._fetch(self.row_of(index), index)

    def all_targets(self) -> Array | None:
        return np.array([self.stored(index)[1] for index in range(len(self))]) if self._has_targets else None

    def read_alone(self, steps: Steps, walk: Pass, span: Span) -> RawBatch:
        order, first = walk.order(), self.no_steps.inputs
        inputs, target = self.stored(int(order.take(span)[0]))
        if first.is_image and inputs.ndim == 3 and len(inputs) == first.channels:
            steps = steps.for_shape(inputs.shape)
        return collate(steps, order, None, span, [inputs], [target])

    def read(self, steps: Steps, walk: Pass, span: Span, threads: int, allocate: Allocate | None) -> RawBatch:
        if span.size > 1 and threads > 1:
            return next(self.stream(steps, walk, [Run(span, 1, 0)], threads, allocate))
        order = walk.order()
        return collate(steps, order, allocate, span, *self.fetch_all(order.take(span)))

    def stream(
        self, steps: Steps, walk: Pass, runs: list[Run], threads: int, allocate: Allocate | None
    ) -> Iterator[RawBatch]:
        order = walk.order()
        return Prefetcher(self.fetch_all, partial(collate, steps, order, allocate), order, runs, threads)

    def fetch_all(self, indices: Indices, is_stopping: Callable[[], bool] = bool) -> Columns:
        rows = (indices if self.rows is None else self.rows[indices]).tolist()
        return self._fetch_rows(rows, indices, is_stopping)

    def _fetch(self, row: int, index: int | None = None) -> Sample:
        inputs, targets = self._fetch_rows([row], [row if index is None else index])
        return inputs[0], targets[0]

    def _fetch_rows(
        self, rows: list[int], indices: Indices | list[int], is_stopping: Callable[[], bool] = bool
    ) -> Columns:
        inputs: list[Array] = []
        targets: list[Array | None] = []
        try:
            fetch_items(
                self._items,
                rows,
                self._model,
                self._layout,
                _pixels,
                self._convert,
                is_stopping,
                inputs,
                targets,
            )
        except Exception as error:
            place = min(len(inputs), len(rows) - 1)  # A signal's handler may raise after the last item.
            name = _name(rows[place], indices[place])
            if isinstance(error, StopIteration):  # It would pass for the end of the epoch.
                raise RuntimeError(f"the source raised StopIteration for {name}") from error
            error.add_note(f"while fetching {name} of a {type(self._items).__name__}")
            raise
        return inputs, targets

    def _convert(self, item: Any, row: int) -> Sample:
        inputs, target = _split(item)
        is_first = self._has_targets is None
        if is_picture := _is_picture(inputs):
            array = _pixels(inputs)
        else:
            array = as_array(inputs, "the input")
            if is_first and self._layout is None:
                self._layout = _infer_layout(array)
            if self._layout is not None:
                array = planar(array[None], self._layout)[0]
        if is_first:
            self._is_image = is_picture or self._layout is not None
        if self._masks is None:
            if not is_first and (target is None) == self._has_targets:
                raise DataError(f"item {row} has {'no' if target is None else 'a'} target, unlike item 0")
            return array, None if target is None else as_array(target, "the target")
        if (target is None) == (self._masks is True):
            raise ValueError("pass masks=True for items that are (image, mask), or masks= for images alone")
        orientation = orientation_of(inputs) if is_picture else UPRIGHT
        mask = _mask(target if self._masks is True else self._masks[row], array.shape[1:], orientation)
        return array, as_masks(mask[None], (1, *array.shape))[0]


def _name(row: int, index: int) -> str:
    return f"item {row}" if index == row else f"item {row} (sample {index} of the subset)"


def _split(item: Any) -> tuple[Any, Any]:
    """An item's input and target. A list of plain numbers is one input."""
    is_pair = isinstance(item, tuple) or (
        isinstance(item, list) and len(item) == 2 and not isinstance(item[0], int | float)
    )
    if isinstance(item, Mapping) or (is_pair and len(item) not in (1, 2)):
        raise DataError(
            f"an item is a {type(item).__name__} of {len(item)} values, expected an input or an "
            "(input, target) pair; wrap the source so that __getitem__ returns one of those"
        )
    if not is_pair:
        return item, None
    return item[0], item[1] if len(item) == 2 else None


def _is_picture(value: Any) -> bool:
    pillow = sys.modules.get("PIL.Image")
    return pillow is not None and isinstance(value, pillow.Image)


def _pixels(picture: Any) -> Array:
    """A Pillow image as (C, H, W), with palettes and other colour spaces resolved to RGB."""
    orientation, mode = orientation_of(picture), picture.mode
    if mode[0] in "IF":
        return as_array(upright(picture, orientation), "the image")
    return upright(
        in_mode(picture, mode if mode in BYTE_MODES else "L" if mode == "1" else "RGB"), orientation
    )


def _mask(given: Any, size: tuple[int, ...], image_orientation: int) -> Array:
    """The mask of an image that has been turned upright, to `size`."""
    orientation = orientation_of(given) if _is_picture(given) else UPRIGHT
    mask = as_array(given, "the mask")
    if mask.dtype == np.bool_:  # Pillow stores True as 255.
        mask = mask.astype(np.uint8)
    if orientation == UPRIGHT and image_orientation != UPRIGHT:
        # It was drawn either on the stored pixels or on the upright ones, and only its shape can tell.
        mask = mask.squeeze() if mask.ndim > 2 else mask
        if upright(mask, image_orientation).shape[1:] == mask.shape:
            raise DataError(
                f"the image is turned by its EXIF tag (orientation {image_orientation}) and its mask is not, "
                "so they may not line up; return ImageOps.exif_transpose(image) if the mask is upright, "
                "or numpy.asarray(image) if it follows the stored pixels"
            )
        orientation = UPRIGHT if mask.shape == size else image_orientation
    return mask if orientation == UPRIGHT else upright(mask, orientation)


def _infer_layout(array: Array) -> str | None:
    """Arrays count as images only if they hold whole pixel levels and have one plausible layout."""
    layouts = plausible_layouts((1, *array.shape))
    return layouts[0] if array.dtype in (np.uint8, np.uint16) and len(layouts) == 1 else None
