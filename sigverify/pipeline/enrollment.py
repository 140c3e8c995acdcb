"""Making a template, and the guards that samples must pass to become references."""

import contextlib
from collections.abc import Sequence
from dataclasses import replace

from sigverify.core.capture_warnings import ZIGZAG
from sigverify.core.errors import EnrollmentError, QualityError, SigverifyError, UnusableSampleError
from sigverify.core.policy import DEFAULT_POLICY
from sigverify.core.reference import Origin, Rating, Reference
from sigverify.core.sample import Sample
from sigverify.core.template import Template
from sigverify.pipeline.modality import Features
from sigverify.pipeline.pipeline import Pipeline
from sigverify.pipeline.reasons import numbered

UNRATED = Rating(0.0, ())


def _usable(pipeline: Pipeline, samples: Sequence[Sample]) -> list[Features]:
    if not samples:
        raise EnrollmentError("no_samples", "Enrolment needs at least one sample. Five are advised.")
    if len(samples) > pipeline.kind.most_references:
        raise EnrollmentError("too_many_samples", f"A template holds at most {pipeline.kind.most_references} samples.")
    features, faults = [], {}
    for position, sample in enumerate(samples):
        try:
            features.append(pipeline.preprocess(sample))
        except QualityError as error:
            faults[position] = error
    if faults:
        message = " ".join(f"{numbered([position])}: {error}" for position, error in faults.items())
        raise UnusableSampleError(next(iter(faults.values())).code, message, faults)
    return features


def _check_distinct(pipeline: Pipeline, samples: Sequence[Features]) -> None:
    sketches = list(map(pipeline.sketch_of, samples))
    for position, features in enumerate(samples):
        # Each pair is tried both ways round, since a coarse copy hides its original better than the other way.
        replay = pipeline.comparator_of(features.sample).modality.replay
        others = {other: sketch for other, sketch in enumerate(sketches) if other != position}
        if not replay.is_copy(features, others.values()):
            continue
        if ZIGZAG in features.sample.warnings:
            raise EnrollmentError("inconsistent", f"{numbered([position])}: {ZIGZAG} Sign again.", [position])
        original = next((other for other, sketch in others.items() if replay.is_copy(features, [sketch])), None)
        if original is None:
            message = f"{numbered([position])} was made from the others. Write each afresh."
            raise EnrollmentError("replay", message, [position])
        pair = sorted([position, original])
        raise EnrollmentError("replay", f"{numbered(pair)} are copies of one sample. Write each afresh.", pair)


def outliers_among(pipeline: Pipeline, samples: Sequence[Features]) -> list[int]:
    """Each modality checks its own samples first. If there are several, all the samples are then checked together."""
    groups, outliers = pipeline.positions_by_modality([features.sample for features in samples]), []
    for modality, positions in groups.items():
        quality = pipeline.comparator(modality).modality.quality
        outliers += [positions[index] for index in quality.outliers([samples[position] for position in positions])]
    if outliers or len(groups) == 1:
        return sorted(outliers)
    common = pipeline.common_comparator
    return common.modality.quality.outliers([pipeline.features_for(common, features) for features in samples])


def _check_consistent(pipeline: Pipeline, samples: Sequence[Features]) -> None:
    if not (outliers := outliers_among(pipeline, samples)):
        return
    if len(outliers) == len(samples):
        problem = f"do not look like one {pipeline.kind.name}"
    else:
        problem = f"{'does' if len(outliers) == 1 else 'do'} not look like the others"
    raise EnrollmentError("inconsistent", f"{numbered(outliers)} {problem}. Try again.", outliers)


def unrated_template(pipeline: Pipeline, samples: Sequence[Features]) -> Template:
    """A template that can be compared with, but has no sketches, rating or caches yet."""
    references = tuple(
        Reference(f"r1.{number}", features.sample, b"", Origin.ENROLLED, UNRATED, kind=pipeline.kind.name)
        for number, features in enumerate(samples, 1)
    )
    template = Template(references)
    for modality in pipeline.positions_by_modality(pipeline.samples_in(template)):
        pipeline.references(template, modality, pipeline.comparator(modality), samples)
    return template


def rated(
    pipeline: Pipeline, template: Template, features: Sequence[Features] | None = None
) -> tuple[Rating, Template]:
    """The rating of the template's leading kind of reference, and the template with this pipeline's caches."""
    samples, fresh = pipeline.samples_in(template), replace(template, caches={})
    ratings, caches = {}, {}
    for modality in pipeline.positions_by_modality(samples):
        comparator = pipeline.comparator(modality)
        references = pipeline.references(fresh, modality, comparator, features)
        ratings[modality] = comparator.modality.rate(references)
        caches.update(references.caches())
    return ratings[pipeline.kind.modality_of(pipeline.leading_sample(samples))], replace(template, caches=caches)


def as_reference(pipeline: Pipeline, features: Features) -> Features:
    return pipeline.comparator_of(features.sample).modality.as_reference(features)


def enroll_unguarded(pipeline: Pipeline, samples: Sequence[Features]) -> Template:
    """For measuring error rates only: it enrols other people's samples and copies too."""
    kept = [as_reference(pipeline, features) for features in samples]
    rating, template = rated(pipeline, unrated_template(pipeline, kept), kept)
    references = tuple(
        replace(reference, sketch=pipeline.sketch_of(features), rating=rating)
        for reference, features in zip(template.references, kept, strict=True)
    )
    return replace(template, references=references)


def _turned_alike(pipeline: Pipeline, samples: list[Features], outliers: list[int]) -> list[Features]:
    """With each outlier turned, if that makes it fit the rest. If no samples agree, the first stands for the rest."""
    rest = [features for position, features in enumerate(samples) if position not in outliers] or samples[:1]
    template = enroll_unguarded(pipeline, rest)
    samples = list(samples)
    for position in outliers:
        # A sample that the bundle cannot score against these stays an outlier.
        with contextlib.suppress(SigverifyError):
            samples[position] = pipeline.compare(template, samples[position], DEFAULT_POLICY).probe
    return samples


def enroll(pipeline: Pipeline, samples: Sequence[Sample]) -> Template:
    features = _usable(pipeline, samples)
    _check_distinct(pipeline, features)
    if outliers := outliers_among(pipeline, features):
        if pipeline.kind.name == "signature":
            features = _turned_alike(pipeline, features, outliers)
        _check_consistent(pipeline, features)
    return enroll_unguarded(pipeline, features)
