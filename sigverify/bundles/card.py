"""A bundle's model card: its matchers, data, terms, error rates and limits."""

import re
from collections.abc import Iterator, Sequence

from sigverify.bundles.manifest import Manifest
from sigverify.core.policy import DEFAULT_POLICY
from sigverify.pipeline.schema import FUSED, Model

_TITLES = {"online": "Pen signatures", "offline": "Scanned signatures", "handwriting": "Free handwriting"}
_LIMITS = {
    "online": "It has met no traced or machine-made forgery, and no signature by mouse. An accept whose threshold "
    "rests on simulated forgeries, or on another device's, carries the reason calibration_simulated.",
    "offline": "Its scan matcher cannot tell who put an image there, and has met no cheque, camera or later sitting. "
    "Its first weights were trained on ImageNet, whose own terms are for research.",
    "handwriting": "It weighs the same writer against another who writes naturally. It is not calibrated against "
    "imitators. Genuine writing on another day, or with another pen or pad, matches less well than its data shows.",
}
_LIMITS_IF_SYNTHETIC = {
    "online": "None of its weights, fusion or calibration was fitted on real signatures, so its scores are likelihood "
    "ratios for synthetic people only. Real signatures guided its design and set the guards' constants. A third of the "
    "scored writers set one safety margin of {margin:g}, by which both thresholds move outward. It compares position "
    "and time only, and its accepts carry the reason calibration_simulated.",
    "offline": "Its scan matcher was trained and calibrated on drawn synthetic signatures. A third of the scored "
    "writers set its enrolment guard, and one safety margin of {margin:g}.",
}


def limits_of(manifest: Manifest) -> Iterator[str]:
    yield "Error rates are per visit. Other people, scripts and devices give other rates, so measure on your own."
    layers = [layer for model in manifest.models.values() for layer in model.tables[FUSED].adjustments]
    if adjustments := [adjustment for layer in layers for adjustment in layer]:
        rate = DEFAULT_POLICY.false_accept_rate
        settings = {adjustment.setting for adjustment in adjustments if (adjustment.loosens_from or 1) <= rate}
        yield (
            "Its scores and thresholds were calibrated on further data, which is listed with the rest. "
            + (f"That data set the default accept threshold for: {', '.join(sorted(settings))}. " if settings else "")
            + "The limits below are those of the bundle that it was calibrated from."
        )
    for modality, model in manifest.models.items():
        if modality in _LIMITS:
            yield _LIMITS[modality]
        if model.safety_margin is not None and modality in _LIMITS_IF_SYNTHETIC:
            yield _LIMITS_IF_SYNTHETIC[modality].format(margin=model.safety_margin)
    if not manifest.all_error_rates:
        yield "No error rates were measured for it."


def _text(name: str) -> str:
    """Names and terms come from users, and must not become markup."""
    return re.sub(r"([\\`*_\[\]<>|&#])", r"\\\1", " ".join(name.split()))


def _table(columns: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(map(_text, row))} |" for row in (columns, ["---"] * len(columns), *rows))


def _summary(modality: str, model: Model) -> str:
    text = f"{_TITLES.get(modality, modality)}: the matchers are {', '.join(entry.name for entry in model.matchers)}."
    if training := model.training:
        steps = f" for {training.steps} steps" if training.steps else ""
        text += (
            f" Each network was trained from {training.started_from or 'nothing'}{steps}, with seed {training.seed}."
        )
    return _text(text)


def card_of(bundle_id: str, manifest: Manifest) -> str:
    data = [[corpus.name, str(len(corpus.writers)), corpus.source, corpus.terms] for corpus in manifest.all_data]
    parts = [
        f"# Model card: {_text(bundle_id)}",
        *(_summary(modality, model) for modality, model in manifest.models.items()),
        "## Data and terms",
        _table(["Corpus", "Writers", "Source", "Terms"], data),
    ]
    if error_rates := manifest.all_error_rates:
        measures = list(dict.fromkeys(measure for rates in error_rates.values() for measure in rates))
        rows = [
            [name, *(f"{rates[measure]:.2f}" if measure in rates else "" for measure in measures)]
            for name, rates in error_rates.items()
        ]
        parts += [
            "## Error rates",
            "In percent, on writers that the weights, fusion and calibration were not fitted on. Where this bundle "
            "has seen those writers, the figures are from bundles made in the same way without them.",
            _table(["Corpus and protocol", *(name.replace("_", " ").replace("eer", "EER") for name in measures)], rows),
        ]
    parts += ["## Limits", "\n".join(f"- {limit}" for limit in limits_of(manifest))]
    return "\n\n".join(parts) + "\n"
