import pickle
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import typedtensor as tt
from tests.data.sets import augmented, dealt_back, images, indices, pixels, rows

ENDINGS = st.sampled_from([{}, {"pad_last": True}, {"drop_last": True}])


@pytest.mark.filterwarnings("ignore:drop_last leaves no batch")
@given(st.integers(1, 60), st.integers(1, 9), st.integers(1, 5), ENDINGS, st.integers(1, 3))
def test_ranks_share_out_the_epoch_of_one_process(length, size, world, ending, threads):
    ds = augmented(length)
    whole = rows(ds.batches(length, shuffle=True, seed=3, threads=1))
    assert sorted(index for index, _ in whole) == list(range(length))
    options = {"shuffle": True, "seed": 3, "threads": threads, **ending}
    fewest_steps = -(-length // (size * world))
    if not ending and fewest_steps * world > length:
        with pytest.raises(ValueError, match="pad_last=True or drop_last=True"):
            ds.batches(size, shard=(0, world), **options)
        return
    loaders = [ds.batches(size, shard=(rank, world), **options) for rank in range(world)]
    peeked = [[loader[i] for i in range(len(loader))] for loader in loaders]
    named = [(list(loader.sampler), len(loader.sampler)) for loader in loaders]
    ranks = [list(loader) for loader in loaders]
    kept = length - length % (size * world) if "drop_last" in ending else length
    assert dealt_back(ranks) == dealt_back(peeked) == whole[:kept]
    assert named == [(indices(rank), len(indices(rank))) for rank in ranks]
    assert len(ranks[0]) == -(-kept // (size * world))
    sizes = {batch.inputs.shape[0] for rank in ranks for batch in rank}
    assert sizes <= ({size} if ending else set(range(1, size + 1)))


def test_batches_are_contiguous_writable_and_aligned():
    for batch in augmented(10).batches(3, pad_last=True):
        assert batch == (batch.inputs, batch.targets)
        for array in (batch.inputs.numpy(), batch.targets.numpy()):
            assert (array.flags.c_contiguous, array.flags.writeable, array.ctypes.data % 64) == (
                True,
                True,
                0,
            )
    assert (batch.indices.dtype, batch.valid.dtype) == (tt.Int64, tt.Bool)
    assert batch.valid.numpy().tolist() == [True, False, False]
    assert rows([pickle.loads(pickle.dumps(batch))]) == rows([batch])


def test_each_iteration_is_the_next_epoch_unless_told_otherwise():
    loader = augmented(20).batches(8, shuffle=True)
    epochs = [rows(loader), rows(loader.numpy()), rows(loader)]
    assert epochs[0] != epochs[1] != epochs[2] != epochs[0]
    again = augmented(20).batches(8, shuffle=True, seed=loader.seed)
    again.set_epoch(1)
    assert [rows(again), rows(again)] == epochs[1:]
    assert images(1).batches(1).seed != images(1).batches(1).seed


def test_indexing_shows_the_epoch_under_way_or_about_to_start():
    loader = augmented(20).batches(8, shuffle=True, seed=0)
    for epoch in range(2):
        first = loader[0]
        for step, batch in enumerate(loader):
            assert (loader.epoch, rows([loader[step]]), rows([loader[0]])) == (
                epoch,
                rows([batch]),
                rows([first]),
            )
        assert rows([loader[-1]]) != rows([batch])
    with pytest.raises(IndexError, match="3 batches"):
        loader[3]


def test_two_iterators_do_not_disturb_each_other():
    loader, reference = (augmented(50).batches(4, shuffle=True, seed=0, threads=2) for _ in range(2))
    first, second = zip(*zip(iter(loader), iter(loader), strict=True), strict=True)
    assert [rows(first), rows(second)] == [rows(reference), rows(reference)]


def test_sampler_set_epoch_also_turns_an_iterator_not_yet_read():
    loader, reference = (augmented(9).batches(4, shuffle=True, seed=0) for _ in range(2))
    batches = iter(loader)
    loader.sampler.set_epoch(4)
    reference.set_epoch(4)
    assert rows(batches) == rows(reference)
    assert loader.state_dict() == reference.state_dict()


def test_an_epoch_of_any_length_starts_in_constant_memory():
    endless = tt.Dataset(np.broadcast_to(np.uint8(1), (10**11, 4)))
    tracemalloc.start()
    loader = endless.batches(256, shuffle=True, seed=0, shard=(3, 8))
    loader.load_state_dict(loader.state_dict() | {"position": 10**11 - 4096})
    seen = indices(loader)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (len(set(seen)), max(seen) > 2**32, peak < 2**20) == (512, True, True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"size": 0}, "at least 1"),
        ({"size": 2.0}, "whole number"),
        ({"seed": -1}, "seed"),
        ({"threads": 0}, "threads"),
        ({"drop_last": True, "pad_last": True}, "not both"),
        ({"shard": (2, 2)}, "rank"),
        ({"shard": True}, "shard must be"),
        ({"shard": (0, 2), "shuffle": True}, "needs a seed"),
        ({"shard": (0, 2), "sampler": tt.BalancedSampler()}, "needs a seed"),
        (
            {"shard": (0, 2), "sampler": lambda epoch: np.random.default_rng().permutation(40)},
            "draws by itself",
        ),
        ({"shuffle": True, "sampler": [0]}, "shuffle=True"),
        ({"sampler": iter([0])}, "spent"),
        ({"sampler": 3}, "a sampler is"),
        ({"sampler": [40]}, "index 40"),
        ({"sampler": [[0, 1]]}, "flat"),
        ({"sampler": tt.WeightedSampler([1, 2])}, "2 weights for 40"),
    ],
)
def test_bad_settings_are_refused_at_once(options, message):
    with pytest.raises((ValueError, TypeError, IndexError), match=message):
        images(40).batches(**{"size": 4} | options)


