"""Working out from its first lines how a CSV file is laid out."""

import csv
from collections.abc import Sequence
from typing import NamedTuple

from typedtensor.core.errors import DataError
from typedtensor.formats import tables
from typedtensor.formats.samples import Options
from typedtensor.formats.tables import is_number

LINES_TO_JUDGE = 30


class Layout(NamedTuple):
    delimiter: str
    preamble: int  # lines before the data: titles, blank lines and the header
    header: list[str] | None
    width: int
    blank: list[int]  # unnamed columns that spreadsheets add at the edges; they must stay empty
    columns: tables.Columns
    whole_numbers: bool  # the first row is written without decimals

    def describe(self, column: int) -> str:
        named = self.header and column < len(self.header) and self.header[column]
        return f"column {column + 1}" + (f" ({named[:40]!r})" if named else "")


def split_line(line: str, delimiter: str, place: object) -> list[str]:
    try:
        cells = next(csv.reader([line.strip(" ")], delimiter=delimiter, skipinitialspace=True))
    except csv.Error as error:
        raise DataError(f"{place} is not a row of CSV ({error})") from error
    return [cell.strip() for cell in cells]


def find_layout(text: str, options: Options, source: object) -> Layout:
    """`text` is whole lines from the start of the file."""
    lines = text.split("\n")
    filled = [(at, line) for at, line in enumerate(lines) if line.strip(' \t,;|"')][:LINES_TO_JUDGE]
    if not filled:
        raise DataError(f"{source} has no rows")
    delimiter = _find_delimiter([line for _, line in filled])
    tables.check_width(max(line.count(delimiter) for _, line in filled), source)
    rows = [(at, split_line(line, delimiter, f"{source}, row {at + 1}")) for at, line in filled]
    widest = max(sum(map(bool, cells)) for _, cells in rows)
    while _is_title(rows[0][1], widest):
        del rows[0]

    start, first = rows[0]
    has_header = _is_header(first, source) if options.header is None else options.header
    data = [cells for _, cells in rows[has_header:]]
    if not data:
        raise DataError(f"{source} has a header and no rows")
    if has_header:
        if len(first) + 1 == len(data[0]) and data[0][-1] and not is_number(first[0]):
            first = ["", *first]  # R's write.table leaves out the heading of its row names
        blank = [
            at
            for at, name in enumerate(first)
            if not name and not any(row[at : at + 1] > [""] for row in data)
        ]
        _refuse_unnamed(first, blank, source)
        columns = tables.plan_named(first, options, source)
    else:
        used = [at for row in data for at in (_filled(row)[0], _filled(row)[-1]) if at < len(first)]
        positions = list(range(min(used, default=0), max(used, default=-1) + 1))
        blank = sorted(set(range(len(first))) - set(positions))
        _refuse_ragged(rows, source)
        columns = tables.plan_unnamed(positions, options, source)
    whole = all(data[0][at].isdigit() for at in columns.pixels if at < len(data[0]))
    return Layout(
        delimiter, start + has_header, first if has_header else None, len(first), blank, columns, whole
    )


def _filled(cells: Sequence[str]) -> list[int]:
    return [at for at, cell in enumerate(cells) if cell] or [0]


def _find_delimiter(lines: list[str]) -> str:
    """Where semicolons or tabs separate the cells, commas are decimal marks; spaces may pad any of them."""
    counts = {mark: sum(line.count(mark) for line in lines) for mark in ";\t|,"}
    most = max(counts.values())
    if not most:
        return " "
    return next(mark for mark, count in counts.items() if 2 * count > most)


def _is_title(cells: list[str], widest: int) -> bool:
    """A short line of text, such as a caption, a comment or Excel's `sep=;`. A cut row of pixels is not."""
    filled = [cell for cell in cells if cell]
    return 2 * len(filled) < widest and 2 * sum(map(is_number, filled)) <= len(filled)


def _is_header(cells: list[str], source: object) -> bool:
    filled = [cell for cell in cells if cell]
    numbers = [cell for cell in filled if is_number(cell)]
    if 2 * len(numbers) <= len(filled) or any(map(tables.is_label_name, filled)):
        return True
    # pandas names columns 0, 1, 2, ... when it has no other names.
    if not any(numbers == list(map(str, range(first, first + len(numbers)))) for first in (0, 1)):
        return False
    if len(numbers) <= 256:
        raise DataError(
            f"{source}: the first row counts upwards, as a header would; pass header=True or False"
        )
    return True


def _refuse_unnamed(header: list[str], blank: list[int], source: object) -> None:
    """An unnamed first column holds row numbers. Any other could be a pixel or the label."""
    for at in sorted(set(range(1, len(header))) - set(blank)):
        if not header[at] and any(header[:at]):
            raise DataError(f"{source}: column {at + 1} has values but no name in the header")


def _refuse_ragged(rows: list[tuple[int, list[str]]], source: object) -> None:
    """Without a header the first row sets the width, so it has to be a whole one."""
    (start, first), *others = rows
    for at, cells in others[:1]:
        if _filled(cells)[-1] >= len(first):
            raise DataError(
                f"{source}, row {start + 1}: it has {len(first)} cells, and row {at + 1} has {len(cells)}"
            )
