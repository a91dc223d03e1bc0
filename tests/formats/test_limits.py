"""Files that ask for too much are refused in a process that could not have given it to them."""

import gzip
import io
import struct
import sys
import tarfile
import zlib

import numpy as np
import pytest

from tests.formats.builders import noise, output_of, picture, python, svhn, tar, write, zipped
from typedtensor.formats import limits

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's cap on memory")
CAPPED = """
import os, re, resource, sys
os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
import pyarrow.csv, pyarrow.parquet, typedtensor as tt, typedtensor.formats.detection
in_use = int(re.search(r"VmData:\\s*(\\d+)", open("/proc/self/status").read())[1]) * 1024
resource.setrlimit(resource.RLIMIT_DATA, (in_use + (400 << 20), -1))
resource.setrlimit(resource.RLIMIT_CPU, (60, -1))
for path in sys.argv[1:]:
    try:
        print("opened", len(tt.load(path)))
    except (tt.DataError, MemoryError) as error:
        print("MemoryError" if isinstance(error, MemoryError) else error)
"""


def idx_header(*shape):
    return struct.pack(f">2xBB{len(shape)}I", 8, len(shape), *shape)


def npy_header(*shape):
    file = io.BytesIO()
    np.lib.format.write_array_header_1_0(file, {"descr": "|u1", "fortran_order": False, "shape": shape})
    return file.getvalue()


def tar_header(size, kind=tarfile.REGTYPE):
    info = tarfile.TarInfo("data_batch_1.bin")
    info.size, info.type = size, kind
    return gzip.compress(info.tobuf(tarfile.GNU_FORMAT))


def png_claiming(width, height):
    content = picture(noise(1, 1))
    chunk = b"IHDR" + struct.pack(">II", width, height) + content[24:29]
    return content[:12] + chunk + struct.pack(">I", zlib.crc32(chunk)) + content[33:]


def mat_claiming(count):
    content = bytearray(svhn(noise(2, 3, 32, 32), [1, 2], compress=False))
    struct.pack_into("<i", content, 172, count)
    struct.pack_into("<I", content, 188, count * 3072)
    packed = zlib.compress(content[128:])
    return content[:128] + struct.pack("<II", 15, len(packed)) + packed


CASES = {
    "claims.idx": (lambda: idx_header(2**32 - 1, 2**16, 2**10), "cut short"),
    "claims.idx.gz": (lambda: gzip.compress(idx_header(2**23, 32, 32) + bytes(10**7)), "cut short"),
    "over.idx.gz": (lambda: gzip.compress(idx_header(2**24 + 1, 32, 32)), "limit of 17,179,869,184"),
    "more.idx.gz": (lambda: gzip.compress(idx_header(1)) + gzip.compress(bytes(1 << 24)) * 500, "more data"),
    "honest.idx.gz": (
        lambda: gzip.compress(idx_header(2**30)) + gzip.compress(bytes(1 << 24)) * 64,
        "MemoryError",
    ),
    "hollow.idx": (lambda: idx_header(2**32 - 1, 0, 0), "not an array of samples"),
    "claims.npy": (lambda: npy_header(10**12), "cut short"),
    "rank.npy": (lambda: npy_header(*[1] * 33) + b"\0", "limit of 32"),
    "header.npy": (lambda: b"\x93NUMPY\2\0\xff\xff\xff\xff", "header of 4,294,967,295 bytes"),
    "claims.npz": (lambda: zipped({"x.npy": npy_header(10**10)}), "cut short"),
    "over.npz": (lambda: zipped({"x.npy": npy_header(10**11)}), "limit of 17,179,869,184"),
    "claims.tar.gz": (lambda: tar_header(10**10), "cut short"),
    "over.tar.gz": (lambda: tar_header(10**11), "the limit"),
    "name.tar.gz": (lambda: tar_header(10**10, tarfile.GNUTYPE_LONGNAME), "cut short"),
    "members.tar.gz": (lambda: tar(dict.fromkeys(map(str, range(10_001)), b"")), "over 10,000 members"),
    "claims.pickle": (lambda: b"\x80\x04\x96" + struct.pack("<Q", 10**10), "cut short"),
    "memo.pickle": (lambda: b"\x80\x02}r\xff\xff\xff\x7f.", "without the 'data' array"),
    "steps.pickle": (lambda: b"\x80\x02" + b"N" * limits.MAX_PICKLE_STEPS, "over 2,000,000 pickle opcodes"),
    "claims.mat": (lambda: mat_claiming(10**6), "cut short"),
    "line.csv.gz": (lambda: gzip.compress(b"1" * (1 << 24)) * 100, "line over the limit"),
    "wide.csv": (lambda: b"0," * 10**6, "over the limit of 200,000"),
    "wide.png": (lambda: png_claiming(12_000, 12_000), "over 134,217,728 pixels"),
    "wider.png": (lambda: png_claiming(10**6, 10**6), "over 134,217,728 pixels"),
}


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    pytest.importorskip("pyarrow")
    pytest.importorskip("scipy")
    folder = tmp_path_factory.mktemp("limits")
    paths = [write(folder / name / name, make()) for name, (make, _) in CASES.items()]
    return dict(zip(CASES, output_of(python(CAPPED, *paths)).splitlines(), strict=True))


@pytest.mark.parametrize("name", CASES)
def test_refusal_under_a_memory_cap(outcomes, name):
    assert CASES[name][1] in outcomes[name]
