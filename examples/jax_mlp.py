"""Trains an MLP on Fashion-MNIST with JAX.

    python examples/jax_mlp.py --data FOLDER

Without --data it uses the small sample that comes with typedtensor. Batches are padded to one size, so
each function is compiled once.
"""

import argparse
from functools import partial
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp

import typedtensor as tt

MEAN, STD = 0.2860, 0.3530
LEARNING_RATE = 0.1

Layers = list[tuple[jax.Array, jax.Array]]


def make_layers() -> Layers:
    keys, shapes = jax.random.split(jax.random.key(0)), [(784, 256), (256, 10)]
    draw = jax.nn.initializers.he_normal()
    return [(draw(key, shape), jnp.zeros(shape[1])) for key, shape in zip(keys, shapes, strict=True)]


@jax.jit
def predict(layers: Layers, images: jax.Array) -> jax.Array:
    (hidden, hidden_bias), (output, output_bias) = layers
    return jax.nn.relu(images @ hidden + hidden_bias) @ output + output_bias


def loss(layers: Layers, batch: tt.Batch[jax.Array, jax.Array]) -> jax.Array:
    losses = -jnp.sum(jax.nn.log_softmax(predict(layers, batch.inputs)) * batch.targets, axis=1)
    return jnp.mean(losses, where=batch.valid)


@jax.jit
def update(layers: Layers, batch: tt.Batch[jax.Array, jax.Array]) -> Any:
    return jax.tree.map(lambda x, slope: x - LEARNING_RATE * slope, layers, jax.grad(loss)(layers, batch))


def fashion(folder: Path | None, split: Any) -> tt.Dataset[Any, Any]:
    return tt.datasets.fashion_mnist(folder, split) if folder else tt.datasets.fashion_sample(split)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, help="the folder with Fashion-MNIST's four files")
    parser.add_argument("--epochs", type=int, default=5)
    options = parser.parse_args()

    train = fashion(options.data, "train").augment(tt.RandomFlip()).normalize(MEAN, STD).flatten().one_hot(10)
    test = fashion(options.data, "test").normalize(MEAN, STD).flatten()
    batches = train.batches(128, shuffle=True, seed=0, pad_last=True).jax()

    layers = make_layers()
    for epoch in range(options.epochs):
        for batch in batches:
            layers = update(layers, batch)
        accuracy = tt.accuracy(test.batches(256, pad_last=True).jax(), partial(predict, layers))
        print(f"epoch {epoch}: test accuracy {accuracy:.4f}")


if __name__ == "__main__":
    main()
