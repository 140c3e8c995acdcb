"""The runner: it takes any protocol from a catalog to a table of scored trials."""

import hashlib
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from sigverify.core.policy import Policy
from sigverify.datasets.catalog import Catalog
from sigverify.datasets.protocols import Protocol, cross_session
from sigverify.evaluation import run_folder
from sigverify.evaluation.identification.scoring import plan_identification
from sigverify.evaluation.identification.tasks import Identification
from sigverify.evaluation.plans import system_record
from sigverify.evaluation.run_record import Evaluation, RunRecord
from sigverify.evaluation.systems import System
from sigverify.evaluation.verification import plan_verification
from sigverify.jobs.journal import resumable
from sigverify.jobs.progress import Progress, silently
from sigverify.jobs.workers import Workers


def evaluate(
    catalog: Catalog,
    systems: Sequence[System],
    protocol: Protocol | Identification | Path = cross_session,
    *,
    policy: Policy | None = None,
    seed: int = 0,
    workers: Workers | None = None,
    folder: Path | None = None,
    progress: Progress = silently,
) -> Evaluation:
    """Scores every system on the same trials. The first is the one under test.

    `protocol` may be the path of a trial list. With a `folder`, the run is kept there, and resumes after a kill.
    """
    policy = policy or Policy()
    if isinstance(protocol, Identification):
        plan = plan_identification(catalog, systems[0], protocol, policy)
    else:
        plan = plan_verification(catalog, systems, protocol, policy, seed)
    checksums = {corpus.name: corpus.checksum for corpus in catalog.corpora}
    if isinstance(protocol, Path):
        checksums["trial list"] = hashlib.sha256(protocol.read_bytes()).hexdigest()[:16]
    system_records = [system_record(system, plan.people) for system in plan.systems]
    record = RunRecord(
        version=version("sigverify"),
        protocol=plan.protocol,
        definition=None if isinstance(protocol, Path) else protocol,
        references=plan.references,
        seed=seed,
        policy=policy,
        systems=system_records,
        refitted=len(system_records[0].ids) > 1,
        visits=plan.visits,
        checksums=checksums,
        problems=[*catalog.problems, *plan.skipped],
    )
    if folder is not None:
        run_folder.begin(folder, record, plan.trial_count)
        if run_folder.is_finished(folder):
            return run_folder.finished_run(folder)
    journal = None if folder is None else folder / run_folder.JOURNAL
    keys = [f"{plan.protocol}: {person.key}" for person in plan.people]
    results = resumable(journal, workers or Workers(), plan.run_job, keys, lambda at: plan.job_for(plan.people[at]))
    trials = plan.tabulate(progress(results, "Scoring", len(keys)))
    if folder is not None:
        run_folder.finish(folder, trials)
    return Evaluation(record, trials)
