"""The table of named datasets: what each promises, where it lies on disk, and where it comes from."""

from collections.abc import Mapping
from string import ascii_uppercase, digits
from typing import NamedTuple

from typedtensor.datasets import class_names
from typedtensor.formats.detection import CIFAR, IDX, STL10, SVHN, Format


class Part(NamedTuple):
    """One split."""

    key: str  # what its reader calls it
    downloads: Mapping[str, str]  # file name to MD5
    rows: slice = slice(None)


class Entry(NamedTuple):
    title: str
    format: Format
    shape: tuple[int, int, int]
    classes: tuple[str, ...]
    mean: tuple[float, ...]  # of the training split, as `normalize` takes them
    std: tuple[float, ...]
    parts: Mapping[str, Part]
    mirrors: tuple[str, ...]
    home: str  # where downloads go under the root; torchvision's choice, so that each finds the other's
    folders: tuple[str, ...]  # other places under the root that hold the files
    packed: tuple[str, ...] = ()  # single files that hold the whole set
    unpack_to: str | None = None  # for an archive, the folder under `home` that takes its files
    label_column: str | None = None
    first_labels: tuple[tuple[int, ...], ...] = ()  # tell apart sets whose files have the same names


def _mnist_parts(*sums: str) -> dict[str, Part]:
    names = [
        f"{prefix}-{role}-ubyte.gz" for prefix in ("train", "t10k") for role in ("images-idx3", "labels-idx1")
    ]
    files = list(zip(names, sums, strict=True))
    return {"train": Part("train", dict(files[:2])), "test": Part("t10k", dict(files[2:]))}


def _archive_parts(
    name: str, md5: str, splits: tuple[str, ...] = ("train", "test"), prefix: str = ""
) -> dict[str, Part]:
    return {split: Part(prefix + split, {name: md5}) for split in splits}


_MNIST = Entry(
    "MNIST",
    IDX,
    (1, 28, 28),
    tuple(digits),
    mean=(0.1307,),
    std=(0.3081,),
    parts=_mnist_parts(
        "f68b3c2dcbeaaa9fbdd348bbdeb94873",
        "d53e105ee54ea40749a09fcbcd1e9432",
        "9fb629c4189551a2d022fa330f9573f3",
        "ec29112dd5afa0611ce80d1b7f02629c",
    ),
    mirrors=(
        "https://ossci-datasets.s3.amazonaws.com/mnist/",
        "https://storage.googleapis.com/cvdf-datasets/mnist/",
    ),
    home="MNIST/raw",
    folders=("MNIST", "mnist"),
    packed=("mnist.npz",),
    first_labels=((5, 0, 4, 1, 9, 2, 1, 3, 1, 4), (7, 2, 1, 0, 4, 1, 4, 9, 5, 9)),
)

_FASHION_MNIST = Entry(
    "Fashion-MNIST",
    IDX,
    (1, 28, 28),
    class_names.FASHION_MNIST,
    mean=(0.2860,),
    std=(0.3530,),
    parts=_mnist_parts(
        "8d4fb7e6c68d591d4c3dfef9ec88bf0d",
        "25c81989df183df01b3e8a0aad5dffbe",
        "bef4ecab320f06d8554ea6380940ec79",
        "bb300cfdad3c16e7a12a480ee83cd310",
    ),
    mirrors=(
        "https://storage.googleapis.com/tensorflow/tf-keras-datasets/",
        "http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/",
    ),
    home="FashionMNIST/raw",
    folders=("FashionMNIST", "fashion-mnist", "fashion_mnist", "fashion"),
    first_labels=((9, 0, 0, 3, 0, 2, 7, 2, 5, 5), (9, 2, 1, 1, 6, 1, 4, 6, 5, 7)),
)

_KMNIST = Entry(
    "KMNIST",
    IDX,
    (1, 28, 28),
    class_names.KMNIST,
    mean=(0.1918,),
    std=(0.3483,),
    parts=_mnist_parts(
        "bdb82020997e1d708af4cf47b453dcf7",
        "e144d726b3acfaa3e44228e80efcd344",
        "5c965bf0a639b31b8f53240b1b52f4d7",
        "7320c461ea6c1c855c0b718fb2a4b134",
    ),
    mirrors=("http://codh.rois.ac.jp/kmnist/dataset/kmnist/",),
    home="KMNIST/raw",
    folders=("KMNIST", "kmnist"),
)


def _emnist(variant: str, characters: str, mean: float, std: float) -> Entry:
    return Entry(
        f"EMNIST {variant}",
        IDX,
        (1, 28, 28),
        tuple(characters),
        (mean,),
        (std,),
        parts=_archive_parts("gzip.zip", "58c8d27c78d21e728a6bc7b3cc06412e", prefix=f"emnist-{variant}-"),
        mirrors=("https://biometrics.nist.gov/cs_links/EMNIST/",),
        home="EMNIST/raw",
        folders=("EMNIST/raw/gzip", "EMNIST", "emnist", "emnist/gzip", "gzip"),
        packed=("gzip.zip",),
        unpack_to="gzip",
    )


