import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import typedtensor as tt
from tests.data.sets import augmented, images, pixels


@pytest.mark.parametrize("dtype", ["?", "u1", "u2", "i1", "i2", "i4", "i8", "f2", "f4", "f8"])
@pytest.mark.parametrize("shape", [(), (5,), (2, 3), (2, 1, 3, 2)])
def test_any_dtype_and_shape_comes_back_as_stored(dtype, shape):
    inputs, targets = pixels(7, shape).astype(dtype), pixels(7, (4,)).astype("f4")
    batches = list(tt.Dataset(inputs, targets).batches(3).numpy())
    assert_array_equal(np.concatenate([x for x, _ in batches]), inputs, strict=True)
    assert_array_equal(np.concatenate([y for _, y in batches]), targets, strict=True)
    assert_array_equal(tt.Dataset(inputs)[-1][0].numpy(), inputs[-1, ...], strict=True)


def test_unlabelled_batches_have_no_targets():
    inputs, targets = tt.Dataset(pixels(4)).batches(4)[0]
    assert (inputs.shape, targets) == ((4, 3, 6, 7), None)


def test_python_numbers_become_int64_and_float():
    inputs, target = tt.Dataset([[0.5, 1], [2, 3]], [0, 1])[1]
    assert (inputs.dtype, target.dtype) == (tt.Float, tt.Int64)


@pytest.mark.parametrize(
    ("layout", "store"),
    [("NCHW", lambda x: x), ("NHWC", lambda x: x.transpose(0, 2, 3, 1).copy()), ("NHW", lambda x: x[:, 0])],
)
@pytest.mark.parametrize("is_inferred", [False, True])
def test_images_appear_planar_without_a_copy(layout, store, is_inferred):
    planar = pixels(5, (1 if layout == "NHW" else 3, 6, 7))
    stored = store(planar.copy())
    ds = tt.Dataset.from_images(stored, layout=None if is_inferred else layout)
    assert_array_equal(ds.sample(0, 5).inputs.numpy(), planar)
    stored[:] = 9
    assert (ds[2][0].numpy() == 9).all()


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: tt.Dataset(pixels(3), [0, 1]), tt.ShapeError, "3 inputs but 2 targets"),
        (lambda: tt.Dataset(pixels(2), ["cat", "dog"]), tt.DTypeError, "classes="),
        (lambda: tt.Dataset([[1], [2, 3]]), tt.ShapeError, "ragged"),
        (lambda: tt.Dataset(np.float32(1)), tt.ShapeError, "first axis"),
        (lambda: tt.Dataset(pixels(2), clases=["a"]), TypeError, "clases"),
        (lambda: tt.Dataset.from_images(pixels(2, (3, 8, 3))), tt.ShapeError, "layout="),
        (lambda: tt.Dataset.from_images(pixels(2, (8, 8, 8))), tt.ShapeError, "layout="),
        (lambda: tt.Dataset.from_images(pixels(2, (784,))), tt.ShapeError, "reshape"),
        (lambda: tt.Dataset.from_images(pixels(2), layout="NHW"), tt.ShapeError, "does not fit"),
        (lambda: tt.Dataset.from_images(pixels(2), layout="WHC"), ValueError, "layout must be"),
        (lambda: tt.Dataset(pixels(2, (32, 32, 3))).center_crop(2), tt.ShapeError, "from_images"),
        (lambda: tt.Dataset(pixels(2, (32, 32, 3))).stats(), tt.ShapeError, "from_images"),
        (lambda: images(3)[3], IndexError, "out of range for 3 samples"),
        (lambda: images(3).subset([0, 3]), IndexError, "index 3"),
        (lambda: images(3).subset([0.0]), tt.DTypeError, "integers"),
        (lambda: images(3).subset([True]), tt.ShapeError, "1 booleans for 3"),
        (lambda: images(3).split([0.5, 0.4]), ValueError, "add up to 1"),
        (lambda: images(3).split([1.5, -0.5]), ValueError, "add up to 1"),
        (lambda: images(3).split(float("nan")), ValueError, "add up to 1"),
        (lambda: images(3).one_hot(3).augment(np.flip), TypeError, "map_batches"),
        (lambda: tt.Dataset(pixels(3)).split(0.5, stratify=True), ValueError, "integer class"),
        (lambda: augmented(3).subset([0]), ValueError, "random steps"),
        (lambda: augmented(3).split(0.5), ValueError, "random steps"),
        (lambda: setattr(images(3), "classes", ()), AttributeError, "immutable"),
    ],
)
def test_bad_input_names_its_cause(make, error, message):
    with pytest.raises(error, match=message):
        make()


