import dataclasses
import os

import numpy as np
import pytest

import typedtensor as tt
from tests.formats.builders import contents, is_mapped, output_of, python, write
from tests.storage.test_save import DAMAGE, IMAGES, LABELS


class Cache:
    """A cache of the bytes of the files in a folder, which counts its builds."""

    def __init__(self, tmp_path):
        self.source, self.path, self.builds = tmp_path / "source", tmp_path / "cache", 0
        self.file = write(self.source / "deep" / "a", b"\1\2")

    def truth(self):
        return list(b"".join(path.read_bytes() for path in sorted(self.source.rglob("*")) if path.is_file()))

    def build(self):
        self.builds += 1
        return tt.Dataset(np.uint8(self.truth()))

    def values(self, key=None):
        return contents(tt.cached(self.path, self.build, depends_on=[self.source], key=key))[0].tolist()


@pytest.fixture
def cache(tmp_path):
    return Cache(tmp_path)


def test_it_builds_once_and_maps(cache, caplog):
    first = tt.cached(cache.path, cache.build, depends_on=cache.source)
    assert is_mapped(first.feed.source.inputs)
    assert (cache.values(), cache.builds) == ([1, 2], 1)
    assert caplog.messages == [f"building {cache.path}, since it is missing"]


def rewrite_keeping_size_and_time(cache):
    before = cache.file.stat()
    cache.file.write_bytes(b"\7\7")
    os.utime(cache.file, ns=(before.st_atime_ns, before.st_mtime_ns))


CHANGES = {
    "rewritten at once": lambda cache: cache.file.write_bytes(b"\3\4"),
    "same size and time": rewrite_keeping_size_and_time,
    "older": lambda cache: os.utime(cache.file, (0, 0)),
    "added": lambda cache: write(cache.source / "b", b"\5"),
    "renamed": lambda cache: cache.file.parent.rename(cache.source / "other"),
    "empty folder": lambda cache: (cache.source / "new class").mkdir(),
    "removed": lambda cache: (cache.file.unlink(), write(cache.source / "b", b"\1\2")),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_changed_source_is_never_served_stale(cache, caplog, change):
    cache.values()
    CHANGES[change](cache)
    assert (cache.values(), cache.values(), cache.builds) == (cache.truth(), cache.truth(), 2)
    assert "files under depends_on have changed" in caplog.text


def test_a_change_behind_a_link_counts(cache, tmp_path):
    target = write(tmp_path / "elsewhere" / "b", b"\5")
    (cache.source / "link").symlink_to(target)
    (cache.source / "loop").symlink_to(cache.source)
    cache.values()
    target.write_bytes(b"\6")
    assert cache.values()[-1] == 6


def test_a_change_during_the_build_counts(cache):
    def build_then_change():
        dataset = cache.build()
        cache.file.write_bytes(b"\3\4")
        return dataset

    tt.cached(cache.path, build_then_change, depends_on=[cache.source])
    assert cache.values() == [3, 4]


def test_the_key_is_compared_by_value(cache, caplog):
    @dataclasses.dataclass
    class Settings:
        weights: np.ndarray

    weights = np.zeros(5000)
    for key in ({"a": 1, "b": {2, 1}}, {"b": {1, 2}, "a": 1}, Settings(weights), Settings(weights.copy())):
        cache.values(key)
    assert cache.builds == 2
    weights[2500] = 1  # in the part that `repr` leaves out
    cache.values(Settings(weights))
    assert cache.builds == 3
    assert "its key has changed" in caplog.text
    with pytest.raises(TypeError, match="key holds a function"):
        cache.values(lambda: 0)


@pytest.mark.parametrize("cause", DAMAGE)
def test_a_damaged_cache_is_rebuilt(tmp_path, caplog, cause):
    tt.cached(tmp_path, lambda: tt.Dataset(IMAGES, LABELS))
    DAMAGE[cause](tmp_path)
    caplog.clear()
    assert len(tt.cached(tmp_path, lambda: tt.Dataset(IMAGES[:2]))) == len(tt.load(tmp_path)) == 2
    assert ("it is missing" if cause == "never finished" else cause) in caplog.text


def test_the_data_is_returned_where_nothing_can_be_written(cache, caplog):
    cache.path = cache.file / "cache"
    assert cache.values() == [1, 2]
    assert "cannot be cached" in caplog.text


def test_a_failed_build_keeps_the_old_cache(cache):
    cache.values()
    with pytest.raises(ZeroDivisionError):
        tt.cached(cache.path, lambda: 1 / 0, key="new")
    with pytest.raises(TypeError, match="returned list, expected a Dataset"):
        tt.cached(cache.path, list, key="new")
    assert (cache.values(), cache.builds) == ([1, 2], 1)


def test_a_build_may_save_to_the_cache_itself(cache):
    def build():
        cache.build().save(cache.path)
        return tt.load(cache.path)

    assert contents(tt.cached(cache.path, build))[0].tolist() == [1, 2]


def test_a_source_that_does_not_exist_is_reported(cache):
    with pytest.warns(UserWarning, match="typo, which does not exist"):
        tt.cached(cache.path, cache.build, depends_on=[cache.source / "typo"])


def test_of_several_processes_one_builds(tmp_path):
    script = """
import sys, time, numpy as np, typedtensor as tt
def build():
    print("built")
    time.sleep(0.5)
    return tt.Dataset(np.arange(5))
print(len(tt.cached(sys.argv[1], build)))
"""
    processes = [python(script, tmp_path / "cache") for _ in range(3)]
    assert sorted(map(output_of, processes)) == ["5\n", "5\n", "built\n5\n"]
