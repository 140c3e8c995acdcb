from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.console import Console
from rich.progress import track
from rich.table import Table

from sigverify.cli import options
from sigverify.cli.output import note, say, say_json
from sigverify.core.errors import SigverifyError
from sigverify.core.files import write_atomically
from sigverify.core.limits import MAX_REFERENCES
from sigverify.models.bundle import check_free

if TYPE_CHECKING:
    from sigverify.evaluation.report import Report
    from sigverify.evaluation.summary import ErrorRate

_EXTRA_MODULES = ("joblib", "scipy")


def _progress(items: Iterable[Any], stage: str, length: int) -> Iterable[Any]:
    console = Console(stderr=True)
    return track(items, stage, length, console=console, transient=True, disable=not console.is_terminal)


def _cells(rate: "ErrorRate | None") -> list[str]:
    if rate is None:
        return ["-"] * 3
    low, high = rate.interval
    return [f"{rate.eer:.2f} ({low:.1f}-{high:.1f})", f"{rate.per_writer_eer:.2f}", f"{rate.plain_dtw_eer:.2f}"]


def _table(title: str, columns: list[str], rows: Iterable[list[str]]) -> None:
    table = Table(title=title, title_justify="left", box=None, pad_edge=False)
    for position, column in enumerate(columns):
        table.add_column(column, justify="right" if position else "left")
    for row in rows:
        table.add_row(*row)
    Console(markup=False).print(table)
    say()


def _say_report(report: "Report") -> None:
    say(f"Protocol {report.protocol}, {report.references} references, seed {report.seed}, {', '.join(report.bundles)}")
    say()
    corpora = report.corpora.items()
    for kind in ("skilled", "random"):
        rows = [[name, str(each.writers), *_cells(getattr(each, kind))] for name, each in corpora]
        _table(f"EER %, {kind} forgeries", ["Corpus", "Writers", "One threshold (95%)", "Per writer", "Plain DTW"], rows)
    shares = [
        [name, *(" / ".join(f"{share:.1f}" for share in each.outcomes.get(label, {}).values()) or "-" for label in ("genuine", "skilled")), f"{each.refused_enrolments:.1f}"]
        for name, each in corpora
    ]
    _table("Accept / review / reject %", ["Corpus", "Genuine", "Skilled", "Not enrolled"], shares)
    if gain := report.gain_over_plain_dtw:
        say(f"Gain over plain DTW, paired by writer: {gain.points:.2f} points ({gain.interval[0]:.2f} to {gain.interval[1]:.2f})")
    if report.skilled and report.skilled.worst_writers:
        say("Worst writers: " + ", ".join(f"{name} {rate:.0f}%" for name, rate in report.skilled.worst_writers.items()))
    say(f"Probes refused as unusable: {report.refused_probes}")
    if report.skipped_writers:
        say(f"Skipped for too few genuine signatures: {', '.join(report.skipped_writers)}")
    say("Data checksums: " + ", ".join(f"{name} {checksum}" for name, checksum in report.checksums.items()))


def evaluate(
    paths: Annotated[list[Path], typer.Argument(help="Folders or archives that hold SVC2004, SigComp2009 or MOBISIG.")],
    protocol: Annotated[str, typer.Option(help="cross-session, mixed, retimed or web.")] = "cross-session",
    references: Annotated[int, typer.Option(min=1, max=MAX_REFERENCES, help="How many signatures to enrol.")] = 5,
    refit: Annotated[bool, typer.Option("--refit", help="Fit on other writers for each of three folds.")] = False,
    save_bundle: Annotated[Path | None, typer.Option(help="With --refit: also fit on all writers, into this new folder.")] = None,
    scores: Annotated[Path | None, typer.Option(help="Write every trial's score to this CSV file.")] = None,
    policy_json: options.PolicyJson = None,
    bundle: options.BundleName = "default",
    as_json: options.AsJson = False,
) -> None:
    """Measure error rates on pen corpora, beside plain DTW."""
    try:
        from sigverify.evaluation import report
        from sigverify.evaluation.corpora import load_corpora
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] not in _EXTRA_MODULES:
            raise
        raise SigverifyError(
            "missing_extra", 'evaluate needs the extra sigverify[eval]. In a clone of sigverify, run: pip install ".[eval]"'
        ) from None
    if (save_bundle is not None and not refit) or (refit and bundle != "default"):
        raise SigverifyError("bad_options", "--save-bundle goes with --refit, and --bundle does not.")
    if save_bundle is not None:
        check_free(save_bundle)
    if scores is not None:
        options.check_replaceable(scores, b"corpus,writer,", "a score file")
    policy, verifier = options.policy_from(policy_json), options.load_verifier(bundle) if not refit else None
    if refit:
        options.announce_compiling()
    corpora = load_corpora(paths)
    done = report.evaluate(corpora, verifier, protocol=protocol, references=references, policy=policy, progress=_progress)
    if scores is not None:
        write_atomically(scores, done.scores_csv().encode())
    if as_json:
        say_json(done.report.model_dump(mode="json"))
    else:
        _say_report(done.report)
    if seen := sum(done.report.seen_writers.values()):
        (note if as_json else say)(
            f"The bundle was fitted on {seen} of these writers, so these figures flatter it. "
            "For clean ones, run sigverify evaluate --refit."
        )
    if save_bundle is not None:
        done.bundle_fitted_on(corpora, save_bundle.name).save(save_bundle)
