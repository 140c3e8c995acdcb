"""One sample held in a template."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal

from sigverify.core.result import Reason
from sigverify.core.sample import Sample

Kind = Literal["signature", "handwriting"]
ENOUGH_REFERENCES = 3
"""A stronger kind of reference, or a richer set of channels, counts once a template has so many."""
SKETCH_POINTS = 128
SKETCH_BYTES = 4 * SKETCH_POINTS
"""The size of a sketch, before any steps of a timed signature."""
SKETCH_STEP_BYTES = 8
_SKETCH_STEPS = range(8, 1001)
SCAN_SKETCH_MARK = b"\0\x80\0\x80"
"""Every image's sketch starts with these bytes, and no recording's sketch does."""


def is_sketch(value: object) -> bool:
    """Kernels check no bounds, so nothing else may reach them."""
    if not isinstance(value, bytes):
        return False
    steps, surplus = divmod(len(value) - SKETCH_BYTES, SKETCH_STEP_BYTES)
    return not surplus and (steps == 0 or (steps in _SKETCH_STEPS and not value.startswith(SCAN_SKETCH_MARK)))


def distinct_sketches(sketches: Iterable[bytes], *, of_scans: bool) -> list[bytes]:
    return [sketch for sketch in dict.fromkeys(sketches) if sketch.startswith(SCAN_SKETCH_MARK) == of_scans]


def joined_sketches(sketches: Iterable[bytes], *, of_scans: bool) -> bytes:
    """Without their steps, so all have one size."""
    return b"".join(sketch[:SKETCH_BYTES] for sketch in distinct_sketches(sketches, of_scans=of_scans))


class Origin(StrEnum):
    ENROLLED = "enrolled"
    ADMITTED = "admitted"
    """Added by `update` on its score."""
    ATTESTED = "attested"
    """Added by `update` because someone identified the signer another way."""


@dataclass(frozen=True)
class Rating:
    strength: float
    warnings: tuple[Reason, ...]


@dataclass(frozen=True)
class Reference:
    id: str
    sample: Sample
    sketch: bytes = field(repr=False)
    """Used to recognise copies."""
    origin: Origin
    rating: Rating
    """The template's rating when this reference was added. Removing the reference restores the earlier rating."""
    attested_by: str | None = None
    kind: Kind = "signature"
