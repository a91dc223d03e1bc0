"""Affine maps that are described without knowing the image's size."""

import math
from typing import Any, NamedTuple, final

import numpy as np
from numpy.typing import ArrayLike, NDArray

from typedtensor.core.errors import ShapeError
from typedtensor.image.arguments import Size, size_pair


class _Part(NamedTuple):
    # (3, 3) or (N, 3, 3), from source to output, with the origin at the centre of each.
    matrix: NDArray[np.float64]
    # None for pixels; otherwise the coordinates run from -1 to 1, and this is their `align_corners`.
    align_corners: bool | None = None

    def in_pixels(self, source: tuple[int, int], output: tuple[int, int]) -> NDArray[np.float64]:
        if self.align_corners is None:
            return self.matrix
        return self.matrix * self._half_sides(output)[:, None] / self._half_sides(source)

    def _half_sides(self, size: tuple[int, int]) -> NDArray[np.float64]:
        # With aligned corners a single pixel has no extent, and any small one gives the same picture.
        height, width = (max(side - bool(self.align_corners), 1e-6) for side in size)
        return np.array([width / 2, height / 2, 1])


@final
class Affine:
    """A map from source to output, x right and y down, that acts about the centre of the image.

    Each number may be an array with one value for each image of a batch.
    """

    __slots__ = ("_parts",)

    def __init__(self) -> None:
        """The identity."""
        self._parts: tuple[_Part, ...] = ()

    @staticmethod
    def translation(x: ArrayLike = 0.0, y: ArrayLike = 0.0) -> "Affine":
        """Moves the picture `x` pixels right and `y` down."""
        x, y = _per_image("translation", x, y)
        return _from_entries(1, 0, x, 0, 1, y)

    @staticmethod
    def scale(x: ArrayLike, y: ArrayLike | None = None) -> "Affine":
        """Enlarges by a factor above 1. A negative one flips; `y` is `x` unless given."""
        x, y = _per_image("scale", x, x if y is None else y)
        return _from_entries(x, 0, 0, 0, y, 0)

    @staticmethod
    def rotation(degrees: ArrayLike) -> "Affine":
        """Turns the picture anticlockwise."""
        sine, cosine = _sine_and_cosine(*_per_image("rotation", degrees))
        return _from_entries(cosine, sine, 0, -sine, cosine, 0)

    @staticmethod
    def shear(x: ArrayLike = 0.0, y: ArrayLike = 0.0) -> "Affine":
        """Leans the top `x` degrees to the right, then lifts the right side by `y`, as torchvision does."""
        slopes = []
        for degrees in _per_image("shear", x, y):
            sine, cosine = _sine_and_cosine(degrees)
            if not cosine.all():
                raise ValueError(f"Affine.shear: {degrees} degrees would flatten the picture")
            slopes.append(sine / cosine)
        return _from_entries(1, -slopes[0], 0, -slopes[1], 1 + slopes[0] * slopes[1], 0)

    @staticmethod
    def from_normalized(theta: ArrayLike, *, align_corners: bool) -> "Affine":
        """From the output-to-source matrices of torch's `affine_grid`, (2, 3) or (N, 2, 3)."""
        rows = _finite("from_normalized", theta)
        if rows.ndim not in (2, 3) or rows.shape[-2:] != (2, 3):
            raise ShapeError(f"Affine.from_normalized: theta is {rows.shape}, expected (2, 3) or (N, 2, 3)")
        square = np.concatenate([rows, np.broadcast_to([0.0, 0, 1], (*rows.shape[:-2], 1, 3))], axis=-2)
        try:
            return _from_parts(_Part(np.linalg.inv(square).astype(np.float64), bool(align_corners)))
        except np.linalg.LinAlgError:
            raise ValueError("Affine.from_normalized: theta is singular, so it has no inverse") from None

    def then(self, other: "Affine") -> "Affine":
        """This map followed by `other`, in one resampling."""
        if not isinstance(other, Affine):
            raise TypeError(f"Affine.then: got {type(other).__name__}, expected an Affine")
        counts = {len(part.matrix) for part in self._parts + other._parts if part.matrix.ndim == 3}
        if len(counts - {1}) > 1:
            raise ShapeError(f"Affine.then: the maps are for batches of different sizes, {sorted(counts)}")
        return _from_parts(*self._parts, *other._parts)

    def matrix(self, size: Size, output_size: Size | None = None) -> NDArray[np.float64]:
        """The map in pixel indices, (2, 3) or (N, 2, 3), as `cv2.warpAffine` takes it.

        The centre of a source of `size` corresponds to the centre of the output.
        """
        source = size_pair("Affine.matrix", size)
        output = source if output_size is None else size_pair("Affine.matrix", output_size)
        total = np.array([[1, 0, (1 - source[1]) / 2], [0, 1, (1 - source[0]) / 2], [0, 0, 1]])
        for number, part in enumerate(self._parts, 1):
            total = part.in_pixels(source, output if number == len(self._parts) else source) @ total
        total[..., :2, 2] += (output[1] - 1) / 2, (output[0] - 1) / 2
        return total[..., :2, :]

    def __repr__(self) -> str:
        return f"Affine({', then '.join(str(part.matrix[..., :2, :].tolist()) for part in self._parts)})"


def _from_parts(*parts: _Part) -> Affine:
    affine = Affine()
    affine._parts = parts
    return affine


def _finite(owner: str, values: ArrayLike) -> NDArray[np.float64]:
    array = np.asarray(values)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"Affine.{owner}: got {values!r}, expected numbers")
    if not np.isfinite(array).all():
        raise ValueError(f"Affine.{owner}: got {values!r}, expected finite numbers")
    return array.astype(np.float64)


def _per_image(owner: str, *settings: ArrayLike) -> list[NDArray[np.float64]]:
    arrays = [_finite(owner, setting) for setting in settings]
    if max(array.ndim for array in arrays) > 1 or len({array.size for array in arrays} - {1}) > 1:
        shapes = " and ".join(str(array.shape) for array in arrays)
        raise ShapeError(f"Affine.{owner}: got shapes {shapes}, expected a number or one for each image")
    return arrays


def _from_entries(*entries: ArrayLike) -> Affine:
    columns = np.broadcast_arrays(*entries, 0.0, 0.0, 1.0)
    return _from_parts(_Part(np.stack(columns, axis=-1).reshape(*columns[0].shape, 3, 3)))


def _sine_and_cosine(degrees: NDArray[np.float64]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Exact at quarter turns."""
    angle = degrees % 360
    sine, cosine = np.sin(angle * (math.pi / 180)), np.cos(angle * (math.pi / 180))
    is_quarter = angle % 90 == 0
    return np.where(is_quarter, np.rint(sine), sine), np.where(is_quarter, np.rint(cosine), cosine)