_QMNIST_TEST = Part(
    "qmnist-test",
    {
        "qmnist-test-images-idx3-ubyte.gz": "1394631089c404de565df7b7aeaf9412",
        "qmnist-test-labels-idx2-int.gz": "5b5b05890a5e13444e108efe57b788aa",
    },
)
_QMNIST = Entry(
    "QMNIST",
    IDX,
    (1, 28, 28),
    tuple(digits),
    mean=_MNIST.mean,  # its training split is a reconstruction of MNIST's
    std=_MNIST.std,
    parts={
        "train": Part(
            "qmnist-train",
            {
                "qmnist-train-images-idx3-ubyte.gz": "ed72d4157d28c017586c42bc6afe6370",
                "qmnist-train-labels-idx2-int.gz": "0058f8dd561b90ffdd0f734c6a30e5e4",
            },
        ),
        "test": _QMNIST_TEST,
        "test10k": _QMNIST_TEST._replace(rows=slice(10_000)),
        "test50k": _QMNIST_TEST._replace(rows=slice(10_000, None)),
        "nist": Part(
            "xnist",
            {
                "xnist-images-idx3-ubyte.xz": "7f124b3b8ab81486c9d8c2749c17f834",
                "xnist-labels-idx2-int.xz": "5ed0e788978e45d4a8bd4b7caec3d79d",
            },
        ),
    },
    mirrors=("https://raw.githubusercontent.com/facebookresearch/qmnist/master/",),
    home="QMNIST/raw",
    folders=("QMNIST", "qmnist"),
)

_CIFAR10 = Entry(
    "CIFAR-10",
    CIFAR,
    (3, 32, 32),
    class_names.CIFAR10,
    mean=(0.4914, 0.4822, 0.4465),
    std=(0.2470, 0.2435, 0.2616),  # the widely copied 0.2023, 0.1994, 0.2010 is not the set's
    parts=_archive_parts("cifar-10-binary.tar.gz", "c32a1d4ab5d03f1284b67883e8d87530"),
    mirrors=("https://www.cs.toronto.edu/~kriz/",),
    home="",
    folders=(
        "cifar-10-batches-bin",
        "cifar-10-batches-py",
        "cifar-10-batches-py-target/cifar-10-batches-py",
        "cifar10",
    ),
    packed=(
        "cifar-10-binary.tar.gz",
        "cifar-10-python.tar.gz",
        "cifar-10-batches-py.tar.gz",
        "cifar-10-batches-py-target_archive",
    ),
    unpack_to="cifar-10-batches-bin",
)

_CIFAR100 = Entry(
    "CIFAR-100",
    CIFAR,
    (3, 32, 32),
    class_names.CIFAR100,
    mean=(0.5071, 0.4865, 0.4409),
    std=(0.2673, 0.2564, 0.2762),
    parts=_archive_parts("cifar-100-binary.tar.gz", "03b5dce01913d631647c71ecec9e9cb8"),
    mirrors=_CIFAR10.mirrors,
    home="",
    folders=("cifar-100-binary", "cifar-100-python", "cifar-100-python-target/cifar-100-python", "cifar100"),
    packed=("cifar-100-binary.tar.gz", "cifar-100-python.tar.gz", "cifar-100-python-target_archive"),
    unpack_to="cifar-100-binary",
    label_column="fine",
)

_STL10 = Entry(
    "STL-10",
    STL10,
    (3, 96, 96),
    class_names.STL10,
    mean=(0.4467, 0.4398, 0.4066),
    std=(0.2603, 0.2566, 0.2713),
    parts=_archive_parts(
        "stl10_binary.tar.gz", "91f7769df0f17e558f3565bffb0c7dfb", ("train", "test", "unlabeled")
    ),
    mirrors=("http://ai.stanford.edu/~acoates/stl10/",),
    home="",
    folders=("stl10_binary", "stl10"),
    packed=("stl10_binary.tar.gz",),
    unpack_to="stl10_binary",
)

_SVHN = Entry(
    "SVHN",
    SVHN,
    (3, 32, 32),
    tuple(digits),
    mean=(0.4377, 0.4438, 0.4728),
    std=(0.1980, 0.2010, 0.1970),
    parts={
        "train": Part("train", {"train_32x32.mat": "e26dedcc434d2e4c54c9b2d4a06d8373"}),
        "test": Part("test", {"test_32x32.mat": "eb5a983be6a315427106f1b164d9cef3"}),
        "extra": Part("extra", {"extra_32x32.mat": "a93ce644f1a588dc4d68dda5feec44a7"}),
    },
    mirrors=("http://ufldl.stanford.edu/housenumbers/",),
    home="",
    folders=("SVHN", "svhn"),
)

CATALOG = {
    "mnist": _MNIST,
    "fashion_mnist": _FASHION_MNIST,
    "kmnist": _KMNIST,
    "emnist/balanced": _emnist("balanced", class_names.EMNIST_MERGED, 0.1751, 0.3332),
    "emnist/byclass": _emnist("byclass", class_names.EMNIST_ALL, 0.1736, 0.3317),
    "emnist/bymerge": _emnist("bymerge", class_names.EMNIST_MERGED, 0.1736, 0.3317),
    "emnist/digits": _emnist("digits", digits, 0.1733, 0.3317),
    "emnist/letters": _emnist("letters", ascii_uppercase, 0.1722, 0.3309),
    "emnist/mnist": _emnist("mnist", digits, 0.1733, 0.3317),
    "qmnist": _QMNIST,
    "cifar10": _CIFAR10,
    "cifar100": _CIFAR100,
    "cifar100/coarse": _CIFAR100._replace(classes=class_names.CIFAR100_COARSE, label_column="coarse"),
    "stl10": _STL10,
    "svhn": _SVHN,
}
