"""Finding the rows of a batch that may show the same signature, without comparing every two in full."""

import numpy as np
from scipy.fft import dctn

from sigverify.core.scan import Scan

_DOWN, _ACROSS = 8, 16
_MOST_BITS_APART = 24
"""Of 128. A pasted signature differs in about 5, and another person's in 60."""


def layout_hash(signature: Scan) -> str:
    """A perceptual hash: the signs of the picture's lowest frequencies. It is too coarse to draw a signature from."""
    from sigverify.offline.preprocessing import ink_of

    return np.packbits(dctn(ink_of(signature).picture())[:_DOWN, :_ACROSS] > 0).tobytes().hex()


class Layouts:
    """The hashes of a batch's rows, by position."""

    def __init__(self, rows: int) -> None:
        self._hashes, self._is_known = np.zeros((rows, _DOWN * _ACROSS // 8), np.uint8), np.zeros(rows, bool)

    def add(self, position: int, layout: str) -> None:
        self._hashes[position], self._is_known[position] = list(bytes.fromhex(layout)), True

    def like(self, layout: str) -> list[int]:
        """The nearest first."""
        apart = np.bitwise_count(self._hashes ^ np.frombuffer(bytes.fromhex(layout), np.uint8)).sum(axis=1)
        near = np.flatnonzero(self._is_known & (apart <= _MOST_BITS_APART))
        return [int(position) for position in near[apart[near].argsort(kind="stable")]]
