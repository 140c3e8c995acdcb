"""Several matchers as one, whose distances are all of theirs."""

import struct
from collections.abc import Sequence
from typing import Generic, TypeVar

import numpy as np

from sigverify.core.errors import ModelError
from sigverify.core.matcher import Comparison, Matcher

Input = TypeVar("Input")


class Combined(Generic[Input]):
    """The first matcher says which reference is nearest."""

    def __init__(self, matchers: Sequence[Matcher[Input, object]]) -> None:
        self._matchers = tuple(matchers)
        self._sizes = struct.Struct(f"<{len(matchers)}I")
        self.id = "+".join(matcher.id for matcher in matchers)
        self.takes_scans = getattr(matchers[0], "takes_scans", False)
        self.distance_names = tuple(name for matcher in matchers for name in matcher.distance_names)

    def _split(self, cache: bytes | None) -> Sequence[bytes | None]:
        if len(self._matchers) == 1:
            return [cache]
        if cache is None or len(cache) < self._sizes.size:
            return [None] * len(self._matchers)
        pieces, start = [], self._sizes.size
        for size in self._sizes.unpack_from(cache):
            pieces.append(cache[start : start + size])
            start += size
        return pieces

    def enroll(self, references: Sequence[Input], cache: bytes | None = None) -> list[object]:
        pieces = self._split(cache)
        return [matcher.enroll(references, piece) for matcher, piece in zip(self._matchers, pieces, strict=True)]

    def cache_of(self, states: list[object]) -> bytes:
        caches = [matcher.cache_of(state) for matcher, state in zip(self._matchers, states, strict=True)]
        return caches[0] if len(caches) == 1 else b"".join([self._sizes.pack(*map(len, caches)), *caches])

    def compare(self, states: list[object], probe: Input) -> Comparison:
        comparisons = [matcher.compare(state, probe) for matcher, state in zip(self._matchers, states, strict=True)]
        for matcher, (distances, _) in zip(self._matchers, comparisons, strict=True):
            if np.shape(distances) != (len(matcher.distance_names),):
                raise ModelError("bad_matcher", f"The matcher {matcher.id} must give one distance for each name.")
        distances = np.concatenate([comparison.distances for comparison in comparisons])
        if not np.isfinite(distances).all():
            raise ModelError("not_finite", "A matcher gave a distance that is not finite for this sample.")
        return Comparison(distances, comparisons[0].nearest)
