"""A report's tables as text, for the terminal and the page alike."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from sigverify.evaluation.identification.tasks import Identification
from sigverify.evaluation.reports.breakdowns import Slice
from sigverify.evaluation.reports.comparison import Comparison, Gain
from sigverify.evaluation.reports.report import Report
from sigverify.evaluation.reports.summary import FALSE_ACCEPT_PERCENTS, Figure, Interval, Outcomes
from sigverify.evaluation.run_record import SystemRecord
from sigverify.evaluation.trials import LABELS

NOTHING = "-"
PROBLEM_WORDS = {
    "unreadable": "unreadable files",
    "duplicate": "duplicates",
    "too_few_samples": "writers with too few samples",
    "unrecognised": "files in no known layout",
}


@dataclass
class Table:
    title: str
    columns: list[str]
    note: str = ""
    rows: list[list[str]] = field(default_factory=list)

    def add(self, *cells: object) -> None:
        self.rows.append(list(map(str, cells)))


def number(value: float | None, digits: int = 2) -> str:
    return NOTHING if value is None else f"{value:.{digits}f}"


def _within(value: float, interval: Interval, digits: int = 2, interval_digits: int = 1) -> str:
    low, high = (number(bound, interval_digits) for bound in interval)
    return f"{value:.{digits}f} ({low}{' to ' if low.startswith('-') else '-'}{high})"


def _figure(figure: Figure | Gain | None, digits: int = 2, interval_digits: int = 1) -> str:
    if figure is None:
        return NOTHING
    value = figure.points if isinstance(figure, Gain) else figure.value
    return _within(value, figure.interval, digits, interval_digits)


def _value(figure: Figure | None, digits: int = 2) -> str:
    return number(figure.value if figure else None, digits)


def _shares(outcomes: Outcomes, *labels: str) -> list[str]:
    """A cell of accept / review / reject for each label."""
    return [" / ".join(number(share, 1) for share in outcomes.get(label, {}).values()) or NOTHING for label in labels]


def _identification_tables(report: Report) -> Iterator[Table]:
    ranks = Table("Identification, in %", ["Corpus", "Probes", "Refused", "Top-1", "Top-5", "Top-10", "mAP"])
    searches = Table(
        "Searching a gallery of half the writers, in %",
        ["Corpus", "Gallery", "Enrolled, accepted", "Enrolled, taken for another", "Others accepted"],
        "Each half is enrolled in turn. With leave one out, each sitting's first sample is enrolled.",
    )
    for name, corpus in report.corpora.items():
        if ranking := corpus.identification:
            top = _figure(ranking.top_1, 1), number(ranking.top_5, 1), number(ranking.top_10, 1)
            ranks.add(name, ranking.probes, corpus.refused_probes, *top, _figure(ranking.map, 1))
        if rates := corpus.open_set:
            shares = rates.enrolled_accepted, rates.enrolled_mistaken, rates.others_accepted
            searches.add(name, rates.gallery, *map(number, shares))
    yield from (ranks, searches)


def _variants_table(report: Report) -> Table:
    table = Table("Each matcher alone, and each way with slant, in %", ["Corpus", "System", "Top-1", "mAP", "EER"])
    for name in report.corpora:
        for system, comparison in report.comparisons.items():
            if (figures := comparison.corpora.get(name)) and (ranking := figures.identification):
                table.add(name, system, _value(ranking.top_1, 1), _value(ranking.map, 1), number(figures.random_eer))
    return table


def _verification_tables(report: Report) -> Iterator[Table]:
    columns = [
        "Corpus",
        "Writers",
        "EER (95%)",
        "Per writer",
        *(f"FR@{rate}%" for rate in FALSE_ACCEPT_PERCENTS),
        "AUC",
    ]
    note = "FR@: false rejects at that share of false accepts, where there are forgeries enough."
    skilled = Table("Against skilled forgeries, in %", columns, note)
    random = Table("Against random forgeries, in %", columns)
    outcomes = Table("Accept / review / reject %", ["Corpus", "Genuine", "Skilled", "Random"])
    note = "A visit is a signature and, after a near miss, the same writer's next one."
    visits = Table("Visits accepted, in % (95%)", ["Corpus", "Genuine", "Skilled", "Random"], note)
    calibration = Table(
        "Calibration in bits, and failures in %", ["Corpus", "Cllr (95%)", "Least Cllr", "To enrol", "To acquire"]
    )
    for name, corpus in report.corpora.items():
        for table, rate in ((skilled, corpus.skilled), (random, corpus.random)):
            if rate:
                eers = _within(rate.eer, rate.interval), number(rate.per_writer_eer)
                false_rejects = (_value(figure, 1) for figure in rate.false_rejects_at.values())
                table.add(name, corpus.writers, *eers, *false_rejects, _value(rate.auc, 4))
        outcomes.add(name, *_shares(corpus.outcomes, *LABELS))
        if corpus.visits_accepted:
            visits.add(name, *(_figure(corpus.visits_accepted.get(label), 1) for label in LABELS))
        failures = number(corpus.refused_enrolments, 1), number(corpus.failures_to_acquire, 1)
        calibration.add(name, _figure(corpus.cllr, 3, 2), number(corpus.least_cllr, 3), *failures)
    yield from (skilled, random, outcomes, visits, calibration)


def _comparison_tables(system: SystemRecord, comparison: Comparison) -> Iterator[Table]:
    note = "Gains are in points of skilled EER, paired by writer." if comparison.gain else ""
    if sum(figures.gain is not None for figures in comparison.corpora.values()) > 1:
        note += f" Over all corpora: {_figure(comparison.gain, 2, 2)}."
    columns = ["Corpus", "Skilled (95%)", "Random", "Gain over it (95%)"]
    eers = Table(f"{system.name}, on the same trials: EER %", columns, note)
    columns = ["Corpus", "Genuine", "Skilled", "Cllr", "Gain over it"]
    outcomes = Table(f"{system.name}: accept / review / reject %, and Cllr", columns)
    for name, figures in comparison.corpora.items():
        eers.add(name, _figure(figures.skilled_eer), number(figures.random_eer), _figure(figures.gain))
        if system.calibrated:
            shares = _shares(figures.outcomes, "genuine", "skilled")
            outcomes.add(name, *shares, _value(figures.cllr, 3), _figure(figures.cllr_gain, 2, 2))
    yield from (eers, outcomes)


def _published_table(report: Report) -> Table:
    columns = ["Corpus", "System", "One threshold", "Per writer"]
    table = Table("Published for this protocol: skilled EER %", columns)
    sources = []
    for name, corpus in report.corpora.items():
        for figure in corpus.published:
            table.add(name, figure.system, number(figure.skilled_eer), number(figure.per_writer_eer))
            sources.append(f"{figure.system}: {figure.source}. {figure.caveat}")
    table.note = " ".join(dict.fromkeys(sources))
    return table


def main_tables(report: Report) -> list[Table]:
    tables = [*_identification_tables(report), *_verification_tables(report)]
    if report.identifies:
        tables.append(_variants_table(report))
    else:
        for system in report.systems[1:]:
            tables += _comparison_tables(system, report.comparisons[system.name])
    return [table for table in (*tables, _published_table(report)) if table.rows]


def before_and_after(report: Report, before: str) -> Table:
    """Against skilled forgeries, or against random impostors if there are none."""
    label = "skilled" if report.skilled else "random"
    columns = ["Corpus", "Genuine", label.capitalize(), "EER %", "Cllr (95%)"]
    table = Table("Accept / review / reject %, on writers whom each calibration had not seen", columns)
    for name, after in report.corpora.items():
        earlier = report.comparisons[before].corpora[name]
        eer = _value(earlier.skilled_eer) if report.skilled else number(earlier.random_eer)
        table.add(f"{name}, before", *_shares(earlier.outcomes, "genuine", label), eer, _figure(earlier.cllr, 3, 2))
        eer = number(rate.eer) if (rate := getattr(after, label)) else NOTHING
        table.add(f"{name}, after", *_shares(after.outcomes, "genuine", label), eer, _figure(after.cllr, 3, 2))
    return table


def breakdown_table(by: str, slices: Mapping[str, Slice]) -> Table:
    words = "kind of forgery" if by == "forgery" else by
    columns = ["Genuine", "Skilled", "Skilled EER %", "Genuine accepted %", "Genuine rejected %", "Skilled accepted %"]
    table = Table(f"By {words}", [words.capitalize(), *columns])
    for name, part in slices.items():
        shares = (number(share, 1) for share in (part.genuine_accepted, part.genuine_rejected, part.skilled_accepted))
        table.add(name, part.genuine, part.skilled, number(part.skilled_eer), *shares)
    return table


def provenance(report: Report) -> dict[str, str]:
    if isinstance(report.definition, Identification):
        condition = (
            f"probes sheared by {report.definition.shear:g} degrees" if report.definition.shear else "as written"
        )
        compared = []
    else:
        condition = (
            "1 reference" if report.references == 1 else f"{report.references or 'several numbers of'} references"
        )
        compared = [system for system in report.systems[1:] if system.calibrated]
    policy = [
        f"{100 * report.policy.false_accept_rate:g}% false accepts",
        f"{100 * report.policy.false_reject_rate:g}% false rejects",
        *(f"{name} may accept" for name in sorted(report.policy.accept_conditions)),
    ]
    return {
        "Protocol": f"{report.protocol}, {condition}, seed {report.seed}",
        "Bundle": ", ".join(report.bundles),
        **{f"Beside {system.name}": ", ".join(system.ids) for system in compared},
        "Policy": ", ".join(policy),
        "Trials": ", ".join(f"{count:,} {label}" for label, count in report.trials.items()),
        "Data checksums": ", ".join(f"{name} {checksum}" for name, checksum in report.checksums.items()),
        "Version": f"sigverify {report.version}",
    }