def test_dropping_everything_warns():
    with pytest.warns(UserWarning, match="no batch"):
        assert list(images(3).batches(4, drop_last=True)) == []


def test_a_job_of_several_ranks_must_say_how_to_shard(monkeypatch):
    early, auto = images(10).batches(2), images(10).batches(2, shard="auto")
    assert len(auto) == 5
    monkeypatch.setenv("WORLD_SIZE", "2")
    with pytest.raises(RuntimeError, match="RANK"):
        len(auto)
    monkeypatch.setenv("RANK", "1")
    for attempt in (lambda: iter(early), lambda: images(10).batches(2)):
        with pytest.raises(ValueError, match="shard='auto'"):
            attempt()
    assert indices(auto) == [1, 3, 5, 7, 9]
    assert len(indices(images(10).batches(2, shard=False))) == len(images(10).map(lambda x: x, 3)) == 10


def test_a_sharded_epoch_cannot_be_left_unfinished_silently():
    loader = images(10).batches(2, shard=(0, 2))
    next(iter(loader))
    with pytest.raises(RuntimeError, match="set_epoch"):
        iter(loader.numpy())
    loader.set_epoch(1)
    batches = iter(loader)
    assert indices(next(batches) for _ in range(len(loader))) == indices(loader) == [0, 2, 4, 6, 8]


def test_an_iterator_dropped_unread_moves_no_rank_and_spends_no_state():
    sharded, resumed = images(10).batches(2, shard=(0, 2)), images(10).batches(2)
    resumed.load_state_dict(resumed.state_dict() | {"position": 8})
    iter(sharded), iter(resumed)
    assert (indices(sharded), sharded.epoch, indices(resumed)) == ([0, 2, 4, 6, 8], 1, [8, 9])


class TestSamplers:
    @pytest.mark.parametrize("kind", [list, tuple, np.array, lambda x: tt.asarray(np.array(x, "i2"))])
    def test_a_sequence_is_every_epochs_order(self, kind):
        loader = images(9)[2:].batches(2, sampler=kind([5, 0, 5, -1, 3]))
        for _ in range(2):
            assert [y for batch in loader.numpy() for y in batch.targets.tolist()] == [7, 2, 7, 8, 5]

    def test_a_function_may_change_the_length(self):
        loader = images(9).batches(2, sampler=lambda epoch: (i for i in range(2 * epoch + 1)))
        assert [(len(loader), indices(loader)) for _ in range(3)] == [
            (1, [0]),
            (2, [0, 1, 2]),
            (3, [0, 1, 2, 3, 4]),
        ]

    def test_a_sampler_costs_one_order_of_memory(self):
        length = 1_000_000
        loader = tt.Dataset(np.zeros(length, "u1")).batches(8, sampler=lambda epoch: range(length))
        tracemalloc.start()
        for _ in range(3):
            next(iter(loader))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 1.2 * 8 * length

    def test_an_endless_sampler_is_refused(self, monkeypatch):
        monkeypatch.setattr("typedtensor.data.orderings._LONGEST_UNSIZED", 1000)
        with pytest.raises(ValueError, match="must end"):
            iter(images(9).batches(2, sampler=lambda epoch: iter(int, 1)))

    def test_weights_set_the_frequencies(self):
        loader = images(5).batches(1000, sampler=tt.WeightedSampler([0, 1, 0, 3, 0], 80_000), seed=0)
        first, second = indices(loader), indices(loader)
        assert set(first) == {1, 3}
        assert first.count(3) / 80_000 == pytest.approx(0.75, abs=0.01)
        assert first != second

    def test_without_replacement_each_draw_is_from_what_is_left(self):
        sampler = tt.WeightedSampler([1, 0, 2, 5], 2, replacement=False)
        draws = [tuple(sampler.draw(0, epoch)) for epoch in range(4000)]
        assert set(draws) == {(0, 2), (0, 3), (2, 0), (2, 3), (3, 0), (3, 2)}
        assert draws.count((3, 2)) / 4000 == pytest.approx(5 / 8 * 2 / 3, abs=0.03)

    def test_balancing_makes_classes_equally_likely(self):
        labels = np.repeat([0, 4, 2], [90, 9, 1])
        loader = (
            tt.Dataset(pixels(100), labels)
            .one_hot(5)
            .batches(30_000, sampler=tt.BalancedSampler(30_000), seed=0)
        )
        assert loader[0].targets.numpy().mean(axis=0) == pytest.approx([1 / 3, 0, 1 / 3, 0, 1 / 3], abs=0.015)

    @pytest.mark.parametrize("weights", [[0, 0], [1, -1], [1, np.nan], [1, np.inf], [], [[1]]])
    def test_bad_weights_are_refused(self, weights):
        with pytest.raises(ValueError, match="weights"):
            tt.WeightedSampler(weights)
