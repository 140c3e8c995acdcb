from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any

import typer

from sigverify.cli import options
from sigverify.cli.locate import BoxText, PageNumber, probe_from
from sigverify.cli.output import say, say_json, say_result
from sigverify.cli.plots import check_plot, save_png
from sigverify.core.differences import Differences
from sigverify.core.errors import QualityError, SigverifyError
from sigverify.core.extras import needing_extra
from sigverify.core.files import write_atomically
from sigverify.core.result import Decision, Result
from sigverify.core.update import Update

_STATUS = {"accept": 0, "reject": 1, "error": 2, "review": 3}


class Decided(BaseException):
    """Carries a decision's exit status past the argument parser, which uses some of the same numbers."""

    def __init__(self, decision: str) -> None:
        self.status = _STATUS[decision]


def save_plot(path: Path, differences: Differences, result: Result) -> None:
    from sigverify.render import draw_comparison

    save_png(path, draw_comparison(differences, result))


def _what_was_kept(change: Update, *, both: bool) -> str:
    if both:
        admitted = f" It holds one as reference {change.reference_id}." if change.admitted else ""
        return f"The template now remembers both, so neither can be used again.{admitted}"
    kept = f"holds it as reference {change.reference_id}" if change.admitted else "remembers it"
    return f"The template now {kept}, so it cannot be used again."


def verify(
    template_file: Annotated[Path | None, typer.Argument(metavar="TEMPLATE", help="What enroll wrote.")] = None,
    file: Annotated[Path | None, typer.Argument(metavar="FILE", help="The signature or handwriting to check.")] = None,
    second: Annotated[
        Path | None, typer.Argument(metavar="SECOND", help="The second signature, if FILE alone was a near miss.")
    ] = None,
    update: Annotated[
        bool,
        typer.Option("--update", help="After an accept, update the template, so that no file works again."),
    ] = False,
    plot: Annotated[Path | None, typer.Option(help="Draw it beside the nearest reference, in this PNG file.")] = None,
    report: Annotated[Path | None, typer.Option(help="Write a page for an examiner, in this HTML file.")] = None,
    page: PageNumber = None,
    box: BoxText = None,
    format: options.FormatName = None,
    device: options.DeviceOverride = None,
    key_file: options.KeyFile = None,
    context: options.Context = None,
    policy_json: options.PolicyJson = None,
    bundle: options.BundleName = "default",
    matcher: options.MatcherName = "fused",
    slant: options.SlantName = None,
    batch: Annotated[
        Path | None, typer.Option(help="Check each row of this CSV file, with columns template and sample.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="With --batch: where the results go. A killed run goes on.")
    ] = None,
    html: Annotated[
        Path | None, typer.Option(help="With --batch: a page that lists the rows, the most suspect first.")
    ] = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    as_json: options.AsJson = False,
) -> None:
    """Check a sample against a template. Exits 0 for accept, 1 for reject, 3 for review and 2 for any error."""
    key, policy = options.key_in(key_file), options.policy_from(policy_json)
    if batch is not None and not (template_file or update or plot or report or page or box):
        with needing_extra("verify --batch", "eval"):
            from sigverify.cli.batch import engines_for, verify_batch
            from sigverify.documents.batch_rows import Settings
        settings = Settings(engines_for(bundle, matcher, slant), policy, key, context, format, device)
        raise Decided(verify_batch(batch, settings, options.workers_for(jobs, scheduler), output, html, as_json))
    if template_file is None or file is None or batch or output or html or jobs or scheduler:
        raise SigverifyError(
            "bad_options",
            "Give TEMPLATE and FILE, or --batch. --update, --plot, --report, --page and --box go with the first, "
            "and -o, --html, --jobs and --scheduler with the second.",
        )
    check_plot(plot)
    if report is not None:
        with needing_extra("--report", "eval"):
            from sigverify.documents import examination, html_pages
        options.check_replaceable(report, html_pages.MARK, "an examiner's page")
    with options.turn_at(template_file) if update else nullcontext():
        template = options.open_template(template_file, key, context)
        if second is not None and template.kind != "signature":
            raise SigverifyError("bad_options", "SECOND is for signatures. Put all the handwriting in one file.")
        with options.about(file):
            probes = {file: probe_from(template.kind, file, format, device, page, box)}
        sample: Any = probes[file].sample
        if update and isinstance(sample, list):
            raise SigverifyError("bad_options", f"--update takes one sample, and {file} holds {len(sample)}.")
        verifier = options.load_verifier(bundle, matcher, slant, template.kind)
        with options.about(file, QualityError):
            result = verifier.verify(template, sample, policy)
        latest: Any = sample
        if second is not None:
            with options.about(second):
                probes[second] = probe_from(template.kind, second, format, device, page, box)
            latest = probes[second].sample
            sample = [sample, latest]
            with options.about(second, QualityError):
                result = verifier.verify(template, sample, policy)
        if plot is not None:
            save_plot(plot, verifier.differences(template, latest), result)
        if report is not None:
            with options.about(report):
                write_atomically(report, examination.examination_of(verifier, template, probes, result, policy))
        change = None
        if update and result.decision is Decision.ACCEPT:
            change = verifier.update(template, sample, policy=policy)
            with options.about(template_file):
                write_atomically(template_file, change.template.to_bytes(key=key, context=context))
    if as_json:
        facts = result.to_dict()
        if change is not None:
            facts["update"] = {"admitted": change.admitted, "reference_id": change.reference_id}
        say_json(facts)
    else:
        say_result(result)
        if change is not None:
            say(_what_was_kept(change, both=second is not None))
    raise Decided(result.decision)
