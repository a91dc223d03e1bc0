"""Public files, against the standard library, NumPy and Pillow, and against published facts."""

import gzip
import io
import zipfile

import numpy as np
import pytest
from PIL import Image

import typedtensor as tt
from tests.formats.builders import assert_holds, contents
from tests.formats.test_folders import resized_then_cropped
from typedtensor.datasets.catalog import CATALOG
from typedtensor.formats import mnist


def unpacked(path, offset):
    return np.frombuffer(gzip.decompress(path.read_bytes()), np.uint8, offset=offset)


def test_mnist(real_files):
    for dataset in (tt.load(real_files / "mnist"), tt.datasets.mnist(real_files, split="test")):
        images, labels = contents(dataset)
        assert (images.shape, images.sum(), images[0].sum()) == ((10_000, 1, 28, 28), 264923200, 18454)
        assert labels[:10].tolist() == [7, 2, 1, 0, 4, 1, 4, 9, 5, 9]
    for name in ("mnist-regzipped/t10k-labels-idx1-ubyte.gz", "mnist-dotted/t10k-labels.idx1-ubyte"):
        np.testing.assert_array_equal(tt.read_idx(real_files / name).numpy(), labels)
    qmnist = tt.read_idx(real_files / "qmnist/qmnist-test-labels-idx2-int.gz").numpy()
    assert (qmnist.dtype, qmnist.shape) == (np.int32, (60_000, 8))
    np.testing.assert_array_equal(qmnist[:10_000, 0], labels)


@pytest.mark.parametrize(("split", "prefix"), [("train", "train"), ("test", "t10k")])
def test_whole_fashion_mnist(fashion_folder, split, prefix):
    images = unpacked(fashion_folder / f"{prefix}-images-idx3-ubyte.gz", 16).reshape(-1, 1, 28, 28)
    labels = unpacked(fashion_folder / f"{prefix}-labels-idx1-ubyte.gz", 8)
    dataset = tt.datasets.fashion_mnist(fashion_folder, split)
    assert_holds(dataset, images, labels)
    assert tuple(labels[:10]) in CATALOG["fashion_mnist"].first_labels
    if split == "train":
        np.testing.assert_allclose(dataset.stats(), (dataset.mean, dataset.std), atol=5e-5)


@pytest.mark.parametrize("variant", ["balanced", "byclass", "letters"])
def test_emnist_mappings_give_the_catalogs_names(real_files, variant):
    names = mnist.read_mapping(real_files / f"emnist/emnist-{variant}-mapping.txt")
    assert names == CATALOG[f"emnist/{variant}"].classes


def test_cifar_rows_equal_kaggles_pictures(real_files):
    dataset = tt.load(real_files / "cifar10/derived_first761.bin")
    assert (len(dataset), dataset.classes) == (761, CATALOG["cifar10"].classes)
    with zipfile.ZipFile(real_files / "cifar10/kaggle/trainLabels.csv.zip") as archive:
        names = dict(line.split(",") for line in archive.read("trainLabels.csv").decode().split())
    with zipfile.ZipFile(real_files / "cifar10/kaggle/train_tiny.zip") as archive:
        pictures = {
            name.split("/")[-1][:-4]: archive.read(name)
            for name in archive.namelist()
            if name.endswith(".png")
        }
    assert len(pictures) == 100
    for number, content in pictures.items():
        image, label = dataset[int(number) - 1]
        np.testing.assert_array_equal(image.numpy().transpose(1, 2, 0), Image.open(io.BytesIO(content)))
        assert dataset.classes[label.item()] == names[number]


def test_csv_files(real_files):
    pytest.importorskip("pyarrow")
    kaggle, bare = real_files / "csv/kaggle_validationsample.csv", real_files / "csv/mnist_5k.csv.gz"
    table = np.loadtxt(kaggle, np.uint8, delimiter=",", skiprows=1)
    assert_holds(tt.load(kaggle), table[:, 1:].reshape(-1, 1, 28, 28), table[:, 0])
    table = np.loadtxt(bare, np.uint8, delimiter=",")
    assert_holds(tt.load(bare, label_column=-1), table[:, :-1].reshape(-1, 1, 28, 28), table[:, -1])
    with pytest.raises(tt.DataError, match="label_column="):
        tt.load(bare)


def test_photos(real_files):
    dataset = tt.load(real_files / "photos", size=96)
    assert dataset.classes == ("colour", "grey", "rgba")
    for (image, label), path in zip(dataset, sorted(real_files.glob("photos/*/*")), strict=True):
        difference = abs(
            image.numpy().transpose(1, 2, 0).astype(int)
            - resized_then_cropped(Image.open(path).convert("RGB"), 96)
        )
        assert difference.max() <= 1
        assert dataset.classes[label.item()] == path.parent.name


def test_one_scene_in_two_orientations(real_files):
    images, _ = contents(tt.load(real_files / "exif"))
    assert images.shape == (2, 3, 1200, 1800)
    assert abs(images[0].astype(int) - images[1]).mean() < 4  # each shows its own number


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("cifar10-data_batch_1", "cut short"),
        ("kmnist-t10k-images-idx3-ubyte.gz", "cut short"),
        ("http404-images-idx3-ubyte.gz", "error reply .*404"),
        ("lfs-pointer-images-idx3-ubyte.gz", "Git LFS pointer"),
    ],
)
def test_failed_downloads(real_files, name, cause):
    with pytest.raises(tt.DataError, match=f"{name}.*{cause}"):
        tt.load(real_files / "incomplete-downloads" / name)
