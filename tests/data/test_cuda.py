import itertools
import pickle
import weakref

import numpy as np
import pytest

import typedtensor as tt
from tests.data.sets import augmented, pixels
from typedtensor.data.cuda import _Copier

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")

SPIN = 20_000_000  # About 10 ms of a GPU's cycles.


def numbered(count=96):
    """Every value of sample i is i. A batch of 4 is 4 MB, so its copy takes a while."""
    return tt.Dataset(
        np.broadcast_to(np.arange(count, dtype="f4")[:, None], (count, 1 << 18)), np.arange(count)
    )


@pytest.mark.parametrize("dtype", [tt.Float, tt.Half, tt.BFloat16])
@pytest.mark.parametrize(
    "ds",
    [
        tt.Dataset.from_images(pixels(50), np.arange(50)),
        tt.Dataset.from_items(pixels(50)),
        tt.Dataset(pixels(50)).map_batches(np.asarray),
    ],
)
def test_batches_equal_those_on_the_cpu(ds, dtype):
    ds = ds.augment(tt.RandomFlip()).normalize(dtype=dtype)
    on_cpu, on_gpu = (
        ds.batches(8, shuffle=True, seed=0, pad_last=True, threads=3).torch(x) for x in ("cpu", "cuda")
    )
    for expected, batch in zip(
        [on_cpu[2], *on_cpu], [on_gpu[2], *pickle.loads(pickle.dumps(on_gpu))], strict=True
    ):
        assert batch.inputs.is_cuda
        torch.testing.assert_close(
            (*batch, batch.indices, batch.valid),
            (*expected.to("cuda"), expected.indices.cuda(), expected.valid.cuda()),
            rtol=0,
            atol=0,
        )


def test_host_buffers_are_pinned_and_outlive_slow_copies(monkeypatch):
    move, allocate, pinned = torch.Tensor.to, _Copier.allocate, []

    def allocate_and_spoil(*arguments):
        memory = allocate(*arguments)
        memory.fill(-1)
        return memory

    def move_late(tensor, *arguments, **options):
        pinned.append(tensor.is_pinned() and torch.cuda.current_stream() != torch.cuda.default_stream())
        torch.cuda._sleep(SPIN)
        return move(tensor, *arguments, **options)

    monkeypatch.setattr(torch.Tensor, "to", move_late)
    monkeypatch.setattr(_Copier, "allocate", allocate_and_spoil)
    ranges = [(x.amin(1), x.amax(1)) for x, _ in numbered().batches(4, threads=4).torch("cuda")]
    assert [torch.cat(ends).tolist() for ends in zip(*ranges, strict=True)] == [list(range(96))] * 2
    assert set(pinned) == {True}


def test_device_buffers_outlive_a_slow_consumer_on_its_own_stream():
    highest = []
    with torch.cuda.stream(torch.cuda.Stream()):
        for inputs, _ in numbered().batches(4, threads=4).torch("cuda"):
            torch.cuda._sleep(SPIN)
            highest.append(inputs.amax(1))
        assert torch.cat(highest).tolist() == list(range(96))


def test_copies_do_not_wait_for_the_model():
    loader = numbered().batches(4, threads=4).torch("cuda")
    list(loader)  # Fills torch's caches, as fresh allocations may wait for the device.
    torch.cuda._sleep(300 * SPIN)
    model_done = torch.cuda.current_stream().record_event()
    kept = list(loader)
    assert not model_done.query()
    assert kept[-1].targets.tolist() == [92, 93, 94, 95]


def test_working_ahead_shows_neither_in_the_state_nor_in_errors():
    loader = tt.Dataset.from_items([0, 1, 2, 3, 4, "bad", 6, 7]).batches(2).torch("cuda")
    batches = iter(loader)
    assert [next(batches).inputs.tolist() for _ in range(2)] == [[0, 1], [2, 3]]
    assert loader.state_dict()["position"] == 4
    with pytest.raises(tt.DTypeError, match="item 5"):
        next(batches)
    assert next(batches).inputs.tolist() == [6, 7]


def test_abandoned_iterations_leave_device_memory_flat():
    loader = augmented(400).resize(64).batches(32).torch("cuda")

    def rounds(count):
        for _ in range(count):
            next(iter(loader))
        torch.cuda.synchronize()
        return torch.cuda.memory_reserved()

    settled = rounds(3)
    assert rounds(300) - settled < 64 << 20


def test_accuracy_takes_a_model_on_the_device():
    assert (
        tt.accuracy(tt.Dataset(np.eye(3, dtype="f4"), [0, 1, 0]).batches(2).torch("cuda"), torch.nn.ReLU())
        == 2 / 3
    )


def test_the_consumer_may_change_its_stream_between_batches():
    streams, highest = [torch.cuda.Stream() for _ in range(3)], []
    batches = iter(numbered().batches(4, threads=4).torch("cuda"))
    for step in range(24):
        with torch.cuda.stream(streams[step % 3]):
            highest.append(next(batches).inputs.amax(1))
            assert torch.cuda.current_stream() == streams[step % 3]
    torch.cuda.synchronize()
    assert torch.cat(highest).tolist() == list(range(96))


def test_batches_of_changing_shapes_keep_few_host_buffers(monkeypatch):
    allocate, buffers, widths = _Copier.allocate, [], itertools.count(1)

    def allocate_and_watch(*arguments):
        buffers.append(weakref.ref(memory := allocate(*arguments)))
        return memory

    monkeypatch.setattr(_Copier, "allocate", allocate_and_watch)
    ds = tt.Dataset(np.arange(200.0)[:, None]).map_batches(lambda x: np.repeat(x, next(widths), 1))
    for number, (inputs, _) in enumerate(ds.batches(2).torch("cuda")):
        assert inputs[:, -1].tolist() == [2 * number, 2 * number + 1]
        assert sum(each() is not None for each in buffers) <= 8
