"""What a network learns from at each step: one writer's references and probes, as some device might record them."""

import contextlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sigverify.core.errors import EvaluationError, QualityError
from sigverify.core.trajectory import Trajectory
from sigverify.datasets.subjects import Writer
from sigverify.online.conditions import traits_of
from sigverify.online.preprocessing import Motion, prepare, timed_motions
from sigverify.synthesis.effects import as_web_capture, duration_of

_MOST_TRIES = 100
_MOST_SECONDS = 8.0  # Longer signatures are played faster, which bounds the cost of a step.


class Episode(NamedTuple):
    references: list[Motion]
    genuine: list[Motion]
    impostors: list[Motion]
    """Skilled forgeries, then one signature by someone else."""


class Pace(NamedTuple):
    """How long some forgeries are made to last, as a multiple of the references' duration."""

    share: float
    shortest: float
    longest: float
    exact: bool = False
    """Otherwise a forgery that is shorter already stays as it is."""


_GENUINE_PACE = Pace(0.35, 0.85, 1.15, exact=True)


@dataclass(frozen=True)
class Effects:
    """How often each is applied, or for the last two how strongly."""

    web: float = 0.4
    """Probes at 60 Hz, in whole pixels."""
    no_pressure: float = 0.6
    no_timing: float = 0.0
    forger_paces: Sequence[Pace] = (_GENUINE_PACE, Pace(0.65, 1.3, 1.7))
    """By default none is very slow, since that is told apart at a glance and teaches an encoder nothing."""
    turning: float = 1.0
    distortion: float = 1.0


class _Setting(NamedTuple):
    """What all the signatures of an episode share."""

    width: float
    slant: float
    angle: float
    pace: float
    pressure: bool
    timed: bool


def _as_compared(sample: Trajectory) -> Trajectory | None:
    """Without a pressure that the pipeline would set aside. None if it is unusable or untimed."""
    if not (motions := timed_motions([sample])):
        return None
    return sample if "pressure" in traits_of(motions[0]).channels else sample.replace(pressure=None)


def training_subjects(writers: Iterable[Writer]) -> list[Writer]:
    """Those who have two genuine signatures and a forgery, once all that is unusable or untimed is left out."""
    usable = (writer.map(_as_compared) for writer in writers)
    return [writer for writer in usable if len(writer.genuines) > 1 and writer.forgeries]


def _drawn(samples: Sequence[Trajectory], count: int, rng: np.random.Generator) -> list[Trajectory]:
    """No sample comes twice until all have come once."""
    return [samples[i] for i in np.resize(rng.permutation(len(samples)), count).tolist()]


class Episodes:
    """Draws from groups of writers, each group with its share."""

    def __init__(self, groups: Sequence[tuple[Sequence[Writer], float]], effects: Effects | None = None) -> None:
        self.effects = effects or Effects()
        self._places = [(writers, position) for writers, _ in groups for position in range(len(writers))]
        chances = []
        for writers, share in groups:
            # Drift between sittings is the hard part, so writers who show it count double.
            weights = np.array([min(len(writer.sittings), 2) for writer in writers])
            chances += list(share * weights / weights.sum())
        self._chances = np.array(chances) / sum(chances)
        self._on_the_web: dict[int, Trajectory] = {}

    def draw(self, references: int, genuine: int, skilled: int, rng: np.random.Generator) -> Episode:
        for _ in range(_MOST_TRIES):
            group, position = self._places[rng.choice(len(self._places), p=self._chances)]
            writer, other = group[position], group[position - int(rng.integers(1, len(group)))]
            with contextlib.suppress(QualityError):
                return self.episode_of(writer, other, references, genuine, skilled, rng)
        raise EvaluationError("too_little_data", "Too few of the signatures are usable to train on.")

    def episode_of(
        self, writer: Writer, other: Writer, references: int, genuine: int, skilled: int, rng: np.random.Generator
    ) -> Episode:
        if len(writer.sittings) > 1:
            first, second = (writer.sittings[i] for i in rng.permutation(len(writer.sittings))[:2])
        else:
            shuffled = _drawn(writer.genuines, len(writer.genuines), rng)
            first, second = tuple(shuffled[::2]), tuple(shuffled[1::2])
        enrolled, effects = _drawn(first, references, rng), self.effects
        seconds, web = float(np.mean([duration_of(sample) for sample in enrolled])), rng.random() < effects.web
        width, slant, pace = rng.normal(0, 0.1 * effects.distortion, 3)
        pace = min(np.exp(pace), _MOST_SECONDS / max(seconds, 0.1))
        pressure = not web and rng.random() >= effects.no_pressure
        timed = rng.random() >= effects.no_timing
        setting = _Setting(np.exp(width), slant, rng.normal(0, 0.1 * effects.turning), pace, pressure, timed)

        def probe(sample: Trajectory, speed_up: float = 1.0) -> Motion:
            return self.recorded(self._as_web_capture(sample) if web else sample, setting, speed_up, rng)

        def paced(sample: Trajectory, pace: Pace) -> Motion:
            speed_up = duration_of(sample) / max(seconds, 0.1) / rng.uniform(pace.shortest, pace.longest)
            return probe(sample, speed_up if pace.exact else max(speed_up, 1.0))

        paces = rng.choice(len(effects.forger_paces), skilled, p=[pace.share for pace in effects.forger_paces])
        forgeries = zip(_drawn(writer.forgeries, skilled, rng), paces, strict=True)
        impostors = [paced(sample, effects.forger_paces[choice]) for sample, choice in forgeries]
        return Episode(
            [self.recorded(sample, setting, 1.0, rng) for sample in enrolled],
            [probe(sample) for sample in _drawn(second, genuine, rng)],
            [*impostors, paced(_drawn(other.genuines, 1, rng)[0], _GENUINE_PACE)],
        )

    def _as_web_capture(self, sample: Trajectory) -> Trajectory:
        if id(sample) not in self._on_the_web:
            self._on_the_web[id(sample)] = as_web_capture(sample)
        return self._on_the_web[id(sample)]

    def recorded(self, sample: Trajectory, setting: _Setting, speed_up: float, rng: np.random.Generator) -> Motion:
        """In the episode's setting, and a little off in shape, angle, pace and rhythm."""
        assert sample.t is not None
        width, slant, pace = rng.normal(0, 0.03 * self.effects.distortion, 3)
        points = sample.x * setting.width * np.exp(width) + sample.y * (setting.slant + slant + 1j)
        points = points * np.exp(1j * (setting.angle + rng.normal(0, 0.04 * self.effects.turning)))
        t, swing = sample.t - sample.t[0], 2 * np.pi * rng.uniform(0.3, 1.2)
        t = t + 0.05 * self.effects.distortion * np.sin(swing * t + rng.uniform(0, 2 * np.pi)) / swing
        t = t * setting.pace * np.exp(pace) / max(speed_up, 0.1)
        pressure = sample.pressure if setting.pressure else None
        changed = Trajectory(points.real, points.imag, t, pressure, stroke=sample.stroke)
        return prepare(changed, timed=setting.timed)
