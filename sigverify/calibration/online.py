"""Fitting pen signatures. Each forgery is tried with every set of channels, and as a web page would record it."""

import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd

from sigverify.bundles.assembly import ONLINE
from sigverify.calibration.calibrator import Method, labelled
from sigverify.calibration.collecting import Draw, Job, Probe, Stored, drawn
from sigverify.calibration.design import Choice, Design, choice_of
from sigverify.calibration.devices import FINGER, FINGER_AS_PEN, PEN, with_other_devices
from sigverify.calibration.fusion import FusionMethod
from sigverify.calibration.trials import GENUINE, RANDOM, RETIMED, SKILLED, TrialTable, concatenated, distinct_probes
from sigverify.core.arrays import Floats
from sigverify.core.policy import DEFAULT_POLICY
from sigverify.datasets.subjects import Subject
from sigverify.metrics import ERRORS_NEEDED, weighted_eers, writer_counts
from sigverify.online.conditions import CHANNEL_SETS, TIME, Kind, traits_of
from sigverify.online.matchers.multi_dtw import DISTANCE_NAMES
from sigverify.online.matchers.residual import Residual
from sigverify.online.preprocessing import Motion, timed_motions
from sigverify.online.reference_quality import OffsetWeights
from sigverify.pipeline.schema import Calibration, MatcherEntry
from sigverify.synthesis.effects import as_web_capture, duration_of, retimed

DRAWS_BY_REFERENCES = {1: 3, 2: 2, 3: 2, 5: 2, 10: 2}
_UPDATED_REFERENCES = 10
_MOST_PROBES = {GENUINE: 12, SKILLED: 20, RETIMED: 10, RANDOM: 5}
# Real forgers are slow. Without some at every pace, hurrying a recording would only ever help.
_RETIMED_SHARE_OF_USUAL = (0.5, 1.4)
_WITH_PRESSURE, _WITH_TILT = "time+pressure", "time+pressure+tilt"


def tilt_gains(rows: pd.DataFrame) -> Floats:
    """For each resampling of the writers, how much tilt lowers the skilled EER with 3 references or more."""
    rows = rows[rows["amount"] >= 3].dropna(subset="fused")
    writers = pd.Index(sorted(rows["writer"][rows["channels"] == _WITH_TILT].unique()))
    if writers.empty:
        return np.zeros(1)

    def eers(channels: str) -> Floats:
        trials = rows[(rows["channels"] == channels) & rows["writer"].isin(writers)]
        genuine, skilled = labelled(trials, GENUINE), labelled(trials, SKILLED)
        return weighted_eers(
            genuine=genuine["fused"].to_numpy(),
            impostor=skilled["fused"].to_numpy(),
            owners=writers.get_indexer([*genuine["writer"], *skilled["writer"]]),
            counts=writer_counts(len(writers), seed=0),
        )

    return np.nan_to_num(eers(_WITH_PRESSURE) - eers(_WITH_TILT))


def _probes(
    motions: Mapping[str, Sequence[Motion]], setting: str, later: bool, as_recorded: bool = True
) -> list[Probe]:
    """Each is named by its place in the draw, so a writer counts for no more probes than one draw has."""
    return [
        Probe(motion, label, str(place), later, as_recorded, setting)
        for label in motions
        for place, motion in enumerate(motions[label])
    ]


class _Enrolment(NamedTuple):
    draw: int
    references: list[Motion]
    genuine: list[Motion]
    later_sitting: bool


def _enrolments(writer: Subject[Motion], rng: np.random.Generator) -> Iterator[_Enrolment]:
    """For each number of references, the first draw is what enrolment would get: the first signatures ever made."""
    for count, draws in DRAWS_BY_REFERENCES.items():
        for draw in range(draws):
            home = writer.sittings[draw % len(writer.sittings)]
            if draw > 0 and count >= _UPDATED_REFERENCES:
                home = writer.genuines  # `update` mixes the sittings, which gives a forger more to match.
            references = list(home[:count]) if draw == 0 else drawn(home, count, rng)
            later = len(home) < len(writer.genuines)
            rest = [motion for motion in writer.genuines if motion not in (home if later else references)]
            if len(references) == count and rest:
                yield _Enrolment(draw, references, rest, later)


def _in_order(motions: Sequence[Motion], count: int, rng: np.random.Generator) -> list[Motion]:
    """Drawn at random, but left in the order of writing, since neighbours stand for the two signatures of a visit."""
    return [motions[position] for position in sorted(drawn(range(len(motions)), count, rng))]


def _retimed(forgeries: Sequence[Motion], references: Sequence[Motion], rng: np.random.Generator) -> list[Motion]:
    usual = np.mean([duration_of(reference.sample) for reference in references])
    shortest, longest = np.log(_RETIMED_SHARE_OF_USUAL)
    shares = np.exp(rng.uniform(shortest, longest, len(forgeries)))
    paces = zip(forgeries, np.sort(shares), strict=True)
    return timed_motions(retimed(forgery.sample, usual * share) for forgery, share in paces)


