"""`sigverify locate`, and choosing the signature on a page for the other commands."""

from pathlib import Path
from typing import Annotated

import typer

from sigverify.cli import options
from sigverify.cli.output import note, say, say_json
from sigverify.core.errors import FormatError, QualityError, SigverifyError
from sigverify.core.files import write_atomically
from sigverify.core.located import Located, SeveralSignaturesError
from sigverify.core.scan import Box
from sigverify.documents.probes import Probe, box_in, probe_in
from sigverify.formats import read_each
from sigverify.formats.images import as_png

PageNumber = Annotated[int | None, typer.Option("--page", min=1, help="Which page of a document, from 1.")]
BoxText = Annotated[str | None, typer.Option("--box", help="Where the signature is: X,Y,WIDTH,HEIGHT in pixels.")]


def place_of(located: Located) -> str:
    return f"--page {located.page} --box {','.join(map(str, located.box))}"


def box_from(text: str) -> Box:
    try:
        return box_in(text)
    except FormatError:
        raise options.bad_options("--box takes four whole numbers: X,Y,WIDTH,HEIGHT.") from None


def probe_from(
    kind: str, file: Path, format: str | None, device: str | None, page: int | None, box: str | None
) -> Probe:
    """It says where the signature was, unless that was given."""
    options.announce_compiling()
    try:
        probe = probe_in(read_each(file, format, device=device), kind, page, None if box is None else box_from(box))
    except SeveralSignaturesError as error:
        places = "; ".join(map(place_of, error.candidates))
        message = f"{len(error.candidates)} places could be the signature. Give one of: {places}"
        raise QualityError(error.code, message) from None
    if probe.place is not None and box is None:
        note(f"The signature in {file} is at {place_of(probe.place)}")
    return probe


def locate(
    file: Annotated[Path, typer.Argument(help="An image of a page, or a PDF.")],
    most: Annotated[int, typer.Option(min=1, help="For each page.")] = 3,
    save: Annotated[Path | None, typer.Option(help="A new folder for the crops, as 1.png and so on.")] = None,
    as_json: options.AsJson = False,
) -> None:
    """Find the signatures on a page or in a document, the likeliest first."""
    from sigverify.documents import locating

    if save is not None and save.exists():
        raise SigverifyError("would_overwrite", f"{save} exists. Name a new folder.")
    options.announce_compiling()
    with options.about(file):
        signatures = locating.locate(file, most=most)
    if save is not None:
        with options.about(save):
            save.mkdir(mode=0o700)
            for number, located in enumerate(signatures, 1):
                write_atomically(save / f"{number}.png", as_png(located.crop))
    if as_json:
        say_json([{"page": place.page, "box": place.box._asdict(), "score": place.score} for place in signatures])
        return
    for number, located in enumerate(signatures, 1):
        say(f"{number}. {place_of(located)}  (score {located.score})")
    if not signatures:
        say("No signature was found.")
