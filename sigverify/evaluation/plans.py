"""What a protocol hands to the runner: who is scored, by which systems, and in which jobs."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from sigverify.datasets.catalog import Person
from sigverify.datasets.entries import Problem
from sigverify.datasets.provenance import seen_among
from sigverify.evaluation.run_record import SystemRecord
from sigverify.evaluation.systems import BundleEngine, System
from sigverify.evaluation.trials import Trials


class Plan(NamedTuple):
    protocol: str
    references: int | None
    systems: Sequence[System]
    people: list[Person]
    skipped: list[Problem]
    trial_count: int
    job_for: Callable[[Person], Any]
    run_job: Callable[[Any], Any]
    """Runs on a worker. Its result must be JSON values, for the journal."""
    tabulate: Callable[[Iterable[Any]], Trials]
    """Takes the result of each person's job in turn."""
    visits: bool = False


def system_record(system: System, people: Sequence[Person]) -> SystemRecord:
    people_by_engine = defaultdict(list)
    for person in people:
        people_by_engine[system.engine_for(person)].append(person)
    record, seen_writers = SystemRecord(name=system.name, ids=system.ids), Counter[str]()
    for engine, scored in people_by_engine.items():
        if isinstance(engine, BundleEngine):
            record.calibrated = True
            record.has_networks |= len(engine.bundle.files) > 1 and engine.matcher != "dtw"
            seen_writers.update(person.corpus for person in seen_among(engine.bundle.manifest.all_data, scored))
    record.seen_writers = dict(sorted(seen_writers.items()))
    return record
