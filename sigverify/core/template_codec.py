"""The inside of a stored template, format version 1.

    length of the index (u32 LE) | index (JSON) | sketches | caches | channels (zlib)

The sketches are the references', then the remembered ones. The channels are each reference's in turn, as
float64 LE, so nothing is rounded.
"""

import io
import zlib
from typing import Annotated, Literal, NamedTuple

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveInt, ValidationError

from sigverify.core.device import Device, DeviceKind
from sigverify.core.errors import FormatError, TemplateError
from sigverify.core.limits import MAX_POINTS, MAX_REFERENCES, MAX_REMEMBERED
from sigverify.core.reference import SKETCH_BYTES, Origin, Rating, Reference
from sigverify.core.result import Reason
from sigverify.core.trajectory import Trajectory


class Contents(NamedTuple):
    references: tuple[Reference, ...]
    revision: int
    remembered: tuple[bytes, ...]
    caches: dict[str, bytes]


class _Entry(BaseModel):
    model_config = ConfigDict(extra="forbid")

    id: str
    origin: Origin
    attested_by: str | None
    strength: Annotated[float, Field(ge=0, le=1)]
    warnings: list[tuple[str, str]]
    device: DeviceKind | tuple[DeviceKind, str | None] | None
    points: Annotated[int, Field(ge=1, le=MAX_POINTS)]
    channels: Annotated[list[Literal["x", "y", "t", "pressure", "azimuth", "altitude", "stroke"]], Field(max_length=7)]


class _Index(BaseModel):
    model_config = ConfigDict(extra="forbid")

    revision: PositiveInt
    references: Annotated[list[_Entry], Field(min_length=1, max_length=MAX_REFERENCES)]
    remembered: Annotated[int, Field(ge=0, le=MAX_REMEMBERED)]
    caches: dict[str, NonNegativeInt]


def _entry(reference: Reference) -> _Entry:
    device = reference.sample.device
    return _Entry(
        id=reference.id,
        origin=reference.origin,
        attested_by=reference.attested_by,
        strength=reference.rating.strength,
        warnings=[(warning.code, warning.message) for warning in reference.rating.warnings],
        device=(device.kind, device.name) if isinstance(device, Device) else device,
        points=len(reference.sample),
        channels=reference.sample.channels,  # type: ignore[arg-type]
    )


def encode(contents: Contents) -> bytes:
    references, revision, remembered, caches = contents
    index = _Index(
        revision=revision,
        references=[_entry(reference) for reference in references],
        remembered=len(remembered),
        caches={name: len(cache) for name, cache in caches.items()},
    )
    text = index.model_dump_json().encode()
    channels = [getattr(each.sample, name) for each in references for name in each.sample.channels]
    packed = zlib.compress(np.concatenate(channels, dtype="<f8").tobytes())
    sketches = [reference.sketch for reference in references]
    return b"".join([len(text).to_bytes(4, "little"), text, *sketches, *remembered, *caches.values(), packed])


def _reference(entry: _Entry, sketch: bytes, channels: io.BytesIO) -> Reference:
    arrays = {name: np.frombuffer(_exactly(channels, 8 * entry.points), "<f8") for name in entry.channels}
    device = Device(*entry.device) if isinstance(entry.device, tuple) else entry.device
    sample = Trajectory(arrays.pop("x"), arrays.pop("y"), **arrays, device=device)
    rating = Rating(entry.strength, tuple(Reason(*warning) for warning in entry.warnings))
    return Reference(entry.id, sample, sketch, entry.origin, rating, entry.attested_by)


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
        size = sum(8 * entry.points * len(entry.channels) for entry in index.references)
        channels = io.BytesIO(zlib.decompressobj().decompress(stream.read(), max(size, 1)))
        references = tuple(
            _reference(entry, sketch, channels) for entry, sketch in zip(index.references, sketches, strict=True)
        )
    except (EOFError, FormatError, KeyError, OverflowError, ValidationError, zlib.error):
        raise TemplateError("damaged", "The template is damaged: its contents do not fit its format.") from None
    return Contents(references, index.revision, remembered, caches)
