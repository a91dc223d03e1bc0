"""Rows of numbers, which are scaled a block at a time, against float64."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import typedtensor as tt
from tests.image.targets import assert_same_bytes_everywhere


@pytest.mark.parametrize("dtype", ["u1", "i2", "i8", "f2", "f4", "f8"])
@pytest.mark.parametrize(
    "shape", [(1,), (2,), (3,), (7,), (8,), (17,), (30,), (5, 3), (129,), (257,), (1500,)]
)
@pytest.mark.parametrize("order", "CF")
def test_each_column_has_its_own_mean_and_std(shape, dtype, order):
    rng = np.random.default_rng(0)
    x = rng.integers(100, size=(700, *shape)).astype(dtype, order)
    mean, std = rng.uniform(1, 50, (2, shape[0]))
    expected = ((x.T.astype("f8").swapaxes(-1, -2) - mean) / std).swapaxes(-1, -2).T
    ds = tt.Dataset(x).standardize(mean, std)
    for batch in ds.batches(333, shuffle=True, seed=0).numpy():
        assert_allclose(batch.inputs, expected[batch.indices], rtol=1e-6, atol=1e-5)
    assert_array_equal(ds[699][0].numpy(), ds.sample(0, 700).inputs.numpy()[699])
    assert_same_bytes_everywhere(lambda threads: ds.batches(700, threads=threads).numpy()[0][:1])


def test_steps_follow_each_other_in_a_table():
    x = np.arange(3000, dtype="f4").reshape(1000, 3)
    ds = tt.Dataset(x).standardize((0, 1, 2), (1, 2, 4)).to(tt.UInt8).standardize(8, 2, tt.Half)
    expected = (np.clip(np.rint((x - (0, 1, 2)) / (1, 2, 4)), 0, 255) - 8) / 2
    assert_array_equal(ds.sample(0, 1000).inputs.numpy(), expected.astype("f2"), strict=True)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("size", [(2, 1), (8, 8), (15, 17), (16, 32), (19, 27)])
def test_tiny_grey_images_are_scaled_in_blocks_however_they_lie(size, dtype):
    stored = np.random.default_rng(0).integers(np.iinfo(dtype).max, size=(300, *size), dtype=dtype)
    for images in stored, stored[::-1, ::-1], stored.swapaxes(1, 2):
        data = tt.Dataset.from_images(images, layout="NHW").normalize(0.2, 0.4)
        batch = data.batches(300, shuffle=True)[0]
        expected = (images[batch.indices.numpy(), None] / np.iinfo(dtype).max - 0.2) / 0.4
        np.testing.assert_allclose(batch.inputs.numpy(), expected, rtol=0, atol=1e-6)


@pytest.mark.parametrize("columns", [3, 17, 30, 128, 300])
def test_rows_that_are_fetched_ahead_keep_their_places(columns):
    table = np.arange(2_200_000 // columns * columns, dtype=np.float32).reshape(-1, columns)
    for batch in itertools.islice(
        tt.Dataset(table).standardize(0, 2).batches(37, shuffle=True, threads=2), 40
    ):
        rows = batch.indices.numpy()
        assert np.array_equal(batch.inputs, table[rows] / 2)
        assert np.array_equal(tt.gather(table, rows, threads=2), table[rows])