class OnlineDesign(Design):
    modality = ONLINE
    # Retimed forgeries keep the weights from leaning on slowness alone, and random ones from ignoring shape.
    fusion = FusionMethod(
        shares={GENUINE: 1.0, SKILLED: 0.55, RETIMED: 0.4, RANDOM: 0.3},
        penalty=0.03,
        fitted_on={FINGER_AS_PEN: (PEN,)},
        blended_with={FINGER: PEN},
        shared_from=3,
        # One DTW distance can correct another, as duration corrects those that grow with any change of pace.
        free={name for name in DISTANCE_NAMES if not name.endswith("tilt")},
        # It is one distance against a hundred, which would crowd it out under the same penalty.
        penalties=dict.fromkeys(Residual.distance_names, 0.002),
    )
    method = Method(fits_tail=True)
    blank_model: ClassVar[Mapping[str, Any]] = {
        "visit_bonus": 0.2,
        "settings": OffsetWeights(weakness=0.5, brevity=0.8).model_dump(),
    }
    needs = (
        "Too little data to fit on. The default policy needs 300 skilled forgeries by pen, counting up to 20 for "
        "each writer, and 150 genuine signatures beside the references, in the writers left for fitting."
    )
    random_impostors = 4 * _MOST_PROBES[RANDOM]

    def draws(self, job: Job) -> Iterator[Draw]:
        def timed(stored: Stored) -> Motion | None:
            motion: Motion | None = None if stored.entry.is_scan else job.preprocessed(stored)
            return motion if motion and motion.channels else None

        @functools.cache
        def on_the_web(motion: Motion) -> Motion:
            return next(iter(timed_motions([as_web_capture(motion.sample)])), motion).limited_to(TIME)

        writer, rng = job.subject.map(timed), job.subject.random("fitting")
        if not writer.sittings:
            return
        by_finger = traits_of(writer.genuines[0]).kind in (Kind.FINGER, Kind.MOUSE)
        if not by_finger and not writer.forgeries:
            return  # With no forgeries to weigh them against, these genuine signatures would only skew the balance.
        shared = frozenset.intersection(
            *(traits_of(motion).channels for motion in (*writer.genuines, *writer.forgeries))
        )
        others = list(filter(None, (timed(stored) for (stored,) in job.impostors)))
        for draw, references, genuine, later in _enrolments(writer, rng):
            probes = {
                GENUINE: _in_order(genuine, _MOST_PROBES[GENUINE], rng),
                SKILLED: _in_order(writer.forgeries, _MOST_PROBES[SKILLED], rng),
                RETIMED: _retimed(_in_order(writer.forgeries, _MOST_PROBES[RETIMED], rng), references, rng),
                RANDOM: drawn(others, _MOST_PROBES[RANDOM], rng),
            }
            if by_finger:
                yield Draw(draw, references, _probes(probes, FINGER, later))
                continue
            web = {label: list(map(on_the_web, probes[label])) for label in (GENUINE, SKILLED)}
            offered = _probes(web, PEN, later, as_recorded=False)
            for channels in (channels for channels in CHANNEL_SETS if channels <= shared):
                limited = {label: [motion.limited_to(channels) for motion in probes[label]] for label in probes}
                offered += _probes(limited, PEN if channels else "untimed", later)
            yield Draw(draw, references, offered)
            if draw == 0:  # If the data has no finger forgeries, these stand in, with both sides degraded to match.
                simulated = _probes({SKILLED: web[SKILLED]}, FINGER_AS_PEN, later, as_recorded=False)
                yield Draw(draw, list(map(on_the_web, references)), simulated)

    def extended(self, trials: TrialTable) -> TrialTable:
        """Real finger forgeries replace the simulated ones, if they are enough to vouch for the default rate."""
        rows = trials.rows
        by_finger = rows[rows["setting"] == FINGER]
        if distinct_probes(labelled(by_finger, SKILLED)) * DEFAULT_POLICY.false_accept_rate >= ERRORS_NEEDED:
            kept = rows[rows["setting"] != FINGER_AS_PEN]
        else:
            kept = rows[rows["setting"] != FINGER]
        return concatenated([trials.with_rows(kept), trials.with_rows(by_finger.assign(setting=FINGER_AS_PEN))])

    def choices(self, entries: Sequence[MatcherEntry]) -> dict[str, Choice]:
        return {entry.name: choice_of([entry]) for entry in entries if entry.name != "forgeability"}

    def worth_calibrating(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Tilt also changes with posture and with the pad, so it is used only if it measurably helps."""
        return rows if np.quantile(tilt_gains(rows), 0.025) > 0 else rows[rows["channels"] != _WITH_TILT]

    def completed(self, calibrations: list[Calibration]) -> list[Calibration]:
        usable = [fitted for fitted in calibrations if (fitted.tightens_from or 1) <= DEFAULT_POLICY.false_reject_rate]
        return with_other_devices(usable)

    def suffices(self, calibrations: Sequence[Calibration]) -> bool:
        return {PEN, "untimed"} <= {calibration.setting for calibration in calibrations if calibration.amount == 1}
