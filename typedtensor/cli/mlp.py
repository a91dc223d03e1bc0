"""A perceptron with one hidden layer, and its gradients by hand, in typed tensors."""

from dataclasses import dataclass
from typing import Any, NewType, TypeVar

from typedtensor.core import Float, Int64, Tensor, checked, exp, maximum, one_hot, randn, where, zeros

Pixels = NewType("Pixels", int)
Hidden = NewType("Hidden", int)
Classes = NewType("Classes", int)
N = TypeVar("N", bound=int)

HIDDEN = 256
MOMENTUM = 0.9


@checked
@dataclass
class Weights:
    """Also the shape of their gradients and velocities."""

    hidden: Tensor[Float, tuple[Pixels, Hidden]]
    hidden_bias: Tensor[Float, tuple[Hidden]]
    output: Tensor[Float, tuple[Hidden, Classes]]
    output_bias: Tensor[Float, tuple[Classes]]


class Perceptron:
    def __init__(self, pixels: int, classes: int) -> None:
        shapes: list[Any] = [(pixels, HIDDEN), (HIDDEN,), (HIDDEN, classes), (classes,)]
        self.weights = Weights(
            hidden=randn(shapes[0], seed=1) * (2 / pixels) ** 0.5,
            hidden_bias=zeros(shapes[1]),
            output=randn(shapes[2], seed=2) * (1 / HIDDEN) ** 0.5,
            output_bias=zeros(shapes[3]),
        )
        self._velocity = Weights(*(zeros(shape, Float) for shape in shapes))

    @checked
    def _activations(self, images: Tensor[Float, tuple[N, Pixels]]) -> Tensor[Float, tuple[N, Hidden]]:
        return maximum(images @ self.weights.hidden + self.weights.hidden_bias, 0)

    @checked
    def _scores(self, activations: Tensor[Float, tuple[N, Hidden]]) -> Tensor[Float, tuple[N, Classes]]:
        return activations @ self.weights.output + self.weights.output_bias

    def predict(self, images: Tensor[Float, tuple[N, Pixels]]) -> Tensor[Float, tuple[N, Classes]]:
        return self._scores(self._activations(images))

    @checked
    def gradients(self, images: Tensor[Float, tuple[N, Pixels]], labels: Tensor[Int64, tuple[N]]) -> Weights:
        """Of the mean cross-entropy."""
        activations = self._activations(images)
        scores = self._scores(activations)
        odds = exp(scores - scores.max(axis=1, keepdims=True))
        count, classes = scores.shape
        d_scores = (odds / odds.sum(axis=1, keepdims=True) - one_hot(labels, classes)) / count
        d_hidden = where(activations > 0, d_scores @ self.weights.output.T, 0)
        return Weights(
            images.T @ d_hidden, d_hidden.sum(axis=0), activations.T @ d_scores, d_scores.sum(axis=0)
        )

    def descend(self, gradients: Weights, rate: float) -> None:
        """One step of gradient descent with momentum."""
        for name, gradient in vars(gradients).items():
            velocity = getattr(self._velocity, name) * MOMENTUM - gradient * rate
            setattr(self._velocity, name, velocity)
            setattr(self.weights, name, getattr(self.weights, name) + velocity)
