"""The payload of a stored template: format version 1, or 2 if it holds a scan, or 3 if it holds handwriting.

It is version 4 if any scan is marked as cut out, or any sketch has steps. With steps, the index gives the size of
each sketch.

    length of the index (u32 LE) | index (JSON) | sketches | caches | channels (zlib)

The references' sketches come first, then the remembered ones. The channels follow for each reference in turn: a
recording's as float64 LE, so that nothing is rounded, and a scan's as rows of grey bytes.
"""

import io
import zlib
from typing import Annotated, ClassVar, Literal, NamedTuple, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveInt, ValidationError

from sigverify.core.device import Device, DeviceKind
from sigverify.core.errors import FormatError, TemplateError
from sigverify.core.limits import MAX_HANDWRITING_REFERENCES, MAX_POINTS, MAX_REMEMBERED, MAX_TEMPLATE_BYTES
from sigverify.core.reference import SKETCH_BYTES, Kind, Origin, Rating, Reference, is_sketch
from sigverify.core.result import Reason
from sigverify.core.sample import Sample
from sigverify.core.scan import Cutout, Scan
from sigverify.core.trajectory import Trajectory

_MOST_VALUE_BYTES = MAX_TEMPLATE_BYTES * 9 // 10


class Contents(NamedTuple):
    references: tuple[Reference, ...]
    revision: int
    remembered: tuple[bytes, ...]
    caches: dict[str, bytes]

    @property
    def sketches(self) -> list[bytes]:
        return [*(reference.sketch for reference in self.references), *self.remembered]

    @property
    def has_steps(self) -> bool:
        return any(len(sketch) > SKETCH_BYTES for sketch in self.sketches)

    @property
    def version(self) -> int:
        if self.has_steps or any(isinstance(reference.sample, Cutout) for reference in self.references):
            return 4
        if self.references[0].kind == "handwriting":
            return 3
        return max(_entry_class(reference.sample).since_version for reference in self.references)


class _Entry(BaseModel):
    """A reference's record in the index. Each subclass encodes and decodes one kind of sample."""

    model_config = ConfigDict(extra="forbid")

    id: str
    origin: Origin
    attested_by: str | None
    strength: Annotated[float, Field(ge=0, le=1)]
    warnings: list[tuple[str, str]]


class _ScanEntry(_Entry):
    since_version: ClassVar[int] = 2
    width: PositiveInt
    height: PositiveInt
    cut_out: bool = False

    @property
    def size(self) -> int:
        return self.width * self.height

    @classmethod
    def encode(cls, scan: Scan, common: _Entry) -> tuple[Self, bytes]:
        height, width = scan.pixels.shape
        return cls(**dict(common), width=width, height=height, cut_out=isinstance(scan, Cutout)), scan.pixels.tobytes()

    def decode(self, values: bytes) -> Scan:
        return (Cutout if self.cut_out else Scan)(np.frombuffer(values, np.uint8).reshape(self.height, self.width))


class _RecordingEntry(_Entry):
    since_version: ClassVar[int] = 1
    device: DeviceKind | tuple[DeviceKind, str | None] | None
    points: Annotated[int, Field(ge=1, le=MAX_POINTS)]
    channels: Annotated[list[Literal["x", "y", "t", "pressure", "azimuth", "altitude", "stroke"]], Field(max_length=7)]

    @property
    def size(self) -> int:
        return 8 * self.points * len(self.channels)

    @classmethod
    def encode(cls, sample: Trajectory, common: _Entry) -> tuple[Self, bytes]:
        device = (sample.device.kind, sample.device.name) if isinstance(sample.device, Device) else sample.device
        entry = cls(**dict(common), device=device, points=len(sample), channels=sample.channels)  # type: ignore[arg-type]
        return entry, np.concatenate([getattr(sample, name) for name in sample.channels], dtype="<f8").tobytes()

    def decode(self, values: bytes) -> Trajectory:
        arrays = dict(zip(self.channels, np.frombuffer(values, "<f8").reshape(-1, self.points), strict=True))
        device = Device(*self.device) if isinstance(self.device, tuple) else self.device
        return Trajectory(arrays.pop("x"), arrays.pop("y"), **arrays, device=device)


