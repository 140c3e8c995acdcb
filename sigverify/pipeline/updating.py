"""Remembering a used sample, and making it a reference where that is safe."""

from dataclasses import replace

from sigverify.core.capture_warnings import ZIGZAG
from sigverify.core.errors import EnrollmentError
from sigverify.core.policy import Policy
from sigverify.core.reference import Origin, Reference
from sigverify.core.result import Decision, Reason
from sigverify.core.template import Template
from sigverify.core.update import Update
from sigverify.pipeline import reasons, visits
from sigverify.pipeline.enrollment import UNRATED, as_reference, outliers_among, rated
from sigverify.pipeline.modality import Features
from sigverify.pipeline.pipeline import Pipeline, Probe


def _objection_of_vouchers(pipeline: Pipeline, template: Template, probe: Features, policy: Policy) -> Reason | None:
    """Only references that a person stands behind vouch for a sample. Otherwise one forgery would let in the next."""
    vouchers = tuple(reference for reference in template.references if reference.origin is not Origin.ADMITTED)
    if not vouchers:
        return reasons.FAR_FROM_ORIGINALS
    route = pipeline.route(template if len(vouchers) == len(template.references) else Template(vouchers), probe)
    if not route.comparator.modality.is_as_rich(route.references, route.probe):
        return reasons.OTHER_DEVICE
    strictest_rate = min(policy.false_accept_rate, Policy().false_accept_rate)
    assessment = pipeline.assess(route, Policy(false_accept_rate=strictest_rate))
    if pipeline.conditions_to_name(assessment):
        return reasons.OTHER_DEVICE
    margin = route.comparator.modality.admission_margin * assessment.gain
    if assessment.thresholds.decide(assessment.score - margin) is not Decision.ACCEPT:
        return reasons.FAR_FROM_ORIGINALS
    return None


def _oldest_admission(template: Template, *, attested: bool) -> str | None:
    """The reference that makes room in a full template. An enrolled one never does."""
    for origin in (Origin.ADMITTED, Origin.ATTESTED) if attested else (Origin.ADMITTED,):
        for reference in template.references:
            if reference.origin is origin:
                return reference.id
    return None


def update(pipeline: Pipeline, template: Template, sample: Probe, attested_by: str | None, policy: Policy) -> Update:
    attested = attested_by is not None
    if attested and not (isinstance(attested_by, str) and attested_by.isprintable() and attested_by.strip()):
        raise EnrollmentError("bad_attestation", "attested_by must name who identified the signer, on one line.")
    # A template keeps each piece of handwriting apart, so only signatures may come as a list.
    probes = visits.probes_of(pipeline, sample) if pipeline.kind.lists_are_visits else [pipeline.preprocess(sample)]  # type: ignore[arg-type]
    result, probe = visits.verify(pipeline, template, probes, policy)
    if reasons.REPLAY in result.reasons:
        return Update(False, template, (reasons.REPLAY,))
    if ZIGZAG in result.reasons and result.decision is Decision.REJECT:
        return Update(False, template, (ZIGZAG,))
    if not attested and result.decision is not Decision.ACCEPT:
        return Update(False, template, (reasons.NOT_ACCEPTED,))

    remembered = template.remembering(*map(pipeline.sketch_of, probes))
    remembering = replace(template, revision=template.revision + 1, remembered=remembered)
    if not attested and (objection := _objection_of_vouchers(pipeline, template, probe, policy)):
        return Update(False, remembering, (objection,))
    kept, retired_id = remembering, None
    if len(template.references) >= pipeline.kind.most_references:
        if (retired_id := _oldest_admission(template, attested=attested)) is None:
            return Update(False, remembering, (reasons.FULL,))
        kept = remembering.without(retired_id)
    features = [*map(pipeline.preprocess_reference, pipeline.samples_in(kept)), as_reference(pipeline, probe)]
    if len(features) - 1 in outliers_among(pipeline, features):
        return Update(False, remembering, (reasons.INCONSISTENT,))

    origin, sketch = Origin.ATTESTED if attested else Origin.ADMITTED, pipeline.sketch_of(probe)
    new = Reference(f"r{remembering.revision}", features[-1].sample, sketch, origin, UNRATED, attested_by, kept.kind)
    rating, grown = rated(pipeline, Template((*kept.references, new), remembering.revision, kept.remembered), features)
    grown = replace(grown, references=(*kept.references, replace(new, rating=rating)))
    return Update(True, grown, (reasons.ADMITTED,), new.id, retired_id)
