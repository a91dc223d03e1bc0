import io
import itertools
import pickle
import threading
import time
import traceback

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageOps

import typedtensor as tt
from tests.data.sets import augmented, indices, pixels, rows
from typedtensor._native.engine import fetch_items


class Items:
    def __init__(self, count, fetch):
        self.count, self.fetch = count, fetch

    def __len__(self):
        return self.count

    def __getitem__(self, index):
        assert type(index) is int
        return self.fetch(index)


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize(
    "store", [lambda x: x, lambda x: x.transpose(1, 2, 0), lambda x: Image.fromarray(x.transpose(1, 2, 0))]
)
def test_items_give_the_bytes_that_arrays_give(threads, store):
    arrays = augmented(21)
    items = tt.Dataset.from_items([(store(x), i) for i, x in enumerate(pixels(21))]).with_steps(arrays.steps)
    options = {"shuffle": True, "seed": 2, "pad_last": True, "shard": (1, 2)}
    batches = list(items.batches(4, threads=threads, **options))
    assert rows(batches) == rows(arrays.batches(4, **options))
    assert all(np.array_equal(batch.targets.numpy(), batch.indices.numpy()) for batch in batches)


def test_items_are_fetched_lazily_and_on_several_threads():
    fetched, both = [], threading.Barrier(2, timeout=10)

    def fetch(index):
        fetched.append(index)
        if index >= 500:
            both.wait()
        return np.float32(index)

    loader = tt.Dataset.from_items(Items(1000, fetch)).batches(2, sampler=[500, 501], threads=2)
    assert fetched == [0]
    assert next(iter(loader)).inputs.numpy().tolist() == [500, 501]


def test_sizes_may_differ_until_a_resize():
    pictures = [Image.fromarray(pixels(1, (9 + i, 20 - i, 3))[0]) for i in range(5)]
    ds = tt.Dataset.from_items(pictures)
    expected = [np.asarray(p.resize((6, 8), Image.Resampling.BILINEAR)).transpose(2, 0, 1) for p in pictures]
    assert_allclose(ds.resize((8, 6)).batches(5)[0].inputs.numpy().astype(int), expected, atol=1)
    assert ds.resize(shorter=8).center_crop(8).batches(5)[0].inputs.shape == (5, 3, 8, 8)
    assert ds[3][0].shape == (3, 12, 17)
    assert ds.random_resized_crop(4).preview(2, 1).size == (242, 290)
    with pytest.raises(tt.DataError, match=r"item 1.*resize"):
        ds.batches(5)[0]


@pytest.mark.parametrize(
    "odd", [(np.zeros(4, "f4"), 0), (np.zeros(3, "f8"), 0), (np.zeros(3, "f4"), 0.5), np.zeros(3, "f4")]
)
def test_collation_names_the_item_that_differs(odd):
    ds = tt.Dataset.from_items(Items(12, lambda i: odd if i == 8 else (np.zeros(3, "f4"), 0)))
    with pytest.raises(tt.DataError, match="item 8"):
        list(ds.batches(4))


@pytest.mark.parametrize("threads", [1, 3])
def test_an_error_arrives_in_its_turn_with_traceback_and_index(threads):
    def read_from_disk(index):
        if index == 9:
            raise KeyError("no such file")
        return index

    loader = tt.Dataset.from_items(Items(30, read_from_disk))[4:20].batches(4, threads=threads)
    batches = iter(loader)
    assert indices([next(batches)]) == [0, 1, 2, 3]
    with pytest.raises(KeyError, match=r"item 9 \(sample 5 of the subset\)") as caught:
        next(batches)
    assert "read_from_disk" in "".join(traceback.format_tb(caught.tb))
    assert loader.state_dict()["position"] == 4
    assert indices(batches) == list(range(8, 16))
    assert loader.epoch == 1


