"""What CSV and Parquet share: which columns are pixels and labels, and what their values may be."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from typedtensor.core.errors import DataError
from typedtensor.formats import limits
from typedtensor.formats.samples import NO_LABEL, Options, Samples, as_samples, number_names

_LABEL_NAMES = ("label", "labels", "fine_label", "class", "target", "category", "digit", "y")
_ROW_NAMES = re.compile(r"|id|index|image_?id|row|unnamed: 0(\.\d)?|__index_level_0__")
# "1,000" is left out, since it may be one or a thousand.
_NUMBER = re.compile(
    r"[-+]?(?![1-9]\d{0,2},\d{3}$)(\d+([.,]\d*)?|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE | re.ASCII
)
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null"}


class Columns(NamedTuple):
    """Positions in a row, with the pixels in image order."""

    pixels: list[int]
    label: int | None
    shape: tuple[int, ...]


def is_label_name(name: str) -> bool:
    return name.strip().lower() in _LABEL_NAMES


def check_width(width: int, source: object) -> None:
    if width > limits.MAX_COLUMNS:
        raise DataError(f"{source} has {width:,} columns, over the limit of {limits.MAX_COLUMNS:,}")


def find_label(names: Sequence[str], column: str | int | None, source: object) -> int | None:
    """The position of `column`, or else of the column that is named as labels are."""
    if isinstance(column, int):
        if not -len(names) <= column < len(names):
            raise DataError(f"{source} has {len(names)} columns, so label_column={column} is not one of them")
        return column % len(names)
    spelled = [name.strip().lower() for name in names]
    for wanted in _LABEL_NAMES if column is None else [column.strip().lower()]:
        if spelled.count(wanted) > 1:
            raise DataError(
                f"{source} has several columns named {wanted!r}; pass a position as label_column="
            )
        if wanted in spelled:
            return spelled.index(wanted)
    if column is not None:
        raise DataError(
            f"{source} has no column {column!r}; label_column= takes a name or a position (0, -1)"
        )
    return None


def plan_named(names: Sequence[str], options: Options, source: object) -> Columns:
    """Pixels are the family of numbered names (pixel0, pixel1, ...), wherever they stand."""
    label = find_label(names, options.label_column, source)
    spelled = {at: name.strip().lower() for at, name in enumerate(names) if at != label}
    pixels = [at for at, name in spelled.items() if not _ROW_NAMES.fullmatch(name)]
    families = {at: re.sub(r"\d+", "#", spelled[at]) for at in pixels}
    family, members = Counter(families.values()).most_common(1)[0] if pixels else ("", 0)
    if "#" in family and 2 * members > len(pixels):
        others = [names[at] for at in pixels if families[at] != family]
        if others and label is None:
            raise DataError(
                f"{source} has the columns {others[:10]} beside its pixels; name one as label_column="
            )
        pixels = [at for at in pixels if families[at] == family]
        if family.count("#") == 1:
            pixels.sort(key=lambda at: _number_order(spelled[at]))
    if repeated := [name for name, count in Counter(spelled[at] for at in pixels).items() if count > 1]:
        raise DataError(f"{source} has several columns named {repeated[0]!r}")
    return Columns(pixels, label, _image_shape(len(pixels), label, options, source))


def _number_order(name: str) -> tuple[int, str]:
    digits = re.sub(r"\D", "", name).lstrip("0")
    return len(digits), digits


def plan_unnamed(positions: list[int], options: Options, source: object) -> Columns:
    """Without a header, only `label_column=` can say where the label is."""
    found = find_label([""] * len(positions), options.label_column, source)
    label = None if found is None else positions[found]
    pixels = [at for at in positions if at != label]
    return Columns(pixels, label, _image_shape(len(pixels), label, options, source))


def _image_shape(count: int, label: int | None, options: Options, source: object) -> tuple[int, ...]:
    def fits(count: int) -> bool:
        return count == (math.prod(options.shape) if options.shape else math.isqrt(count) ** 2) and count > 0

    if fits(count):
        return options.shape or (math.isqrt(count),) * 2
    if label is None and count and fits(count - 1):
        raise DataError(
            f"{source} has {count} columns, one more than an image, and no header says which is the label; "
            "pass label_column=0 if it is the first, or label_column=-1 if it is the last"
        )
    problem = f"do not fill shape={options.shape}" if options.shape else "are not a square grey image"
    raise DataError(
        f"{source} has {count} pixel columns, which {problem}; if none is missing or extra, pass shape= as "
        "(height, width), (channels, height, width) or (height, width, channels)"
    )


def first_bad_pixel(values: NDArray[Any]) -> tuple[int, ...] | None:
    """Where the first value is that is not a whole number in 0..255."""
    bad = ~((values >= 0) & (values <= 255) & (values == np.floor(values)))
    return tuple(map(int, np.unravel_index(bad.argmax(), bad.shape))) if bad.any() else None


def bad_pixel(place: str, cell: object) -> DataError:
    found = "is empty" if cell is None or cell == "" else f"holds {repr(cell)[:40]}"
    return DataError(f"{place}: the cell {found}; a pixel must be a whole number in 0..255")


def read_labels(
    cells: Sequence[str],
    place: Callable[[int], str],
    classes: Sequence[str] | None,
    of_other_splits: Callable[[], Iterable[str]],
    source: object,
) -> tuple[NDArray[np.int64] | None, tuple[str, ...] | None]:
    """Targets and class names from cells that hold either class numbers or names."""
    cells = list(map(_composed, cells))
    classes = None if classes is None else list(map(_composed, classes))
    numbers = {cell: as_number(cell) for cell in dict.fromkeys(cells)}

    def refusal(cell: str, problem: str) -> DataError:
        return DataError(f"{place(cells.index(cell))}: the label {cell[:40]!r} {problem}")

    for cell in numbers:
        if cell.lower() in _MISSING and cell not in (classes or ()):
            raise refusal(cell, "is empty or missing; fill it in, or remove the row")
    if names := [cell for cell, number in numbers.items() if number is None]:
        if classes is None and len(names) < len(numbers):
            raise refusal(
                names[0], "is text, and others are numbers; if all are names, list them as classes="
            )
        if classes is None:
            classes = sorted({*names, *map(_composed, of_other_splits())})
            for twin, other in _near_twins(classes):
                cell, other = (twin, other) if twin in numbers else (other, twin)
                if cell in numbers:
                    raise refusal(
                        cell, f"is nearly {other[:40]!r}; spell them alike, or list all as classes="
                    )
        return number_names(cells, classes, source), tuple(classes)
    for cell, number in numbers.items():
        if number is None or not NO_LABEL <= number < 1 << 53 or number % 1:
            raise refusal(cell, "is not a class number")
    return _without_absent(np.array([numbers[cell] for cell in cells], np.int64)), None


def _composed(text: str) -> str:
    """Some systems write an accent as a character of its own."""
    return unicodedata.normalize("NFC", text)


def _near_twins(names: Iterable[str]) -> Iterator[tuple[str, str]]:
    """A stray "Cat" or "cat." among "cat" would become a class, and shift the later ones. "A" is not "a"."""
    first_spellings: dict[str, str] = {}
    for name in names:
        plain = " ".join(unicodedata.normalize("NFKC", name).rstrip(".").split())
        first = first_spellings.setdefault(plain.casefold() if len(plain) > 1 else plain, name)
        if first != name:
            yield name, first


def _without_absent(labels: NDArray[np.int64]) -> NDArray[np.int64] | None:
    """Test sets whose answers are secret label every image -1."""
    return None if (labels == NO_LABEL).all() else labels


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def as_number(cell: str) -> float | None:
    """A cell's value, written with a decimal point or a decimal comma."""
    return float(cell.replace(",", ".")) if is_number(cell) else None


def as_images(rows: NDArray[np.uint8], columns: Columns, options: Options, source: object) -> Samples:
    return as_samples(rows, source, options._replace(shape=columns.shape))
