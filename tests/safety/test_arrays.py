"""How an array lies in memory changes no result."""

import mmap

import numpy as np
import pytest

import typedtensor as tt
from tests.safety.arrays import LAYOUTS, assert_same, laid_out, random_values
from tests.safety.programs import NUMPY_DTYPES, extended, pick, random_chain
from typedtensor.transforms.values import ChannelsLast

TURN = tt.Affine.rotation(20).then(tt.Affine.scale(1.3))

# Each keeps the shape, so that its result can go over its input. All but normalize keep a Float's dtype.
FUNCTIONS = {
    "gather": lambda x, **options: tt.gather(x, np.arange(len(x))[::-1], **options),
    "standardize": lambda x, **options: tt.standardize(x, 3, 2, **options),
    "standardize channels": lambda x, **options: tt.standardize(x, np.arange(x.shape[1]), 2, **options),
    "warp_affine": lambda x, **options: tt.warp_affine(x, TURN, fill=7, **options),
    "resize": lambda x, **options: tt.resize(x, x.shape[2:], **options),
}
each_function = pytest.mark.parametrize("function", FUNCTIONS.values(), ids=FUNCTIONS)


def random_images(rng, dtypes=("uint8", "uint16", "float32")):
    shape = (pick(rng, 1, 2, 5), pick(rng, 1, 2, 3, 4, 5), pick(rng, 1, 2, 9), pick(rng, 1, 3, 16, 37))
    return random_values(rng, shape, pick(rng, *dtypes))


def awkward(rng, values):
    """An array in some layout, perhaps byte-swapped or read-only, and a plain one of the same values."""
    is_swapped = rng.random() < 0.25 and values.dtype.kind != "V"
    array = laid_out(
        rng, values.astype(values.dtype.newbyteorder()) if is_swapped else values, pick(rng, *LAYOUTS)
    )
    array.flags.writeable = rng.random() < 0.5
    return array, np.array(array, values.dtype, order="C")


@pytest.mark.usefixtures("target")
@pytest.mark.parametrize(
    "function",
    [
        *FUNCTIONS.values(),
        lambda x: tt.resize(x, (4, 11)),
        lambda x: tt.warp_affine(x, TURN, 7, padding="reflect"),
    ],
)
def test_functions_ignore_the_layout(function):
    for seed in range(100):
        rng = np.random.default_rng(seed)
        array, plain = awkward(rng, random_images(rng))
        assert_same(function(array), function(plain), f"seed {seed}")
        assert_same(array.astype(plain.dtype), plain, f"the input of seed {seed}")


@pytest.mark.usefixtures("target")
def test_steps_ignore_the_layout():
    for seed in range(300):
        rng = np.random.default_rng(seed)
        images = awkward(
            rng, random_images(rng, ("uint8", "uint8", "uint16", "float16", "float32", "float64"))
        )
        count, _, *sides = images[0].shape
        masks = awkward(rng, rng.integers(9, size=(count, *sides)).astype(pick(rng, "u1", "i2", "i8")))
        white = None if images[1].dtype.kind == "u" else 1.0
        datasets = [
            tt.Dataset.from_images(pixels, layout="NCHW", masks=classes, mask_fill=255, max_value=white)
            for pixels, classes in zip(images, masks, strict=True)
        ]
        steps = extended(random_chain(rng, datasets[0].steps, rng.integers(4)), *[ChannelsLast()][: seed % 2])
        batches = [dataset.with_steps(steps).sample(0, count, seed) for dataset in datasets]
        for result, expected in zip(*batches, strict=True):
            assert_same(result, expected, f"seed {seed}, {steps}")


@pytest.mark.usefixtures("target")
@pytest.mark.parametrize("channels", [1, 3])
def test_the_layout_does_not_choose_between_filters_that_round_differently(channels):
    rng = np.random.default_rng(0)
    plain = random_values(rng, (2, channels, 20, 64), "float32")
    for layout in LAYOUTS[:-2] * 5:
        images = laid_out(rng, plain, layout)
        for width in range(12, 70, 3):
            assert_same(tt.resize(images, (15, width)), tt.resize(plain, (15, width)), f"{layout} to {width}")


