"""A template's references as one modality sees them: preprocessed when needed, enrolled once, and cached."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

from sigverify.core.errors import QualityError, TemplateError
from sigverify.core.reference import Reference
from sigverify.core.template import Template
from sigverify.pipeline.combined import Combined
from sigverify.pipeline.modality import Enrolled, F, Modality

Item = TypeVar("Item")


class LazyFeatures(Sequence[F]):
    """Makes each item when it is first read, so a matcher that has a cache never waits for preprocessing."""

    def __init__(self, items: Sequence[Item], make: Callable[[Item], F]) -> None:
        self._positions = range(len(items))
        self._make = functools.cache(lambda position: make(items[position]))

    def __len__(self) -> int:
        return len(self._positions)

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return [self._make(position) for position in self._positions[index]]
        return self._make(self._positions[index])


def _preprocessed(modality: Modality[F], native: bool, reference: Reference) -> F:
    try:
        return modality.preprocess_reference(reference.sample)
    except QualityError as error:
        if native:
            raise TemplateError("damaged", f"The template holds an unusable reference. {error}") from None
        message = f"The reference {reference.id} cannot be compared as a picture. {error}"
        raise QualityError(error.code, message) from None


class References(Generic[F]):
    """Two threads may do the same work here at once, with the same result."""

    def __init__(
        self,
        template: Template,
        modality: Modality[F],
        matcher: Combined[F],
        features: Sequence[F] | None,
        native: bool,
    ) -> None:
        """`features` are given if they are known already. `native` is false for samples of another modality."""
        self._references, self._caches = template.references, template.caches
        self._modality, self._matcher, self.native = modality, matcher, native
        self._enrolled: dict[str, Enrolled[F]] = {}
        self.workspace: dict[Any, Any] = {}
        """A cache of what the modality has derived from them."""
        self.ids = template.reference_ids
        self.samples = [reference.sample for reference in template.references]
        self.features = features or LazyFeatures(
            template.references, functools.partial(_preprocessed, modality, native)
        )

    @functools.cached_property
    def sketches(self) -> list[bytes]:
        return [
            self._modality.replay.sketch_of(self.features[position])
            if not self.native or self._modality.is_outdated(reference)
            else reference.sketch
            for position, reference in enumerate(self._references)
        ]

    def enrolled(self, key: str, positions: Sequence[int], features: Callable[[], Sequence[F]]) -> Enrolled[F]:
        """The references at `positions`, in the form that `features` gives.

        `key` must hold all that this form depends on, so that a stale cache is never found.
        """
        name = f"{self._matcher.id}/{key}"
        if name not in self._enrolled:
            quality, cache, prepared = self._modality.quality, self._caches.get(name, b""), features()
            is_whole = len(cache) >= max(quality.cache_size, 1)
            states = self._matcher.enroll(prepared, cache[quality.cache_size :] if is_whole else None)
            consistency = quality.consistency(prepared, states, cache[: quality.cache_size] if is_whole else None)
            self._enrolled[name] = Enrolled([self.ids[i] for i in positions], prepared, states, consistency)
        return self._enrolled[name]

    def caches(self) -> dict[str, bytes]:
        """What a template stores of everything that has been enrolled so far."""
        return {
            name: self._modality.quality.cache_of(enrolled.consistency) + self._matcher.cache_of(enrolled.states)
            for name, enrolled in self._enrolled.items()
        }
