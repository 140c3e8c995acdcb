import itertools
from pathlib import Path
from typing import Annotated, NamedTuple

import typer

from sigverify.cli import options
from sigverify.cli.locate import PageNumber, box_from, place_of
from sigverify.cli.output import say, say_json, template_facts
from sigverify.cli.plots import check_plot, save_png
from sigverify.core.envelope import MARK
from sigverify.core.errors import EnrollmentError, SigverifyError
from sigverify.core.files import write_atomically
from sigverify.core.located import Located
from sigverify.core.sample import Sample
from sigverify.core.scan import Box
from sigverify.formats.images import Pages
from sigverify.formats.reading import Samples, all_of, read_each


def _check_output(output: Path, force: bool) -> bool:
    """Raise unless the output may be written. Return whether it holds a template already."""
    options.check_replaceable(output, MARK, "a template")
    holds_template = output.exists() and output.stat().st_size > 0
    if holds_template and not force:
        raise SigverifyError(
            "would_overwrite",
            f"{output} is a template already. To discard its references and the samples that it remembers, "
            "pass --force.",
        )
    return holds_template


class _Source(NamedTuple):
    """What goes to `enroll` as one sample."""

    file: Path
    sample: Sample
    places: list[Located]
    """The signatures that it holds, if it is on paper."""


def _sources(file: Path, in_file: Samples, kind: str, page: int | None, boxes: list[Box]) -> list[_Source]:
    if not (isinstance(in_file, Pages) and kind == "signature"):
        if page or boxes:
            raise options.bad_options("--page and --box are for signatures on paper.")
        return [_Source(file, sample, []) for sample in all_of(in_file)]
    from sigverify.documents.locating import signatures_in

    if boxes:
        return [
            _Source(file, located.crop, [located]) for box in boxes for located in signatures_in(in_file, page, box)
        ]
    sources = []
    for number, on_page in itertools.groupby(signatures_in(in_file, page, None), lambda located: located.page):
        places = list(on_page)
        # A card goes whole, so that its signatures must clearly match.
        sources.append(_Source(file, places[0].crop if len(places) == 1 else in_file[number - 1], places))
    return sources


def _refusal(error: EnrollmentError, sources: list[_Source]) -> EnrollmentError:
    message = error.message
    if error.boxes:
        card = sources[error.samples[0]]
        boxes = " ".join(f"--box {','.join(map(str, box))}" for box in error.boxes)
        message = (
            f"{card.file}: its {len(error.boxes)} signatures do not clearly match. "
            f"Give --page {card.places[0].page}, and those of these that are the customer's: {boxes}"
        )
    else:
        message += "".join(f" Sample {position + 1} is {sources[position].file}." for position in error.samples)
    return EnrollmentError(error.code, message)


def enroll(
    files: Annotated[
        list[Path],
        typer.Argument(help="One to 30 signatures of one person, alone or on cards. Five are advised. Or handwriting."),
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="Where to write the template.")],
    force: Annotated[bool, typer.Option("--force", help="Discard the template that is there.")] = False,
    page: PageNumber = None,
    box: Annotated[
        list[str] | None, typer.Option(help="Take only the signature at X,Y,WIDTH,HEIGHT. Repeat it for each.")
    ] = None,
    plot: Annotated[Path | None, typer.Option(help="Draw the references as they were taken, in this PNG file.")] = None,
    format: options.FormatName = None,
    device: options.DeviceOverride = None,
    key_file: options.KeyFile = None,
    context: options.Context = None,
    bundle: options.BundleName = "default",
    as_json: options.AsJson = False,
) -> None:
    """Make a template from a person's signatures, or with --bundle handwriting from their writing."""
    _check_output(output, force)
    check_plot(plot)
    if box and len(files) > 1:
        raise options.bad_options("--box goes with one file.")
    key, boxes = options.key_in(key_file), list(map(box_from, box or ()))
    verifier, sources = options.load_verifier(bundle), list[_Source]()
    for file in files:
        with options.about(file):
            sources += _sources(file, read_each(file, format, device=device), verifier.kind, page, boxes)
    try:
        template = verifier.enroll(source.sample for source in sources)
    except EnrollmentError as error:
        raise _refusal(error, sources) from None
    blob = template.to_bytes(key=key, context=context)
    with options.turn_at(output):
        replacing = _check_output(output, force)  # Again, since another command may have written it meanwhile.
        with options.about(output):
            write_atomically(output, blob)
    if plot is not None:
        from sigverify.render.references import draw_references

        save_png(plot, draw_references(template.references))
    taken = [(source.file, located) for source in sources for located in source.places]
    if as_json:
        facts = {"template": str(output), "replaced": replacing, "sealed": key is not None} | template_facts(template)
        places = [{"file": str(file), "page": located.page, "box": located.box._asdict()} for file, located in taken]
        say_json(facts | {"taken": places} if places else facts)
        return
    noun = "signature" if template.kind == "signature" else "sample"
    count = f"1 {noun}" if len(template.references) == 1 else f"{len(template.references)} {noun}s"
    place = f"{output}, replacing the template there" if replacing else output
    say(f"Enrolled {count} in {place}. Strength {template.strength:.2f} of 1.")
    for file, located in taken:
        say(f"  {file} {place_of(located)}")
    for warning in template.warnings:
        say(f"  - {warning.message}")
