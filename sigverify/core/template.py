"""What is stored for one person."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from sigverify.core import envelope, template_codec
from sigverify.core.errors import TemplateError
from sigverify.core.limits import MAX_REMEMBERED
from sigverify.core.reference import Kind, Reference
from sigverify.core.result import Reason


@dataclass(frozen=True, repr=False)
class Template:
    """One person's references, from `Verifier.enroll`. It is immutable, and it is biometric personal data."""

    references: tuple[Reference, ...]
    revision: int = 1
    """Grows with each change, so that a store can tell a stale copy."""
    remembered: tuple[bytes, ...] = ()
    """Sketches of samples already used, oldest first."""
    caches: Mapping[str, bytes] = field(default_factory=dict, compare=False)
    """What a model derived from the references, under that model's id. A verifier recomputes what is missing."""
    workspace: dict[Any, Any] = field(default_factory=dict, init=False, compare=False)
    """A verifier's working data, in memory only."""

    @property
    def kind(self) -> Kind:
        return self.references[0].kind

    @property
    def strength(self) -> float:
        """From 0 to 1: how well the references protect their owner. A rating, not a probability."""
        return self.references[-1].rating.strength

    @property
    def warnings(self) -> tuple[Reason, ...]:
        return self.references[-1].rating.warnings

    @property
    def reference_ids(self) -> tuple[str, ...]:
        return tuple(reference.id for reference in self.references)

    def remembering(self, *sketches: bytes) -> tuple[bytes, ...]:
        """The remembered sketches, with these among them."""
        return tuple(dict.fromkeys((*self.remembered, *sketches)))[-MAX_REMEMBERED:]

    def without(self, reference_id: str) -> "Template":
        """Return a copy without one reference. That sample stays remembered, so it still cannot be replayed.

        Raises `TemplateError` if the id is unknown or the only one. Example: `template.without(update.reference_id)`.
        """
        if reference_id not in self.reference_ids:
            raise TemplateError("unknown_reference", f"The template has no reference {reference_id!r}.")
        if len(self.references) == 1:
            raise TemplateError("last_reference", "A template cannot lose its only reference.")
        gone = self.references[self.reference_ids.index(reference_id)]
        kept = tuple(reference for reference in self.references if reference is not gone)
        return Template(kept, self.revision + 1, self.remembering(gone.sketch))

    def to_bytes(self, *, key: bytes | None = None, context: str | bytes | None = None) -> bytes:
        """Return the template as bytes to store.

        Args:
            key: 16 or more random bytes, which encrypt and authenticate it.
            context: Binds it to its owner, such as by a customer id. It needs a key.

        Raises `TemplateError` for a bad key or context. Example: `template.to_bytes(key=key, context="customer-17")`.
        """
        contents = template_codec.Contents(self.references, self.revision, self.remembered, dict(self.caches))
        return envelope.wrap(template_codec.encode(contents), contents.version, key, context)

    @classmethod
    def from_bytes(
        cls, blob: bytes | bytearray | memoryview, *, key: bytes | None = None, context: str | bytes | None = None
    ) -> "Template":
        """Open what `to_bytes` gave, with the same key and context. With a `key`, an unsealed blob is refused.

        Raises `TemplateError` if the blob is damaged or from a later release, or if the key or context is wrong.
        Example: `sv.Template.from_bytes(blob, key=key, context="customer-17")`.
        """
        return cls(*template_codec.decode(envelope.unwrap(blob, key, context)))

    def __reduce__(self) -> tuple[Any, ...]:
        return Template, (self.references, self.revision, self.remembered, self.caches)

    def __repr__(self) -> str:
        return f"<Template of {len(self.references)} references, revision {self.revision}>"
