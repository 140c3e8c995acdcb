"""Error rates and outcomes under every protocol, on writers that fusion and calibration were not fitted on."""

import itertools

import numpy as np
from common import data_folder, print_table

from sigverify.evaluation.corpora import load_corpora
from sigverify.evaluation.protocols import PROTOCOLS, Split, cross_session
from sigverify.evaluation.refitting import verifiers_by_fold
from sigverify.evaluation.runs import run
from sigverify.evaluation.summary import (
    by_corpus,
    eer_of,
    gain_over_baseline,
    outcome_shares,
    summarise,
)
from sigverify.fitting.trials import collect_batches
from sigverify.online.consistency import consistency_of
from sigverify.online.multi_dtw import MultiDtw
from sigverify.online.preprocessing import prepare
from sigverify.synthesis.effects import as_web_capture, duration_of, retimed, size_of

HEADLINE = ("svc2004-task1", "svc2004-task2", "nfi")
DEVELOPMENT_FOLD = 0


def trials_of(verifiers, writers, protocol=cross_session, references=5, baseline=False):
    return list(itertools.chain.from_iterable(run(verifiers, writers, protocol, references, with_baseline=baseline)))


def changing(references=None, probes=None):
    """The cross-session protocol with its references or its probes changed."""

    def protocol(writer, strangers, count):
        for split in cross_session(writer, [], count):
            rng = writer.random("changing")
            yield Split(
                [references(each, rng) if references else each for each in split.references],
                *([probes(each) if probes else each for each in group] for group in split[1:]),
            )

    return protocol


def shaky(sample, rng):
    """Signed carelessly on purpose: off in pace, rhythm and shape."""
    t = np.maximum.accumulate(sample.t)
    waves = [np.sin(2 * np.pi * (rng.uniform(0.5, 2) * t + rng.random())) for _ in range(3)]
    wobble = 0.04 * size_of(sample)
    return sample.replace(
        x=sample.x + wobble * waves[0], y=sample.y + wobble * waves[1], t=rng.uniform(0.8, 1.5) * (t + 0.04 * waves[2])
    )


def least_alike(writer, strangers, count):
    """References picked one by one, from both sittings, to be as unlike as can be."""
    motions, chosen = [prepare(each) for each in writer.genuines], [0]
    while len(chosen) < count:
        rest = [i for i in range(len(motions)) if i not in chosen]
        chosen.append(max(rest, key=lambda i: consistency_of([motions[k] for k in (*chosen, i)]).spread))
    rest = [each for i, each in enumerate(writer.genuines) if i not in chosen]
    yield Split([writer.genuines[i] for i in chosen], rest, list(writer.forgeries), [])


def hurried(writer, strangers, count):
    for split in cross_session(writer, [], count):
        seconds = 0.7 * np.mean([duration_of(each) for each in split.references])
        yield split._replace(skilled=[retimed(each, seconds) for each in split.skilled])


def dropping(*channels):
    return changing(probes=lambda sample: sample.replace(**dict.fromkeys(channels)))


def forgers_choice(verifiers, writers, references):
    """A forgery counts as accepted if it is with any subset of its channels, or as a web capture."""
    optional = (("pressure",), ("azimuth", "altitude"), ("device",))
    subsets = (subset for size in range(4) for subset in itertools.combinations(optional, size))
    ways = [*(dropping(*itertools.chain(*subset)) for subset in subsets), changing(probes=as_web_capture)]
    runs = [
        [each for each in trials_of(verifiers, writers, way, references) if each.label == "skilled"] for way in ways
    ]
    return 100 * np.mean([any(each.decision == "accept" for each in same) for same in zip(*runs, strict=True)])


def shares_row(name, trials):
    shares = outcome_shares(trials)
    cells = [
        " / ".join(f"{share:.1f}" for share in shares[label].values()) if label in shares else ""
        for label in ("genuine", "skilled")
    ]
    refused = len({each.writer for each in trials if not each.enrolled})
    return [name, *cells, refused, eer_of(trials, "skilled") if "skilled" in shares else ""]


