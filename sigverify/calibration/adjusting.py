"""`sigverify calibrate`: fitting a bundle's scores and thresholds to a user's own data, as far as that data allows."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import pandas as pd

from sigverify.bundles.bundle import Bundle
from sigverify.calibration.as_recorded import AsRecordedDesign
from sigverify.calibration.calibrator import Method, adjustable_rates, fit_calibration
from sigverify.calibration.collecting import collect_trials, job_for
from sigverify.calibration.findings import Finding, findings_in
from sigverify.calibration.handwriting import HandwritingDesign
from sigverify.calibration.trials import GENUINE, TrialTable, channels_in
from sigverify.core.errors import EvaluationError, ModelError
from sigverify.core.policy import DEFAULT_POLICY
from sigverify.datasets.catalog import Catalog
from sigverify.datasets.folds import FOLDS
from sigverify.datasets.provenance import described, merged, seen_among
from sigverify.jobs.progress import Progress, silently
from sigverify.jobs.workers import Workers
from sigverify.pipeline.schema import FUSED, Calibration, Model
from sigverify.pipeline.scoring import Case, Scoring

_CONFIDENCE = 0.9  # A pilot has few writers, and a rate that holds for them must hold for the next.
Scored = dict[str, pd.DataFrame]
"""For each choice of matchers, the rows of a trial table with the bundle's score as `fused`."""


class Calibrated(NamedTuple):
    bundle: Bundle
    by_fold: dict[int, Bundle]
    """Each is calibrated without that fold's writers."""
    findings: list[Finding]


def _scored_rows(trials: TrialTable, scoring: Scoring) -> Iterator[pd.DataFrame]:
    """A trial that these matchers cannot score is left out. Its `amount` becomes the one that was calibrated."""
    owners = [entry.name for entry in scoring.model.matchers for _ in entry.distance_names]
    trials = trials.with_columns([column for column, name in enumerate(owners) if name in scoring.tables.matchers])
    for mixture in dict.fromkeys(calibration.mixture for calibration in scoring.tables.calibrations):
        for (setting, channels, fallback), rows in trials.rows.groupby(["setting", "channels", "fallback"]):
            case = Case(setting, channels_in(channels), 0, fallback, mixture)
            try:
                scorers = list(scoring.scorers(case, rows["amount"].to_numpy(), DEFAULT_POLICY))
            except ModelError:
                continue
            for chosen, scorer in scorers:
                bonus = scoring.model.visit_bonus
                yield rows[chosen].assign(
                    fused=scorer.score(trials.distances_of(rows[chosen]).astype(float)),
                    amount=scorer.amount,
                    mixture=mixture,
                    threshold_offset=scorer.gain * rows["threshold_offset"],
                    **({} if bonus is None else {"visit_bonus": scorer.gain * bonus}),
                )


def fit_adjustments(rows: pd.DataFrame, method: Method, without_fold: int | None = None) -> list[Calibration]:
    """A fit without one fold may move the thresholds as far as the fit on all may, so that it tests that move."""
    adjustments = []
    for mixture, group in rows.groupby("mixture"):
        fitted = fit_calibration(group[group["fold"] != without_fold], method)
        limits = {
            (setting, channels_in(channels), amount): adjustable_rates(trials, method)._asdict()
            for (setting, channels, amount), trials in group.groupby(["setting", "channels", "amount"])
        }
        for adjustment in fitted:
            changes = limits[adjustment.setting, adjustment.channels, adjustment.amount] | {"mixture": mixture}
            adjustments.append(adjustment.model_copy(update=changes))
    return adjustments


def _adjusted(model: Model, scored: Scored, method: Method, catalog: Catalog, without_fold: int | None) -> Model:
    tables = dict(model.tables)
    for choice, rows in scored.items():
        layers = [*tables[choice].adjustments, fit_adjustments(rows, method, without_fold)]
        tables[choice] = tables[choice].model_copy(update={"adjustments": layers})
    writers = set(scored[FUSED]["writer"][scored[FUSED]["fold"] != without_fold])
    return model.changed(tables=tables, data=merged(model.data, described(catalog.corpora, writers)), error_rates={})


def _scored(start: Bundle, trials: Mapping[str, TrialTable]) -> dict[str, Scored]:
    by_modality: dict[str, Scored] = {}
    for modality, table in trials.items():
        model = start.manifest.models[modality]
        parts = {choice: list(_scored_rows(table, Scoring(model, choice))) for choice in model.tables}
        if parts[FUSED]:
            by_modality[modality] = {
                choice: pd.concat(rows, ignore_index=True) for choice, rows in parts.items() if rows
            }
    return by_modality


def calibrate(
    catalog: Catalog,
    start: Bundle,
    name: str,
    *,
    references: int = 5,
    seed: int = 0,
    workers: Workers | None = None,
    progress: Progress = silently,
) -> Calibrated:
    """It keeps the networks and the fusion. `references` only picks what the findings are about."""
    if seen := len(seen_among(start.manifest.all_data, catalog.people)):
        raise EvaluationError(
            "seen_writers",
            f"{start.manifest.name} was fitted on {seen} of these writers, so thresholds fitted on them would "
            "be wrong. Start from a --bundle that has not seen them, or run sigverify train --folds.",
        )
    design = AsRecordedDesign() if start.manifest.kind == "signature" else HandwritingDesign()
    method = Method(impostor=design.method.impostor, confidence=_CONFIDENCE, adjusts=True)
    jobs = (job_for(design, start, catalog, person, seed) for person in catalog.people)
    scored = _scored(start, collect_trials(jobs, len(catalog.people), workers or Workers(), progress))
    if not any((choices[FUSED]["label"] == GENUINE).any() for choices in scored.values()):
        raise EvaluationError("too_little_data", "No writer has two usable genuine samples.")

    def fitted(bundle_name: str, without_fold: int | None = None) -> Bundle:
        bundle = start.renamed(bundle_name)
        for modality, choices in scored.items():
            model = _adjusted(start.manifest.models[modality], choices, method, catalog, without_fold)
            bundle = bundle.with_model(modality, model)
        return bundle

    by_fold = {fold: fitted(f"{name}-fold{fold}", fold) for fold in progress(range(FOLDS), "Fitting", FOLDS)}
    findings = [
        finding
        for modality, choices in scored.items()
        for finding in findings_in(choices[FUSED], start.manifest.models[modality], method, references)
    ]
    return Calibrated(fitted(name), by_fold, findings)
