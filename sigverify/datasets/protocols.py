"""Which of a writer's signatures are references and which are probes."""

import functools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Generic, Literal, NamedTuple

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from sigverify.core.errors import EvaluationError
from sigverify.core.limits import MAX_REFERENCES
from sigverify.core.trajectory import Trajectory
from sigverify.core.validation import first_problem
from sigverify.datasets.subjects import Item, Subject, Writer
from sigverify.online.preprocessing import timed_motions
from sigverify.synthesis.effects import as_web_capture, duration_of, retimed

Effect = Literal["retimed", "hurried", "web"]
_SHARE_OF_USUAL_DURATION = {"retimed": 1.0, "hurried": 0.72}


class Split(NamedTuple, Generic[Item]):
    references: list[Item]
    genuine: list[Item]
    skilled: list[Item]
    random: list[Item]


def _applied(effect: Callable[[Trajectory], Trajectory], samples: list[Trajectory]) -> list[Trajectory]:
    """An unusable or untimed sample stays as it is, to be refused or reviewed."""
    usable = {id(motion.sample) for motion in timed_motions(samples)}
    return [effect(sample) if id(sample) in usable else sample for sample in samples]


def with_forgeries_retimed(split: Split[Trajectory], share: float) -> Split[Trajectory]:
    """Each skilled forgery lasts this share of the references' mean duration."""
    if not (timed := timed_motions(split.references)):
        return split
    seconds = share * float(np.mean([duration_of(motion.sample) for motion in timed]))
    return split._replace(skilled=_applied(functools.partial(retimed, seconds=seconds), split.skilled))


def affected(split: Split[Trajectory], effect: Effect | None) -> Split[Trajectory]:
    if effect == "web":
        return Split(split.references, *(_applied(as_web_capture, group) for group in split[1:]))
    if effect is not None:
        return with_forgeries_retimed(split, _SHARE_OF_USUAL_DURATION[effect])
    return split


class Protocol(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    name: str
    references: int = Field(default=5, ge=1, le=MAX_REFERENCES)
    taken: Literal["first", "drawn"] = "first"
    taken_from: Literal["first_sitting", "all_sittings"] = "first_sitting"
    draws: int = Field(default=1, ge=1, le=1000)
    """How many sets of references each writer has. It applies only if they are drawn."""
    probes: Literal["later_sittings", "rest"] = "later_sittings"
    """Which genuine signatures are probes. If no sitting is later than the references, all the rest are."""
    random_forgeries: int = Field(default=60, ge=0, le=10_000)
    effect: Effect | None = None

    def splits(self, writer: Subject[Item], impostors: list[Item], seed: int = 0) -> Iterator[Split[Item]]:
        """Yields no split if the writer has too few genuine signatures. It does not apply the effect."""
        genuines = writer.genuines
        count = self.references
        pool = len(writer.sittings[0]) if writer.sittings and self.taken_from == "first_sitting" else len(genuines)
        if pool < count or len(genuines) == count:
            return
        rng = writer.random("mixed", seed)
        for _ in range(self.draws if self.taken == "drawn" else 1):
            order = [genuines[i] for i in (rng.permutation(pool) if self.taken == "drawn" else range(pool))]
            later = list(genuines[pool:])
            probes = later if later and self.probes == "later_sittings" else order[count:] + later
            yield Split(order[:count], probes, list(writer.forgeries), impostors)

    def __call__(self, writer: Writer, impostors: list[Trajectory], count: int) -> Iterator[Split[Trajectory]]:
        """The splits of a writer who is in memory, with `count` references and with the effect applied."""
        splits = self.model_copy(update={"references": count}).splits(writer, impostors)
        return (affected(split, self.effect) for split in splits)


PROTOCOLS = {
    protocol.name: protocol
    for protocol in (
        Protocol(name="cross-session"),
        Protocol(name="mixed", taken="drawn", taken_from="all_sittings", draws=10, probes="rest"),
        Protocol(name="retimed", effect="retimed"),
        Protocol(name="hurried", effect="hurried"),
        Protocol(name="web", effect="web"),
        Protocol(name="svc2004", taken="drawn", draws=10, random_forgeries=20),
        Protocol(name="svc2004-papers", taken="drawn", taken_from="all_sittings", draws=10, probes="rest"),
        Protocol(name="mcyt", taken_from="all_sittings", probes="rest"),
        Protocol(name="susig", probes="rest"),
    )
}
cross_session = PROTOCOLS["cross-session"]


def protocol_named(name_or_path: str, references: int | None = None) -> Protocol:
    """A built-in protocol by its name, or a user's by the path of its JSON file."""
    if name_or_path.lower() in PROTOCOLS:
        protocol = PROTOCOLS[name_or_path.lower()]
    elif Path(name_or_path).is_file():
        try:
            protocol = Protocol.model_validate_json(Path(name_or_path).read_text("utf-8-sig", "replace"))
        except ValidationError as error:
            raise EvaluationError("unknown_protocol", f"{name_or_path}: {first_problem(error)}.") from None
        if protocol.name.lower() in PROTOCOLS:
            raise EvaluationError("unknown_protocol", f"{name_or_path}: a built-in protocol has that name.")
    else:
        raise EvaluationError(
            "unknown_protocol",
            f"There is no protocol {name_or_path!r}. Give a JSON file, or choose from: {', '.join(PROTOCOLS)}.",
        )
    return protocol if references is None else protocol.model_copy(update={"references": references})
