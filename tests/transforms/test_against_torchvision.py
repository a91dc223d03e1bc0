"""Each transform with fixed parameters, or with its draws replayed, against torchvision."""

import dataclasses
import inspect

import numpy as np
import pytest
from scipy import stats

import typedtensor as tt
from tests.image.reference import FLOAT_TOLERANCE, assert_within, white_noise
from tests.transforms import replay
from tests.transforms.philox import Draws
from tests.transforms.samples import augmented, coordinates, copies, images, whole_epoch

torch = pytest.importorskip("torch")
v2 = pytest.importorskip("torchvision.transforms.v2")
F = v2.functional
BILINEAR = {"interpolation": v2.InterpolationMode.BILINEAR}
SIZES = [(32, 32), (21, 46)]


def noise(size, channels=3):
    """Short of the whole range, so that autocontrast has work to do."""
    return white_noise((4, channels, *size)) // 4 * 3 + 11


def tones(threshold):
    """(ours, theirs, the tolerance on bytes). torchvision truncates blends where we round them."""
    jitters = {
        "brightness": F.adjust_brightness,
        "contrast": F.adjust_contrast,
        "saturation": F.adjust_saturation,
    }
    for factor in 0, 0.4, 1.7:
        for name, adjust in jitters.items():
            yield tt.ColorJitter(**{name: (factor, factor)}), lambda x, a=adjust, f=factor: a(x, f), 2
        yield tt.RandomAdjustSharpness(factor, p=1), lambda x, f=factor: F.adjust_sharpness(x, f), 1
    for turn in -0.5, -0.1, 0.03, 0.4:
        yield tt.ColorJitter(hue=(turn, turn)), lambda x, turn=turn: F.adjust_hue(x, turn), 1
    for bits in 0, 1, 4, 7:
        yield tt.RandomPosterize(bits, p=1), lambda x, bits=bits: F.posterize(x, bits), 0
    yield tt.RandomGrayscale(1), lambda x: F.rgb_to_grayscale(x, 3), 1
    yield tt.RandomInvert(1), F.invert, 0
    yield tt.RandomSolarize(threshold, p=1), lambda x: F.solarize(x, threshold), 0
    yield tt.RandomAutocontrast(1), F.autocontrast, 1
    yield tt.RandomEqualize(1), F.equalize, 0
    yield tt.GaussianBlur(5, 1.3), lambda x: F.gaussian_blur(x, [5, 5], [1.3, 1.3]), 1
    yield tt.GaussianBlur((3, 11), 2.5), lambda x: F.gaussian_blur(x, [3, 11], [2.5, 2.5]), 1
    yield tt.RandomFlip(p=1), F.horizontal_flip, 0
    yield tt.RandomFlip("vertical", p=1), F.vertical_flip, 0


@pytest.mark.parametrize("size", SIZES)
def test_bytes(size):
    x = noise(size)
    for ours, theirs, tolerance in tones(128):
        assert_within(augmented(x, ours), theirs(torch.from_numpy(x)).numpy(), tolerance, ours)


@pytest.mark.parametrize("size", SIZES)
def test_floats(size):
    x = noise(size) / np.float32(255)
    for ours, theirs, _ in tones(0.5):
        expected = theirs(torch.from_numpy(x)).numpy()
        assert_within(augmented(x, ours, max_value=1), expected, FLOAT_TOLERANCE / 255, ours)


