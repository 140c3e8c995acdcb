"""`sigverify identify`, and the commands that keep a gallery."""

import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sigverify.cli import options
from sigverify.cli.locate import BoxText, PageNumber, probe_from
from sigverify.cli.output import note, say, say_json, say_result
from sigverify.cli.verify import Decided
from sigverify.core.errors import DuplicateWarning, GalleryError, QualityError
from sigverify.core.result import Decision

if TYPE_CHECKING:
    from sigverify.gallery import Gallery

GalleryFile = Annotated[Path, typer.Argument(metavar="GALLERY", help="What `sigverify gallery add` wrote.")]
gallery_commands = typer.Typer(no_args_is_help=True, help="Keep many people's templates in one file, for identify.")


def _opened(path: Path, bundle: str, key: bytes | None, matcher: str = "fused", slant: str | None = None) -> "Gallery":
    from sigverify.gallery import Gallery
    from sigverify.gallery.store import about_of

    with options.about(path):
        path.stat()
    return Gallery.open(path, options.load_verifier(bundle, matcher, slant, about_of(path).kind), key=key)


def _opened_or_new(path: Path, bundle: str, key: bytes | None, kind: str) -> "Gallery":
    from sigverify.gallery import Gallery

    return _opened(path, bundle, key) if path.exists() else Gallery(options.load_verifier(bundle, kind=kind), key=key)


def identify(
    gallery_file: GalleryFile,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The signature or handwriting.")],
    top: Annotated[int, typer.Option(min=1, help="How many candidates to give.")] = 5,
    page: PageNumber = None,
    box: BoxText = None,
    format: options.FormatName = None,
    device: options.DeviceOverride = None,
    key_file: options.KeyFile = None,
    policy_json: options.PolicyJson = None,
    bundle: options.BundleName = "default",
    matcher: options.MatcherName = "fused",
    slant: options.SlantName = None,
    as_json: options.AsJson = False,
) -> None:
    """Find who in a gallery made a sample. Exits as verify does, by the best decision among the candidates."""
    policy = options.policy_from(policy_json)
    with _opened(gallery_file, bundle, options.key_in(key_file), matcher, slant) as gallery:
        with options.about(file):
            probe = probe_from(gallery.verifier.kind, file, format, device, page, box).sample
        with options.about(file, QualityError):
            candidates = gallery.identify(probe, top, policy=policy)
    if as_json:
        say_json([candidate.to_dict() for candidate in candidates])
    else:
        for rank, candidate in enumerate(candidates, 1):
            say(f"{rank}. {candidate.id}")
            say_result(candidate.result, "   ", reasons=rank == 1 or candidate.decision is not Decision.REJECT)
    raise Decided(min((candidate.decision for candidate in candidates), key=list(Decision).index))


@gallery_commands.command()
def add(
    gallery_file: Annotated[Path, typer.Argument(metavar="GALLERY", help="It is made if it does not exist.")],
    templates: Annotated[
        list[Path], typer.Argument(help="What enroll wrote. Each one's id is its name, less the suffix.")
    ],
    id: Annotated[str | None, typer.Option("--id", help="For one template: another id.")] = None,
    replace: Annotated[bool, typer.Option("--replace", help="Replace the template of an id that is there.")] = False,
    search: Annotated[bool, typer.Option(help="Warn of anyone who seems to be there under another id.")] = True,
    key_file: options.KeyFile = None,
    context: options.Context = None,
    bundle: options.BundleName = "default",
    as_json: options.AsJson = False,
) -> None:
    """Add templates: all of them, or after an error none. One key seals the templates and the gallery."""
    ids, key, alike = [id] if id is not None else [path.stem for path in templates], options.key_in(key_file), {}
    if len(set(ids)) != len(templates):
        raise GalleryError("repeated_id", "Each template needs its own id, so --id goes with one template.")
    kind = options.open_template(templates[0], key, context).kind
    with (
        options.turn_at(gallery_file),
        _opened_or_new(gallery_file, bundle, key, kind) as gallery,
        warnings.catch_warnings(action="ignore", category=DuplicateWarning),
    ):
        for name, path in zip(ids, templates, strict=True):
            template = options.open_template(path, key, context)
            with options.about(path):
                if replace and name in gallery:
                    gallery.replace(name, template)
                elif others := gallery.add(name, template, search=search):
                    alike[name] = [candidate.id for candidate in others]
                    note(f"Warning: {name} seems to be the same person as {', '.join(alike[name])}.")
        gallery.save(gallery_file)
    if as_json:
        say_json({"gallery": str(gallery_file), "size": len(gallery), "added": ids, "alike": alike})
    else:
        say(f"{gallery_file} now holds {len(gallery)}.")


@gallery_commands.command()
def remove(
    gallery_file: GalleryFile, ids: list[str], key_file: options.KeyFile = None, bundle: options.BundleName = "default"
) -> None:
    """Remove people, overwriting their data in the file."""
    with options.turn_at(gallery_file), _opened(gallery_file, bundle, options.key_in(key_file)) as gallery:
        for name in ids:
            gallery.remove(name)
        gallery.save(gallery_file)
    say(f"{gallery_file} now holds {len(gallery)}.")


@gallery_commands.command("list")
def list_ids(gallery_file: GalleryFile, as_json: options.AsJson = False) -> None:
    """Print the ids, which need no key."""
    from sigverify.gallery.store import ids_in

    ids = ids_in(gallery_file)
    if as_json:
        say_json(ids)
    else:
        for id in ids:
            say(id)
