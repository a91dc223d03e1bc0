import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import typedtensor as tt
from tests.data.sets import augmented, images, indices, pixels, rows
from tests.image.targets import assert_same_bytes_everywhere


def test_sample_wraps_round():
    assert indices([images(5).sample(3, 9)]) == [3, 4, 0, 1, 2, 3, 4, 0, 1]
    assert images(5).sample_epoch(2, 4).targets.numpy().tolist() == [3, 4, 0, 1]


def test_map_stores_every_sample_with_its_target():
    ds = tt.Dataset(pixels(10), np.arange(10), classes="abcdefghij".replace("", " ").split())
    mapped = ds.map(lambda x: x.numpy().max(axis=(2, 3)), 4)
    assert (len(mapped), mapped.classes) == (10, ds.classes)
    inputs, targets = mapped.sample(0, 10)
    assert_array_equal(inputs.numpy(), pixels(10).max(axis=(2, 3)), strict=True)
    assert targets.numpy().tolist() == list(range(10))
    assert ds.map(lambda x, y: (x, y.numpy() * 2), 3)[9][1].numpy() == 18


def test_map_keeps_masks_and_freezes_random_steps():
    masked = tt.Dataset.from_images(pixels(4), masks=pixels(4, (6, 7)) % 3, mask_fill=7).map(lambda x: x, 3)
    assert 7 in masked.random_crop(6, 4, "constant").sample(0, 4).targets.numpy()
    frozen = augmented(10).map(lambda x: x, 4, seed=3)
    assert rows(frozen.batches(10)) == rows(augmented(10).batches(10, seed=3))


def test_map_names_the_batch_that_differs():
    with pytest.raises(tt.DataError, match="starts at sample 8"):
        images(10).map(lambda x: np.zeros((x.shape[0],) * 2), 4)


