"""One evaluation from start to finish."""

import csv
import io
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from typing import NamedTuple

from sigverify.core.errors import EvaluationError
from sigverify.core.policy import Policy
from sigverify.evaluation.progress import Progress, silently
from sigverify.evaluation.protocols import PROTOCOLS
from sigverify.evaluation.runs import Trial, run
from sigverify.evaluation.summary import SEED, Gain, Summary, by_corpus, gain_over_baseline, summarise
from sigverify.fitting.folds import FOLDS
from sigverify.fitting.provenance import writers_seen_in
from sigverify.fitting.writers import Corpus
from sigverify.verifier import Verifier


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

    def scores_csv(self) -> str:
        text = io.StringIO()
        rows = (trial._replace(corpus=_inert(trial.corpus), writer=_inert(trial.writer)) for trial in self.trials)
        csv.writer(text, lineterminator="\n").writerows([Trial._fields, *rows])
        return text.getvalue()

    def error_rates(self) -> dict[str, dict[str, float]]:
        """For a bundle's manifest."""
        rates = {}
        for corpus, summary in self.report.corpora.items():
            own = {f"{kind}_eer": rate.eer for kind in ("skilled", "random") if (rate := getattr(summary, kind))}
            if self.report.policy == Policy():
                own |= {f"{label}_accepted": shares["accept"] for label, shares in summary.outcomes.items()}
            rates[f"{corpus}, {self.report.protocol}, {self.report.references} references"] = own
        return rates


def _inert(name: str) -> str:
    """A spreadsheet would run a folder's name as a formula."""
    return f"'{name}" if name.lstrip().startswith(("=", "+", "-", "@")) else name


def check_protocol(protocol: str) -> None:
    if protocol not in PROTOCOLS:
        raise EvaluationError(
            "unknown_protocol", f"There is no protocol {protocol!r}. Choose from: {', '.join(PROTOCOLS)}."
        )


def evaluate(
    corpora: Sequence[Corpus],
    scoring: Verifier | Mapping[int, Verifier],
    *,
    protocol: str = "cross-session",
    references: int = 5,
    policy: Policy | None = None,
    progress: Progress = silently,
) -> Evaluation:
    """Score one verifier on everyone, or each fold by a verifier that was fitted without it."""
    check_protocol(protocol)
    writers = [writer for corpus in corpora for writer in corpus.writers]
    refitted = not isinstance(scoring, Verifier)
    verifiers = dict.fromkeys(range(FOLDS), scoring) if isinstance(scoring, Verifier) else scoring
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
        bundles=sorted({each.id for each in verifiers.values()}),
        refitted=refitted,
        seen_writers={} if refitted else writers_seen_in(verifiers[0].bundle.manifest.training_data, corpora),
        skipped_writers=[writer.key for writer in writers if writer.key not in scored],
        checksums={corpus.name: corpus.checksum for corpus in corpora},
        corpora={name: summarise(own) for name, own in by_corpus(trials).items()},
        gain_over_plain_dtw=gain_over_baseline(trials),
    )
    return Evaluation(report, trials)