def labels_of(ds):
    return [label for batch in ds.batches(64) for label in batch.targets.numpy().tolist()]


def test_subsets_compose_and_keep_their_own_indices():
    chosen = np.array([9, -1, 2, 4])
    ds = images(12).subset(chosen)
    chosen[:] = 0
    assert labels_of(ds) == [9, 11, 2, 4]
    assert labels_of(ds[::-2]) == [4, 11]
    assert labels_of(ds.subset([True, False, True, False])) == [9, 2]
    assert ds.batches(4)[0].indices.numpy().tolist() == [0, 1, 2, 3]
    assert [target.numpy().item() for _, target in ds] == [9, 11, 2, 4]
    assert labels_of(ds.subset([])) == []


@given(
    st.lists(st.integers(1, 40), min_size=1, max_size=8),
    st.lists(st.integers(1, 9), min_size=2, max_size=4),
    st.booleans(),
)
def test_a_split_partitions_in_proportion(class_sizes, weights, stratify):
    labels = np.repeat(np.arange(len(class_sizes)), class_sizes)
    shares = np.array(weights) / sum(weights)
    parts = tt.Dataset(np.arange(len(labels)), labels).split(shares, seed=1, stratify=stratify)
    members = [[x.numpy().item() for x, _ in part] for part in parts]
    assert sorted(sum(members, start=[])) == list(range(len(labels)))  # noqa: RUF017
    for share, part in zip(shares, members, strict=True):
        assert abs(len(part) - share * len(labels)) < (2 if stratify else 1)
        if stratify:
            assert (
                abs(np.bincount(labels[part], minlength=len(class_sizes)) - share * np.array(class_sizes)) < 1
            ).all()


def test_a_split_follows_its_seed_and_takes_counts():
    first, again, other = (labels_of(images(100).split(0.7, seed)[0]) for seed in (0, 0, 1))
    assert first == again != other
    assert [len(part) for part in images(100).split([29, 71])] == [29, 71]
    assert [len(part) for part in images(100).split([0.29, 0.71])] == [29, 71]


def test_reading_through_random_steps_takes_a_seed():
    ds = augmented(6)
    assert_array_equal(ds[4][0].numpy(), ds.batches(6, seed=0)[0].inputs.numpy()[4])
    assert_array_equal(ds.get(4, seed=5)[0].numpy(), ds.sample(4, 3, seed=5).inputs.numpy()[0])
    assert not np.array_equal(ds[4][0].numpy(), ds.get(4, seed=5)[0].numpy())


def test_step_methods_match_numpy_and_leave_the_original_alone():
    ds, x = images(5), pixels(5)
    mean, std = np.array([0.1, 0.2, 0.3]), np.array([0.5, 0.6, 0.7])
    inputs, targets = ds.center_crop((4, 3)).normalize(mean, std).channels_last().one_hot(5).sample(0, 5)
    assert_allclose(inputs.numpy(), (x[:, :, 1:5, 2:5].transpose(0, 2, 3, 1) / 255 - mean) / std, atol=1e-5)
    assert_array_equal(targets.numpy(), np.eye(5, dtype="f4"), strict=True)
    assert_allclose(ds.to(tt.Float).standardize(10, 2).flatten()[1][0].numpy(), (x[1].ravel() - 10.0) / 2)
    assert ds.resize(shorter=12).random_crop(9, pad=1).random_resized_crop((2, 5))[0][0].shape == (3, 2, 5)
    assert_allclose(ds.mix(5, mixup=1.0).sample(0, 4).targets.numpy().sum(axis=1), 1, atol=1e-6)
    assert_array_equal(ds[0][0].numpy(), x[0], strict=True)


