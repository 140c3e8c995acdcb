"""Each corpus of scans under a bundle whose network, fusion and thresholds were fitted on the others.

It is a short cut to five runs of `train --scans --without`. Each network is trained afresh, but the other corpora's
trials come from the checkpoints, and so from cross-fitted networks that had seen some of the corpus left out.
"""

from collections import defaultdict, deque

import numpy as np
from common import PEN_ARCHIVES, SCAN_ARCHIVES, arguments, print_table, unguarded_template
from scans import LABELS, PROBES_OF_A_LABEL, eer, loaded, spread_out, stored

import sigverify as sv
from sigverify.calibration.design import fit_model
from sigverify.calibration.offline import OfflineDesign
from sigverify.calibration.trials import TrialTable, concatenated
from sigverify.datasets import open_catalog
from sigverify.evaluation.systems import BundleEngine, usable_features
from sigverify.jobs.progress import silently
from sigverify.jobs.workers import Workers
from sigverify.offline.matchers.cnn import NETWORK_FILE
from sigverify.training.cross_fitting import digest_of, splits_by
from sigverify.training.offline.dataset import as_drawn, cleaned_subjects
from sigverify.training.offline.task import matchers_with, network_task, steps_for, trainable
from sigverify.training.runs import recordings_in
from sigverify.training.scheduling import together
from sigverify.training.trainer import train
from sigverify.verifier import pipeline_of

REFERENCE_COUNTS = (1, 3, 5)
GENUINES, FORGERIES, FORGED_WRITERS_FOR_A_SAMPLE = 6, 12, 50


def outcomes_of(job):
    """For each number of references: whether enrolment passed, and each probe's score and acceptance."""
    engine, groups = job
    samples, pipeline, outcomes = loaded(groups), pipeline_of(engine.verifier), {}
    probes = {label: usable_features(pipeline.preprocess, samples[label]) for label in LABELS}
    for count in REFERENCE_COUNTS:
        references = samples["references"][:count]
        try:
            template, is_enrolled = engine.verifier.enroll(references), True
        except sv.EnrollmentError:
            is_enrolled, is_usable = False, usable_features(pipeline.preprocess, references)
            template = unguarded_template(engine.verifier, references) if is_usable else None
        outcomes[count] = {"refused": [not is_enrolled]}
        for label in LABELS:
            results = [pipeline.verify(template, probe, sv.Policy()).result for probe in probes[label] if template]
            unusable = len(samples[label]) - len(results)
            outcomes[count][label] = [result.score for result in results] + [-np.inf] * unusable
            accepted = [is_enrolled and result.decision == "accept" for result in results]
            outcomes[count][f"{label} accepted"] = accepted + [False] * unusable
    return outcomes


def jobs_for(catalog, corpus, engine):
    is_few = sum(bool(person.forgeries) for person in corpus.writers) < FORGED_WRITERS_FOR_A_SAMPLE
    for person in corpus.writers:
        groups = {
            "references": person.genuines[:5],
            "genuine": spread_out(person.genuines[5:], GENUINES),
            "skilled": person.forgeries if is_few else spread_out(person.forgeries, FORGERIES),
        }
        yield engine, stored(catalog, groups)


def is_kin(corpus, left_out):
    """SigComp2009's two collections, scanned or drawn, are left out together."""
    return corpus == left_out or (left_out == "nfi-scans" and corpus.startswith(("nfi", "nisdcc")))


def networks_without_each(catalogs, folder):
    subjects = trainable(subject for catalog in catalogs for subject in cleaned_subjects(catalog, silently))
    paths, runs = {name: folder / f"without-{name}.onnx" for name in PROBES_OF_A_LABEL}, []
    for name, path in paths.items():
        others = [subject for subject in subjects if not is_kin(subject.corpus, name)]
        if not path.exists():
            runs.append(train(network_task(others, steps_for(others)), path))
    deque(together(runs), maxlen=0)
    return {name: path.read_bytes() for name, path in paths.items()}


def cross_fitted_trials(people, folder):
    splits = splits_by([person.fold for person in people], people)
    paths = (folder / f"trials-{digest_of(seen)}-{digest_of(held_out)}.npz" for seen, held_out in splits)
    return concatenated([TrialTable.from_bytes(path.read_bytes()) for path in paths])


def bundle_without(name, network, trials):
    design, sources, rows = OfflineDesign(), matchers_with({NETWORK_FILE: network}), trials.rows
    others = trials.with_rows(rows[[not is_kin(corpus, name) for corpus in rows["corpus"]]])
    return design.unfitted(sources).with_model(design.modality, fit_model(design, others, sources), sources)


def percent(writers, outcome):
    return 100 * np.mean([happened for outcomes in writers for happened in outcomes[outcome]])


if __name__ == "__main__":
    given = arguments(__doc__, checkpoints="Those of `train --scans --folds`.")
    paths = [given.data / name for name in (*PEN_ARCHIVES, *SCAN_ARCHIVES)]
    catalog = open_catalog(paths, scans=True)
    networks = networks_without_each([catalog, as_drawn(recordings_in(paths, []))], given.checkpoints)
    trials, results = cross_fitted_trials(catalog.people, given.checkpoints), defaultdict(dict)
    for corpus in (corpus for corpus in catalog.corpora if corpus.name in networks):
        engine = BundleEngine(bundle_without(corpus.name, networks[corpus.name], trials))
        writers = list(Workers().map(outcomes_of, jobs_for(catalog, corpus, engine)))
        for count in REFERENCE_COUNTS:
            results[count][corpus.name] = [outcomes[count] for outcomes in writers]
    for count, by_corpus in results.items():
        rows = [["Skilled EER", *map(eer, by_corpus.values())]]
        for outcome in ("genuine accepted", "skilled accepted", "refused"):
            rows.append([outcome.capitalize(), *(percent(writers, outcome) for writers in by_corpus.values())])
        print_table(f"{count} references, in %", ["", *by_corpus], rows)
