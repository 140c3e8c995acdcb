"""One module for each format, from bytes to samples."""

from sigverify.formats.native_json import TrajectoryDocument, dumps
from sigverify.formats.reading import READERS, detect, loads, read, read_all

__all__ = ["READERS", "TrajectoryDocument", "detect", "dumps", "loads", "read", "read_all"]