def test_stop_iteration_in_a_source_does_not_end_the_epoch():
    with pytest.raises(RuntimeError, match="item 1"):
        list(tt.Dataset.from_items(Items(4, lambda i: next(iter([0][i:])))).batches(1))


@pytest.mark.parametrize(
    ("mode", "shown_as"), [("P", "RGB"), ("CMYK", "RGB"), ("1", "L"), ("L", "L"), ("RGBA", "RGBA")]
)
def test_pillow_modes_give_colours(mode, shown_as):
    picture = Image.fromarray(pixels(1, (5, 6, 3))[0]).convert(mode)
    expected = np.atleast_3d(picture.convert(shown_as)).transpose(2, 0, 1)
    assert_array_equal(tt.Dataset.from_items([picture])[0][0].numpy(), expected, strict=True)


@pytest.mark.parametrize("are_paired", [False, True])
def test_masks_of_items_follow_the_geometry(are_paired):
    masks = [pixels(1, (8 + i, 9))[0] % 5 for i in range(4)]
    palettes = [Image.fromarray(mask).convert("P") for mask in masks]
    if are_paired:
        ds = tt.Dataset.from_items(list(zip(masks, palettes, strict=True)), masks=True)
    else:
        ds = tt.Dataset.from_items(masks, masks=palettes)
    inputs, targets = ds.random_crop(6).augment(tt.RandomFlip()).sample(0, 4)
    assert_array_equal(targets.numpy(), inputs.numpy()[:, 0].astype("i8"), strict=True)


