import json
import os

import pytest

import typedtensor as tt
from tests.datasets.loopback import Mirror, served_from, sums_of
from tests.datasets.test_named import BOTH, COLOUR, GREY, LABELS, LARGE, STL10
from tests.formats.builders import (
    assert_holds,
    cifar10_files,
    gzipped,
    is_mapped,
    mnist_files,
    output_of,
    python,
    tar,
    write,
    write_all,
    zipped,
)
from typedtensor.datasets import downloads
from typedtensor.datasets.catalog import CATALOG

IMAGES_FILE, LABELS_FILE = "train-images-idx3-ubyte.gz", "train-labels-idx1-ubyte.gz"
CIFAR10 = cifar10_files(COLOUR, LABELS, list("abcdefghij"), binary=True)
FILES = {
    **gzipped(BOTH),
    "cifar-10-binary.tar.gz": tar(
        {f"../../{name}": content for name, content in CIFAR10.items()} | {"run.sh": b"x"}
    ),
    "stl10_binary.tar.gz": tar({f"stl10_binary/{name}": content for name, content in STL10.items()}),
    "gzip.zip": zipped(gzipped(mnist_files("gzip/emnist-balanced-train", GREY, LABELS))),
}
PRELUDE = """
import json, os, shutil, sys
import typedtensor as tt
from tests.datasets.loopback import served_from
from tests.storage.interruptions import fill_disk_at, killed_at_every_line
from typedtensor.data import storage_files
from typedtensor.datasets import downloads
from typedtensor.datasets.catalog import CATALOG
root, url, sums = sys.argv[1:]
CATALOG.update({name: served_from(entry, [url], json.loads(sums)) for name, entry in CATALOG.items()})
"""


@pytest.fixture
def mirror(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    server = Mirror(FILES)

    def use(*folders):
        for name, entry in CATALOG.items():
            monkeypatch.setitem(CATALOG, name, served_from(entry, map(server.url, folders), sums_of(FILES)))

    server.use = use
    server.start = lambda script, root: python(
        PRELUDE + script, root, server.url("good"), json.dumps(sums_of(FILES))
    )
    use("good")
    yield server
    server.close()


def test_only_when_asked_only_the_split_and_only_once(mirror, tmp_path):
    with pytest.raises(FileNotFoundError, match="download=True"):
        tt.datasets.mnist(tmp_path / "data")
    assert (mirror.requests, os.listdir(tmp_path)) == ([], [])
    for download in (True, True, False):
        assert_holds(tt.datasets.mnist(tmp_path / "data", download=download), GREY[:, None], LABELS)
    assert len(mirror.requests) == 2
    assert sorted(os.listdir(tmp_path / "data/MNIST/raw")) == [IMAGES_FILE, LABELS_FILE]


def test_the_default_root_is_the_users_cache(mirror, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    tt.datasets.kmnist(download=True)
    assert len(list(tmp_path.rglob(f"typedtensor/KMNIST/raw/{IMAGES_FILE}"))) == 1


def test_mirrors_are_tried_in_order_and_each_failure_is_told(mirror, tmp_path, monkeypatch):
    bad = ["forbidden", "portal", "other", "cut", "stalled"]
    mirror.use(*bad)
    with monkeypatch.context() as impatient:
        impatient.setattr(downloads, "TIMEOUT_SECONDS", 1)
        with pytest.raises(
            tt.DataError, match=r"could not download.*403.*HTML.*MD5.*/cut/.*/stalled/.*timed out"
        ):
            tt.datasets.mnist(tmp_path, download=True)
    assert os.listdir(tmp_path / "MNIST/raw") == []
    assert mirror.requests == [f"/{folder}/{IMAGES_FILE}" for folder in bad]
    mirror.use("forbidden", "cut", "good")
    assert_holds(tt.datasets.mnist(tmp_path, download=True), GREY[:, None], LABELS)


def test_checksums_do_not_bind_local_copies(mirror, tmp_path):
    write_all(tmp_path / "MNIST/raw", gzipped(BOTH, level=1))
    assert len(tt.datasets.mnist(tmp_path, download=True)) == 12
    assert mirror.requests == []


@pytest.mark.parametrize("name", [IMAGES_FILE, IMAGES_FILE.removesuffix(".gz")])
def test_a_copy_cut_short_is_fetched_again(mirror, tmp_path, name):
    write_all(tmp_path / "MNIST/raw", {name: FILES[IMAGES_FILE][:500], LABELS_FILE: FILES[LABELS_FILE]})
    with pytest.raises(tt.DataError, match="cut short"):
        tt.datasets.mnist(tmp_path)
    for _ in range(2):
        assert_holds(tt.datasets.mnist(tmp_path, download=True), GREY[:, None], LABELS)
    assert mirror.requests == [f"/good/{IMAGES_FILE}"]


def test_another_sets_files_in_the_root_do_not_stop_a_download(mirror, tmp_path):
    write_all(tmp_path, mnist_files("train", GREY[:10], [9, 0, 0, 3, 0, 2, 7, 2, 5, 5]))
    assert_holds(tt.datasets.mnist(tmp_path, download=True), GREY[:, None], LABELS)


def test_archives_are_unpacked_in_their_place_and_nowhere_else(mirror, tmp_path):
    root = tmp_path / "a" / "b"
    write(root / "cifar-10-batches-bin" / "notes.txt", "mine")
    assert_holds(tt.datasets.cifar10(root, download=True), COLOUR[:10], LABELS[:10])
    expected = {
        "cifar-10-binary.tar.gz",
        *(f"cifar-10-batches-bin/{name}" for name in [*CIFAR10, "notes.txt"]),
    }
    assert {str(path.relative_to(root)) for path in tmp_path.rglob("*") if path.is_file()} == expected
    assert_holds(tt.datasets.stl10(root, download=True), LARGE.swapaxes(2, 3), [0, 9, 2, 3])
    assert is_mapped(tt.datasets.stl10(root, "unlabeled").feed.source.inputs)
    assert_holds(tt.datasets.emnist(root, download=True), GREY.swapaxes(1, 2)[:, None], LABELS)


def test_of_several_ranks_one_downloads(mirror, tmp_path):
    ranks = [mirror.start("print(len(tt.datasets.cifar10(root, download=True)))", tmp_path) for _ in range(3)]
    assert list(map(output_of, ranks)) == ["10\n"] * 3
    assert len(mirror.requests) == 1


def test_a_kill_at_any_line_leaves_nothing_or_everything(mirror, tmp_path):
    script = """
tt.datasets.cifar10(root, download=True)
shutil.rmtree(root)
seen = set()
for _ in killed_at_every_line(lambda: tt.datasets.cifar10(root, download=True), [downloads, storage_files]):
    try:
        seen.add(len(tt.datasets.cifar10(root)))
    except FileNotFoundError:
        seen.add(0)
    assert len(tt.datasets.cifar10(root, download=True)) == 10
    shutil.rmtree(root)
print(sorted(seen))
"""
    assert output_of(mirror.start(script, tmp_path / "data")) == "[0, 10]\n"


def test_a_full_disk_leaves_no_part(mirror, tmp_path):
    script = """
fill_disk_at(1000)
try:
    tt.datasets.mnist(root, download=True)
except OSError as error:
    print(error.strerror, os.listdir(root + "/MNIST/raw"))
"""
    assert output_of(mirror.start(script, tmp_path)) == "File too large []\n"
