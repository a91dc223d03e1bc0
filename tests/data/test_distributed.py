"""Real jobs of two processes, on loopback."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from tests.data.sets import augmented, dealt_back, free_port, pixels, rows, run_python, torchrun

JOBS = Path(__file__).parent / "jobs"
RIGHT = pixels(41, (3,)).argmax(axis=1) == np.arange(41) % 3


def reports(folder):
    return [pickle.loads((folder / f"{rank}.pickle").read_bytes()) for rank in range(2)]


def one_process_epochs():
    loader = augmented(41).batches(41, shuffle=True, seed=0)
    return rows(loader), rows(loader)


def test_torchrun(tmp_path):
    pytest.importorskip("torch")
    torchrun(JOBS / "torchrun_job.py", tmp_path)
    ranks = reports(tmp_path)
    for epoch, expected in enumerate(one_process_epochs()):
        assert [len(rank["epochs"][epoch]) for rank in ranks] == [6, 6]
        assert dealt_back([rank["epochs"][epoch] for rank in ranks]) == expected
    for rank in ranks:
        assert rows(rank["before the group"]) == rows(rank["epochs"][0])
        assert rank["accuracy"] == [RIGHT.mean(), RIGHT[:9].mean()] * 3
        assert "shard='auto'" in rank["no shard"]
        assert f"differ in seed, [{2**63}, {2**63 + 1}]" in rank["own seeds"]


def test_lightning(tmp_path, monkeypatch):
    pytest.importorskip("lightning")
    monkeypatch.setenv("MASTER_ADDR", "127.0.0.1")
    monkeypatch.setenv("MASTER_PORT", str(free_port()))
    run_python(JOBS / "lightning_job.py", tmp_path)
    ranks = reports(tmp_path)
    first, second = one_process_epochs()
    assert dealt_back([rank["trained"] for rank in ranks]) == first + second
    assert [index for index, _ in dealt_back([rank["validated"] for rank in ranks])] == list(range(29)) * 2
    assert [rank["accuracy"] for rank in ranks] == [RIGHT.mean()] * 2


def test_jax_processes(tmp_path):
    pytest.importorskip("jax")
    port = free_port()
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda rank: run_python(JOBS / "jax_job.py", tmp_path, port, rank), range(2)))
    ranks = reports(tmp_path)
    assert sorted(ranks[0]["indices"] + ranks[1]["indices"]) == list(range(41))
    assert [rank["accuracy"] for rank in ranks] == [RIGHT.mean()] * 2


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("limit", [None, 4])
@pytest.mark.parametrize("every", [{"every_n_train_steps": 2}, {"every_n_epochs": 1}])
def test_lightning_resumes_from_each_of_its_checkpoints(tmp_path, every, limit):
    lightning = pytest.importorskip("lightning")
    from tests.data.jobs.lightning_job import Recorder, make_trainer

    def fit(checkpoint=None, **options):
        model, loader = Recorder(), augmented(41).batches(4, shuffle=True, seed=0, shard=(0, 2)).torch()
        make_trainer(max_epochs=3, limit_train_batches=limit, **options).fit(
            model, loader, ckpt_path=checkpoint
        )
        return model.trained

    unbroken = fit(
        callbacks=[lightning.pytorch.callbacks.ModelCheckpoint(tmp_path, "{step}", save_top_k=-1, **every)]
    )
    checkpoints = sorted(tmp_path.glob("step=*.ckpt"))
    assert len(checkpoints) >= 3
    for checkpoint in checkpoints:
        step = int(checkpoint.stem.removeprefix("step="))
        assert rows(fit(checkpoint, enable_checkpointing=False)) == rows(unbroken[step:]), step
