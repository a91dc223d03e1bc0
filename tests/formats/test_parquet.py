import pickle

import numpy as np
import pytest

import typedtensor as tt
from tests.formats.builders import assert_holds, noise, parquet, picture, picture_cells, write, write_all

pytest.importorskip("pyarrow")
IMAGES, LABELS, NAMES = noise(12, 6, 7, 3), [0, 1, 2] * 4, ["plane", "car", "bird"]
PLANAR = IMAGES.transpose(0, 3, 1, 2)


def shard(rows, labels=LABELS, column="image", **options):
    return parquet(
        {column: picture_cells(IMAGES[rows]), "label": labels[rows]}, NAMES, row_group_size=3, **options
    )


@pytest.fixture
def repository(tmp_path):
    files = {
        "data/train-00001-of-00002.parquet": shard(slice(7, 12)),
        "data/train-00000-of-00002.parquet": shard(slice(7)),
        "data/validation-00000-of-00001-8f3a.parquet": shard(slice(2), column="img"),
        "data/test-00000-of-00001.parquet": shard(slice(3), [-1] * 3),
        "README.md": "A dataset card",
    }
    return write_all(tmp_path, files)


@pytest.mark.parametrize("lazy", [False, True])
def test_hugging_face_layout(repository, lazy):
    train = tt.load(repository, lazy=lazy)
    assert train.classes == tuple(NAMES)
    assert_holds(train, PLANAR, LABELS)
    assert_holds(pickle.loads(pickle.dumps(train)).subset([11, 0, 8, 4]), PLANAR[[11, 0, 8, 4]], [2, 0, 2, 1])
    assert_holds(tt.load(repository, split="val", lazy=lazy), PLANAR[:2], LABELS[:2])
    assert_holds(tt.load(repository, split="test", lazy=lazy), PLANAR[:3], None)


def test_a_missing_shard_is_an_error(repository):
    (repository / "data/train-00001-of-00002.parquet").unlink()
    with pytest.raises(tt.DataError, match=r"1 shards of this split.*one of 2"):
        tt.load(repository)
    assert len(tt.load(repository / "data/train-00000-of-00002.parquet")) == 7


def test_a_folder_for_each_split(tmp_path):
    files = {
        "train/10.parquet": shard(slice(5, 12)),
        "train/9.parquet": shard(slice(5)),
        "test/0.parquet": shard(slice(1)),
    }
    write_all(tmp_path / "default", files)
    assert_holds(tt.load(tmp_path), PLANAR, LABELS)
    assert_holds(tt.load(tmp_path, split="test"), PLANAR[:1], LABELS[:1])


def test_some_images_without_a_label_keep_minus_one(tmp_path):
    assert_holds(tt.load(write(tmp_path / "a.parquet", shard(slice(2), [-1, 2]))), PLANAR[:2], [-1, 2])


def test_the_declared_class_column_is_the_label_whatever_its_name(tmp_path):
    content = parquet({"image": picture_cells(IMAGES[:2, ..., 0]), "breed": [2, 0]}, NAMES, label="breed")
    assert_holds(tt.load(write(tmp_path / "a.parquet", content)), PLANAR[:2, :1], [2, 0])


def test_plain_bytes_text_labels_and_sizes_that_differ(tmp_path):
    content = parquet({"jpg": [picture(IMAGES[0]), picture(IMAGES[1, :, :6])], "label": ["dog", "cat"]})
    path = write(tmp_path / "a.parquet", content)
    with pytest.raises(tt.DataError, match=r"differ in size.*row 2.*size="):
        tt.load(path)
    assert_holds(tt.load(path, size=6), PLANAR[:2, :, :, :6], [1, 0])


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ({"bytes": b"\x89PNG", "path": None}, "damaged"),
        ({"bytes": None, "path": "a.png"}, "no picture"),
        (None, "no picture"),
    ],
)
def test_a_bad_picture_is_located(tmp_path, cell, cause):
    content = parquet({"image": [*picture_cells(IMAGES[:4]), cell]}, row_group_size=3)
    with pytest.raises(tt.DataError, match=f"a.parquet, row 5.*{cause}"):
        tt.load(write(tmp_path / "a.parquet", content))


def pixel_columns(images):
    return {f"pixel{at}": column.tolist() for at, column in enumerate(images.reshape(len(images), -1).T)}


@pytest.mark.parametrize("dtype", [np.int64, np.float64])
def test_one_column_for_each_pixel(tmp_path, dtype):
    images = noise(12, 1, 4, 4)
    content = parquet({**pixel_columns(images.astype(dtype)), "label": LABELS}, row_group_size=5)
    assert_holds(tt.load(write(tmp_path / "a.parquet", content)), images, LABELS)


@pytest.mark.parametrize("value", [256, -1, 0.5, None])
def test_a_bad_pixel_is_located(tmp_path, value):
    columns = pixel_columns(noise(12, 4, 4))
    columns["pixel3"][7] = value
    with pytest.raises(tt.DataError, match="row 8, column 'pixel3'"):
        tt.load(write(tmp_path / "a.parquet", parquet(columns, row_group_size=5)))


def test_a_file_cut_short_is_named(tmp_path):
    with pytest.raises(tt.DataError, match=r"a\.parquet is cut short"):
        tt.load(write(tmp_path / "a.parquet", shard(slice(12))[:-100]))
