"""Thresholds for the devices that have no trials of their own, from those of pens and fingers."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from sigverify.pipeline.schema import Calibration, Curve
from sigverify.pipeline.scoring import threshold_at

PEN, FINGER = "pen", "finger"
FINGER_AS_PEN = "finger_as_pen"
"""Finger signatures, fused with the pen's weights. No bundle holds this setting, but others take thresholds from it."""
_SIMULATION_MARGIN = 0.1  # In log10 units, where no real finger forgery was measured.


def _rescaled(curve: Curve | None, source: Calibration, target: Calibration) -> Curve:
    """The scores that `target` gives where `source` gives these. Both must have the same weights."""
    ratio = target.slope / source.slope
    return [(rate, target.offset + ratio * (threshold - source.offset)) for rate, threshold in curve or ()]


def _extreme(pick: np.ufunc, curves: Sequence[Curve | None], margin: float = 0.0) -> Curve:
    """At each rate that all the curves support, their highest or lowest threshold."""
    given = list(filter(None, curves))
    return [
        (rate, round(float(pick.reduce([threshold_at(curve, rate) for curve in given])) + margin, 6))
        for rate, _ in min(given, key=len)
    ]


def _down_to_rates_of(finger: Calibration, pen: Calibration) -> Calibration:
    """Fewer fingers were forged than pens, yet a policy must serve both.

    Below its own data, the accept threshold rises as the pen's does, or by one for a tenth of the rate if that is more.
    """
    assert finger.accept
    assert pen.accept
    least_rate, highest = finger.accept[0]
    lower = [
        (rate, round(highest + max(threshold - threshold_at(pen.accept, least_rate), math.log10(least_rate / rate)), 6))
        for rate, threshold in pen.accept
        if rate < least_rate
    ]
    accept = [*lower, *finger.accept]
    return finger.model_copy(update={"accept": accept, "loosens_from": accept[0][0]})


def _as_setting(base: Calibration, setting: str, accept: Curve, reject: Curve, **flags: bool) -> Calibration:
    changes = {"accept": accept, "reject": reject, "loosens_from": accept[0][0], "tightens_from": reject[0][0]}
    return base.model_copy(update={"setting": setting} | changes | flags)


def _simulated_finger(as_pen: Calibration, pen: Calibration) -> Calibration:
    """Stricter than the pen's threshold both as a likelihood ratio and as a distance."""
    accept = _extreme(np.maximum, [as_pen.accept, pen.accept, _rescaled(pen.accept, pen, as_pen)], _SIMULATION_MARGIN)
    return _as_setting(as_pen, FINGER, accept, as_pen.reject or [], simulated=True)


def _for_one_amount(calibrations: Sequence[Calibration]) -> Iterator[Calibration]:
    if not (pens := [calibration for calibration in calibrations if calibration.setting == PEN]):
        return
    pen = pens[0]  # It has time alone, as fingers do.
    by_setting = {
        calibration.setting: _down_to_rates_of(calibration, pen)
        for calibration in calibrations
        if calibration.setting in (FINGER, FINGER_AS_PEN)
    }
    finger, as_pen = by_setting.get(FINGER), by_setting.get(FINGER_AS_PEN)
    is_simulated = finger is None
    accepts, rejects = [_extreme(np.maximum, [pen.accept], _SIMULATION_MARGIN if is_simulated else 0)], [pen.reject]
    if as_pen is not None:
        if finger is None:
            finger = as_pen = _simulated_finger(as_pen, pen)
        accepts.append(_rescaled(as_pen.accept, as_pen, pen))
        rejects.append(_rescaled(as_pen.reject, as_pen, pen))
    if finger is not None:
        yield finger
        yield finger.model_copy(update={"setting": "mouse", "simulated": True})
        accepts.append(finger.accept or [])
    # An unknown device may be either, so its thresholds must hold for both.
    strictest, gentlest = _extreme(np.maximum, accepts), _extreme(np.minimum, rejects)
    for calibration in pens:
        yield _as_setting(calibration, "device_unknown", strictest, gentlest)
        yield _as_setting(
            calibration, "device_mismatch", strictest, gentlest, simulated=is_simulated, only_if_named=True
        )


def with_other_devices(fitted: Sequence[Calibration]) -> list[Calibration]:
    calibrations = [calibration for calibration in fitted if calibration.setting not in (FINGER, FINGER_AS_PEN)]
    for amount in sorted({calibration.amount for calibration in fitted}):
        calibrations += _for_one_amount([calibration for calibration in fitted if calibration.amount == amount])
    return calibrations
