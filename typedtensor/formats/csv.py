"""CSV files with one image in each row.

pyarrow parses blocks of lines on threads. A block that it cannot take as clean pixels is read again
line by line, which either copes with its padding or says exactly which cell is wrong.
"""

import io
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import lru_cache
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from typedtensor.core.cpus import default_threads
from typedtensor.core.errors import DataError
from typedtensor.core.extras import require
from typedtensor.data.progress import progress
from typedtensor.formats import limits, splits, tables
from typedtensor.formats.csv_layout import LINES_TO_JUDGE, Layout, find_layout, split_line
from typedtensor.formats.files import File, Reader, plain_name, reading
from typedtensor.formats.samples import Options, Samples

_BLOCK = 2 << 20  # characters; pyarrow's cost for each column of each block makes small blocks slow


class _Rows(NamedTuple):
    pixels: NDArray[np.uint8]
    labels: list[str]
    numbers: Sequence[int]  # of the lines, from 1, as a spreadsheet or an editor shows them


class _Unpacked(io.RawIOBase):
    """A `Reader` as the stream that `io` builds on."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        content = self._reader.read(len(buffer))
        buffer[: len(content)] = content
        return len(content)


def claims(name: str) -> bool:
    return plain_name(name).endswith((".csv", ".tsv"))


def _by_split(files: Sequence[File]) -> dict[str, list[File]]:
    found: dict[str, list[File]] = {}
    for file in files:
        if claims(file.name):
            found.setdefault(splits.split_within(file.name), []).append(file)
    # Kaggle's sample_submission.csv lies beside train.csv and test.csv.
    return {split: members for split, members in found.items() if split} or found


def read_set(source: object, files: Sequence[File], options: Options) -> Samples:
    """One split of a folder."""
    file, *others = splits.choose(_by_split(files), options.split, source)
    if others:
        raise DataError(f"{source} holds {file.name} and {others[0].name}; give the path of one")
    return read_file(file, files, options)


def read_file(file: File, neighbours: Sequence[File], options: Options) -> Samples:
    split = splits.split_within(file.name)
    splits.choose({split: file}, options.split, file)
    layout, rows = _read_rows(file, options)
    samples = tables.as_images(rows.pixels, layout.columns, options, file)
    if (label := layout.columns.label) is None:
        return samples

    def labels_of_other_splits() -> Iterator[str]:
        for other in neighbours if split else ():
            if other.name != file.name and _without_split(other.name) == _without_split(file.name):
                yield from _read_rows(other, options)[1].labels

    def place(row: int) -> str:
        return f"{file}, row {rows.numbers[row]}, {layout.describe(label)}"

    targets, classes = tables.read_labels(rows.labels, place, options.classes, labels_of_other_splits, file)
    return samples._replace(targets=targets, classes=classes)


def _without_split(name: str) -> list[str]:
    return ["*" if splits.split_named(word) else word for word in splits.words(plain_name(name))]


def _read_rows(file: File, options: Options) -> tuple[Layout, _Rows]:
    require("pyarrow", "reading CSV")
    pixels, labels, numbers = bytearray(), [], list[int]()
    with reading(file) as reader, progress(None, f"reading {file.name}", "row") as bar:
        blocks = _blocks(reader, options.encoding or "utf-8-sig")
        first = next(blocks, "")
        if first.count("\n") < LINES_TO_JUDGE:  # the header of a wide table may fill a block
            first += next(blocks, "")
        layout = find_layout(first, options, file)
        first = first.split("\n", layout.preamble)[-1]
        for rows in _parse_on_threads(chain([first], blocks), layout, file):
            # It grows in place, where joining at the end would double the memory.
            pixels += rows.pixels.tobytes()
            labels += rows.labels
            numbers += rows.numbers
            bar.update(len(rows.pixels))
    if not numbers:
        raise DataError(f"{file} has a header and no rows")
    return layout, _Rows(np.frombuffer(pixels, np.uint8).reshape(len(numbers), -1), labels, numbers)


def _blocks(reader: Reader, encoding: str) -> Iterator[str]:
    """Whole lines, each ending in a line feed."""
    text = io.TextIOWrapper(io.BufferedReader(_Unpacked(reader)), encoding)
    try:
        while block := text.read(_BLOCK):
            block += text.readline(limits.MAX_LINE_CHARACTERS)
            if "\0" in block:
                raise UnicodeError("it has NUL characters")
            if len(block) - block.rfind("\n", 0, -1) > limits.MAX_LINE_CHARACTERS:
                raise DataError(
                    f"{reader.name} has a line over the limit of {limits.MAX_LINE_CHARACTERS:,} characters"
                )
            yield block if block.endswith("\n") else block + "\n"
    except UnicodeError as error:
        raise DataError(
            f"{reader.name} is not {encoding.removesuffix('-sig').upper()} text ({error}); "
            "save it as CSV UTF-8, or pass its encoding= (such as 'utf-16' or 'cp1252')"
        ) from error


def _parse_on_threads(blocks: Iterator[str], layout: Layout, file: File) -> Iterator[_Rows]:
    """In order, with few blocks in memory at a time."""
    threads, line = default_threads(), layout.preamble + 1
    pending: deque[Future[_Rows]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for block in blocks:
            numbers = range(line, line + block.count("\n"))
            line = numbers.stop
            pending.append(pool.submit(_parse, block, numbers, layout, file))
            if len(pending) > threads:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)


def _parse(block: str, numbers: range, layout: Layout, file: File) -> _Rows:
    return _parse_clean(block, numbers, layout) or _parse_by_line(block, numbers, layout, file)


def _parse_clean(block: str, numbers: range, layout: Layout) -> _Rows | None:
    arrow, arrow_csv = require("pyarrow", "reading CSV"), require("pyarrow.csv", "reading CSV")
    pixels, label, _ = layout.columns
    types = dict.fromkeys(map(str, pixels), arrow.uint8() if layout.whole_numbers else arrow.float64())
    types |= dict.fromkeys(map(str, layout.blank), arrow.null())
    types |= {} if label is None else {str(label): arrow.string()}
    # pyarrow would read hexadecimal. Looking for one letter first is far faster.
    if ("x" in block and "0x" in block) or ("X" in block and "0X" in block):
        return None
    content = block.encode()
    try:
        table = arrow_csv.read_csv(
            arrow.BufferReader(content),
            arrow_csv.ReadOptions(
                column_names=list(map(str, range(layout.width))),
                use_threads=False,
                block_size=len(content) + 1,
            ),
            arrow_csv.ParseOptions(delimiter=layout.delimiter),
            arrow_csv.ConvertOptions(column_types=types, include_columns=list(types), null_values=[""]),
        )
        if len(table) != len(numbers):
            return None
        # One call for all columns, which also refuses empty cells.
        values = table.select(range(len(pixels))).combine_chunks().to_batches()[0].to_tensor().to_numpy()
    except (arrow.ArrowInvalid, arrow.ArrowTypeError):
        return None
    if not layout.whole_numbers and tables.first_bad_pixel(values):
        return None
    labels = [] if label is None else [cell.strip() for cell in table[str(label)].to_pylist()]
    return _Rows(np.ascontiguousarray(values, np.uint8), labels, numbers)


def _parse_by_line(block: str, numbers: range, layout: Layout, file: File) -> _Rows:
    pixels, label, _ = layout.columns
    needed = max(*pixels, label or 0) + 1
    rows, labels, kept = [], [], []
    for number, line in zip(numbers, block.split("\n"), strict=False):
        place = f"{file}, row {number}"
        cells = split_line(line, layout.delimiter, place)
        if not any(cells) or cells == layout.header:  # joined files repeat their header
            continue
        if len(cells) < needed or any(cells[layout.width :]):
            cause = "; a quote is unclosed, or a cell holds a line break" if line.count('"') % 2 else ""
            raise DataError(f"{place}: it has {len(cells)} cells, not {layout.width} ({line[:30]!r}){cause}")
        if stray := [at for at in layout.blank if at < len(cells) and cells[at]]:
            raise DataError(
                f"{place}, {layout.describe(stray[0])}: a value in a column that was empty so far"
            )
        values = np.array([_as_float(cells[at]) for at in pixels])
        if bad := tables.first_bad_pixel(values):
            raise tables.bad_pixel(f"{place}, {layout.describe(pixels[bad[0]])}", cells[pixels[bad[0]]])
        rows.append(values.astype(np.uint8))
        labels += [] if label is None else [cells[label]]
        kept.append(number)
    return _Rows(np.array(rows, np.uint8), labels, kept)


@lru_cache(maxsize=1024)  # a file spells few different pixels
def _as_float(cell: str) -> float:
    number = tables.as_number(cell)
    return np.nan if number is None else number
