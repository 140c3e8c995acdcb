"""Error rates for one signature and for a whole visit, cross-validated and with each pen corpus left out."""

import argparse
from pathlib import Path

import pandas as pd
from common import pen_corpora, print_table
from joblib import Parallel, delayed

import sigverify as sv
from sigverify.bundles.bundle import Bundle
from sigverify.datasets.protocols import cross_session, with_forgeries_retimed
from sigverify.datasets.subjects import random_impostors_for
from sigverify.evaluation.systems import BundleEngine, bundles_at
from sigverify.metrics import eer

CORPORA = ("svc2004-task1", "svc2004-task2", "nfi", "mobisig")
RETIMED, HURRIED = 1.0, 0.72
SPEEDS = (0.5, 0.6, HURRIED, 0.85, RETIMED, 1.25, 1.5)
"""The forgeries' duration, as a share of the references'."""
LOCKS_AFTER = 3
REFUSED = float("-inf")
COLUMNS = ["case", "label", "score", "first", "visit"]


def rows_of(enrolment, case, label, probes):
    for position, probe in enumerate(probes):
        outcome = enrolment.check(probe)
        after_visit = outcome.decision if label == "random" else enrolment.after_visit(probes, position, outcome)
        yield [case, label, outcome.score, outcome.decision.value, after_visit.value]


def visited(verifier, template, probes, position):
    """The signatures of a visit that begins with this probe, its first result and its last."""
    signatures = [probes[position]]
    first = last = verifier.verify(template, signatures)
    if first.next_step == "sign_again":
        signatures.append(probes[(position + 1) % len(probes)])
        last = verifier.verify(template, signatures)
    return signatures, first, last


def rows_with_update(verifier, split, case):
    """The genuine signatures come in the order of writing, and the forgeries are spread among them."""
    try:
        template = verifier.enroll(split.references)
    except sv.EnrollmentError:
        yield from ([case, "genuine", REFUSED, "reject", "reject"] for _ in split.genuine)
        return
    starts = [
        ((position + 0.5) / len(probes), label, probes, position)
        for label, probes in (("genuine", split.genuine), ("skilled", split.skilled))
        for position in range(len(probes))
    ]
    used = set()
    for _, label, probes, position in sorted(starts, key=lambda start: start[0]):
        if id(probes[position]) in used:
            continue
        signatures, first, last = visited(verifier, template, probes, position)
        if used.intersection(map(id, signatures)):
            continue  # No fresh signature was left for a second.
        yield [case, label, last.score, first.decision.value, last.decision.value]
        is_attested = case == "attested" and label == "genuine" and last.decision == "review"
        if last.decision == "accept" or is_attested:
            template = verifier.update(template, signatures, attested_by="teller" if is_attested else None).template
        if last.decision == "accept" or label == "genuine":
            used.update(map(id, signatures))


def trials_of(bundle, writer, impostors):
    engine, rows = BundleEngine(bundle), []
    for count in (1, 3, 5):
        for split in cross_session(writer, impostors if count == 5 else [], count):
            enrolment = engine.enrol(split.references, sv.Policy())
            for label in ("genuine", "skilled", "random"):
                rows += rows_of(enrolment, count, label, getattr(split, label))
            if count == 5 and split.skilled:
                for speed in SPEEDS:
                    rows += rows_of(enrolment, f"{speed}", "skilled", with_forgeries_retimed(split, speed).skilled)
                for case in ("update", "attested"):
                    rows += rows_with_update(engine.verifier, split, case)
    return pd.DataFrame(rows, columns=COLUMNS).assign(writer=writer.key)


def figures_of(trials):
    def of(case, label):
        return trials[(trials.case == case) & (trials.label == label)]

    def eer_against(case, label="skilled"):
        return 100 * eer(genuine=of(5, "genuine").score.to_numpy(), impostor=of(case, label).score.to_numpy())

    def share(case, label, column="visit", decision="accept"):
        return 100 * float((of(case, label)[column] == decision).mean())

    failed = of("update", "genuine").assign(failed=lambda visits: visits.visit != "accept")
    failed_in_a_row = failed[failed.score != REFUSED].groupby("writer").failed.rolling(LOCKS_AFTER).sum()
    return {
        "Skilled EER": eer_against(5),
        "The worse EER of retimed and hurried": max(eer_against(f"{speed}") for speed in (RETIMED, HURRIED)),
        "Random EER": eer_against(5, "random"),
        "Genuine accepted at the first signature": share(5, "genuine", "first"),
        "Genuine rejected at the first signature": share(5, "genuine", "first", "reject"),
        "Honest visits accepted": share(5, "genuine"),
        "Forgers' visits accepted": share(5, "skilled"),
        "Forgers' visits, at their best speed": max(share(f"{speed}", "skilled") for speed in SPEEDS),
        **{
            f"{visitor} visits, {name}": share(case, label)
            for case, name in (
                (3, "3 references"),
                (1, "1 reference"),
                ("update", "with update"),
                ("attested", "with reviews attested too"),
            )
            for label, visitor in (("genuine", "Honest"), ("skilled", "Forgers'"))
        },
        "Enrolled writers who fail three visits in a row, with update": (
            100 * float((failed_in_a_row.groupby("writer").max() == LOCKS_AFTER).mean())
        ),
    }


def print_figures(title, corpora, bundles_by_corpus):
    figures = {}
    for name, bundles in bundles_by_corpus.items():
        writers = corpora[name].writers
        jobs = (
            delayed(trials_of)(
                bundles[writer.fold], writer, random_impostors_for(writer, writers, cross_session.random_forgeries)
            )
            for writer in writers
        )
        figures[name] = figures_of(pd.concat(Parallel(-1)(jobs)))
    print_table(title, ["", *figures], pd.DataFrame(figures).reset_index().to_numpy().tolist())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="The folder that holds svc2004.zip and the other pen corpora.")
    parser.add_argument("--folds", help="The checkpoints of train --folds.")
    parser.add_argument("--without", nargs=2, action="append", metavar=("CORPUS", "BUNDLE"), default=[])
    given = parser.parse_args()
    corpora = {corpus.name: corpus for corpus in pen_corpora(given.data)}
    if given.folds:
        print_figures("Cross-validated, in percent", corpora, dict.fromkeys(CORPORA, bundles_at(given.folds)))
    if given.without:
        left_out = {name: dict.fromkeys(range(3), Bundle.load(folder)) for name, folder in given.without}
        print_figures("With the whole corpus left out, in percent", corpora, left_out)