def test_other_data_keeps_its_shape_and_can_be_stratified():
    ds = tt.Dataset.from_items([(np.full((9, 5, 3), i, "f4"), i % 2) for i in range(8)])
    assert ds[0][0].shape == (9, 5, 3)
    assert ds.split(0.5, stratify=True)[0].sample(0, 4).targets.numpy().sum() == 2
    assert tt.Dataset.from_items([[1.0, 2.0], [3.0, 4.0]])[1][0].numpy().tolist() == [3, 4]


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (iter([1]), {}, "__len__"),
        ([], {}, "empty"),
        ([{"image": 1, "label": 2}], {}, "dict of 2 values"),
        ([(1, 2, 3)], {}, "tuple of 3 values"),
        ([(1, "cat")], {}, "number the labels"),
        ([(np.zeros((5, 5), "u1"), np.eye(5, dtype="u1") * 255)], {"masks": True}, "mask_fill"),
        ([np.zeros((5, 5), "u1")], {"masks": True}, "masks=True"),
    ],
)
def test_unusable_sources_are_refused(source, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        tt.Dataset.from_items(source, **options)


def tagged(array, orientation):
    file, tags = io.BytesIO(), Image.Exif()
    tags[0x0112] = orientation
    Image.fromarray(array).save(file, "PNG", exif=tags)
    return Image.open(file)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_picture_is_upright_as_it_is_for_the_steps(orientation):
    picture = tagged(np.arange(5 * 7 * 3, dtype=np.uint8).reshape(5, 7, 3), orientation)
    data = tt.Dataset.from_items([picture])
    expected = np.asarray(ImageOps.exif_transpose(picture)).transpose(2, 0, 1)
    assert_array_equal(data.sample(0, 1).inputs[0], expected)
    assert_array_equal(data.steps(picture), expected)


def test_a_transparent_palette_shows_white_as_it_does_for_the_steps():
    picture = Image.new("P", (2, 1))
    picture.putpalette([0, 0, 0, 10, 20, 30])
    picture.putpixel((1, 0), 1)
    picture.info["transparency"] = 0
    data = tt.Dataset.from_items([picture])
    assert (
        data.sample(0, 1).inputs[0].tolist()
        == data.steps(picture).tolist()
        == [[[255, 10]], [[255, 20]], [[255, 30]]]
    )


@pytest.mark.parametrize("mask_is", ["tagged", "stored", "upright"])
def test_the_mask_of_a_turned_picture_lines_up_with_it(mask_is):
    stored = np.arange(35, dtype=np.uint8).reshape(5, 7)
    mask = {"tagged": tagged(stored, 6), "stored": stored, "upright": np.rot90(stored, -1)}[mask_is]
    image, target = tt.Dataset.from_items([(tagged(stored, 6), mask)], masks=True).sample(0, 1)
    assert_array_equal(image[0, 0], np.rot90(stored, -1))
    assert_array_equal(target[0], image[0, 0])


@pytest.mark.parametrize(("size", "orientation"), [((5, 7), 3), ((5, 5), 6)])
def test_a_mask_that_could_lie_either_way_is_refused(size, orientation):
    stored = np.ones(size, np.uint8)
    with pytest.raises(tt.DataError, match=f"EXIF tag .orientation {orientation}.*exif_transpose"):
        tt.Dataset.from_items([(tagged(stored, orientation), stored)], masks=True)


@pytest.mark.parametrize(
    "store",
    [
        np.asfortranarray,
        lambda x: x[:, ::-1].copy()[:, ::-1],
        lambda x: np.repeat(x, 2, axis=2)[..., ::2],
        lambda x: x.astype(">u2"),
        lambda x: np.asfortranarray(x) if x[0, 0, 0] % 2 else x,
    ],
)
@pytest.mark.parametrize("side", [5, 130])
def test_items_may_lie_in_memory_in_any_way(store, side):
    x = pixels(9, (3, side, side)).astype("u2")
    ds = tt.Dataset.from_items([(store(each), store(each)) for each in x], "CHW")
    for part in ds.sample(0, 9):
        assert_array_equal(part.numpy(), x, strict=True)


@pytest.mark.parametrize(
    "item", [np.zeros(0, "f4"), np.zeros((2, 0), "i4"), np.broadcast_to(np.int8(3), (4,)), -(2**63)]
)
def test_items_that_take_little_or_no_memory(item):
    assert_array_equal(
        tt.Dataset.from_items([item] * 3).sample(0, 3).inputs.numpy(), np.array([item] * 3), strict=True
    )


def test_compiled_steps_stay_out_of_pickles():
    ds = (
        tt.Dataset.from_items([pixels(1, (3, side, side))[0] for side in (6, 9)], "CHW").resize(5).normalize()
    )
    unused = pickle.dumps(ds.steps)
    ds.sample(0, 2)
    assert pickle.dumps(ds.steps) == unused


def test_a_whole_batch_that_differs_from_the_first_item_is_refused():
    loader = tt.Dataset.from_items([(np.zeros(3, "f4"), 1)] * 2 + [(np.zeros(3, "f4"), 1.5)] * 2).batches(2)
    with pytest.raises(tt.DataError, match="item 2: its target is float32"):
        list(loader)


@pytest.mark.parametrize("has_masks", [False, True])
def test_items_of_many_sizes_get_what_datasets_of_each_size_give(has_masks):
    def through_steps(ds):
        ds = ds.augment(tt.RandomAffine(20)).resize(shorter=12).random_crop(10, 1)
        return ds.augment(tt.RandomAffine(30), tt.RandomAffine(shear=9), tt.Cutout(3)).normalize(0.4, 0.3)

    pictures = [pixels(1, (3, *size))[0] for size in [(12, 12), (24, 24), (13, 30), (12, 12), (31, 14)]]
    masks = [x[0] % 5 for x in pictures] if has_masks else None
    batch = through_steps(tt.Dataset.from_items(pictures, "CHW", masks=masks)).sample(0, 5)
    for row, picture in enumerate(pictures):
        alike = np.stack([picture] * 5)
        ds = tt.Dataset.from_images(alike, layout="NCHW", masks=alike[:, 0] % 5 if has_masks else None)
        for part, expected in zip(batch[: 1 + has_masks], through_steps(ds).sample(0, 5), strict=False):
            assert_array_equal(part.numpy()[row], expected.numpy()[row])


@pytest.mark.parametrize("label", [int, np.int64, np.array, np.uint8, float, bool])
def test_labels_keep_their_kind(label):
    values = [label(i) for i in range(7)]
    batch = tt.Dataset.from_items(list(zip(pixels(7), values, strict=True))).sample(0, 7)
    assert_array_equal(batch.targets.numpy(), np.array(values, "f4" if label is float else None), strict=True)


def test_a_label_beyond_int64_is_refused_and_named():
    with pytest.raises((tt.DataError, tt.DTypeError), match="item 1"):
        tt.Dataset.from_items([(0.5, 1), (0.5, 2**63)]).sample(0, 2)


def test_torch_items_give_their_values():
    torch = pytest.importorskip("torch")
    x = torch.arange(24.0).reshape(4, 2, 3)
    # The imaginary part of a conjugate is negated only lazily.
    items = [x[0], x[1].T.contiguous().T, torch.complex(x[2], -x[2]).conj().imag, x[3]]
    batch = tt.Dataset.from_items(list(zip(items, torch.arange(4), strict=True))).sample(0, 4)
    assert (batch.inputs.tolist(), batch.targets.tolist()) == (x.tolist(), [0, 1, 2, 3])
    assert tt.Dataset.from_items(x.bfloat16()).sample(0, 4).inputs.tolist() == x.tolist()
    with pytest.raises(ValueError, match="detach"):
        tt.Dataset.from_items([x[0], x[1].clone().requires_grad_()]).sample(0, 2)


def test_an_item_that_does_not_fit_the_layout_is_named():
    with pytest.raises(tt.ShapeError, match=r"(?s)does not fit.*item 1"):
        tt.Dataset.from_items([np.zeros((5, 5, 3), "u1"), np.zeros((5, 5), "u1")]).sample(0, 2)


def test_items_that_become_slow_are_shared_among_the_threads_again():
    threads = {}

    def fetch(index):
        threads[index] = threading.get_ident()
        time.sleep(0.003 if index >= 400 else 0)
        return index

    list(tt.Dataset.from_items(Items(480, fetch)).batches(8, threads=2))
    assert any(len({threads[i] for i in range(start, start + 8)}) == 2 for start in range(440, 480, 8))


def test_batches_that_prove_quick_are_made_where_they_are_asked_for(monkeypatch):
    monkeypatch.setattr("typedtensor.data.prefetcher._SHORTEST_BATCH_SECONDS", 60)
    threads = {}

    def fetch(index):
        threads[index] = threading.get_ident()
        if index == 33:
            raise KeyError("no such file")
        return index

    batches = iter(tt.Dataset.from_items(Items(42, fetch)).batches(4, threads=2))
    assert indices(itertools.islice(batches, 8)) == list(range(32))
    assert threads[1] != threads[31] == threading.get_ident()
    with pytest.raises(KeyError, match="item 33"):
        next(batches)
    assert indices(batches) == list(range(36, 42))


def test_tags_given_to_a_picture_in_memory_turn_it():
    stored = pixels(1, (5, 6, 3))[0]
    pictures = [Image.fromarray(stored) for _ in range(2)]
    pictures[1].getexif()[0x0112] = 3
    batch = tt.Dataset.from_items([(picture, 0) for picture in pictures]).batches(2)[0]
    assert_array_equal(batch.inputs.numpy().transpose(0, 2, 3, 1), [stored, stored[::-1, ::-1]])


def test_an_error_after_the_last_item_keeps_its_type(monkeypatch):
    def fetch_and_expire(*arguments):
        fetch_items(*arguments)
        raise TimeoutError("as a signal's handler would")

    ds = tt.Dataset.from_items([1, 2])
    monkeypatch.setattr("typedtensor.data.items.fetch_items", fetch_and_expire)
    with pytest.raises(TimeoutError, match="item 1"):
        list(ds.batches(2, threads=1))
