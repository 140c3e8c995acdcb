from pathlib import Path
from typing import Annotated

import typer

from sigverify.cli import options
from sigverify.cli.output import note, say, say_json
from sigverify.core.errors import SigverifyError
from sigverify.core.files import write_atomically
from sigverify.core.limits import MAX_REFERENCES
from sigverify.models.bundle import check_free

_EXTRA_MODULES = ("joblib", "scipy")


def evaluate(
    paths: Annotated[list[Path], typer.Argument(help="Folders or archives that hold SVC2004, SigComp2009 or MOBISIG.")],
    protocol: Annotated[str, typer.Option(help="cross-session, mixed, retimed or web.")] = "cross-session",
    references: Annotated[int, typer.Option(min=1, max=MAX_REFERENCES, help="How many signatures to enrol.")] = 5,
    refit: Annotated[bool, typer.Option("--refit", help="Fit on other writers for each of three folds.")] = False,
    save_bundle: Annotated[
        Path | None, typer.Option(help="With --refit: also fit on all writers, into this new folder.")
    ] = None,
    scores: Annotated[Path | None, typer.Option(help="Write every trial's score to this CSV file.")] = None,
    policy_json: options.PolicyJson = None,
    bundle: options.BundleName = "default",
    as_json: options.AsJson = False,
) -> None:
    """Measure error rates on pen corpora, beside plain DTW."""
    try:
        from sigverify.cli.report_text import progress, say_report
        from sigverify.evaluation import report
        from sigverify.evaluation.corpora import load_corpora
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] not in _EXTRA_MODULES:
            raise
        raise SigverifyError(
            "missing_extra",
            'evaluate needs the extra sigverify[eval]. In a clone of sigverify, run: pip install ".[eval]"',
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
    done = report.evaluate(
        corpora, verifier, protocol=protocol, references=references, policy=policy, progress=progress
    )
    if scores is not None:
        write_atomically(scores, done.scores_csv().encode())
    if as_json:
        say_json(done.report.model_dump(mode="json"))
    else:
        say_report(done.report)
    if seen := sum(done.report.seen_writers.values()):
        (note if as_json else say)(
            f"The bundle was fitted on {seen} of these writers, so these figures flatter it. "
            "For clean ones, run sigverify evaluate --refit."
        )
    if save_bundle is not None:
        done.bundle_fitted_on(corpora, save_bundle.name).save(save_bundle)
