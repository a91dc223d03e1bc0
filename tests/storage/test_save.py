import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest

import typedtensor as tt
from tests.formats.builders import assert_holds, contents, is_mapped, noise, npy, output_of, python, write

IMAGES, LABELS = noise(300, 3, 5, 6), np.arange(300) % 3
GOLDEN = Path(__file__).parent / "version_1"
PRELUDE = """
import os, shutil, sys
import numpy as np, typedtensor as tt
from tests.storage.interruptions import before_file_call, fill_disk_at, killed_at_every_line
from typedtensor.data import storage, storage_files
path = sys.argv[1]

def filled(value):
    return tt.Dataset(np.full((4 + value, 500), value, np.uint8), np.full(4 + value, value))

def value_at(path):
    dataset = tt.load(path)
    inputs, targets = dataset.feed.source.inputs, dataset.feed.source.targets
    (value,) = {*np.unique(inputs).tolist(), *targets.tolist(), len(dataset) - 4}
    return value
"""


@pytest.fixture
def dataset():
    return tt.Dataset.from_images(
        IMAGES, LABELS, classes=["ant", "bée", "cat"], mean=(0.5,) * 3, std=(0.25,) * 3
    )


@pytest.fixture
def saved(dataset, tmp_path):
    dataset.save(tmp_path / "set")
    return tmp_path / "set"


def test_a_saved_dataset_opens_mapped_with_its_facts(saved):
    opened = tt.load(saved)
    assert_holds(opened, IMAGES, LABELS)
    assert (opened.classes, opened.mean, opened.std) == (("ant", "bée", "cat"), (0.5,) * 3, (0.25,) * 3)
    assert is_mapped(opened.feed.source.inputs)
    assert is_mapped(opened.feed.source.targets)


def test_numpy_alone_reads_it(saved):
    manifest = json.loads((saved / "manifest.json").read_text())
    np.testing.assert_array_equal(np.load(saved / manifest["inputs"]["file"]), IMAGES, strict=True)


def test_version_1_opens_in_every_release():
    """Never write these files again."""
    labelled = tt.load(GOLDEN / "labelled")
    assert_holds(labelled, np.arange(72, dtype=np.uint8).reshape(3, 1, 4, 6), [1, 0, 1])
    assert (labelled.classes, labelled.mean, labelled.std) == (("öl", "sand"), (0.25,), (0.5,))
    masked = tt.load(GOLDEN / "masked")
    assert_holds(
        masked, np.arange(12, dtype=np.float32).reshape(2, 1, 2, 3) / 16, np.arange(12).reshape(2, 2, 3) % 3
    )
    assert (masked.feed.source.mask_fill, masked.steps.inputs.max_value) == (9, 1.0)


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint16", "int64", "float16", "float64", "bfloat16"])
@pytest.mark.parametrize("shape", [(7,), (7, 2), (0, 3), (2, 1, 2, 3, 4)])
def test_any_dtype_and_shape(tmp_path, dtype, shape):
    array = (noise(*shape) % 2).astype(
        pytest.importorskip("ml_dtypes").bfloat16 if dtype == "bfloat16" else dtype
    )
    tt.Dataset(array, array[::-1]).save(tmp_path)
    source = tt.load(tmp_path).feed.source
    np.testing.assert_array_equal(source.inputs, array, strict=True)
    np.testing.assert_array_equal(source.targets, array[::-1], strict=True)


def test_steps_and_selections_are_applied(dataset, tmp_path):
    dataset.subset([5, 2]).to(tt.Float).channels_last().save(tmp_path)
    assert_holds(tt.load(tmp_path), IMAGES[[5, 2]].transpose(0, 2, 3, 1).astype(np.float32), LABELS[[5, 2]])
    assert tt.load(tmp_path).mean is None


def test_items_and_functions_are_applied(tmp_path):
    tt.Dataset.from_items(list(IMAGES)).map_batches(lambda x: x.numpy()[:, :1]).save(tmp_path)
    assert_holds(tt.load(tmp_path), IMAGES[:, :1], None)


