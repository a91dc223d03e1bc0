import io
import pickle

import numpy as np
import pytest
from PIL import Image, ImageOps

import typedtensor as tt
from tests.formats.builders import assert_holds, contents, noise, picture, write, write_all
from typedtensor.formats import picture_sets

IMAGES = noise(6, 8, 10, 3)
PLANAR = IMAGES.transpose(0, 3, 1, 2)


def pictures(folder, *names):
    return write_all(folder, {name: picture(image) for name, image in zip(names, IMAGES, strict=False)})


def decoded(tmp_path, content, name="a.png", **options):
    """One picture as (H, W, C)."""
    return tt.load(write(tmp_path / name, content), **options)[0][0].numpy().transpose(1, 2, 0)


def resized_then_cropped(image, size):
    """As torchvision's Resize and CenterCrop do it."""
    width, height = (side * size // min(image.size) for side in image.size)
    left, top = round((width - size) / 2), round((height - size) / 2)
    return np.asarray(
        image.resize((width, height), Image.BILINEAR).crop((left, top, left + size, top + size))
    )


@pytest.mark.parametrize("lazy", [False, True])
def test_classes_and_files_are_sorted_and_clutter_is_passed_over(tmp_path, lazy):
    pictures(tmp_path, "Zebra/b.PNG", "ant/1.png", "ant/deeper/2.Png", "cat/x.png")
    clutter = [".DS_Store", "ant/._1.png", "ant/.ipynb_checkpoints/1.png", ".hidden/a.png", "__MACOSX/a.png"]
    write_all(
        tmp_path, dict.fromkeys([*clutter, "cat/Thumbs.db", "cat/notes.txt", "labels.csv", "docs/a.md"], "x")
    )
    (tmp_path / "ant" / "loop").symlink_to(tmp_path / "ant")
    dataset = pickle.loads(pickle.dumps(tt.load(tmp_path, lazy=lazy)))
    assert dataset.classes == ("Zebra", "ant", "cat")
    assert_holds(dataset, PLANAR[:4], [0, 1, 1, 2])


def test_agrees_with_torchvisions_image_folder(tmp_path):
    theirs = pytest.importorskip("torchvision.datasets").ImageFolder(
        pictures(tmp_path, "b/10.png", "b/9.png", "B/1.png", "a b/z.png", "a b/in/a.png", "é/a.png")
    )
    ours = tt.load(tmp_path)
    assert list(ours.classes) == theirs.classes
    assert_holds(
        ours, np.stack([np.asarray(image).transpose(2, 0, 1) for image, _ in theirs]), theirs.targets
    )


def test_a_class_missing_from_one_split_shifts_no_label(tmp_path):
    pictures(
        tmp_path, "train/ant/1.png", "train/dog/1.png", "valid/cat/1.png", "valid/dog/1.png", "test/1.png"
    )
    assert_holds(tt.load(tmp_path), PLANAR[:2], [0, 2])
    for val in (tt.load(tmp_path, split="val"), tt.load(tmp_path / "valid")):
        assert val.classes == ("ant", "cat", "dog")
        assert_holds(val, PLANAR[2:4], [1, 2])
    assert_holds(tt.load(tmp_path, split="test"), PLANAR[4:5], None)


@pytest.mark.parametrize("lazy", [False, True])
def test_pictures_decoded_on_threads_keep_their_order(tmp_path, lazy):
    images = noise(30, 70, 70, 3)
    write_all(tmp_path, {f"{at:02}.bmp": picture(image, "BMP") for at, image in enumerate(images)})
    assert_holds(tt.load(tmp_path, lazy=lazy), images.transpose(0, 3, 1, 2), None)


def test_train_can_be_a_class(tmp_path):
    assert tt.load(pictures(tmp_path, "bus/1.png", "train/1.png")).classes == ("bus", "train")


def test_an_empty_class_folder_keeps_its_number(tmp_path):
    (pictures(tmp_path, "ant/1.png", "dog/1.png") / "cat").mkdir()
    assert_holds(tt.load(tmp_path), PLANAR[:2], [0, 2])


def test_classes_sets_the_numbering(tmp_path):
    pictures(tmp_path, "ant/1.png", "dog/1.png")
    assert_holds(tt.load(tmp_path, classes=["dog", "cat", "ant"]), PLANAR[[1, 0]], [0, 2])
    with pytest.warns(UserWarning, match=r"\['ant'\].*left out"):
        assert_holds(tt.load(tmp_path, classes=["dog"]), PLANAR[1:2], [0])
    with pytest.raises(tt.DataError, match=r"lists \['dogs'\].*omits its folders \['dog'\]"):
        tt.load(tmp_path, classes=["ant", "dogs"])


def test_pictures_in_no_class_are_reported(tmp_path):
    with pytest.warns(UserWarning, match="stray.png"):
        assert_holds(tt.load(pictures(tmp_path, "ant/1.png", "stray.png")), PLANAR[:1], [0])


def test_a_cache_inside_the_folder_is_no_class(tmp_path):
    pictures(tmp_path, "ant/1.png", "dog/1.png")
    built = tt.cached(tmp_path / "cache", lambda: tt.load(tmp_path), depends_on=[tmp_path])
    assert built.classes == tt.load(tmp_path).classes == ("ant", "dog")


def test_one_channel_only_if_every_split_is_grey(tmp_path):
    write_all(tmp_path, dict.fromkeys(["train/a/1.png", "test/a/1.png"], picture(IMAGES[0, ..., 0])))
    assert_holds(tt.load(tmp_path, split="test"), PLANAR[:1, :1], [0])
    assert_holds(tt.load(tmp_path, split="test", channels=3), PLANAR[:1, [0, 0, 0]], [0])
    pictures(tmp_path, "train/a/2.png")
    assert_holds(tt.load(tmp_path, split="test"), PLANAR[:1, [0, 0, 0]], [0])


def test_sizes_that_differ_ask_for_size(tmp_path):
    write(pictures(tmp_path, "a/1.png") / "a/2.png", picture(noise(9, 9, 3)))
    with pytest.raises(tt.DataError, match=r"1.png is \(8, 10\) and .*2.png is \(9, 9\); pass size="):
        tt.load(tmp_path)
    assert contents(tt.load(tmp_path, size=(4, 6)))[0].shape == (2, 3, 4, 6)


@pytest.mark.parametrize("form", ["PNG", "JPEG", "TIFF", "WEBP"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_then_resize_then_crop(tmp_path, form, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    content = picture(noise(30, 47, 3), form, exif=exif)
    upright = ImageOps.exif_transpose(Image.open(io.BytesIO(content)))
    assert upright.size == ((30, 47) if orientation > 4 else (47, 30))
    np.testing.assert_array_equal(decoded(tmp_path, content), np.asarray(upright))
    difference = decoded(tmp_path, content, size=16).astype(int) - resized_then_cropped(upright, 16)
    assert abs(difference).max() <= 1


def test_a_long_banner_gives_its_middle(tmp_path):
    banner = np.zeros((2, 3001), np.uint8)
    banner[:, 1495:1506] = 200
    np.testing.assert_array_equal(decoded(tmp_path, picture(banner), size=224), np.full((224, 224, 1), 200))


@pytest.mark.parametrize(
    ("mode", "form"), [("P", "PNG"), ("P", "GIF"), ("CMYK", "TIFF"), ("CMYK", "JPEG"), ("1", "BMP")]
)
def test_other_modes_give_their_colours(tmp_path, mode, form):
    content = picture(Image.fromarray(IMAGES[0]).convert(mode), form)
    np.testing.assert_array_equal(
        decoded(tmp_path, content, channels=3), Image.open(io.BytesIO(content)).convert("RGB")
    )


def test_transparent_pixels_show_white(tmp_path):
    drawing = np.uint8([[[0, 0, 0, 0], [0, 0, 0, 255], [255, 0, 0, 51]]])
    assert decoded(tmp_path, picture(drawing)).tolist() == [[[255] * 3, [0] * 3, [255, 204, 204]]]
    assert decoded(tmp_path, picture(drawing[..., 2:])).tolist() == [[[255], [0], [204]]]


@pytest.mark.parametrize("form", ["PNG", "TIFF", "PPM"])
def test_16_bits_are_scaled_and_not_clipped(tmp_path, form):
    content = picture(np.uint16([[0, 128, 129, 257, 32896, 65535]]), form)
    assert decoded(tmp_path, content).ravel().tolist() == [0, 0, 1, 1, 128, 255]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"some text", "not a picture"),
        (b"<html>404</html>", "HTML"),
        (picture(noise(8, 10, 3))[:-40], "cut short"),
        (picture(noise(80, 100, 3), "JPEG")[:-400], "cut short"),
        (picture(np.ones((8, 10), np.float32), "TIFF"), "floating-point"),
        (picture(noise(8, 10, 3), "EPS"), "not a picture"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_broken_picture_is_named(tmp_path, content, cause):
    write(pictures(tmp_path, "a/1.png", "a/3.png") / "a/2.jpg", content)
    with pytest.raises(tt.DataError, match=f"2.jpg.*{cause}"):
        tt.load(tmp_path)


def test_a_set_too_large_for_memory_is_decoded_as_it_is_read(tmp_path, monkeypatch):
    monkeypatch.setattr(picture_sets, "MAX_EAGER_BYTES", IMAGES[0].nbytes)
    dataset = tt.load(pictures(tmp_path, "a/1.png", "b/2.png"))
    write(tmp_path / "b/2.png", picture(IMAGES[5]))
    assert_holds(dataset, PLANAR[[0, 5]], [0, 1])


def test_a_lazy_set_is_split_by_class_without_decoding(tmp_path):
    pictures(tmp_path, "a/1.png", "a/2.png", "b/1.png", "b/2.png")
    dataset = tt.load(tmp_path, lazy=True)
    write(tmp_path / "b/2.png", "broken")
    halves = dataset.split([0.5, 0.5], stratify=True)
    assert [half.feed.source.all_targets().tolist() for half in halves] == [[0, 1], [0, 1]]


def test_a_folder_without_data_says_what_it_has(tmp_path):
    with pytest.raises(tt.DataError, match=r"no pictures and no dataset.*notes.md"):
        tt.load(write_all(tmp_path, {"notes.md": "x"}))
