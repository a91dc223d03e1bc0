"""Parquet files: Hugging Face's column of encoded pictures, or one column for each pixel."""

import json
import re
import threading
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np

from typedtensor.core.errors import DataError
from typedtensor.core.extras import require
from typedtensor.formats import limits, splits, tables
from typedtensor.formats.files import File, cut_short, naming_damage, read_head, too_large
from typedtensor.formats.picture_sets import read_pictures
from typedtensor.formats.pictures import Picture
from typedtensor.formats.samples import Options, Samples

MAGIC = b"PAR1"
_SHARD = re.compile(r"-(?P<number>\d{1,9})-of-(?P<total>\d{1,9})\b")
_PURPOSE = "reading Parquet"
_GROUPS_KEPT = 2  # threads that read in order are seldom more than one row group apart


def claims(name: str) -> bool:
    return name.lower().endswith(".parquet")


class _Shard:
    """One file. It is opened for each read, so that a set of thousands holds no descriptors."""

    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        parquet = require("pyarrow.parquet", _PURPOSE)
        if not read_head(path).startswith(MAGIC):
            raise DataError(f"{path} is not a Parquet file")
        with open(path, "rb") as file:
            file.seek(-len(MAGIC), 2)
            if file.read() != MAGIC:
                raise cut_short(path, "the index at the end of a Parquet file is missing")
        with naming_damage(path), parquet.ParquetFile(path) as opened:
            self.schema, self._metadata = opened.schema_arrow, opened.metadata
            self.names: list[str] = self.schema.names
            groups = [self._metadata.row_group(at) for at in range(opened.num_row_groups)]
        tables.check_width(len(self.names), path)
        self.group_rows: list[int] = [group.num_rows for group in groups]
        if min(self.group_rows, default=0) < 0:
            raise DataError(f"{path} is damaged: it claims a negative number of rows")
        # A run of equal values takes a few bytes however long it is, so rows count as well as bytes.
        claimed = max([8 * sum(self.group_rows), sum(self.group_rows) * len(self.names)])
        if max([claimed, *(group.total_byte_size for group in groups)]) > limits.MAX_UNPACKED_BYTES:
            raise too_large(path, limits.MAX_UNPACKED_BYTES)

    def read(self, group: int, columns: Sequence[str]) -> Any:
        parquet = require("pyarrow.parquet", _PURPOSE)
        with naming_damage(self.path), parquet.ParquetFile(self.path, metadata=self._metadata) as opened:
            table = opened.read_row_group(group, columns).select(columns)
            table.validate(full=True)
        if len(table) != self.group_rows[group]:
            raise DataError(f"{self.path} is damaged: it holds other rows than its index claims")
        return table

    def cells(self, column: str) -> list[str]:
        """A column as text, which is how labels of every type are judged."""
        values = (self.read(group, [column])[0].to_pylist() for group in range(len(self.group_rows)))
        with naming_damage(self.path):
            return [_as_cell(value) for part in values for value in part]

    def class_names(self) -> dict[str, tuple[str, ...]]:
        """For each column that Hugging Face's metadata declares a ClassLabel."""
        with naming_damage(self.path):
            described = json.loads((self.schema.metadata or {}).get(b"huggingface", b"{}"))
            return {
                column: tuple(map(str, feature["names"]))
                for column, feature in (described.get("info", {}).get("features") or {}).items()
                if isinstance(feature, dict) and feature.get("_type") == "ClassLabel" and feature.get("names")
            }


def _as_cell(value: object) -> str:
    return "" if value is None else str(int(value) if isinstance(value, bool) else value).strip()


class _PictureColumn:
    """Encoded pictures by row, read a row group at a time."""

    def __init__(self, shards: Sequence[_Shard], column: str) -> None:
        self._shards, self._column = shards, column
        self._groups = [
            (shard, group, first_row)
            for shard in shards
            for group, first_row in enumerate([0, *accumulate(shard.group_rows)][:-1])
        ]
        self._starts = [0, *accumulate(rows for shard in shards for rows in shard.group_rows)]
        self._kept: dict[int, Any] = {}
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return _PictureColumn, (self._shards, self._column)

    def __len__(self) -> int:
        return self._starts[-1]

    def __iter__(self) -> Iterator[Picture]:
        return map(self, range(len(self)))

    def __call__(self, index: int) -> Picture:
        at = bisect_right(self._starts, index) - 1
        shard, group, first_row = self._groups[at]
        with self._lock:
            if at not in self._kept:
                if len(self._kept) == _GROUPS_KEPT:
                    del self._kept[next(iter(self._kept))]
                self._kept[at] = shard.read(group, [self._column])[0]
            cell = self._kept[at][index - self._starts[at]]
        name = f"{shard.path}, row {first_row + index - self._starts[at] + 1}"
        with naming_damage(name):
            value = cell.as_py()
        content = value.get("bytes") if isinstance(value, dict) else value
        if not isinstance(content, bytes):
            raise DataError(
                f"{name} holds no picture; Parquet files that only point to pictures are not read"
            )
        return Picture(name, content)


