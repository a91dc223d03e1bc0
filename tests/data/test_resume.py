import copy
import json
import pickle
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import typedtensor as tt
from tests.data.sets import augmented, dealt_back, images, indices, pixels, rows


def rolled(epoch):
    return np.roll(np.arange(45), epoch)[: 45 - epoch]


ORDERS = [
    {},
    {"shuffle": True},
    {"sampler": list(range(44, 5, -1))},
    {"sampler": rolled},
    {"sampler": tt.WeightedSampler(np.arange(45))},
    {"sampler": tt.BalancedSampler(50)},
]


def through_json(loader):
    return json.loads(json.dumps(loader.state_dict()))


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("names_epochs", [False, True])
@given(
    stops=st.lists(st.integers(0, 7), min_size=2, max_size=4),
    worlds=st.lists(st.sampled_from([1, 2, 4]), min_size=5, max_size=5),
)
def test_a_broken_run_equals_the_unbroken_one(order, names_epochs, stops, worlds):
    ds = augmented(45)
    unbroken = ds.batches(8, seed=7, **order)
    expected = [row for _ in range(3) for row in rows(unbroken)]
    seen, state = [], None
    for world, budget in zip(worlds, [*stops, 99], strict=False):
        ranks = []
        for rank in range(world):
            loader = ds.batches(
                8 // world, seed=7 if state is None else 0, shard=(rank, world), pad_last=True, **order
            )
            if state is not None:
                loader.load_state_dict(state)
                assert loader.state_dict() == state
            ranks.append(list(islice(train(loader, 3, names_epochs), budget)))
        seen += dealt_back(ranks)
        state = through_json(loader)
    assert seen == expected


def train(loader, epochs, names_epochs):
    for epoch in range(loader.epoch, epochs):
        if names_epochs:
            loader.set_epoch(epoch)
        yield from loader


@pytest.mark.parametrize("stop", range(7))
def test_a_rebalanced_ending_resumes_anywhere(stop):
    loaders = [augmented(41).batches(4, shuffle=True, seed=0, shard=(rank, 2)) for rank in range(2)]
    seen = dealt_back([list(islice(loader, stop)) for loader in loaders])
    alone = augmented(41).batches(8, shuffle=True)
    alone.load_state_dict(loaders[1].state_dict())
    alone.set_epoch(0)
    assert seen + rows(alone) == rows(augmented(41).batches(41, shuffle=True, seed=0))


def test_too_few_samples_left_for_the_new_ranks_is_refused():
    before = images(11).batches(4, shard=(0, 2))
    next(iter(before))
    after = images(11).batches(2, shard=(0, 4))
    after.load_state_dict(before.state_dict())
    with pytest.raises(ValueError, match=r"3 samples among 4 ranks.*pad_last"):
        iter(after)


def test_the_state_counts_the_newest_iterator():
    loader = images(20).batches(4, threads=2)
    old, new = iter(loader), iter(loader)
    next(new), next(old), next(old)
    assert (loader.state_dict()["epoch"], loader.state_dict()["position"]) == (1, 4)


def test_a_state_is_used_once_and_only_for_its_epoch():
    loader = images(8).batches(4)
    state = loader.state_dict() | {"epoch": 2, "position": 4}
    lengths = []
    for epochs in ([2, 2], [3]):
        loader.load_state_dict(state)
        for epoch in epochs:
            loader.set_epoch(epoch)
            lengths.append(len(indices(loader)))
    assert lengths == [4, 8, 8]


def test_a_state_after_the_last_epoch_does_not_ask_for_another():
    loader = images(4).batches(2, sampler=[[0, 1], [2, 3]].__getitem__)
    assert indices(loader) + indices(loader) == [0, 1, 2, 3]
    assert loader.state_dict()["epoch"] == 2


