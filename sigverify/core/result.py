"""What a verification gives."""

import json
from dataclasses import asdict, dataclass
from enum import StrEnum
from typing import Any


class Decision(StrEnum):
    ACCEPT = "accept"
    REVIEW = "review"
    REJECT = "reject"


class Condition(StrEnum):
    """What was compared with what."""

    PEN = "pen"
    FINGER = "finger"
    MOUSE = "mouse"
    DEVICE_UNKNOWN = "device_unknown"
    DEVICE_MISMATCH = "device_mismatch"
    UNTIMED = "untimed"
    SCAN = "scan"
    PEN_AGAINST_SCAN = "pen_against_scan"


@dataclass(frozen=True)
class Reason:
    code: str
    """Stable, for programs."""
    message: str

    def __str__(self) -> str:
        return self.message


@dataclass(frozen=True)
class Thresholds:
    """A score at or above `accept` is accepted, and one under `reject` rejected. None rules an outcome out."""

    accept: float | None
    reject: float | None

    def decide(self, score: float) -> Decision:
        # Both tests are false for NaN.
        if self.accept is not None and score >= self.accept:
            return Decision.ACCEPT
        if self.reject is not None and score < self.reject:
            return Decision.REJECT
        return Decision.REVIEW


@dataclass(frozen=True)
class Result:
    decision: Decision
    score: float
    """The log10 likelihood ratio of genuine against skilled forger; for handwriting, against another writer."""
    reasons: tuple[Reason, ...]
    condition: Condition
    channels: tuple[str, ...]
    """Those of "time", "pressure" and "tilt" that both sides had, and that were compared."""
    references: int
    """How many references the sample was scored against."""
    thresholds: Thresholds
    bundle_id: str
    template_revision: int

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def to_json(self) -> str:
        """A record for an audit log. It holds nothing from which the signature could be rebuilt."""
        return json.dumps(self.to_dict(), allow_nan=False)
