"""Specimen cards: one sample that holds several signatures, not all of which need be the customer's."""

import itertools
from collections.abc import Sequence

from sigverify.core.policy import DEFAULT_POLICY
from sigverify.core.template import Template
from sigverify.pipeline.modality import Features
from sigverify.pipeline.pipeline import Pipeline

_LEAST_SCORE = 0.0
"""From here, a pair is more like two genuine signatures than like a signature and a skilled forgery."""


def clearly_match(pipeline: Pipeline, specimens: Sequence[Features], templates: Sequence[Template]) -> bool:
    """Each of `templates` holds one of the specimens.

    Every pair is compared, since an officer who signed twice would otherwise vouch for their own signature.
    """

    def score(probe: int, reference: int) -> float:
        return pipeline.assess(pipeline.route(templates[reference], specimens[probe]), DEFAULT_POLICY).score

    pairs = itertools.combinations(range(len(specimens)), 2)
    return all((score(first, second) + score(second, first)) / 2 >= _LEAST_SCORE for first, second in pairs)
