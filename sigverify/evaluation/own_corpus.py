"""A user's own corpus: WRITER/genuine/[SITTING/]FILE and WRITER/forged/FILE."""

import hashlib
import re
from collections.abc import Iterable
from pathlib import Path

from sigverify.core.errors import EvaluationError, FormatError
from sigverify.core.trajectory import CHANNELS, Trajectory
from sigverify.fitting.folds import FOLDS
from sigverify.fitting.writers import ALIAS_PREFIX, Corpus, Writer
from sigverify.formats import read_all

_GENUINE, _FORGED = "genuine", "forged"
_LITTER = ("thumbs.db", "desktop.ini", "__macosx")
_SOURCE, _TERMS = "Supplied by whoever made this bundle", "Not stated."


def _entries(folder: Path) -> list[Path]:
    """In the order that people count: 2 before 10. What file managers leave behind is skipped."""
    kept = (each for each in folder.iterdir() if not each.name.startswith(".") and each.name.lower() not in _LITTER)
    return sorted(kept, key=lambda each: (re.sub(r"\d+", lambda run: run[0].zfill(20), each.name.lower()), each.name))


def _folders(folder: Path) -> list[Path]:
    return [each for each in _entries(folder) if each.is_dir()]


def _files(folder: Path) -> list[Path]:
    return [file for each in _entries(folder) for file in (_files(each) if each.is_dir() else [each])]


def is_own_corpus(path: Path) -> bool:
    return path.is_dir() and any(each.name.lower() == _GENUINE for own in _folders(path) for each in _folders(own))


def _digest(sample: Trajectory) -> str:
    channels = (getattr(sample, name) for name in CHANNELS)
    return hashlib.sha256(b"".join(each.tobytes() for each in channels if each is not None)).hexdigest()


def _samples(files: Iterable[Path], origins: dict[str, Path]) -> tuple[Trajectory, ...]:
    samples = []
    for file in files:
        try:
            own = read_all(file)
        except FormatError as error:
            raise EvaluationError("unreadable", f"{file} cannot be read. {error}") from None
        for digest in map(_digest, own):
            if digest in origins:
                raise EvaluationError("duplicate", f"{file} holds the same recording as {origins[digest]}.")
            origins[digest] = file
        samples += own
    return tuple(samples)


def _signatures_in(
    folder: Path, origins: dict[str, Path]
) -> tuple[tuple[tuple[Trajectory, ...], ...], tuple[Trajectory, ...]]:
    sittings, forgeries = [], list[Trajectory]()
    for part in _entries(folder):
        if not part.is_dir() or part.name.lower() not in (_GENUINE, _FORGED):
            raise EvaluationError("bad_layout", f"{part}: a writer's folder holds only the folders genuine and forged.")
        if part.name.lower() == _FORGED:
            forgeries += _samples(_files(part), origins)
        elif 0 < len(_folders(part)) < len(_entries(part)):
            raise EvaluationError("bad_layout", f"{part} must hold files, or a folder for each sitting, but not both.")
        else:
            sittings += [_samples(_files(each), origins) for each in _folders(part) or [part]]
    if not any(sittings):
        raise EvaluationError("bad_layout", f"{folder} holds no genuine signature.")
    return tuple(filter(None, sittings)), tuple(forgeries)


def load_own_corpus(root: Path) -> Corpus:
    """Writers are dealt into the folds by a hash of their signatures, those with forgeries first."""
    name, origins = root.resolve().name, dict[str, Path]()
    found = {folder.name: _signatures_in(folder, origins) for folder in _folders(root)}
    aliases = {writer: ALIAS_PREFIX + _digest(sittings[0][0])[:16] for writer, (sittings, _) in found.items()}
    dealt = sorted(found, key=lambda writer: (not found[writer][1], aliases[writer]))
    folds = {writer: position % FOLDS for position, writer in enumerate(dealt)}
    writers = (Writer(name, writer, folds[writer], *own, aliases[writer]) for writer, own in found.items())
    places = "".join(f"{digest}{file.relative_to(root).as_posix()!a}" for digest, file in origins.items())
    return Corpus(name, tuple(writers), hashlib.sha256(places.encode()).hexdigest()[:16], _SOURCE, _TERMS)
