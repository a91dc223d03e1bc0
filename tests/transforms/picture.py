"""Each change to an image in float64, with a bound on how far a right result may lie from it.

Rounding and thresholds turn a tiny error into a whole level, and contrast magnifies it, so one tolerance
cannot serve a chain of steps. Every pixel therefore carries its own `slack` from step to step.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from tests.image import reference

UNKNOWN = 1e12
FLOAT32_ERROR = 1e-6
LUMA = np.array([0.299, 0.587, 0.114])


@dataclass(frozen=True)
class Picture:
    values: np.ndarray
    slack: np.ndarray
    white: float | None = None
    is_integer: bool = False
    mask_fill: int | None = None

    @classmethod
    def of(cls, image, max_value=None, mask_fill=None):
        white = max_value or (np.iinfo(image.dtype).max if image.dtype.kind == "u" else None)
        return cls(image.astype(float), np.zeros(image.shape), white, image.dtype.kind in "iu", mask_fill)

    @property
    def size(self):
        return self.values.shape[1:]

    @property
    def is_mask(self):
        return self.mask_fill is not None

    def exactly(self, values, slack):
        return replace(self, values=values, slack=np.minimum(slack + np.zeros(values.shape), UNKNOWN))

    def about(self, values, slack):
        """After float32 arithmetic."""
        return self.exactly(values, slack + FLOAT32_ERROR * np.abs(values).max())

    def unknown(self):
        return self.exactly(self.values, UNKNOWN)

    def rising(self, function):
        """Through a function that never falls."""
        values = function(self.values)
        above, below = function(self.values + self.slack), function(self.values - self.slack)
        return self.exactly(values, np.maximum(above - values, values - below))

    # Geometry

    def moved(self, function):
        return self.exactly(function(self.values), function(self.slack))

    def sampled(self, x, y, interpolation, padding, fill):
        if self.is_mask:
            interpolation, fill = "nearest", self.mask_fill
        values = reference.sample(self.values, x, y, interpolation, padding, fill)
        # The promise is for coordinates within a side of 512, and floats grow coarser beyond.
        coarseness = 1 + (np.hypot(x, y) / 512) ** 2 * 16
        slack = 0
        for dx, dy in np.multiply.outer([(0, 0), (1, 1), (1, -1), (-1, 1), (-1, -1)], 2e-4 * coarseness):
            near = reference.sample(self.slack, x + dx, y + dy, interpolation, padding, 0)
            if interpolation == "nearest":
                near += np.abs(
                    reference.sample(self.values, x + dx, y + dy, "nearest", padding, fill) - values
                )
            slack = np.maximum(slack, near)
        if interpolation == "nearest":
            return self.exactly(values, slack)
        span = np.ptp(np.append(self.values, fill if padding == "constant" else []))
        return self.about(values, slack + reference.FLOAT_TOLERANCE * span / 255 * coarseness)

    def warped(self, inverse, interpolation, padding, fill):
        return self.sampled(*reference.source_coordinates(inverse, self.size), interpolation, padding, fill)

    def cropped(self, top, left, size, padding="constant", fill=0):
        rows, columns = np.indices(size)
        return self.sampled(columns + left, rows + top, "nearest", padding, fill)

    def resized(self, size, antialias):
        if self.is_mask:
            rows, columns = (
                (2 * np.arange(n) + 1) * m // (2 * n) for n, m in zip(size, self.size, strict=True)
            )
            return self.moved(lambda planes: planes[:, rows][:, :, columns])
        if size == self.size:
            return self
        result = self.moved(lambda planes: reference.resize(planes, size, antialias))
        # A tap whose weight is about zero may still be read.
        slack = result.slack + 1e-5 * (self.slack.max() + np.ptp(self.values))
        return self.about(result.values, slack)

    def pasted(self, top, left, size, values, slack=0):
        is_inside = np.zeros(self.size, bool)
        is_inside[top : top + size[0], left : left + size[1]] = True
        return self.exactly(np.where(is_inside, values, self.values), np.where(is_inside, slack, self.slack))

    # Values

    def scaled(self, gain, bias):
        error = FLOAT32_ERROR * np.abs(bias)
        return self.about(self.values * gain + bias, self.slack * np.abs(gain) + error)

    def clipped(self):
        return self.rising(lambda values: np.clip(values, 0, self.white))

    def rounded(self, highest):
        return self.rising(lambda values: np.clip(np.rint(values), 0, highest))

    def blended(self, factor, other):
        """`factor` of this picture, and the rest of the other."""
        values = factor * self.values + (1 - factor) * other.values
        error = FLOAT32_ERROR * (np.abs(self.values).max() + np.abs(other.values).max()) * (1 + abs(factor))
        return self.about(values, abs(factor) * self.slack + abs(1 - factor) * other.slack + error)

    def grey(self):
        weights = LUMA if len(self.values) == 3 else np.full(len(self.values), 1 / len(self.values))
        return self.moved(lambda planes: np.tensordot(weights, planes, 1)[None])

    def brightness(self, factor):
        return self.scaled(factor, 0).clipped()

    def contrast(self, factor):
        return self.blended(factor, self.grey().moved(lambda planes: planes.mean(keepdims=True))).clipped()

    def saturation(self, factor):
        return self.blended(factor, self.grey()).clipped()

    def sharpness(self, factor):
        weights = np.array([[[1, 1, 1], [1, 5, 1], [1, 1, 1]]]) / 13
        inner = self.blended(factor, self.moved(lambda planes: ndimage.convolve(planes, weights))).clipped()
        return self.pasted(1, 1, np.maximum(np.subtract(self.size, 2), 0), inner.values, inner.slack)

    def hue(self, turn):
        red, green, blue = self.values
        value, chroma = self.values.max(axis=0), np.ptp(self.values, axis=0)
        sides = [green - blue, blue - red + 2 * chroma, red - green + 4 * chroma]
        hue = np.choose(self.values.argmax(axis=0), sides) / np.where(chroma > 0, chroma, 1) + 6 * turn
        sectors = (hue + np.reshape([5, 3, 1], (3, 1, 1))) % 6
        values = value - chroma * np.clip(np.minimum(sectors, 4 - sectors), 0, 1)
        return self.about(values, 3 * self.slack.max(axis=0) + FLOAT32_ERROR * chroma)

    def blurred(self, sigmas, radii):
        """Both are for x, then y."""

        def blur(planes):
            return ndimage.gaussian_filter(planes, sigmas, mode="mirror", radius=radii, axes=(2, 1))

        return self.about(blur(self.values), blur(self.slack) + FLOAT32_ERROR * np.abs(self.values).max())

    def _whole_levels(self):
        return self.rounded(self.white) if self.is_integer else self.about(self.values, self.slack)

    def posterized(self, bits):
        step = (self.white + self.is_integer) / 2**bits
        return self._whole_levels().rising(lambda values: np.clip(values // step, 0, 2**bits - 1) * step)

    def solarized(self, threshold):
        whole = self._whole_levels()
        values, slack = whole.values, whole.slack
        is_unsure = (values - slack < threshold) & (values + slack >= threshold)
        return self.about(
            np.where(values < threshold, values, self.white - values), slack + is_unsure * UNKNOWN
        )

    def autocontrasted(self):
        ends = [
            self.rising(lambda planes, end=end: end(planes, (1, 2), keepdims=True))
            for end in (np.min, np.max)
        ]
        span, doubt = ends[1].values - ends[0].values, ends[0].slack + ends[1].slack
        # Spans around this one count as flat or not by the rounding errors of earlier steps.
        least = self.white * 2**-17
        is_flat, is_unsure = span + doubt < least, span - doubt < least
        values = np.where(
            is_unsure, self.values, (self.values - ends[0].values) * self.white / (span + is_unsure)
        )
        slack = (self.slack + 2 * doubt) * self.white / np.maximum(span - doubt, least)
        return self.about(values, np.where(is_flat, self.slack, slack + is_unsure * UNKNOWN)).clipped()

    def equalized(self):
        levels = self.scaled(255 / self.white, 0).rounded(255)
        planes = [_equalize(*pair) for pair in zip(levels.values, levels.slack, strict=True)]
        return self.exactly(*np.stack(planes, axis=1)).scaled(self.white / 255, 0)


def _equalize(levels, slack):
    """Pillow's rule, in which the brightest level present takes no part in setting the step."""

    def count_below(population, bounds):
        return np.searchsorted(np.sort(population, axis=None), bounds)

    cases = [(levels, levels), (levels + slack, levels - slack), (levels - slack, levels + slack)]
    step, *others = (count_below(population, bounds.max()) // 255 for population, bounds in cases)
    if others != [step, step]:
        return levels, np.full(levels.shape, UNKNOWN)
    if step == 0:
        return levels, slack
    values, low, high = (np.minimum((count_below(*case) + step // 2) // step, 255) for case in cases)
    return values, np.maximum(high - values, values - low)
