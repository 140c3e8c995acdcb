"""Many people's templates: a shortlist by vector, rescored by the full matcher."""

import json
import os
import threading
import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Self

import numpy as np

from sigverify.core import envelope
from sigverify.core.errors import DuplicateWarning, GalleryError, QualityError, TemplateError
from sigverify.core.policy import Policy
from sigverify.core.scan import Scan
from sigverify.core.template import Template
from sigverify.gallery.candidates import Candidate, candidate_of
from sigverify.gallery.index import Index, shortened
from sigverify.gallery.store import About, Store, about_of
from sigverify.verifier.benches import Prepared
from sigverify.verifier.judging import Vectors
from sigverify.verifier.verifier import Probe, Verifier

SHORTLIST = 16
_LONGEST_ID = 1000
_VECTORS_VERSION = 1
_SIGNATURES_SEARCHED = 2


class Gallery:
    """Safe to share between threads. Changes reach the file only with `save`.

    It is biometric personal data. `key` seals every template and vector, though not the ids.
    """

    def __init__(self, verifier: Verifier, *, key: bytes | None = None) -> None:
        if not isinstance(verifier, Verifier):
            raise GalleryError("not_a_verifier", "Gallery takes a Verifier. For a saved gallery, use Gallery.open.")
        self.verifier, self._key, self._lock = verifier, key, threading.RLock()
        self._model = f"{_VECTORS_VERSION}/{verifier.id}"
        self._indexes: dict[str, Index] = {}
        self._ids: dict[str, None] = {}
        self._store = Store(About(verifier.kind, None if key is None else self._wrapped(b"", "gallery")))

    @classmethod
    def open(cls, path: str | os.PathLike[str], verifier: Verifier | None = None, *, key: bytes | None = None) -> Self:
        """With the default verifier of its kind, unless one is given. Vectors from another bundle are made again."""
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
        """Whole or not at all. Saving again where it was opened or last saved writes only the changes.

        If another gallery is at `path`, this raises `GalleryError`, unless `replace` says to discard it.
        """
        with self._lock:
            self._store.save(Path(path), replace=replace)

    def close(self) -> None:
        """Unsaved changes are lost."""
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
        """Gives those who seem to be the same person, and warns of them. A bulk load can skip that `search`."""
        if not (isinstance(id, str) and 0 < len(id) <= _LONGEST_ID and id.isprintable()):
            raise GalleryError("bad_id", f"An id is text on one line, of 1 to {_LONGEST_ID} characters.")
        vectors = self._keys(template)
        with self._lock:
            if id in self:
                raise GalleryError("repeated_id", f"The gallery already holds {id!r}. Use replace to change it.")
            alike = self._alike(template) if search else []
            if alike:  # First, so that a warning made into an error leaves the gallery as it was.
                others = ", ".join(repr(each.id) for each in alike)
                warnings.warn(f"{id!r} seems to be the same person as {others}.", DuplicateWarning, 2)
            self._put(id, self._stored(id, template), vectors)
        return alike

    def replace(self, id: str, template: Template) -> None:
        vectors = self._keys(template)
        with self._lock:
            self._check_known(id)
            self._put(id, self._stored(id, template), vectors)

    def remove(self, id: str) -> None:
        with self._lock:
            self._check_known(id)
            self._store.put(id, None, None)
            self._hold(id, {})
            del self._ids[id]

    def identify(
        self, sample: Probe, top: int = 5, *, policy: Policy | None = None, shortlist: int = SHORTLIST
    ) -> list[Candidate]:
        """The best matches first. The policy's false accept rate is for the whole search, not for each template."""
        if not (isinstance(top, int) and isinstance(shortlist, int) and min(top, shortlist) > 0):
            raise GalleryError("bad_count", "top and shortlist are whole numbers from 1.")
        if not len(self):
            raise GalleryError("empty", "The gallery is empty. Add a template first.")
        if not (found := self._search(self.verifier.prepare_probe(sample), max(top, shortlist), policy)):
            raise GalleryError("wrong_kind", "No template in the gallery is of this kind: recording, or scan.")
        return [candidate for candidate, _ in found[:top]]

    def _search(self, prepared: Prepared, count: int, policy: Policy | None) -> list[tuple[Candidate, bool]]:
        queries = self.verifier.queries(prepared)
        with self._lock:
            indexes = [
                (self._indexes[name], shortened(query)) for name, query in queries.items() if name in self._indexes
            ]
            searched = sum(len(index) for index, _ in indexes)
            blobs = {id: self._store.template(id) for index, query in indexes for id in index.nearest(query, count)}
        # Another program may have removed some from the file.
        weighed = {
            id: self.verifier.weigh(self._opened(id, blob), prepared, policy) for id, blob in blobs.items() if blob
        }
        rate = (policy or Policy()).false_accept_rate
        found = [candidate_of(id, *own, rate, searched) for id, own in weighed.items()]
        return sorted(found, key=lambda each: (-each[0].score, each[0].id))

    def _alike(self, template: Template) -> list[Candidate]:
        probes: list[Probe] = []
        for scans in (False, True):
            own = [each.sample for each in template.references if isinstance(each.sample, Scan) == scans]
            probes += [own] if own and template.kind == "handwriting" else own[:_SIGNATURES_SEARCHED]
        best: dict[str, Candidate] = {}
        for probe in probes if len(self) else ():
            for candidate, alike in self._search(self.verifier.prepare_probe(probe), SHORTLIST // 2, None):
                if alike and candidate.score > best.get(candidate.id, replace(candidate, score=-np.inf)).score:
                    best[candidate.id] = candidate
        return sorted(best.values(), key=lambda each: -each.score)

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

    def _keys(self, template: Template) -> Vectors:
        return {name: shortened(vector) for name, vector in self.verifier.keys(template).items()}

    def _hold(self, id: str, vectors: Vectors) -> None:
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

    def _put(self, id: str, blob: bytes, vectors: Vectors) -> None:
        head = json.dumps([self._model, {name: len(vector) for name, vector in vectors.items()}]).encode()
        body = b"".join(vector.astype("<f2").tobytes() for vector in vectors.values())
        self._store.put(id, blob, self._wrapped(head + b"\n" + body, f"vectors/{id}"))
        self._hold(id, vectors)

    def _vectors_in(self, id: str, blob: bytes) -> Vectors | None:
        """None if they must be made again."""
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
            self._hold(id, (vectors := self._vectors_in(id, blob)) or {})
            stale += [id] * (vectors is None)
        for id in stale:
            try:
                template = self.verifier.refreshed(self[id])
                self._put(id, self._stored(id, template), self._keys(template))
            except (QualityError, TemplateError) as error:
                raise GalleryError("damaged", f"The template of {id!r} cannot be used. {error}") from None
