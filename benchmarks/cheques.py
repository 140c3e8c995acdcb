"""Real signatures on cheques, forms and cards. The segmenter and the `synthetic` bundle have seen no real writer."""

import itertools
import math
import zipfile
from collections import defaultdict
from pathlib import PurePosixPath

import numpy as np
from cheque_pages import bitonal, cheques_in, coverage_of, in_colour, on_a_card, on_a_printed_form
from common import SCAN_ARCHIVES, data_folder, overlap, print_table, unguarded_template, verifier_named
from scans import spread_out

import sigverify as sv
from sigverify import metrics
from sigverify.core.located import one_of
from sigverify.datasets.entries import FORGED
from sigverify.datasets.published import scan_listing_of
from sigverify.jobs.workers import Workers
from sigverify.offline.locating import likely, signatures_on

CORPORA = ("cedar", "bhsig-hindi", "bhsig-bengali", "nfi-scans", "utsig")
WRITERS, PROBES_OF_A_LABEL = 19, 5
CAPTURES = {"In colour": in_colour, "Bitonal": bitonal}
WHOLE = 0.8
"""A box that overlaps the true one by this much holds the whole signature, and little else."""


def score_of(verifier, template, signatures):
    """A page with no signature, or with several, counts as the worst score."""
    try:
        return verifier.verify(template, one_of(likely(signatures)).crop).score if signatures else -math.inf
    except sv.QualityError:
        return -math.inf


def on_cheques(cheques, samples, rng):
    """One writer's measurements, by name."""
    verifier, measured = verifier_named("synthetic"), defaultdict(list)
    template = unguarded_template(verifier, samples["references"])
    for label in ("genuine", "skilled"):
        for probe in samples[label]:
            measured["Clean crops", label].append(score_of(verifier, template, list(signatures_on(probe))))
            cheque, box = cheques.filled_in(probe, rng.integers(5), rng)
            for name, capture in CAPTURES.items():
                file, scale = capture(cheque)
                signatures, true_box = sv.locate(file), sv.Box(*(scale * length for length in box))
                measured[name, label].append(score_of(verifier, template, signatures))
                measured[name, "whole"].append(bool(signatures) and overlap(signatures[0].box, true_box) >= WHOLE)
                measured[name, "decided"].append(measured[name, label][-1] > -math.inf)
    for _ in range(2):
        cheque, _ = cheques.filled_in(None, rng.integers(5), rng)
        for name, capture in CAPTURES.items():
            measured[name, "nothing"].append(not sv.locate(capture(cheque)[0]))
    return measured


def is_accepted(verifier, template, scan):
    try:
        return verifier.verify(template, scan).decision == "accept"
    except sv.QualityError:
        return False


def under_the_same_print(cheques, samples, rng):
    """One reference with print around it, against the same print unsigned and signed by others."""
    verifier, measured, design, seed = verifier_named("default"), defaultdict(list), *rng.integers(10**6, size=2)

    def on_form(signature):
        return on_a_printed_form(signature, seed)

    def on_cheque(signature):
        return sv.read(bitonal(cheques.filled_in(signature, design, rng)[0])[0])

    for printed, strangers in ((on_form, samples["strangers"]), (on_cheque, samples["strangers"][:3])):
        try:
            template = verifier.enroll([printed(samples["references"][0])])
        except sv.EnrollmentError:
            measured["Print", "refused"].append(True)
            continue
        measured["Print", "refused"].append(False)
        measured["Print", "unsigned"].append(is_accepted(verifier, template, printed(None)))
        measured["Print", "stranger"] += [is_accepted(verifier, template, printed(other)) for other in strangers]
    return measured


def on_cards(samples, rng):
    def references_from(signatures):
        try:
            return len(verifier_named("synthetic").enroll([on_a_card(map(coverage_of, signatures), rng)]).references)
        except sv.EnrollmentError:
            return 0

    specimens = samples["references"][:3]
    return {
        ("Cards", "own"): [references_from(specimens)],
        ("Cards", "with an officer's"): [references_from([*specimens, samples["strangers"][0]])],
    }


def measured_for(job):
    data, seed, stored = job
    samples = {name: list(map(sv.read, group)) for name, group in stored.items()}
    cheques, rng = cheques_in(data), np.random.default_rng(seed)
    return on_cheques(cheques, samples, rng) | under_the_same_print(cheques, samples, rng) | on_cards(samples, rng)


def eer(measured, name):
    return 100 * metrics.eer(genuine=measured[name, "genuine"], impostor=measured[name, "skilled"])


def report(by_corpus):
    total = defaultdict(list)
    for key, values in itertools.chain.from_iterable(measured.items() for measured in by_corpus.values()):
        total[key] += values
    rates = {name: [eer(measured, name) for measured in by_corpus.values()] for name in ("Clean crops", *CAPTURES)}
    print_table("Skilled EER %", ["", *by_corpus, "Mean"], [[name, *row, np.mean(row)] for name, row in rates.items()])
    print_table(
        f"% of {len(total['Bitonal', 'whole'])} signed cheques, and of {len(total['Bitonal', 'nothing'])} unsigned",
        ["", "First box is whole", "Decided without a box", "Unsigned gives nothing"],
        [[name, *(100 * np.mean(total[name, key]) for key in ("whole", "decided", "nothing"))] for name in CAPTURES],
    )
    outcomes = {"References refused": "refused", "Unsigned accepted": "unsigned", "Strangers accepted": "stranger"}
    rows = [[name, sum(total["Print", key]), len(total["Print", key])] for name, key in outcomes.items()]
    print_table("Under the same print as the reference", ["", "Count", "Of"], rows)
    rows = [[name, *np.bincount(total["Cards", name], minlength=5)[:5]] for name in ("own", "with an officer's")]
    print_table("Cards of three specimens, by the references enrolled", ["", "Refused", 1, 2, 3, 4], rows)


def files_of_writers(data):
    """Some forged writers of each corpus, each with the distinct files of their genuine signatures and forgeries."""
    writers = defaultdict(lambda: {"genuine": {}, "skilled": {}})
    for archive_name in SCAN_ARCHIVES:
        with zipfile.ZipFile(data / archive_name) as archive:
            listings = filter(None, (scan_listing_of(name, PurePosixPath(name)) for name in archive.namelist()))
            for name, place, *_ in sorted(listings, key=lambda listing: listing.place):
                writers[place[:2]]["skilled" if place.sitting == FORGED else "genuine"][archive.read(name)] = None
    forged = [(corpus, files) for (corpus, _), files in writers.items() if files["skilled"]]
    return {name: spread_out([files for corpus, files in forged if corpus == name], WRITERS) for name in CORPORA}


def jobs_for(data):
    for corpus, writers in files_of_writers(data).items():
        for position, files in enumerate(writers):
            genuine = list(files["genuine"])
            groups = {
                "references": genuine[:5],
                "genuine": spread_out(genuine[5:], PROBES_OF_A_LABEL),
                "skilled": spread_out(list(files["skilled"]), PROBES_OF_A_LABEL),
                "strangers": [next(iter(writers[position - back]["genuine"])) for back in range(1, 8)],
            }
            yield corpus, (data, [CORPORA.index(corpus), position], groups)


if __name__ == "__main__":
    corpora, jobs = zip(*jobs_for(data_folder(__doc__)), strict=True)
    by_corpus = {corpus: defaultdict(list) for corpus in CORPORA}
    for corpus, measured in zip(corpora, Workers().map(measured_for, jobs), strict=True):
        for key, values in measured.items():
            by_corpus[corpus][key] += values
    report(by_corpus)
