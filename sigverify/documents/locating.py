"""Signatures on a page, or in a document."""

import itertools

from sigverify.core.errors import FormatError
from sigverify.core.extras import needing_extra
from sigverify.core.located import Located
from sigverify.core.scan import Box, Scan
from sigverify.formats.images import Pages
from sigverify.formats.reading import PathOrBytes, index_of, read_each

with needing_extra("locate", "scan"):
    from sigverify.offline.cleaning import no_signature
    from sigverify.offline.locating import in_box as in_box
    from sigverify.offline.locating import likely, signatures_on
    from sigverify.offline.locating import likely_on as likely_on


def locate(source: Scan | PathOrBytes, *, most: int = 3) -> list[Located]:
    """Find the signatures on a page or in a document, the likeliest first. An unsigned page gives none.

    Args:
        source: A `Scan`, or the path or bytes of an image or a PDF.
        most: How many to return for each page, at most.

    Raises `FormatError` if the source cannot be read or is a pen recording.
    Example: `verifier.verify(template, sv.locate("letter.pdf")[0].crop)`.
    """
    signatures: list[Located] = []
    for number, page in enumerate([source] if isinstance(source, Scan) else read_each(source), 1):
        if not isinstance(page, Scan):
            raise FormatError("not_an_image", "locate takes an image or a PDF, not a pen recording.")
        signatures += itertools.islice(signatures_on(page, number), max(most, 0))
    return sorted(signatures, key=lambda located: -located.score)


def signatures_in(document: Pages, page: int | None, box: Box | None) -> list[Located]:
    """Those that could be meant, on the page that is named or else on any. Raises `QualityError` if there is none."""
    if page is None and len(document) > 1:
        if box is not None:
            raise FormatError("several_samples", "It has several pages. Give the page too.")
        pages = (signatures_on(scan, number) for number, scan in enumerate(document, 1))
        if not (signatures := likely(itertools.chain.from_iterable(pages))):
            raise no_signature()
        return signatures
    scan = document[index_of(document, page)]
    return likely_on(scan, page or 1) if box is None else [in_box(scan, box, page or 1)]
