"""One signature held in a template."""

from dataclasses import dataclass, field
from enum import StrEnum

from sigverify.core.result import Reason
from sigverify.core.trajectory import Trajectory

SKETCH_POINTS = 128
SKETCH_BYTES = 4 * SKETCH_POINTS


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
    sample: Trajectory
    sketch: bytes = field(repr=False)
    """The ink's path at 128 points, as pairs (x, y) of int16 LE, by which copies are recognised."""
    origin: Origin
    rating: Rating
    """The whole template's, once this reference had joined. Removing it brings back the one before."""
    attested_by: str | None = None
