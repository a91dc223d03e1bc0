"""Past a limit the refusal is quick, and running out of memory is a MemoryError that can be survived."""

import numpy as np
import pytest

import typedtensor as tt
from tests.safety.arrays import assert_same
from tests.safety.processes import on_linux, python

MAX_SIDE = 16384
MAX_CHANNELS = 16384

CAPPED = """
import resource
from tests.safety.processes import kibibytes

def huge(*shape, dtype="uint8"):
    return np.broadcast_to(np.ones((), dtype), shape)

def images(*shape):
    return tt.Dataset.from_images(huge(*shape), layout="NCHW")

def nested(depth, copies=1):
    return tt.OneOf(*[nested(depth - 1, copies)] * copies) if depth else tt.RandomFlip()

def cap(mebibytes):
    limit = (kibibytes("VmSize") + (mebibytes << 10)) << 10
    resource.setrlimit(resource.RLIMIT_AS, (limit, resource.RLIM_INFINITY))

resource.setrlimit(resource.RLIMIT_CPU, (10, 10))
small = huge(1, 1, 4, 4)
"""


def outcome(attempt):
    """What an expression raises or gives with 200 MiB to spare, after which the library must still work."""
    code = f"""
cap(200)
try:
    print({attempt})
except Exception as error:
    print("MemoryError" if isinstance(error, MemoryError) else type(error).__name__, error)
assert tt.resize(huge(64, 3, 64, 64), 32, threads=2).numpy().all()
"""
    return python(CAPPED + code, MALLOC_ARENA_MAX="1")[0]


@on_linux
@pytest.mark.parametrize(
    ("attempt", "error", "limit"),
    [
        ("tt.resize(small, (4, 16385))", "ValueError", "16384"),
        ("tt.resize(huge(1, 1, 16385, 1), 4)", "ShapeError", "16384"),
        ("tt.warp_affine(huge(1, 1, 2**31, 2**31), np.eye(2, 3))", "ShapeError", "16384"),
        ("tt.warp_affine(small, np.eye(2, 3), 2**64)", "ValueError", "16384"),
        ("images(1, 1, 1, 16384).resize(shorter=2)", "ShapeError", "16384"),
        ("images(1, 1, 4, 4).random_crop(4, pad=16385)", "ValueError", "16384"),
        ("tt.GaussianBlur(2**31 + 1)", "ValueError", "16384"),
        ("tt.warp_affine(huge(1, 2**30, 1, 1), np.eye(2, 3))", "ShapeError", "16384"),
        ("images(1, 16385, 4, 4).augment(tt.RandomFlip())", "ShapeError", "16384"),
        ("tt.resize(huge(1, 8, 4, 4), 16384)", "ValueError", "2**31"),
        ("images(1, 8, 16384, 16384).normalize()[0]", "ValueError", "2**31"),
        ("tt.Dataset(huge(2**48 + 1)).batches(1)[0]", "ValueError", "281,474,976,710,656"),
        ("tt.Dataset(huge(4), huge(4)).one_hot(2**24 + 1)", "ValueError", "16777216"),
        ("images(1, 1, 4, 4).augment(*[tt.RandomFlip()] * 1001)", "ValueError", "1000"),
        ("nested(32, copies=2)", "ValueError", "1000"),
        ("tt.zeros((1,) * 65)", "ShapeError", "64"),
        ("nested(33)", "ValueError", "32"),
    ],
)
def test_past_a_limit(attempt, error, limit):
    kind, message = outcome(attempt).split(" ", 1)
    assert kind == error
    assert limit in message


@on_linux
@pytest.mark.parametrize(
    "attempt",
    [
        "tt.gather(huge(2, 2**40), [0, 1])",
        "tt.gather(huge(2, 2**61), [0] * 8)",
        "tt.normalize(huge(2**20, 2**20))",
        "tt.warp_affine(huge(2**40, 1, 1, 1), np.eye(2, 3))",
        "next(iter(tt.Dataset(huge(2**40, 8)).batches(2**39)))",
        # These results are small. It is the working memory that runs out, on the workers too.
        "tt.warp_affine(huge(1, 3, 16384, 16384), np.eye(2, 3) / 4096, 5)",
        "tt.resize(huge(8, 3, 16384, 16384), 4, threads=3)",
        "list(images(8, 1, 4, 4).resize(16384).augment(tt.Elastic()).resize(4).batches(2, threads=3))",
    ],
)
def test_out_of_memory(attempt):
    assert outcome(attempt).startswith("MemoryError")


