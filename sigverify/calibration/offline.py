"""Fitting scanned signatures, and recordings against scans where the same people gave both."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from typing import cast

import numpy as np
import pandas as pd
from pydantic import JsonValue
from scipy.sparse.csgraph import minimum_spanning_tree

from sigverify.bundles.assembly import OFFLINE, ONLINE
from sigverify.bundles.bundle import Bundle
from sigverify.calibration.calibrator import Method, labelled
from sigverify.calibration.collecting import Draw, Job, Probe, Stored
from sigverify.calibration.design import Design
from sigverify.calibration.fusion import FusionMethod
from sigverify.calibration.online import OnlineDesign
from sigverify.calibration.trials import GENUINE, RANDOM, SKILLED
from sigverify.core.errors import EvaluationError, QualityError
from sigverify.core.scan import Cutout, Scan
from sigverify.offline.modality import cnn_state
from sigverify.offline.preprocessing import Ink
from sigverify.offline.reference_quality import Guards, mean_turning
from sigverify.pipeline.modality import Features, Match
from sigverify.pipeline.registry import MatcherSource
from sigverify.pipeline.schema import Calibration
from sigverify.synthesis.scanning import with_other_tools

_REFERENCE_COUNTS = (1, 1, 1, 2, 2, 3, 3, 5, 5, 10)
_MOST_GENUINES, _MOST_FORGERIES = 12, 20
_SHARE_OF_SETS_ENROLLED = 0.995
_PLAIN_TURNING = 130.0
"""In radians. A signature that turns less is simple."""
_RISE_FOR_NEW_KINDS = {1: 0.3, 3: 0.2, 5: 0.0}
"""Of the accept threshold, by the number of references. The worst corpus needs this when it is left out whole."""


def _spread_out(samples: Sequence[Stored], most: int) -> list[Stored]:
    """The last genuine signatures are the least like the first, and neighbouring forgeries are by one forger."""
    scans = [stored for stored in samples if stored.entry.is_scan]
    return [scans[i] for i in np.linspace(0, len(scans) - 1, min(most, len(scans))).round().astype(int)]


def _by_act(job: Job, samples: Sequence[Stored]) -> list[tuple[str, Features]]:
    """The usable ones, each with its file's stem. A scan shares that with a recording of the same act of signing."""
    usable = ((stored.entry.name, job.preprocessed(stored)) for stored in samples)
    return [(PurePosixPath(name).stem.lower(), features) for name, features in usable if features]


def _in_other_pens(job: Job, scans: Sequence[tuple[str, Features]]) -> dict[Features, Features]:
    """Every second one. A corpus's writers each keep to one pen and scanner, which must not pass for a match."""
    rng, varied = job.subject.random("other pens"), {}
    for _, ink in scans[::2]:
        with contextlib.suppress(QualityError):
            scan = with_other_tools(cast(Scan, ink.sample), rng)
            varied[ink] = job.pipeline.preprocess(Cutout(scan.pixels))
    return varied


def fit_guards(rows: pd.DataFrame) -> Guards:
    sets = labelled(rows, GENUINE).drop_duplicates(["writer", "draw"])
    if (sets := sets[sets["amount"].isin([3, 5])]).empty:
        raise EvaluationError("too_little_data", "Calibrating for scans needs writers with four genuine signatures.")
    usual_spread = sets["spread"].median()
    longest_link = max(sets["longest_link"].quantile(_SHARE_OF_SETS_ENROLLED), 1.2 * usual_spread)
    return Guards(
        usual_spread=round(usual_spread, 4), longest_link=round(longest_link, 4), plain_turning=_PLAIN_TURNING
    )


def _for_new_kinds(calibration: Calibration) -> Calibration:
    """Few references say little of how a writer varies, so the network goes by the kinds of signature that it knows."""
    rise = float(np.interp(calibration.amount, list(_RISE_FOR_NEW_KINDS), list(_RISE_FOR_NEW_KINDS.values())))
    accept = [(rate, round(threshold + rise, 6)) for rate, threshold in calibration.accept or ()]
    return calibration.model_copy(update={"accept": accept or None})


class OfflineDesign(Design):
    modality = OFFLINE
    fusion = FusionMethod(
        {GENUINE: 1.0, SKILLED: 0.9, RANDOM: 0.1},
        0.003,
        balanced_by=("corpus", "writer"),
        fitted_on={"pen_against_scan": ("scan", "pen_against_scan")},
    )
    method = Method(rescales=False, worst_group="holds", fits_tail=True)
    needs = "Calibrating for scans needs about 300 skilled forgeries."
    random_impostors = 3

    def unfitted(self, sources: Sequence[MatcherSource]) -> Bundle:
        """It has a pen matcher too, since the references can be recordings."""
        pen = OnlineDesign().unfitted([MatcherSource("dtw")])
        return super().unfitted(sources).with_model(ONLINE, pen.manifest.models[ONLINE])

    def draws(self, job: Job) -> Iterator[Draw]:
        writer, rng, number = job.subject, job.subject.random("comparing scans"), 0
        scans = _by_act(job, _spread_out(writer.genuines, _MOST_GENUINES))
        recordings = _by_act(job, [stored for stored in writer.genuines if not stored.entry.is_scan][:_MOST_GENUINES])
        impostors = {
            SKILLED: _by_act(job, _spread_out(writer.forgeries, _MOST_FORGERIES)),
            RANDOM: _by_act(job, [stored for (stored,) in job.impostors if stored.entry.is_scan]),
        }
        varied = _in_other_pens(job, scans) | _in_other_pens(job, impostors[SKILLED])
        # Recordings are references only if the names tell which scans show the same act, and so must be left out.
        for pool in (scans, recordings) if dict(scans).keys() & dict(recordings).keys() else (scans,):
            for count in (count for count in _REFERENCE_COUNTS if count <= len(pool)):
                # Neighbours, since an enrolment's signatures are made one after another.
                first, number = int(rng.integers(len(pool) - count + 1)), number + 1
                chosen = pool[first : first + count]
                genuine = [
                    scan for scan in scans if scan not in chosen and (pool is scans or scan[0] not in dict(chosen))
                ]
                probes = [
                    Probe(features, label, str(place))
                    for label, samples in ({GENUINE: genuine} | impostors).items()
                    for place, (_, features) in enumerate(samples)
                ]
                probes += [
                    probe._replace(features=varied[probe.features], as_recorded=False)
                    for probe in probes
                    if probe.features in varied
                ]
                yield Draw(number, [features for _, features in chosen], probes)

    def further_columns(self, match: Match[Ink]) -> dict[str, float]:
        references = match.pairing.references
        return {
            "spread": references.consistency.spread,
            "turning": mean_turning(references.features),
            "longest_link": float(minimum_spanning_tree(cnn_state(references).distances).max()),
        }

    def prepared(self, rows: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, JsonValue]]:
        guards = fit_guards(rows)
        complexities = (rows["turning"] / _PLAIN_TURNING).clip(upper=1)
        consistencies = map(guards.consistency, rows["amount"], rows["spread"], complexities)
        offsets = [consistency.threshold_offset for consistency in consistencies]
        return rows.assign(threshold_offset=offsets, group=rows["corpus"]), guards.model_dump()

    def completed(self, calibrations: list[Calibration]) -> list[Calibration]:
        return list(map(_for_new_kinds, calibrations))

    def suffices(self, calibrations: Sequence[Calibration]) -> bool:
        return any((calibration.setting, calibration.amount) == ("scan", 1) for calibration in calibrations)