def headline(verifiers, writers):
    trials = trials_of(verifiers, writers, baseline=True)
    rows = []
    for name, own in by_corpus(trials).items():
        summary, untouched = summarise(own), [each for each in own if each.fold != DEVELOPMENT_FOLD]
        for kind in ("skilled", "random"):
            if rate := getattr(summary, kind):
                interval = "{:.1f} to {:.1f}".format(*rate.interval)
                apart = f"{eer_of(untouched, kind):.2f} ({eer_of(untouched, kind, 'baseline'):.2f})"
                rows.append([name, kind, rate.eer, interval, rate.per_writer_eer, rate.plain_dtw_eer, apart])
    print_table(
        "EER %, cross-session",
        ["Corpus", "Forgeries", "EER", "95%", "Per writer", "Plain DTW", "Folds 1 and 2 (plain DTW)"],
        rows,
    )
    three = [each for each in trials if each.corpus in HEADLINE]
    print("\nGain over plain DTW:", gain_over_baseline(three))
    print("Folds 1 and 2 only:", gain_over_baseline([each for each in three if each.fold != DEVELOPMENT_FOLD]))
    print("Worst writers:", summarise(three).skilled.worst_writers)
    return by_corpus(trials)


def other_protocols(verifiers, writers):
    rows = []
    for name, count in [
        *((name, 5) for name in PROTOCOLS if name != "cross-session"),
        *(("cross-session", n) for n in (1, 3, 10)),
    ]:
        trials = by_corpus(
            trials_of(verifiers, writers, lambda w, _, n, name=name: PROTOCOLS[name](w, [], n), count, baseline=True)
        )
        rows.append(
            [
                name,
                count,
                *(
                    f"{eer_of(trials[c], 'skilled'):.2f} ({eer_of(trials[c], 'skilled', 'baseline'):.2f})"
                    for c in HEADLINE
                ),
            ]
        )
    print_table("Skilled EER % (plain DTW)", ["Protocol", "References", *HEADLINE], rows)


def updating(verifiers, writers):
    """Each genuine of the second sitting comes after two forgeries, and every accept is passed to `update`."""
    accepted, admitted = {"genuine": [], "skilled": []}, {"genuine": 0, "skilled": 0}
    for writer in writers:
        verifier = verifiers[writer.fold]
        template = verifier.enroll_unguarded([prepare(each) for each in writer.genuines[:5]])
        for turn, genuine in enumerate(writer.sittings[1]):
            for label, sample in [*(("skilled", each) for each in writer.forgeries[turn::10]), ("genuine", genuine)]:
                accepted[label].append(verifier.verify(template, sample).decision == "accept")
                change = verifier.update(template, sample)
                template, admitted[label] = change.template, admitted[label] + change.admitted
    rows = [[label, 100 * np.mean(own), f"{admitted[label]} of {len(own)}"] for label, own in accepted.items()]
    print_table("SVC2004 Task 2 with update", ["Probes", "Accepted %", "Admitted"], rows)


def main():
    corpora = load_corpora([data_folder(__doc__)])
    writers = [writer for corpus in corpora for writer in corpus.writers]
    batches = list(itertools.chain.from_iterable(collect_batches(MultiDtw(), writers)))
    verifiers = dict(verifiers_by_fold(batches, corpora))
    unaware = dict(verifiers_by_fold([each for each in batches if each.corpus != "svc2004-task2"], corpora))
    task2 = [writer for writer in writers if writer.corpus == "svc2004-task2"]

    trials = headline(verifiers, writers)
    columns = ["", "Genuine: accept / review / reject %", "Skilled", "Not enrolled", "EER %"]
    print_table("The default policy", columns, [shares_row(name, own) for name, own in trials.items()])
    cases = {
        "5 references": (cross_session, 5),
        "10 references": (cross_session, 10),
        "3 references": (cross_session, 3),
        "1 reference": (cross_session, 1),
        "the 5 least alike": (least_alike, 5),
        "5 shaky references": (changing(references=shaky), 5),
        "no tilt or pressure": (dropping("azimuth", "altitude", "pressure"), 5),
        "nor a named device": (dropping("azimuth", "altitude", "pressure", "device"), 5),
        "no timing": (dropping("t"), 5),
        "web": (PROTOCOLS["web"], 5),
        "retimed": (PROTOCOLS["retimed"], 5),
        "forgeries hurried to 70%": (hurried, 5),
    }
    for title, fitted in {
        "SVC2004 Task 2": verifiers,
        "The same, with Task 2 left out of the fitting": unaware,
    }.items():
        print_table(title, columns, [shares_row(name, trials_of(fitted, task2, *case)) for name, case in cases.items()])
        print("\nForgeries accepted %, with the forger's best choice of channels:")
        print(*(f"  With {count}: {forgers_choice(fitted, task2, count):.2f}" for count in (5, 3, 1)), sep="\n")

    updating(verifiers, task2)
    other_protocols(verifiers, [writer for writer in writers if writer.corpus in HEADLINE])


if __name__ == "__main__":
    main()
