"""From a page's segmentation to its signatures: which strokes belong together, and how sure that is."""

from typing import Any, NamedTuple

import cv2
import numpy as np

from sigverify.core.arrays import Bools, Floats, Pixels
from sigverify.offline.bare_paper import writing_if_bare
from sigverify.offline.paper import dark_on_light
from sigverify.offline.patches import (
    SIDEWAYS,
    are_words_of_a_line,
    continued,
    corners_of,
    gathered,
    grown,
    is_level_with,
    lies_within,
    rows_in,
    without_strays,
)
from sigverify.offline.segmenting import CELL, DARK, PEN, Segmentation, segmented

_PAGE_SIDES, _REDUCTION, _CLOSER = (384, 896), 0.75, 1.6
_LARGE_WRITING, _USUAL_WRITING, _SMALL_LINE = 60, 40, 100
"""Heights, in the segmentation's pixels."""
_WRITTEN, _CORE, _SIGNED = 0.3, 0.2, 0.35
"""The least chances that count, for the segmentation's `pen`, `core` and `signed`."""
_SURE = 0.8
_LEAST_SCORE, _LEAST_INK, _MOST_CORES = 0.33, 25, 60
_SHARED = 0.3
"""A piece of ink is divided between two signatures that touch, if the lesser part is this share of it."""
_LETTER_GAP, _WORD_GAP, _WIDE_WORD_GAP = 0.3, 1.5, 2.3
_STRAY_GAP = 0.07
_RIVAL_INK, _LARGE = 0.12, 0.3
"""A second signature has this share of the ink. A signature in a crop spans this share of the picture."""
_DOUBT_IF_SIDEWAYS, _CLUTTERED = 0.85, 0.03
_SIGNED_IF_BARE, _SIGNED_IF_LARGE = 0.15, 0.55


class Candidate(NamedTuple):
    score: float
    """From 0 to 1."""
    strokes: Bools
    """Where its ink is, in the pixels of the segmentation."""


class Page(NamedTuple):
    picture: Pixels
    """Dark on light."""
    scale: float
    segmentation: Segmentation
    candidates: list[Candidate]
    """The likeliest first."""
    is_bare: bool
    """Whether it shows one signature on plain paper, and no more."""
    quarters: int = 0
    """The anticlockwise quarter turns that set it upright, if it lies sideways."""

    @property
    def written(self) -> Bools:
        """Where a pen's ink is, whatever it says."""
        return self.segmentation.pen > PEN

    def is_cluttered(self, strokes: Bools, around: Any = np.s_[:]) -> bool:
        """Whether that part of the page has other ink than `strokes`, which are of the same part."""
        clutter = (self.segmentation.darkness[around] > DARK) & ~grown(strokes, 3)
        return bool(np.count_nonzero(clutter) >= _CLUTTERED * np.count_nonzero(strokes))


def _cores(core: Any) -> tuple[Any, Floats]:
    """Each cell's core, from 1, and each core's score."""
    count, labels = cv2.connectedComponents((core > _CORE).view(np.uint8))
    scores = np.zeros(count)
    for label in np.argsort(-np.bincount(labels.ravel(), core.ravel())[1:])[:_MOST_CORES] + 1:
        scores[label] = np.quantile(core[labels == label], 0.8)
    return labels * (scores[labels] > 0), scores


def _nearest_cores(cores: Any) -> Any:
    nearest = cv2.distanceTransformWithLabels((cores == 0).view(np.uint8), cv2.DIST_L2, 3)[1]
    renumbered = np.zeros(nearest.max() + 1, int)
    renumbered[nearest[cores > 0]] = cores[cores > 0]
    return renumbered[nearest]