@pytest.mark.parametrize("saved", range(len(ORDERS)))
def test_a_state_from_another_order_is_refused(saved):
    state = images(45).batches(4, **ORDERS[saved]).state_dict()
    for order in [*ORDERS[:saved], *ORDERS[saved + 1 :], {"sampler": list(range(6, 45))}]:
        with pytest.raises(ValueError, match="another order"):
            images(45).batches(4, **order).load_state_dict(state)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"samples": 9}, "length 9"),
        ({"version": 2}, "upgrade"),
        ({"position": 9}, "past the end"),
        ({"seed": "x"}, "seed"),
        ({"epoch": -1}, "epoch"),
    ],
)
def test_an_unfit_state_changes_nothing(change, message):
    loader = images(8).batches(4)
    before = loader.state_dict()
    with pytest.raises((ValueError, TypeError), match=message):
        loader.load_state_dict(before | {"seed": 1, "epoch": 3} | change)
    assert loader.state_dict() == before


def test_a_sampler_that_cannot_be_replayed_has_no_state():
    loader = images(40).batches(4, sampler=lambda epoch: np.random.default_rng().permutation(40))
    assert sorted(indices(loader)) == list(range(40))
    with pytest.raises(ValueError, match="cannot be replayed"):
        loader.state_dict()


GOLDEN = json.loads((Path(__file__).parent / "golden_states.json").read_text())


@pytest.mark.parametrize(("order", "golden"), list(zip(ORDERS, GOLDEN, strict=True)))
def test_states_of_version_1_resume_as_they_always_have(order, golden):
    """Never regenerate the file: users' checkpoints hold such states."""
    ramps = tt.Dataset.from_images(
        np.tile(np.arange(64, dtype="u1").reshape(8, 8), (45, 1, 1)), np.arange(45) % 4
    )
    loader = ramps.random_crop(1).augment(tt.RandomFlip()).flatten().batches(8, **order).numpy()
    loader.load_state_dict(golden["state"])
    batches = list(loader)
    assert indices(batches) == golden["indices"]
    assert np.concatenate([x[:, 0] for x, _ in batches]).tolist() == golden["pixels"]


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_loader_pickles_even_mid_epoch(order, duplicate):
    loader = augmented(45).batches(8, **order).numpy()
    batches = iter(loader)
    next(batches)
    twin = duplicate(loader)
    assert twin.state_dict() == loader.state_dict()
    assert rows(twin) == rows(loader)


class TestMappedFiles:
    x = pixels(400, (16, 17, 3))

    @pytest.fixture
    def path(self, tmp_path):
        np.save(tmp_path / "x.npy", self.x)
        return tmp_path / "x.npy"

    @pytest.mark.parametrize("view", [np.s_[:], np.s_[300:10:-3, 2:, ::-1]])
    def test_travel_as_their_path(self, path, view):
        ds = tt.Dataset.from_images(np.load(path, mmap_mode="r")[view]).subset([7, 1]).normalize()
        for _ in range(2):
            pickled = pickle.dumps(ds)
            assert len(pickled) < 3000
            ds = pickle.loads(pickled)
        assert rows(ds.batches(2)) == rows(
            tt.Dataset.from_images(self.x[view][[7, 1]]).normalize().batches(2)
        )

    def test_changed_or_missing_files_are_named(self, path):
        pickled = pickle.dumps(tt.Dataset(np.load(path, mmap_mode="r")))
        np.save(path, ~self.x)
        with pytest.raises(tt.DataError, match=r"x\.npy has changed"):
            pickle.loads(pickled)
        path.unlink()
        with pytest.raises(tt.DataError, match=r"x\.npy"):
            pickle.loads(pickled)

    def test_what_the_file_does_not_hold_travels_whole(self, path):
        edited = np.load(path, mmap_mode="c")
        edited[5, 3, 3] = 1, 2, 3
        assert pickle.loads(pickle.dumps(tt.Dataset(edited)))[5][0].numpy()[3, 3].tolist() == [1, 2, 3]
        ds = tt.Dataset(np.load(path, mmap_mode="r"))
        path.unlink()
        assert rows(pickle.loads(pickle.dumps(ds)).batches(400)) == rows(tt.Dataset(self.x).batches(400))
