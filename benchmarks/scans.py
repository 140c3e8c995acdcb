"""Scans under other scanners, pens and forms; pen against paper; and the guards. Each writer is unseen."""

from collections import defaultdict
from pathlib import PurePosixPath

import numpy as np
from common import SCAN_ARCHIVES, arguments, is_refused, is_replay, print_table, unguarded_template

import sigverify as sv
from sigverify import metrics
from sigverify.datasets import open_catalog
from sigverify.datasets.spool import unpacked
from sigverify.evaluation.systems import BundleEngine, bundles_at
from sigverify.jobs.workers import Workers
from sigverify.synthesis import scanning

LABELS = ("genuine", "skilled")
STRESSED_WRITERS = 19
PROBES_OF_A_LABEL = {"cedar": 6, "bhsig-hindi": 6, "bhsig-bengali": 6, "nfi-scans": 7, "utsig": 6}
CEDAR_PAPER = {"genuine": 240, "skilled": 253}
"""The grey level of the paper, which alone tells CEDAR's forgeries from its genuine signatures."""


def other_pen(scan, rng):
    return scanning.in_another_pen(scan, rng.uniform(0.5, 1.2), rng.choice([-0.7, 1, 2]))


def on_the_others_paper(scan, label):
    tone = CEDAR_PAPER["skilled" if label == "genuine" else "genuine"]
    return sv.Scan((scan.pixels * (tone / np.median(scan.pixels))).clip(0, 255).round().astype(np.uint8))


ON_PROBES = {
    "As they are": lambda scan, rng: scan,
    "150 dpi": lambda scan, rng: scanning.rescaled(scan, 0.5),
    "JPEG of quality 50": lambda scan, rng: scanning.as_jpeg(scan, 50),
    "Turned by 5 degrees": lambda scan, rng: scanning.turned(scan, rng.choice([-5, 5])),
    "Crossed by a form's lines": scanning.on_a_form,
    "Another pen's tone and width": other_pen,
}
ON_BOTH = {"Both sides binarised": lambda scan, label: scanning.binarised(scan), "Paper swapped": on_the_others_paper}
COPIES = {
    "Rescaled to half": lambda scan, rng: scanning.rescaled(scan, 0.5),
    "Pasted on a form": scanning.on_a_form,
    "Printed and scanned, as simulated": scanning.printed_and_scanned,
    "Photographed at an angle": scanning.photographed,
    "Warped": scanning.warped,
    "Cropped": scanning.cropped,
}


def spread_out(entries, most):
    return [entries[i] for i in np.linspace(0, len(entries) - 1, min(most, len(entries))).astype(int)]


def stored(catalog, groups):
    """Named groups of entries, in the form in which they are sent to a worker."""
    return {name: list(map(catalog.stored, entries)) for name, entries in groups.items()}


def loaded(groups):
    return {name: list(map(unpacked, group)) for name, group in groups.items()}


def scores_of(enrolment, samples):
    return {label: [enrolment.check(probe).score for probe in samples[label]] for label in LABELS}


def stressed(job):
    """One writer's scores, by effect and then by label."""
    corpus, engine, seed, groups = job
    samples, rng, scores = loaded(groups), np.random.default_rng(seed), {}
    enrolment = engine.enrol(samples["references"], sv.Policy())
    for name, effect in ON_PROBES.items():
        probes = {label: [effect(probe, rng) for probe in samples[label]] for label in LABELS}
        scores[name] = scores_of(enrolment, probes)
    if corpus == "cedar":  # The other corpora are black and white already.
        for name, effect in ON_BOTH.items():
            references = [effect(reference, "genuine") for reference in samples["references"]]
            probes = {label: [effect(probe, label) for probe in samples[label]] for label in LABELS}
            scores[name] = scores_of(engine.enrol(references, sv.Policy()), probes)
    return corpus, scores


def eer(by_writer):
    genuine, skilled = (np.concatenate([scores[label] for scores in by_writer]) for label in LABELS)
    return 100 * metrics.eer(genuine=genuine, impostor=skilled)


def stress_jobs(catalog, engines):
    forged = ([person for person in corpus.writers if person.forgeries] for corpus in catalog.corpora)
    for seed, person in enumerate(person for people in forged for person in spread_out(people, STRESSED_WRITERS)):
        if most := PROBES_OF_A_LABEL.get(person.corpus):
            groups = {
                "references": person.genuines[:5],
                "genuine": spread_out(person.genuines[5:], most),
                "skilled": spread_out(person.forgeries, most),
            }
            yield person.corpus, engines[person.fold], seed, stored(catalog, groups)


