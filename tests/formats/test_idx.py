import bz2
import gzip
import lzma
import os
import pickle
import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import typedtensor as tt
from tests.formats.builders import (
    IDX_CODES,
    assert_holds,
    idx,
    is_mapped,
    mnist_files,
    noise,
    tar,
    write,
    write_all,
)

IMAGES, LABELS = noise(5, 4, 6), [3, 1, 4, 1, 5]
PACKERS = {"plain": bytes, "gzip": gzip.compress, "xz": lzma.compress, "bzip2": bz2.compress}


@given(
    arrays.arrays(st.sampled_from(list(IDX_CODES)), arrays.array_shapes(min_dims=0, max_dims=5, min_side=0))
)
def test_every_type_and_rank_is_written_and_read_as_described(tmp_path_factory, array):
    path = tmp_path_factory.getbasetemp() / "array.idx"
    tt.write_idx(path, array.T)
    assert path.read_bytes() == idx(array.T)
    np.testing.assert_array_equal(tt.read_idx(path).numpy(), array.T, strict=True)


@pytest.mark.parametrize("packer", PACKERS)
@pytest.mark.parametrize("name", ["images", "images.gz"])
def test_compression_goes_by_content(tmp_path, packer, name):
    array = np.arange(-30.0, 30).reshape(3, 20)  # two sizes leave float64 data misaligned
    assert tt.read_idx(write(tmp_path / name, PACKERS[packer](idx(array)))).tolist() == array.tolist()


def test_data_that_packs_tightly_or_comes_in_several_gzip_members(tmp_path):
    array = np.repeat(np.arange(7, dtype=np.uint8), 1 << 20)
    content = idx(array)
    path = write(tmp_path / "a.gz", gzip.compress(content[:1000], 1) + gzip.compress(content[1000:]))
    np.testing.assert_array_equal(tt.read_idx(path).numpy(), array)


@pytest.mark.parametrize(("suffix", "module"), [(".gz", gzip), (".xz", lzma), (".bz2", bz2)])
def test_writing_compresses_by_suffix(tmp_path, suffix, module):
    tt.write_idx(tmp_path / f"a{suffix}", tt.asarray(IMAGES))
    assert module.decompress((tmp_path / f"a{suffix}").read_bytes()) == idx(IMAGES)


def test_writing_never_wraps_values(tmp_path):
    path = tmp_path / "labels"
    tt.write_idx(path, np.array([-(2**31), 2**31 - 1]))
    for array in (np.array([2**31]), np.ones(2, np.uint16), np.ones(2, np.float16)):
        with pytest.raises(tt.DTypeError, match="cannot hold"):
            tt.write_idx(path, array)
    assert tt.read_idx(path).tolist() == [-(2**31), 2**31 - 1]
    assert os.listdir(tmp_path) == ["labels"]


def test_a_mapped_file_can_be_written_over(tmp_path):
    path = write(tmp_path / "a", idx(IMAGES))
    mapped = tt.read_idx(path).numpy()
    assert is_mapped(mapped)
    tt.write_idx(path, mapped[:2])
    np.testing.assert_array_equal(mapped, IMAGES)
    assert path.read_bytes() == idx(IMAGES[:2])


def test_a_mapped_set_pickles_as_its_path(tmp_path):
    images = noise(500, 28, 28)
    stored = pickle.dumps(tt.load(write(tmp_path / "a", idx(images))))
    assert len(stored) < images.nbytes / 10
    assert_holds(pickle.loads(stored), images[:, None], None)


