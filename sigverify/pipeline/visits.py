"""A visit: one signature and, after a near miss, a second that is weighed together with it."""

from collections.abc import Sequence
from typing import NamedTuple

from sigverify.core.errors import FormatError
from sigverify.core.policy import Policy
from sigverify.core.result import Decision, NextStep, Result, Thresholds
from sigverify.core.template import Template
from sigverify.pipeline.comparator import Assessment
from sigverify.pipeline.modality import Features
from sigverify.pipeline.pipeline import Pipeline, Probe, Verdict

MOST_SIGNATURES = 2


class Visit(NamedTuple):
    result: Result
    closest: Features
    """The probe that matched best, as it was compared."""


def probes_of(pipeline: Pipeline, sample: Probe) -> list[Features]:
    if not (pipeline.kind.lists_are_visits and isinstance(sample, list | tuple)):
        return [pipeline.preprocess_probe(sample)]
    if not 1 <= len(sample) <= MOST_SIGNATURES:
        raise FormatError("bad_visit", f"A visit has one signature or two, not {len(sample)}.")
    return list(map(pipeline.preprocess, sample))


def _together(first: Verdict, second: Verdict) -> Assessment:
    """On the first's scale. The two may have different thresholds, so each counts by how near it came to its own."""
    ours, theirs = first.assessment, second.assessment
    accept, reject = ours.thresholds.accept, ours.thresholds.reject
    # A kind that was not calibrated for visits, such as a scan, cannot lift the first signature.
    their_accept = None if theirs.visit_bonus is None else second.result.thresholds.accept
    if accept is None or their_accept is None or second.result.decision is Decision.REJECT:
        score, accept = min(ours.score, (ours.score + theirs.score) / 2), None
    else:
        score = (ours.score + theirs.score + accept - their_accept) / 2 + (ours.visit_bonus or 0.0)
    return ours._replace(
        score=score,
        thresholds=Thresholds(accept, reject),
        visit_bonus=None,
        accept_if_named=None,
        weaker_kind=ours.weaker_kind or theirs.weaker_kind,
        circumstances=list(dict.fromkeys([*ours.circumstances, *theirs.circumstances])),
        explain=theirs.explain if theirs.score < ours.score else ours.explain,
    )


def verify(
    pipeline: Pipeline, template: Template, probes: Sequence[Features], policy: Policy, seen: Sequence[bytes] = ()
) -> Visit:
    """Two signatures in one call get no more than they would have got one after the other."""
    if len(probes) == 1:
        only = pipeline.verify(template, probes[0], policy, seen)
        return Visit(only.result, only.probe)
    # Each is checked against the other, since a coarse copy hides its original better than the other way round.
    first, second = (
        pipeline.verify(template, probe, policy, [*seen, pipeline.sketch_of(other)])
        for probe, other in (probes, probes[::-1])
    )
    closest = second.probe if second.assessment.score > first.assessment.score else first.probe
    for verdict in (first, second):
        if verdict.is_copy:
            return Visit(verdict.result, closest)
    asked_for = first.result.next_step is NextStep.SIGN_AGAIN
    contradicts = first.result.decision is Decision.ACCEPT and second.result.decision is Decision.REJECT
    if not (asked_for or contradicts):
        return Visit(first.result, closest)
    warnings = list(dict.fromkeys(warning for probe in probes for warning in probe.sample.warnings))
    return Visit(pipeline.decide(template, _together(first, second), policy, warnings, is_copy=False), closest)
