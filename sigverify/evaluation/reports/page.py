"""A report on signatures as one HTML page."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from sigverify.core.sample import Sample
from sigverify.core.scan import Scan
from sigverify.evaluation.reports import markup, tables
from sigverify.evaluation.reports.breakdowns import Mistake
from sigverify.evaluation.reports.charts import charts_of
from sigverify.evaluation.reports.markup import Markup, element, picture
from sigverify.evaluation.reports.report import CorpusReport, Report
from sigverify.evaluation.reports.summary import grouped
from sigverify.evaluation.reports.tables import Table
from sigverify.evaluation.trials import Trial
from sigverify.formats.images import as_data_url
from sigverify.render import ink_as_svg

Finder = Callable[[str, str], Sample | None]
"""Gives a sample by its corpus and its file's name."""

_OPEN_UP_TO = 12


def _folded(table: Table, *, words: bool = False) -> Markup:
    shown = {"open": ""} if len(table.rows) <= _OPEN_UP_TO else {}
    return element("details", element("summary", table.title), *markup.table(table, words=words), **shown)


def _worst(corpus: str, mistakes: Sequence[Mistake], find: Finder | None) -> Table:
    def shown(file: str) -> str:
        sample = find(corpus, file) if find else None
        if isinstance(sample, Scan):
            return element("span", element("img", src=as_data_url(sample, 400), alt="The signature"), file)
        if sample is None or sample.stroke_count == 0:
            return file
        return element("span", picture(ink_as_svg(sample, line_width=8).encode(), "The signature"), file)

    rows = [
        [each.writer, each.label, tables.number(each.score), each.decision, shown(each.file), shown(each.reference)]
        for each in mistakes
    ]
    return Table("Worst errors", ["Writer", "Label", "Score", "Decision", "Probe", "First reference"], rows)


def _corpus(
    name: str, own: CorpusReport, trials: Sequence[Trial], systems: list[str], find: Finder | None
) -> Iterator[Markup]:
    yield element("h2", name)
    yield element(
        "div", *(picture(svg, description) for description, svg in charts_of(trials, systems).items()), class_="charts"
    )
    yield from (_folded(tables.breakdown_table(field, slices)) for field, slices in own.breakdowns.items())
    if own.worst_errors:
        yield _folded(_worst(name, own.worst_errors, find), words=True)


def _body(report: Report, trials: Iterable[Trial], find: Finder | None) -> Iterator[Markup]:
    left_out = [f"{count:,} {tables.PROBLEM_WORDS[kind]}" for kind, count in report.problem_counts.items()]
    cautions = report.cautions() + ["This page shows signatures, so it is biometric personal data."] * bool(find)
    cautions += [f"Left out, and listed at the end: {', '.join(left_out)}."] * bool(left_out)
    yield from markup.heading("Signature verification: error rates", tables.provenance(report), cautions)
    for table in tables.main_tables(report):
        yield from (element("h3", table.title), *markup.table(table))
    for name, own in grouped(trials, "corpus").items():
        yield from _corpus(name, report.corpora[name], own, report.system_names, find)
    yield from markup.left_out(report.problems)


def page_of(report: Report, trials: Iterable[Trial], find: Finder | None = None) -> bytes:
    """The html element. Signatures are drawn only if `find` is given."""
    return markup.page(f"sigverify: {', '.join(report.corpora)}", _body(report, trials, find))