@pytest.mark.parametrize("packer", PACKERS)
def test_a_file_cut_anywhere_is_refused(tmp_path, packer):
    content = PACKERS[packer](idx(IMAGES[:1]))
    for length in range(len(content)):
        with pytest.raises(tt.DataError, match=r"cut\.gz (is cut short|is empty|is not an IDX|is damaged)"):
            tt.read_idx(write(tmp_path / "cut.gz", content[:length]))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 5\n", "Git LFS pointer"),
        (b"\n<!DOCTYPE html>\n<html><title>Sign in</title></html>", "HTML"),
        (gzip.compress(b"<html>Moved</html>"), "HTML"),
        (b'<?xml version="1.0"?><Error><Code>AccessDenied</Code></Error>', "XML page"),
        (b"404: Not Found", "error reply .*404"),
        (b"Entry not found", "error reply"),
        (b"\0\0\x07\x01\0\0\0\0", "not an IDX file"),
        (idx(IMAGES) + b"\0", "more data than its header says"),
        (gzip.compress(idx(IMAGES))[:-8] + bytes(8), "damaged"),
        (
            b"\0\0\x08\x03" + struct.pack(">3I", 60000, 28, 28),
            "claims 47,040,000 bytes of data, and it holds 0",
        ),
        (b"\0\0\x08\x04" + struct.pack(">4I", 0, *[2**32 - 1] * 3), "impossible shape"),
        (b"\0\0\x08\x21" + struct.pack(">33I", *[1] * 33) + b"\0", "33 axes, over the limit of 32"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_not_the_data_is_named(tmp_path, content, cause):
    path = write(tmp_path / "train-images-idx3-ubyte.gz", content)
    for read in (tt.read_idx, tt.load):
        with pytest.raises(tt.DataError, match=f"{path.name}.*{cause}"):
            read(path)


def test_a_pipe_is_refused_without_waiting(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(tt.DataError, match="not a regular file"):
        tt.load(tmp_path / "pipe")


@pytest.mark.parametrize("spelling", ["-idx", ".idx"])
def test_a_pair_opens_from_its_file_its_folder_and_the_roots_above(tmp_path, spelling):
    files = mnist_files("train", IMAGES, LABELS) | mnist_files("t10k", IMAGES[:2], LABELS[:2])
    raw = write_all(
        tmp_path / "MNIST" / "raw", {name.replace("-idx", spelling): files[name] for name in files}
    )
    before = sorted(tmp_path.rglob("*"))
    for path in (tmp_path, raw.parent, raw, raw / f"train-images{spelling}3-ubyte"):
        assert_holds(tt.load(path), IMAGES[:, None], LABELS)
    assert_holds(tt.load(tmp_path, split="test"), IMAGES[:2, None], LABELS[:2])
    with pytest.raises(tt.DataError, match="no split 'val'; pass split= one of"):
        tt.load(tmp_path, split="val")
    with pytest.raises(tt.DataError, match="no split 'test'"):
        tt.load(raw / f"train-images{spelling}3-ubyte", split="test")
    assert sorted(tmp_path.rglob("*")) == before


def test_two_sets_under_one_root_are_not_guessed_between(tmp_path):
    for name in ("MNIST", "FashionMNIST"):
        write_all(tmp_path / name / "raw", mnist_files("train", IMAGES, LABELS))
    with pytest.raises(tt.DataError, match=r"several datasets.*FashionMNIST"):
        tt.load(tmp_path)


def test_counts_must_agree(tmp_path):
    with pytest.raises(tt.DataError, match=r"has 5 images, but .*labels-idx1-ubyte has 4 labels"):
        tt.load(write_all(tmp_path, mnist_files("train", IMAGES, LABELS[:4])))


def test_labels_that_are_absent_or_named_otherwise(tmp_path):
    path = write(tmp_path / "train-images-idx3-ubyte", idx(IMAGES))
    assert_holds(tt.load(path), IMAGES[:, None], None)
    with pytest.raises(tt.DataError, match="no labels file beside it"):
        tt.load(tmp_path)
    assert_holds(
        tt.load(path, labels=write(tmp_path / "answers", idx(np.int16(LABELS)))), IMAGES[:, None], LABELS
    )


def test_an_archive_with_only_a_test_split(tmp_path):
    path = write(tmp_path / "digits.tar.gz", tar(mnist_files("digits/t10k", IMAGES, LABELS)))
    assert_holds(tt.load(path), IMAGES[:, None], LABELS)


def test_keywords_are_applied_or_refused(tmp_path):
    write_all(tmp_path, mnist_files("train", IMAGES, LABELS))
    assert_holds(tt.load(tmp_path, size=4), IMAGES[:, None, :, 1:5], LABELS)
    assert tt.load(tmp_path, classes=list("abcdef")).classes == tuple("abcdef")
    with pytest.raises(tt.DataError, match="names 2 classes: sample 0 has the label 3"):
        tt.load(tmp_path, classes=["a", "b"])
    with pytest.raises(tt.DataError, match="IDX, to which label_column= does not apply"):
        tt.load(tmp_path, label_column=0)
    with pytest.raises(FileNotFoundError):
        tt.load(tmp_path / "absent")
