"""Which of a template's references a sample faces: its recordings, or its scans."""

from dataclasses import replace
from typing import NamedTuple

from sigverify.core.sample import Sample
from sigverify.core.scan import Scan
from sigverify.core.template import Template


class Route(NamedTuple):
    part: Template
    as_pictures: bool
    weaker_kind: bool
    """Whether the other part holds a stronger kind of reference."""


def _strength(sample: Sample) -> int:
    """Timed recordings are the strongest, then scans, then recordings without timing."""
    return 1 if isinstance(sample, Scan) else 0 if sample.t is None else 2


def part_of(template: Template, *, scans: bool) -> Template | None:
    own = tuple(each for each in template.references if isinstance(each.sample, Scan) == scans)
    if len(own) in (0, len(template.references)):
        return template if own else None
    if (Template, scans) not in template.workspace:
        template.workspace[Template, scans] = replace(template, references=own)
    return template.workspace[Template, scans]  # type: ignore[no-any-return]


def route(template: Template, sample: Sample) -> Route:
    held = {_strength(each.sample) for each in template.references}
    faced = _strength(sample) if _strength(sample) in held else max(held)
    part = part_of(template, scans=faced == 1) or template
    return Route(part, faced == 1 or isinstance(sample, Scan), faced < max(held))
