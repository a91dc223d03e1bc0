"""What the fuzzer runs: any bytes under a format's name give a dataset that reads, or a `DataError`."""

import gzip
import io
import pickle
import shutil
import warnings
from pathlib import Path

import numpy as np

import typedtensor as tt
from tests.formats import builders as build

GOLDEN = Path(__file__).parents[1] / "storage" / "version_1" / "labelled"
GREY, COLOUR, LABELS = build.noise(2, 3, 3), np.zeros((1, 3, 32, 32), np.uint8), [1, 0]
CSV = "label,pixel0,pixel1,pixel2,pixel3\n1,0,255,3,4\n0,9,8,7,6\n"


def _npz(save):
    file = io.BytesIO()
    save(file, x_train=GREY, y_train=np.array(["a", "b"]), x_test=GREY, y_test=LABELS)
    return file.getvalue()


def _parquet(columns, names=None):
    return build.parquet(columns, names, compression="none", write_statistics=False)


# The file that the bytes are written to, and seeds. Plain seeds let changes get past the checksums.
TARGETS = {
    "idx": (
        "a-images-idx3-ubyte",
        lambda: [build.idx(GREY), build.idx(GREY / 2), gzip.compress(build.idx(GREY))],
    ),
    "npy": ("a.npy", lambda: [build.npy(GREY), build.npy(np.asfortranarray(GREY, ">f4"))]),
    "npz": ("a.npz", lambda: [_npz(np.savez), _npz(np.savez_compressed)]),
    "pickle": (
        "test_batch",
        lambda: [
            build.cifar_pickle(COLOUR, labels=[1]),
            *(
                pickle.dumps({"data": COLOUR.reshape(1, -1), "labels": [np.int64(1)]}, protocol)
                for protocol in (2, 5)
            ),
            pickle.dumps({"data": np.zeros((0, 3072), np.uint8), "fine_labels": np.zeros(0, int)}, 4),
        ],
    ),
    "tar": (
        "a.tar",
        lambda: [
            build.tar(build.mnist_files(f"{'a' * n}/train", GREY, LABELS), "w")[:5120] for n in (1, 120)
        ],
    ),
    "mat": (
        "a.mat",
        lambda: [build.svhn(COLOUR[:, :, :2, :2], [10.0], compress) for compress in (False, True)],
    ),
    "csv": (
        "a.csv",
        lambda: [CSV.encode(), b'Title\r\n;class;"0";1;2;3\r\n0;cat;1,0;2;3;4;\r\n', b"5 6 7 8\n"],
    ),
    "parquet": (
        "a.parquet",
        lambda: [
            _parquet({"image": build.picture_cells(GREY), "label": LABELS}, ["a", "b"]),
            _parquet({"pixel0": [1, 2], "label": ["a", "b"]}),
        ],
    ),
    "picture": (
        "a.png",
        lambda: [build.picture(build.noise(3, 4, 3), form) for form in ("PNG", "JPEG", "TIFF", "GIF", "BMP")],
    ),
    "manifest": ("manifest.json", lambda: [(GOLDEN / "manifest.json").read_bytes()]),
}


def prepare(target, folder):
    if target == "manifest":
        shutil.copytree(GOLDEN, folder, dirs_exist_ok=True)
    return folder / TARGETS[target][0]


def check(path, content):
    """Whether `content` opened. Any failure but a `DataError` is a finding."""
    path.unlink(missing_ok=True)  # the last input may still be mapped
    path.write_bytes(content)
    try:
        with warnings.catch_warnings(action="ignore"):
            dataset = tt.load(path)
    except tt.DataError:
        return False
    if len(dataset):
        dataset[len(dataset) - 1]
    return True
