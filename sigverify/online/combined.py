"""Several matchers as one, whose distances are all of theirs."""

import struct
from collections.abc import Sequence
from typing import Any

import numpy as np

from sigverify.core.matcher import Comparison, Matcher
from sigverify.online.preprocessing import Motion

PenMatcher = Matcher[Motion, Any]


class Combined:
    """The first part says which reference is nearest."""

    def __init__(self, parts: Sequence[PenMatcher]) -> None:
        self._parts = tuple(parts)
        self._sizes = struct.Struct(f"<{len(parts)}I")
        self.id = "+".join(part.id for part in parts)
        self.distance_names = tuple(name for part in parts for name in part.distance_names)

    def _split(self, cache: bytes) -> list[bytes | None]:
        if len(cache) < self._sizes.size:
            return [None] * len(self._parts)
        pieces: list[bytes | None] = []
        start = self._sizes.size
        for size in self._sizes.unpack_from(cache):
            pieces.append(cache[start : start + size])
            start += size
        return pieces

    def enroll(self, references: Sequence[Motion], cache: bytes | None = None) -> list[Any]:
        return [part.enroll(references, own) for part, own in zip(self._parts, self._split(cache or b""), strict=True)]

    def cache_of(self, state: list[Any]) -> bytes:
        caches = [part.cache_of(own) for part, own in zip(self._parts, state, strict=True)]
        return b"".join([self._sizes.pack(*map(len, caches)), *caches])

    def compare(self, state: list[Any], probe: Motion) -> Comparison:
        found = [part.compare(own, probe) for part, own in zip(self._parts, state, strict=True)]
        return Comparison(np.concatenate([each.distances for each in found]), found[0].nearest)
