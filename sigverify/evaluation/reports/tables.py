"""A report's tables as text, for the terminal and the page alike."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from sigverify.evaluation.reports.breakdowns import Slice
from sigverify.evaluation.reports.comparison import Gain
from sigverify.evaluation.reports.report import Report
from sigverify.evaluation.reports.summary import FALSE_ACCEPT_PERCENTS, ErrorRate, Figure

NOTHING = "-"
PROBLEM_WORDS = {
    "unreadable": "unreadable files",
    "duplicate": "duplicates",
    "too_few_samples": "writers with too few samples",
    "unrecognised": "files in no known layout",
}


class Table(NamedTuple):
    title: str
    columns: list[str]
    rows: list[list[str]]
    note: str = ""


def number(value: float | None, digits: int = 2) -> str:
    return NOTHING if value is None else f"{value:.{digits}f}"


def _within(value: float, interval: tuple[float, float], digits: int = 2, interval_digits: int = 1) -> str:
    low, high = (f"{each:.{interval_digits}f}" for each in interval)
    return f"{value:.{digits}f} ({low}{' to ' if low.startswith('-') else '-'}{high})"


def figure_text(found: Figure | Gain | None, digits: int = 2, interval_digits: int = 1) -> str:
    if found is None:
        return NOTHING
    return _within(found.points if isinstance(found, Gain) else found.value, found.interval, digits, interval_digits)


def shares_text(outcomes: Mapping[str, Mapping[str, float]], label: str) -> str:
    return " / ".join(f"{share:.1f}" for share in outcomes.get(label, {}).values()) or NOTHING


def _rate_cells(rate: ErrorRate) -> list[str]:
    strict = (number(each.value if each else None, 1) for each in rate.false_rejects_at.values())
    return [_within(rate.eer, rate.interval), number(rate.per_writer_eer), *strict, number(rate.auc.value, 4)]


def _own_tables(report: Report) -> Iterator[Table]:
    corpora = report.corpora.items()
    for label in ("skilled", "random"):
        yield Table(
            f"Against {label} forgeries, in %",
            ["Corpus", "Writers", "EER (95%)", "Per writer", *(f"FR@{rate}%" for rate in FALSE_ACCEPT_PERCENTS), "AUC"],
            [[name, str(each.writers), *_rate_cells(rate)] for name, each in corpora if (rate := getattr(each, label))],
            "FR@: false rejects at that share of false accepts, where there are forgeries enough."
            * (label == "skilled"),
        )
    yield Table(
        "Accept / review / reject %",
        ["Corpus", "Genuine", "Skilled", "Random"],
        [
            [name, *(shares_text(each.outcomes, label) for label in ("genuine", "skilled", "random"))]
            for name, each in corpora
        ],
    )
    yield Table(
        "Calibration in bits, and failures in %",
        ["Corpus", "Cllr (95%)", "Least Cllr", "To enrol", "To acquire"],
        [
            [
                name,
                figure_text(each.cllr, 3, 2),
                number(each.least_cllr, 3),
                *(number(share, 1) for share in (each.refused_enrolments, each.failures_to_acquire)),
            ]
            for name, each in corpora
        ],
    )


def _comparison_tables(report: Report) -> Iterator[Table]:
    for system in report.systems[1:]:
        comparison = report.comparisons[system.name]
        corpora, overall = comparison.corpora.items(), ""
        if comparison.gain and sum(each.gain is not None for _, each in corpora) > 1:
            overall = f" Over all corpora: {figure_text(comparison.gain, 2, 2)}."
        yield Table(
            f"{system.name}, on the same trials: EER %",
            ["Corpus", "Skilled (95%)", "Random", "Gain over it (95%)"],
            [
                [name, figure_text(each.skilled_eer), number(each.random_eer), figure_text(each.gain)]
                for name, each in corpora
            ],
            f"Gains are in points of skilled EER, paired by writer.{overall}" * bool(comparison.gain),
        )
        if system.calibrated:
            yield Table(
                f"{system.name}: accept / review / reject %, and Cllr",
                ["Corpus", "Genuine", "Skilled", "Cllr", "Gain over it"],
                [
                    [
                        name,
                        shares_text(each.outcomes, "genuine"),
                        shares_text(each.outcomes, "skilled"),
                        number(each.cllr.value if each.cllr else None, 3),
                        figure_text(each.cllr_gain, 2, 2),
                    ]
                    for name, each in corpora
                ],
            )


def main_tables(report: Report) -> list[Table]:
    published = [(name, figure) for name, each in report.corpora.items() for figure in each.published]
    others = Table(
        "Published for this protocol: skilled EER %",
        ["Corpus", "System", "One threshold", "Per writer"],
        [[name, each.system, number(each.skilled_eer), number(each.per_writer_eer)] for name, each in published],
        " ".join(dict.fromkeys(f"{each.system}: {each.source}. {each.caveat}" for _, each in published)),
    )
    return [table for table in (*_own_tables(report), *_comparison_tables(report), others) if table.rows]


def before_and_after(report: Report, before: str) -> Table:
    rows = []
    for name, after in report.corpora.items():
        earlier = report.comparisons[before].corpora[name]
        eers = (each.value if (each := earlier.skilled_eer) else None, after.skilled.eer if after.skilled else None)
        for when, own, eer in zip(("before", "after"), (earlier, after), eers, strict=True):
            shares = (shares_text(own.outcomes, label) for label in ("genuine", "skilled"))  # type: ignore[attr-defined]
            rows.append([f"{name}, {when}", *shares, number(eer), figure_text(own.cllr, 3, 2)])  # type: ignore[attr-defined]
    columns = ["Corpus", "Genuine", "Skilled", "EER %", "Cllr (95%)"]
    return Table("Accept / review / reject %, on writers whom each calibration had not seen", columns, rows)


def breakdown_table(field: str, slices: Mapping[str, Slice]) -> Table:
    rows = [
        [
            name,
            str(each.genuine),
            str(each.skilled),
            number(each.skilled_eer),
            *(number(share, 1) for share in (each.genuine_accepted, each.genuine_rejected, each.skilled_accepted)),
        ]
        for name, each in slices.items()
    ]
    words = "kind of forgery" if field == "forgery" else field
    columns = ["Genuine", "Skilled", "Skilled EER %", "Genuine accepted %", "Genuine rejected %", "Skilled accepted %"]
    return Table(f"By {words}", [words.capitalize(), *columns], rows)


def provenance(report: Report) -> dict[str, str]:
    references = f"{report.references or 'several numbers of'} reference{'s' * (report.references != 1)}"
    policy = report.policy
    return {
        "Protocol": f"{report.protocol}, {references}, seed {report.seed}",
        "Bundle": ", ".join(report.bundles),
        **{f"Beside {system.name}": ", ".join(system.ids) for system in report.systems[1:] if system.calibrated},
        "Policy": f"{100 * policy.false_accept_rate:g}% false accepts, "
        + f"{100 * policy.false_reject_rate:g}% false rejects"
        + "".join(f", {name} may accept" for name in sorted(policy.accept_conditions)),
        "Trials": ", ".join(f"{count:,} {label}" for label, count in report.trials.items()),
        "Data checksums": ", ".join(f"{name} {checksum}" for name, checksum in report.checksums.items()),
        "Version": f"sigverify {report.version}",
    }
