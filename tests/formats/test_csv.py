import gzip
import sys

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import typedtensor as tt
from tests.formats.builders import assert_holds, noise, write
from typedtensor.formats import csv

pytest.importorskip("pyarrow")
IMAGES, LABELS = noise(40, 1, 4, 4), [number % 7 for number in range(40)]
HEADER = ["label", *(f"pixel{number}" for number in range(16))]
ROWS = [[str(label), *map(str, image.ravel())] for label, image in zip(LABELS, IMAGES, strict=True)]


def text(rows=(HEADER, *ROWS), delimiter=",", end="\n", cell="{}"):
    return "".join(delimiter.join(map(cell.format, row)) + end for row in rows)


def with_cell(row, column, value):
    rows = [list(cells) for cells in (HEADER, *ROWS)]
    rows[row - 1][column - 1] = value
    return text(rows)


@pytest.fixture(params=[4 << 20, 300], ids=["one block", "many blocks"], autouse=True)
def block_size(request, monkeypatch):
    monkeypatch.setattr(csv, "_BLOCK", request.param)


SAVED_AS = {
    "clean": text(),
    "gzipped": gzip.compress(text().encode()),
    "byte order mark": "\ufeff" + text(end="\r\n"),
    "old Mac": text(end="\r"),
    "no last newline": text()[:-1],
    "semicolons": text(delimiter=";"),
    "tabs": text(delimiter="\t"),
    "spaces": text(delimiter=" "),
    "padded": text(delimiter=" , "),
    "quoted": text(cell='"{}"'),
    "separator line": "sep=;\n" + text(delimiter=";"),
    "titles": "Digits,,,\nExported 2 May, by the lab\n\n" + text(),
    "blank lines": text(end="\n\n"),
    "empty rows": text() + ("," * 16 + "\n") * 3,
    "empty last column": text(end=",\n"),
    "empty first column": text([["", *row] for row in (HEADER, *ROWS)]),
    "decimal points": text([HEADER]) + text(ROWS, cell="{}.0"),
    "decimal commas": text([HEADER], ";") + text(ROWS, ";", cell="{},00"),
    "exponents": text([HEADER, *([f"{int(cell):.18e}" for cell in row] for row in ROWS)]),
    "pandas index": text([["", *HEADER], *([str(at), *row] for at, row in enumerate(ROWS))]),
    "R row names": text([HEADER, *([str(at), *row] for at, row in enumerate(ROWS))]),
    "id and notes": text([["Id", *HEADER, "notes"], *(["7", *row, '"a, b"'] for row in ROWS)]),
    "columns reversed": text([row[::-1] for row in (HEADER, *ROWS)]),
    "capitals": text([[name.upper() for name in HEADER], *ROWS]),
    "row x column names": text([["label", *(f"{y}x{x}" for y in "1234" for x in "1234")], *ROWS]),
    "numbers for names": text([["label", *map(str, range(16))], *ROWS]),
    "two files joined": text([HEADER, *ROWS[:20], HEADER, *ROWS[20:]]),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_file_as_people_save_it_reads_as_the_clean_one(tmp_path, form):
    assert_holds(tt.load(write(tmp_path / "a.csv", SAVED_AS[form])), IMAGES, LABELS)


@pytest.mark.parametrize(
    "value", ["256", "-1", "0.5", "1e3", "", "abc", "nan", "inf", '"1,000"', "0x10", "1_0"]
)
@pytest.mark.parametrize("row", [2, 37])
def test_a_bad_pixel_is_located(tmp_path, value, row):
    with pytest.raises(
        tt.DataError, match=rf"a.csv, row {row}, column 6 \('pixel4'\): .*whole number in 0..255"
    ):
        tt.load(write(tmp_path / "a.csv", with_cell(row, 6, value)))


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ("", "is empty"),
        ("N/A", "missing"),
        ("1.5", "not a class"),
        ("-2", "not a class"),
        ("Total", "is text"),
    ],
)
def test_a_bad_label_is_located(tmp_path, value, cause):
    with pytest.raises(tt.DataError, match=rf"row 31, column 1 \('label'\): .*{cause}"):
        tt.load(write(tmp_path / "a.csv", "Title\n" + with_cell(30, 1, value)))


@pytest.mark.parametrize("cells", [ROWS[0][:-1], [*ROWS[0], "9"], ["the end"]])
def test_a_row_of_another_length_is_located(tmp_path, cells):
    with pytest.raises(tt.DataError, match=f"row 42: it has {len(cells)} cells"):
        tt.load(write(tmp_path / "a.csv", text([HEADER, *ROWS, cells])))


def test_a_cut_first_row_is_not_taken_for_a_title(tmp_path):
    with pytest.raises(tt.DataError, match="row 1: it has 3 cells"):
        tt.load(write(tmp_path / "a.csv", text([ROWS[0][:3], *ROWS])), label_column=0)


@pytest.mark.parametrize("end", ["\n", ",\n"])
def test_without_a_header_the_label_column_is_asked_for(tmp_path, end):
    first = write(tmp_path / "first.csv", text(ROWS, end=end))
    last = write(tmp_path / "last.csv", text([[*row[1:], row[0]] for row in ROWS], end=end))
    with pytest.raises(tt.DataError, match="label_column=0 if it is the first, or label_column=-1"):
        tt.load(first)
    assert_holds(tt.load(first, label_column=0), IMAGES, LABELS)
    assert_holds(tt.load(last, label_column=-1), IMAGES, LABELS)


