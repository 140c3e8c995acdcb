"""The published corpora, recognised by their files' names and folders."""

import re
from pathlib import PurePosixPath

from sigverify.datasets import deepsign
from sigverify.datasets.entries import FORGED, Listing, Place
from sigverify.datasets.folds import SCANS_SUFFIX

SVC, MCYT = "svc2004", "mcyt"
"""Provisional names. SVC2004's task is known only once a file is read, and MCYT's size once all files are."""

_SVC = "Yeung et al., SVC2004, ICBA 2004"
_SIGCOMP = "Blankers et al., ICDAR 2009 Signature Verification Competition"
_MCYT = "Ortega-Garcia et al., MCYT baseline corpus, 2003"
_SUSIG = "Kholmatov and Yanikoglu, SUSIG, 2009"
_BHSIG = "Pal, Alaei, Pal and Blumenstein, BHSig260, DAS 2016"
SOURCES = {
    "svc2004-task1": _SVC,
    "svc2004-task2": _SVC,
    "svc2004-sample": _SVC,
    "nfi": _SIGCOMP,
    "nisdcc": _SIGCOMP,
    "mobisig": "Antal, Szabó and Tordai, MOBISIG, Mobile Information Systems 2018",
    "mcyt-100": _MCYT,
    "mcyt-330": _MCYT,
    "susig-visual": _SUSIG,
    "susig-blind": _SUSIG,
    **dict.fromkeys(deepsign.CORPORA, "Tolosana et al., DeepSignDB, 2021"),
    "cedar": "Kalera, Srihari and Xu, CEDAR, IJPRAI 2004",
    "bhsig-hindi": _BHSIG,
    "bhsig-bengali": _BHSIG,
    "nfi-scans": _SIGCOMP,
    "nisdcc-scans": _SIGCOMP,
    "utsig": "Soleimani, Fouladi and Araabi, UTSig, IET Biometrics 2017",
}
TERMS = "Published for research. Its terms for commercial use are unconfirmed."
NAMES = "SVC2004, SigComp2009, MOBISIG, MCYT, SUSIG, DeepSignDB, CEDAR, BHSig260 or UTSig"
_IMAGE = r"\.(?:png|jpe?g|tiff?|bmp|webp)"


def _match(pattern: str, path: PurePosixPath) -> re.Match[str] | None:
    return re.fullmatch(pattern, path.name.lower(), re.ASCII)


def _numbers(pattern: str, path: PurePosixPath) -> list[int]:
    return list(map(int, match.groups())) if (match := _match(pattern, path)) else []


def _susig(path: PurePosixPath) -> Place | None:
    match, folders = _match(r"(\d+)_([12gf])_(\d+)\.sig", path), str(path.parent).lower()
    if match is None or any(part.lower().startswith("validation") for part in path.parts[-3:]):
        return None
    # The two parts name their forgeries alike, so only the folder tells them apart.
    named_parts = re.findall("visual|blind", folders)
    part = {"g": "blind", "1": "visual", "2": "visual"}.get(match[2]) or "".join(named_parts[-1:])
    sitting = {"f": FORGED, "2": 1}.get(match[2], 0)
    return Place(f"susig-{part}", int(match[1]), sitting, (int(match[3]),)) if part else None


def _place_of(path: PurePosixPath) -> Place | None:
    for corpus, pattern in ((SVC, r"u(\d+)s(\d+)\.txt"), ("svc2004-sample", r"user(\d+)_(\d+)\.txt")):
        if numbers := _numbers(pattern, path):
            writer, attempt = numbers
            return Place(corpus, writer, FORGED if attempt > 20 else max(attempt - 1, 0) // 10, (attempt,))
    if numbers := _numbers(r"nfi-(\d{3})(\d{2})(\d{3})\.hwr", path):
        author, attempt, writer = numbers
        return Place("nfi", writer, 0 if author == writer else FORGED, (author, attempt))
    if numbers := _numbers(r"nisdcc-(\d+)_(\d+)_(\d+)\.hwr", path):
        author, writer, attempt = numbers
        return Place("nisdcc", writer, 0 if author == writer else FORGED, (author, attempt))
    if numbers := _numbers(r"sign_(?:gen|for)_user(\d+)_user(\d+)_(\d+)\.csv", path):
        writer, author, attempt = numbers
        genuine = path.name.lower().startswith("sign_gen")
        return Place("mobisig", writer, max(attempt - 1, 0) // 15 if genuine else FORGED, (author, attempt))
    return _susig(path)


def _utsig(path: PurePosixPath) -> Place | None:
    """Its "simple" forgeries are imitations too. Those by the owner's other hand are no forgeries, and are left out."""
    pattern = rf".*utsig[^/]*/(?:.*/)?(genuine|forgery/skilled|forgery/simple)/(\d+)/f?(\d+){_IMAGE}"
    if (match := re.fullmatch(pattern, path.as_posix().lower(), re.ASCII)) is None:
        return None
    return Place("utsig", int(match[2]), 0 if match[1] == "genuine" else FORGED, (match[1], int(match[3])))


def _place_of_scan(path: PurePosixPath) -> Place | None:
    if utsig := _utsig(path):
        return utsig
    for label, sitting in (("original", 0), ("forgeries", FORGED)):
        if numbers := _numbers(rf"{label}_(\d+)_(\d+){_IMAGE}", path):
            return Place("cedar", numbers[0], sitting, (numbers[1],))
    if match := _match(rf"([bh])-s-(\d+)-([gf])-(\d+){_IMAGE}", path):
        corpus = "bhsig-hindi" if match[1] == "h" else "bhsig-bengali"
        return Place(corpus, int(match[2]), 0 if match[3] == "g" else FORGED, (int(match[4]),))
    # SigComp2009's scans are named as its recordings are.
    match = _match(rf"(.*?)(?:_6g)?{_IMAGE}", path)
    place = match and _place_of(PurePosixPath(f"{match[1]}.hwr"))
    return place._replace(corpus=place.corpus + SCANS_SUFFIX) if place else None


def scan_listing_of(name: str, path: PurePosixPath) -> Listing | None:
    return None if (place := _place_of_scan(path)) is None else Listing(name, place)


def listing_of(name: str, path: PurePosixPath) -> Listing | None:
    """Identify a published recording. `path` must include its parent folders, which tell some corpora apart."""
    if match := _match(r"(\d{4})([vf])(\d{2})\.fpg", path):
        writer, attempt = int(match[1]), int(match[3])
        place = Place(MCYT, writer, attempt // 5 if match[2] == "v" else FORGED, (attempt,))
        return Listing(name, place, alias=f"{MCYT}/{writer}", one_day=True)
    known_place = _place_of(path)
    return deepsign.listing_of(name, path) if known_place is None else Listing(name, known_place)