class _Index(BaseModel):
    model_config = ConfigDict(extra="forbid")

    revision: PositiveInt
    references: Annotated[
        list[_RecordingEntry | _ScanEntry], Field(min_length=1, max_length=MAX_HANDWRITING_REFERENCES)
    ]
    remembered: Annotated[int, Field(ge=0, le=MAX_REMEMBERED)]
    caches: dict[str, NonNegativeInt]
    kind: Kind = "signature"
    sketch_sizes: list[PositiveInt] | None = None

    def checked_size(self) -> int:
        if (size := sum(entry.size for entry in self.references)) > _MOST_VALUE_BYTES:
            raise TemplateError("too_large", f"The template's samples are over {_MOST_VALUE_BYTES // 10**6} MB.")
        return size


def _entry_class(sample: Sample) -> type[_RecordingEntry | _ScanEntry]:
    return _ScanEntry if isinstance(sample, Scan) else _RecordingEntry


def _encoded(reference: Reference) -> tuple[_RecordingEntry | _ScanEntry, bytes]:
    common = _Entry(
        id=reference.id,
        origin=reference.origin,
        attested_by=reference.attested_by,
        strength=reference.rating.strength,
        warnings=[(warning.code, warning.message) for warning in reference.rating.warnings],
    )
    return _entry_class(reference.sample).encode(reference.sample, common)  # type: ignore[arg-type]


def encode(contents: Contents) -> bytes:
    references, revision, remembered, caches = contents
    entries, values = zip(*map(_encoded, references), strict=True)
    index = _Index(
        revision=revision,
        references=list(entries),
        remembered=len(remembered),
        caches={name: len(cache) for name, cache in caches.items()},
        kind=references[0].kind,
        sketch_sizes=list(map(len, contents.sketches)) if contents.has_steps else None,
    )
    index.checked_size()
    text = index.model_dump_json(exclude_defaults=True).encode()
    packed = zlib.compress(b"".join(values))
    return b"".join([len(text).to_bytes(4, "little"), text, *contents.sketches, *caches.values(), packed])


def _reference(entry: _RecordingEntry | _ScanEntry, sketch: bytes, channels: io.BytesIO, kind: Kind) -> Reference:
    sample = entry.decode(_exactly(channels, entry.size))
    rating = Rating(entry.strength, tuple(Reason(*warning) for warning in entry.warnings))
    return Reference(entry.id, sample, sketch, entry.origin, rating, entry.attested_by, kind)


def _exactly(stream: io.BytesIO, size: int) -> bytes:
    data = stream.read(size)
    if len(data) != size:
        raise EOFError
    return data


def _sketches(stream: io.BytesIO, index: _Index) -> tuple[list[bytes], tuple[bytes, ...]]:
    """The references' and the remembered ones."""
    references = len(index.references)
    count = references + index.remembered
    sketches = [_exactly(stream, size) for size in index.sketch_sizes or [SKETCH_BYTES] * count]
    if len(sketches) != count or not all(map(is_sketch, sketches)):
        raise EOFError
    return sketches[:references], tuple(sketches[references:])


def decode(payload: bytes) -> Contents:
    stream = io.BytesIO(payload)
    try:
        index = _Index.model_validate_json(_exactly(stream, int.from_bytes(_exactly(stream, 4), "little")))
        sketches, remembered = _sketches(stream, index)
        caches = {name: _exactly(stream, size) for name, size in index.caches.items()}
        size = index.checked_size()
        channels = io.BytesIO(zlib.decompressobj().decompress(stream.read(), max(size, 1)))
        references = tuple(
            _reference(entry, sketch, channels, index.kind)
            for entry, sketch in zip(index.references, sketches, strict=True)
        )
    except (EOFError, FormatError, KeyError, OverflowError, ValidationError, zlib.error):
        raise TemplateError("damaged", "The template is damaged: its contents do not fit its format.") from None
    return Contents(references, index.revision, remembered, caches)