def test_masks_still_follow_the_geometry(tmp_path):
    masks = IMAGES[:, 0] % 4
    tt.Dataset.from_images(IMAGES, masks=masks, mask_fill=0).save(tmp_path)
    assert_holds(tt.load(tmp_path).augment(tt.RandomFlip(p=1)), IMAGES[..., ::-1], masks[..., ::-1])


def test_random_steps_are_refused(dataset, tmp_path):
    with pytest.raises(ValueError, match="random steps"):
        dataset.augment(tt.RandomFlip()).save(tmp_path / "set")
    assert not os.listdir(tmp_path)


def test_saving_over_itself_keeps_open_readers_and_other_files(saved):
    write(saved / "README", "mine")
    before = tt.load(saved)
    before.subset([1]).save(saved)
    assert_holds(before, IMAGES, LABELS)
    assert_holds(tt.load(saved), IMAGES[1:2], LABELS[1:2])
    assert sorted(name[:6] for name in os.listdir(saved)) == ["README", "inputs", "manife", "target"]


@pytest.mark.parametrize("name", ["thesis.txt", "manifest.json", "inputs.npy", ".git/config"])
def test_nothing_else_is_ever_replaced(dataset, tmp_path, name):
    file = write(tmp_path / name, '{"version": 1}')
    before = sorted(tmp_path.rglob("*"))
    for path in (tmp_path, file):
        with pytest.raises(FileExistsError, match="not a saved dataset"):
            dataset.save(path)
        with pytest.raises(FileExistsError, match="not a saved dataset"):
            tt.cached(path, lambda: dataset)
    assert (sorted(tmp_path.rglob("*")), file.read_text()) == (before, '{"version": 1}')


def test_a_source_that_fails_midway_leaves_the_old_dataset(saved, tmp_path):
    broken = tt.Dataset.from_items([*IMAGES, IMAGES[0, :, :2]])
    before = sorted(tmp_path.rglob("*"))
    for path in (saved, tmp_path / "new"):
        with pytest.raises(tt.DataError, match="300"):
            broken.save(path)
    assert sorted(tmp_path.rglob("*")) == before
    assert_holds(tt.load(saved), IMAGES, LABELS)


def edit_manifest(folder, **fields):
    write(folder / "manifest.json", json.dumps(json.loads((folder / "manifest.json").read_text()) | fields))


DAMAGE = {
    "cut short": lambda folder: os.truncate(next(folder.glob("inputs-*")), 500),
    "is missing": lambda folder: next(folder.glob("targets-*")).unlink(),
    "not the uint8": lambda folder: write(next(folder.glob("inputs-*")), npy(IMAGES[:5])),
    "not JSON": lambda folder: write(folder / "manifest.json", "{"),
    "never finished": lambda folder: (folder / "manifest.json").unlink(),
    "version 2, newer than 1; upgrade": lambda folder: edit_manifest(folder, version=2),
    "'classes' has the wrong type": lambda folder: edit_manifest(folder, classes=[1]),
    "described wrongly": lambda folder: edit_manifest(
        folder, inputs={"file": "../a.npy", "dtype": "uint8", "shape": [1]}
    ),
}


@pytest.mark.parametrize("cause", DAMAGE)
def test_damage_is_named_and_can_be_saved_over(dataset, saved, cause):
    DAMAGE[cause](saved)
    with pytest.raises(tt.DataError, match=cause):
        tt.load(saved)
    dataset.save(saved)
    assert_holds(tt.load(saved), IMAGES, LABELS)
    assert len(os.listdir(saved)) == 3


def test_a_saved_folder_for_each_split(dataset, saved, tmp_path):
    shutil.move(saved, tmp_path / "train")
    dataset.subset([4]).save(tmp_path / "test")
    assert (len(tt.load(tmp_path)), len(tt.load(tmp_path, split="test"))) == (300, 1)


