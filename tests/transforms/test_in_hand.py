"""`ds.steps` on an image or a batch that is not in the dataset."""

import pickle

import numpy as np
import pytest
from PIL import ExifTags, Image

import typedtensor as tt
from tests.image import reference
from tests.image.reference import assert_within, white_noise
from tests.transforms.samples import images, whole_epoch

COLOUR, GREY = white_noise((5, 3, 20, 30)), white_noise((5, 1, 28, 28))


def picture(image):
    return Image.fromarray(image.transpose(1, 2, 0).squeeze())


def test_every_form_of_a_colour_image():
    ds = images(COLOUR, np.arange(5)).resize(shorter=12).center_crop(10).normalize((0.4, 0.5, 0.6), 0.2)
    expected, image = whole_epoch(ds)[0], COLOUR[2]
    for batch in COLOUR, tt.asarray(COLOUR), COLOUR.transpose(0, 2, 3, 1):
        assert_within(ds.steps(batch), expected, 0)
    for one in (
        image,
        tt.asarray(image),
        image.transpose(1, 2, 0),
        picture(image),
        picture(image).convert("RGBA"),
    ):
        assert_within(ds.steps(one), expected[2], 0)
    assert ds.steps(COLOUR[:1]).shape == (1, 3, 10, 10)
    assert ds.steps(COLOUR[:0]).shape == (0, 3, 10, 10)


def test_every_form_of_a_grey_image():
    ds = images(GREY).normalize(0.1, 0.3).flatten()
    expected, image = whole_epoch(ds)[0], GREY[2]
    for batch in GREY, GREY[:, 0], GREY.transpose(0, 2, 3, 1):
        assert_within(ds.steps(batch), expected, 0)
    for one in (
        image,
        image[0],
        image[0, ..., None],
        *(picture(image).convert(mode) for mode in ("L", "P", "RGB")),
    ):
        assert_within(ds.steps(one), expected[2], 0)


def test_a_saved_photo_is_turned_upright_and_laid_on_white(tmp_path):
    steps, tags = images(COLOUR).steps, Image.Exif()
    tags[ExifTags.Base.Orientation] = 6
    stored = picture(np.rot90(COLOUR[0], axes=(1, 2))).convert("RGBA")
    stored.putpixel((0, 0), (0, 0, 0, 0))
    stored.save(tmp_path / "photo.png", exif=tags)
    expected = COLOUR[0].copy()
    expected[:, 0, -1] = 255
    with Image.open(tmp_path / "photo.png") as photo:
        assert_within(steps(photo), expected, 0)


def test_the_display_form_undoes_normalising_and_layout():
    plain = images(COLOUR).random_crop(16).augment(tt.RandomFlip())
    steps = plain.normalize((0.4, 0.5, 0.6), 0.2, tt.Half).standardize(1, 3).channels_last().flatten().steps
    assert_within(steps.for_display()(COLOUR), plain.steps(COLOUR), 0)


def test_another_size():
    steps, photo = images(COLOUR).resize((8, 9)).to(tt.Float).steps, white_noise((3, 51, 40))
    for form in photo, photo.transpose(1, 2, 0), picture(photo):
        assert_within(steps(form), reference.resize(photo, (8, 9)), 1)


def test_random_steps_take_a_seed():
    ds = images(COLOUR).augment(tt.RandAugment()).random_crop(16)
    assert_within(ds.steps(COLOUR), whole_epoch(ds)[0], 0)
    assert_within(ds.steps(COLOUR, seed=9), whole_epoch(ds, seed=9)[0], 0)
    assert not np.array_equal(ds.steps(COLOUR, seed=9), ds.steps(COLOUR))


def test_steps_on_targets_are_passed_over():
    labelled = images(COLOUR, np.arange(5))
    assert_within(labelled.one_hot(5).steps(COLOUR), COLOUR, 0)
    assert_within(labelled.mix(5, mixup=1).steps(COLOUR[0]), COLOUR[0], 0)
    masked = images(COLOUR, masks=COLOUR[:, 0] // 64).center_crop(4)
    assert_within(masked.steps(COLOUR[0, :, :10, :10]), COLOUR[0, :, 3:7, 3:7], 0)


def test_rows_that_are_not_images():
    rows = white_noise((6, 4), np.float32)
    steps = tt.Dataset(rows).standardize((1, 2, 3, 4), 2).steps
    assert_within(steps(rows), (rows - [1, 2, 3, 4]) / 2, 1e-5)
    assert_within(steps(rows[0]), (rows[0] - [1, 2, 3, 4]) / 2, 1e-5)


def test_steps_pickle_and_move_to_another_dataset():
    ds = images(COLOUR).augment(tt.OneOf(tt.RandomFlip(), tt.RandomAffine(10))).normalize(0.5, 0.5, tt.Half)
    expected = ds.steps(COLOUR)
    steps = pickle.loads(pickle.dumps(ds.steps))
    assert_within(steps(COLOUR), expected, 0)
    assert_within(whole_epoch(images(COLOUR.copy()).with_steps(steps))[0], expected, 0)


@pytest.mark.parametrize(
    ("x", "error", "message"),
    [
        (GREY[0] / np.float32(255), tt.DTypeError, "Float data, expected samples of UInt8"),
        (COLOUR, tt.ShapeError, r"\(1, 28, 28\)"),
        (white_noise((28, 28, 3)), tt.ShapeError, r"\(1, 28, 28\)"),
        (white_noise((784,)), tt.ShapeError, r"\(1, 28, 28\)"),
        (white_noise((1, 10, 10)), tt.ShapeError, "larger than"),
    ],
)
def test_what_does_not_fit_is_refused(x, error, message):
    with pytest.raises(error, match=message):
        images(GREY).center_crop(20).steps(x)
