"""One evaluation from start to finish."""

import csv
import io
from collections.abc import Callable, Iterable, Sequence
from importlib.metadata import version
from typing import Any, NamedTuple

from sigverify.core.errors import EvaluationError
from sigverify.core.policy import Policy
from sigverify.evaluation.corpora import Corpus
from sigverify.evaluation.protocols import PROTOCOLS
from sigverify.evaluation.refitting import verifiers_by_fold, writers_seen_by
from sigverify.evaluation.runs import Trial, run
from sigverify.evaluation.summary import SEED, Gain, Summary, by_corpus, gain_over_baseline, summarise
from sigverify.fitting.bundles import fit_bundle
from sigverify.fitting.folds import FOLDS
from sigverify.fitting.trials import Batch, collect_batches
from sigverify.models.bundle import Bundle
from sigverify.online.multi_dtw import MultiDtw
from sigverify.verifier import Verifier

Progress = Callable[[Iterable[Any], str, int], Iterable[Any]]
"""Passes on the items of a stage, given its name and length."""


class Report(Summary):
    """The figures at the top level pool all the corpora under one threshold."""

    version: str
    protocol: str
    references: int
    seed: int
    policy: Policy
    bundles: list[str]
    refitted: bool
    seen_writers: dict[str, int]
    """By corpus, how many of the scored writers the bundle was fitted on. Any at all flatter the figures."""
    skipped_writers: list[str]
    """Those with too few genuine signatures for the protocol."""
    checksums: dict[str, str]
    corpora: dict[str, Summary]
    gain_over_plain_dtw: Gain | None


class Evaluation(NamedTuple):
    report: Report
    trials: list[Trial]
    batches: list[Batch]

    def scores_csv(self) -> str:
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows([Trial._fields, *self.trials])
        return text.getvalue()

    def bundle_fitted_on(self, corpora: Sequence[Corpus], name: str) -> Bundle:
        """A bundle fitted on every fold, carrying the figures that the held-out folds gave."""
        rates = {
            corpus: {f"{kind}_eer": rate.eer for kind in ("skilled", "random") if (rate := getattr(summary, kind))}
            for corpus, summary in self.report.corpora.items()
        }
        measured = {
            f"{corpus}, {self.report.protocol}, {self.report.references} references": own
            for corpus, own in rates.items()
            if own
        }
        return fit_bundle(name, MultiDtw(), self.batches, [corpus.description() for corpus in corpora], measured)


def evaluate(
    corpora: Sequence[Corpus],
    verifier: Verifier | None,
    *,
    protocol: str = "cross-session",
    references: int = 5,
    policy: Policy | None = None,
    progress: Progress = lambda items, stage, length: items,
) -> Evaluation:
    """Score `verifier`, or with None fit fusion and calibration afresh for each fold."""
    if protocol not in PROTOCOLS:
        raise EvaluationError(
            "unknown_protocol", f"There is no protocol {protocol!r}. Choose from: {', '.join(PROTOCOLS)}."
        )
    writers, batches = [writer for corpus in corpora for writer in corpus.writers], []
    if verifier is None:
        for own in progress(collect_batches(MultiDtw(), writers), "Comparing", len(writers)):
            batches += own
        verifiers = dict(progress(verifiers_by_fold(batches, corpora), "Fitting", FOLDS))
    else:
        verifiers = dict.fromkeys(range(FOLDS), verifier)
    runs = run(verifiers, writers, PROTOCOLS[protocol], references, policy=policy)
    trials = [trial for own in progress(runs, "Scoring", len(writers)) for trial in own]
    if not any(trial.label == "genuine" for trial in trials):
        raise EvaluationError("too_little_data", f"No writer has {references} references and a genuine probe besides.")
    scored = {f"{trial.corpus}/{trial.writer}" for trial in trials}
    report = Report(
        **dict(summarise(trials)),
        version=version("sigverify"),
        protocol=protocol,
        references=references,
        seed=SEED,
        policy=policy or Policy(),
        bundles=sorted({each.bundle.id for each in verifiers.values()}),
        refitted=verifier is None,
        seen_writers={} if verifier is None else writers_seen_by(verifier.bundle, corpora),
        skipped_writers=[writer.key for writer in writers if writer.key not in scored],
        checksums={corpus.name: corpus.checksum for corpus in corpora},
        corpora={name: summarise(own) for name, own in by_corpus(trials).items()},
        gain_over_plain_dtw=gain_over_baseline(trials),
    )
    return Evaluation(report, trials, batches)
