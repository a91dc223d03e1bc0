import math
import os

import pytest

from typedtensor.core import cpus


@pytest.mark.parametrize(
    ("membership", "files", "expected"),
    [
        ("0::/\n", {"cpu.max": "250000 100000\n"}, 2.5),
        ("0::/\n", {"cpu.max": "max 100000\n"}, math.inf),
        ("0::/pod/box\n", {"pod/cpu.max": "200000 100000", "pod/box/cpu.max": "max 100000"}, 2),
        ("0::/pod/box\n", {"pod/cpu.max": "800000 100000", "pod/box/cpu.max": "50000 100000"}, 0.5),
        (
            "5:cpuset:/docker/abc\n4:cpu,cpuacct:/docker/abc\n",
            {"cpu,cpuacct/cpu.cfs_quota_us": "300000\n", "cpu,cpuacct/cpu.cfs_period_us": "100000\n"},
            3,
        ),
        ("1:cpu:/\n", {"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, math.inf),
        (None, {}, math.inf),
    ],
)
def test_quota_is_the_tightest_of_the_control_groups(tmp_path, membership, files, expected):
    if membership:
        (tmp_path / "cgroup").write_text(membership)
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert cpus.cpu_quota(str(tmp_path / "cgroup"), str(tmp_path)) == expected


@pytest.mark.parametrize(
    ("affinity", "quota", "variables", "expected"),
    [
        (12, math.inf, {}, 12),
        (12, 2.5, {}, 2),
        (12, 0.5, {}, 1),
        (12, math.inf, {"LOCAL_WORLD_SIZE": "4", "WORLD_SIZE": "64"}, 3),
        (12, 8, {"OMPI_COMM_WORLD_LOCAL_SIZE": "2"}, 4),
        (12, math.inf, {"MASTER_ADDR": "127.0.0.1", "WORLD_SIZE": "2"}, 6),
        (2, math.inf, {"LOCAL_WORLD_SIZE": "8"}, 1),
        (2, math.inf, {"LOCAL_WORLD_SIZE": ""}, 2),
    ],
)
def test_threads_respect_affinity_quota_and_ranks(monkeypatch, affinity, quota, variables, expected):
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: set(range(affinity)), raising=False)
    monkeypatch.setattr(os, "environ", variables)
    monkeypatch.setattr(cpus, "cpu_quota", lambda: quota)
    assert cpus.available_threads() == expected
