"""What a run was: all that a report needs beside the scores."""

from typing import NamedTuple

from pydantic import BaseModel

from sigverify.core.policy import Policy
from sigverify.datasets.entries import Problem
from sigverify.datasets.protocols import Protocol
from sigverify.evaluation.identification.tasks import Identification
from sigverify.evaluation.trials import Trials


class SystemRecord(BaseModel):
    name: str
    ids: list[str]
    calibrated: bool = False
    has_networks: bool = False
    seen_writers: dict[str, int] = {}
    """By corpus, how many of the scored writers it was fitted on. Any at all flatter its figures."""


class RunRecord(BaseModel):
    version: str
    protocol: str
    definition: Protocol | Identification | None
    """None for a trial list."""
    references: int | None
    """None if a trial list has several numbers of them, or if identification chooses for each corpus."""
    seed: int
    policy: Policy
    systems: list[SystemRecord]
    """The first is the one under test."""
    refitted: bool
    """Whether each fold or corpus was scored by a bundle of its own."""
    visits: bool = False
    """Whether a near miss was followed by a second signature."""
    checksums: dict[str, str]
    problems: list[Problem]

    @property
    def system_names(self) -> list[str]:
        return [system.name for system in self.systems]

    @property
    def identifies(self) -> bool:
        return isinstance(self.definition, Identification)


class Evaluation(NamedTuple):
    record: RunRecord
    trials: Trials
