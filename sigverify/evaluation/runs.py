"""Running a protocol through the whole verifier, with plain DTW beside it."""

import contextlib
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from joblib import Parallel, delayed

from sigverify.core.errors import EnrollmentError, QualityError
from sigverify.core.policy import Policy
from sigverify.core.result import Decision
from sigverify.core.template import Template
from sigverify.core.trajectory import Trajectory
from sigverify.evaluation.plain_dtw import PlainDtw
from sigverify.evaluation.protocols import Protocol, Split
from sigverify.fitting.writers import Writer, strangers_to
from sigverify.online.preprocessing import prepare
from sigverify.verifier import Verifier

LABELS = ("genuine", "skilled", "random")
_STRANGERS = 60


class Trial(NamedTuple):
    corpus: str
    writer: str
    fold: int
    draw: int
    label: str
    probe: int
    score: float
    """Minus infinity for a probe that was refused as unusable."""
    decision: Decision
    enrolled: bool
    """If the guard refused the references, the score is taken with it off, and the decision is reject."""
    baseline: float | None


def _trials_of(
    verifier: Verifier, writer: Writer, draw: int, split: Split, policy: Policy, with_baseline: bool
) -> list[Trial]:
    motions = []
    for reference in split.references:
        with contextlib.suppress(QualityError):
            motions.append(prepare(reference))
    template: Template | None
    try:
        template, enrolled = verifier.enroll(split.references), True
    except EnrollmentError:
        template, enrolled = (verifier.enroll_unguarded(motions) if motions else None), False
    plain, states = PlainDtw(), {}

    def baseline(probe: Trajectory) -> float:
        motion = prepare(probe)
        shared = motion.channels.intersection(*(each.channels for each in motions))
        if shared not in states:
            states[shared] = plain.enroll([each.limited_to(shared) for each in motions])
        return -float(plain.compare(states[shared], motion.limited_to(shared)).distances[0])

    trials = []
    for label in LABELS:
        for number, probe in enumerate(getattr(split, label)):
            score, decision, plain_score = -math.inf, Decision.REJECT, -math.inf if with_baseline else None
            with contextlib.suppress(QualityError):
                if template is not None:
                    result = verifier.verify(template, probe, policy)
                    score, decision = result.score, result.decision if enrolled else Decision.REJECT
                    plain_score = baseline(probe) if with_baseline else None
            place = writer.corpus, writer.id, writer.fold, draw, label, number
            trials.append(Trial(*place, score, decision, enrolled, plain_score))
    return trials


def run(
    verifiers: Mapping[int, Verifier],
    writers: Sequence[Writer],
    protocol: Protocol,
    references: int = 5,
    *,
    policy: Policy | None = None,
    with_baseline: bool = True,
) -> Iterator[list[Trial]]:
    """Each writer's trials in turn, scored by the verifier of their fold. A writer with too few samples has none."""

    def trials_of(writer: Writer) -> list[Trial]:
        splits = protocol(writer, strangers_to(writer, writers, _STRANGERS), references)
        return [
            trial
            for draw, split in enumerate(splits)
            for trial in _trials_of(verifiers[writer.fold], writer, draw, split, policy or Policy(), with_baseline)
        ]

    yield from Parallel(-1, prefer="threads", return_as="generator")(delayed(trials_of)(writer) for writer in writers)
