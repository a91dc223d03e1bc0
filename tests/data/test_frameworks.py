import gc
import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

import typedtensor as tt
from tests.data.sets import augmented, images, indices, pixels, rows
from typedtensor.data import forms


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def jax():
    jax = pytest.importorskip("jax")
    with jax.default_device(jax.devices("cpu")[0]):
        yield jax


@pytest.fixture(params=["torch", "jax"])
def form(request):
    request.getfixturevalue(request.param)
    return getattr(tt.Loader, request.param)


def test_views_alone_keep_their_batches(form):
    kept = [inputs for inputs, _ in form(augmented(400).batches(4, seed=0, threads=2))]
    gc.collect()
    assert len(list(augmented(400).batches(4, seed=1))) == 100
    assert_array_equal(
        np.concatenate([np.asarray(x) for x in kept]), augmented(400).sample(0, 400).inputs.numpy()
    )


@pytest.mark.parametrize("dtype", [tt.Float, tt.Half, tt.BFloat16])
def test_the_hand_off_copies_nothing(form, dtype, monkeypatch):
    pytest.importorskip("ml_dtypes")
    made = []
    monkeypatch.setattr(forms.Form, "deliver", lambda _, start: (made.append(x) or x for x in start(None)))
    inputs, _ = next(iter(form(images(8).normalize(dtype=dtype).batches(8))))
    is_torch = hasattr(inputs, "data_ptr")
    assert (inputs.data_ptr() if is_torch else inputs.unsafe_buffer_pointer()) == made[0][0].ctypes.data
    assert str(inputs.dtype).removeprefix("torch.") == made[0][0].dtype.name
    assert_array_equal(np.asarray(inputs.float() if is_torch else inputs, "f4"), made[0][0].astype("f4"))


def test_forms_share_one_state_and_pickle(form):
    loader = augmented(10).batches(4, shuffle=True, pad_last=True)
    converted = form(loader)
    first = next(iter(converted))
    assert loader.state_dict()["position"] == 4
    assert rows([first]) == rows([loader[0]]) == rows([converted[0]])
    assert type(first.valid) is type(first.indices) is type(first.inputs)
    assert rows(pickle.loads(pickle.dumps(converted))) == rows(loader)


def test_a_whole_batch_passes_through_jit(jax):
    total = jax.jit(lambda batch: (batch.targets * batch.valid).sum())
    assert sum(int(total(batch)) for batch in images(10).batches(4, pad_last=True).jax()) == 45


def test_moving_a_batch_keeps_its_columns(torch):
    batch = images(3).batches(4, pad_last=True).torch()[0]
    assert batch.to("cpu").valid.tolist() == [True, True, True, False]
    assert {x.device.type for x in (*batch.to("meta"), batch.to("meta").indices)} == {"meta"}
    assert images(3).batches(4).torch("meta")[0].inputs.device.type == "meta"
    with pytest.raises(AttributeError, match=r"lost \.valid"):
        _ = type(batch)(list(batch)).valid


def test_it_gives_what_a_data_loader_gives(torch):
    functional = pytest.importorskip("torchvision.transforms.v2.functional")
    items = [(Image.fromarray(x), i) for i, x in enumerate(pixels(10, (12, 14, 3)))]
    theirs = torch.utils.data.DataLoader(
        [(functional.center_crop(functional.pil_to_tensor(x), 8) / 255, y) for x, y in items], batch_size=4
    )
    ours = tt.Dataset.from_items(items).center_crop(8).normalize().batches(4).torch()
    assert (len(ours), len(ours.dataset), ours.batch_size) == (len(theirs), 10, 4)
    torch.testing.assert_close([list(batch) for batch in ours], list(theirs))


def test_torch_tensors_serve_as_data_items_and_indices(torch):
    x, y = torch.arange(12.0).reshape(6, 2), torch.arange(6)
    for ds in (tt.Dataset(x, y), tt.Dataset.from_items(torch.utils.data.TensorDataset(x, y))):
        torch.testing.assert_close(
            tuple(ds.subset(y[2:]).batches(2, sampler=y[1:3]).torch()[0]), (x[3:5], y[3:5])
        )


def test_accuracy_takes_a_torch_model(torch):
    model = torch.nn.Linear(3, 3, bias=False)
    model.weight.data = torch.eye(3)
    loader = tt.Dataset(torch.eye(3), [0, 1, 0]).batches(2).torch()
    assert tt.accuracy(loader, model) == tt.accuracy(loader, lambda x: x.bfloat16()) == 2 / 3


class TestTorchSamplers:
    def test_random_ones_run_but_neither_shard_nor_resume(self, torch):
        def sampler():
            return torch.utils.data.RandomSampler(range(30), generator=torch.Generator().manual_seed(0))

        loader, reference = images(30).batches(4, sampler=sampler()), sampler()
        for _ in range(2):
            peeked = indices([loader[0]])
            with pytest.raises(ValueError, match="cannot be replayed"):
                loader.state_dict()
            assert indices(loader) == (expected := list(reference))
            assert peeked == expected[:4]
        with pytest.raises(ValueError, match="draws by itself"):
            images(30).batches(4, sampler=sampler(), seed=0, shard=(0, 2))

    def test_a_sequential_one_shards_and_resumes(self, torch):
        first, second = (
            images(9).batches(2, sampler=torch.utils.data.SequentialSampler(range(9)), shard=(1, 2))
            for _ in range(2)
        )
        seen = indices([next(iter(first))])
        second.load_state_dict(first.state_dict())
        assert seen + indices(second) == [1, 3, 5, 8]

    @pytest.mark.parametrize("user_epochs", [None, [5, 6]])
    def test_a_distributed_one_gets_the_epoch_from_us_or_from_the_user(self, torch, user_epochs):
        sampler, reference = (torch.utils.data.DistributedSampler(range(30), 2, 1) for _ in range(2))
        loader = images(30).batches(4, sampler=sampler, shard=False)
        for epoch in user_epochs or [0, 1]:
            if user_epochs:
                sampler.set_epoch(epoch)
            reference.set_epoch(epoch)
            assert indices(loader) == list(reference)
        with pytest.raises(ValueError, match="already shards"):
            images(30).batches(4, sampler=sampler, shard=(1, 2))

    def test_a_batch_sampler_is_refused(self, torch):
        with pytest.raises(TypeError, match="single integers"):
            iter(images(8).batches(4, sampler=torch.utils.data.BatchSampler(range(8), 2, False)))
