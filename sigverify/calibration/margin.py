"""The little that real signatures add to a bundle that was fitted on synthetic ones."""

import contextlib
import itertools
import math
from collections.abc import Iterator

import numpy as np
import pandas as pd

from sigverify.bundles.assembly import OFFLINE
from sigverify.bundles.bundle import Bundle
from sigverify.calibration.collecting import trials_of
from sigverify.calibration.refitting import design_for
from sigverify.calibration.thresholds import upper_thresholds, visit_scores
from sigverify.core.errors import EnrollmentError, EvaluationError, QualityError
from sigverify.core.policy import DEFAULT_POLICY
from sigverify.datasets.catalog import Catalog, Person
from sigverify.datasets.folds import DEVELOPMENT_FOLD
from sigverify.datasets.protocols import cross_session
from sigverify.jobs.progress import Progress
from sigverify.jobs.workers import Workers
from sigverify.verifier import Verifier

_REFERENCES = (1, 5)
_LEAST_FORGERIES = 100


def _excesses(verifier: Verifier, catalog: Catalog, person: Person, references: int) -> Iterator[float]:
    """How far over the accept threshold each forgery scores."""
    for split in cross_session.model_copy(update={"references": references}).splits(person, []):
        with contextlib.suppress(EnrollmentError):
            template = verifier.enroll(map(catalog.sample, split.references))
            for forgery in map(catalog.sample, split.skilled):
                with contextlib.suppress(QualityError):
                    result = verifier.verify(template, forgery)
                    if result.thresholds.accept is not None:
                        yield result.score - result.thresholds.accept


def _safety_margin(verifier: Verifier, catalog: Catalog, visit_bonus: float | None) -> float:
    """The least rise of the accept threshold that keeps the default rate in each corpus's development fold."""
    needed, rate = [], np.array([DEFAULT_POLICY.false_accept_rate])
    for corpus, references in itertools.product(catalog.corpora, _REFERENCES):
        people = [person for person in corpus.writers if person.fold == DEVELOPMENT_FOLD]
        trials = [
            (excess, owner)
            for owner, person in enumerate(people)
            for excess in _excesses(verifier, catalog, person, references)
        ]
        if len(trials) >= _LEAST_FORGERIES:
            excesses, owners = map(np.array, zip(*trials, strict=True))
            if visit_bonus is not None:
                excesses = visit_scores(pd.Series(excesses).groupby(owners), visit_bonus).to_numpy()
            needed.append(float(upper_thresholds(excesses, owners, rate)[0]))
    if not needed:
        raise EvaluationError(
            "too_little_data", f"The safety margin needs a corpus with {_LEAST_FORGERIES} forgeries in its first fold."
        )
    return max(math.ceil(100 * max(needed)) / 100, 0.0)


def made_safe(bundle: Bundle, modality: str, real: Catalog, progress: Progress) -> Bundle:
    """Real writers of the development fold set the safety margin, and for scans the enrolment guard."""
    if modality == OFFLINE:
        design, people = design_for(modality), [person for person in real.people if person.fold == DEVELOPMENT_FOLD]
        _, guards = design.prepared(trials_of(design, bundle.sources(modality), real, people, Workers(), progress).rows)
        bundle = bundle.changed(modality, settings=guards)
    visit_bonus = bundle.manifest.models[modality].visit_bonus
    return bundle.changed(modality, safety_margin=_safety_margin(Verifier(bundle), real, visit_bonus))
