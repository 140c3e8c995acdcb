"""The guards that samples pass to become references."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from sigverify.core.capture_warnings import ZIGZAG
from sigverify.core.errors import EnrollmentError, QualityError, UnusableSampleError
from sigverify.core.reference import Kind, Origin
from sigverify.core.result import Reason
from sigverify.core.sample import Sample
from sigverify.core.template import Template
from sigverify.online.preprocessing import Motion
from sigverify.verifier.judging import Judge, Prepared


def _numbered(positions: Sequence[int]) -> str:
    *rest, last = (str(position + 1) for position in positions)
    return f"Samples {', '.join(rest)} and {last}" if rest else f"Sample {last}"


def usable(samples: Sequence[Sample], prepare: Callable[[Sample], Prepared], most: int) -> list[Prepared]:
    if not samples:
        raise EnrollmentError("no_samples", "Enrolment needs at least one sample. Five are advised.")
    if len(samples) > most:
        raise EnrollmentError("too_many_samples", f"A template holds at most {most} samples.")
    prepared, faults = [], {}
    for position, sample in enumerate(samples):
        try:
            prepared.append(prepare(sample))
        except QualityError as error:
            faults[position] = error
    if faults:
        message = " ".join(f"{_numbered([position])}: {error}" for position, error in faults.items())
        raise UnusableSampleError(next(iter(faults.values())).code, message, faults)
    return prepared


def capture_warnings(motions: Sequence[Motion]) -> list[Reason]:
    """Each warning once, naming the samples that have it."""
    positions: dict[Reason, list[int]] = {}
    for position, motion in enumerate(motions):
        for warning in motion.sample.warnings:
            positions.setdefault(warning, []).append(position)
    return [Reason(warning.code, f"{_numbered(own)}: {warning.message}") for warning, own in positions.items()]


def check_distinct(judge: Judge[Any], by_position: Mapping[int, Any]) -> None:
    sketches = {position: judge.sketch(each) for position, each in by_position.items()}
    for position, prepared in by_position.items():
        # Both ways round, since a coarse copy hides its original better than the other way.
        others = [i for i in by_position if i != position]
        found = judge.find_original(prepared, b"".join(sketches[i] for i in others))
        if found is not None and ZIGZAG in prepared.sample.warnings:
            raise EnrollmentError("inconsistent", f"{_numbered([position])}: {ZIGZAG} Sign again.", [position])
        if found is not None:
            pair = sorted([position, others[found]])
            raise EnrollmentError("replay", f"{_numbered(pair)} are copies of one sample. Write each afresh.", pair)


def check_consistent(outside: Sequence[int], count: int, kind: Kind) -> None:
    if outside and kind == "handwriting":
        raise EnrollmentError("inconsistent", f"{_numbered(outside)}: this is not in the hand of the rest.", outside)
    if len(outside) == count:
        raise EnrollmentError(
            "inconsistent", f"{_numbered(outside)} do not look like one signature. Sign again.", outside
        )
    if outside:
        verb = "does" if len(outside) == 1 else "do"
        raise EnrollmentError(
            "inconsistent", f"{_numbered(outside)} {verb} not look like the others. Sign again.", outside
        )


def check_attestation(attested_by: str | None) -> None:
    named = isinstance(attested_by, str) and attested_by.isprintable() and attested_by.strip()
    if attested_by is not None and not named:
        raise EnrollmentError("bad_attestation", "attested_by must name who identified the signer, on one line.")


def next_to_retire(template: Template, most: int, *, attested: bool) -> str | None:
    """In a full template, the oldest admission. An enrolled reference never makes room."""
    if len(template.references) < most:
        return None
    for origin in (Origin.ADMITTED, Origin.ATTESTED) if attested else (Origin.ADMITTED,):
        for reference in template.references:
            if reference.origin is origin:
                return reference.id
    return None