def test_contrast_on_one_channel():
    x = noise((9, 14), 1)
    expected = F.adjust_contrast(torch.from_numpy(x), 1.4).numpy()
    assert_within(augmented(x, tt.ColorJitter(contrast=(1.4, 1.4))), expected, 1)


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize(
    ("degrees", "shift", "scale", "shear"),
    [
        (30, (0, 0), 1, (0, 0)),
        (0, (0, 0), 1, (20, 0)),
        (0, (0, 0), 1, (0, 20)),
        (-50, (0.1, -0.2), 1.3, (12, -7)),
    ],
)
def test_affine_with_the_angle_reversed(size, degrees, shift, scale, shear):
    x = white_noise((1, 3, *size), np.float32)
    ours = tt.RandomAffine((degrees,) * 2, [(s, s) for s in shift], (scale,) * 2, [(s, s) for s in shear])
    pixels = [shift[0] * size[1], shift[1] * size[0]]
    expected = F.affine(torch.from_numpy(x), -degrees, pixels, scale, list(shear), **BILINEAR).numpy()
    assert_within(augmented(x, ours), expected, FLOAT_TOLERANCE)


def test_rotation():
    x = white_noise((1, 3, 21, 46), np.float32)
    expected = F.rotate(torch.from_numpy(x), 25, **BILINEAR).numpy()
    assert_within(augmented(x, tt.RandomRotation((25, 25))), expected, FLOAT_TOLERANCE)


@pytest.mark.parametrize("size", SIZES)
def test_perspective_and_elastic(size):
    x = white_noise((6, 2, *size), np.float32)
    perspective, elastic = tt.RandomPerspective(0.6, p=1), tt.Elastic((40, 25), (3, 3))
    results = zip(torch.from_numpy(x), augmented(x, perspective), augmented(x, elastic), strict=True)
    for position, (image, tilted, displaced) in enumerate(results):
        corners = replay.perspective_corners(perspective, Draws(0, 0, position, replay.FIRST_STREAM), size)
        assert_within(tilted, F.perspective(image, *corners, **BILINEAR).numpy(), FLOAT_TOLERANCE)
        pixels = replay.elastic_field(elastic, Draws(0, 0, position, replay.FIRST_STREAM), size)
        field = torch.from_numpy(pixels.transpose(1, 2, 0) * 2 / size[::-1]).float()[None]
        assert_within(displaced, F.elastic(image, field, **BILINEAR).numpy(), FLOAT_TOLERANCE)


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
@pytest.mark.parametrize("distortion", [0.1, 0.5, 0.9])
def test_perspectives_wide_enough_for_their_fill_to_be_skipped(distortion, dtype):
    size, perspective = (90, 333), tt.RandomPerspective(distortion, p=1)
    white = np.full((1, *size), 255, dtype)
    for position, tilted in enumerate(whole_epoch(copies(white, 24).augment(perspective).to(tt.Float))[0]):
        corners = replay.perspective_corners(perspective, Draws(0, 0, position, replay.FIRST_STREAM), size)
        assert_within(
            tilted, F.perspective(torch.tensor(white).double(), *corners, **BILINEAR), 0.5, position
        )


def test_elastic_moves_pixels_as_far():
    torch.manual_seed(0)
    grid, inner = coordinates(80, 120), (..., slice(20, -20), slice(20, -20))
    ours = whole_epoch(copies(grid, 60).augment(tt.Elastic()))[0] - grid
    theirs = np.array([v2.ElasticTransform()(torch.from_numpy(grid)).numpy() for _ in range(60)]) - grid
    assert ours[inner].std(axis=(0, 2, 3)) == pytest.approx(theirs[inner].std(axis=(0, 2, 3)), rel=0.1)


@pytest.mark.parametrize("size", [(21, 46), (50, 33), (9, 9)])
def test_resizes_and_centre_crops(size):
    x = white_noise((2, 3, *size))
    ds, tensor = images(x), torch.from_numpy(x)
    assert_within(whole_epoch(ds.resize(shorter=14))[0], F.resize(tensor, [14]).numpy(), 1)
    plain = F.resize(tensor, [7, 60], antialias=False).numpy()
    assert_within(whole_epoch(ds.resize((7, 60), antialias=False))[0], plain, 1)
    for crop in (8, 8), (6, 7), (4, 9):
        assert_within(whole_epoch(ds.center_crop(crop))[0], F.center_crop(tensor, crop).numpy(), 0)