@pytest.mark.parametrize(
    ("work", "is_first"), [("filled(2).save(path)", False), ("tt.cached(path, lambda: filled(2))", True)]
)
def test_a_kill_at_any_line_leaves_the_old_or_the_new(tmp_path, work, is_first):
    script = f"""
def reset():
    shutil.rmtree(path, ignore_errors=True)
    if not {is_first}:
        filled(1).save(path)
{work}  # so that each child has nothing left to import
reset()
seen = set()
for _ in killed_at_every_line(lambda: {work}, [storage, storage_files]):
    try:
        seen.add(value_at(path))
    except (FileNotFoundError, tt.DataError):
        seen.add(0)
    filled(3).save(path)  # no lock is left held, and no litter survives
    assert value_at(path) == 3 and len(os.listdir(path)) == 3, os.listdir(path)
    reset()
print(sorted(seen))
"""
    assert output_of(python(PRELUDE + script, tmp_path / "set")) == ("[0, 2]\n" if is_first else "[1, 2]\n")


def test_a_full_disk_leaves_the_old_dataset_and_the_cache_still_serves(tmp_path):
    script = """
filled(1).save(path)
for size in (0, 100, 2000):
    fill_disk_at(size)
    try:
        filled(2).save(path)
    except OSError:
        print(value_at(path), len(os.listdir(path)), len(tt.cached(path, lambda: filled(2))), value_at(path))
"""
    assert output_of(python(PRELUDE + script, tmp_path / "set")) == "1 3 6 1\n" * 3


def test_readers_and_writers_at_once_see_whole_datasets(tmp_path):
    script = """
for _ in range(40):
    filled(int(sys.argv[2])).save(path)
    assert all(value_at(path) in (1, 2) for _ in range(5))
"""
    for process in [python(PRELUDE + script, tmp_path / "set", value) for value in (1, 2)]:
        output_of(process)
    assert len(os.listdir(tmp_path / "set")) == 3


def test_a_reader_sees_a_whole_dataset_whichever_of_its_file_calls_a_save_comes_before(tmp_path):
    script = """
seen, turn, due = set(), 0, [0]
while due[0] <= 0:
    filled(1).save(path)
    value_at(path)  # imports make file calls too
    with before_file_call(turn := turn + 1, lambda: filled(2).save(path)) as due:
        seen.add(value_at(path))
print(sorted(seen))
"""
    assert output_of(python(PRELUDE + script, tmp_path / "set")) == "[1, 2]\n"


def test_a_save_outlasts_another_that_fails_and_removes_the_folder_it_made(tmp_path):
    script = """
seen, turn, due = set(), 0, [0]
filled(1).save(path)  # imports make file calls too
while due[0] <= 0:
    shutil.rmtree(path)
    os.mkdir(path)
    with before_file_call(turn := turn + 1, lambda: os.listdir(path) or os.rmdir(path)) as due:
        filled(2).save(path)
    seen.add(value_at(path))
print(sorted(seen))
"""
    assert output_of(python(PRELUDE + script, tmp_path / "set")) == "[2]\n"


def test_a_set_larger_than_the_memory_allowed_is_saved_and_read(tmp_path):
    script = """
import re, resource
os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
huge = tt.Dataset(np.broadcast_to(np.full(100_000, 7, np.uint8), (3000, 100_000)))
filled(1).save(path)
in_use = int(re.search(r"VmData:\\s*(\\d+)", open("/proc/self/status").read())[1]) * 1024
resource.setrlimit(resource.RLIMIT_DATA, (in_use + 200_000_000, -1))
huge.save(path)
print(sum(int(x.numpy()[:, -1].sum()) for x, _ in tt.load(path).batches(32, shuffle=True, seed=0)))
shutil.rmtree(path)
"""
    if not Path("/proc/self/status").exists():
        pytest.skip("needs Linux")
    assert output_of(python(PRELUDE + script, tmp_path / "set")) == "21000\n"


def test_saving_reads_every_sample_under_torchrun(dataset, tmp_path, monkeypatch):
    for name, value in {"RANK": "1", "WORLD_SIZE": "2"}.items():
        monkeypatch.setenv(name, value)
    dataset.save(tmp_path)
    np.testing.assert_array_equal(contents(tt.load(tmp_path))[0], IMAGES)
