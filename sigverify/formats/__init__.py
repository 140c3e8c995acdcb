"""One module for each format, from bytes to samples and back."""

from sigverify.formats.native_json import TrajectoryDocument, dumps
from sigverify.formats.parsing.source import Source
from sigverify.formats.reading import detect, load_each, loads, read, read_all, read_each
from sigverify.formats.registry import Reader, Writer, readers, writers
from sigverify.formats.writing import encode, write

__all__ = [
    "Reader",
    "Source",
    "TrajectoryDocument",
    "Writer",
    "detect",
    "dumps",
    "encode",
    "load_each",
    "loads",
    "read",
    "read_all",
    "read_each",
    "readers",
    "write",
    "writers",
]