@pytest.mark.parametrize("rows", [[HEADER, *ROWS], ROWS], ids=["header", "none"])
def test_no_label_column(tmp_path, rows):
    assert_holds(tt.load(write(tmp_path / "a.csv", text([row[1:] for row in rows]))), IMAGES, None)


def test_an_unknown_column_is_not_dropped_or_guessed(tmp_path):
    path = write(tmp_path / "a.csv", with_cell(1, 1, "ziffer"))
    with pytest.raises(tt.DataError, match=r"\['ziffer'\] beside its pixels; name one as label_column="):
        tt.load(path)
    assert_holds(tt.load(path, label_column="ziffer"), IMAGES, LABELS)


def test_pandas_default_header_is_not_an_image(tmp_path):
    images = noise(3, 1, 28, 28)
    assert_holds(tt.load(write(tmp_path / "a.csv", text([range(784), *images.reshape(3, -1)]))), images, None)
    small = write(tmp_path / "b.csv", text([range(16), *IMAGES.reshape(40, -1)]))
    with pytest.raises(tt.DataError, match="pass header=True or False"):
        tt.load(small)
    assert [len(tt.load(small, header=header)) for header in (True, False)] == [40, 41]


def test_images_that_are_not_grey_squares_need_a_shape(tmp_path):
    images = noise(2, 5, 6, 3)
    path = write(tmp_path / "a.csv", text(images.reshape(2, -1)))
    with pytest.raises(tt.DataError, match=r"90 pixel columns.*pass shape="):
        tt.load(path)
    assert_holds(tt.load(path, shape=(5, 6, 3)), images.transpose(0, 3, 1, 2), None)
    assert_holds(tt.load(path, shape=(3, 5, 6)), images.reshape(2, 3, 5, 6), None)


def test_text_labels_are_numbered_alike_in_every_split(tmp_path):
    for split, names in (("train", ["dog", "ant", "cat"]), ("test", ["dog", "cat"])):
        write(
            tmp_path / f"{split}.csv",
            text([HEADER, *([name, *row[1:]] for name, row in zip(names, ROWS, strict=False))]),
        )
    write(tmp_path / "sample_submission.csv", "ImageId,Label\n1,0\n")
    assert tt.load(tmp_path, split="test").classes == ("ant", "cat", "dog")
    assert_holds(tt.load(tmp_path / "test.csv"), IMAGES[:2], [2, 1])
    assert_holds(tt.load(tmp_path, classes=["dog", "cat", "ant"]), IMAGES[:3], [0, 2, 1])


@pytest.mark.parametrize("stray", ["Café", "café."])
def test_a_stray_spelling_does_not_become_a_class(tmp_path, stray):
    names = ["café", "a", "A", stray]
    path = write(tmp_path / "a.csv", text([HEADER, *([name, *ROWS[0][1:]] for name in names)]))
    with pytest.raises(tt.DataError, match=r"row [25], column 1 .* is nearly"):
        tt.load(path)
    assert_holds(tt.load(path, classes=names), IMAGES[[0] * 4], [0, 1, 2, 3])


def test_accents_mean_the_same_however_they_are_stored(tmp_path):
    rows = [[name, *ROWS[0][1:]] for name in ("caf\u00e9", "cafe\u0301", "tea")]
    assert_holds(tt.load(write(tmp_path / "a.csv", text([HEADER, *rows]))), IMAGES[[0] * 3], [0, 0, 1])


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "cp1252"])
def test_other_encodings_are_named_and_can_be_given(tmp_path, encoding):
    path = write(tmp_path / "a.csv", ("Größe\n" + text()).encode(encoding))
    with pytest.raises(tt.DataError, match=r"not UTF-8 text.*encoding="):
        tt.load(path)
    assert_holds(tt.load(path, encoding=encoding), IMAGES, LABELS)


@pytest.mark.parametrize(
    ("content", "cause"), [("", "is empty"), ("\n\n", "no rows"), (text([HEADER]), "no rows")]
)
def test_files_without_rows(tmp_path, content, cause):
    with pytest.raises(tt.DataError, match=cause):
        tt.load(write(tmp_path / "a.csv", content))


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(ModuleNotFoundError, match="pip install pyarrow"):
        tt.load(write(tmp_path / "a.csv", text()))


@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text("0125.,-+eEx _\t", max_size=5), st.sampled_from(["{}", "{}.0"]))
def test_a_cell_is_read_as_python_reads_it_or_is_refused(tmp_path, cell, style):
    path = write(
        tmp_path / "a.csv", text([HEADER[1:5]], ";") + text([[1] * 4], ";", cell=style) + f"7;{cell};7;7\n"
    )
    try:
        pixel = tt.load(path)[1][0].tolist()[0][0][1]
    except tt.DataError:
        assert not (cell.strip().isdigit() and int(cell) < 256)
    else:
        assert pixel == float(cell.replace(",", "."))


def test_every_pixel_value_survives(tmp_path):
    images = np.arange(255, -1, -1, dtype=np.uint8).reshape(1, 1, 16, 16)
    assert_holds(tt.load(write(tmp_path / "a.csv", text(images.reshape(1, -1)))), images, None)
