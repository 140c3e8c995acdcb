"""An evaluation on the terminal."""

import sys
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import track
from rich.table import Table

from sigverify.cli.output import note, printable, say, say_json
from sigverify.core.files import write_atomically
from sigverify.evaluation.report import Evaluation, Report
from sigverify.evaluation.summary import ErrorRate, Summary


def progress(items: Iterable[Any], stage: str, length: int) -> Iterable[Any]:
    console = Console(stderr=True)
    return track(items, stage, length, console=console, transient=True, disable=not console.is_terminal)


def logged_progress(items: Iterable[Any], stage: str, length: int) -> Iterator[Any]:
    """A bar on a terminal, and elsewhere a line for each tenth, so that a long run's log shows where it is."""
    started, tenths = time.monotonic(), -1
    for done, item in enumerate(progress(items, stage, length), 1):
        if done == length or (10 * done // length > tenths and not sys.stderr.isatty()):
            note(f"{stage}: {done} of {length}, {time.monotonic() - started:.0f} s")
            tenths = 10 * done // length
        yield item


def _cells(rate: ErrorRate | None) -> list[str]:
    if rate is None:
        return ["-"] * 3
    low, high = rate.interval
    return [f"{rate.eer:.2f} ({low:.1f}-{high:.1f})", f"{rate.per_writer_eer:.2f}", f"{rate.plain_dtw_eer:.2f}"]


def _shares(summary: Summary, label: str) -> str:
    return " / ".join(f"{share:.1f}" for share in summary.outcomes.get(label, {}).values()) or "-"


def _table(title: str, columns: list[str], rows: Iterable[list[str]]) -> None:
    table = Table(title=title, title_justify="left", box=None, pad_edge=False)
    for position, column in enumerate(columns):
        table.add_column(column, justify="right" if position else "left")
    for row in rows:
        table.add_row(*map(printable, row))
    Console(markup=False, emoji=False).print(table)
    say()


def _say_report(report: Report) -> None:
    say(f"Protocol {report.protocol}, {report.references} references, seed {report.seed}, {', '.join(report.bundles)}")
    say()
    corpora = report.corpora.items()
    for kind in ("skilled", "random"):
        rows = [[name, str(each.writers), *_cells(getattr(each, kind))] for name, each in corpora]
        _table(
            f"EER %, {kind} forgeries", ["Corpus", "Writers", "One threshold (95%)", "Per writer", "Plain DTW"], rows
        )
    shares = [
        [name, _shares(each, "genuine"), _shares(each, "skilled"), f"{each.refused_enrolments:.1f}"]
        for name, each in corpora
    ]
    _table("Accept / review / reject %", ["Corpus", "Genuine", "Skilled", "Not enrolled"], shares)
    if gain := report.gain_over_plain_dtw:
        low, high = gain.interval
        say(f"Gain over plain DTW, paired by writer: {gain.points:.2f} points ({low:.2f} to {high:.2f})")
    if report.skilled and report.skilled.worst_writers:
        say("Worst writers: " + ", ".join(f"{name} {rate:.0f}%" for name, rate in report.skilled.worst_writers.items()))
    say(f"Probes refused as unusable: {report.refused_probes}")
    if report.skipped_writers:
        say(f"Skipped for too few genuine signatures: {', '.join(report.skipped_writers)}")
    say("Data checksums: " + ", ".join(f"{name} {checksum}" for name, checksum in report.checksums.items()))


def give_evaluation(done: Evaluation, scores: Path | None, as_json: bool) -> None:
    if scores is not None:
        write_atomically(scores, done.scores_csv().encode())
    if as_json:
        say_json(done.report.model_dump(mode="json"))
    else:
        _say_report(done.report)
