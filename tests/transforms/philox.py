"""The random streams in Python. Philox 4x32-10 is as in Salmon, Moraes, Dror and Shaw (2011)."""

import math

import numpy as np

WORD = 2**32


def philox(counter, key):
    (a, b, c, d), (low, high) = counter, key
    for _ in range(10):
        (first_high, first_low), (second_high, second_low) = (
            divmod(a * 0xD2511F53, WORD),
            divmod(c * 0xCD9E8D57, WORD),
        )
        a, b, c, d = second_high ^ b ^ low, second_low, first_high ^ d ^ high, first_low
        low, high = (low + 0x9E3779B9) % WORD, (high + 0xBB67AE85) % WORD
    return [a, b, c, d]


def scramble(bits):
    """MurmurHash3's finaliser, on uint32 arrays."""
    bits = (bits ^ bits >> 16) * np.uint32(0x85EBCA6B)
    bits = (bits ^ bits >> 13) * np.uint32(0xC2B2AE35)
    return bits ^ bits >> 16


class Draws:
    """The numbers of one step, for the sample at one position of an epoch."""

    def __init__(self, seed, epoch, position, stream):
        self.seed, self.epoch, self.position, self.stream = seed, epoch, position, stream
        self.blocks, self.words = 0, []

    def child(self, place):
        """The numbers of a step inside this one."""
        return Draws(self.seed, self.epoch, self.position, (self.stream * 1_000_003 + place + 1) % WORD)

    def bits(self):
        if not self.words:
            high, low = divmod(self.position, WORD)
            counter = low, (high << 16) + self.blocks, self.epoch, self.stream
            self.words = philox(counter, divmod(self.seed, WORD)[::-1])
            self.blocks += 1
        return self.words.pop(0)

    def uniform(self, low=0.0, high=1.0):
        return low + (high - low) * (self.bits() + 0.5) / WORD

    def integer(self, low, high):
        return low + self.bits() * (high - low + 1) // WORD

    def among(self, values):
        return values[self.integer(0, len(values) - 1)]

    def happens(self, p):
        return p == 1 or self.uniform() < p

    def beta(self, shape):
        first, second = self._gamma(shape), self._gamma(shape)
        return first / (first + second)

    def _gamma(self, shape):
        """Marsaglia and Tsang (2000)."""
        if shape < 1:
            return self.uniform() ** (1 / shape) * self._gamma(shape + 1)
        centre = shape - 1 / 3
        while True:
            x = math.sqrt(-2 * math.log(self.uniform())) * math.cos(2 * math.pi * self.uniform())
            cube = (1 + x / math.sqrt(9 * centre)) ** 3
            if cube > 0 and math.log(self.uniform()) < x * x / 2 + centre * (1 - cube + math.log(cube)):
                return centre * cube

    def uniform_field(self, shape):
        return _to_unit(self._field_bits(shape))

    def normal_field(self, shape):
        bits = self._field_bits(shape)
        angle = np.pi * (_to_unit(scramble(bits + np.uint32(0x9E3779B9))) - 0.5)
        return np.sqrt(-2 * np.log(_to_unit(bits))) * np.sin(angle)

    def _field_bits(self, shape):
        places = np.arange(shape[1] * shape[2], dtype=np.uint32).reshape(shape[1:]) + np.uint32(self.bits())
        channels = np.arange(shape[0], dtype=np.uint32) * np.uint32(0x9E3779B9) + np.uint32(self.bits())
        return scramble(scramble(places) + channels[:, None, None])


def _to_unit(bits):
    return ((bits >> 9) + 0.5) / 2**23
