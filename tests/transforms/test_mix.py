import numpy as np
import pytest
from scipy import stats

import typedtensor as tt
from tests.image.reference import assert_within, white_noise
from tests.image.targets import assert_same_bytes_everywhere
from tests.transforms.samples import augmented, images, whole_epoch


def flags(count, classes, size=(13, 20)):
    """Images that are 1 on the channel of their class, so that channel means are the true soft label."""
    labels = np.arange(count) % classes
    planes = np.eye(classes, dtype=np.float32)[labels]
    return images(np.broadcast_to(planes[..., None, None], (count, classes, *size)), labels)


@pytest.mark.parametrize("settings", [{"mixup": 0.4}, {"cutmix": 1}, {"mixup": 1, "cutmix": 2, "p": 0.7}])
@pytest.mark.parametrize("size", [1, 2, 7, 300])
def test_labels_are_the_true_shares(size, settings):
    for inputs, targets in flags(310, 5).mix(5, **settings).batches(size, shuffle=True, seed=0).numpy():
        assert targets.dtype == np.float32
        assert_within(targets, inputs.mean(axis=(2, 3), dtype=float), 1e-6)
        assert_within(targets.sum(axis=1), np.ones(len(targets)), 1e-6)


def test_cutmix_pastes_one_box_in_place_from_the_sample_before():
    x = np.arange(50 * 12 * 15, dtype=np.float32).reshape(50, 1, 12, 15)
    result = whole_epoch(images(x, np.arange(50)).mix(50, cutmix=1))[0]
    is_pasted = result != x
    assert np.array_equal(result, np.where(is_pasted, np.roll(x, 1, axis=0), x))
    assert np.array_equal(is_pasted, is_pasted.any(2, keepdims=True) & is_pasted.any(3, keepdims=True))
    assert len(np.unique(is_pasted, axis=0)) > 40


@pytest.mark.parametrize("alpha", [0.2, 1, 8])
def test_mixup_weights_are_beta(alpha):
    targets = whole_epoch(flags(6000, 2, (1, 1)).mix(2, mixup=alpha))[1]
    # The partner's share, which floats resolve near 0.
    others = targets[np.arange(6000), 1 - np.arange(6000) % 2]
    edges = stats.beta(alpha, alpha).ppf(np.linspace(0.1, 0.9, 9))
    assert stats.chisquare(np.bincount(np.searchsorted(edges, others))).pvalue > 1e-3


@pytest.mark.parametrize("alpha", [1e-9, 1e6])
def test_extreme_alphas(alpha):
    largest = whole_epoch(flags(200, 2, (1, 1)).mix(2, mixup=alpha))[1].max(axis=1)
    assert_within(largest, np.full(200, 1 if alpha < 1 else 0.5), 0.01)


def test_cutmix_areas_are_those_of_the_paper():
    """A Beta share of the area, centred anywhere, cut off at the borders (Yun and others, 2019)."""
    rng, count, side = np.random.default_rng(0), 4000, 24
    reach = (np.sqrt(1 - rng.beta(1, 1, count)) * side / 2).astype(int)
    centres = rng.integers(0, side, (2, count))
    areas = (np.minimum(centres + reach, side) - np.maximum(centres - reach, 0)).prod(axis=0)
    targets = whole_epoch(flags(count, 2, (side, side)).mix(2, cutmix=1))[1]
    pasted = np.rint(targets[np.arange(count), 1 - np.arange(count) % 2] * side**2)
    assert stats.ks_2samp(pasted, areas, method="asymp").pvalue > 1e-3


def test_with_both_each_sample_gets_one_or_the_other():
    inputs = whole_epoch(flags(4000, 2, (4, 4)).mix(2, mixup=4, cutmix=4, p=0.6))[0]
    is_blended = (inputs % 1 != 0).any(axis=(1, 2, 3))
    assert stats.binomtest(int(is_blended.sum()), 4000, 0.3).pvalue > 1e-3


@pytest.mark.parametrize("count", [9, 10, 13])
def test_padding_rows_are_never_mixed_in(count):
    last = list(flags(count, count).mix(count, mixup=5).batches(8, pad_last=True, seed=0).numpy())[-1]
    valid = np.asarray(last.valid)
    assert valid.sum() == count - 8
    assert not last.targets[valid, :8].any()
    assert not last.inputs[valid, :8].any()
    assert ((last.targets[valid] > 0).sum(axis=1) == min(count - 8, 2)).all()
    assert (last.targets[~valid].max(axis=1) == 1).all()


def test_soft_labels_and_flat_samples_mix_too():
    rows = np.random.default_rng(0).dirichlet(np.ones(4), 30).astype(np.float32)
    inputs, targets = whole_epoch(tt.Dataset(rows, rows).mix(4, mixup=1))
    assert np.array_equal(inputs, targets)
    assert (targets != rows).any(axis=1).all()
    ds = flags(30, 3)
    assert np.array_equal(whole_epoch(ds.one_hot(3).mix(3, cutmix=1))[1], whole_epoch(ds.mix(3, cutmix=1))[1])


def test_same_bytes_on_every_target_and_thread_count():
    ds = flags(500, 3, (32, 32)).augment(tt.RandomAffine(20), tt.Cutout(4)).mix(3, mixup=0.2, cutmix=1)
    assert_same_bytes_everywhere(lambda threads: whole_epoch(ds, shuffle=True, threads=threads))


@pytest.mark.parametrize("settings", [{"mixup": 1, "p": 0.5}, {"cutmix": 1}])
@pytest.mark.parametrize(
    "later",
    [tt.RandomFlip(p=1), tt.RandomRotation((20, 20)), tt.GaussianBlur(5, 1), tt.RandomAutocontrast(p=1)],
)
def test_steps_after_a_mix_do_not_reach_the_partner(later, settings):
    mixed = images(white_noise((37, 3, 70, 90)), np.arange(37)).to(tt.Float).mix(37, **settings)
    expected = augmented(whole_epoch(mixed)[0], later, max_value=255)
    assert_within(whole_epoch(mixed.augment(later))[0], expected, 1e-3)
    assert_same_bytes_everywhere(lambda threads: whole_epoch(mixed.augment(later), threads=threads))


@pytest.mark.parametrize("dtype", ["u1", "i4", "i8"])
def test_one_hot(dtype):
    targets = whole_epoch(tt.Dataset(np.zeros(4), np.array([2, 0, 0, 1], dtype)).one_hot(3))[1]
    assert targets.dtype == np.float32
    assert np.array_equal(targets, np.eye(3)[[2, 0, 0, 1]])


@pytest.mark.parametrize("label", [-1, 3, 2**40])
def test_a_label_outside_the_classes_is_named(label):
    ds = tt.Dataset(np.zeros((3, 2), np.float32), np.array([0, label, 1]))
    for steps in (lambda: ds.one_hot(3)), (lambda: ds.mix(3, mixup=1)):
        with pytest.raises(ValueError, match=str(label)):
            whole_epoch(steps())
