import io
import os
import pickle
import tarfile

import numpy as np
import pytest

import typedtensor as tt
from tests.formats.builders import (
    assert_holds,
    cifar10_files,
    cifar_pickle,
    cifar_rows,
    is_mapped,
    noise,
    tar,
    write,
    write_all,
)

IMAGES, LABELS = noise(12, 3, 32, 32), [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 3, 1]
NAMES = [f"kind {number}" for number in range(10)]


@pytest.mark.parametrize("binary", [True, False])
@pytest.mark.parametrize("packed", [True, False])
def test_batches_come_in_numeric_order(tmp_path, binary, packed):
    files = {
        f"cifar/{name}": content
        for name, content in reversed(cifar10_files(IMAGES, LABELS, NAMES, binary).items())
    }
    path = write(tmp_path / "cifar.tar.gz", tar(files)) if packed else write_all(tmp_path, files)
    assert_holds(tt.load(path, split="train"), IMAGES[:10], LABELS[:10])
    assert_holds(tt.load(path, split="test"), IMAGES[10:], LABELS[10:])
    assert tt.load(path).classes == tuple(NAMES)
    assert len(os.listdir(tmp_path)) == 1


def test_one_binary_file_is_mapped(tmp_path):
    dataset = tt.load(write(tmp_path / "some.bin", cifar_rows(IMAGES, LABELS)))
    assert_holds(dataset, IMAGES, LABELS)
    assert is_mapped(dataset.feed.source.inputs)


@pytest.mark.parametrize("name", ["train.bin", "train"])
def test_cifar100_has_fine_and_coarse_labels(tmp_path, name):
    fine, coarse = range(88, 100), range(8, 20)
    as_pickle = cifar_pickle(IMAGES, fine_labels=fine, coarse_labels=coarse)
    write(tmp_path / name, cifar_rows(IMAGES, coarse, fine) if name.endswith("bin") else as_pickle)
    assert_holds(tt.load(tmp_path), IMAGES, fine)
    assert_holds(tt.load(tmp_path, label_column="coarse"), IMAGES, coarse)


@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
@pytest.mark.parametrize(
    "as_labels", [list, np.array, lambda y: list(np.int32(y)), lambda y: np.array(y, ">i2")]
)
def test_batches_pickled_again_by_python_3(tmp_path, protocol, as_labels):
    rows = np.asfortranarray(IMAGES.reshape(12, -1)) if protocol % 2 else IMAGES.reshape(12, -1)
    content = pickle.dumps(
        {b"data": rows, b"labels": as_labels(LABELS), "filenames": [b"a.png", b""]}, protocol
    )
    assert_holds(tt.load(write(tmp_path / "test_batch", content)), IMAGES, LABELS)


@pytest.mark.parametrize("protocol", [2, 4])
def test_nothing_in_a_pickle_runs(tmp_path, protocol):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    path = write(tmp_path / "test_batch", pickle.dumps({"data": MakesAFolder()}, protocol))
    with pytest.raises(tt.DataError, match=r"refers to '\w+.mkdir'.*can run code"):
        tt.load(path)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (cifar_pickle(IMAGES, labels=LABELS)[:5000], "cut short"),
        (cifar_rows(IMAGES, LABELS)[:-1], "cut short"),
        (cifar_pickle(IMAGES, labels=LABELS[1:]), "12 images, but .* 11 labels"),
        (cifar_rows(IMAGES, [*LABELS[1:], 10]), "sample 11 has the label 10, outside 0..9"),
        (pickle.dumps({"data": np.array([None]), "labels": [0]}), "other than integers"),
        (pickle.dumps([1, 2]), "not the dictionary"),
        (b"\x80\x02})" + b"\x85" * 200_000 + b"K\x01s.", "damaged"),  # hashing this key overflows the C stack
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_batches_say_why(tmp_path, content, cause):
    with pytest.raises(tt.DataError, match=f"test_batch.*{cause}"):
        tt.load(write(tmp_path / "test_batch.bin", content))


def test_missing_batches_are_reported(tmp_path):
    write_all(tmp_path, cifar10_files(IMAGES, LABELS, NAMES, binary=True))
    (tmp_path / "data_batch_2.bin").unlink()
    with pytest.warns(UserWarning, match="lacks data_batch_2"):
        assert len(tt.load(tmp_path)) == 8


def test_an_archive_cannot_write_or_read_outside_itself(tmp_path):
    outside = write(tmp_path / "outside.bin", cifar_rows(IMAGES, LABELS))
    file = io.BytesIO(tar({"../test_batch.bin": cifar_rows(IMAGES[:1], LABELS[:1])}, "w"))
    with tarfile.open(fileobj=file, mode="a") as archive:
        link = tarfile.TarInfo("data_batch_1.bin")
        link.type, link.linkname = tarfile.SYMTYPE, str(outside)
        archive.addfile(link)
    path = write(tmp_path / "inner" / "a.tar", file.getvalue())
    assert_holds(tt.load(path, split="test"), IMAGES[:1], LABELS[:1])
    with pytest.raises(tt.DataError, match="no split 'train'"):
        tt.load(path, split="train")
    assert sorted(tmp_path.rglob("*")) == [path.parent, path, outside]


@pytest.mark.parametrize("mode", ["w", "w:gz"])
def test_an_archive_cut_short_is_refused(tmp_path, mode):
    content = tar(cifar10_files(IMAGES, LABELS, NAMES, binary=True), mode)
    # The fourth lies between two members of the plain archive, where tarfile sees a clean end.
    for length in (3000, 20_000, len(content) // 2, 3 * (512 + 6656)):
        with pytest.raises(tt.DataError, match="cut short"):
            tt.load(write(tmp_path / "a.tar", content[:length]))
