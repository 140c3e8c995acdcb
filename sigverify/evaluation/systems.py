"""What can be scored and compared: bundles, their single matchers, baselines, and users' matchers."""

import contextlib
import functools
import hashlib
import importlib
import math
import sys
import types
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sigverify.bundles.assembly import KINDS, OFFLINE, choices_in, modality_taken_by
from sigverify.bundles.bundle import SHIPPED_NAMES, Bundle
from sigverify.core.errors import EnrollmentError, EvaluationError, QualityError
from sigverify.core.extras import needing_extra
from sigverify.core.policy import Policy
from sigverify.core.result import Decision, NextStep
from sigverify.core.sample import Sample
from sigverify.datasets.catalog import Person
from sigverify.datasets.folds import FOLDS, bundle_name_without
from sigverify.evaluation.baselines import Duration, PeerDtw
from sigverify.evaluation.plain_dtw import PlainDtw
from sigverify.online.preprocessing import prepare
from sigverify.pipeline.enrollment import enroll_unguarded
from sigverify.pipeline.pipeline import Probe
from sigverify.pipeline.schema import FUSED
from sigverify.verifier import Verifier, pipeline_of

PLAIN_DTW = "plain-dtw"
BASELINES = {PLAIN_DTW: PlainDtw, "dtaidistance": PeerDtw, "duration": Duration}
_cached_verifier = functools.lru_cache(maxsize=16)(Verifier)


class Outcome(NamedTuple):
    score: float
    """Minus infinity for a probe that was refused as unusable."""
    decision: Decision | None
    """None from a matcher with no calibration."""
    asks_for_second: bool = False


class Enrolment(NamedTuple):
    passed: bool
    """If the guard refused the references, scores are taken with it off, and every decision is reject."""
    check: Callable[[Any], Outcome]
    """Takes a sample, or both signatures of a visit if the first asked for the second."""

    def after_visit(self, probes: Sequence[Sample], position: int, first: Outcome) -> Decision | None:
        """How the visit ends that began with this probe. Its neighbour, usually by the same hand, is the second."""
        if not first.asks_for_second or len(probes) < 2:
            return first.decision
        second = probes[position + 1 if position + 1 < len(probes) else position - 1]
        return self.check([probes[position], second]).decision


def usable_features(preprocess: Callable[[Any], Any], samples: Iterable[Sample]) -> list[Any]:
    features = []
    for sample in samples:
        with contextlib.suppress(QualityError):
            features.append(preprocess(sample))
    return features


@dataclass(frozen=True)
class BundleEngine:
    """It travels to workers whole, so they need no files."""

    bundle: Bundle
    matcher: str = FUSED
    slant: str | None = None

    @property
    def verifier(self) -> Verifier:
        return _cached_verifier(self.bundle, matcher=self.matcher, slant=self.slant)

    @property
    def id(self) -> str:
        return self.verifier.id

    def enrol(self, references: list[Sample], policy: Policy) -> Enrolment:
        verifier = self.verifier
        try:
            template, passed = verifier.enroll(references), True
        except EnrollmentError:
            pipeline = pipeline_of(verifier)
            if not (features := usable_features(pipeline.preprocess, references)):
                return Enrolment(False, lambda probe: Outcome(-math.inf, Decision.REJECT))
            template, passed = enroll_unguarded(pipeline, features), False

        def check(probe: Probe) -> Outcome:
            try:
                result = verifier.verify(template, probe, policy)
            except QualityError:
                return Outcome(-math.inf, Decision.REJECT)
            if not passed:
                return Outcome(result.score, Decision.REJECT)
            return Outcome(result.score, result.decision, result.next_step is NextStep.SIGN_AGAIN)

        return Enrolment(passed, check)


@functools.cache
def _matcher_at(place: str, name: str, source: bytes | None) -> Any:
    if source is None:
        module = importlib.import_module(place)
    else:
        module = types.ModuleType(f"sigverify_matcher_{hashlib.sha256(source).hexdigest()[:12]}")
        module.__file__, sys.modules[module.__name__] = place, module
        exec(compile(source, place, "exec"), vars(module))
    matcher = getattr(module, name)
    return matcher() if callable(matcher) else matcher


