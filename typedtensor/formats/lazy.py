"""A dataset of pictures that are decoded for each batch, and whose labels are known without decoding."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from typedtensor.data.dataset import Dataset, from_source
from typedtensor.data.items import ItemSource
from typedtensor.data.plan import Run
from typedtensor.data.sources import Pass, RawBatch
from typedtensor.formats.samples import LazyImages
from typedtensor.transforms.steps import Allocate, Steps


class _Pairs:
    def __init__(self, images: LazyImages, targets: NDArray[Any] | None) -> None:
        self._images, self._targets = images, targets

    def __len__(self) -> int:
        return len(self._images)

    def __getitem__(self, index: int) -> tuple[NDArray[np.uint8], Any]:
        return self._images[index], None if self._targets is None else self._targets[index]


class _PictureSource(ItemSource):
    def __init__(
        self, images: LazyImages, targets: NDArray[Any] | None, mask_fill: int | None, max_value: float | None
    ) -> None:
        super().__init__(_Pairs(images, targets), "NCHW", None, mask_fill, max_value)
        self._targets, self._threaded = targets, images.gains_from_threads

    def __str__(self) -> str:
        return "pictures, decoded as they are read"

    def stream(
        self, steps: Steps, walk: Pass, runs: list[Run], threads: int, allocate: Allocate | None
    ) -> Iterator[RawBatch]:
        return super().stream(steps, walk, runs, threads if self._threaded else 1, allocate)

    def all_targets(self) -> NDArray[Any] | None:
        return self._targets if self._targets is None or self.rows is None else self._targets[self.rows]


def lazy_dataset(
    images: LazyImages, targets: NDArray[Any] | None, classes: tuple[str, ...] | None
) -> Dataset[Any, Any]:
    return from_source(partial(_PictureSource, images, targets), classes=classes)
