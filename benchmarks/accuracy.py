"""Error rates under every protocol and for each matcher, on writers that nothing was fitted on."""

from common import FORGED, arguments, pen_writers, print_table, trials_of, verifiers_in

from sigverify.evaluation.protocols import PROTOCOLS
from sigverify.evaluation.summary import by_corpus, eer_of, gain_over_baseline
from sigverify.fitting.folds import DEVELOPMENT_FOLD
from sigverify.models.schema import NETWORK_NAMES


def skilled_eers(trials):
    return [eer_of(by_corpus(trials)[name], "skilled") for name in FORGED]


def untouched(trials):
    return [each for each in trials if each.fold != DEVELOPMENT_FOLD]


def main():
    given = arguments(__doc__, fitted="The checkpoints of train --folds.")
    writers = pen_writers(given.data)
    verifiers = {name: verifiers_in(given.fitted, name) for name in ("fused", "dtw", *NETWORK_NAMES)}
    trials = {name: trials_of(own, writers) for name, own in verifiers.items()}
    rows = [[name, *skilled_eers(own), *skilled_eers(untouched(own))] for name, own in trials.items()]
    print_table("Skilled EER %, on all folds and then on folds 1 and 2", ["Matcher", *FORGED, *FORGED], rows)

    paired = [ours._replace(baseline=dtw.score) for ours, dtw in zip(trials["fused"], trials["dtw"], strict=True)]
    print("\nGain of fused over dtw:", gain_over_baseline(paired))
    print("On folds 1 and 2:", gain_over_baseline(untouched(paired)))

    rows = []
    for protocol, count in [("retimed", 5), ("web", 5), *(("cross-session", n) for n in (1, 3, 10)), ("mixed", 5)]:
        eers = (
            skilled_eers(trials_of(verifiers[name], writers, PROTOCOLS[protocol], count)) for name in ("fused", "dtw")
        )
        rows.append([protocol, count, *(f"{fused:.2f} ({dtw:.2f})" for fused, dtw in zip(*eers, strict=True))])
    print_table("Skilled EER %: fused (dtw)", ["Protocol", "References", *FORGED], rows)


if __name__ == "__main__":
    main()