@dataclass(frozen=True)
class MatcherEngine:
    """An `sv.Matcher` for signatures, with no calibration. Its score is minus the mean of its distances."""

    place: str
    """A module's name, or the path of the file that `source` came from."""
    name: str
    source: bytes | None = None

    @contextlib.contextmanager
    def _matcher(self) -> Iterator[Any]:
        """Any error within is reported as the matcher's."""
        try:
            with contextlib.redirect_stdout(sys.stderr):  # What it prints must not spoil a report in JSON.
                yield _matcher_at(self.place, self.name, self.source)
        except Exception as error:
            raise EvaluationError(
                "bad_matcher", f"The matcher {self.place}:{self.name} raised {type(error).__name__}: {error}"
            ) from error

    @property
    def id(self) -> str:
        with self._matcher() as matcher:
            return f"{matcher.id}-{hashlib.sha256(self.source).hexdigest()[:12]}" if self.source else str(matcher.id)

    def enrol(self, references: list[Sample], policy: Policy) -> Enrolment:
        with self._matcher() as matcher:
            modality = modality_taken_by(matcher)
        preprocess: Callable[[Any], Any] = prepare
        if modality == OFFLINE:
            with needing_extra("Comparing images", "scan"):
                from sigverify.offline.preprocessing import ink_of as preprocess

        def usable(samples: list[Sample]) -> list[Any]:
            taken = (sample for sample in samples if KINDS["signature"].modality_of(sample) == modality)
            return usable_features(preprocess, taken)

        enrolled, states = usable(references), {}

        def check(probe: Sample) -> Outcome:
            if not enrolled or not (probes := usable([probe])):
                return Outcome(-math.inf, None)
            features, channels = [*enrolled, *probes], None
            if modality != OFFLINE:
                channels = frozenset.intersection(*(motion.channels for motion in features))
                try:
                    features = [motion.limited_to(channels) for motion in features]
                except QualityError:
                    return Outcome(-math.inf, None)
            with self._matcher() as matcher:
                if channels not in states:
                    states[channels] = matcher.enroll(features[:-1])
                distance = float(np.mean(matcher.compare(states[channels], features[-1]).distances))
                if not math.isfinite(distance):
                    raise ValueError("its distances must be finite")
            return Outcome(-distance, None)

        return Enrolment(bool(enrolled), check)


Engine = BundleEngine | MatcherEngine
Bundles = Mapping[Any, Bundle]
"""By fold, or by the name of a corpus: the bundle that scores those writers."""


class System(NamedTuple):
    name: str
    engines: Mapping[Any, Engine]
    """By fold, or by the name of a corpus."""

    @property
    def ids(self) -> list[str]:
        return sorted({engine.id for engine in self.engines.values()})

    @property
    def takes_second_signatures(self) -> bool:
        bundles = [engine.bundle for engine in self.engines.values() if isinstance(engine, BundleEngine)]
        return any(model.visit_bonus is not None for bundle in bundles for model in bundle.manifest.models.values())

    def engine_for(self, person: Person) -> Any:
        """None if the system does not score this person's corpus."""
        return self.engines.get(person.corpus) or self.engines.get(person.fold)


def system_of(name: str, bundles: Bundle | Bundles, matcher: str = FUSED, slant: str | None = None) -> System:
    by_group = dict.fromkeys(range(FOLDS), bundles) if isinstance(bundles, Bundle) else bundles
    return System(name, {group: BundleEngine(bundle, matcher, slant) for group, bundle in by_group.items()})


def bundles_at(name_or_path: str) -> dict[int, Bundle]:
    """By fold. The checkpoints of `train --folds` hold a bundle for each fold that has not seen it."""
    folders = {fold: Path(name_or_path, bundle_name_without(fold)) for fold in range(FOLDS)}
    if name_or_path not in SHIPPED_NAMES and all(folder.is_dir() for folder in folders.values()):
        return {fold: Bundle.load(folder) for fold, folder in folders.items()}
    return dict.fromkeys(range(FOLDS), Bundle.load(name_or_path))


def baseline(name: str) -> System:
    engine = MatcherEngine(BASELINES[name].__module__, BASELINES[name].__name__)
    return System(name, dict.fromkeys(range(FOLDS), engine))


def rival(text: str, beside: Mapping[int, Bundle]) -> System:
    """What `--compare` names. `beside` are the bundles under test."""
    place, _, name = text.rpartition(":")
    if text in BASELINES:
        return baseline(text)
    if text in choices_in(beside[0]):
        return system_of(text, beside, text)
    if text in SHIPPED_NAMES or Path(text).is_dir():
        return system_of(text, bundles_at(text))
    # A folder of Python files is a module, as in `mymatchers:Matcher`.
    if place in SHIPPED_NAMES or (place and Path(place).is_dir() and not any(Path(place).glob("*.py"))):
        return system_of(text, bundles_at(place), name)
    if place and name.isidentifier():
        source = Path(place).read_bytes() if place.endswith(".py") else None
        return System(text, dict.fromkeys(range(FOLDS), MatcherEngine(place, name, source)))
    raise EvaluationError(
        "unknown_system",
        f"There is nothing to compare called {text!r}. Give a bundle, BUNDLE:MATCHER, FILE.py:NAME, MODULE:NAME, "
        f"or one of: {', '.join([*BASELINES, *choices_in(beside[0])])}.",
    )


def check_ready(systems: Sequence[System]) -> None:
    """Loads each, so that a wrong name or a broken matcher shows before any data is read."""
    if len({system.name for system in systems if system.ids}) < len(systems):
        raise EvaluationError("unknown_system", "Two of the things to compare have one name.")
