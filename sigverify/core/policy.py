"""The error rates that a caller is willing to bear."""

from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from sigverify.core.errors import PolicyError
from sigverify.core.validation import first_problem

NamedCondition = Literal["untimed", "weaker_kind", "pen_against_scan", "device_mismatch"]


class Policy(BaseModel):
    """The error rates that set the thresholds. Rates are shares, so 0.01 is 1%.

    It takes the fields below as keywords, and raises `PolicyError` for an unknown field or a bad value.
    Example: `verifier.verify(template, sample, sv.Policy(false_accept_rate=0.005))`.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    false_accept_rate: float = Field(default=0.01, gt=0, lt=1)
    """The share of skilled forgers' visits that may be accepted. A visit includes any second signature."""
    false_reject_rate: float = Field(default=0.02, gt=0, lt=1)
    """The share of genuine signatures that may be rejected outright."""
    accept_conditions: frozenset[NamedCondition] = frozenset()
    """Conditions that get review at best unless they are named here."""

    def __init__(self, /, **fields: Any) -> None:
        try:
            super().__init__(**fields)
        except ValidationError as error:
            raise _malformed(error) from None

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        """Read what `to_json` gave, or raise `PolicyError`. Example: `sv.Policy.from_json(path.read_text())`."""
        try:
            return cls.model_validate_json(text)
        except ValidationError as error:
            raise _malformed(error) from None

    def to_json(self) -> str:
        return self.model_dump_json()


def _malformed(error: ValidationError) -> PolicyError:
    return PolicyError("bad_policy", f"The policy is not valid. {first_problem(error)}.")


DEFAULT_POLICY = Policy()


def checked_policy(policy: Policy | None) -> Policy:
    if not isinstance(policy, Policy | None):
        raise PolicyError("bad_policy", "Expected a Policy. Read JSON with Policy.from_json.")
    return policy or DEFAULT_POLICY
