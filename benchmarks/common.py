"""What the benchmarks share."""

import argparse
import functools
import platform
import time
from importlib.metadata import version
from pathlib import Path

from joblib import Parallel, delayed

import sigverify as sv
from sigverify.datasets import load_corpora
from sigverify.datasets.protocols import cross_session
from sigverify.datasets.subjects import random_impostors_for
from sigverify.evaluation.systems import BundleEngine, bundles_at, usable_features
from sigverify.evaluation.trials import LABELS, trial_table
from sigverify.pipeline.enrollment import enroll_unguarded
from sigverify.verifier import pipeline_of

PEN_ARCHIVES = ("svc2004.zip", "sigcomp2009-online.tar.xz", "mobisig.tar.xz")
SCAN_ARCHIVES = ("cedar.zip", "bhsig260.zip", "sigcomp2009-offline.zip", "utsig.zip")
HANDWRITING_ARCHIVES = ("unipen-words.tar.xz", "icdar2013-wi.zip")


def arguments(description, **more):
    """`more` gives the help for each further path."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="The folder that holds svc2004.zip and the other pen corpora.")
    for name, text in more.items():
        parser.add_argument(name, type=Path, help=text)
    return parser.parse_args()


def data_folder(description):
    return arguments(description).data


@functools.cache
def verifier_named(bundle):
    return sv.Verifier(bundle)


def verifiers_in(folder):
    """By fold. `folder` is a bundle, or the checkpoints of `train --folds`."""
    return {fold: sv.Verifier(bundle) for fold, bundle in bundles_at(str(folder)).items()}


def unguarded_template(verifier, samples):
    """A template of these samples, even if `enroll` would refuse them."""
    pipeline = pipeline_of(verifier)
    return enroll_unguarded(pipeline, usable_features(pipeline.preprocess, samples))


def is_refused(verifier, samples):
    try:
        verifier.enroll(samples)
    except sv.EnrollmentError:
        return True
    return False


def is_replay(result):
    return result.reasons[0].code == "replay"


def trials_of(verifiers, writers, protocol=cross_session, references=5, *, random_impostors=False):
    """Scores writers who are in memory. `protocol` is any function that gives splits, so it can change the samples."""

    def rows_of(writer):
        engine = BundleEngine(verifiers[writer.fold].bundle, verifiers[writer.fold].matcher)
        impostors = random_impostors_for(writer, writers, cross_session.random_forgeries) if random_impostors else []
        rows = []
        for split in protocol(writer, impostors, references):
            enrolment = engine.enrol(split.references, sv.Policy())
            for label in LABELS:
                for score, decision, _ in map(enrolment.check, getattr(split, label)):
                    rows.append([writer.id, label, enrolment.passed, score, decision.value])
        return rows

    by_writer = Parallel(-1, prefer="threads")(map(delayed(rows_of), writers))
    return trial_table(
        [row for rows in by_writer for row in rows], ["writer", "label", "enrolled", "score", "decision"]
    )


def pen_corpora(data):
    return load_corpora([data / name for name in PEN_ARCHIVES])


def writers_of(archive, corpus_name):
    (corpus,) = (corpus for corpus in load_corpora([archive]) if corpus.name == corpus_name)
    return corpus.writers


def task2_writers(data):
    return writers_of(data / "svc2004.zip", "svc2004-task2")


def overlap(first, second):
    """Of two boxes: the area that they share, over the area that they cover."""
    across = min(first.x + first.width, second.x + second.width) - max(first.x, second.x)
    down = min(first.y + first.height, second.y + second.height) - max(first.y, second.y)
    shared = max(across, 0) * max(down, 0)
    return shared / (first.width * first.height + second.width * second.height - shared)


def best_seconds(contenders, rounds=7):
    """The time of each contender's fastest round. They take turns, so that a busy machine slows them all alike."""
    best = dict.fromkeys(contenders, float("inf"))
    for _ in range(rounds + 1):
        for name, contender in contenders.items():
            start = time.perf_counter()
            contender()
            best[name] = min(best[name], time.perf_counter() - start)
    return best


def print_machine(*packages):
    print(
        f"{platform.machine()}, Python {platform.python_version()}",
        *(f"{name} {version(name)}" for name in packages),
        sep=", ",
    )


def print_table(title, columns, rows):
    print(f"\n{title}\n")
    for row in (columns, ["---"] * len(columns), *rows):
        print(
            "| " + " | ".join(f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in row) + " |",
            flush=True,
        )
