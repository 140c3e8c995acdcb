from pathlib import Path
from typing import Annotated

import typer

from sigverify.bundles.bundle import Bundle, check_free
from sigverify.cli import options
from sigverify.cli.options import bad_options
from sigverify.cli.output import note, say_json
from sigverify.core.extras import needing_extra

_NOTHING = "nothing"


def train(
    paths: options.CorpusPaths,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="A new folder for the bundle.")] = None,
    folds: Annotated[
        bool, typer.Option("--folds", help="Also measure error rates, training afresh without each of three folds.")
    ] = False,
    start: Annotated[
        str | None,
        typer.Option(
            "--from", help="A bundle to start from, or `nothing`.", show_default="synthetic; default, with --scans"
        ),
    ] = None,
    synthetic: Annotated[
        bool, typer.Option("--synthetic", help="Fit on synthetic people only. The corpora set one safety margin.")
    ] = False,
    scans: Annotated[
        bool, typer.Option("--scans", help="Train the CNN for scans, and keep the pen's matchers of --from.")
    ] = False,
    handwriting: Annotated[
        bool, typer.Option("--handwriting", help="Train a bundle for free handwriting. --folds leaves out each corpus.")
    ] = False,
    weights: Annotated[
        Path | None,
        typer.Option(
            exists=True, dir_okay=False, help="With --scans: ResNet-18's model.safetensors.", show_default="downloaded"
        ),
    ] = None,
    without: Annotated[list[str] | None, typer.Option(help="Leave out the corpus of this name.")] = None,
    terms: options.Terms = None,
    checkpoints: Annotated[
        Path | None, typer.Option(help="Where finished work is kept.", show_default="OUTPUT.checkpoints")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same networks.")] = 0,
    steps: Annotated[
        int | None, typer.Option(min=1, help="For each encoder.", show_default="6 for each forged writer")
    ] = None,
    learning_rate: Annotated[float | None, typer.Option(min=1e-9, show_default="0.002, or 0.003 from nothing")] = None,
    protocol: options.ProtocolName = None,
    references: options.References = None,
    matcher: options.MatcherName = "fused",
    scores: options.ScoresFile = None,
    as_json: options.AsJson = False,
) -> None:
    """Train the networks and write a bundle. After a kill, the same command goes on where it stopped."""
    kept_in = checkpoints or Path(f"{output or 'folds'}.checkpoints")
    if output is not None and kept_in.resolve().is_relative_to(output.resolve()):
        raise bad_options("--checkpoints must lie outside the bundle's folder.")
    signature_options = start, synthetic, scans, weights, learning_rate, protocol, references, matcher != "fused"
    if handwriting and (output is None or any(signature_options)):
        raise bad_options(
            "--handwriting needs -o. It takes --folds, --without, --terms, --checkpoints, --seed, --steps and --scores."
        )
    if output is None and (synthetic or not folds):
        raise bad_options("Give -o FOLDER for a bundle, --folds for error rates, or both.")
    if (weights and not scans) or (scans and (start == _NOTHING or matcher != "fused")):
        raise bad_options("--weights goes with --scans, and --matcher and --from nothing do not.")
    if synthetic and (folds or (start not in (None, _NOTHING) and not scans)):
        raise bad_options("--synthetic starts from nothing, and needs no --folds.")
    if scores is not None and not (folds or synthetic):
        raise bad_options("--scores goes with --folds.")
    if output is not None:
        check_free(output)
        if matcher != "fused":
            raise bad_options("A bundle holds every matcher, so --matcher does not go with -o.")
    with needing_extra("train", "train"):
        from sigverify.bundles.assembly import build_pipeline
        from sigverify.cli.progress import logged_progress
        from sigverify.cli.reporting import Outputs, give
        from sigverify.datasets import open_catalog
        from sigverify.evaluation import systems
        from sigverify.evaluation.evaluating import evaluate
        from sigverify.evaluation.identification.tasks import Identification
        from sigverify.evaluation.measuring import with_random_impostors
        from sigverify.training import runs
        from sigverify.training.cross_fitting import Settings
    outputs, plan = Outputs(scores=scores), options.protocol_from(protocol, references)
    outputs.check()
    options.announce_compiling()
    first = Bundle.load(
        start if start not in (None, _NOTHING) else "default" if scans and not synthetic else "synthetic"
    )
    if first.manifest.kind != "signature":
        raise bad_options("--from takes a bundle for signatures.")
    if matcher != "fused":
        build_pipeline(first, matcher)  # A wrong name shows now, and not after the training.
    everything = open_catalog(paths, scans=None if handwriting else scans, writing=handwriting).whole().on_terms(terms)
    names = [corpus.name for corpus in everything.corpora]
    if not set(without := without or []) < set(names):
        raise bad_options(f"--without takes some, but not all, of: {', '.join(names)}.")
    catalog, settings = everything.without(without), Settings(kept_in, seed, steps, learning_rate, logged_progress)
    request = runs.Request(folds=folds, whole=output is not None, synthetic=synthetic)
    if handwriting:
        trained = runs.train_handwriting(catalog, settings, request, without)
        catalog = everything.without([name for name in names if name not in trained.held_out])
    elif scans:
        trained = runs.train_offline(catalog, runs.recordings_in(paths, without), settings, request, first, weights)
    else:
        trained = runs.train_online(catalog, settings, request, None if synthetic or start == _NOTHING else first)
    bundle, report = trained.bundle, None
    if trained.held_out:
        scored = [systems.system_of("sigverify", trained.held_out, matcher)]
        if not (scans or handwriting):
            scored.append(systems.baseline(systems.PLAIN_DTW))
        evaluation = evaluate(catalog, scored, Identification() if handwriting else plan, progress=logged_progress)
        report = outputs.written(evaluation)
        bundle = bundle.changed(trained.modality, error_rates=report.error_rates())
        if not handwriting:
            bundle = with_random_impostors(bundle, trained.modality, evaluation.trials)
    elif folds:
        note("--folds leaves out each corpus in turn, so it needs two of a kind. Nothing was measured.")
    if output is not None:
        (bundle := bundle.renamed(output.name)).save(output)
    if report is not None:
        give(report, as_json)
    elif as_json:
        say_json({"bundle": str(output), "id": bundle.id})
    saved = f"The bundle and its card are in {output}. " if output else ""
    note(f"{saved}{kept_in} keeps the finished work for further runs; delete it when you are done.")
