"""Loading corpora. The published ones are recognised by their files' names."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from sigverify.core.errors import EvaluationError, FormatError
from sigverify.core.trajectory import Trajectory
from sigverify.evaluation.archives import files_under
from sigverify.evaluation.own_corpus import is_own_corpus, load_own_corpus
from sigverify.fitting.folds import fold_of
from sigverify.fitting.writers import Corpus, Writer
from sigverify.formats import read

_SVC = "Yeung et al., SVC2004, ICBA 2004"
_SIGCOMP = "Blankers et al., ICDAR 2009 Signature Verification Competition"
SOURCES = {
    "svc2004-task1": _SVC,
    "svc2004-task2": _SVC,
    "svc2004-sample": _SVC,
    "nfi": _SIGCOMP,
    "nisdcc": _SIGCOMP,
    "mobisig": "Antal, Szabó and Tordai, MOBISIG, Mobile Information Systems 2018",
}
_TERMS = "Published for research. Its terms for commercial use are unconfirmed."
_FORGED = -1


class _Place(NamedTuple):
    corpus: str
    writer: int
    sitting: int
    order: tuple[int, ...]


def _place_of(name: str) -> _Place | None:
    def numbers(pattern: str) -> list[int]:
        match = re.fullmatch(pattern, name, re.IGNORECASE | re.ASCII)
        return [int(group) for group in match.groups()] if match else []

    for corpus, pattern in (("svc2004", r"U(\d+)S(\d+)\.txt"), ("svc2004-sample", r"USER(\d+)_(\d+)\.txt")):
        if found := numbers(pattern):
            writer, attempt = found
            return _Place(corpus, writer, _FORGED if attempt > 20 else (attempt - 1) // 10, (attempt,))
    if found := numbers(r"NFI-(\d{3})(\d{2})(\d{3})\.hwr"):
        author, attempt, writer = found
        return _Place("nfi", writer, 0 if author == writer else _FORGED, (author, attempt))
    if found := numbers(r"NISDCC-(\d+)_(\d+)_(\d+)\.hwr"):
        author, writer, attempt = found
        return _Place("nisdcc", writer, 0 if author == writer else _FORGED, (author, attempt))
    if found := numbers(r"SIGN_(?:GEN|FOR)_USER(\d+)_USER(\d+)_(\d+)\.csv"):
        writer, author, attempt = found
        genuine = name.upper().startswith("SIGN_GEN")
        return _Place("mobisig", writer, max(attempt - 1, 0) // 15 if genuine else _FORGED, (author, attempt))
    return None


def _corpus(name: str, files: dict[_Place, tuple[Trajectory, bytes]]) -> Corpus:
    sittings: dict[int, dict[int, list[Trajectory]]] = defaultdict(lambda: defaultdict(list))
    checksum = hashlib.sha256()
    for place in sorted(place for place in files if place.corpus == name):
        sittings[place.writer][place.sitting].append(files[place][0])
        checksum.update(repr(tuple(place)).encode() + files[place][1])
    writers = []
    for number, own in sittings.items():
        forgeries = tuple(own.pop(_FORGED, ()))
        writers.append(Writer(name, str(number), fold_of(name, number), tuple(map(tuple, own.values())), forgeries))
    return Corpus(name, tuple(writers), checksum.hexdigest()[:16], SOURCES[name], _TERMS)


def _check_apart(corpora: list[Corpus]) -> None:
    names = [corpus.name for corpus in corpora]
    aliases = [writer.alias for corpus in corpora for writer in corpus.writers if writer.alias]
    if len(set(names)) < len(names) or len(set(aliases)) < len(aliases):
        raise EvaluationError("duplicate", "Two of the corpora share a name or a writer.")


def load_corpora(paths: Iterable[Path]) -> list[Corpus]:
    """Every known corpus in these folders and archives, then each folder that is laid out as a user's own."""
    files: dict[_Place, tuple[Trajectory, bytes]] = {}
    own = []
    for path in dict.fromkeys(paths):
        if is_own_corpus(path):
            own.append(load_own_corpus(path))
            continue
        found = 0
        for name, data in files_under(path, _place_of):
            try:
                sample = read(data)
            except FormatError as error:
                raise EvaluationError("unreadable", f"{name} in {path} cannot be read. {error}") from None
            place, digest, found = _place_of(name), hashlib.sha256(data).digest(), found + 1
            assert place is not None
            if place.corpus == "svc2004":
                # The two tasks use the same names, and only the second records more than position.
                richer = {"pressure", "azimuth", "altitude"} & set(sample.channels)
                place = place._replace(corpus="svc2004-task2" if richer else "svc2004-task1")
            if files.setdefault(place, (sample, digest))[1] != digest:
                raise EvaluationError("duplicate", f"There are two different files named {name}.")
        if not found:
            raise EvaluationError(
                "no_corpus",
                f"{path} holds no file named as in SVC2004, SigComp2009 or MOBISIG, and no folder WRITER/genuine.",
            )
    present = {place.corpus for place in files}
    corpora = [*(_corpus(name, files) for name in SOURCES if name in present), *own]
    _check_apart(corpora)
    return corpora
