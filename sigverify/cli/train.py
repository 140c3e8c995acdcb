from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sigverify.cli import options
from sigverify.cli.output import note, say_json
from sigverify.core.errors import SigverifyError
from sigverify.models.bundle import Bundle, check_free

if TYPE_CHECKING:
    from sigverify.fitting.writers import Corpus

_NOTHING = "nothing"


def _chosen(corpora: list["Corpus"], without: list[str], terms: str | None) -> list["Corpus"]:
    names = [corpus.name for corpus in corpora]
    if not set(without) < set(names):
        raise SigverifyError("bad_options", f"--without takes some, but not all, of: {', '.join(names)}.")
    kept = [corpus for corpus in corpora if corpus.name not in without]
    return [replace(each, terms=terms) if terms and each.writers[0].alias else each for each in kept]


def train(
    paths: options.CorpusPaths,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="A new folder for the bundle.")] = None,
    folds: Annotated[
        bool, typer.Option("--folds", help="Also measure error rates, training afresh without each of three folds.")
    ] = False,
    start: Annotated[
        str | None, typer.Option("--from", help="A bundle to start from, or `nothing`.", show_default="synthetic")
    ] = None,
    synthetic: Annotated[
        bool, typer.Option("--synthetic", help="Fit on synthetic people only. The corpora set one safety margin.")
    ] = False,
    without: Annotated[list[str] | None, typer.Option(help="Leave out the corpus of this name.")] = None,
    terms: Annotated[str | None, typer.Option(help="The terms of your own data, for the model card.")] = None,
    checkpoints: Annotated[
        Path | None, typer.Option(help="Where finished work is kept.", show_default="OUTPUT.checkpoints")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same networks.")] = 0,
    steps: Annotated[
        int | None, typer.Option(min=1, help="For each network.", show_default="8 for each forged writer")
    ] = None,
    learning_rate: Annotated[float | None, typer.Option(min=1e-9, show_default="0.002, or 0.003 from nothing")] = None,
    protocol: options.ProtocolName = "cross-session",
    references: options.References = 5,
    matcher: options.MatcherName = "fused",
    scores: options.ScoresFile = None,
    as_json: options.AsJson = False,
) -> None:
    """Train the networks and write a bundle. After a kill, the same command goes on where it stopped."""
    if output is None and (synthetic or not folds):
        raise SigverifyError("bad_options", "Give -o FOLDER for a bundle, --folds for error rates, or both.")
    if synthetic and (folds or start not in (None, _NOTHING)):
        raise SigverifyError("bad_options", "--synthetic starts from nothing, and needs no --folds.")
    if scores is not None and not (folds or synthetic):
        raise SigverifyError("bad_options", "--scores goes with --folds.")
    if output is not None:
        check_free(output)
        if matcher != "fused":
            raise SigverifyError("bad_options", "A bundle holds every matcher, so --matcher does not go with -o.")
    options.check_scores_file(scores)
    with options.needing_extra("train", "train"):
        from sigverify.cli.report_text import give_evaluation, logged_progress
        from sigverify.evaluation.corpora import load_corpora
        from sigverify.evaluation.margin import safety_margin
        from sigverify.evaluation.report import check_protocol, evaluate
        from sigverify.models.matchers import check_known
        from sigverify.training.recipe import ALL_FOLDS, Run, Settings
        from sigverify.verifier import Verifier
    check_protocol(protocol)
    check_known(matcher)
    options.announce_compiling()
    first = None if synthetic or start == _NOTHING else Bundle.load(start or "synthetic")
    corpora = _chosen(load_corpora(paths), without or [], terms)
    kept_in = checkpoints or Path(f"{output or 'folds'}.checkpoints")
    if output is not None and kept_in.resolve().is_relative_to(output.resolve()):
        raise SigverifyError("bad_options", "--checkpoints must lie outside the bundle's folder.")
    run = Run([] if synthetic else corpora, Settings(first, seed, steps, learning_rate), kept_in, logged_progress)
    wanted = [ALL_FOLDS - {fold} for fold in sorted(ALL_FOLDS) if folds] + [ALL_FOLDS] * (output is not None)
    bundles = run.bundles(wanted)
    bundle, done = bundles[-1].with_manifest(name=output.name) if output else bundles[-1], None
    if synthetic:
        bundle = bundle.with_manifest(safety_margin=safety_margin(Verifier(bundle), corpora))
    if folds or synthetic:
        by_fold = {fold: Verifier(bundles[fold], matcher=matcher) for fold in ALL_FOLDS if folds}
        scoring = by_fold or Verifier(bundle)
        done = evaluate(corpora, scoring, protocol=protocol, references=references, progress=logged_progress)
        bundle = bundle.with_manifest(error_rates=done.error_rates())
    if output is not None:
        bundle.save(output)
    if done is not None:
        give_evaluation(done, scores, as_json)
    elif as_json:
        say_json({"bundle": str(output), "id": bundle.id})
    saved = f"The bundle and its card are in {output}. " if output else ""
    note(f"{saved}{kept_in} keeps the finished work for further runs; delete it when you are done.")
