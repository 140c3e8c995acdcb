"""Many people's templates: a shortlist by vector, rescored by the full matcher."""

import json
import os
import threading
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Self

import numpy as np

from sigverify.core import envelope
from sigverify.core.errors import DuplicateWarning, GalleryError, QualityError, TemplateError
from sigverify.core.policy import DEFAULT_POLICY, Policy, checked_policy
from sigverify.core.sample import Sample
from sigverify.core.template import Template
from sigverify.gallery.candidates import Candidate, candidate_of
from sigverify.gallery.index import Index, shortened
from sigverify.gallery.store import About, Store, about_of
from sigverify.pipeline.enrollment import rated
from sigverify.pipeline.modality import Embeddings
from sigverify.pipeline.pipeline import Probe
from sigverify.verifier import Verifier, pipeline_of

SHORTLIST = 16
_LONGEST_ID = 1000
_VECTORS_VERSION = 1
_SIGNATURES_SEARCHED = 2


class Gallery:
    """Many people's templates, to search among. Threads can share it. Changes reach the file only with `save`.

    Args:
        verifier: Compares the samples. Its kind, signature or handwriting, is the gallery's.
        key: Seals every template and vector, though not the ids. A gallery is biometric personal data.

    Example: `gallery = sv.Gallery(sv.Verifier(), key=key)`.
    """

    def __init__(self, verifier: Verifier, *, key: bytes | None = None) -> None:
        if not isinstance(verifier, Verifier):
            raise GalleryError("not_a_verifier", "Gallery takes a Verifier. For a saved gallery, use Gallery.open.")
        self.verifier, self._key, self._lock = verifier, key, threading.RLock()
        self._pipeline = pipeline_of(verifier)
        self._model = f"{_VECTORS_VERSION}/{verifier.id}"
        self._indexes: dict[str, Index] = {}
        self._ids: dict[str, None] = {}
        self._store = Store(About(verifier.kind, None if key is None else self._wrapped(b"", "gallery")))

    @classmethod
    def open(cls, path: str | os.PathLike[str], verifier: Verifier | None = None, *, key: bytes | None = None) -> Self:
        """Open a saved gallery, with the key that sealed it and by default the shipped verifier of its kind.

        Vectors that another bundle made are computed again. Raises `GalleryError` if the file is missing, damaged or
        of another kind, or if the key is wrong. Example: `with sv.Gallery.open("staff.gallery") as gallery: ...`.
        """
        about = about_of(Path(path))
        gallery = cls(verifier or Verifier("handwriting" if about.kind == "handwriting" else "default"), key=key)
        try:
            if about.kind != gallery.verifier.kind:
                raise GalleryError(
                    "wrong_kind", f"This is a {about.kind} gallery, and that is a {gallery.verifier.kind} verifier."
                )
            gallery._check_key(about)
            gallery._store.close()
            gallery._store = Store(about, Path(path))
            gallery._load()
        except BaseException:
            gallery.close()
            raise
        return gallery

    def save(self, path: str | os.PathLike[str], *, replace: bool = False) -> None:
        """Write the gallery, whole or not at all. Saving to the file that it came from writes only the changes.

        If another gallery is at `path`, this raises `GalleryError`, unless `replace` says to discard it.
        """
        with self._lock:
            self._store.save(Path(path), replace=replace)

    def close(self) -> None:
        """Close the file. Unsaved changes are lost."""
        with self._lock:
            self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __len__(self) -> int:
        return len(self._ids)

    def __contains__(self, id: object) -> bool:
        return id in self._ids

    def __iter__(self) -> Iterator[str]:
        with self._lock:
            return iter(list(self._ids))

    def __getitem__(self, id: str) -> Template:
        with self._lock:
            self._check_known(id)
            blob = self._store.template(id)
        if blob is None:
            raise GalleryError("changed", f"Someone else has removed {id!r} from the file. Open the gallery again.")
        return self._opened(id, blob)

    def add(self, id: str, template: Template, *, search: bool = True) -> list[Candidate]:
        """Add a person. Return those already here who seem to be the same person, with a `DuplicateWarning`.

        Args:
            id: One line of text that names the person.
            template: What `Verifier.enroll` gave.
            search: Whether to look for duplicates. A bulk load is faster without.

        Raises `GalleryError` if the id is malformed or taken. Example: `gallery.add("ann", verifier.enroll(samples))`.
        """
        if not (isinstance(id, str) and 0 < len(id) <= _LONGEST_ID and id.isprintable()):
            raise GalleryError("bad_id", f"An id is text on one line, of 1 to {_LONGEST_ID} characters.")
        vectors = self._embeddings(template)
        with self._lock:
            if id in self:
                raise GalleryError("repeated_id", f"The gallery already holds {id!r}. Use replace to change it.")
            alike = self._duplicates(template) if search and len(self) else []
            if alike:  # First, so that a warning made into an error leaves the gallery as it was.
                others = ", ".join(repr(candidate.id) for candidate in alike)
                warnings.warn(f"{id!r} seems to be the same person as {others}.", DuplicateWarning, 2)
            self._put(id, self._stored(id, template), vectors)
        return alike

    def replace(self, id: str, template: Template) -> None:
        """Change a person's template, such as after `Verifier.update`. Raises `GalleryError` for an unknown id."""
        vectors = self._embeddings(template)
        with self._lock:
            self._check_known(id)
            self._put(id, self._stored(id, template), vectors)

    def remove(self, id: str) -> None:
        """Remove a person. `save` then overwrites their data in the file. Raises `GalleryError` for an unknown id."""
        with self._lock:
            self._check_known(id)
            self._store.put(id, None, None)
            self._index(id, {})
            del self._ids[id]

    def identify(
        self, sample: Probe, top: int = 5, *, policy: Policy | None = None, shortlist: int = SHORTLIST
    ) -> list[Candidate]:
        """Return the people who best match a sample, the best first.

        Args:
            sample: One sample. Handwriting can also be a list, which is weighed as one.
            top: How many candidates to return.
            policy: Its false accept rate is for the whole search, not for each template.
            shortlist: How many templates, chosen by embedding, are compared in full.

        Raises `QualityError` if the sample is unusable, and `GalleryError` if no template is of its kind.
        Example: `gallery.identify(sv.read("note.png"), top=1)[0].id`.
        """
        if not (isinstance(top, int) and isinstance(shortlist, int) and min(top, shortlist) > 0):
            raise GalleryError("bad_count", "top and shortlist are whole numbers from 1.")
        if not len(self):
            raise GalleryError("empty", "The gallery is empty. Add a template first.")
        if not (candidates := self._search(sample, max(top, shortlist), checked_policy(policy))):
            raise GalleryError("wrong_kind", "No template in the gallery is of this kind: recording, or scan.")
        return [candidate for candidate, _ in candidates[:top]]

    def _search(self, sample: Probe, count: int, policy: Policy) -> list[tuple[Candidate, bool]]:
        probe = self._pipeline.preprocess_probe(sample)
        embeddings = self._pipeline.comparator_of(probe.sample).modality.probe_embeddings(probe)
        with self._lock:
            queries = {self._indexes[name]: shortened(embeddings[name]) for name in embeddings if name in self._indexes}
            searched = sum(map(len, queries))
            blobs = {id: self._store.template(id) for index in queries for id in index.nearest(queries[index], count)}
        candidates = []
        for id, blob in blobs.items():
            if blob is not None:  # Another program may have removed it from the file.
                # The rates for a search among many were measured with one try for each.
                result, assessment, *_ = self._pipeline.verify(self._opened(id, blob), probe, policy, may_turn=False)
                candidates.append(candidate_of(id, result, assessment, policy.false_accept_rate, searched))
        return sorted(candidates, key=lambda pair: (-pair[0].score, pair[0].id))

    def _duplicates(self, template: Template) -> list[Candidate]:
        by_medium: dict[type, list[Sample]] = {}
        for reference in template.references:
            by_medium.setdefault(type(reference.sample), []).append(reference.sample)
        best: dict[str, Candidate] = {}
        for samples in by_medium.values():
            probes: Sequence[Probe] = samples[:_SIGNATURES_SEARCHED] if template.kind == "signature" else [samples]
            for probe in probes:
                for candidate, is_alike in self._search(probe, SHORTLIST // 2, DEFAULT_POLICY):
                    if is_alike and candidate.score >= best.get(candidate.id, candidate).score:
                        best[candidate.id] = candidate
        return sorted(best.values(), key=lambda candidate: -candidate.score)

    def _check_known(self, id: str) -> None:
        if id not in self:
            raise GalleryError("unknown_id", f"The gallery does not hold {id!r}.")

    def _context(self, place: str) -> str | None:
        return None if self._key is None else place

    def _wrapped(self, payload: bytes, place: str) -> bytes:
        return envelope.wrap(payload, 1, self._key, self._context(place))

    def _check_key(self, about: About) -> None:
        if about.key_check is None and self._key is not None:
            raise GalleryError(
                "not_sealed", "A key was given, but the gallery is not sealed. It may have been swapped."
            )
        try:
            if about.key_check is not None:
                envelope.unwrap(about.key_check, self._key, self._context("gallery"))
        except TemplateError as error:
            raise GalleryError(error.code, "The gallery is sealed, and opens only with its own key.") from None

    def _embeddings(self, template: Template) -> Embeddings:
        return {name: shortened(vector) for name, vector in self._pipeline.template_embeddings(template).items()}

    def _index(self, id: str, vectors: Embeddings) -> None:
        for index in self._indexes.values():
            index.drop(id)
        for name, vector in vectors.items():
            if name not in self._indexes:
                self._indexes[name] = Index(len(vector))
            self._indexes[name].put(id, vector)
        self._ids[id] = None

    def _opened(self, id: str, blob: bytes) -> Template:
        return Template.from_bytes(blob, key=self._key, context=self._context(f"template/{id}"))

    def _stored(self, id: str, template: Template) -> bytes:
        return template.to_bytes(key=self._key, context=self._context(f"template/{id}"))

    def _put(self, id: str, blob: bytes, vectors: Embeddings) -> None:
        head = json.dumps([self._model, {name: len(vector) for name, vector in vectors.items()}]).encode()
        body = b"".join(vector.astype("<f2").tobytes() for vector in vectors.values())
        self._store.put(id, blob, self._wrapped(head + b"\n" + body, f"vectors/{id}"))
        self._index(id, vectors)

    def _vectors_in(self, id: str, blob: bytes) -> Embeddings | None:
        """The stored vectors, or None if they are damaged or another bundle made them."""
        try:
            head, _, body = envelope.unwrap(blob, self._key, self._context(f"vectors/{id}")).partition(b"\n")
        except TemplateError:
            return None
        (model, widths), values, vectors = json.loads(head), np.frombuffer(body, "<f2").astype(np.float32), {}
        for name, width in widths.items():
            vectors[name], values = values[:width], values[width:]
        return vectors if model == self._model else None

    def _load(self) -> None:
        stale = []
        for id, blob in self._store.stored_vectors():
            vectors = self._vectors_in(id, blob)
            self._index(id, vectors or {})
            if vectors is None:
                stale.append(id)
        for id in stale:
            try:
                template = rated(self._pipeline, self[id])[1]
                self._put(id, self._stored(id, template), self._embeddings(template))
            except (QualityError, TemplateError) as error:
                raise GalleryError("damaged", f"The template of {id!r} cannot be used. {error}") from None
