"""From batches of distances to a bundle."""

from collections.abc import Mapping, Sequence

from sigverify.core.errors import EvaluationError, ModelError
from sigverify.core.policy import Policy
from sigverify.core.result import Condition
from sigverify.fitting.calibration import Scored, fit_calibrations
from sigverify.fitting.fusion import fit_fusions, fused, fusion_key
from sigverify.fitting.tilt import tilt_helps
from sigverify.fitting.trials import Batch
from sigverify.models.bundle import Bundle
from sigverify.models.schema import Fusion, FusionFile, Manifest, TrainingCorpus
from sigverify.models.scoring import scorer_for
from sigverify.online.conditions import SHAPE, TILT, TIME, in_order
from sigverify.verifier.panel import PenMatcher

_INNER_FOLDS = 4


def held_out_scores(batches: Sequence[Batch]) -> list[Scored]:
    """Scores of writers that the weights were fitted on would be too good to set thresholds by."""
    fold_of = {writer: i % _INNER_FOLDS for i, writer in enumerate(sorted({batch.writer for batch in batches}))}
    scored = []
    for fold in range(_INNER_FOLDS):
        fusions = fit_fusions([batch for batch in batches if fold_of[batch.writer] != fold])
        held_out = (batch for batch in batches if fold_of[batch.writer] == fold and fusion_key(batch) in fusions)
        scored += [Scored(batch, fused(fusions, batch)) for batch in held_out]
    return scored


def _check_usable(bundle: Bundle) -> None:
    try:
        for condition, channels in ((Condition.PEN, TIME), (Condition.UNTIMED, SHAPE)):
            scorer_for(bundle, condition, channels, 1, Policy())
    except ModelError:
        raise EvaluationError(
            "too_little_data",
            "Too little data to fit on. The default policy needs 300 skilled forgeries by pen, counting up to 20 for "
            "each writer, and 150 genuine signatures beside the references, in the writers left for fitting.",
        ) from None


def fit_bundle(
    name: str,
    matcher: PenMatcher,
    batches: Sequence[Batch],
    corpora: Sequence[TrainingCorpus],
    error_rates: Mapping[str, dict[str, float]] | None = None,
) -> Bundle:
    """`corpora` describe where the batches came from. The manifest keeps only the writers that were used."""
    scored = held_out_scores(batches)
    if not tilt_helps(scored):
        scored = [each for each in scored if each.batch.channels != TILT]
    calibrations = fit_calibrations(scored)
    calibrated = {each.channels for each in calibrations if each.min_references == 1}
    fusions = [
        Fusion(
            channels=in_order(channels),  # type: ignore[arg-type]
            min_references=references,
            weights=weights.round(5).tolist(),
            bias=round(bias, 5),
        )
        for (channels, references), (weights, bias) in fit_fusions(batches).items()
        if in_order(channels) in calibrated
    ]
    used = {batch.writer for batch in batches}
    seen = [
        each.model_copy(update={"writers": [w for w in each.writers if f"{each.name}/{w}" in used]}) for each in corpora
    ]
    manifest = Manifest(
        name=name,
        matcher=matcher.id,
        training_data=[corpus for corpus in seen if corpus.writers],
        error_rates=dict(error_rates or {}),
        calibrations=calibrations,
    )
    bundle = Bundle.of(manifest, FusionFile(distance_names=list(matcher.distance_names), fusions=fusions))
    _check_usable(bundle)
    return bundle
