"""A 784-256-10 perceptron with its gradients written out, and every shape checked by mypy.

Run `python examples/mlp.py`. Then drop a `.T` or a `keepdims=True`, and run mypy with the plugin.
"""

import math
from dataclasses import dataclass
from typing import Final, Generic, TypeVar

import typedtensor as tt
from typedtensor import Float, Int64, Tensor

N = TypeVar("N", bound=int)
In = TypeVar("In", bound=int)
Out = TypeVar("Out", bound=int)

PIXELS: Final = 28 * 28
HIDDEN: Final = 256
CLASSES: Final = 10


@tt.checked
@dataclass
class Linear(Generic[In, Out]):
    weight: Tensor[Float, (In, Out)]
    bias: Tensor[Float, (Out,)]

    def __call__(self, x: Tensor[Float, (N, In)]) -> Tensor[Float, (N, Out)]:
        return x @ self.weight + self.bias

    def backward(self, gradient: Tensor[Float, (N, Out)]) -> Tensor[Float, (N, In)]:
        return gradient @ self.weight.T

    def descend(self, x: Tensor[Float, (N, In)], gradient: Tensor[Float, (N, Out)], rate: float) -> None:
        self.weight -= rate * (x.T @ gradient)
        self.bias -= rate * gradient.sum(axis=0)


def linear(inputs: In, outputs: Out, seed: int) -> Linear[In, Out]:
    return Linear(tt.randn((inputs, outputs), seed=seed) * math.sqrt(2 / inputs), tt.zeros((outputs,)))


@tt.checked
def cross_entropy(
    logits: Tensor[Float, (N, CLASSES)], labels: Tensor[Int64, (N,)]
) -> tuple[Tensor[Float, ()], Tensor[Float, (N, CLASSES)]]:
    """The mean loss, and its gradient with respect to the logits."""
    shifted = logits - logits.max(axis=1, keepdims=True)
    log_chances = shifted - tt.log(tt.exp(shifted).sum(axis=1, keepdims=True))
    wanted = tt.one_hot(labels, CLASSES)
    return -(wanted * log_chances).sum(axis=1).mean(), (tt.exp(log_chances) - wanted) / len(labels)


class Perceptron:
    def __init__(self) -> None:
        self.first = linear(PIXELS, HIDDEN, seed=0)
        self.second = linear(HIDDEN, CLASSES, seed=1)

    @tt.checked
    def predict(self, x: Tensor[Float, (N, PIXELS)]) -> Tensor[Int64, (N,)]:
        return self.second(tt.maximum(self.first(x), 0)).argmax(axis=1)

    @tt.checked
    def learn(self, x: Tensor[Float, (N, PIXELS)], labels: Tensor[Int64, (N,)], rate: float) -> float:
        hidden = tt.maximum(self.first(x), 0)
        loss, gradient = cross_entropy(self.second(hidden), labels)
        hidden_gradient = tt.where(hidden > 0, self.second.backward(gradient), 0)
        self.second.descend(hidden, gradient, rate)
        self.first.descend(x, hidden_gradient, rate)
        return loss.item()


def main(epochs: int = 10) -> float:
    train = tt.datasets.fashion_sample("train").normalize(mean=0.286, std=0.353).flatten()
    test = tt.datasets.fashion_sample("test").normalize(mean=0.286, std=0.353).flatten()
    model = Perceptron()
    loader = train.batches(64, shuffle=True, seed=0, drop_last=True)
    for epoch in range(epochs):
        rate = 0.1 * (1 - epoch / epochs)
        losses = [model.learn(images, labels, rate) for images, labels in loader]
        print(f"epoch {epoch + 1}: loss {sum(losses) / len(losses):.3f}")

    right = sum((model.predict(images) == labels).sum().item() for images, labels in test.batches(256))
    print(f"test accuracy: {right / len(test):.1%}")
    return right / len(test)


if __name__ == "__main__":
    main()