@on_linux
@pytest.mark.parametrize(
    ("attempt", "result"),
    [
        ("tt.normalize(huge(2**45, 3, 0), [0.1, 0.2, 0.3]).shape", (2**45, 3, 0)),
        ("tt.Dataset(huge(2**48)).batches(4, shuffle=True, seed=0)[2**45].inputs.tolist()", [1] * 4),
        ("tt.resize(huge(1, 1, 1, 16384), (16384, 1)).numpy().sum()", 16384),
        # There is no room for the threads' stacks, so fewer threads do the work.
        ("tt.resize(huge(512, 3, 64, 64), 8, threads=256).numpy().sum()", 512 * 3 * 64),
        # The blocks that earlier results left in the pool have to make way.
        ("[tt.gather(huge(1, size << 20), [0]).size >> 20 for size in (90, 80, 150)]", [90, 80, 150]),
    ],
)
def test_memory_and_time_follow_the_job(attempt, result):
    assert outcome(attempt) == str(result)


@pytest.mark.usefixtures("target")
@pytest.mark.parametrize("dtype", ["uint8", "float32"])
@pytest.mark.parametrize("shape", [(1, 2, MAX_SIDE), (1, MAX_SIDE, 2), (MAX_CHANNELS, 2, 2)])
def test_at_the_limits(dtype, shape):
    images = np.random.default_rng(0).integers(256, size=(1, *shape)).astype(dtype)
    assert_same(tt.warp_affine(images, tt.Affine.rotation(180)), images[..., ::-1, ::-1])
    dataset = tt.Dataset.from_images(images, layout="NCHW")
    assert_same(dataset.augment(tt.RandomFlip(p=1))[0][0], images[0, ..., ::-1])
    halved = tt.resize(images, (shape[1] // 2, shape[2] // 2), antialias=False)
    means = images.reshape(shape[0], shape[1] // 2, 2, shape[2] // 2, 2).mean((2, 4))
    np.testing.assert_allclose(halved.numpy()[0], means, atol=0.51)


def test_at_the_highest_rank():
    """No two of the axes that have a length can be merged."""
    shape = (2,) * 12 + (1,) * 52
    rows = np.arange(2**12, dtype=np.uint16).reshape(shape).transpose(*range(11, -1, -1), *range(12, 64))
    assert_same(tt.gather(rows, [1, 0]), rows[::-1])
    assert_same(tt.standardize(rows), rows.astype(np.float32))
    assert_same(tt.Dataset(rows).to(tt.Int32).batches(2)[0].inputs, rows.astype(np.int32))


@pytest.mark.long
@pytest.mark.usefixtures("target")
@pytest.mark.parametrize(("dtype", "channels"), [("uint8", 4), ("float32", 1)])
def test_the_corners_of_the_largest_image(dtype, channels):
    """These have the largest offsets that a warp computes."""
    images = np.zeros((2, MAX_SIDE, MAX_SIDE, channels), dtype).transpose(0, 3, 1, 2)[:1]
    patch = np.arange(channels * 20, dtype=dtype).reshape(1, channels, 4, 5)
    images[..., :4, :5] = images[..., -4:, -5:] = patch
    for x, y in (0, 0), (5 - MAX_SIDE, 4 - MAX_SIDE):
        assert_same(tt.warp_affine(images, [[1, 0, x], [0, 1, y]], (4, 5)), patch)


@pytest.mark.long
def test_a_result_past_four_gibibytes():
    rows = np.repeat(np.arange(3, dtype=np.uint8), 2**20).reshape(3, 2**20)
    indices = np.arange(1100) % 3
    result = tt.Dataset(rows).subset(indices).standardize().sample(0, 1100).inputs.numpy()
    assert (result.min(1) == indices).all()
    assert (result.max(1) == indices).all()
