"""The trainer's random choices, in Python, so that a peer can be given the same ones."""

import itertools
import math

DROPOUT, MIX = 4, 7
GOLDEN = 0x9E3779B97F4A7C15


def scramble(x):
    x %= 2**64
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    x = (x ^ x >> 27) * 0x94D049BB133111EB % 2**64
    return x ^ x >> 31


def fork(key, branch):
    return scramble(key ^ scramble((branch + 1) * GOLDEN))


def key_at(position, purpose, seed=0):
    return fork(fork(scramble(seed + GOLDEN), purpose), position)


class Random:
    def __init__(self, key):
        self._bits = (fork(key, count) for count in itertools.count())

    def uniform(self):
        return (next(self._bits) >> 11) / 2**53

    def below(self, count):
        return next(self._bits) * count >> 64

    def normal(self):
        while True:
            x, y = 2 * self.uniform() - 1, 2 * self.uniform() - 1
            if 0 < (square := x * x + y * y) < 1:
                return x * math.sqrt(-2 * math.log(square) / square)

    def gamma(self, shape):
        d = shape + 2 / 3
        while True:
            x = self.normal()
            v = (1 + x / math.sqrt(9 * d)) ** 3
            if v > 0 and math.log(1 - self.uniform()) < x * x / 2 + d * (1 - v + math.log(v)):
                return d * v * (1 - self.uniform()) ** (1 / shape)


def mixup_at(position, count, alpha):
    """Each image's share of its mix, and its partner, where MixUp is the only way to mix."""
    random = Random(key_at(position, MIX))
    random.below(1), random.uniform()  # Which way, and whether at all.
    own, other = random.gamma(alpha), random.gamma(alpha)
    partners = list(range(count))
    for size in range(count, 1, -1):
        swapped = random.below(size)
        partners[size - 1], partners[swapped] = partners[swapped], partners[size - 1]
    return own / (own + other), partners
