"""A report as one HTML page that loads nothing and runs nothing."""

import base64
import html
from collections.abc import Callable, Iterable, Iterator, Sequence

from sigverify.core.sample import Sample
from sigverify.core.scan import Scan
from sigverify.evaluation.reports import tables
from sigverify.evaluation.reports.breakdowns import Mistake
from sigverify.evaluation.reports.charts import charts_of
from sigverify.evaluation.reports.report import CorpusReport, Report
from sigverify.evaluation.reports.summary import grouped
from sigverify.evaluation.reports.tables import Table
from sigverify.evaluation.trials import Trial
from sigverify.formats.images import as_data_url
from sigverify.render import ink_as_svg

Finder = Callable[[str, str], Sample | None]
"""Gives a sample by its corpus and its file's name."""

_OPEN_UP_TO = 12
_STYLE = """
body { max-width: 62rem; margin: 0 auto; padding: 1rem; }
body { font: 15px/1.5 system-ui, sans-serif; color: #18181b; background: #fff; }
h2 { margin-top: 2.5rem; padding-top: 1rem; border-top: 2px solid #1c2b4a; overflow-wrap: anywhere; }
h3, summary { margin: 1.5rem 0 .25rem; font-size: 1rem; font-weight: 600; overflow-wrap: anywhere; }
summary { cursor: pointer; }
dl { display: grid; grid-template-columns: auto 1fr; gap: .1rem 1rem; }
dt { color: #52525b; }
dd { margin: 0; overflow-wrap: anywhere; }
.scrolls { overflow-x: auto; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: .25rem .75rem; border-bottom: 1px solid #e4e4e7; text-align: right; }
td { white-space: nowrap; } th { vertical-align: bottom; color: #52525b; }
th:first-child, td:first-child, .words th, .words td { text-align: left; }
.words td { white-space: normal; overflow-wrap: break-word; }
td img { display: block; width: 12rem; height: 5rem; object-fit: contain; object-position: left; }
.caution { padding: .6rem 1rem; border-left: 4px solid #b45309; background: #fef3c7; }
.note { margin: .4rem 0; color: #52525b; font-size: .9rem; }
.charts { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(100%, 24rem), 1fr)); gap: 1rem; }
.charts img { width: 100%; }
"""


class _Markup(str):
    """Made here. Any other text is escaped on its way into an element."""


def _element(tag: str, *children: str, **attributes: str) -> _Markup:
    stated = "".join(
        f' {name.strip("_").replace("_", "-")}="{html.escape(value)}"' for name, value in attributes.items()
    )
    inside = "".join(each if isinstance(each, _Markup) else html.escape(each) for each in children)
    return _Markup(f"<{tag}{stated}>" if tag in ("img", "meta") else f"<{tag}{stated}>{inside}</{tag}>")


def _picture(svg: bytes, description: str) -> _Markup:
    return _element("img", src="data:image/svg+xml;base64," + base64.b64encode(svg).decode(), alt=description)


def _table(table: Table, *, words: bool = False) -> Iterator[_Markup]:
    head = _element("thead", _element("tr", *(_element("th", column, scope="col") for column in table.columns)))
    body = _element("tbody", *(_element("tr", *(_element("td", cell) for cell in row)) for row in table.rows))
    yield _element(
        "div", _element("table", head, body, class_="words" * words, aria_label=table.title), class_="scrolls"
    )
    if table.note:
        yield _element("p", table.note, class_="note")


def _folded(table: Table, *, words: bool = False) -> _Markup:
    shown = {"open": ""} if len(table.rows) <= _OPEN_UP_TO else {}
    return _element("details", _element("summary", table.title), *_table(table, words=words), **shown)


def _worst(corpus: str, mistakes: Sequence[Mistake], find: Finder | None) -> Table:
    def shown(file: str) -> str:
        sample = find(corpus, file) if find else None
        if isinstance(sample, Scan):
            return _element("span", _element("img", src=as_data_url(sample, 400), alt="The signature"), file)
        if sample is None or sample.stroke_count == 0:
            return file
        return _element("span", _picture(ink_as_svg(sample, line_width=8).encode(), "The signature"), file)

    rows = [
        [each.writer, each.label, tables.number(each.score), each.decision, shown(each.file), shown(each.reference)]
        for each in mistakes
    ]
    return Table("Worst errors", ["Writer", "Label", "Score", "Decision", "Probe", "First reference"], rows)


def _corpus(
    name: str, own: CorpusReport, trials: Sequence[Trial], systems: list[str], find: Finder | None
) -> Iterator[_Markup]:
    yield _element("h2", name)
    yield _element(
        "div", *(_picture(svg, description) for description, svg in charts_of(trials, systems).items()), class_="charts"
    )
    yield from (_folded(tables.breakdown_table(field, slices)) for field, slices in own.breakdowns.items())
    if own.worst_errors:
        yield _folded(_worst(name, own.worst_errors, find), words=True)


def _body(report: Report, trials: Iterable[Trial], find: Finder | None) -> Iterator[_Markup]:
    yield _element("h1", "Signature verification: error rates")
    pairs = tables.provenance(report).items()
    yield _element("dl", *(_element(tag, text) for pair in pairs for tag, text in zip(("dt", "dd"), pair, strict=True)))
    left_out = [f"{count:,} {tables.PROBLEM_WORDS[kind]}" for kind, count in report.problem_counts.items()]
    cautions = report.cautions() + ["This page shows signatures, so it is biometric personal data."] * bool(find)
    cautions += [f"Left out, and listed at the end: {', '.join(left_out)}."] * bool(left_out)
    yield from (_element("p", caution, class_="caution") for caution in cautions)
    yield _element("p", "Rates are per attempt. Intervals are 95%, by resampling the writers.", class_="note")
    for table in tables.main_tables(report):
        yield from (_element("h3", table.title), *_table(table))
    for name, own in grouped(trials, "corpus").items():
        yield from _corpus(name, report.corpora[name], own, report.system_names, find)
    if report.problems:
        rows = [[each.kind.replace("_", " "), str(each.count), each.name, each.message] for each in report.problems]
        yield from (
            _element("h2", "Left out"),
            *_table(Table("Left out", ["Cause", "Count", "Name", "Detail"], rows), words=True),
        )


def page_of(report: Report, trials: Iterable[Trial], find: Finder | None = None) -> bytes:
    """The html element. Signatures are drawn only if `find` is given."""
    head = _element(
        "head",
        _element("meta", charset="utf-8"),
        _element("meta", name="viewport", content="width=device-width, initial-scale=1"),
        _element(
            "meta",
            http_equiv="Content-Security-Policy",
            content="default-src 'none'; img-src data:; style-src 'unsafe-inline'",
        ),
        _element("title", f"sigverify: {', '.join(report.corpora)}"),
        _element("style", _Markup(_STYLE)),
    )
    page = _element("html", head, _element("body", _element("main", *_body(report, trials, find))), lang="en")
    return page.encode(errors="backslashreplace")