def _signatures_ink(segmentation: Segmentation) -> tuple[Bools, Any]:
    """Where it is, and how surely. Each pixel has half a say, and the piece of ink that it is part of has the rest."""
    pen = segmentation.pen > _WRITTEN
    rows, columns = np.nonzero(pen)
    pieces = cv2.connectedComponents(pen.view(np.uint8))[1][rows, columns]
    by_pixel = segmentation.signed[rows // CELL, columns // CELL]
    chances = np.zeros(pen.shape, np.float32)
    chances[rows, columns] = (by_pixel + (np.bincount(pieces, by_pixel) / np.bincount(pieces).clip(1))[pieces]) / 2
    return chances > _SIGNED, chances


def _owners(ink: Bools, nearest_cores: Any) -> Any:
    """The core that each pixel of the ink belongs to."""
    rows, columns = np.nonzero(ink)
    count, labels = cv2.connectedComponents(ink.view(np.uint8))
    pieces, nearest = np.asarray(labels, int)[rows, columns], nearest_cores[rows // CELL, columns // CELL]
    votes = np.zeros((count, nearest_cores.max() + 1))
    np.add.at(votes, (pieces, nearest), 1)
    is_divided = votes[pieces, nearest] >= _SHARED * votes.sum(axis=1)[pieces]
    owners = np.zeros(ink.shape, np.int32)
    owners[rows, columns] = np.where(is_divided, nearest, votes.argmax(axis=1)[pieces])
    return owners


def _are_one(first: Candidate, second: Candidate, word_gap: float) -> bool:
    smaller, larger = sorted((first, second), key=lambda candidate: candidate.strokes.sum())
    # A note or a stroke across the page must not swallow a surer signature.
    is_fragment = smaller.score < larger.score and lies_within(smaller.strokes, larger.strokes)
    if word_gap < _WIDE_WORD_GAP and not is_fragment and not is_level_with(smaller.strokes, larger.strokes):
        return False
    return is_fragment or are_words_of_a_line(smaller.strokes, larger.strokes, word_gap)


def _joined(candidates: list[Candidate], word_gap: float) -> list[Candidate]:
    """A long signature can have a core for each word."""
    joined: list[Candidate] = []
    for score, strokes in candidates:
        while together := [earlier for earlier in joined if _are_one(earlier, Candidate(score, strokes), word_gap)]:
            joined = [earlier for earlier in joined if earlier is not together[0]]
            score, strokes = max(score, together[0].score), strokes | together[0].strokes
        joined.append(Candidate(score, strokes))
    return sorted(joined, key=lambda candidate: -candidate.score)


def _candidates(segmentation: Segmentation, ink: Bools, chances: Any, word_gap: float) -> list[Candidate]:
    cores, scores = _cores(segmentation.core)
    if not (cores.any() and ink.any()):
        return []
    owners, candidates = _owners(ink, _nearest_cores(cores)), []
    for label in np.flatnonzero(scores):
        strokes = gathered(owners == label, CELL * corners_of(cores == label))
        if strokes.sum() >= _LEAST_INK:
            strokes = without_strays(strokes, _STRAY_GAP)
            # A pattern can have a core too, but the segmenter is never sure that it is a pen's.
            sureness = min(float(np.quantile(segmentation.pen[strokes], 0.75)) / _SURE, 1) ** 2
            candidates.append(Candidate(float(scores[label] * chances[strokes].mean() * sureness), strokes))
    return [candidate for candidate in _joined(candidates, word_gap) if candidate.score >= _LEAST_SCORE]


def _fills(strokes: Bools, share: float) -> bool:
    return bool(max(cv2.boundingRect(strokes.view(np.uint8))[2:]) > share * max(strokes.shape))


def _alone(ink: Bools, chances: Any, candidates: list[Candidate], is_bare: bool) -> Candidate | None:
    """A picture of little but one piece of writing shows a signature, however plain that is."""
    if ink.sum() < _LEAST_INK or sum(candidate.strokes.sum() > _RIVAL_INK * ink.sum() for candidate in candidates) > 1:
        return None
    if is_bare:
        strokes, least_chance = without_strays(ink, _STRAY_GAP), _SIGNED_IF_BARE
    elif candidates and _fills(candidates[0].strokes, _LARGE):
        strokes, least_chance = gathered(ink, corners_of(candidates[0].strokes)), _SIGNED_IF_LARGE
    else:
        return None
    if not _fills(strokes, _LARGE / 2) or chances[strokes & (chances > 0)].mean() < least_chance:
        return None
    return Candidate(candidates[0].score if candidates else _LEAST_SCORE, strokes)


def _page_at(picture: Pixels, scale: float) -> Page:
    segmentation = segmented(picture, scale)
    (signed, chances), writing = _signatures_ink(segmentation), writing_if_bare(segmentation)
    # On a form two people may sign side by side. With little print, a wide gap is more likely within one name.
    is_mostly_signed = 2 * np.count_nonzero(signed) > np.count_nonzero(segmentation.darkness > DARK)
    word_gap = _WIDE_WORD_GAP if is_mostly_signed else _WORD_GAP
    candidates = _candidates(segmentation, signed, chances, word_gap)
    alone = _alone(segmentation.pen > PEN if writing is None else writing, chances, candidates, writing is not None)
    if alone is not None:
        candidates = [alone]
    # The cores of two specimens on a card can run together.
    candidates = [Candidate(score, row) for score, strokes in candidates for row in rows_in(strokes, _WIDE_WORD_GAP)]
    if alone is None and candidates:
        # The end of a plainly written name can pass for other handwriting.
        unclaimed = (segmentation.pen > PEN) & ~np.any([strokes for _, strokes in candidates], axis=0)
        gap = _LETTER_GAP if writing is None else _WORD_GAP
        candidates = [Candidate(score, continued(strokes, unclaimed, gap)) for score, strokes in candidates]
    is_bare = writing is not None and alone is not None and len(candidates) == 1
    return Page(picture, scale, segmentation, candidates, is_bare)


def _height_of_writing(written: Bools) -> float:
    """The shorter side of the piece of ink that a pixel is typically in."""
    stats = cv2.connectedComponentsWithStats(written.view(np.uint8))[2][1:]
    return float(np.median(np.repeat(stats[:, 2:4].min(axis=1), stats[:, 4].astype(int)))) if len(stats) else 0


def _is_one_small_line(page: Page) -> bool:
    rows = np.nonzero(page.segmentation.darkness > DARK)[0]
    return len(rows) >= _LEAST_INK and float(np.ptp(np.quantile(rows, [0.01, 0.99]))) < _SMALL_LINE


def _as_it_lies(picture: Pixels) -> Page:
    side = max(picture.shape[:2])
    page = _page_at(picture, float(np.clip(_REDUCTION * side, *_PAGE_SIDES)) / side)
    if not page.is_bare and _is_one_small_line(page):
        # Small, neat writing looks like print, until it is seen from closer.
        closer = _page_at(picture, _CLOSER * page.scale)
        page = closer if closer.is_bare else page
    if page.is_bare or (height := _height_of_writing(page.written)) < _LARGE_WRITING:
        return page
    # The segmenter cannot see the whole of so large a signature, so it looks again from farther away.
    return _page_at(picture, max(page.scale * _USUAL_WRITING / height, _PAGE_SIDES[0] / side))


def _turned(picture: Pixels, quarters: int) -> Page:
    """Searched after so many turns, and then turned back."""
    page = _as_it_lies(np.rot90(picture, quarters).copy())
    planes = Segmentation(*(np.rot90(plane, -quarters, (-2, -1)).copy() for plane in page.segmentation))
    candidates = [Candidate(score, np.rot90(strokes, -quarters).copy()) for score, strokes in page.candidates]
    return Page(picture, page.scale, planes, candidates, page.is_bare, quarters)


def _sureness(page: Page) -> float:
    mean_score = float(np.mean([score for score, _ in page.candidates] or [0]))
    return mean_score if page.quarters else _DOUBT_IF_SIDEWAYS * mean_score


def searched(picture: Pixels) -> Page:
    """`picture` is in grey or RGB."""
    page = _as_it_lies(picture := dark_on_light(picture))
    if page.is_bare and not page.is_cluttered(page.candidates[0].strokes):
        return page
    patches = [strokes for _, strokes in page.candidates] or [without_strays(page.written, _STRAY_GAP)]
    sizes = [cv2.boundingRect(patch.view(np.uint8))[2:] for patch in patches]
    if not any(height > SIDEWAYS * width for width, height in sizes):
        return page
    # The segmenter knows upright pages best, so it is likely to be surest of the turn that is right.
    return max([page, _turned(picture, 1), _turned(picture, 3)], key=_sureness)
