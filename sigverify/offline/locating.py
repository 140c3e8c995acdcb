"""Which ink of a picture is the signature: every one on a page, the only one, or the one in a box."""

from collections.abc import Iterable, Iterator

import numpy as np
from PIL import Image

from sigverify.core.arrays import Bools
from sigverify.core.errors import QualityError
from sigverify.core.located import Located
from sigverify.core.scan import Box, Cutout, Scan
from sigverify.offline.cleaning import cut_out, no_signature
from sigverify.offline.framing import framed
from sigverify.offline.grouping import Page, searched
from sigverify.offline.paper import check_size, flattened, ink_mask

_RIVAL_SHARE = 0.6
"""Of the best score. What scores less is listed by `locate`, but raises no doubt about which is meant."""
_SLACK, _INSIDE = 0.12, 0.3


def _located(scan: Scan, page: Page, number: int, score: float, strokes: Bools) -> Located:
    pixels, box = cut_out(page, strokes)
    return Located(number, box, round(score, 2), Cutout(Image.fromarray(pixels), scan.dpi))


def signatures_on(scan: Scan, number: int = 1) -> Iterator[Located]:
    """The likeliest first. `number` is the page's."""
    page = searched(scan.colours)
    for score, strokes in page.candidates:
        try:
            yield _located(scan, page, number, score, strokes)
        except QualityError:  # From close up, it is no pen's ink after all.
            continue


def likely(signatures: Iterable[Located]) -> list[Located]:
    """Those that could be meant, in the order of the pages, and then from top to bottom."""
    signatures = list(signatures)
    least = _RIVAL_SHARE * max((located.score for located in signatures), default=0)
    rivals = (located for located in signatures if located.score >= least)
    return sorted(rivals, key=lambda located: (located.page, located.box.y, located.box.x))


def likely_on(scan: Scan, number: int = 1) -> list[Located]:
    """At least one. Otherwise the `QualityError` names the cause as closely as it can."""
    check_size(scan.pixels)
    if not (signatures := likely(signatures_on(scan, number))):
        framed(ink_mask(flattened(scan.pixels)))  # It raises for a blank, a dot or a straight line.
        raise no_signature()
    return signatures


def as_one(scan: Scan, number: int = 1) -> Located:
    """For a picture that is known to show one signature: its parts are joined, and plain handwriting will do."""
    check_size(scan.pixels)
    page = searched(scan.colours)
    strokes = np.any([candidate.strokes for candidate in page.candidates], axis=0) if page.candidates else page.written
    return _located(scan, page, number, max((candidate.score for candidate in page.candidates), default=0), strokes)


def in_box(scan: Scan, box: Box, number: int = 1) -> Located:
    """The signature at a place that the caller names. The rest of the page helps to tell it from what is near."""
    part, page = scan.crop(box), searched(scan.colours)
    slack = _SLACK * min(box.width, box.height)
    edges = box.x - slack, box.y - slack, box.x + box.width + slack, box.y + box.height + slack
    left, top, right, bottom = (max(round(edge * page.scale), 0) for edge in edges)
    inside = np.zeros_like(page.written)
    inside[top:bottom, left:right] = True
    meant = [candidate for candidate in page.candidates if inside[candidate.strokes].mean() >= _INSIDE]
    if meant:
        strokes = np.any([candidate.strokes for candidate in meant], axis=0) & inside
        return _located(scan, page, number, meant[0].score, strokes)
    located = as_one(part, number)
    moved = located.box._replace(x=located.box.x + max(box.x, 0), y=located.box.y + max(box.y, 0))
    return Located(number, moved, located.score, located.crop)
