"""Which references a probe is scored against, on which channels, and under which condition."""

import functools
from enum import StrEnum
from typing import NamedTuple

from sigverify.core.result import Condition
from sigverify.core.trajectory import Trajectory

SHAPE: frozenset[str] = frozenset()
TIME = frozenset({"time"})
PRESSURE = TIME | {"pressure"}
TILT = PRESSURE | {"tilt"}
CHANNEL_SETS = (SHAPE, TIME, PRESSURE, TILT)
"""The sets that are calibrated. Each holds the one before it."""

ENOUGH_REFERENCES = 3


class Kind(StrEnum):
    """Strongest first."""

    PEN = "pen"
    FINGER = "finger"
    MOUSE = "mouse"
    UNKNOWN = "unknown"
    UNTIMED = "untimed"


_STRENGTH = {Kind.PEN: 2, Kind.FINGER: 1, Kind.MOUSE: 1, Kind.UNKNOWN: 1, Kind.UNTIMED: 0}


class Traits(NamedTuple):
    kind: Kind
    channels: frozenset[str]


class Case(NamedTuple):
    """All that the choice of weights and thresholds depends on."""

    condition: Condition
    setting: str
    """The condition; or for a mismatch, which kinds meet, such as "pen>finger"."""
    channels: frozenset[str]
    references: int


class Pairing(NamedTuple):
    condition: Condition
    references: tuple[int, ...]
    channels: frozenset[str]
    weaker_kind: bool
    """Whether the template holds a stronger kind of reference than those chosen."""
    pressure_withheld: bool
    """Whether those references have pressure that the probe lacks."""
    setting: str
    enrolled_on: Condition | None
    """If the chosen references name a device and the probe does not name the same: that device."""

    @property
    def case(self) -> Case:
        return Case(self.condition, self.setting, self.channels, len(self.references))


def in_order(channels: frozenset[str]) -> tuple[str, ...]:
    return tuple(name for name in ("time", "pressure", "tilt") if name in channels)


def traits_of(sample: Trajectory) -> Traits:
    if sample.t is None:
        return Traits(Kind.UNTIMED, SHAPE)
    if sample.device is not None:
        kind = Kind(sample.device.kind)
    else:
        kind = Kind.UNKNOWN if sample.azimuth is None and sample.altitude is None else Kind.PEN
    # What a touch screen calls pressure is contact area, and no forgeries exist to calibrate it on.
    if sample.pressure is None or kind in (Kind.FINGER, Kind.MOUSE):
        return Traits(kind, TIME)
    return Traits(kind, PRESSURE if sample.azimuth is None or sample.altitude is None else TILT)


def _kinds_to_use(held: set[Kind], probe: Kind) -> tuple[Condition, set[Kind]]:
    strongest = min(held, key=list(Kind).index)
    if Kind.UNTIMED in (probe, strongest):
        return Condition.UNTIMED, {Kind.UNTIMED} if Kind.UNTIMED in held else {strongest}
    if probe is Kind.UNKNOWN:
        return Condition.DEVICE_UNKNOWN, {strongest, Kind.UNKNOWN}
    if probe in held:
        return Condition(probe), {probe}
    if Kind.UNKNOWN in held:
        return Condition.DEVICE_UNKNOWN, {Kind.UNKNOWN}
    return Condition.DEVICE_MISMATCH, {strongest}


@functools.lru_cache(maxsize=1024)
def pair(references: tuple[Traits, ...], probe: Traits) -> Pairing:
    held = {reference.kind for reference in references}
    condition, kinds = _kinds_to_use(held, probe.kind)
    chosen = [i for i, reference in enumerate(references) if reference.kind in kinds]
    weaker = max(_STRENGTH[kind] for kind in held) > max(_STRENGTH[kind] for kind in kinds & held)
    # One poorer reference must not cost the others their channels, so take the richest set that enough share.
    for channels in reversed(CHANNEL_SETS):
        sharing = tuple(i for i in chosen if channels <= references[i].channels)
        if channels <= probe.channels and len(sharing) >= min(len(chosen), ENOUGH_REFERENCES):
            break
    withheld = probe.channels == TIME and all(references[i].channels >= PRESSURE for i in sharing)
    setting = f"{min(kinds)}>{probe.kind}" if condition is Condition.DEVICE_MISMATCH else condition.value
    named = kinds - {Kind.UNKNOWN, Kind.UNTIMED, probe.kind}
    enrolled_on = Condition(min(named)) if named and condition is not Condition.UNTIMED else None
    return Pairing(condition, sharing, channels, weaker, withheld, setting, enrolled_on)


def best_pairing(references: tuple[Traits, ...]) -> Pairing:
    """The pairing for a probe like the template's best reference."""
    return pair(references, min(references, key=lambda each: (list(Kind).index(each.kind), -len(each.channels))))