def test_gather_is_numpy_indexing_for_any_shape():
    for seed in range(500):
        rng = np.random.default_rng(seed)
        shape = (pick(rng, 1, 4), *rng.choice([0, 1, 1, 2, 3, 7], rng.integers(6)))
        rows, plain = awkward(rng, random_values(rng, shape, pick(rng, *NUMPY_DTYPES), is_wild=True))
        chosen = rng.integers(-len(rows), len(rows), pick(rng, 0, 1, 9)).astype(pick(rng, "i1", "i4", "i8"))
        indices, plain_indices = awkward(rng, chosen)
        assert_same(tt.gather(rows, indices), plain[plain_indices], f"seed {seed}")


@pytest.mark.usefixtures("target")
def test_normalize_is_its_formula_for_any_shape():
    for seed in range(300):
        rng = np.random.default_rng(seed)
        shape = tuple(rng.choice([0, 1, 1, 2, 3, 7, 18], rng.integers(5)))
        pixels, plain = awkward(rng, random_values(rng, shape, pick(rng, "u1", "u2")))
        expected = (plain / np.iinfo(plain.dtype).max - 0.4) / 0.25
        result = tt.normalize(pixels, 0.4, 0.25).numpy()
        assert result.shape == shape
        np.testing.assert_allclose(result, expected, atol=1e-6, err_msg=f"seed {seed}")


@each_function
def test_an_empty_batch_gives_an_empty_batch(function):
    assert function(np.empty((0, 3, 4, 5), np.float32)).shape == (0, 3, 4, 5)


@pytest.mark.parametrize("shape", [(2, 0, 4, 4), (2, 3, 0, 4), (2, 3, 4, 0)])
def test_images_without_pixels_cannot_be_resampled(shape):
    images = np.empty(shape, np.uint8)
    dataset = tt.Dataset.from_images(images, layout="NCHW")
    assert dataset.normalize().batches(2)[0].inputs.shape == shape
    for attempt in (
        lambda: tt.resize(images, 3),
        lambda: tt.warp_affine(images, TURN, 3),
        lambda: dataset.augment(tt.RandomFlip()),
    ):
        with pytest.raises(tt.ShapeError, match="channel"):
            attempt()


@pytest.mark.usefixtures("target")
@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float32"])
def test_one_pixel_spreads_everywhere(dtype):
    pixel = np.array([10, 200, 77], dtype).reshape(1, 3, 1, 1)
    expected = np.broadcast_to(pixel, (1, 3, 5, 19))
    np.testing.assert_allclose(tt.resize(pixel, (5, 19)), expected, rtol=1e-6)
    np.testing.assert_allclose(tt.resize(expected, 1), pixel, rtol=1e-6)
    for padding in ("edge", "reflect"):
        assert_same(tt.warp_affine(pixel, TURN, (5, 19), padding=padding), expected)


@each_function
def test_out_in_any_layout_is_written_and_nothing_round_it(function):
    for seed in range(60):
        rng = np.random.default_rng(seed)
        images = random_images(rng, ["float32"])
        layout = pick(rng, *LAYOUTS[:-2])
        out = laid_out(np.random.default_rng(seed), np.zeros_like(images), layout)
        function(images, out=out)
        expected = laid_out(np.random.default_rng(seed), function(images).numpy(), layout)
        assert_same(out.base, expected.base, f"seed {seed}")


@each_function
@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("shift", [0, 1, 4, -4, 3072, -3072])
def test_out_may_overlap_the_input(function, shift, threads):
    images = random_values(np.random.default_rng(0), (200, 3, 16, 16), "float32")
    memory = np.zeros(images.nbytes + 8192, np.uint8)
    source, out = (np.ndarray(images.shape, images.dtype, memory, 4096 + each) for each in (0, shift))
    source[...] = images
    function(source, out=out, threads=threads)
    assert_same(out, function(images))


