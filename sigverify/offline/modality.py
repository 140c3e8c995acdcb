"""Signatures compared as pictures: a scan against scans, or either side a recording that is drawn."""

from collections.abc import Iterable, Mapping
from typing import cast

from sigverify.core.differences import Differences
from sigverify.core.reference import Rating, Reference
from sigverify.core.result import Condition, Reason
from sigverify.core.sample import Sample
from sigverify.core.scan import Cutout, Scan
from sigverify.offline import explanations, orientation, replay
from sigverify.offline.cells import Pair, embedding_of
from sigverify.offline.locating import as_one, likely_on
from sigverify.offline.matchers.cnn import CnnMatcher, State
from sigverify.offline.preprocessing import Ink, ink_of
from sigverify.offline.reference_quality import Guards, OfflineQuality
from sigverify.offline.segmenting import segmenter
from sigverify.offline.widening import as_bold_as, boldness_of, reach_for, widened
from sigverify.pipeline.modality import Embeddings, Enrolled, Match, Modality, Pairing, Specimen
from sigverify.pipeline.reference_quality import rating_of
from sigverify.pipeline.references import References
from sigverify.pipeline.schema import validated
from sigverify.pipeline.scoring import Case, Scoring


def _needs_cleaning(sample: Sample) -> bool:
    return isinstance(sample, Scan) and not isinstance(sample, Cutout)


def _enrolled(references: References[Ink], reach: int = 0) -> Enrolled[Ink]:
    """With the strokes widened by `reach` pixels on each side."""
    key, positions = ",".join(references.ids), range(len(references.ids))
    if any(map(_needs_cleaning, references.samples)):
        key += f"/{segmenter().digest}"
    if reach:
        return references.enrolled(
            f"{key}/{reach}", positions, lambda: [widened(ink, reach) for ink in references.features]
        )
    return references.enrolled(key, positions, lambda: references.features)


def cnn_state(enrolled: Enrolled[Ink]) -> State:
    return cast(State, enrolled.states[0])


class OfflineModality(Modality[Ink]):
    """The CNN is always the first matcher, since the guards and the explanations use it."""

    def __init__(self, matchers: Mapping[str, object], scoring: Scoring, slant: str | None) -> None:
        self._cnn = cast(CnnMatcher, matchers["cnn"])
        self.replay, self.quality = replay, OfflineQuality(self._cnn, validated(Guards, scoring.model.settings))

    def preprocess(self, sample: Sample) -> Ink:
        return ink_of(sample)

    def preprocess_reference(self, sample: Sample) -> Ink:
        return ink_of(as_one(cast(Scan, sample)).crop if _needs_cleaning(sample) else sample)

    def specimens_in(self, sample: Sample) -> list[Specimen]:
        if not _needs_cleaning(sample):
            return [Specimen(sample)]
        return [Specimen(located.crop, located.box) for located in likely_on(cast(Scan, sample))]

    def may_be_copy(self, features: Ink, sketches: Iterable[bytes]) -> bool:
        return replay.may_be_copy(features, sketches)

    def is_outdated(self, reference: Reference) -> bool:
        return _needs_cleaning(reference.sample)

    def as_reference(self, features: Ink) -> Ink:
        return ink_of(features.on_white())

    def rate(self, references: References[Ink]) -> Rating:
        return rating_of(_enrolled(references).consistency, len(references.ids))

    def pair(self, references: References[Ink], probe: Ink) -> Pairing[Ink]:
        """Whichever side is a recording is drawn as boldly as the other."""
        reach = 0 if references.native else reach_for(references.features, boldness_of([probe]))
        condition = Condition.SCAN if self.is_as_rich(references, probe) else Condition.PEN_AGAINST_SCAN
        case = Case(condition, (), len(references.ids), fallback=Condition.SCAN)
        return Pairing(_enrolled(references, reach), as_bold_as(probe, references.features), condition, case)

    def is_as_rich(self, references: References[Ink], probe: Ink) -> bool:
        return references.native and not probe.is_drawn

    def turns_to_try(self, references: References[Ink], match: Match[Ink]) -> list[int]:
        aspects = [grid.aspect for grid in cnn_state(match.pairing.references).references]
        return orientation.turns_to_try(match.pairing.probe, replay.points_in(b"".join(references.sketches)), aspects)

    def _nearest_pair(self, match: Match[Ink]) -> Pair:
        return self._cnn.pair_of(match.pairing.probe, cnn_state(match.pairing.references).references[match.nearest])

    def explain(self, match: Match[Ink]) -> list[Reason]:
        enrolled, probe = match.pairing.references, self._cnn.describe(match.pairing.probe)
        return explanations.explain(cnn_state(enrolled), probe, self._nearest_pair(match), enrolled.consistency.spread)

    def differences(self, match: Match[Ink]) -> Differences:
        enrolled, pair = match.pairing.references, self._nearest_pair(match)
        return Differences(
            enrolled.ids[match.nearest],
            explanations.marked(enrolled.features[match.nearest], pair.reference_costs, enrolled.consistency.spread),
            explanations.marked(match.pairing.probe, pair.costs, enrolled.consistency.spread),
        )

    def template_embeddings(self, references: References[Ink]) -> Embeddings:
        return {"scan": embedding_of(cnn_state(_enrolled(references)).references)}

    def probe_embeddings(self, probe: Ink) -> Embeddings:
        return {"scan": embedding_of([self._cnn.describe(probe)])}
