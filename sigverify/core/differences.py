"""Where a sample differs from the reference that it is most like."""

from dataclasses import dataclass

from sigverify.core.arrays import Bools, Floats32


@dataclass(frozen=True, eq=False, repr=False)
class MarkedPath:
    points: Floats32
    """Rows of (x, y), in writing order."""
    on_surface: Bools
    differs: Bools


@dataclass(frozen=True, eq=False, repr=False)
class MarkedInk:
    """Two pictures of one size."""

    ink: Bools
    differs: Bools


@dataclass(frozen=True, eq=False)
class Differences:
    reference_id: str
    reference: MarkedPath | MarkedInk
    probe: MarkedPath | MarkedInk
