"""Everything that is reported of one run, made from its record and its trials alone."""

from collections import Counter

from sigverify.core.policy import Policy
from sigverify.datasets.protocols import Protocol
from sigverify.evaluation.published_figures import PublishedFigure, published_for
from sigverify.evaluation.reports.breakdowns import Mistake, Slice, breakdowns_of, worst_errors
from sigverify.evaluation.reports.comparison import Comparison, Gain, compared
from sigverify.evaluation.reports.identification import IdentificationFigures, open_set_of, ranking_of
from sigverify.evaluation.reports.summary import Resampling, Summary, eer_of, summarise
from sigverify.evaluation.run_record import RunRecord
from sigverify.evaluation.systems import PLAIN_DTW
from sigverify.evaluation.trials import Trials, by_corpus, of_system


class CorpusReport(Summary, IdentificationFigures):
    published: list[PublishedFigure]
    breakdowns: dict[str, dict[str, Slice]]
    worst_errors: list[Mistake]


class Report(Summary, RunRecord):
    """The figures at the top level pool all the corpora under one threshold."""

    bundles: list[str]
    seen_writers: dict[str, int]
    skipped_writers: list[str]
    problem_counts: dict[str, int]
    corpora: dict[str, CorpusReport]
    comparisons: dict[str, Comparison]
    gain_over_plain_dtw: Gain | None

    def cautions(self) -> list[str]:
        """What a reader must know before quoting a figure."""
        cautions = []
        if self.identifies:
            if self.seen_writers:
                cautions.append(
                    f"The bundle was fitted on {', '.join(self.seen_writers)}, so those figures flatter it. "
                    "For clean ones, run sigverify train --handwriting --folds."
                )
            return cautions
        for position, system in enumerate(self.systems):
            if seen := sum(system.seen_writers.values()):
                subject = system.name if position else "The bundle"
                command = "train --folds" if system.has_networks else "evaluate --refit"
                cautions.append(
                    f"{subject} was fitted on {seen} of these writers, so these figures flatter it. "
                    f"For clean ones, run sigverify {command}."
                )
        match self.definition:
            case Protocol(taken="drawn", taken_from="all_sittings"):
                cautions.append(
                    "References were drawn from all sittings. That hides drift, and is far easier than real use."
                )
        return cautions

    def error_rates(self) -> dict[str, dict[str, float]]:
        """For a bundle's manifest."""
        by_condition = {}
        for name, corpus in self.corpora.items():
            if corpus.identification and corpus.random:
                missed = round(100 - corpus.identification.top_1.value, 2)
                by_condition[", ".join(name.rsplit(": ", 1))] = {"eer": corpus.random.eer, "top_1_missed": missed}
                continue
            rates = {f"{label}_eer": rate.eer for label in ("skilled", "random") if (rate := getattr(corpus, label))}
            if self.policy == Policy():
                rates |= {f"{label}_accepted": shares["accept"] for label, shares in corpus.outcomes.items()}
                rates |= {f"{label}_visits_accepted": share.value for label, share in corpus.visits_accepted.items()}
            by_condition[f"{name}, {self.protocol}, {self.references} references"] = rates
        return by_condition


def _summary(trials: Trials, record: RunRecord) -> Summary:
    summary = summarise(trials, record.seed)
    for label in ("skilled", "random"):
        if PLAIN_DTW in record.system_names[1:] and (rate := getattr(summary, label)):
            rate.plain_dtw_eer = eer_of(of_system(trials, PLAIN_DTW), label)
    return summary


def report_of(record: RunRecord, trials: Trials) -> Report:
    trials_by_corpus = by_corpus(trials)
    corpora = {}
    for name, corpus_trials in trials_by_corpus.items():
        summary = _summary(corpus_trials, record)
        corpora[name] = CorpusReport(
            **dict(summary),
            identification=ranking_of(corpus_trials, Resampling(corpus_trials, record.seed)),
            open_set=open_set_of(corpus_trials),
            published=published_for(name, summary.writers, record.protocol, record.references or 0),
            breakdowns=breakdowns_of(corpus_trials),
            worst_errors=worst_errors(corpus_trials),
        )
    comparisons = {
        system.name: compared(trials_by_corpus, system.name, calibrated=system.calibrated, seed=record.seed)
        for system in record.systems[1:]
    }
    problem_counts = Counter[str]()
    for problem in record.problems:
        problem_counts[problem.kind] += problem.count
    return Report(
        **dict(summary if len(corpora) == 1 else _summary(trials, record)),
        **dict(record),
        bundles=record.systems[0].ids,
        seen_writers=record.systems[0].seen_writers,
        skipped_writers=[problem.name for problem in record.problems if problem.kind == "too_few_samples"],
        problem_counts=problem_counts,
        corpora=corpora,
        comparisons=comparisons,
        gain_over_plain_dtw=comparisons[PLAIN_DTW].gain if PLAIN_DTW in comparisons else None,
    )
