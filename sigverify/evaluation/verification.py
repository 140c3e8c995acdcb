"""Verification trials: one job enrols a writer with every system and scores their probes."""

import itertools
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from sigverify.core.errors import EvaluationError
from sigverify.core.policy import Policy
from sigverify.core.result import Decision
from sigverify.datasets.catalog import Catalog, Person
from sigverify.datasets.entries import Entry, Problem
from sigverify.datasets.protocols import Effect, Protocol, Split, affected
from sigverify.datasets.spool import unpacked
from sigverify.datasets.trial_list import listed_splits
from sigverify.evaluation.plans import Plan
from sigverify.evaluation.systems import Engine, System
from sigverify.evaluation.trials import LABELS, columns_for, trial_table


class _Job(NamedTuple):
    person: Person
    splits: list[Split[Entry]]
    stored: dict[Entry, bytes]
    effect: Effect | None
    engines: list[Engine]
    policy: Policy
    visits: bool


def stored_for(catalog: Catalog, groups: Iterable[Iterable[Entry]]) -> dict[Entry, bytes]:
    return {entry: catalog.stored(entry) for entry in dict.fromkeys(itertools.chain(*groups))}


def _cell(decision: Decision | None) -> str | None:
    return None if decision is None else decision.value


def _score(job: _Job) -> list[list[Any]]:
    """One row of the trial table for each probe."""
    samples: dict[Entry, Any] = {entry: unpacked(data) for entry, data in job.stored.items()}
    rows = []
    for draw, split in enumerate(job.splits):
        loaded = affected(Split(*([samples[entry] for entry in group] for group in split)), job.effect)
        enrolments = [engine.enrol(list(loaded.references), job.policy) for engine in job.engines]
        for label in LABELS:
            probes = getattr(loaded, label)
            for position, entry in enumerate(getattr(split, label)):
                row: list[Any] = [job.person.corpus, job.person.id, job.person.fold, draw, label]
                row += [entry.name, entry.sitting, entry.device, entry.forgery]
                row += [split.references[0].name, enrolments[0].passed]
                outcomes = [enrolment.check(probes[position]) for enrolment in enrolments]
                for outcome in outcomes:
                    row += [outcome.score, _cell(outcome.decision)]
                if job.visits:
                    row.append(_cell(enrolments[0].after_visit(probes, position, outcomes[0])))
                rows.append(row)
    return rows


def _too_few(person: Person, protocol: Protocol) -> Problem:
    held = " and ".join(str(len(sitting)) for sitting in person.sittings)
    where = " from the first sitting" if protocol.taken_from == "first_sitting" else ""
    message = f"It has {held} genuine signatures. {protocol.name} needs {protocol.references}{where}, and one more."
    return Problem(kind="too_few_samples", name=person.key, message=message)


def _nothing_to_score(skipped: Sequence[Problem]) -> EvaluationError:
    cause = f" {len(skipped)} have too few. {skipped[0].name}: {skipped[0].message}" if skipped else ""
    return EvaluationError("too_little_data", f"No writer has references and a genuine probe besides.{cause}")


def check_scorable(catalog: Catalog, protocol: Protocol) -> None:
    if not any(any(protocol.splits(person, [])) for person in catalog.people):
        raise _nothing_to_score([_too_few(person, protocol) for person in catalog.people])


def _splitter(catalog: Catalog, protocol: Protocol | Path, seed: int) -> Callable[[Person], list[Split[Entry]]]:
    if isinstance(protocol, Path):
        listed = listed_splits(protocol, catalog)
        return lambda person: listed.get(person.key, [])
    if protocol.effect and catalog.has_scans:
        raise EvaluationError("unknown_protocol", f"The protocol {protocol.name} is for recordings, not scans.")
    count = protocol.random_forgeries
    return lambda person: list(protocol.splits(person, catalog.random_impostors(person, count, seed), seed))


def plan_verification(
    catalog: Catalog, systems: Sequence[System], protocol: Protocol | Path, policy: Policy, seed: int
) -> Plan:
    splits_of = _splitter(catalog, protocol, seed)
    definition = None if isinstance(protocol, Path) else protocol
    people = []
    skipped = []
    reference_counts = set()
    genuine_count = impostor_count = 0
    for person in catalog.people:
        if splits := splits_of(person):
            people.append(person)
            reference_counts |= {len(split.references) for split in splits}
            genuine_count += sum(len(split.genuine) for split in splits)
            impostor_count += sum(len(split.skilled) + len(split.random) for split in splits)
        elif definition is not None:
            skipped.append(_too_few(person, definition))
    if not genuine_count:
        raise _nothing_to_score(skipped)

    visits = systems[0].takes_second_signatures and catalog.kinds != {True}

    def job_for(person: Person) -> _Job:
        splits = splits_of(person)
        stored = stored_for(catalog, itertools.chain(*splits))
        engines = [system.engine_for(person) for system in systems]
        return _Job(person, splits, stored, definition.effect if definition else None, engines, policy, visits)

    columns = columns_for([system.name for system in systems], visits=visits)
    return Plan(
        protocol=definition.name if definition else "trial list",
        references=reference_counts.pop() if len(reference_counts) == 1 else None,
        systems=systems,
        people=people,
        skipped=skipped,
        trial_count=genuine_count + impostor_count,
        job_for=job_for,
        run_job=_score,
        tabulate=lambda results: trial_table(itertools.chain.from_iterable(results), columns),
        visits=visits,
    )
