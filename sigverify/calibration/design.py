"""How one modality is fitted: which trials are drawn, and how fusion and calibration treat them."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd
from pydantic import JsonValue
from threadpoolctl import threadpool_limits

from sigverify.bundles.assembly import KINDS
from sigverify.bundles.bundle import Bundle
from sigverify.bundles.manifest import Manifest
from sigverify.calibration.calibrator import Method, fit_calibration
from sigverify.calibration.collecting import Draw, Job
from sigverify.calibration.fusion import FusionMethod, fit_fusions, fused_scores, held_out_scores
from sigverify.calibration.trials import TrialTable
from sigverify.core.errors import EvaluationError
from sigverify.datasets.catalog import Catalog, Person
from sigverify.datasets.entries import Entry
from sigverify.pipeline.modality import Match
from sigverify.pipeline.registry import MatcherSource, entry_for
from sigverify.pipeline.schema import FUSED, Calibration, Fusion, MatcherEntry, Model, Tables


class Choice(NamedTuple):
    """What one value of `matcher=` uses."""

    matchers: list[str]
    """Those that are run."""
    distances: list[tuple[str, str]]
    """Those that may have weight, as (matcher, distance name)."""


def choice_of(entries: Sequence[MatcherEntry], run: Sequence[MatcherEntry] = ()) -> Choice:
    """All the distances of `entries`. Those of `run` are computed too, but get no weight."""
    names = list(dict.fromkeys(entry.name for entry in (*run, *entries)))
    return Choice(names, [(entry.name, distance) for entry in entries for distance in entry.distance_names])


class Design:
    modality: ClassVar[str]
    fusion: ClassVar[FusionMethod]
    method: ClassVar[Method]
    needs: ClassVar[str]
    """Tells the user how much data is the least."""
    random_impostors: ClassVar[int]
    """For each writer."""
    mixtures: ClassVar[Mapping[str, Mapping[str, float]]] = {"": {"": 1.0}}
    """For each way of fusing, the prior of each view. A distance named `VIEW.name` counts in that view alone."""
    blank_model: ClassVar[Mapping[str, Any]] = {}
    """The fields of the `Model` that are not fitted."""

    def impostors(self, catalog: Catalog, person: Person, seed: int) -> list[list[Entry]]:
        return [[entry] for entry in catalog.random_impostors(person, self.random_impostors, seed)]

    def draws(self, job: Job) -> Iterator[Draw]:
        raise NotImplementedError

    def further_columns(self, match: Match[Any]) -> dict[str, float]:
        return {}

    def extended(self, trials: TrialTable) -> TrialTable:
        """With the trials that count for a second setting too."""
        return trials

    def prepared(self, rows: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, JsonValue]]:
        """The rows as fusion and calibration need them, and any settings of the modality that were fitted on them."""
        return rows, {}

    def choices(self, entries: Sequence[MatcherEntry]) -> dict[str, Choice]:
        """The matchers that can decide alone. The modality itself uses the first, so that one always runs."""
        return {entry.name: choice_of([entry], entries[:1]) for entry in entries if len(entries) > 1}

    def worth_calibrating(self, rows: pd.DataFrame) -> pd.DataFrame:
        """The rows, now with a column `fused`, without those of any case that the bundle should not use."""
        return rows

    def completed(self, calibrations: list[Calibration]) -> list[Calibration]:
        """With those that follow from the fitted ones."""
        return calibrations

    def suffices(self, calibrations: Sequence[Calibration]) -> bool:
        return bool(calibrations)

    def unfitted(self, sources: Sequence[MatcherSource]) -> Bundle:
        """A bundle that can give distances, but no scores."""
        tables = {FUSED: Tables(matchers=[source.name for source in sources])}
        model = Model(matchers=list(map(entry_for, sources)), tables=tables, **self.blank_model)
        kind = next(kind.name for kind in KINDS.values() if self.modality in kind.modalities)
        return Bundle.of(Manifest(name="unfitted", kind=kind, models={}), {}).with_model(self.modality, model, sources)


def _fitted(design: Design, trials: TrialTable, places: Sequence[int], width: int) -> Iterator[Calibration]:
    """`places` says where the weight of each distance goes, among the `width` weights of a fusion."""
    views = list(dict.fromkeys(view for priors in design.mixtures.values() for view in priors))
    fusions, scores, columns = {}, {}, {}
    for view in views:
        others = tuple(f"{other}." for other in views if other != view)
        columns[view] = [i for i, name in enumerate(trials.distance_names) if not name.startswith(others)]
        in_view = trials.with_columns(columns[view]) if others else trials
        fusions[view] = fit_fusions(in_view, design.fusion)
        scores[view] = (
            held_out_scores(in_view, design.fusion) if design.method.rescales else fused_scores(in_view, fusions[view])
        )

    def placed(view: str, prior: float, calibration: Calibration) -> Fusion:
        fusion = fusions[view][calibration.setting, "+".join(calibration.channels), calibration.amount]
        weights = np.zeros(width)
        weights[np.take(places, columns[view])] = fusion.weights
        return Fusion(weights=weights.tolist(), bias=fusion.bias + math.log10(prior))

    for mixture, priors in design.mixtures.items():
        likelihoods = [math.log(10) * scores[view] + math.log(prior) for view, prior in priors.items()]
        with np.errstate(invalid="ignore"):  # Trials with no fusion are NaN.
            fused = pd.Series(np.logaddexp.reduce(likelihoods) / math.log(10), likelihoods[0].index)
        for calibration in fit_calibration(design.worth_calibrating(trials.rows.assign(fused=fused)), design.method):
            fusion = [placed(view, prior, calibration) for view, prior in priors.items()]
            yield calibration.model_copy(update={"mixture": mixture, "fusion": fusion})


def fit_model(design: Design, trials: TrialTable, sources: Sequence[MatcherSource]) -> Model:
    """`trials` hold the distances of `sources`, for writers whom no trained part of those has seen."""
    if trials.rows.empty:
        raise EvaluationError("too_little_data", design.needs)
    model = design.unfitted(sources).manifest.models[design.modality]
    trials = design.extended(trials)
    rows, settings = design.prepared(trials.rows)
    if model.visit_bonus is not None:
        rows = rows.assign(visit_bonus=model.visit_bonus)
    everything, tables = choice_of(model.matchers), {}
    for name, choice in ({FUSED: everything} | design.choices(model.matchers)).items():
        chosen = trials.with_rows(rows).with_columns(list(map(everything.distances.index, choice.distances)))
        computed = [distance for distance in everything.distances if distance[0] in choice.matchers]
        with threadpool_limits(1):  # On matrices this small, more threads only wait for each other.
            calibrations = list(_fitted(design, chosen, list(map(computed.index, choice.distances)), len(computed)))
        if design.suffices(calibrations := design.completed(calibrations)):
            tables[name] = Tables(matchers=choice.matchers, calibrations=calibrations)
        elif name == FUSED:
            raise EvaluationError("too_little_data", design.needs)
    return model.changed(tables=tables, settings=model.settings | settings)