def read_set(source: object, files: Sequence[File], options: Options) -> Samples:
    """All shards of one split of a folder."""
    by_split: dict[str, list[Path]] = {}
    for file in files:
        if isinstance(file, Path) and claims(file.name):
            split = splits.split_within(file.name) or splits.split_named(file.parent.name)
            by_split.setdefault(split, []).append(file)
    paths = sorted(splits.choose(by_split, options.split, source), key=lambda path: _natural_order(path.name))
    numbered = [match for path in paths if (match := _SHARD.search(path.name))]
    if numbered and {int(match["total"]) for match in numbered} != {len(numbered)}:
        raise DataError(
            f"{source} holds {len(numbered)} shards of this split, but {paths[0].name} is one of "
            f"{int(numbered[0]['total'])}; download the rest, or give the path of one shard"
        )
    return _read(
        paths, [path for members in by_split.values() for path in members if path not in paths], options
    )


def _natural_order(name: str) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)


def read_file(file: File, neighbours: Sequence[File], options: Options) -> Samples:
    assert isinstance(file, Path)
    split = splits.split_within(file.name) or splits.split_named(file.parent.name)
    return _read([splits.choose({split: file}, options.split, file)], [], options)


def _read(paths: Sequence[Path], other_splits: Sequence[Path], options: Options) -> Samples:
    first, *others = shards = [_Shard(path) for path in paths]
    declared = first.class_names()
    for shard in others:
        if shard.names != first.names or shard.class_names() != declared:
            raise DataError(f"{shard.path} and {first.path} differ in their columns or class names")
    if not any(rows for shard in shards for rows in shard.group_rows):
        raise DataError(f"{first.path} has no rows")

    label = tables.find_label(first.names, options.label_column, first.path)
    if label is None and len(declared) == 1 and set(declared) <= set(first.names):
        label = first.names.index(next(iter(declared)))
    if column := _picture_column(first):
        pictures = _PictureColumn(shards, column)
        everywhere = (picture for path in [*paths, *other_splits] for picture in _pictures_of(path, column))
        samples = read_pictures(len(pictures), pictures, everywhere, options)
    else:
        samples = _read_pixel_columns(shards, options._replace(label_column=label))
    if label is None:
        return samples

    name = first.names[label]

    def labels_of_other_splits() -> Iterator[str]:
        for shard in map(_Shard, other_splits):
            yield from filter(None, shard.cells(name) if name in shard.names else ())

    cells = [cell for shard in shards for cell in shard.cells(name)]
    targets, classes = tables.read_labels(
        cells,
        lambda row: f"{_place(shards, row)}, column {name!r}",
        options.classes,
        labels_of_other_splits,
        first.path,
    )
    return samples._replace(targets=targets, classes=classes or declared.get(name))


def _pictures_of(path: Path, column: str) -> Iterator[Picture]:
    shard = _Shard(path)
    return iter(_PictureColumn([shard] if column in shard.names else [], column))


def _place(shards: Sequence[_Shard], row: int) -> str:
    for shard in shards:
        if row < sum(shard.group_rows):
            break
        row -= sum(shard.group_rows)
    return f"{shard.path}, row {row + 1}"


def _picture_column(shard: _Shard) -> str | None:
    types = require("pyarrow", _PURPOSE).types
    with naming_damage(shard.path):
        found: list[str] = [
            field.name
            for field in shard.schema
            if types.is_binary(field.type)
            or types.is_large_binary(field.type)
            or (types.is_struct(field.type) and field.type.get_field_index("bytes") >= 0)
        ]
    found = [name for name in found if name.lower() in ("image", "img")] or found
    if len(found) > 1:
        raise DataError(f"{shard.path} has several columns of pictures, {found}; name one of them 'image'")
    return found[0] if found else None


def _read_pixel_columns(shards: Sequence[_Shard], options: Options) -> Samples:
    types, first = require("pyarrow", _PURPOSE).types, shards[0]
    columns = tables.plan_named(first.names, options, first.path)
    names = [first.names[at] for at in columns.pixels]
    pixels = bytearray()
    for shard in shards:
        for field in map(shard.schema.field, columns.pixels):
            if not types.is_integer(field.type) and not types.is_floating(field.type):
                raise DataError(
                    f"{shard.path} has no pictures, and column {field.name!r} is {field.type}, not pixels"
                )
        for group in range(len(shard.group_rows)):
            table, start = shard.read(group, names), len(pixels) // len(names)
            rows = np.empty((len(names), len(table)), np.uint8)
            for at, column in enumerate(table.columns):
                values = column.to_numpy()  # empty cells arrive as NaN
                if bad := tables.first_bad_pixel(values):
                    place = f"{_place(shards, start + bad[0])}, column {names[at]!r}"
                    raise tables.bad_pixel(place, column[bad[0]].as_py())
                rows[at] = values
            pixels += rows.T.tobytes()
    return tables.as_images(
        np.frombuffer(pixels, np.uint8).reshape(-1, len(names)), columns, options, first.path
    )
