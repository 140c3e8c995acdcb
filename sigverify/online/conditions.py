"""Which references a probe is scored against, on which channels, and under which condition."""

import functools
from collections import Counter
from enum import StrEnum
from typing import NamedTuple

from sigverify.core.reference import ENOUGH_REFERENCES
from sigverify.core.result import Condition
from sigverify.core.trajectory import Trajectory
from sigverify.online.preprocessing import Motion
from sigverify.pipeline.schema import Channels

SHAPE: frozenset[str] = frozenset()
TIME = frozenset({"time"})
PRESSURE = TIME | {"pressure"}
TILT = PRESSURE | {"tilt"}
CHANNEL_SETS = (SHAPE, TIME, PRESSURE, TILT)
"""The sets that are calibrated. Each holds the one before it."""

_CHANNEL_ORDER: Channels = ("time", "pressure", "tilt")


class Kind(StrEnum):
    """Strongest first."""

    PEN = "pen"
    FINGER = "finger"
    MOUSE = "mouse"
    UNKNOWN = "unknown"
    UNTIMED = "untimed"


STRENGTH = {Kind.PEN: 3, Kind.FINGER: 2, Kind.MOUSE: 2, Kind.UNKNOWN: 2, Kind.UNTIMED: 0}
SCAN_STRENGTH = 1


class Traits(NamedTuple):
    kind: Kind
    channels: frozenset[str]


class Selection(NamedTuple):
    condition: Condition
    positions: tuple[int, ...]
    channels: frozenset[str]
    setting: str
    """The condition; or for a mismatch, which kinds meet, such as "pen>finger"."""
    weaker_kind: bool
    """Whether the template holds enough references of a stronger kind than those chosen."""
    secondary_kind: bool
    """Whether those chosen rank otherwise than the template's leading kind."""
    pressure_withheld: bool
    """Whether those references have pressure that the probe lacks."""
    enrolled_on: Condition | None
    """The device that the chosen references name, if the probe does not name the same."""


def in_order(channels: frozenset[str]) -> Channels:
    return tuple(name for name in _CHANNEL_ORDER if name in channels)


def kind_of(sample: Trajectory) -> Kind:
    if sample.t is None:
        return Kind.UNTIMED
    if sample.device is not None:
        return Kind(sample.device.kind)
    return Kind.UNKNOWN if sample.azimuth is None and sample.altitude is None else Kind.PEN


def traits_of(motion: Motion, usable_channels: frozenset[str] = TILT) -> Traits:
    if not motion.channels:
        return Traits(Kind.UNTIMED, SHAPE)
    kind = kind_of(motion.sample)
    # What a touch screen calls pressure is contact area, and no forgeries exist to calibrate it on.
    if "pressure" not in motion.channels or kind in (Kind.FINGER, Kind.MOUSE):
        return Traits(kind, TIME & usable_channels)
    return Traits(kind, motion.channels & usable_channels)


def _leading(held: Counter[Kind]) -> Kind:
    """The strongest timed kind with enough references or, if none has, the one with the most."""
    return min(
        held, key=lambda kind: (kind is Kind.UNTIMED, -min(held[kind], ENOUGH_REFERENCES), list(Kind).index(kind))
    )


def _kinds_to_use(held: Counter[Kind], probe: Kind) -> tuple[Condition, set[Kind]]:
    leading = _leading(held)
    if Kind.UNTIMED in (probe, leading):
        return Condition.UNTIMED, {Kind.UNTIMED} if Kind.UNTIMED in held else {leading}
    if probe is Kind.UNKNOWN:
        return Condition.DEVICE_UNKNOWN, {leading, Kind.UNKNOWN}
    if probe in held:
        return Condition(probe), {probe}
    if Kind.UNKNOWN in held:
        return Condition.DEVICE_UNKNOWN, {Kind.UNKNOWN}
    return Condition.DEVICE_MISMATCH, {leading}


@functools.lru_cache(maxsize=1024)
def select(references: tuple[Traits, ...], probe: Traits) -> Selection:
    held = Counter(reference.kind for reference in references)
    condition, kinds = _kinds_to_use(held, probe.kind)
    chosen = [i for i, reference in enumerate(references) if reference.kind in kinds]
    strength = max(STRENGTH[references[i].kind] for i in chosen)
    weaker = any(STRENGTH[kind] > strength and count >= ENOUGH_REFERENCES for kind, count in held.items())
    secondary = strength != STRENGTH[_leading(held)]
    # One poorer reference must not cost the others their channels, so take the richest set that enough share.
    for channels in reversed(CHANNEL_SETS):
        sharing = tuple(i for i in chosen if channels <= references[i].channels)
        if channels <= probe.channels and len(sharing) >= min(len(chosen), ENOUGH_REFERENCES):
            break
    withheld = probe.channels == TIME and all(references[i].channels >= PRESSURE for i in sharing)
    setting = f"{min(kinds)}>{probe.kind}" if condition is Condition.DEVICE_MISMATCH else condition.value
    named = kinds - {Kind.UNKNOWN, Kind.UNTIMED, probe.kind}
    enrolled_on = Condition(min(named)) if named and condition is not Condition.UNTIMED else None
    return Selection(condition, sharing, channels, setting, weaker, secondary, withheld, enrolled_on)


def likeliest_selection(references: tuple[Traits, ...]) -> Selection:
    """The selection for a probe like the richest reference of the template's leading kind."""
    leading = _leading(Counter(traits.kind for traits in references))
    alike = (traits for traits in references if traits.kind is leading)
    return select(references, max(alike, key=lambda traits: len(traits.channels)))
