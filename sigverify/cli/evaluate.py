from pathlib import Path
from typing import Annotated

import typer

from sigverify.cli import options
from sigverify.cli.output import note, say
from sigverify.core.errors import SigverifyError
from sigverify.models.bundle import check_free


def evaluate(
    paths: options.CorpusPaths,
    protocol: options.ProtocolName = "cross-session",
    references: options.References = 5,
    refit: Annotated[
        bool, typer.Option("--refit", help="Fit fusion and calibration on other writers, for each of three folds.")
    ] = False,
    save_bundle: Annotated[
        Path | None, typer.Option(help="With --refit: also fit on all writers, into this new folder.")
    ] = None,
    scores: options.ScoresFile = None,
    policy_json: options.PolicyJson = None,
    bundle: Annotated[
        str | None, typer.Option(help="A shipped bundle's name, or a bundle's folder. --refit keeps its networks.")
    ] = None,
    matcher: options.MatcherName = "fused",
    as_json: options.AsJson = False,
) -> None:
    """Measure error rates on pen corpora, beside plain DTW."""
    with options.needing_extra("evaluate", "eval"):
        from sigverify.cli.report_text import give_evaluation, progress
        from sigverify.evaluation import report
        from sigverify.evaluation.corpora import load_corpora
        from sigverify.evaluation.refitting import Refit
        from sigverify.verifier import Verifier
    if save_bundle is not None and (not refit or matcher != "fused"):
        raise SigverifyError("bad_options", "--save-bundle goes with --refit, and not with --matcher.")
    if refit and bundle is None and matcher not in ("fused", "dtw"):
        raise SigverifyError("bad_options", "With --refit, name the --bundle whose networks to keep.")
    if save_bundle is not None:
        check_free(save_bundle)
    options.check_scores_file(scores)
    report.check_protocol(protocol)
    policy, verifier = options.policy_from(policy_json), options.load_verifier(bundle or "default", matcher)
    corpora = load_corpora(paths)
    fitted = Refit(corpora, verifier.bundle if bundle else None, progress) if refit else None
    by_fold = fitted and {fold: Verifier(own, matcher=matcher) for fold, own in fitted.bundles_by_fold().items()}
    done = report.evaluate(
        corpora, by_fold or verifier, protocol=protocol, references=references, policy=policy, progress=progress
    )
    give_evaluation(done, scores, as_json)
    remark = note if as_json else say
    if seen := sum(done.report.seen_writers.values()):
        clean = "train --folds" if verifier.bundle.networks and matcher != "dtw" else "evaluate --refit"
        remark(
            f"The bundle was fitted on {seen} of these writers, so these figures flatter it. "
            f"For clean ones, run sigverify {clean}."
        )
    if refit and bundle is None:
        remark("These figures are for the DTW matcher alone. For the networks too, run sigverify train --folds.")
    if fitted is not None and save_bundle is not None:
        fitted.bundle(save_bundle.name).with_manifest(error_rates=done.error_rates()).save(save_bundle)
