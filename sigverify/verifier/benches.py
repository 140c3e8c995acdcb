"""What the verifier needs for each kind of template: its judges, and which of them a comparison goes to."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple, Protocol

from sigverify.core.policy import Policy
from sigverify.core.reference import Kind, Rating
from sigverify.core.result import Condition
from sigverify.core.sample import Sample
from sigverify.core.template import Template
from sigverify.verifier.judging import Judge, Vectors

Prepared = Any
"""A signature's `Motion` or `Ink`, or some `Writing`. Each has its `sample`."""


class Facing(NamedTuple):
    judge: Judge[Prepared]
    part: Template
    probe: Prepared
    weaker_kind: bool


class Bench(Protocol):
    kind: Kind
    most_references: int
    accepted_only_if_named: Collection[Condition]

    def prepare(self, sample: Sample) -> Prepared: ...

    def judge_of(self, prepared: Prepared) -> Judge[Prepared]: ...

    def misfits(self, prepared: Sequence[Prepared]) -> list[int]: ...

    def appraise(self, ids: list[str], prepared: list[Prepared]) -> tuple[Rating, dict[str, bytes]]: ...

    def check_rates(self, policy: Policy) -> None: ...

    def facing(self, template: Template, prepared: Prepared) -> Facing: ...

    def is_copy(self, template: Template, prepared: Prepared, seen: Sequence[bytes]) -> bool: ...

    def keys(self, template: Template) -> Vectors: ...

    def queries(self, prepared: Prepared) -> Vectors: ...


def by_judge(bench: Bench, prepared: Sequence[Prepared]) -> dict[Judge[Prepared], dict[int, Prepared]]:
    """With their positions."""
    groups: dict[Judge[Prepared], dict[int, Prepared]] = {}
    for position, each in enumerate(prepared):
        groups.setdefault(bench.judge_of(each), {})[position] = each
    return groups
