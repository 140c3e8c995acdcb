"""What a turn, or the choice of a kind in a mixed template, gives honest people and forgers.

Pen writers are unseen. Scans go to the default bundle, which has seen their writers.
"""

import itertools

import pandas as pd
from common import SCAN_ARCHIVES, arguments, pen_corpora, print_table, unguarded_template
from joblib import Parallel, delayed
from visits import visited

import sigverify as sv
from sigverify.bundles.assembly import OFFLINE
from sigverify.bundles.bundle import Bundle
from sigverify.core.turning import turned
from sigverify.datasets import open_catalog
from sigverify.datasets.protocols import Split, cross_session
from sigverify.datasets.spool import unpacked
from sigverify.datasets.subjects import random_impostors_for
from sigverify.evaluation.systems import bundles_at
from sigverify.synthesis.effects import as_web_capture
from sigverify.synthesis.scanning import scanned

MOST_PROBES, RANDOM_PROBES = 20, 10


def turn_rows(verifier, corpus, split):
    template, rows = unguarded_template(verifier, split.references), []
    for label in ("genuine", "skilled", "random"):
        for position, probe in enumerate(getattr(split, label)[:MOST_PROBES]):
            for way, quarters in (("upright", 0), ("turned", 1 + position % 3)):
                result = verifier.verify(template, turned(probe, quarters))
                is_accepted, was_turned = result.decision == "accept", "turned" in [r.code for r in result.reasons]
                rows.append([corpus, f"{label}, {way}", is_accepted])
                if not quarters:
                    rows.append([corpus, f"{label}, upright, accepted through a turn", is_accepted and was_turned])
    return rows


def by_finger(sample):
    return as_web_capture(sample).replace(device="finger")


KINDS = {
    "pen": lambda sample: sample,
    "finger": by_finger,
    "no device": lambda sample: by_finger(sample).replace(device=None),
    "scan": lambda sample: scanned(sample, seed=len(sample)),
}
MIXTURES = {"finger": ("pen", "finger", "no device"), "scan": ("pen", "scan")}
"""For the kind that is enrolled beside pens, the kinds that a visitor may choose."""


def mixed_rows(verifier, writer, enrolled_as, kinds):
    """No corpus has one person on two devices, so degraded or drawn pen signatures stand for the other kinds."""
    first, later = writer.sittings[0], writer.sittings[1]
    weaker = list(map(KINDS[enrolled_as], first[:5]))
    templates = {pens: unguarded_template(verifier, [*weaker, *first[5 : 5 + pens]]) for pens in (0, 1, 2, 3)}
    rows = []
    for kind, (label, samples) in itertools.product(kinds, (("honest", later), ("forgers", writer.forgeries))):
        probes = list(map(KINDS[kind], samples))
        for (pens, template), position in itertools.product(templates.items(), range(len(probes))):
            result = visited(verifier, template, probes, position)[-1]
            rows.append([f"{kind}: {label}", f"5 {enrolled_as} and {pens} pen", result.decision == "accept"])
    return rows


def with_default_scans(bundle):
    default = Bundle.load("default")
    return sv.Verifier(bundle.with_model(OFFLINE, default.manifest.models[OFFLINE], default.sources(OFFLINE)))


def scan_splits(data):
    """Every tenth writer of each corpus of scans."""
    catalog = open_catalog([data / name for name in SCAN_ARCHIVES], scans=True)
    for person in catalog.people[::10]:
        if person.forgeries and len(person.genuines) >= 10:
            groups = (
                person.genuines[:5],
                person.genuines[5:11],
                person.forgeries[:6],
                catalog.random_impostors(person, 6),
            )
            yield Split(*([unpacked(catalog.stored(entry)) for entry in group] for group in groups))


def print_shares(title, jobs):
    trials = pd.DataFrame(itertools.chain(*Parallel(-1)(jobs)), columns=["column", "row", "accepted"])
    shares = 100 * trials.pivot_table("accepted", "row", "column", sort=False).astype(float)
    print_table(title, ["", *shares.columns], shares.reset_index().to_numpy().tolist())


def turn_jobs(verifiers, corpora):
    for corpus in corpora:
        for writer in corpus.writers:
            impostors = random_impostors_for(writer, corpus.writers, RANDOM_PROBES)
            for split in cross_session(writer, impostors, 5):
                yield delayed(turn_rows)(verifiers[writer.fold], corpus.name, split)


if __name__ == "__main__":
    given = arguments(__doc__, folds="The checkpoints of train --folds.")
    verifiers = {fold: with_default_scans(bundle) for fold, bundle in bundles_at(given.folds).items()}
    corpora = [corpus for corpus in pen_corpora(given.data) if len(corpus.writers) >= 40]
    default = sv.Verifier()
    on_paper = (delayed(turn_rows)(default, "scans", split) for split in scan_splits(given.data))
    print_shares("Single signatures accepted, in percent", [*turn_jobs(verifiers, corpora), *on_paper])
    task2 = next(corpus for corpus in corpora if corpus.name == "svc2004-task2")
    for enrolled_as, kinds in MIXTURES.items():
        jobs = [delayed(mixed_rows)(verifiers[writer.fold], writer, enrolled_as, kinds) for writer in task2.writers]
        print_shares("Visits accepted against mixed templates, SVC2004 Task 2, in percent", jobs)
