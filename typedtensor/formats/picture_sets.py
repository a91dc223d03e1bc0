"""Many pictures as one set of images: decoded on threads at once, or each when it is asked for."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.typing import NDArray

from typedtensor.core.cpus import default_threads
from typedtensor.core.errors import DataError
from typedtensor.data.progress import progress
from typedtensor.formats import pictures
from typedtensor.formats.pictures import Picture
from typedtensor.formats.samples import Options, Samples

MAX_EAGER_BYTES = 512 << 20
_PICTURES_PER_JOB = 8
# Up to this many pixels, the time goes to Pillow's Python code, and threads only fight over the GIL.
_SMALL_PICTURE = 64 * 64


class SizesDiffer(DataError):
    """The pictures need `size=`."""


class _Decoded:
    """Pictures that must all come out in the size of the first."""

    def __init__(
        self, count: int, fetch: Callable[[int], Picture], channels: int, size: tuple[int, int] | None
    ):
        self._count, self._fetch, self._channels, self._size = count, fetch, channels, size
        first = fetch(0)
        self._first_name = str(first.name)
        self.shape = pictures.decode(first, channels, size).shape
        some = map(fetch, range(min(count, _PICTURES_PER_JOB)))
        self.gains_from_threads = any(pictures.count_pixels(picture) > _SMALL_PICTURE for picture in some)

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: int) -> NDArray[np.uint8]:
        picture = self._fetch(index)
        pixels = pictures.decode(picture, self._channels, self._size)
        if pixels.shape != self.shape:
            raise SizesDiffer(
                f"the pictures differ in size: {self._first_name} is {self.shape[1:]} and {picture.name} is "
                f"{pixels.shape[1:]}; pass size= to resize and crop them all"
            )
        return pixels


def read_pictures(
    count: int, fetch: Callable[[int], Picture], of_all_splits: Iterable[Picture], options: Options
) -> Samples:
    """Unlabelled samples. They have one channel only if every picture of every split is grey."""
    channels = options.channels or (1 if all(map(pictures.is_grey, of_all_splits)) else 3)
    decoded = _Decoded(count, fetch, channels, options.size)
    lazy = count * np.prod(decoded.shape) > MAX_EAGER_BYTES if options.lazy is None else options.lazy
    return Samples(decoded if lazy else _decode_all(decoded))


def _decode_all(decoded: _Decoded) -> NDArray[np.uint8]:
    images = np.empty((len(decoded), *decoded.shape), np.uint8)

    def decode_from(start: int) -> int:
        stop = min(start + _PICTURES_PER_JOB, len(images))
        for index in range(start, stop):
            images[index] = decoded[index]
        return stop - start

    threads = default_threads() if decoded.gains_from_threads else 1
    # Leaving `map` early, on an error or Ctrl-C, cancels the jobs that have not started.
    with ThreadPoolExecutor(threads) as pool, progress(len(images), "decoding", "image") as bar:
        for done in pool.map(decode_from, range(0, len(images), _PICTURES_PER_JOB)):
            bar.update(done)
    return images