def test_steps_move_to_new_data():
    ds = images(5).center_crop(4).normalize(0.5, 0.25)
    expected = ds.sample(0, 3).inputs.numpy()
    assert_array_equal(ds.steps(pixels(5)[:3]).numpy(), expected)
    assert_array_equal(images(5)[:3].with_steps(ds.steps).sample(0, 3).inputs.numpy(), expected)


@pytest.mark.parametrize(
    ("preset", "mean", "std"),
    [
        (tt.presets.mnist, 0.1307, 0.3081),
        (tt.presets.cifar, [0.4914, 0.4822, 0.4465], [0.2470, 0.2435, 0.2616]),
    ],
)
def test_presets_augment_only_for_training(preset, mean, std):
    x = pixels(8, (16, 16, 3))
    ds = tt.Dataset.from_images(x)
    plain = preset(ds, train=False).sample(0, 8).inputs.numpy()
    assert_allclose(plain, ((x / 255 - mean) / std).transpose(0, 3, 1, 2), atol=1e-5)
    trained = preset(ds, train=True).sample(0, 8).inputs.numpy()
    assert trained.shape == plain.shape
    assert (trained != plain).any(axis=(1, 2, 3)).all()
    with pytest.raises(TypeError, match="train"):
        preset(ds)


class TestMasks:
    x = pixels(6, (1, 8, 8))

    @pytest.mark.parametrize(
        "store", [lambda m: m, lambda m: m[:, None], lambda m: m[..., None], lambda m: m > 0]
    )
    def test_follow_the_geometry_and_fill_with_255(self, store):
        x = self.x % 2 + 1
        ds = tt.Dataset.from_images(x, masks=store(x[:, 0] - 1)).random_crop(8, pad=3, padding="constant")
        inputs, masks = ds.batches(6, seed=0).numpy()[0]
        assert (masks == 255).any()
        assert_array_equal(masks, np.array([255, 0, 1])[inputs[:, 0]], strict=True)

    def test_of_only_0_and_255_need_their_own_fill(self):
        masks = (self.x[:, 0] > 99) * np.uint8(255)
        with pytest.raises(ValueError, match="mask_fill"):
            tt.Dataset.from_images(self.x, masks=masks)
        ds = tt.Dataset.from_images(self.x, masks=masks, mask_fill=-100).random_crop(8, 3, "constant")
        assert set(ds.sample(0, 6).targets.numpy().flat) == {-100, 0, 255}
        masks[-1, -1, -1] = 1
        assert "fill 255" in tt.Dataset.from_images(self.x, masks=masks).summary()

    @pytest.mark.parametrize(
        ("arguments", "message"),
        [
            ({"masks": x[:, 0], "targets": np.arange(6)}, "not both"),
            ({"mask_fill": 0}, "needs masks"),
            ({"masks": x[:5, 0]}, "6 images but 5 masks"),
            ({"masks": x[:, 0, :4]}, "do not fit"),
            ({"masks": x[:, 0] / 2}, "class numbers"),
            ({"targets": x[:, 0]}, "masks="),
        ],
    )
    def test_mistakes_are_refused(self, arguments, message):
        with pytest.raises((ValueError, TypeError), match=message):
            tt.Dataset.from_images(self.x, **arguments).augment(tt.RandomFlip())


@pytest.mark.parametrize("dtype", [np.int64, np.float64])
def test_conversions_in_a_row_keep_what_float32_would_lose(dtype):
    rows = np.array([[2**24 + 1, -(2**40), 2**31 - 3]], dtype)
    for data in tt.Dataset(rows).to(tt.Int32), tt.Dataset(rows).to(tt.Int64).to(tt.Int32).to(tt.Int64):
        assert data.to(tt.Double).sample(0, 1).inputs.tolist() == [[2**24 + 1, -(2**31), 2**31 - 3]]
