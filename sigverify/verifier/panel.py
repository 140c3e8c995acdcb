"""The references that one probe faces, ready for comparison, and how they are cached in a template."""

import math
import struct
from collections.abc import Sequence
from typing import Any, NamedTuple, cast

from sigverify.core.errors import QualityError, TemplateError
from sigverify.core.reference import joined_sketches
from sigverify.core.template import Template
from sigverify.core.trajectory import Trajectory
from sigverify.online.combined import PenMatcher
from sigverify.online.conditions import Traits, in_order, traits_of
from sigverify.online.consistency import Consistency, consistency_of
from sigverify.online.preprocessing import Motion, prepare

_CONSISTENCY = struct.Struct("<3d")


class Panel(NamedTuple):
    motions: list[Motion]
    consistency: Consistency
    state: Any

    def cache(self, matcher: PenMatcher) -> bytes:
        return _CONSISTENCY.pack(*self.consistency) + matcher.cache_of(self.state)


class Survey(NamedTuple):
    """What every verification needs to know of a whole template."""

    traits: tuple[Traits, ...]
    sketches: bytes


def survey(template: Template) -> Survey:
    found: Survey | None = template.workspace.get(Survey)
    if found is None:
        own = [reference.sketch for reference in template.references]
        found = template.workspace[Survey] = Survey(
            tuple(traits_of(cast(Trajectory, reference.sample)) for reference in template.references),
            joined_sketches([*own, *template.remembered], of_scans=False),
        )
    return found


def motions_of(template: Template, positions: Sequence[int]) -> list[Motion]:
    try:
        return [prepare(cast(Trajectory, template.references[i].sample)) for i in positions]
    except QualityError as error:
        raise TemplateError("damaged", f"The template holds an unusable reference. {error}") from None


def build_panel(matcher: PenMatcher, motions: Sequence[Motion], channels: frozenset[str], cache: bytes = b"") -> Panel:
    limited = [motion.limited_to(channels) for motion in motions]
    if len(cache) >= _CONSISTENCY.size:
        stored = Consistency(*_CONSISTENCY.unpack_from(cache))
        if math.isfinite(stored.spread) and 0 <= stored.steadiness <= 1 and 0 <= stored.complexity <= 1:
            return Panel(limited, stored, matcher.enroll(limited, cache[_CONSISTENCY.size :]))
    return Panel(limited, consistency_of(limited), matcher.enroll(limited))


def cache_name(
    matcher: PenMatcher, reference_ids: Sequence[str], motions: Sequence[Motion], channels: frozenset[str]
) -> str:
    """It holds all that the cached frames depend on, so that stale ones are never found."""
    marked = (name + "~" * motion.lifts_estimated for name, motion in zip(reference_ids, motions, strict=True))
    return f"{matcher.id}/{'+'.join(in_order(channels))}/{','.join(marked)}"


def panel_of(matcher: PenMatcher, template: Template, positions: tuple[int, ...], channels: frozenset[str]) -> Panel:
    """Built once for each template in memory. Two threads may both build it, with the same result."""
    key = (matcher.id, positions, channels)
    panel: Panel | None = template.workspace.get(key)
    if panel is None:
        motions = motions_of(template, positions)
        name = cache_name(matcher, [template.references[i].id for i in positions], motions, channels)
        panel = build_panel(matcher, motions, channels, template.caches.get(name, b""))
        template.workspace[key] = panel
    return panel
