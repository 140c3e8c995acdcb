"""What a verification gives."""

import json
from dataclasses import asdict, dataclass
from enum import StrEnum
from typing import Any, NoReturn


def refuse_truth_value(holder: object, instead: str) -> NoReturn:
    """The `__bool__` of classes that hold a decision. Without it, `if result:` would be true for a reject."""
    raise TypeError(f"This {type(holder).__name__} is neither true nor false. Write: if {instead}: ...")


class Decision(StrEnum):
    ACCEPT = "accept"
    REVIEW = "review"
    REJECT = "reject"

    def is_worse_than(self, other: "Decision") -> bool:
        """From the signer's side: reject is worse than review, and review is worse than accept."""
        return list(Decision).index(self) > list(Decision).index(other)

    def __bool__(self) -> NoReturn:
        refuse_truth_value(self, 'result.decision == "accept"')


class NextStep(StrEnum):
    DONE = "done"
    """The decision is accept or reject, and stands."""
    SIGN_AGAIN = "sign_again"
    """Ask for a second signature, and verify the two together."""
    MANUAL_REVIEW = "manual_review"
    """Check the person another way."""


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
    next_step: NextStep

    def __bool__(self) -> NoReturn:
        refuse_truth_value(self, 'result.decision == "accept"')

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def to_json(self) -> str:
        """A record for an audit log. It holds nothing from which the signature could be rebuilt."""
        return json.dumps(self.to_dict(), allow_nan=False)
