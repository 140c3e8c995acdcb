"""Building a pipeline from a bundle. Only this module knows every modality."""

import functools
import importlib

from sigverify.bundles.bundle import Bundle
from sigverify.core.errors import ModelError
from sigverify.core.extras import needing_extra
from sigverify.core.limits import MAX_HANDWRITING_REFERENCES, MAX_REFERENCES
from sigverify.core.result import Condition
from sigverify.core.sample import Sample
from sigverify.core.scan import Scan
from sigverify.online.conditions import SCAN_STRENGTH, STRENGTH, kind_of
from sigverify.pipeline.combined import Combined
from sigverify.pipeline.comparator import Comparator
from sigverify.pipeline.pipeline import Pipeline, TemplateKind
from sigverify.pipeline.registry import load_matcher
from sigverify.pipeline.schema import FUSED
from sigverify.pipeline.scoring import Scoring

ONLINE, OFFLINE, HANDWRITING = "online", "offline", "handwriting"
_MODALITY_CLASSES = {ONLINE: "OnlineModality", OFFLINE: "OfflineModality", HANDWRITING: "HandwritingModality"}


def _signature_strength(sample: Sample) -> int:
    return SCAN_STRENGTH if isinstance(sample, Scan) else STRENGTH[kind_of(sample)]


KINDS = {
    "signature": TemplateKind(
        name="signature",
        most_references=MAX_REFERENCES,
        modalities=(ONLINE, OFFLINE),
        modality_of=lambda sample: OFFLINE if isinstance(sample, Scan) else ONLINE,
        strength_of=_signature_strength,
        accepted_only_if_named=(Condition.UNTIMED, Condition.PEN_AGAINST_SCAN),
        lists_are_visits=True,
    ),
    "handwriting": TemplateKind(
        name="handwriting",
        most_references=MAX_HANDWRITING_REFERENCES,
        modalities=(HANDWRITING,),
        modality_of=lambda sample: HANDWRITING,
        strength_of=lambda sample: 0,
    ),
}


def modality_taken_by(matcher: object) -> str:
    """`matcher` is an `sv.Matcher` or its class."""
    if getattr(matcher, "takes_handwriting", False):
        return HANDWRITING
    return OFFLINE if getattr(matcher, "takes_scans", False) else ONLINE


def choices_in(bundle: Bundle) -> list[str]:
    """What `matcher=` can be."""
    return list(dict.fromkeys(choice for model in bundle.manifest.models.values() for choice in model.tables))


def _comparator(bundle: Bundle, choice: str, slant: str | None, name: str) -> Comparator:
    if name not in bundle.manifest.models:
        code = "no_scan_matcher" if name == OFFLINE else "not_calibrated"
        raise ModelError(
            code, f"The bundle {bundle.id} has no matcher for {'scans' if name == OFFLINE else 'recordings'}."
        )
    with needing_extra("Comparing images", "scan"):
        modality_class = getattr(importlib.import_module(f"sigverify.{name}.modality"), _MODALITY_CLASSES[name])
    model = bundle.manifest.models[name]
    matchers = {source.name: load_matcher(source) for source in bundle.sources(name)}
    for entry in model.matchers:
        installed = matchers[entry.name]
        if (installed.id, list(installed.distance_names)) != (entry.id, entry.distance_names):
            raise ModelError("unknown_matcher", f"The bundle needs the matcher {entry.id!r}, not {installed.id!r}.")
    try:
        scoring = Scoring(model, choice if choice in model.tables else FUSED)
        modality = modality_class(matchers, scoring, slant)
    except KeyError as error:
        raise ModelError("damaged", f"The bundle is damaged: its {name} part lacks {error}.") from None
    return Comparator(name, modality, Combined([matchers[name] for name in scoring.tables.matchers]), scoring)


def build_pipeline(bundle: Bundle, matcher: str = FUSED, slant: str | None = None) -> Pipeline:
    """A modality that does not offer `matcher` uses all its own matchers, fused."""
    if matcher not in (choices := choices_in(bundle)):
        raise ModelError(
            "unknown_matcher", f"The bundle has no matcher {matcher!r}. Choose from: {', '.join(choices)}."
        )
    kind, models = KINDS[bundle.manifest.kind], bundle.manifest.models
    id_parts = [bundle.id] if matcher == FUSED else [bundle.id, matcher]
    if slant is not None:
        if kind.name != "handwriting" or slant not in ("either", "keep", "correct"):
            raise ModelError("bad_slant", "slant goes with a handwriting bundle, and is one of: either, keep, correct.")
        id_parts.append(slant)
    pipeline = Pipeline("/".join(id_parts), kind, functools.partial(_comparator, bundle, matcher, slant))
    if kind.modalities[0] in models:
        pipeline.comparator(kind.modalities[0])  # A bundle that cannot serve fails now, not at the first customer.
    return pipeline


cached_pipeline = functools.lru_cache(maxsize=16)(build_pipeline)
"""For workers, which are sent the same bundle with each job."""
