"""`sigverify verify --batch`."""

import json
import sys
from collections import Counter
from pathlib import Path

from sigverify.bundles.assembly import choices_in
from sigverify.bundles.bundle import Bundle
from sigverify.cli import options
from sigverify.cli.output import note, printable, say_json
from sigverify.cli.progress import progress
from sigverify.core.files import private_file, staged, write_atomically
from sigverify.documents import html_pages
from sigverify.documents.batch import verify_all
from sigverify.documents.batch_results import COLUMNS, results_csv
from sigverify.documents.batch_rows import Settings
from sigverify.documents.queue import queue_of
from sigverify.evaluation.systems import BundleEngine
from sigverify.jobs.workers import Workers

_WORST_FIRST = ("error", "reject", "review", "accept")
_JSON_MARK = b'{"results":'


def engines_for(bundle: str, matcher: str, slant: str | None) -> dict[str, BundleEngine]:
    """By kind of template. With no bundle named, each kind has its own default, if that offers the matcher."""
    slants = {bundle: slant}
    if bundle == "default":
        defaults = {"default": None, "handwriting": slant}
        offering = {name: defaults[name] for name in defaults if matcher in choices_in(Bundle.load(name))}
        slants = offering or defaults  # If neither offers it, loading says so.
    verifiers = [options.load_verifier(name, matcher, slants[name]) for name in slants]
    return {verifier.kind: BundleEngine(verifier.bundle, matcher, verifier.slant) for verifier in verifiers}


def verify_batch(
    sheet: Path, settings: Settings, workers: Workers, output: Path | None, html: Path | None, as_json: bool
) -> str:
    """Gives the worst outcome of any row."""
    journal = None if output is None else output.with_name(f".{output.name}.unfinished")
    if output is not None:
        options.check_replaceable(output, _JSON_MARK if as_json else ",".join(COLUMNS).encode(), "a batch's results")
    if html is not None:
        if output is not None and html.resolve() == output.resolve():
            raise options.bad_options("-o and --html must name different files.")
        options.check_replaceable(html, html_pages.MARK, "a batch's queue")
    results = list(verify_all(sheet, settings, workers, journal, progress))
    counts = Counter(str(result["decision"]) for result in results)
    document = {"results": results, "counts": {outcome: counts[outcome] for outcome in _WORST_FIRST}}
    if output is not None and journal is not None:
        write_atomically(
            output, (json.dumps(document) if as_json else results_csv(results)).encode(errors="backslashreplace")
        )
        journal.unlink()
    elif as_json:
        say_json(document)
    else:
        sys.stdout.writelines(printable(line) + "\n" for line in results_csv(results).split("\r\n")[:-1])
    if html is not None:
        with options.about(html), staged(html) as new, private_file(new) as file:
            file.writelines(queue_of(sheet, results, settings, workers))
    note(f"Of {len(results):,}: " + ", ".join(f"{counts[outcome]:,} {outcome}" for outcome in _WORST_FIRST[::-1]) + ".")
    return next(outcome for outcome in _WORST_FIRST if counts[outcome])
