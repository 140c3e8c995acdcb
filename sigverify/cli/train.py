from pathlib import Path
from typing import Annotated

import typer

from sigverify.cli import options
from sigverify.cli.output import note, say_json
from sigverify.core.errors import SigverifyError
from sigverify.models.bundle import Bundle, check_free

_NOTHING = "nothing"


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
    terms: options.Terms = None,
    checkpoints: Annotated[
        Path | None, typer.Option(help="Where finished work is kept.", show_default="OUTPUT.checkpoints")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same networks.")] = 0,
    steps: Annotated[
        int | None, typer.Option(min=1, help="For each network.", show_default="8 for each forged writer")
    ] = None,
    learning_rate: Annotated[float | None, typer.Option(min=1e-9, show_default="0.002, or 0.003 from nothing")] = None,
    protocol: options.ProtocolName = "cross-session",
    references: options.References = None,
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
    with options.needing_extra("train", "train"):
        from sigverify.cli.progress import logged_progress
        from sigverify.cli.reporting import Outputs, give
        from sigverify.evaluation import systems
        from sigverify.evaluation.corpora import open_catalog
        from sigverify.evaluation.evaluating import evaluate
        from sigverify.evaluation.margin import safety_margin
        from sigverify.evaluation.protocols import protocol_named
        from sigverify.models.matchers import check_known
        from sigverify.training.recipe import ALL_FOLDS, Run, Settings
        from sigverify.verifier import Verifier
    outputs, plan = Outputs(scores=scores), protocol_named(protocol, references)
    outputs.check()
    check_known(matcher)
    options.announce_compiling()
    first = None if synthetic or start == _NOTHING else Bundle.load(start or "synthetic")
    catalog = open_catalog(paths).whole()
    if not set(without or ()) < {corpus.name for corpus in catalog.corpora}:
        names = ", ".join(corpus.name for corpus in catalog.corpora)
        raise SigverifyError("bad_options", f"--without takes some, but not all, of: {names}.")
    catalog = catalog.without(without or ()).on_terms(terms)
    corpora = catalog.in_memory()
    kept_in = checkpoints or Path(f"{output or 'folds'}.checkpoints")
    if output is not None and kept_in.resolve().is_relative_to(output.resolve()):
        raise SigverifyError("bad_options", "--checkpoints must lie outside the bundle's folder.")
    run = Run([] if synthetic else corpora, Settings(first, seed, steps, learning_rate), kept_in, logged_progress)
    wanted = [ALL_FOLDS - {fold} for fold in sorted(ALL_FOLDS) if folds] + [ALL_FOLDS] * (output is not None)
    bundles = run.bundles(wanted)
    bundle, report = bundles[-1].with_manifest(name=output.name) if output else bundles[-1], None
    if synthetic:
        bundle = bundle.with_manifest(safety_margin=safety_margin(Verifier(bundle), corpora))
    if folds or synthetic:
        scoring = systems.system_of("sigverify", dict(enumerate(bundles)) if folds else bundle, matcher)
        done = evaluate(catalog, [scoring, systems.baseline(systems.PLAIN_DTW)], plan, progress=logged_progress)
        report = outputs.written(done)
        bundle = bundle.with_manifest(error_rates=report.error_rates())
    if output is not None:
        bundle.save(output)
    if report is not None:
        give(report, as_json)
    elif as_json:
        say_json({"bundle": str(output), "id": bundle.id})
    saved = f"The bundle and its card are in {output}. " if output else ""
    note(f"{saved}{kept_in} keeps the finished work for further runs; delete it when you are done.")
