"""Fusion changes nothing: random chains of steps against the same steps run one by one in float64."""

import os
from functools import partial

import numpy as np
import pytest

from tests.image.reference import assert_within
from tests.image.targets import assert_same_bytes_everywhere
from tests.transforms.chains import FAMILIES, SAMPLES, random_chain
from tests.transforms.picture import Picture
from tests.transforms.replay import replay
from typedtensor._native.engine import Order
from typedtensor.transforms.values import ChannelsLast, Convert

CHAINS = int(os.environ.get("TYPEDTENSOR_TEST_CHAINS", 150))


def run(chain, steps, seed, threads=1, count=SAMPLES):
    order = Order(count, seed, epoch=seed % 3, indices=np.arange(count) % SAMPLES)
    return steps.bind(chain.images, chain.targets()).batch(order, (0, 1, count, count), threads)[:2]


def share_checked_closely(actual, pictures, context):
    values, slack = np.array([each.values for each in pictures]), np.array([each.slack for each in pictures])
    assert_within(actual, values, slack, context)
    return np.mean(slack <= np.abs(values).max() / 255 + 1e-6)


@pytest.mark.parametrize("family", FAMILIES)
def test_fused_steps_equal_the_steps_one_by_one(family):
    shares = []
    for seed in range(CHAINS):
        chain = random_chain(family, seed)
        context = f"seed {seed}, {chain}"
        # Floats show errors that rounding would hide.
        steps = chain.steps.then(Convert(np.dtype(np.float32)))
        inputs, targets = run(chain, steps, seed)
        pictures = replay(
            steps.items, [Picture.of(each, chain.max_value) for each in chain.images], seed, seed % 3
        )
        shares.append(share_checked_closely(inputs, pictures, context))
        if chain.masks is not None:
            masks = [Picture.of(mask[None], mask_fill=chain.mask_fill) for mask in chain.masks]
            share_checked_closely(
                targets[:, None], replay(steps.items, masks, seed, seed % 3), f"mask, {context}"
            )
    # The bounds would be worthless if they were wide.
    assert np.mean(shares) > 0.93


@pytest.mark.parametrize("family", FAMILIES)
def test_every_output_is_the_float_result_rounded_and_rearranged(family):
    for seed in range(CHAINS // 3):
        chain = random_chain(family, seed)
        floats = chain.steps.then(Convert(np.dtype(np.float32)))
        expected = run(chain, floats, seed)[0]
        with np.errstate(over="ignore"):
            forms = [
                expected,
                expected.astype(np.float16),
                np.clip(np.rint(expected), 0, 255).astype(np.uint8),
            ]
        for form in forms:
            steps = floats.then(Convert(form.dtype))
            assert np.array_equal(run(chain, steps, seed)[0], form), f"seed {seed}, {form.dtype}, {chain}"
            last = run(chain, steps.then(ChannelsLast()), seed)[0]
            assert np.array_equal(last, form.transpose(0, 2, 3, 1)), f"seed {seed}, {form.dtype}, {chain}"


@pytest.mark.parametrize("family", FAMILIES)
def test_same_bytes_on_every_target_and_thread_count(family):
    for seed in range(CHAINS):
        chain = random_chain(family, seed)
        # Only long batches are shared among threads.
        count = SAMPLES if seed % 10 else 150
        compute = partial(run, chain, chain.steps.then(Convert(np.dtype(np.float32))), seed, count=count)
        assert_same_bytes_everywhere(compute, f"seed {seed}, {chain}")
