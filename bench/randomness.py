"""Random values that are pure functions of an index, so that rows can be made in any order."""

import zlib
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]


@dataclass(frozen=True)
class IndexedRandom:
    """Each `stream` is an independent stream, and gives the same value whenever it is given the same id."""

    seed: int

    def bits(self, stream: str, ids: Ints) -> Ints:
        """63 random bits, by the SplitMix64 finaliser."""
        offset = np.uint64(zlib.crc32(f"{self.seed} {stream}".encode()) << 32)
        x = (ids.astype(np.uint64) + offset) * np.uint64(0x9E3779B97F4A7C15)
        x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        return ((x ^ (x >> np.uint64(31))) >> np.uint64(1)).astype(np.int64)

    def uniform(self, stream: str, ids: Ints) -> Floats:
        """From 0 up to, but not including, 1."""
        return (self.bits(stream, ids) >> 10) / float(1 << 53)

    def below(self, stream: str, ids: Ints, limit: int | Ints) -> Ints:
        return self.bits(stream, ids) % limit

    def weighted(self, stream: str, ids: Ints, weights: list[float]) -> Ints:
        """Indices into `weights`."""
        bounds = np.cumsum(weights)
        return np.searchsorted(bounds / bounds[-1], self.uniform(stream, ids), side="right").astype(np.int64)

    def zipf(self, stream: str, ids: Ints, count: int, exponent: float = 1.0) -> Ints:
        return self.weighted(stream, ids, [rank**-exponent for rank in range(1, count + 1)])

    def shuffle(self, ids: Ints, count: int) -> Ints:
        """Where a permutation of range(count) sends `ids`: a Feistel network, repeated until in range."""
        half = (count.bit_length() + 1) // 2
        mask = (1 << half) - 1
        result = ids.copy()
        pending = np.arange(len(ids))
        while len(pending):
            left, right = result[pending] >> half, result[pending] & mask
            for step in range(4):
                left, right = right, left ^ (self.bits(f"shuffle {step}", right) & mask)
            result[pending] = (left << half) | right
            pending = pending[result[pending] >= count]
        return result