def stress(catalog, engines):
    results = defaultdict(lambda: defaultdict(list))
    for corpus, by_effect in Workers().map(stressed, stress_jobs(catalog, engines)):
        for name, scores in by_effect.items():
            results[name][corpus].append(scores)
    rates = {name: {corpus: eer(scores) for corpus, scores in results[name].items()} for name in results}
    usual = rates["As they are"]
    rows = [
        [name, *(eers.get(corpus, "") for corpus in usual), sum(eers.values()) / sum(map(usual.get, eers))]
        for name, eers in rates.items()
    ]
    print_table("Skilled EER %, on some of each writer's probes", ["", *usual, "Their sum, over the usual"], rows)


def both_ways(job):
    """The scores against scanned references, and against the recordings of the same acts of signing."""
    engine, groups = job
    samples = loaded(groups)
    return [scores_of(engine.enrol(samples[name], sv.Policy()), samples) for name in ("scanned", "recorded")]


def pen_against_paper(catalog, recordings, engines):
    def acts(person):
        return {PurePosixPath(entry.name).stem: entry for entry in person.genuines}

    recorded_acts, jobs = {person.id: acts(person) for person in recordings.people if person.corpus == "nfi"}, []
    for person in (person for person in catalog.people if person.corpus == "nfi-scans"):
        scans, recorded = acts(person), recorded_acts.get(person.id, {})
        if len(enrolled := [act for act in scans if act in recorded][:5]) == 5:
            on_paper = {
                "scanned": [scans[act] for act in enrolled],
                "genuine": [entry for act, entry in scans.items() if act not in enrolled],
                "skilled": person.forgeries,
            }
            by_pen = {"recorded": [recorded[act] for act in enrolled]}
            jobs.append((engines[person.fold], stored(catalog, on_paper) | stored(recordings, by_pen)))
    rates = list(map(eer, zip(*Workers().map(both_ways, jobs), strict=True)))
    print_table(
        "NFI scans of other attempts, skilled EER %",
        ["Scanned references", "Recorded references", "Ratio"],
        [[*rates, rates[1] / rates[0]]],
    )


def guarded(job):
    """For each outcome, whether each try had it."""
    engine, seed, groups = job
    samples, verifier, rng = loaded(groups), engine.verifier, np.random.default_rng(seed)
    references, outcomes = samples["references"], defaultdict(list)
    outcomes["Real sets of three refused"].append(is_refused(verifier, references[:3]))
    outcomes["Real sets of five refused"].append(is_refused(verifier, references))
    outcomes["Sets with a random impostor refused"].append(is_refused(verifier, references[:4] + samples["impostor"]))
    template = unguarded_template(verifier, references)
    probes = [("Fresh signatures", fresh) for fresh in samples["fresh"]]
    probes.append(("Fresh at 150 dpi", scanning.rescaled(samples["fresh"][0], 0.5)))
    probes += [(name, copy(references[seed % 5], rng)) for name, copy in COPIES.items()]
    for name, probe in probes:
        try:
            result = verifier.verify(template, probe)
        except sv.QualityError:
            continue
        outcomes[f"{name}: replay"].append(is_replay(result))
        outcomes[f"{name}: possible copy"].append(any(reason.code == "possible_copy" for reason in result.reasons))
        outcomes[f"{name}: accepted"].append(result.decision == "accept")
    return outcomes


def guards(catalog, engines):
    def job_for(seed, person):
        groups = {
            "references": person.genuines[:5],
            "fresh": spread_out(person.genuines[5:], 5),
            "impostor": catalog.random_impostors(person, 1),
        }
        return engines[person.fold], seed, stored(catalog, groups)

    people = [person for person in catalog.people if person.corpus in PROBES_OF_A_LABEL and len(person.genuines) > 5]
    tries = defaultdict(lambda: defaultdict(list))
    jobs = (job_for(seed, person) for seed, person in enumerate(people))
    for person, outcomes in zip(people, Workers().map(guarded, jobs), strict=True):
        for name, happened in outcomes.items():
            tries[name]["All"] += happened
            tries[name][person.corpus] += happened
    columns = ["All", *PROBES_OF_A_LABEL]
    rows = [[name, *(100 * np.mean(row[column]) for column in columns), len(row["All"])] for name, row in tries.items()]
    print_table(f"Guards, for {len(people)} writers, in %", ["", *columns, "Tries"], rows)


if __name__ == "__main__":
    given = arguments(__doc__, checkpoints="Those of `train --scans --folds`.")
    catalog = open_catalog([given.data / name for name in SCAN_ARCHIVES], scans=True)
    engines = {fold: BundleEngine(bundle) for fold, bundle in bundles_at(str(given.checkpoints)).items()}
    guards(catalog, engines)
    pen_against_paper(catalog, open_catalog([given.data / "sigcomp2009-online.tar.xz"]), engines)
    stress(catalog, engines)
