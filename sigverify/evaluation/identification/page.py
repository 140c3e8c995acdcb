"""A report on handwriting as one HTML page, with CMC curves."""

from collections.abc import Iterator, Mapping
from functools import partial

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from sigverify.evaluation.identification.figures import Figures
from sigverify.evaluation.identification.running import WritersReport
from sigverify.evaluation.identification.tables import provenance, tables_of
from sigverify.evaluation.reports import markup
from sigverify.evaluation.reports.charts import COLOURS, as_svg
from sigverify.evaluation.reports.markup import Markup, element


def _draw_cmc(axes: Axes, corpus: str, tasks: Mapping[str, Figures]) -> None:
    for colour, (task, own) in zip(COLOURS, tasks.items(), strict=False):
        axes.plot(range(1, len(own.cmc) + 1), own.cmc, ".-", color=colour, label=task, clip_on=False)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set(xlabel="Rank", ylabel="Writer found by then, %", title=f"CMC curve: {corpus[-32:]}", ylim=(None, 100))
    axes.legend(loc="lower right")


def _body(report: WritersReport) -> Iterator[Markup]:
    yield from markup.heading("Handwriting: identification and error rates", provenance(report), report.cautions())
    for table in tables_of(report):
        yield from (element("h3", table.title), *markup.table(table))
    charts = (
        markup.picture(as_svg(partial(_draw_cmc, corpus=name, tasks=own)), f"CMC curve of {name}")
        for name, own in report.corpora.items()
    )
    yield from (
        element("h2", "CMC curves"),
        element("div", *charts, class_="charts"),
        *markup.left_out(report.problems),
    )


def page_of(report: WritersReport) -> bytes:
    return markup.page(f"sigverify: {', '.join(report.corpora)}", _body(report))
