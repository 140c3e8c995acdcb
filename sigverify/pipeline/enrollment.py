"""Making a template, and the guards that samples must pass to become references."""

import contextlib
import itertools
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from sigverify.core.capture_warnings import ZIGZAG
from sigverify.core.errors import EnrollmentError, QualityError, SigverifyError, UnusableSampleError
from sigverify.core.policy import DEFAULT_POLICY
from sigverify.core.reference import Origin, Rating, Reference
from sigverify.core.sample import Sample
from sigverify.core.scan import Box
from sigverify.core.template import Template
from sigverify.pipeline.cards import clearly_match
from sigverify.pipeline.modality import Features
from sigverify.pipeline.pipeline import Pipeline
from sigverify.pipeline.reasons import numbered

UNRATED = Rating(0.0, ())


class _Taken(NamedTuple):
    """One signature or piece of writing, and the position of the sample that held it."""

    features: Features
    position: int
    box: Box | None


def _check_count(pipeline: Pipeline, count: int) -> None:
    if not count:
        raise EnrollmentError("no_samples", "Enrolment needs at least one sample. Five are advised.")
    if count > pipeline.kind.most_references:
        raise EnrollmentError("too_many_samples", f"A template holds at most {pipeline.kind.most_references} samples.")


def _usable(pipeline: Pipeline, samples: Sequence[Sample]) -> list[_Taken]:
    _check_count(pipeline, len(samples))
    taken, faults = [], {}
    for position, sample in enumerate(samples):
        try:
            specimens = pipeline.comparator_of(sample).modality.specimens_in(sample)
            taken += [_Taken(pipeline.preprocess(specimen), position, box) for specimen, box in specimens]
        except QualityError as error:
            faults[position] = error
    if faults:
        message = " ".join(f"{numbered([position])}: {error}" for position, error in faults.items())
        raise UnusableSampleError(next(iter(faults.values())).code, message, faults)
    _check_count(pipeline, len(taken))
    return taken


def _check_cards(pipeline: Pipeline, taken: Sequence[_Taken]) -> None:
    """A card may bear an officer's signature too, and nothing on it says which that is."""
    for position, on_card in itertools.groupby(taken, lambda specimen: specimen.position):
        specimens, _, boxes = zip(*on_card, strict=True)
        if len(specimens) == 1:
            continue
        if not clearly_match(pipeline, specimens, [unrated_template(pipeline, [specimen]) for specimen in specimens]):
            places = "; ".join(",".join(map(str, box)) for box in boxes)
            message = (
                f"{numbered([position])} holds {len(boxes)} signatures that do not clearly match, in the boxes "
                f"{places}. Enrol only the customer's."
            )
            raise EnrollmentError("several_signatures", message, [position], boxes)


def _check_distinct(pipeline: Pipeline, taken: Sequence[_Taken]) -> None:
    sketches = [pipeline.sketch_of(specimen.features) for specimen in taken]
    for index, (features, position, _) in enumerate(taken):
        # Each pair is tried both ways round, since a coarse copy hides its original better than the other way.
        replay = pipeline.comparator_of(features.sample).modality.replay
        others = {other: sketch for other, sketch in enumerate(sketches) if other != index}
        if not replay.is_copy(features, others.values()):
            continue
        if ZIGZAG in features.sample.warnings:
            raise EnrollmentError("inconsistent", f"{numbered([position])}: {ZIGZAG} Sign again.", [position])
        original = next((other for other, sketch in others.items() if replay.is_copy(features, [sketch])), None)
        if original is None:
            message = f"{numbered([position])} was made from the others. Write each afresh."
            raise EnrollmentError("replay", message, [position])
        pair = sorted({position, taken[original].position})
        verb = "are" if len(pair) > 1 else "holds"
        raise EnrollmentError("replay", f"{numbered(pair)} {verb} copies of one sample. Write each afresh.", pair)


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


def _check_consistent(pipeline: Pipeline, samples: Sequence[Features], positions: Sequence[int]) -> None:
    if not (outliers := sorted({positions[index] for index in outliers_among(pipeline, samples)})):
        return
    verb = "does" if len(outliers) == 1 else "do"
    alike = f"one {pipeline.kind.name}" if set(outliers) == set(positions) else "the others"
    raise EnrollmentError("inconsistent", f"{numbered(outliers)} {verb} not look like {alike}. Try again.", outliers)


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
    taken = _usable(pipeline, samples)
    _check_distinct(pipeline, taken)
    _check_cards(pipeline, taken)
    features = [specimen.features for specimen in taken]
    if outliers := outliers_among(pipeline, features):
        if pipeline.kind.name == "signature":
            features = _turned_alike(pipeline, features, outliers)
        _check_consistent(pipeline, features, [specimen.position for specimen in taken])
    return enroll_unguarded(pipeline, features)
