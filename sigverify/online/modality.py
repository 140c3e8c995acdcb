"""Pen signatures, compared by the pen's movement."""

from collections.abc import Mapping, Sequence
from typing import cast

from sigverify.core.differences import Differences
from sigverify.core.policy import Policy
from sigverify.core.reference import SKETCH_BYTES, Rating, Reference
from sigverify.core.result import Reason
from sigverify.core.sample import Sample
from sigverify.core.trajectory import Trajectory
from sigverify.online import explanations, orientation, replay
from sigverify.online.conditions import (
    SHAPE,
    TILT,
    TIME,
    Selection,
    Traits,
    in_order,
    likeliest_selection,
    select,
    traits_of,
)
from sigverify.online.embeddings import embedding_of
from sigverify.online.matchers.siamese import Siamese
from sigverify.online.preprocessing import Motion, prepare
from sigverify.online.reference_quality import OffsetWeights, OnlineQuality
from sigverify.pipeline.modality import Embeddings, Enrolled, Match, Modality, Pairing
from sigverify.pipeline.reasons import numbered
from sigverify.pipeline.reference_quality import rating_of
from sigverify.pipeline.references import References
from sigverify.pipeline.schema import validated
from sigverify.pipeline.scoring import Case, Scorer, Scoring

_NO_PRESSURE = Reason("pressure_missing", "This recording has no pen pressure, so pressure was not compared.")
_LIFTS_ESTIMATED = Reason("lifts_estimated", "A recording does not time its pen lifts, so they were estimated.")
_NO_TIMING = Reason("no_timing", "The recordings have no timing, so a signature gets review at best.")


def _enrolled(references: References[Motion], selection: Selection) -> Enrolled[Motion]:
    if selection not in references.workspace:
        motions = {references.ids[position]: references.features[position] for position in selection.positions}
        names = ",".join(f"{name}~" if motion.lifts_estimated else name for name, motion in motions.items())
        references.workspace[selection] = references.enrolled(
            f"{'+'.join(in_order(selection.channels))}/{names}",
            selection.positions,
            lambda: [motion.limited_to(selection.channels) for motion in motions.values()],
        )
    return cast("Enrolled[Motion]", references.workspace[selection])


def _capture_warnings(samples: Sequence[Sample]) -> list[Reason]:
    """Each warning once, naming the samples that have it."""
    positions: dict[Reason, list[int]] = {}
    for position, sample in enumerate(samples):
        for warning in sample.warnings:
            positions.setdefault(warning, []).append(position)
    return [Reason(warning.code, f"{numbered(positions[warning])}: {warning.message}") for warning in positions]


class OnlineModality(Modality[Motion]):
    admission_margin = 0.1  # Movement drifts from one sitting to the next, and the template must keep up.

    def __init__(self, matchers: Mapping[str, object], scoring: Scoring, slant: str | None) -> None:
        self.replay, self.quality = replay, OnlineQuality(validated(OffsetWeights, scoring.model.settings))
        self._siamese = cast(Siamese | None, matchers.get("siamese"))
        # A bundle that was fitted on data without some channel cannot use that channel.
        calibrated = (frozenset[str](calibration.channels) for calibration in scoring.tables.calibrations)
        self.usable_channels = max(calibrated, key=len, default=TILT)

    def _traits(self, references: References[Motion]) -> tuple[Traits, ...]:
        if "traits" not in references.workspace:
            references.workspace["traits"] = [traits_of(motion, self.usable_channels) for motion in references.features]
        return tuple(references.workspace["traits"])

    def preprocess(self, sample: Sample) -> Motion:
        return prepare(cast(Trajectory, sample))

    def is_outdated(self, reference: Reference) -> bool:
        return len(reference.sketch) <= SKETCH_BYTES and cast(Trajectory, reference.sample).t is not None

    def rate(self, references: References[Motion]) -> Rating:
        selection = likeliest_selection(self._traits(references))
        consistency = _enrolled(references, selection).consistency
        rating = rating_of(consistency, len(selection.positions), scale=1 if selection.channels else 0.5)
        warnings = rating.warnings if selection.channels else (*rating.warnings, _NO_TIMING)
        return Rating(rating.strength, (*warnings, *_capture_warnings(references.samples)))

    def pair(self, references: References[Motion], probe: Motion) -> Pairing[Motion]:
        selection = select(self._traits(references), traits_of(probe, self.usable_channels))
        case = Case(selection.setting, in_order(selection.channels), len(selection.positions), fallback="pen")
        unclaimed = None
        if selection.pressure_withheld and "pressure" in probe.channels:
            # Saying "finger" or "mouse" has set aside a pressure that could have been compared.
            unclaimed = prepare(probe.sample.replace(device="pen"))
        return Pairing(
            references=_enrolled(references, selection),
            probe=probe.limited_to(selection.channels),
            condition=selection.condition,
            case=case,
            weaker_kind=selection.weaker_kind,
            secondary_kind=selection.secondary_kind,
            no_looser_than=case._replace(setting=selection.enrolled_on) if selection.enrolled_on else None,
            withheld=_NO_PRESSURE if selection.pressure_withheld else None,
            unclaimed=unclaimed,
        )

    def is_as_rich(self, references: References[Motion], probe: Motion) -> bool:
        kind, channels = traits_of(probe, self.usable_channels)
        return any(traits.kind is kind and traits.channels <= channels for traits in self._traits(references))

    def circumstances(self, match: Match[Motion], scorer: Scorer, policy: Policy) -> list[Reason]:
        motions = match.pairing.probe, *match.pairing.references.features
        return [_LIFTS_ESTIMATED] if any(motion.lifts_estimated for motion in motions) else []

    def turns_to_try(self, references: References[Motion], match: Match[Motion]) -> list[int]:
        return orientation.turns_to_try(match.pairing.references.features[-1], match.pairing.probe)

    def explain(self, match: Match[Motion]) -> list[Reason]:
        enrolled = match.pairing.references
        return explanations.explain(enrolled.features, match.nearest, enrolled.consistency.spread, match.pairing.probe)

    def differences(self, match: Match[Motion]) -> Differences:
        enrolled, probe = match.pairing.references, match.pairing.probe
        paths = explanations.marked_paths(enrolled.features[match.nearest], enrolled.consistency.spread, probe)
        return Differences(enrolled.ids[match.nearest], *paths)

    def template_embeddings(self, references: References[Motion]) -> Embeddings:
        if timed := [motion for motion in references.features if motion.channels]:
            return {
                "timed": embedding_of(self._siamese, timed, TIME),
                "shape": embedding_of(self._siamese, timed, SHAPE),
            }
        return {"untimed": embedding_of(self._siamese, references.features, SHAPE)}

    def probe_embeddings(self, probe: Motion) -> Embeddings:
        shape = embedding_of(self._siamese, [probe], SHAPE)
        if probe.channels:
            return {"untimed": shape, "timed": embedding_of(self._siamese, [probe], TIME)}
        return {"untimed": shape, "shape": shape}