def test_out_may_overlap_an_input_of_another_dtype():
    out = np.zeros((50, 1000), np.float32)
    pixels = out.view(np.uint8).reshape(200, 1000)[:50]
    pixels[...] = np.arange(1000) % 256
    expected = pixels / 255
    np.testing.assert_allclose(tt.normalize(pixels, out=out), expected, atol=1e-6)


def test_out_may_be_the_indices_or_hold_the_matrix():
    indices = np.arange(5000)[::-1].copy()
    assert_same(tt.gather(np.arange(5000) * 1000, indices, out=indices), np.arange(5000)[::-1] * 1000)
    images, out = np.arange(24, dtype=np.float32).reshape(4, 1, 2, 3), np.zeros((4, 1, 2, 3), np.float32)
    out[:, 0] = np.eye(2, 3)
    assert_same(tt.warp_affine(images, out[::-1, 0], out=out), images)


@each_function
def test_an_unfit_out_is_refused_and_left_alone(function):
    images = np.ones((2, 3, 4, 5), np.float32)
    frozen = np.zeros_like(images)
    frozen.flags.writeable = False
    for out, error, words in [
        (frozen, ValueError, "read-only"),
        (np.zeros(images.shape, ">f4"), tt.DTypeError, "out holds >f4"),
        (np.zeros((1, 3, 4, 5), np.float32), tt.ShapeError, r"out is \(1, 3, 4, 5\)"),
    ]:
        with pytest.raises(error, match=words):
            function(images, out=out)
        assert not out.any()


@pytest.fixture
def sparse(tmp_path):
    """Nine GiB of zeros that take no room on disk."""
    with (tmp_path / "sparse").open("w+b") as file:
        file.truncate(9 << 30)
        memory = mmap.mmap(file.fileno(), 0)
    (tmp_path / "sparse").unlink()
    memory.madvise(mmap.MADV_RANDOM)
    return memory


@pytest.mark.usefixtures("target")
def test_rows_past_four_gibibytes(sparse):
    images = np.frombuffer(sparse, np.uint8).reshape(-1, 3, 32, 32)
    rows = [2**31 // 3072, 2**32 // 3072, 2**33 // 3072, len(images) - 1]
    images[rows] = plain = random_values(np.random.default_rng(0), (4, 3, 32, 32), "uint8")
    assert_same(tt.gather(images, rows), plain)
    assert_same(tt.gather(images[::-1], [-1 - row for row in rows]), plain)
    far, near = tt.Dataset.from_images(images).subset(rows), tt.Dataset.from_images(plain)
    batches = [each.augment(tt.RandomRotation(30)).normalize().sample(0, 4) for each in (far, near)]
    assert_same(batches[0].inputs, batches[1].inputs)


def test_more_rows_than_32_bits_count(sparse):
    numbers = np.frombuffer(sparse, np.uint8)
    numbers[[2**31, 2**32 + 1, -1]] = 1, 2, 3
    assert tt.gather(numbers, [2**31, 2**32 + 1, 1, -1]).tolist() == [1, 2, 0, 3]
    assert tt.Dataset(numbers).sample(2**32, 3).inputs.tolist() == [0, 2, 0]
    indices = np.asarray(tt.Dataset(numbers).batches(64, shuffle=True, seed=0)[2**27].indices)
    assert 0 <= indices.min() < 2**32 < indices.max() < len(numbers)


@pytest.mark.usefixtures("target")
@pytest.mark.parametrize("dtype", ["uint8", "float32"])
@pytest.mark.parametrize("axis", range(4))
@pytest.mark.parametrize("sign", [1, -1])
def test_strides_past_four_gibibytes(sparse, dtype, axis, sign):
    plain = random_values(np.random.default_rng(0), [3 if i == axis else 5 for i in range(4)], dtype)
    strides = [2**32 + 4096 if i == axis else stride for i, stride in enumerate(plain.strides)]
    images = np.ndarray(plain.shape, dtype, sparse, 0, strides)[
        (slice(None),) * axis + (slice(None, None, sign),)
    ]
    images[...] = plain
    for function in [*FUNCTIONS.values(), lambda x: tt.resize(x, 4)]:
        assert_same(function(images), function(plain))
