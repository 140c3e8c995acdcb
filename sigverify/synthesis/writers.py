"""Synthetic people, with their genuine signatures and forgeries of them."""

from dataclasses import replace

import numpy as np

from sigverify.core.strokes import strokes_from_contact
from sigverify.core.trajectory import Trajectory
from sigverify.synthesis.lettering import invent_name
from sigverify.synthesis.lognormal import Plan, positions, progress

_RATE = 100
_UNITS_PER_X_HEIGHT = 400
_PRESSURE_LEVELS = 1023
_GENUINE, _FORGED = 1, 2


def _varied(plan: Plan, rng: np.random.Generator, *, shape: float, rhythm: float, force: float) -> Plan:
    """The plan with errors of the given sizes. Errors of place add up along the line, as a hand's do."""
    count = len(plan.targets)

    def noise(size: float) -> np.ndarray:
        return rng.normal(0, size, count)

    drift = np.cumsum(noise(shape / 1.5) + 1j * noise(shape / 3))
    return replace(
        plan,
        targets=plan.targets + drift + noise(shape) + 1j * noise(shape),
        turns=plan.turns + noise(1.5 * shape),
        intervals=plan.intervals * np.exp(noise(rhythm)),
        mu=plan.mu + noise(rhythm),
        sigma=plan.sigma * np.exp(noise(rhythm)),
        force=np.clip(plan.force * np.exp(noise(force)), 0.1, 1),
    )


def _at_pace(plan: Plan, slowness: float) -> Plan:
    return replace(plan, intervals=plan.intervals * slowness, mu=plan.mu + np.log(slowness))


def _grip(rng: np.random.Generator) -> complex:
    """Where the pen's cap leans: the angle is the azimuth, and the length the cosine of the altitude."""
    return complex(rng.uniform(0.45, 0.7) * np.exp(1j * rng.uniform(0.3, 1.3)))


class SyntheticWriter:
    """A made-up person. The same seed and attempt always give the same signature."""

    def __init__(self, seed: int) -> None:
        self.seed = seed
        rng = np.random.default_rng([seed, 0])
        targets, turns, in_air = (np.array(column) for column in zip(*invent_name(rng), strict=True))
        upright = targets.real * rng.uniform(0.85, 1.25) + 1j * targets.imag
        targets = (upright + rng.uniform(0, 0.55) * upright.imag) * np.exp(1j * rng.uniform(-0.03, 0.14))
        chords = np.diff(targets, prepend=0)
        # A longer arc takes only a little longer, and downstrokes press harder.
        seconds = rng.uniform(0.075, 0.1) * np.abs(chords).clip(0.8) ** 0.3 * np.where(in_air, 1.4, 1)
        intervals = (seconds + np.append(seconds[0], seconds[:-1])) / 2
        force = 0.55 - 0.15 * np.sin(np.angle(chords))
        plan = Plan(targets, turns, intervals, np.log(2 * seconds), np.full(len(turns), 0.2), in_air, force)
        self._plan = _varied(plan, rng, shape=0.1, rhythm=0.1, force=0.25)
        self._grip = _grip(rng)

    def genuine(self, attempt: int) -> Trajectory:
        rng = np.random.default_rng([self.seed, _GENUINE, attempt])
        plan = _at_pace(_varied(self._plan, rng, shape=0.1, rhythm=0.085, force=0.08), np.exp(rng.normal(0, 0.04)))
        return _recorded(plan, self._grip, rng, tremor=0.0)

    def genuines(self, count: int) -> list[Trajectory]:
        return [self.genuine(attempt) for attempt in range(count)]

    def forgery(self, attempt: int, *, skill: float = 0.5) -> Trajectory:
        """An imitation: the shape is close, the rhythm and grip are the forger's. At `skill` 1 it is up to speed."""
        rng = np.random.default_rng([self.seed, _FORGED, attempt])
        plan = _varied(self._plan, rng, shape=0.2 - 0.03 * skill, rhythm=0.32 - 0.04 * skill, force=0.3)
        plan = replace(plan, sigma=plan.sigma * (0.7 + 0.2 * skill))  # Drawing, not writing: the arcs overlap less.
        return _recorded(_at_pace(plan, 1 + (1 - skill) * rng.uniform(0.8, 1.8)), _grip(rng), rng, 0.02 * (1 - skill))


def _recorded(plan: Plan, grip: complex, rng: np.random.Generator, tremor: float) -> Trajectory:
    """The movement as a 100 Hz tablet that reports hover would see it."""
    middles = plan.middles
    t = np.arange(middles[0] - 0.7 * plan.intervals[0], middles[-1] + 0.6 * plan.intervals[-1], 1 / _RATE)
    shake = tremor * np.exp(2j * np.pi * (rng.uniform(7, 10) * t + rng.random()))
    size = _UNITS_PER_X_HEIGHT * np.exp(rng.normal(0, 0.05) + 1j * rng.normal(0, 0.02))
    points = (positions(plan, t) + shake) * size
    lifts = progress(plan, t)[:, plan.in_air]
    touching = ~((lifts > 0.04) & (lifts < 0.96)).any(axis=1)
    easing = np.convolve(touching, np.hanning(9) / np.hanning(9).sum(), "same")
    pressure = np.interp(t, middles, plan.force) * easing**2 * touching
    lean = grip + complex(*rng.normal(0, 0.025, 2)) - 2e-5 * np.conj(points - points.mean())
    return Trajectory(
        x=np.rint(points.real),
        y=np.rint(-points.imag),
        t=np.arange(len(t)) / _RATE,
        pressure=np.ceil(pressure * _PRESSURE_LEVELS) / _PRESSURE_LEVELS,
        azimuth=np.round(np.angle(lean) % (2 * np.pi), 2),
        altitude=np.round(np.arccos(np.abs(lean).clip(max=0.95)), 2),
        stroke=strokes_from_contact(np.asarray(touching)),
        device="pen",
    )
