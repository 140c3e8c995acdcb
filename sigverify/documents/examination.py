"""One check as a page for an examiner: what was compared, what was decided, and what that rests on."""

import hashlib
from collections.abc import Mapping
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

from PIL import Image, ImageDraw

from sigverify.core.policy import Policy
from sigverify.core.result import Result
from sigverify.core.scan import Box, Scan
from sigverify.core.template import Template
from sigverify.documents.html_pages import image_url, page_from, sample_url
from sigverify.documents.probes import Probe
from sigverify.formats import read
from sigverify.pipeline.reasons import REPLAY
from sigverify.render import draw_comparison
from sigverify.verifier import Verifier

_DOCUMENT_SIDE = 1400
_SUPPORT = ((2, "no"), (10, "weak"), (100, "moderate"), (1000, "moderately strong"))
"""For likelihood ratios under each of these, as in ENFSI's guideline for evaluative reporting (2015)."""


def score_in_words(result: Result, kind: str) -> str:
    if REPLAY in result.reasons:
        return "It copies a sample that was used before, so its score says nothing about who wrote it."
    sources = ["the enrolled person", "a skilled forger" if kind == "signature" else "another writer"]
    likelier, other = sources if result.score >= 0 else sources[::-1]
    ratio = 10 ** min(abs(result.score), 9)
    support = next((words for limit, words in _SUPPORT if ratio < limit), "strong")
    if support == "no":
        return f"This likeness is about as likely from {sources[0]} as from {sources[1]}. It supports neither."
    times = "over 1,000" if support == "strong" else f"about {float(f'{ratio:.1g}'):,.0f}"
    return f"This likeness is {times} times as likely from {likelier} as from {other}. That is {support} support."


def _with_box(page: Scan, box: Box) -> str:
    picture = Image.fromarray(page.colours)
    picture.thumbnail((_DOCUMENT_SIDE, _DOCUMENT_SIDE))
    x, y, width, height = (length * picture.width / page.pixels.shape[1] for length in box)
    marked = picture.convert("RGB")
    ImageDraw.Draw(marked).rectangle([x - 5, y - 5, x + width + 5, y + height + 5], outline="#c2410c", width=3)
    return image_url(marked, "jpeg")


def _exhibit(path: Path, probe: Probe) -> dict[str, object]:
    content, place = path.read_bytes(), probe.place
    page = read(content, page=place.page) if place else None
    return {
        "name": path.name,
        "sha256": hashlib.sha256(content).hexdigest(),
        "place": place,
        "document": _with_box(page, place.box) if place and isinstance(page, Scan) else None,
        "ink": list(map(sample_url, probe.samples)),
    }


def examination_of(
    verifier: Verifier, template: Template, probes: Mapping[Path, Probe], result: Result, policy: Policy
) -> bytes:
    """The page shows signatures, so it is biometric personal data."""
    versions = {"sigverify": version("sigverify"), "Bundle": result.bundle_id}
    if any(probe.place for probe in probes.values()):
        from sigverify.offline.segmenting import segmenter

        versions["Segmenter"] = segmenter().digest
    versions |= {"Template's revision": str(result.template_revision), "Checked": f"{datetime.now(UTC):%F %T} UTC"}
    comparison = None
    if template.kind == "signature":
        comparison = draw_comparison(verifier.differences(template, [*probes.values()][-1].samples[0]), result)
    parts = page_from(
        "examination",
        result=result,
        policy=policy,
        meaning=score_in_words(result, template.kind),
        exhibits=list(map(_exhibit, probes, probes.values())),
        references=[(reference, sample_url(reference.sample)) for reference in template.references],
        comparison=comparison and image_url(comparison, "png"),
        versions=versions,
    )
    return b"".join(parts)
