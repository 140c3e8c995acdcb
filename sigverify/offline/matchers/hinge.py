"""Which way the strokes run and how they bend, counted at full size. It sees detail that the CNN's frame blurs."""

from collections.abc import Sequence
from typing import NamedTuple, cast

import numpy as np

from sigverify.core.arrays import Floats, Floats32, Pixels, unit
from sigverify.core.matcher import Comparison
from sigverify.offline.contours import ANGLES, hinge
from sigverify.offline.preprocessing import Ink

_LEGS = np.array([0.032, 0.068, 0.135])
"""In standard deviations of the ink."""
_PLACES = np.linspace(-1.75, 1.75, 8)
"""Edge points are counted at the nearest of these, across and down, in standard deviations from the middle."""
_ZONES_ACROSS, _ZONES_DOWN, _DIRECTIONS = np.array([-1.2, 0, 1.2]), np.array([-0.9, 0.9]), 12
_SIZE = len(_ZONES_ACROSS) * len(_ZONES_DOWN) * len(_LEGS) * _DIRECTIONS**2
_TOP_LEVEL = 254  # So that a cache of 0xff bytes is not taken for a sound one.
_LEAST, _WIDEST_SPREAD = 1e-3, 0.08


def _bell(gaps: Floats, width: float) -> Floats32:
    return np.exp(-((gaps / width) ** 2) / 2).astype(np.float32)


# Zones and directions overlap, so that a stroke which moves a little does not jump from one count to another.
_TO_ZONES = np.kron(_bell(_ZONES_ACROSS[:, None] - _PLACES, 0.7), _bell(_ZONES_DOWN[:, None] - _PLACES, 0.9))
_ANGLE_GAPS = np.arange(0, ANGLES, ANGLES / _DIRECTIONS)[:, None] - np.arange(ANGLES)
_TO_DIRECTIONS = _bell((_ANGLE_GAPS + ANGLES / 2) % ANGLES - ANGLES / 2, 0.85)


class State(NamedTuple):
    levels: Pixels
    """As a cache holds them."""
    histograms: Floats32
    spread: float
    """The mean distance between the references, or 1 for a lone one."""


def _levels_of(ink: Ink) -> Pixels:
    contours, skeleton = ink.contours, ink.frame.points
    places = (np.column_stack([contours.points.real, contours.points.imag]) - skeleton.mean(0)) / skeleton.std(0)
    across, down = np.searchsorted((_PLACES[1:] + _PLACES[:-1]) / 2, places.T)
    legs = np.rint(_LEGS * ink.frame.size).clip(2).astype(int)
    counts = hinge(contours, across * len(_PLACES) + down, len(_PLACES) ** 2, legs).astype(np.float32)
    # One leg at a time, since a larger product would wake the threads of the linear algebra library.
    in_zones = np.hstack([_TO_ZONES @ of_leg for of_leg in np.hsplit(counts, len(_LEGS))])
    roots = np.sqrt(_TO_DIRECTIONS @ in_zones.reshape(-1, ANGLES, ANGLES) @ _TO_DIRECTIONS.T).ravel()
    return np.asarray(np.rint(roots * (_TOP_LEVEL / max(roots.max(), _LEAST))), np.uint8)


def _state_of(levels: Pixels) -> State:
    histograms, count = unit(levels.astype(np.float32)), len(levels)
    if count == 1:
        return State(levels, histograms, 1)
    spread = (1 - histograms @ histograms.T).sum() / (count * (count - 1))
    # Capped, so that wild references cannot make everything seem near.
    return State(levels, histograms, float(np.clip(spread, _LEAST, _WIDEST_SPREAD)))


class HingeMatcher:
    id = "hinge/1"
    takes_scans = True
    distance_names = ("nearest histogram", "centre", "centre over spread")

    def _described(self, ink: Ink) -> Pixels:
        if self.id not in ink.workspace:
            ink.workspace[self.id] = _levels_of(ink)
        return cast(Pixels, ink.workspace[self.id])

    def enroll(self, references: Sequence[Ink], cache: bytes | None = None) -> State:
        levels = np.frombuffer(cache or b"", np.uint8)
        if len(levels) == len(references) * _SIZE and levels.max() == _TOP_LEVEL:
            return _state_of(levels.reshape(-1, _SIZE))
        return _state_of(np.array(list(map(self._described, references))))

    def cache_of(self, state: State) -> bytes:
        return state.levels.tobytes()

    def compare(self, state: State, probe: Ink) -> Comparison:
        histogram = unit(self._described(probe).astype(np.float32))
        distances = 1 - state.histograms @ histogram
        to_centre = np.square(histogram - state.histograms.mean(axis=0)).sum() / 2
        logs = np.log(np.array([distances.min(), to_centre, to_centre], float).clip(_LEAST))
        return Comparison(logs - np.log(state.spread) * np.array([0.3, 0.3, 1]), int(distances.argmin()))
