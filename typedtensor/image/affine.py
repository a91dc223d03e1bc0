"""Affine maps that are described without knowing the image's size."""

import math
from typing import Any, NamedTuple, TypeAlias, final

import numpy as np
from numpy.typing import ArrayLike, NDArray

from typedtensor.core.errors import ShapeError
from typedtensor.image.arguments import Size, size_pair

# A float, or an array with one for each image. Single numbers stay floats, which is ten times as fast.
_Entry: TypeAlias = Any
# The two rows of a matrix from source to output.
_Entries: TypeAlias = tuple[_Entry, _Entry, _Entry, _Entry, _Entry, _Entry]


class _Part(NamedTuple):
    # With the origin at the centres of the source and the output.
    entries: _Entries
    # None for pixels; otherwise the coordinates run from -1 to 1, and this is their `align_corners`.
    align_corners: bool | None = None

    def in_pixels(self, source: tuple[int, ...], output: tuple[int, ...]) -> _Entries:
        if self.align_corners is None:
            return self.entries
        # With aligned corners a single pixel has no extent, and any small one gives the same picture.
        height, width, new_height, new_width = (
            max(side - self.align_corners, 1e-6) for side in source + output
        )
        normalizing, stretching = (
            (2 / width, 0, 0, 0, 2 / height, 0),
            (new_width / 2, 0, 0, 0, new_height / 2, 0),
        )
        return _chain(_chain(normalizing, self.entries), stretching)


_IDENTITY = _Part((1, 0, 0, 0, 1, 0))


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
            if not np.all(cosine):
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
            inverse = np.linalg.inv(square)[..., :2, :]
        except np.linalg.LinAlgError:
            raise ValueError("Affine.from_normalized: theta is singular, so it has no inverse") from None
        xx, xy, x, yx, yy, y = inverse.reshape(*rows.shape[:-2], 6).T
        return _from_parts(_Part((xx, xy, x, yx, yy, y), bool(align_corners)))

    def then(self, other: "Affine") -> "Affine":
        """This map followed by `other`, in one resampling."""
        if not isinstance(other, Affine):
            raise TypeError(f"Affine.then: got {type(other).__name__}, expected an Affine")
        counts = {
            len(entry) for part in self._parts + other._parts for entry in part.entries if _is_array(entry)
        }
        if len(counts - {1}) > 1:
            raise ShapeError(f"Affine.then: the maps are for batches of different sizes, {sorted(counts)}")
        return _from_parts(*self._parts, *other._parts)

    def matrix(self, size: Size, output_size: Size | None = None) -> NDArray[np.float64]:
        """The map in pixel indices, (2, 3) or (N, 2, 3), as `cv2.warpAffine` takes it.

        The centre of a source of `size` corresponds to the centre of the output.
        """
        source = size_pair("Affine.matrix", size)
        return matrix_between(
            self, source, source if output_size is None else size_pair("Affine.matrix", output_size)
        )

    def __repr__(self) -> str:
        return f"Affine({', then '.join(str(_as_matrix(part.entries).tolist()) for part in self._parts)})"


def matrix_between(affine: Affine, source: tuple[int, ...], output: tuple[int, ...]) -> NDArray[np.float64]:
    """`Affine.matrix`, for sizes that are known to be sound."""
    parts = affine._parts or (_IDENTITY,)
    total = parts[-1].in_pixels(source, output)
    for part in parts[-2::-1]:
        total = _chain(part.in_pixels(source, source), total)
    xx, xy, x, yx, yy, y = total
    middle_x, middle_y = (source[1] - 1) / 2, (source[0] - 1) / 2
    x = x + (output[1] - 1) / 2 - (xx * middle_x + xy * middle_y)
    y = y + (output[0] - 1) / 2 - (yx * middle_x + yy * middle_y)
    return _as_matrix((xx, xy, x, yx, yy, y))


def _is_array(entry: _Entry) -> bool:
    return type(entry) is np.ndarray


def _chain(first: _Entries, second: _Entries) -> _Entries:
    xx, xy, x, yx, yy, y = first
    a, b, c, d, e, f = second
    return (
        a * xx + b * yx,
        a * xy + b * yy,
        a * x + b * y + c,
        d * xx + e * yx,
        d * xy + e * yy,
        d * x + e * y + f,
    )


def _as_matrix(entries: _Entries) -> NDArray[np.float64]:
    if np.ndarray not in map(type, entries):
        return np.array(entries, np.float64).reshape(2, 3)
    return np.stack(np.broadcast_arrays(*entries), axis=-1, dtype=np.float64).reshape(-1, 2, 3)


def _from_parts(*parts: _Part) -> Affine:
    affine = Affine.__new__(Affine)
    affine._parts = parts
    return affine


def _finite(owner: str, values: ArrayLike) -> NDArray[np.float64]:
    array = np.asarray(values)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"Affine.{owner}: got {values!r}, expected numbers")
    if not np.isfinite(array).all():
        raise ValueError(f"Affine.{owner}: got {values!r}, expected finite numbers")
    return array.astype(np.float64)


def _per_image(owner: str, *settings: ArrayLike) -> list[_Entry]:
    for setting in settings:
        if type(setting) not in (int, float) or not abs(setting) < 1e300:  # type: ignore[arg-type]
            break
    else:
        return list(settings)
    arrays = [_finite(owner, setting) for setting in settings]
    if max(array.ndim for array in arrays) > 1 or len({array.size for array in arrays} - {1}) > 1:
        shapes = " and ".join(str(array.shape) for array in arrays)
        raise ShapeError(f"Affine.{owner}: got shapes {shapes}, expected a number or one for each image")
    return [array if array.ndim else float(array) for array in arrays]


def _from_entries(*entries: *_Entries) -> Affine:
    return _from_parts(_Part(entries))


def _sine_and_cosine(degrees: _Entry) -> tuple[_Entry, _Entry]:
    """Exact at quarter turns."""
    library: Any = np if _is_array(degrees) else math
    angle = degrees % 360
    radians = library.radians(angle)
    return library.sin(radians) * (angle % 180 != 0), library.cos(radians) * (angle % 180 != 90)
