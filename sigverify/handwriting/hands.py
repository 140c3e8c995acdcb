"""Some writing as one vector for each feature, and the distances between two such."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, get_args

import numpy as np

from sigverify.core.arrays import Floats, Floats32
from sigverify.core.extras import needing_extra
from sigverify.core.network import Network
from sigverify.core.sample import Sample
from sigverify.core.scan import Scan
from sigverify.handwriting.pen_features import pen_tallies
from sigverify.handwriting.pen_paths import Path, path_of

if TYPE_CHECKING:
    from sigverify.handwriting.pages import Page

Setting = Literal["pen", "untimed", "scan"]
SETTINGS: tuple[Setting, ...] = get_args(Setting)
FEATURES: dict[Setting, tuple[str, ...]] = {
    "pen": ("histograms", "blstm", "tempo"),
    "untimed": ("histograms", "blstm"),
    "scan": ("directions", "hinge", "fraglets", "vlad"),
}
AS_WRITTEN, UPRIGHT = 0, 1
"""The two views of any writing."""

Tallies = dict[str, Floats]
"""By feature: by view, part and bin."""


def form_of(sample: Sample) -> "Path | Page":
    """Raises `QualityError` if there is too little writing."""
    if not isinstance(sample, Scan):
        return path_of(sample)
    with needing_extra("Comparing images", "scan"):
        from sigverify.handwriting.pages import page_of
    return page_of(sample)


def rooted(tally: Any) -> Floats32:
    """Square roots make common and rare bins vary alike."""
    roots = (np.sign(tally) * np.sqrt(np.abs(tally))).astype(np.float32)
    return np.asarray(roots / np.maximum(np.linalg.norm(roots, axis=-1, keepdims=True), 1e-9))


def whitened(roots: Floats32, whitening: Floats32) -> tuple[Floats32, Floats32]:
    """Which way they lie from the mean hand, and how far.

    The first row of `whitening` is that mean. The others shrink the ways in which one person's writing varies.
    """
    centred = roots - whitening[0]
    kept = centred - centred @ whitening[1:].T @ whitening[1:]
    lengths = np.maximum(np.linalg.norm(kept, axis=-1), 1e-9)
    return kept / lengths[..., None], lengths


def by_view(views: Sequence[Mapping[str, Floats]]) -> Tallies:
    return {name: np.array([view[name] for view in views]) for name in views[0]}


class Hand(NamedTuple):
    letters: float
    lean: float
    lengths: Floats
    """By view and feature, how far it lies from the mean hand."""
    vectors: tuple[Floats32, ...]
    """For each feature, a row for each view."""

    def distances(self, other: "Hand") -> Floats:
        """By view and feature, from 0 to 2."""
        return np.array(
            [1 - (a * b).sum(axis=1) for a, b in zip(self.vectors, other.vectors, strict=True)], np.float64
        ).T

    def to_bytes(self) -> bytes:
        return (
            np.array([self.letters, self.lean, *self.lengths.ravel()], "<f8").tobytes()
            + np.hstack(self.vectors).astype("<f2").tobytes()
        )


class Describer:
    """Holds the networks, codebooks and whitenings. Safe between threads."""

    KIND = "hands/1"

    def __init__(self, networks: Mapping[str, bytes], arrays: Mapping[str, Floats32]) -> None:
        self._networks, self._arrays = {name: Network(model) for name, model in networks.items()}, arrays

    def tallies(self, form: "Path | Page", setting: Setting, parts: int = 1) -> Tallies:
        if isinstance(form, Path):
            network, timed = self._networks["blstm"], setting == "pen"
            return by_view([pen_tallies(each, network, parts, timed=timed) for each in (form, form.upright())])
        from sigverify.handwriting.page_features import Codebooks, counted, page_tallies

        books = Codebooks(*(self._arrays[name] for name in Codebooks._fields))
        views = (counted(each, parts) for each in (form.as_written(), form.upright()))
        return by_view([page_tallies(each, self._networks["cnn"], books) for each in views])

    def hand(self, forms: "Sequence[Path | Page]", tallies: Sequence[Tallies], setting: Setting) -> Hand:
        roots = {name: rooted(sum(each[name].sum(axis=1) for each in tallies)) for name in FEATURES[setting]}
        vectors, lengths = zip(
            *(whitened(own, self._arrays[f"{setting}/{name}"]) for name, own in roots.items()), strict=True
        )
        letters = np.array([each.letters for each in forms])
        lean = letters @ [each.lean for each in forms] / letters.sum()
        # Rounded as a cache stores them, so that a score is the same with the cache and without.
        return Hand(
            float(letters.sum()),
            float(lean),
            np.array(lengths, np.float64).T,
            tuple(each.astype(np.float16).astype(np.float32) for each in vectors),
        )

    def cached(self, cache: bytes, setting: Setting) -> Hand | None:
        """None if `Hand.to_bytes` did not give it."""
        ends = np.cumsum([self._arrays[f"{setting}/{name}"].shape[1] for name in FEATURES[setting]])
        start = 16 + 16 * len(ends)
        if len(cache) != start + 4 * ends[-1]:
            return None
        numbers, rows = np.frombuffer(cache[:start], "<f8"), np.frombuffer(cache[start:], "<f2").reshape(2, -1)
        vectors = tuple(np.ascontiguousarray(each, np.float32) for each in np.split(rows, ends[:-1], axis=1))
        (letters, lean), lengths = numbers[:2].tolist(), numbers[2:].reshape(2, -1)
        sound = 0 < letters < 1e9 and ((lengths > 0) & (lengths < 9)).all()
        unit = all(((each**2).sum(axis=1) < 1.01).all() for each in vectors)
        return Hand(letters, lean, lengths, vectors) if sound and unit else None
