import lzma
import pickle
from typing import Any, get_args, get_type_hints

import numpy as np
import pytest

import typedtensor as tt
from scripts import cut_fashion_sample
from tests.formats.builders import (
    assert_holds,
    cifar10_files,
    cifar_pickle,
    cifar_rows,
    contents,
    gzipped,
    idx,
    mnist_files,
    noise,
    svhn,
    tar,
    write,
    write_all,
    zipped,
)
from typedtensor.datasets.catalog import CATALOG

GREY, COLOUR, LARGE = noise(12, 28, 28), noise(12, 3, 32, 32), noise(4, 3, 96, 96)
LABELS = np.array([1, 2, 3, 4, 5, 6, 7, 8, 9, 0, 3, 1])
BOTH = mnist_files("train", GREY, LABELS) | mnist_files("t10k", GREY[8:], LABELS[8:])
CIFAR10 = cifar10_files(COLOUR, LABELS, list(CATALOG["cifar10"].classes), binary=False)
STL10 = {
    **{
        f"{split}_X.bin": noise(4, 3, 96, 96, seed=seed).tobytes()
        for seed, split in enumerate(["train", "test", "unlabeled"])
    },
    **{"train_y.bin": bytes([1, 10, 3, 4]), "test_y.bin": bytes([5, 6, 7, 8])},
}


@pytest.fixture
def torchvision(monkeypatch):
    """torchvision's readers, without their checksums, which only the real files have."""
    datasets = pytest.importorskip("torchvision.datasets")
    for module in (datasets.cifar, datasets.stl10, datasets.svhn):
        monkeypatch.setattr(module, "check_integrity", lambda *_: True)
    return datasets


def assert_agrees(ours, theirs, correct=lambda image, label: (image, label)):
    images, labels = zip(*(correct(np.asarray(image), label) for image, label in theirs), strict=True)
    assert_holds(ours, np.stack([np.atleast_3d(image).transpose(2, 0, 1) for image in images]), labels)


@pytest.mark.parametrize(
    ("name", "peer"), [("mnist", "MNIST"), ("fashion_mnist", "FashionMNIST"), ("kmnist", "KMNIST")]
)
@pytest.mark.parametrize("split", ["train", "test"])
def test_mnists_agree_with_torchvision(tmp_path, torchvision, name, peer, split):
    write_all(tmp_path / peer / "raw", BOTH)
    ours, theirs = (
        getattr(tt.datasets, name)(tmp_path, split),
        getattr(torchvision, peer)(tmp_path, split == "train"),
    )
    assert_agrees(ours, theirs)
    assert list(ours.classes) == [name.split(" - ")[0] for name in theirs.classes]


@pytest.mark.parametrize("variant", ["balanced", "byclass", "bymerge", "digits", "letters", "mnist"])
def test_emnist_agrees_with_torchvision_but_is_upright_and_counts_from_0(tmp_path, torchvision, variant):
    for other in ("letters", "digits", variant):
        write_all(tmp_path / "EMNIST/raw", mnist_files(f"emnist-{other}-test", GREY[:9], LABELS[:9]))
    ours, theirs = (
        tt.datasets.emnist(tmp_path, "test", variant=variant),
        torchvision.EMNIST(tmp_path, variant, train=False),
    )
    first = int(variant == "letters")
    assert_agrees(ours, theirs, lambda image, label: (image.T, label - first))
    assert [name.lower() if first else name for name in ours.classes] == theirs.classes[first:]
    assert_holds(tt.load(tmp_path, split=f"{variant}-test"), *contents(ours))


@pytest.mark.parametrize("split", ["train", "test", "test10k", "test50k", "nist"])
def test_qmnist_agrees_with_torchvision(tmp_path, torchvision, split):
    count = 10_003 if split.endswith("k") else 12
    prefix = {"train": "qmnist-train", "nist": "xnist"}.get(split, "qmnist-test")
    files = {
        f"{prefix}-images-idx3-ubyte": idx(noise(count, 28, 28)),
        f"{prefix}-labels-idx2-int": idx(noise(count, 8).astype(np.int32) % 10),
    }
    write_all(tmp_path / "QMNIST/raw", files)
    assert_agrees(tt.datasets.qmnist(tmp_path, split), torchvision.QMNIST(tmp_path, split))
    if split == "nist":
        write_all(tmp_path / "xz", {f"{name}.xz": lzma.compress(content) for name, content in files.items()})
        assert_agrees(tt.datasets.qmnist(tmp_path / "xz", split), torchvision.QMNIST(tmp_path, split))


