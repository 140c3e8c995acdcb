"""Error rates for each matcher, or under each protocol, on writers that nothing was fitted on."""

import argparse
from pathlib import Path

from common import PEN_ARCHIVES, print_table

from sigverify.datasets import open_catalog
from sigverify.datasets.protocols import protocol_named
from sigverify.evaluation.evaluating import evaluate
from sigverify.evaluation.reports.comparison import compared
from sigverify.evaluation.reports.summary import eer_of
from sigverify.evaluation.systems import bundles_at, system_of
from sigverify.evaluation.trials import by_corpus, of_system

FORGED = ("svc2004-task1", "svc2004-task2", "nfi", "mobisig")
MATCHERS = ("fused", "residual", "dtw", "blstm", "gru", "siamese")


def scored(catalog, bundles, matchers, protocol="cross-session", references=5):
    plan = protocol_named(protocol, references).model_copy(update={"random_forgeries": 0})
    return evaluate(catalog, [system_of(name, bundles, name) for name in matchers], plan).trials


def eers_of(trials):
    return [eer_of(by_corpus(trials)[name], "skilled") for name in FORGED]


def by_matcher(catalog, bundles):
    trials = scored(catalog, bundles, MATCHERS)
    rows = [["fused", *eers_of(trials)], *([name, *eers_of(of_system(trials, name))] for name in MATCHERS[1:])]
    print_table("Skilled EER %", ["Matcher", *FORGED], rows)
    for name in ("residual", "dtw"):
        print(f"\nGain of fused over {name}:", compared(by_corpus(trials), name, calibrated=False).gain)


def by_protocol(catalog, bundles):
    cases = [("web", 5), *(("cross-session", count) for count in (1, 3, 10))]
    rows = [[*case, *eers_of(scored(catalog, bundles, ["fused"], *case))] for case in cases]
    print_table("Skilled EER %", ["Protocol", "References", *FORGED], rows)


if __name__ == "__main__":
    tables = {"matchers": by_matcher, "protocols": by_protocol}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=tables)
    parser.add_argument("data", type=Path, help="The folder that holds svc2004.zip and the other pen corpora.")
    parser.add_argument("fitted", help="The checkpoints of train --folds.")
    given = parser.parse_args()
    catalog = open_catalog([given.data / name for name in PEN_ARCHIVES]).whole()
    tables[given.table](catalog.without({"svc2004-sample", "nisdcc"}), bundles_at(given.fitted))