@pytest.mark.parametrize("size", [(60, 60), (20, 120)])
def test_boxes_are_distributed_alike(size):
    torch.manual_seed(0)
    count, blank = 1500, torch.ones(1, *size)
    # Enlarged, so that the outermost results are the outermost pixels of the box.
    crops = whole_epoch(copies(coordinates(*size), count).random_resized_crop(size))[0]
    left, top = crops[:, :, 0, 0].T
    ours = np.rint([top, left, crops[:, 1, -1, 0] - top + 1, crops[:, 0, 0, -1] - left + 1])
    crop = v2.RandomResizedCrop(8)
    theirs = [crop.make_params([blank]) for _ in range(count)]
    for values, name in zip(ours, ["top", "left", "height", "width"], strict=True):
        assert stats.ks_2samp(values, [box[name] for box in theirs], method="asymp").pvalue > 1e-3, name

    settings = {"p": 1, "ratio": (0.5, 4)}
    ours = whole_epoch(copies(blank.numpy(), count).augment(tt.RandomErasing(**settings)))[0] == 0
    erase = v2.RandomErasing(**settings)
    theirs = np.array([erase(blank).numpy() for _ in range(count)]) == 0
    for axis in 2, 3:
        for measure in np.sum, np.argmax:
            pair = [measure(holes.any(axis)[:, 0], axis=1) for holes in (ours, theirs)]
            assert stats.ks_2samp(*pair, method="asymp").pvalue > 1e-3


def every_outcome(policy, image, magnitudes):
    """What torchvision's policy can make of an image in one change."""
    for name, (space, is_signed) in policy._AUGMENTATION_SPACE.items():
        values = space(policy.num_magnitude_bins, *image.shape[1:])
        for value in [0.0] if values is None else values[magnitudes].tolist():
            for sign in (1, -1) if is_signed else (1,):
                result = policy._apply_image_or_video_transform(
                    image, name, sign * value, *BILINEAR.values(), policy._fill
                )
                yield name, result.numpy()


@pytest.mark.parametrize(
    ("ours", "theirs", "magnitudes"),
    [
        (tt.RandAugment(1), v2.RandAugment(1), [9]),
        (tt.RandAugment(1, 23), v2.RandAugment(1, 23), [23]),
        (tt.TrivialAugmentWide(5), v2.TrivialAugmentWide(5), range(5)),
    ],
)
def test_policies_make_the_same_changes(ours, theirs, magnitudes):
    image = noise((24, 37))[0]
    names, outcomes = zip(*every_outcome(theirs, torch.from_numpy(image), list(magnitudes)), strict=True)
    results = np.unique(whole_epoch(copies(image, 3000).augment(ours))[0], axis=0).astype(int)
    distances = np.array([np.abs(results - outcome).max(axis=(1, 2, 3)) for outcome in outcomes])
    assert distances.min(axis=0).max() <= 2, "a change that torchvision does not make"
    assert [name for name, row in zip(names, distances, strict=True) if row.min() > 2] == []


@pytest.mark.parametrize(
    "name",
    [
        *("ColorJitter", "GaussianBlur", "GaussianNoise", "RandAugment", "RandomAdjustSharpness"),
        *("RandomAutocontrast", "RandomEqualize", "RandomErasing", "RandomGrayscale", "RandomInvert"),
        *("RandomPerspective", "RandomPosterize", "RandomSolarize", "TrivialAugmentWide"),
    ],
)
def test_names_order_and_defaults_of_parameters(name):
    ours, theirs = (
        inspect.signature(getattr(tt, name)).parameters,
        inspect.signature(getattr(v2, name)).parameters,
    )
    positional = [field.name for field in dataclasses.fields(getattr(tt, name)) if not field.kw_only]
    assert positional == list(theirs)[: len(positional)]
    for parameter in theirs.keys() - {"interpolation", "fill", "inplace"}:
        assert ours[parameter].default == theirs[parameter].default, parameter
