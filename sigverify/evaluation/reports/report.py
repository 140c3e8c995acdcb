"""Everything that is reported of one run, made from its record and its trials alone."""

from collections import Counter
from collections.abc import Sequence

from sigverify.core.policy import Policy
from sigverify.evaluation.published_figures import PublishedFigure, published_for
from sigverify.evaluation.reports.breakdowns import Mistake, Slice, breakdowns_of, worst_errors
from sigverify.evaluation.reports.comparison import Comparison, Gain, compared
from sigverify.evaluation.reports.summary import Summary, eer_of, grouped, summarise
from sigverify.evaluation.run_record import RunRecord
from sigverify.evaluation.systems import PLAIN_DTW
from sigverify.evaluation.trials import Trial


class CorpusReport(Summary):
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
        found = []
        for position, system in enumerate(self.systems):
            if seen := sum(system.seen_writers.values()):
                subject, clean = (
                    system.name if position else "The bundle",
                    "train --folds" if system.has_networks else "evaluate --refit",
                )
                found.append(
                    f"{subject} was fitted on {seen} of these writers, so these figures flatter it. "
                    f"For clean ones, run sigverify {clean}."
                )
        if self.definition and (self.definition.taken, self.definition.taken_from) == ("drawn", "all_sittings"):
            found.append("References were drawn from all sittings. That hides drift, and is far easier than real use.")
        return found

    def error_rates(self) -> dict[str, dict[str, float]]:
        """For a bundle's manifest."""
        rates = {}
        for corpus, summary in self.corpora.items():
            own = {f"{kind}_eer": rate.eer for kind in ("skilled", "random") if (rate := getattr(summary, kind))}
            if self.policy == Policy():
                own |= {f"{label}_accepted": shares["accept"] for label, shares in summary.outcomes.items()}
            rates[f"{corpus}, {self.protocol}, {self.references} references"] = own
        return rates


def _summary(trials: Sequence[Trial], record: RunRecord) -> Summary:
    summary = summarise(trials, record.seed)
    for label in ("skilled", "random"):
        if PLAIN_DTW in record.system_names and (rate := getattr(summary, label)):
            rate.plain_dtw_eer = eer_of(trials, label, record.system_names.index(PLAIN_DTW))
    return summary


def report_of(record: RunRecord, trials: Sequence[Trial]) -> Report:
    corpora = {}
    for name, own in grouped(trials, "corpus").items():
        summary = _summary(own, record)
        corpora[name] = CorpusReport(
            **dict(summary),
            published=published_for(name, summary.writers, record.protocol, record.references or 0),
            breakdowns=breakdowns_of(own),
            worst_errors=worst_errors(own),
        )
    comparisons = {
        system.name: compared(trials, position, calibrated=system.calibrated, seed=record.seed)
        for position, system in enumerate(record.systems[1:], 1)
    }
    counts = Counter[str]()
    for problem in record.problems:
        counts[problem.kind] += problem.count
    return Report(
        **dict(summary if len(corpora) == 1 else _summary(trials, record)),
        **dict(record),
        bundles=record.systems[0].ids,
        seen_writers=record.systems[0].seen_writers,
        skipped_writers=[problem.name for problem in record.problems if problem.kind == "too_few_samples"],
        problem_counts=counts,
        corpora=corpora,
        comparisons=comparisons,
        gain_over_plain_dtw=comparisons[PLAIN_DTW].gain if PLAIN_DTW in comparisons else None,
    )
