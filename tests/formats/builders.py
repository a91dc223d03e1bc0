"""Files built from each format's description, without the library's own writers."""

import gzip
import io
import json
import pickle
import struct
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import numpy as np
from PIL import Image

ROOT = Path(__file__).parents[2]
IDX_CODES = {"uint8": 0x08, "int8": 0x09, "int16": 0x0B, "int32": 0x0C, "float32": 0x0D, "float64": 0x0E}


def noise(*shape, seed=0):
    return np.random.default_rng(seed).integers(0, 256, shape, np.uint8)


def contents(dataset):
    """All inputs and targets, as arrays."""
    inputs, targets = dataset.sample(0, len(dataset))
    return inputs.numpy(), None if targets is None else targets.numpy()


def assert_holds(dataset, images, labels):
    inputs, targets = contents(dataset)
    np.testing.assert_array_equal(inputs, images, strict=True)
    if labels is None:
        assert targets is None
    else:
        np.testing.assert_array_equal(targets, np.asarray(labels, np.int64), strict=True)


def is_mapped(array):
    while array is not None and not isinstance(array, np.memmap):
        array = getattr(array, "base", None)
    return array is not None


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def python(code, *arguments):
    """Start a Python process that imports this checkout."""
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.Popen(command, cwd=ROOT, text=True, stdout=subprocess.PIPE, stderr=subprocess.PIPE)


def output_of(process):
    out, errors = process.communicate(timeout=120)
    assert process.returncode == 0, errors
    return out


def idx(array):
    header = bytes([0, 0, IDX_CODES[array.dtype.name], array.ndim]) + struct.pack(
        f">{array.ndim}I", *array.shape
    )
    return header + array.astype(array.dtype.newbyteorder(">")).tobytes()


def mnist_files(prefix, images, labels):
    return {f"{prefix}-images-idx3-ubyte": idx(images), f"{prefix}-labels-idx1-ubyte": idx(np.uint8(labels))}


def write_all(folder, files):
    for name, content in files.items():
        write(folder / name, content)
    return folder


def npy(array, **options):
    file = io.BytesIO()
    np.save(file, array, **options)
    return file.getvalue()


def tar(files, mode="w:gz"):
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode=mode) as archive:
        for name, content in files.items():
            info = tarfile.TarInfo(name)
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content))
    return file.getvalue()


def zipped(files):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


def gzipped(files, level=9):
    return {f"{name}.gz": gzip.compress(content, level) for name, content in files.items()}


def cifar_rows(images, *labels):
    return np.column_stack([*map(np.uint8, labels), images.reshape(len(images), -1)]).tobytes()


def cifar_pickle(images, **labels):
    """The opcodes that Python 2 and NumPy 1 wrote, with byte strings for text."""

    def string(content):
        return b"T" + struct.pack("<i", len(content)) + content

    def integers(values):
        return b"".join(b"J" + struct.pack("<i", value) for value in values)

    array = (
        b"cnumpy.core.multiarray\n_reconstruct\ncnumpy\nndarray\nK\x00\x85U\x01b\x87R(K\x01"
        + integers([len(images), 3072])
        + b"\x86cnumpy\ndtype\nU\x02u1K\x00K\x01\x87R(K\x03U\x01|NNN"
        + integers([-1, -1, 0])
        + b"tb\x89"
        + string(images.tobytes())
        + b"tb"
    )
    lists = b"".join(string(key.encode()) + b"](" + integers(values) + b"e" for key, values in labels.items())
    return b"\x80\x02}(" + string(b"data") + array + lists + b"u."


def cifar10_files(images, labels, names, binary):
    """Five training batches and a test batch, from six equal parts."""
    batches = [*(f"data_batch_{number}" for number in range(1, 6)), "test_batch"]
    parts = zip(batches, np.split(images, 6), np.split(np.asarray(labels), 6), strict=True)
    if binary:
        files = {f"{name}.bin": cifar_rows(x, y) for name, x, y in parts}
        return files | {"batches.meta.txt": "\n".join([*names, "", ""]).encode()}
    files = {name: cifar_pickle(x, labels=y) for name, x, y in parts}
    return files | {"batches.meta": pickle.dumps({"label_names": names}, 2)}


def svhn(images, labels, compress=True):
    import scipy.io

    file = io.BytesIO()
    arrays = {"X": images.transpose(2, 3, 1, 0), "y": np.asarray(labels).reshape(-1, 1)}
    scipy.io.savemat(file, arrays, do_compression=compress)
    return file.getvalue()


def picture(pixels, form="PNG", **options):
    file = io.BytesIO()
    (pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)).save(file, form, **options)
    return file.getvalue()


def parquet(columns, names=None, label="label", **options):
    import pyarrow as pa
    import pyarrow.parquet as pq

    table, file = pa.table(columns), io.BytesIO()
    if names:
        features = {"image": {"_type": "Image"}, label: {"names": names, "_type": "ClassLabel"}}
        table = table.replace_schema_metadata({"huggingface": json.dumps({"info": {"features": features}})})
    pq.write_table(table, file, **options)
    return file.getvalue()


def picture_cells(images):
    return [{"bytes": picture(image), "path": None} for image in images]
