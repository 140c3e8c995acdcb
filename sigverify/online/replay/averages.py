"""Whether a recording is an average of two known ones. A fresh signature strays from both in a way of its own."""

import numpy as np

from sigverify.core.arrays import Floats32
from sigverify.dtw.compiling import any_int, inlined, subroutine
from sigverify.online.affine import apply_affine, fit_affine
from sigverify.online.replay.aligning import aligned, evenly_spaced, interpolated, nearby_mean
from sigverify.online.replay.sketches import has_ink, headings
from sigverify.online.time_functions import derivative
from sigverify.online.time_maps import matching_rows

MIX_POINTS = 48
_PLACE_WEIGHT = 2.5
_REFINEMENTS = 3
_DRIFT_REACH = 30  # In steps. Slower differences, such as the space between two words, agree too often by chance.


@subroutine
def _place_and_heading(path: Floats32, angle: float) -> Floats32:
    out, cos, sin = headings(path, 3.0), np.cos(angle), np.sin(angle)
    for i in range(len(path)):
        x, y = out[i, 0] + _PLACE_WEIGHT * path[i, 0], out[i, 1] + _PLACE_WEIGHT * path[i, 1]
        out[i, 0], out[i, 1] = cos * x - sin * y, sin * x + cos * y
    return out


@inlined
def _laid_over(probe: Floats32, path: Floats32, time_map: Floats32, weights: Floats32) -> Floats32:
    """The path's points that face the probe's. The affine map and the time map are refined in turn."""
    n, velocity, places = len(probe), derivative(probe), nearby_mean(time_map, any_int(1))
    leads, squared_speeds, floor = np.empty(n, np.float32), np.empty(n, np.float32), 1e-15
    for i in range(n):
        squared_speeds[i] = velocity[i, 0] ** 2 + velocity[i, 1] ** 2
        floor += 1e-3 * squared_speeds[i] / n
    squared_speeds, facing = nearby_mean(squared_speeds, any_int(1)), probe
    for attempt in range(_REFINEMENTS + 1):
        if attempt:
            for i in range(n):
                leads[i] = (probe[i, 0] - facing[i, 0]) * velocity[i, 0] + (probe[i, 1] - facing[i, 1]) * velocity[i, 1]
            nearby = nearby_mean(leads, any_int(1))
            for i in range(n):
                places[i] += min(max(nearby[i] / (squared_speeds[i] + floor) * len(path) / n, -1.0), 1.0)
        facing = interpolated(path, places)
        facing = apply_affine(fit_affine(facing, probe, weights), facing)
    return facing


@inlined
def write_sideways_gaps(probe: Floats32, path: Floats32, rough_map: Floats32, gaps: Floats32) -> None:
    """How far the probe lies to one side of a known path, at each step."""
    n, heading = len(probe), headings(probe, 0.3)
    weights, offsets = np.empty(n, np.float32), np.empty(n, np.float32)
    for i in range(n):
        weights[i], gaps[i] = heading[i, 0] ** 2 + heading[i, 1] ** 2 + 1e-3, 0.0
    # An average keeps its parents' shape better than their rhythm, so it is aligned again by that.
    fit = fit_affine(interpolated(path, rough_map), probe, weights)
    turned = _place_and_heading(path, np.arctan2(fit[1, 0] - fit[0, 1], fit[0, 0] + fit[1, 1]))
    time_map = matching_rows(aligned(_place_and_heading(probe, 0.0), turned))
    facing = _laid_over(probe, path, time_map, weights)
    for axis, sign in enumerate((1, -1)):
        for i in range(n):
            offsets[i] = probe[i, axis] - facing[i, axis]
        drift = nearby_mean(offsets, any_int(_DRIFT_REACH))
        for i in range(n):
            gaps[i] += sign * (offsets[i] - drift[i]) * heading[i, 1 - axis]


@inlined
def most_betweenness(gaps: Floats32, grain: Floats32) -> float:
    """It is 1 if the probe's ink runs midway between two paths. `gaps` has a row of sideways gaps for each path."""
    count, n = gaps.shape
    nearby, squares, most = np.empty((count, n), np.float32), np.empty(n, np.float32), 0.0
    for first in range(count):
        for i in range(n):
            squares[i] = gaps[first, i] ** 2
        energy = nearby_mean(squares, any_int(2))
        for i in range(n):
            nearby[first, i] = abs(energy[i]) + 1e-12
        for second in range(first):
            opposed, total = 0.0, 1e-9
            for i in range(n):
                weight = has_ink(grain, i) / (nearby[first, i] + nearby[second, i])
                opposed -= weight * 2 * gaps[first, i] * gaps[second, i]
                total += weight * (squares[i] + gaps[second, i] ** 2)
            most = max(most, opposed / total)
    return most


@subroutine
def _unexplained(target: Floats32, source: Floats32) -> tuple[Floats32, float]:
    """What the best affine map of `source` leaves of `target`, and its mean size."""
    left, total = apply_affine(fit_affine(source, target, np.empty(0, np.float32)), source), 1e-9
    for i in range(len(left)):
        left[i, 0], left[i, 1] = target[i, 0] - left[i, 0], target[i, 1] - left[i, 1]
        total += np.sqrt(left[i, 0] ** 2 + left[i, 1] ** 2)
    return left, total / len(left)


@subroutine
def thin(points: Floats32, out: Floats32) -> None:
    """Fills `out` with `MIX_POINTS` of them."""
    thinned = interpolated(points, evenly_spaced(any_int(MIX_POINTS), len(points) - 1.0))
    for i in range(MIX_POINTS):
        out[i, 0], out[i, 1] = thinned[i, 0], thinned[i, 1]


@subroutine
def share_left_by_mixing(points: Floats32, known: Floats32) -> float:
    """Point for point: the gap that the best mix of two leaves, as a share of what the better of them leaves alone.

    `known` are thinned already.
    """
    probe, alone, least = np.empty((MIX_POINTS, 2), np.float32), np.empty(len(known)), 1.0
    thin(points, probe)
    for first in range(len(known)):
        left, alone[first] = _unexplained(probe, known[first])
        for second in range(first):
            together = _unexplained(left, _unexplained(known[second], known[first])[0])[1]
            least = min(least, together / min(alone[first], alone[second]))
    return least
