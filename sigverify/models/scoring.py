"""Applying a bundle: from distances to a score, and from a policy to thresholds."""

from collections.abc import Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from sigverify.core.arrays import Floats
from sigverify.core.errors import ModelError, PolicyError
from sigverify.core.policy import Policy
from sigverify.core.result import Condition
from sigverify.models.schema import CalibratedDevice, Calibration, Cuts, Fusion, Tables
from sigverify.online.conditions import in_order

Part = TypeVar("Part", Fusion, Calibration)

_CALIBRATED_AS: dict[Condition, CalibratedDevice] = {
    Condition.PEN: "pen",
    Condition.FINGER: "finger",
    Condition.MOUSE: "finger",
    Condition.DEVICE_UNKNOWN: "unknown",
    Condition.UNTIMED: "untimed",
}


class Scorer(NamedTuple):
    """Fusion and calibration for one condition, folded into one linear map."""

    weights: Floats
    bias: float
    accept: float | None
    reject: float | None
    """Both None if the bundle has seen no such pairs."""

    def score(self, distances: Floats) -> float:
        return self.bias - float((self.weights * distances).sum())


def _for_count(parts: Sequence[Part], channels: frozenset[str], references: int) -> Part | None:
    fitting = [part for part in parts if part.channels == in_order(channels) and part.min_references <= references]
    return max(fitting, key=lambda part: part.min_references, default=None)


def _cut_at(cuts: Cuts, rate: float, name: str) -> float:
    rates, scores = zip(*cuts, strict=True)
    if not rates[0] <= rate <= rates[-1]:
        raise PolicyError(
            "unsupported_rate",
            f"The bundle's data supports a {name} from {rates[0]:g} to {rates[-1]:g}, not {rate:g}.",
        )
    return float(np.interp(np.log(rate), np.log(rates), scores))


def richest_channels(tables: Tables) -> frozenset[str]:
    """A bundle fitted on data without some channel cannot use it."""
    return max((frozenset(fusion.channels) for fusion in tables.fusion.fusions), key=len, default=frozenset())


def scorer_for(
    tables: Tables, condition: Condition, channels: frozenset[str], references: int, policy: Policy
) -> Scorer:
    def calibration_as(device: CalibratedDevice | None) -> Calibration | None:
        parts = [part for part in tables.calibrations if part.device == device]
        return _for_count(parts, channels, references)

    own = calibration_as(_CALIBRATED_AS.get(condition))
    fusion, calibration = _for_count(tables.fusion.fusions, channels, references), own or calibration_as("pen")
    if fusion is None or calibration is None or len(fusion.weights) != len(tables.fusion.distance_names):
        raise ModelError("not_calibrated", f"The bundle cannot score the condition {condition}.")
    accept = _cut_at(calibration.accept, policy.false_accept_rate, "false_accept_rate")
    reject = _cut_at(calibration.reject, policy.false_reject_rate, "false_reject_rate")
    # Where the two cuts cross, the stricter governs accept, and the scores between them go to review.
    cuts = (max(accept, reject), min(accept, reject)) if own else (None, None)
    return Scorer(
        calibration.slope * np.array(fusion.weights), calibration.slope * fusion.bias + calibration.offset, *cuts
    )