@pytest.mark.parametrize("split", ["train", "test"])
def test_cifars_agree_with_torchvision(tmp_path, torchvision, split):
    write_all(tmp_path / "cifar-10-batches-py", CIFAR10)
    batch = cifar_pickle(COLOUR, fine_labels=LABELS + 90, coarse_labels=LABELS + 10)
    names = {"fine_label_names": list(map(str, range(100))), "coarse_label_names": list(map(str, range(20)))}
    write_all(tmp_path / "cifar-100-python", {split: batch, "meta": pickle.dumps(names, 2)})
    for name in ("cifar10", "cifar100"):
        ours, theirs = (
            getattr(tt.datasets, name)(tmp_path, split),
            getattr(torchvision, name.upper())(tmp_path, split == "train"),
        )
        assert_agrees(ours, theirs)
        assert list(ours.classes) == theirs.classes
    assert_holds(tt.datasets.cifar100(tmp_path, split, coarse=True), COLOUR, LABELS + 10)


def test_stl10_agrees_with_torchvision(tmp_path, torchvision):
    write_all(tmp_path / "stl10_binary", STL10)
    for split in ("train", "test"):
        assert_agrees(tt.datasets.stl10(tmp_path, split), torchvision.STL10(tmp_path, split))
        assert_agrees(tt.load(tmp_path, split), torchvision.STL10(tmp_path, split))
    assert_holds(
        tt.datasets.stl10(tmp_path, "unlabeled"), torchvision.STL10(tmp_path, "unlabeled").data, None
    )


def test_stl10s_unlabelled_file_maps_past_2_gib(tmp_path):
    with open(tmp_path / "unlabeled_X.bin", "wb") as file:
        file.seek(99_999 * LARGE[0].nbytes)
        file.write(LARGE[0].tobytes())
    dataset = tt.datasets.stl10(tmp_path, "unlabeled")
    assert len(dataset) == 100_000
    np.testing.assert_array_equal(dataset[-1][0].numpy(), LARGE[0].swapaxes(1, 2))


@pytest.mark.parametrize("split", ["train", "test", "extra"])
def test_svhn_agrees_with_torchvision(tmp_path, torchvision, split):
    write(tmp_path / f"{split}_32x32.mat", svhn(COLOUR, LABELS + 1))
    assert_agrees(tt.datasets.svhn(tmp_path, split), torchvision.SVHN(tmp_path, split))


def test_checksums_are_torchvisions(torchvision):
    def sums(name):
        return {file: md5 for part in CATALOG[name].parts.values() for file, md5 in part.downloads.items()}

    def by_name(resources):
        return {url.split("/")[-1]: md5 for url, md5 in resources}

    assert sums("mnist") == by_name(torchvision.MNIST.resources)
    assert sums("fashion_mnist") == by_name(torchvision.FashionMNIST.resources)
    assert sums("kmnist") == by_name(torchvision.KMNIST.resources)
    assert sums("qmnist") == by_name(
        pair for pairs in torchvision.QMNIST.resources.values() for pair in pairs
    )
    assert sums("emnist/letters") == by_name([(torchvision.EMNIST.url, torchvision.EMNIST.md5)])
    assert sums("stl10") == by_name([(torchvision.STL10.url, torchvision.STL10.tgz_md5)])
    assert sums("svhn") == {name: md5 for _, name, md5 in torchvision.SVHN.split_list.values()}


def test_what_keras_downloaded(tmp_path):
    keras = tmp_path / "datasets"
    write_all(keras / "fashion-mnist", gzipped(BOTH))
    write_all(keras / "cifar-10-batches-py-target/cifar-10-batches-py", CIFAR10)
    np.savez_compressed(
        keras / "mnist.npz", x_train=GREY[:3], y_train=LABELS[:3], x_test=GREY[3:], y_test=LABELS[3:]
    )
    for root in (tmp_path, keras):
        assert_holds(tt.datasets.mnist(root, "test"), GREY[3:, None], LABELS[3:])
        assert_holds(tt.datasets.fashion_mnist(root), GREY[:, None], LABELS)
        assert_holds(tt.datasets.cifar10(root), COLOUR[:10], LABELS[:10])


