import gzip

import numpy as np
import pytest

import typedtensor as tt
from tests.formats.builders import assert_holds, contents, is_mapped, noise, npy, write, write_all

GREY, COLOUR, LABELS = noise(5, 6, 7), noise(5, 6, 7, 3), np.uint8([3, 1, 4, 1, 5])
PLANAR = COLOUR.transpose(0, 3, 1, 2)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_keras_names(tmp_path, save):
    save(tmp_path / "a.npz", x_train=GREY, y_train=LABELS, x_test=GREY[:2], y_test=LABELS[:2])
    assert_holds(tt.load(tmp_path / "a.npz"), GREY[:, None], LABELS)
    assert_holds(tt.load(tmp_path, split="test"), GREY[:2, None], LABELS[:2])
    assert is_mapped(tt.load(tmp_path).feed.source.inputs) == (save is np.savez)


def test_medmnist_names_and_label_columns(tmp_path):
    findings = noise(5, 14) % 2
    path = tmp_path / "a.npz"
    np.savez_compressed(
        path,
        **{"train_images": COLOUR, "train_labels": LABELS[:, None]},
        **{"val_images": COLOUR[:1], "val_labels": LABELS[:1, None]},
        **{"test_images": COLOUR, "test_labels": findings},
    )
    assert_holds(tt.load(path, split="train"), PLANAR, LABELS)
    assert_holds(tt.load(path, split="validation"), PLANAR[:1], LABELS[:1])
    assert_holds(tt.load(path, split="test"), PLANAR, findings)


@pytest.mark.parametrize(
    "names", [("x", "y"), ("images", "labels"), ("X", "Y"), ("data", "target"), ("arr_0", "arr_1")]
)
def test_other_usual_names(tmp_path, names):
    np.savez(tmp_path / "train.npz", **dict(zip(names, (GREY, LABELS), strict=True)))
    assert_holds(tt.load(tmp_path / "train.npz", split="train"), GREY[:, None], LABELS)


@pytest.mark.parametrize("dtype", ["u1", ">u2", "<f4", ">f4", ">f8"])
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("name", ["a.npy", "a.npy.gz", "a.npz", "packed.npz"])
def test_any_order_of_axes_and_bytes(tmp_path, dtype, order, name):
    array = COLOUR.astype(dtype, order=order)
    if name.endswith("z") and not name.endswith("gz"):
        (np.savez if name == "a.npz" else np.savez_compressed)(tmp_path / name, x=array)
    else:
        write(tmp_path / name, gzip.compress(npy(array)) if name.endswith("gz") else npy(array))
    assert_holds(tt.load(tmp_path / name), PLANAR.astype(dtype.lstrip("<>")), None)


def test_npy_files_find_their_labels(tmp_path):
    arrays = {
        "x_train": GREY,
        "y_train": LABELS,
        "x_test": GREY[3:],
        "y_test": LABELS[3:],
        "answers": LABELS[::-1],
    }
    write_all(tmp_path, {f"{name}.npy": npy(array) for name, array in arrays.items()})
    assert_holds(tt.load(tmp_path), GREY[:, None], LABELS)
    assert_holds(tt.load(tmp_path / "x_test.npy"), GREY[3:, None], LABELS[3:])
    assert_holds(
        tt.load(tmp_path / "x_train.npy", labels=tmp_path / "answers.npy"), GREY[:, None], LABELS[::-1]
    )
    with pytest.raises(tt.DataError, match=r"2 images, but .*answers\.npy has 5 labels"):
        tt.load(tmp_path / "x_test.npy", labels=tmp_path / "answers.npy")


@pytest.mark.parametrize("kind", ["U", "S"])
def test_text_labels_are_numbered_alike_in_every_split(tmp_path, kind):
    names = np.array(["dog", "cat", "ant", "dog", "cat"], kind)
    np.savez(tmp_path / "a.npz", x_train=GREY, y_train=names, x_test=GREY[:2], y_test=names[:2])
    test = tt.load(tmp_path / "a.npz", split="test")
    assert test.classes == ("ant", "cat", "dog")
    assert_holds(test, GREY[:2, None], [2, 1])


def test_labels_under_an_unknown_name_are_not_dropped_silently(tmp_path):
    np.savez(tmp_path / "a.npz", images=GREY, answers=LABELS)
    with pytest.warns(UserWarning, match="has no labels.*answers.npy"):
        assert_holds(tt.load(tmp_path / "a.npz"), GREY[:, None], None)


def test_float_targets_keep_their_values(tmp_path):
    np.savez(tmp_path / "a.npz", x=GREY, y=LABELS / 2)
    assert contents(tt.load(tmp_path / "a.npz"))[1].tolist() == [1.5, 0.5, 2, 0.5, 2.5]


def test_flat_rows_and_ambiguous_axes(tmp_path):
    flat = write(tmp_path / "flat.npy", npy(COLOUR.reshape(5, -1)))
    assert_holds(tt.load(flat), COLOUR.reshape(5, -1), None)
    assert_holds(tt.load(flat, shape=(6, 7, 3)), PLANAR, None)
    both = write(tmp_path / "both.npy", npy(noise(2, 3, 8, 3)))
    with pytest.raises(tt.DataError, match="reads both ways; pass layout="):
        tt.load(both)
    assert_holds(tt.load(both, layout="NCHW"), noise(2, 3, 8, 3), None)


class MakesAFolder:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.mkdir, ()


def test_pickled_objects_are_never_loaded(tmp_path):
    objects = np.array([MakesAFolder(tmp_path / "ran")])
    np.savez(tmp_path / "a.npz", x=objects)
    for path in (tmp_path / "a.npz", write(tmp_path / "a.npy", npy(objects))):
        with pytest.raises(tt.DataError, match="pickled Python objects"):
            tt.load(path)
    assert not (tmp_path / "ran").exists()


def test_unusable_files_say_why(tmp_path):
    np.savez(tmp_path / "names.npz", left=GREY, right=GREY)
    np.savez(tmp_path / "wide.npz", x=GREY.astype(np.uint32))
    write(tmp_path / "cut.npz", (tmp_path / "names.npz").read_bytes()[:-30])
    write(tmp_path / "cut.npy", npy(GREY)[:-1])
    causes = {
        "names.npz": "'left.npy', 'right.npy'",
        "wide.npz": "uint32",
        "cut.npz": "cut short",
        "cut.npy": "cut short",
    }
    for name, cause in causes.items():
        with pytest.raises(tt.DataError, match=f"{name}.*{cause}"):
            tt.load(tmp_path / name)
