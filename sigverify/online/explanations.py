"""Saying, in a teller's words, how a sample differs from the references. None of this affects the score."""

import math
from collections.abc import Sequence

import numpy as np

from sigverify.core.arrays import Bools, Floats32, Ints
from sigverify.core.differences import MarkedPath
from sigverify.core.result import Reason
from sigverify.dtw.compiling import inlined, kernel
from sigverify.online.preprocessing import Motion
from sigverify.online.resampling import CONTACT, TILT_X, TILT_Y
from sigverify.online.stroke_order import order_differs
from sigverify.online.time_functions import PATH_CHANNELS, align, time_functions, unturned_channels
from sigverify.online.time_maps import rough_angle

_PACE_RATIO = 1.25
_TILT_DEGREES = 15
_LEAST_SPREAD = 1.4
_UNUSUAL_COST = 3.0  # In spreads. A step between two genuine signatures costs about 1.7.
_SHARE_OF_WORST = 0.4
_NEARLY_ALL = 0.8
_SMOOTHING_REACH = 8
_NOTABLE_SHARE = 0.3
_THIRDS = ("first", "middle", "last")

_ORDER = Reason("stroke_order", "The strokes were written in another order.")
_THROUGHOUT = Reason("differs_throughout", "The movement differs from start to finish.")
_TILT = Reason("pen_angle", "The pen was held at another angle.")
_IN_THIRD = [Reason(f"differs_in_{third}_third", f"The movement differs in the {third} third.") for third in _THIRDS]


@inlined
def _marks(reference: Floats32, probe: Floats32, pairs: Ints, limit: float) -> tuple[Bools, Bools]:
    sums = np.empty(len(pairs) + 1)
    sums[0] = 0.0
    for k in range(len(pairs)):
        sums[k + 1] = sums[k]
        for c in range(PATH_CHANNELS):
            sums[k + 1] += abs(reference[pairs[k, 0], c] - probe[pairs[k, 1], c])
    reference_marks, probe_marks = np.empty(len(reference), np.bool_), np.empty(len(probe), np.bool_)
    costs, worst, over = np.empty(len(pairs)), 0.0, 0
    for k in range(len(pairs)):
        low, high = max(k - _SMOOTHING_REACH, 0), min(k + _SMOOTHING_REACH + 1, len(pairs))
        costs[k] = (sums[high] - sums[low]) / (high - low)
        worst, over = max(worst, costs[k]), over + (costs[k] > limit)
    # One very different part shifts the scale of every channel, and so raises the cost elsewhere too.
    if over < _NEARLY_ALL * len(pairs):
        limit = max(limit, _SHARE_OF_WORST * worst)
    for k in range(len(pairs)):
        reference_marks[pairs[k, 0]] = probe_marks[pairs[k, 1]] = costs[k] > limit
    return reference_marks, probe_marks


@kernel
def _compared(
    reference: Floats32, reference_channels: Floats32, probe: Floats32, unturned: Floats32, limit: float
) -> tuple[Bools, Bools, int, float, bool]:
    probe_channels = time_functions(probe, rough_angle(reference, reference_channels, probe, unturned))
    pairs = align(reference_channels, probe_channels)[1]
    reference_marks, probe_marks = _marks(reference_channels, probe_channels, pairs, limit)
    thirds = 0
    for third in range(3):
        ink = marked = 0
        for j in range(len(probe) * third // 3, len(probe) * (third + 1) // 3):
            ink += probe[j, CONTACT] > 0.5
            marked += probe_marks[j] and probe[j, CONTACT] > 0.5
        thirds += (marked > _NOTABLE_SHARE * ink) << third
    tilt_x = tilt_y = 0.0
    for k in range(len(pairs)):
        tilt_x += reference[pairs[k, 0], TILT_X] - probe[pairs[k, 1], TILT_X]
        tilt_y += reference[pairs[k, 0], TILT_Y] - probe[pairs[k, 1], TILT_Y]
    return (
        reference_marks,
        probe_marks,
        thirds,
        np.sqrt(tilt_x**2 + tilt_y**2) / len(pairs),
        order_differs(reference, probe),
    )


def _differences(reference: Motion, probe: Motion, spread: float) -> tuple[Bools, Bools, int, float, bool]:
    """Which frames of each differ, a bit for each third that differs, the change of tilt, and if the order differs."""
    limit = _UNUSUAL_COST * max(spread, _LEAST_SPREAD)
    return _compared(reference.frames, unturned_channels(reference), probe.frames, unturned_channels(probe), limit)


def _pace(references: Sequence[Motion], probe: Motion) -> Reason | None:
    seconds = [reference.seconds for reference in references]
    usual = sum(seconds) / len(seconds)
    if "time" not in probe.channels or min(seconds) <= probe.seconds <= max(seconds):
        return None
    if probe.seconds > usual * _PACE_RATIO:
        return Reason("slower_than_usual", "It was written more slowly than usual.")
    if probe.seconds < usual / _PACE_RATIO:
        return Reason("faster_than_usual", "It was written faster than usual.")
    return None


def _lifts(references: Sequence[Motion], probe: Motion) -> Reason | None:
    counts = [reference.strokes for reference in references]
    if probe.strokes > max(counts) + 1:
        return Reason("more_strokes", "The pen was lifted more often than usual.")
    if probe.strokes < min(counts) - 1:
        return Reason("fewer_strokes", "The pen was lifted less often than usual.")
    return None


def explain(references: Sequence[Motion], nearest: int, spread: float, probe: Motion) -> list[Reason]:
    """`spread` is how far apart the references lie, and so how much difference is usual."""
    _, _, thirds, tilt, reordered = _differences(references[nearest], probe, spread)
    places = [_THROUGHOUT] if thirds == 0b111 else [reason for i, reason in enumerate(_IN_THIRD) if thirds >> i & 1]
    reasons = [
        _pace(references, probe),
        _ORDER if reordered else None,
        _lifts(references, probe),
        _TILT if tilt > math.radians(_TILT_DEGREES) else None,
        *places,
    ]
    return [reason for reason in reasons if reason is not None]


def marked_paths(reference: Motion, spread: float, probe: Motion) -> tuple[MarkedPath, MarkedPath]:
    reference_marks, probe_marks, *_ = _differences(reference, probe, spread)
    return (
        MarkedPath(reference.frames[:, :2].copy(), reference.frames[:, CONTACT] > 0.5, reference_marks),
        MarkedPath(probe.frames[:, :2].copy(), probe.frames[:, CONTACT] > 0.5, probe_marks),
    )