def test_archives_are_read_where_they_lie(tmp_path):
    emnist = gzipped(mnist_files("gzip/emnist-digits-train", GREY, LABELS))
    mapping = "".join(f"{label} {97 + label}\r\n" for label in range(10))
    files = {
        "gzip.zip": zipped(emnist | {"gzip/emnist-digits-mapping.txt": mapping}),
        "cifar-10-python.tar.gz": tar(CIFAR10),
        "cifar-100-binary.tar.gz": tar(
            {"cifar-100-binary/train.bin": cifar_rows(COLOUR, LABELS, LABELS + 50)}
        ),
        "stl10_binary.tar.gz": tar(STL10),
    }
    write_all(tmp_path, files)
    assert_holds(tt.datasets.emnist(tmp_path, variant="digits"), GREY.swapaxes(1, 2)[:, None], LABELS)
    assert tt.datasets.emnist(tmp_path, variant="digits").classes == tuple("abcdefghij")
    assert_holds(tt.datasets.cifar10(tmp_path, "test"), COLOUR[10:], LABELS[10:])
    assert_holds(tt.datasets.cifar100(tmp_path / "cifar-100-binary.tar.gz"), COLOUR, LABELS + 50)
    assert tt.datasets.cifar100(tmp_path).classes[99] == "worm"
    assert_holds(tt.datasets.stl10(tmp_path), LARGE.swapaxes(2, 3), [0, 9, 2, 3])
    assert sorted(path.name for path in tmp_path.iterdir()) == sorted(files)


def test_one_sets_folder_is_never_taken_for_anothers(tmp_path):
    raw = write_all(tmp_path / "FashionMNIST/raw", BOTH)
    for root in (tmp_path, raw.parent, raw):
        assert len(tt.datasets.fashion_mnist(root)) == 12
        for other in (tt.datasets.mnist, tt.datasets.kmnist):
            with pytest.raises(FileNotFoundError, match=r"MNIST is not under .*download=True"):
                other(root)
    with pytest.raises(FileNotFoundError):
        tt.datasets.cifar100(write_all(tmp_path / "ten", CIFAR10), "test")


def test_files_in_a_nameless_folder_are_recognised_by_their_labels(tmp_path):
    write_all(tmp_path, mnist_files("train", GREY[:10], [9, 0, 0, 3, 0, 2, 7, 2, 5, 5]))
    with pytest.warns(UserWarning, match="have the labels of Fashion-MNIST"):
        tt.datasets.mnist(tmp_path)


@pytest.mark.parametrize(
    ("images", "labels", "cause"),
    [
        (noise(12, 32, 32), LABELS, r"uint8 \(1, 32, 32\), expected uint8 \(1, 28, 28\)"),
        (GREY.reshape(12, -1), LABELS, r"\(784,\), expected"),
        (GREY.astype(np.float32), LABELS, "float32"),
        (GREY, LABELS + 1, "sample 8 has the label 10, outside 0..9"),
        (GREY, np.stack([LABELS, LABELS], 1), "one whole number for each image"),
        (GREY, LABELS[:5], "12 images, but .* 5 labels"),
    ],
)
def test_files_that_break_the_promised_type_are_refused(tmp_path, images, labels, cause):
    with pytest.raises(tt.DataError, match=cause):
        tt.datasets.mnist(write_all(tmp_path, mnist_files("train", images, labels)))


@pytest.mark.parametrize("name", tt.datasets.__all__)
def test_each_static_type_is_what_the_catalog_enforces(name):
    images, labels = get_args(get_type_hints(getattr(tt.datasets, name))["return"])
    entry = CATALOG[{"emnist": "emnist/balanced", "fashion_sample": "fashion_mnist"}.get(name, name)]
    assert images == tt.Tensor[tt.UInt8, entry.shape]
    assert labels in (tt.Tensor[tt.Int64, ()], Any)


def test_a_part_of_cifar10_is_refused(tmp_path):
    (write_all(tmp_path, CIFAR10) / "data_batch_5").unlink()
    with pytest.raises(tt.DataError, match="lacks data_batch_5"):
        tt.datasets.cifar10(tmp_path)


def test_unknown_splits_and_variants_list_the_known(tmp_path):
    with pytest.raises(ValueError, match=r"one of \['train', 'test'\], not 'val'"):
        tt.datasets.mnist(tmp_path, "val")
    with pytest.raises(ValueError, match=r"variant is one of \['balanced', "):
        tt.datasets.emnist(tmp_path, variant="all")


@pytest.mark.parametrize(("split", "each"), [("train", 200), ("test", 50)])
def test_the_packaged_sample_is_balanced(split, each):
    sample = tt.datasets.fashion_sample(split)
    images, labels = contents(sample)
    assert (images.shape, np.bincount(labels).tolist()) == ((10 * each, 1, 28, 28), [each] * 10)
    assert (sample.classes[9], sample.mean, sample.std) == ("Ankle boot", (0.2860,), (0.3530,))


def test_the_packaged_sample_is_what_the_script_cuts(fashion_folder, tmp_path):
    cut_fashion_sample.cut(fashion_folder, tmp_path)
    for split in ("train", "test"):
        sample, whole = tt.datasets.fashion_sample(split), tt.datasets.fashion_mnist(fashion_folder, split)
        assert_holds(sample, *contents(tt.datasets.fashion_mnist(tmp_path, split)))
        assert_holds(sample[:300], *contents(whole[:300]))
