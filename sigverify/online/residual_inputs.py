"""What the residual network reads: how a probe differs from the references at each moment, and how they vary there.

Stored networks were trained on exactly this.
"""

from collections.abc import Sequence

import numpy as np

from sigverify.core.arrays import Floats32
from sigverify.dtw.compiling import inlined, kernel
from sigverify.dtw.lanes import LANES, load, logarithm, multiply, splat, store
from sigverify.online.preprocessing import Motion
from sigverify.online.time_functions import unturned_channels
from sigverify.online.time_maps import MAPPED_CHANNELS, MAPPED_NAMES, STRIDE, every_nth, extended_channels, laid_over

_LEAST_GAP, _MEAN_GAP, _DEVIATION, _CHANGE_GAP, _CHANGE_RATIO, _SHORT_DISCORD, _LONG_DISCORD, POSITIVE_INPUTS = range(
    0, 8 * MAPPED_CHANNELS, MAPPED_CHANNELS
)
"""Where each block of one value per channel starts. All are positive, and are given as logarithms."""
_SIGNED = tuple(map(MAPPED_NAMES.index, ("speed", "log_speed", "acceleration", "turning", "contact", "map_slope")))
_OF_PROBE = tuple(map(MAPPED_NAMES.index, ("speed", "log_speed", "turning", "contact")))
_FACTS = 4
INPUTS = POSITIVE_INPUTS + len(_SIGNED) + len(_OF_PROBE) + _FACTS

_FLOOR, TYPICAL_INPUT = np.float32(0.05), np.float32(0.4)
_SHORT_REACH, _LONG_REACH = 2, 8


@inlined
def _write_residuals(probe: Floats32, references: Floats32, mean: Floats32, i: int, out: Floats32) -> None:
    """For frame `i`. It also fills `mean`, with the references' mean."""
    before, share = max(i - 1, 0), np.float32(1 / len(references))
    here, earlier = probe[i], probe[before]
    for c in range(MAPPED_CHANNELS):
        mean[c], out[_LEAST_GAP + c] = 0.0, np.inf
        out[_DEVIATION + c] = out[_CHANGE_GAP + c] = out[_CHANGE_RATIO + c] = 0.0
    for r in range(len(references)):
        theirs, theirs_earlier = references[r, i], references[r, before]
        for c in range(MAPPED_CHANNELS):
            gap, change = here[c] - theirs[c], theirs[c] - theirs_earlier[c]
            mean[c] += share * theirs[c]
            out[_LEAST_GAP + c] = min(out[_LEAST_GAP + c], abs(gap) + _FLOOR)
            out[_DEVIATION + c] += share * gap * gap
            out[_CHANGE_GAP + c] += share * abs(here[c] - earlier[c] - change)
            out[_CHANGE_RATIO + c] += share * abs(change)
    for c in range(MAPPED_CHANNELS):
        gap = here[c] - mean[c]
        out[_MEAN_GAP + c] = abs(gap) + _FLOOR
        out[_DEVIATION + c] = np.sqrt(max(out[_DEVIATION + c] - gap * gap, np.float32(0))) + _FLOOR
        out[_CHANGE_GAP + c] += _FLOOR
        out[_CHANGE_RATIO + c] = (abs(here[c] - earlier[c]) + _FLOOR) / (out[_CHANGE_RATIO + c] + _FLOOR)


@inlined
def _write_discords(probe: Floats32, mean: Floats32, out: Floats32) -> None:
    """One less the local correlation between the probe's changes and the mean reference's."""
    n = len(probe)
    sums = np.zeros((n + 1, 3, MAPPED_CHANNELS))
    for i in range(n):
        before, last, now = max(i - 1, 0), sums[i], sums[i + 1]
        for c in range(MAPPED_CHANNELS):
            ours, theirs = probe[i, c] - probe[before, c], mean[i, c] - mean[before, c]
            now[0, c], now[1, c] = last[0, c] + ours * ours, last[1, c] + theirs * theirs
            now[2, c] = last[2, c] + ours * theirs
    for block, reach in ((_SHORT_DISCORD, _SHORT_REACH), (_LONG_DISCORD, _LONG_REACH)):
        for i in range(n):
            low, high, discords = sums[max(i - reach, 0)], sums[min(i + reach + 1, n)], out[i, block:]
            for c in range(MAPPED_CHANNELS):
                energy = np.float32((high[0, c] - low[0, c] + _FLOOR) * (high[1, c] - low[1, c] + _FLOOR))
                discords[c] = np.float32(1.02) - np.float32(high[2, c] - low[2, c]) / np.sqrt(energy)


@kernel
def _inputs(probe: Floats32, references: Floats32, timed: bool, with_pressure: bool) -> Floats32:
    n, count = len(probe), len(references)
    out, mean = np.empty((n, INPUTS), np.float32), np.empty((n, MAPPED_CHANNELS), np.float32)
    for i in range(n):
        _write_residuals(probe, references, mean[i], i, out[i])
        at = POSITIVE_INPUTS
        for c in _SIGNED:
            out[i, at], at = probe[i, c] - mean[i, c], at + 1
        for c in _OF_PROBE:
            out[i, at], at = probe[i, c], at + 1
        out[i, at], out[i, at + 1], out[i, at + 2], out[i, at + 3] = 1 / count, count == 1, not timed, with_pressure
    _write_discords(probe, mean, out)
    for i in range(n):
        for at in range(i * INPUTS, i * INPUTS + POSITIVE_INPUTS, LANES):
            store(out, at, logarithm(multiply(load(out, at), splat(1 / TYPICAL_INPUT))))
    return out


def residual_inputs(references: Sequence[Motion], probe: Motion) -> Floats32:
    """A row of `INPUTS` values for every second frame of the probe."""
    channels = unturned_channels(probe)
    kept = every_nth(extended_channels(probe.frames, channels), STRIDE)
    facing = np.empty((len(references), *kept.shape), np.float32)
    for reference, out in zip(references, facing, strict=True):
        laid_over(probe.frames, channels, reference.frames, unturned_channels(reference), out)
    return _inputs(kept, facing, "time" in probe.channels, "pressure" in probe.channels)
