"""The inside of a stored template, format version 1; or 2 if it holds a scan; or 3 if it holds handwriting.

    length of the index (u32 LE) | index (JSON) | sketches | caches | channels (zlib)

The sketches are the references', then the remembered ones. The channels are each reference's in turn, as
float64 LE, so nothing is rounded; or a scan's rows of grey bytes.
"""

import io
import zlib
from typing import Annotated, Literal, NamedTuple

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveInt, ValidationError

from sigverify.core.device import Device, DeviceKind
from sigverify.core.errors import FormatError, TemplateError
from sigverify.core.limits import MAX_HANDWRITING_REFERENCES, MAX_POINTS, MAX_REMEMBERED, MAX_TEMPLATE_BYTES
from sigverify.core.reference import SKETCH_BYTES, Kind, Origin, Rating, Reference
from sigverify.core.result import Reason
from sigverify.core.sample import Sample
from sigverify.core.scan import Scan
from sigverify.core.trajectory import Trajectory

_MOST_VALUE_BYTES = MAX_TEMPLATE_BYTES * 9 // 10


class Contents(NamedTuple):
    references: tuple[Reference, ...]
    revision: int
    remembered: tuple[bytes, ...]
    caches: dict[str, bytes]

    @property
    def version(self) -> int:
        if self.references[0].kind == "handwriting":
            return 3
        return 2 if any(isinstance(each.sample, Scan) for each in self.references) else 1


class _Entry(BaseModel):
    model_config = ConfigDict(extra="forbid")

    id: str
    origin: Origin
    attested_by: str | None
    strength: Annotated[float, Field(ge=0, le=1)]
    warnings: list[tuple[str, str]]


class _ScanEntry(_Entry):
    width: PositiveInt
    height: PositiveInt

    @property
    def size(self) -> int:
        return self.width * self.height


class _RecordingEntry(_Entry):
    device: DeviceKind | tuple[DeviceKind, str | None] | None
    points: Annotated[int, Field(ge=1, le=MAX_POINTS)]
    channels: Annotated[list[Literal["x", "y", "t", "pressure", "azimuth", "altitude", "stroke"]], Field(max_length=7)]

    @property
    def size(self) -> int:
        return 8 * self.points * len(self.channels)


class _Index(BaseModel):
    model_config = ConfigDict(extra="forbid")

    revision: PositiveInt
    references: Annotated[
        list[_RecordingEntry | _ScanEntry], Field(min_length=1, max_length=MAX_HANDWRITING_REFERENCES)
    ]
    remembered: Annotated[int, Field(ge=0, le=MAX_REMEMBERED)]
    caches: dict[str, NonNegativeInt]
    kind: Kind = "signature"

    def checked_size(self) -> int:
        if (size := sum(entry.size for entry in self.references)) > _MOST_VALUE_BYTES:
            raise TemplateError("too_large", f"The template's samples are over {_MOST_VALUE_BYTES // 10**6} MB.")
        return size


def _entry(reference: Reference) -> _RecordingEntry | _ScanEntry:
    sample = reference.sample
    common = _Entry(
        id=reference.id,
        origin=reference.origin,
        attested_by=reference.attested_by,
        strength=reference.rating.strength,
        warnings=[(warning.code, warning.message) for warning in reference.rating.warnings],
    )
    if isinstance(sample, Scan):
        return _ScanEntry(**dict(common), width=sample.pixels.shape[1], height=sample.pixels.shape[0])
    device = (sample.device.kind, sample.device.name) if isinstance(sample.device, Device) else sample.device
    return _RecordingEntry(**dict(common), device=device, points=len(sample), channels=sample.channels)  # type: ignore[arg-type]


def _values(sample: Sample) -> bytes:
    if isinstance(sample, Scan):
        return sample.pixels.tobytes()
    return np.concatenate([getattr(sample, name) for name in sample.channels], dtype="<f8").tobytes()


def encode(contents: Contents) -> bytes:
    references, revision, remembered, caches = contents
    index = _Index(
        revision=revision,
        references=[_entry(reference) for reference in references],
        remembered=len(remembered),
        caches={name: len(cache) for name, cache in caches.items()},
        kind=references[0].kind,
    )
    index.checked_size()
    text = index.model_dump_json(exclude_defaults=True).encode()
    packed = zlib.compress(b"".join(_values(each.sample) for each in references))
    sketches = [reference.sketch for reference in references]
    return b"".join([len(text).to_bytes(4, "little"), text, *sketches, *remembered, *caches.values(), packed])


def _sample(entry: _RecordingEntry | _ScanEntry, values: bytes) -> Sample:
    if isinstance(entry, _ScanEntry):
        return Scan(np.frombuffer(values, np.uint8).reshape(entry.height, entry.width))
    arrays = dict(zip(entry.channels, np.frombuffer(values, "<f8").reshape(-1, entry.points), strict=True))
    device = Device(*entry.device) if isinstance(entry.device, tuple) else entry.device
    return Trajectory(arrays.pop("x"), arrays.pop("y"), **arrays, device=device)


def _reference(entry: _RecordingEntry | _ScanEntry, sketch: bytes, channels: io.BytesIO, kind: Kind) -> Reference:
    sample = _sample(entry, _exactly(channels, entry.size))
    rating = Rating(entry.strength, tuple(Reason(*warning) for warning in entry.warnings))
    return Reference(entry.id, sample, sketch, entry.origin, rating, entry.attested_by, kind)


def _exactly(stream: io.BytesIO, size: int) -> bytes:
    data = stream.read(size)
    if len(data) != size:
        raise EOFError
    return data


def decode(payload: bytes) -> Contents:
    stream = io.BytesIO(payload)
    try:
        index = _Index.model_validate_json(_exactly(stream, int.from_bytes(_exactly(stream, 4), "little")))
        sketches = [_exactly(stream, SKETCH_BYTES) for _ in index.references]
        remembered = tuple(_exactly(stream, SKETCH_BYTES) for _ in range(index.remembered))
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
