"""Choosing a reader by content."""

import json
import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from sigverify.core.device import Device
from sigverify.core.errors import FormatError
from sigverify.core.limits import MAX_PEN_FILE_BYTES
from sigverify.core.trajectory import Trajectory
from sigverify.formats.parsing.source import Source, too_deep
from sigverify.formats.registry import PARTICULAR, TABULAR, Reader, plugins, readers
from sigverify.formats.unreadable import refuse_by_resemblance, refuse_by_signature

PathOrBytes = str | os.PathLike[str] | bytes | bytearray | memoryview


def _source_of(path_or_bytes: PathOrBytes) -> Source:
    if isinstance(path_or_bytes, bytes | bytearray | memoryview):
        return Source(bytes(path_or_bytes))
    try:
        with open(os.fspath(path_or_bytes), "rb") as file:
            return Source(file.read(MAX_PEN_FILE_BYTES + 1))
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or "not a valid path"
        raise FormatError("cannot_open", f"The file cannot be opened: {cause}.") from None


def _claimant(source: Source, candidates: Mapping[str, Reader]) -> str | None:
    return next((name for name, reader in candidates.items() if reader.recognises(source)), None)


def _format_of(source: Source) -> str:
    if name := _claimant(source, plugins()):  # First, so that a plug-in can read what we only name.
        return name
    refuse_by_signature(source)
    if name := _claimant(source, PARTICULAR):
        return name
    if name := _claimant(source, TABULAR):
        return name
    refuse_by_resemblance(source)
    if not source.content or source.text.isspace():
        raise FormatError("empty", "The input is empty.")
    if source.table.width:
        raise FormatError("no_header", "The rows of numbers have no header. Name the columns, such as x,y,t_ms.")
    raise FormatError("unknown_format", f"The input is in none of the known formats: {', '.join(readers())}.")


def _samples(source: Source, format: str | None, device: Device | str | None) -> list[Trajectory]:
    name = _format_of(source) if format is None else format.lower()
    if name not in readers():
        raise FormatError("unknown_format", f"There is no format {name!r}. Choose from: {', '.join(readers())}.")
    with np.errstate(all="ignore"):  # `Trajectory` refuses whatever overflows.
        samples = readers()[name].read(source)
    return samples if device is None else [sample.replace(device=device) for sample in samples]


def _only(samples: list[Trajectory]) -> Trajectory:
    if len(samples) != 1:
        raise FormatError("several_samples", f"The input holds {len(samples)} samples, not one. Use read_all.")
    return samples[0]


def detect(path_or_bytes: PathOrBytes) -> str:
    """The name of the format that `read` would choose."""
    return _format_of(_source_of(path_or_bytes))


def read_all(
    path_or_bytes: PathOrBytes, format: str | None = None, *, device: Device | str | None = None
) -> list[Trajectory]:
    """Every sample in a file. `device` overrides what the file says."""
    return _samples(_source_of(path_or_bytes), format, device)


def read(path_or_bytes: PathOrBytes, format: str | None = None, *, device: Device | str | None = None) -> Trajectory:
    """The one sample in a file. A `str` is a path, so pass what a client sent to `loads` instead."""
    return _only(read_all(path_or_bytes, format, device=device))


def loads(content: Any, format: str | None = None, *, device: Device | str | None = None) -> Trajectory:
    """The one sample in text, bytes or an already parsed JSON value. It never touches the disk."""
    if isinstance(content, bytearray | memoryview):
        content = bytes(content)
    elif not isinstance(content, bytes | str):
        try:
            content = json.dumps(content, separators=(",", ":"))
        except RecursionError:
            raise too_deep() from None
        except (TypeError, ValueError):
            raise FormatError("bad_json", "loads takes text, bytes or a JSON value.") from None
    return _only(_samples(Source(content), format, device))