@pytest.mark.parametrize(("dtype", "white"), [("u1", 255), ("u2", 65535), ("f4", 1)])
def test_stats_are_per_channel_in_the_units_of_normalize(dtype, white):
    x = (pixels(2500) // np.array([1, 2, 5])[:, None, None]).astype(dtype)
    ds = tt.Dataset.from_images(x)
    for each in (ds, ds.flatten(), ds.channels_last(), tt.Dataset.from_items(x, "CHW")):
        assert_allclose(each.stats().mean, x.mean(axis=(0, 2, 3), dtype="f8") / white, rtol=1e-12)
    assert_allclose(ds.stats().std, x.std(axis=(0, 2, 3), dtype="f8") / white, rtol=1e-12)
    scaled = ds.standardize(*ds.stats()) if dtype == "f4" else ds.normalize(*ds.stats())
    assert_allclose(scaled.stats(), [[0] * 3, [1] * 3], atol=1e-5)


def test_stats_keep_a_small_spread_beside_a_large_mean():
    x = 1e9 + np.random.default_rng(0).normal(size=(200_000, 2))
    assert_allclose(tt.Dataset(x).stats().std, x.std(axis=0), rtol=1e-7)


@pytest.mark.parametrize("dtype", ["?", "u1", "i1", "u2", "i2", "i4", "i8", "f2", "f4", "f8"])
@pytest.mark.parametrize(
    "shape", [(1, 1, 1, 1), (900, 3, 5, 5), (700, 2, 31, 33), (3, 1, 700, 701), (70_000, 17)]
)
def test_stats_of_every_dtype_and_length_of_plane(shape, dtype):
    x = np.random.default_rng(0).integers(-3, 125, shape).astype(dtype)
    axes, white = (0, *range(2, len(shape))), {"u1": 255, "u2": 65535}.get(dtype, 1)
    ds = tt.Dataset.from_images(x, layout="NCHW") if len(shape) == 4 else tt.Dataset(x)
    wide = x.astype("f8") / white
    assert_allclose(ds.stats(), [wide.mean(axes), wide.std(axes)], rtol=1e-10)
    assert_same_bytes_everywhere(lambda threads: ds.stats())


@pytest.mark.parametrize("dtype", ["u1", "u2", "f4"])
@pytest.mark.parametrize("shape", [(301, 17, 19, 3), (2, 400, 333, 4), (50, 9, 9, 2), (1, 1, 2, 3)])
@pytest.mark.parametrize("view", [lambda x: x, lambda x: x[::2, :, ::-1], lambda x: x[..., ::-1]])
def test_stats_of_packed_channels_and_of_subsets(shape, dtype, view):
    x = view((np.random.default_rng(0).integers(256, size=shape) // (1 + np.arange(shape[3]))).astype(dtype))
    ds, wide = (
        tt.Dataset.from_images(x, layout="NHWC"),
        x / {"u1": 255, "u2": 65535, "f4": np.float64(1)}[dtype],
    )
    for each, kept in (ds, wide), (ds[::3], wide[::3]), (ds.channels_last().flatten(), wide):
        assert_allclose(each.stats(), [kept.mean((0, 1, 2)), kept.std((0, 1, 2))], rtol=1e-10)
    assert_same_bytes_everywhere(lambda threads: ds.stats())


def test_stats_join_the_slices_of_a_large_set(monkeypatch):
    monkeypatch.setattr("typedtensor.data.whole_set._BYTES_PER_SLICE", 1000)
    x = np.arange(3000.0).reshape(1000, 3) ** 2
    assert_allclose(tt.Dataset(x).stats(), [x.mean(0), x.std(0)], rtol=1e-12)


def test_stats_of_flat_and_extreme_channels():
    x = np.full((2, 3, 600, 600), 255, np.uint8)
    x[:, 1], x[0, 2, 0, 0] = 0, 0
    mean, std = tt.Dataset.from_images(x).stats()
    assert (mean[:2], std[:2]) == ((1, 0), (0, 0))
    assert_allclose(std[2], x[:, 2].std() / 255, rtol=1e-9)
    assert tt.Dataset(np.full((1000, 2), 0.1)).stats() == ((0.1, 0.1), (0, 0))


def test_stats_keep_a_value_that_is_not_finite_to_its_channel():
    with np.errstate(invalid="ignore"):
        mean, std = tt.Dataset(np.array([[np.inf, 1, 1], [1, np.nan, 3]], "f4")).stats()
    assert_array_equal([mean, std], [[np.inf, np.nan, 2], [np.nan, np.nan, 1]])


@pytest.mark.parametrize("shape", [(5, 0), (5, 2, 0)])
def test_stats_of_samples_without_values_are_refused(shape):
    with pytest.raises(ValueError, match="hold no values"):
        tt.Dataset(np.zeros(shape, "f4")).stats()


def test_summary_counts_classes_and_lists_steps():
    ds = tt.Dataset(pixels(5), [0, 2, 2, -1, 2], classes=["cat", "dog", "owl"]).flatten()
    lines = [line.strip() for line in ds.summary().splitlines()]
    assert {"inputs: UInt8 (3, 6, 7)", "-1: 1", "0 cat: 1", "1 dog: 0", "2 owl: 3"} <= set(lines)
    assert "after the steps: UInt8 (126,), Int64 ()" in lines


class TestPreview:
    def cell(self, picture, row, column):
        x, y = 6 + column * 118, 22 + row * 134
        return np.asarray(picture)[y + 7 : y + 112 : 14, x + 7 : x + 112 : 14].astype(int)

    @pytest.mark.parametrize("floats", [False, True])
    def test_undoes_normalisation(self, floats, tmp_path):
        x = pixels(2, (8, 8, 3))
        if floats:
            ds = (
                tt.Dataset.from_images(x.astype("f4") / 255, [0, 1], max_value=1)
                .augment(tt.RandomFlip(p=1))
                .standardize(0.2, 3)
            )
        else:
            ds = tt.Dataset.from_images(x, [0, 1]).augment(tt.RandomFlip(p=1)).normalize([0.1, 0.5, 0.9], 0.2)
        picture = ds.flatten().one_hot(2).preview(path=tmp_path / "grid.png")
        assert_array_equal(self.cell(picture, 1, 0), x[1])
        assert_allclose(self.cell(picture, 1, 1), x[1, :, ::-1], atol=1)
        assert_array_equal(Image.open(tmp_path / "grid.png"), picture)
        assert picture._repr_png_().startswith(b"\x89PNG")

    def test_wraps_originals_that_have_no_versions(self):
        x = pixels(10, (8, 8, 3))
        assert_array_equal(self.cell(tt.Dataset.from_images(x).preview(10), 1, 1), x[9])

    def test_follows_its_seed(self):
        first, again, other = (augmented(9).preview(seed=seed).tobytes() for seed in (0, 0, 1))
        assert first == again != other

    def test_stretches_floats_of_unknown_range(self):
        x = np.linspace(-40, 900, 64, dtype="f4").reshape(1, 8, 8)
        assert_allclose(
            self.cell(tt.Dataset.from_images(x).preview(), 0, 0)[..., 0].ravel(),
            np.linspace(0, 255, 64),
            atol=1,
        )

    def test_tints_masks(self):
        masks = np.eye(8, dtype="u1")[None]
        cell = self.cell(tt.Dataset.from_images(np.zeros((1, 8, 8), "u1"), masks=masks).preview(), 0, 0)
        assert_array_equal(cell.any(axis=2), masks[0] == 1)

    def test_refuses_what_is_no_image(self):
        with pytest.raises(tt.ShapeError, match="from_images"):
            tt.Dataset(pixels(3, (5,))).preview()


class TestMapBatches:
    def test_results_are_copied_into_aligned_batches(self):
        scratch = np.empty((4, 3), "u1")

        def corners(inputs):
            scratch[:] = inputs.numpy()[:, :, 0, 0]
            return scratch[:, ::-1]

        batches = list(images(8).map_batches(corners).batches(4).numpy())
        assert_array_equal(np.concatenate([x for x, _ in batches]), pixels(8)[:, ::-1, 0, 0])
        assert all(x.ctypes.data % 64 == 0 and x.flags.c_contiguous for x, _ in batches)

    def test_steps_go_on_after_it_and_travel_with_it(self):
        ds = images(6).center_crop((6, 5)).map_batches(lambda x, y: (255 - x.numpy(), y)).normalize()
        expected = 1 - pixels(6)[..., 1:6] / 255
        assert_allclose(ds.sample(0, 6).inputs.numpy(), expected, atol=1e-6)
        assert_allclose(ds.steps(pixels(6)[2]).numpy(), expected[2], atol=1e-6)
        assert_allclose(images(6).with_steps(ds.steps)[3][0].numpy(), expected[3], atol=1e-6)
        with pytest.raises(tt.ShapeError):
            ds.map_batches(lambda x: x.numpy()[:, 0]).center_crop(2)

    def test_later_random_steps_are_independent_and_keyed_by_position(self):
        ds = images(200).augment(tt.RandomFlip()).map_batches(lambda x: x).augment(tt.RandomFlip())
        seen = rows(ds.batches(7, seed=0))
        assert seen == rows(ds.batches(50, seed=0))
        assert 70 < sum(a == b for a, b in zip(seen, rows(images(200).batches(200)), strict=True)) < 130

    @pytest.mark.parametrize(
        ("fn", "error", "message"),
        [
            (lambda x: x.numpy()[:1], tt.ShapeError, "1 rows for a batch of 4"),
            (lambda x: None, TypeError, "returned None"),
            (lambda x: (x, x), TypeError, r"take \(inputs, targets\)"),
            (lambda x, y: x, TypeError, "pair"),
            (lambda x: 1 / 0, ZeroDivisionError, r"samples \[0, 1, 2, 3\]"),
            (lambda x: next(iter(())), RuntimeError, "StopIteration"),
        ],
    )
    def test_mistakes_reach_the_loop(self, fn, error, message):
        with pytest.raises(error, match=message):
            list(images(8).map_batches(fn).batches(4))


class TestAccuracy:
    labels = np.arange(23) % 3
    guesses = np.where(np.arange(23) % 5 == 0, 2, labels)
    ds = tt.Dataset(np.eye(3, dtype="f4")[guesses], labels)

    @pytest.mark.parametrize(
        "options",
        [{}, {"pad_last": True}, {"shuffle": True}, {"shard": (1, 4)}, {"sampler": range(22, -1, -1)}],
    )
    @pytest.mark.parametrize("predict", [lambda x: x, lambda x: x.numpy().argmax(1)])
    def test_counts_each_sample_once(self, options, predict):
        loader = self.ds.batches(5, **options)
        state = loader.state_dict()
        assert tt.accuracy(loader, predict) == np.mean(self.guesses == self.labels)
        assert loader.state_dict() == state

    @pytest.mark.parametrize("samples", [1, 7, 23, 100])
    def test_can_stop_early(self, samples):
        expected = np.mean((self.guesses == self.labels)[:samples])
        assert tt.accuracy(self.ds.one_hot(3).batches(5, pad_last=True), lambda x: x, samples) == expected

    def test_nan_is_never_right(self):
        assert tt.accuracy(self.ds.batches(5).numpy(), lambda x: x * np.nan) == 0

    @pytest.mark.parametrize(
        ("loader", "predict", "message"),
        [
            (ds.batches(5, drop_last=True), lambda x: x, "drops 3 samples"),
            (ds.batches(5, sampler=[0, 1]), lambda x: x, "drops or repeats"),
            (ds.batches(5, sampler=[0] * 23), lambda x: x, "drops or repeats"),
            (ds.batches(5), lambda x: x.numpy()[:, :1] + 0.5, "threshold"),
            (ds.batches(5), lambda x: x.numpy()[:2], "expected scores"),
            (tt.Dataset(labels).batches(5), lambda x: x, "no targets"),
            (tt.Dataset(labels, np.ones((23, 3))).batches(5), lambda x: x, "one class"),
            (images(4).mix(4, mixup=1).batches(4), lambda x: x, "mix"),
        ],
    )
    def test_refuses_what_it_cannot_count(self, loader, predict, message):
        with pytest.raises(ValueError, match=message):
            tt.accuracy(loader, predict)
