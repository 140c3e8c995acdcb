"""A Wacom STU pad's input reports, one after another, each with its id first."""

import numpy as np

from sigverify.core.errors import FormatError
from sigverify.core.limits import MAX_POINTS
from sigverify.core.trajectory import Trajectory, check_point_count
from sigverify.formats.pads.stu_reports import ENCRYPTED_REPORT_IDS, FULL_PRESSURE, Reports, encrypted
from sigverify.formats.parsing.binary import Cursor
from sigverify.formats.parsing.source import Source

_TIME_COUNT_SEQUENCE = 0x34
# Report 0x30 ends in either a time or a sequence number, and does not say which.
_SIZES = {0x01: 7, 0x30: 9, _TIME_COUNT_SEQUENCE: 11}
_IN_RANGE, _CONTACT, _PRESSURE = 0x8000, 0x1000, 0x0FFF
_SIGHTING = 4


def _starts_with_pen_reports(data: bytes) -> bool:
    """The ids are also the digits 0 and 4, but the flags that follow them are never a printable character."""
    position = 0
    for _ in range(_SIGHTING):
        size = _SIZES.get(data[position]) if position < len(data) else None
        if size is None or position + size > len(data):
            return position > 0 and (size is not None or position == len(data))
        if data[position + 1] & 0x0C or 0x20 <= data[position + 1] < 0x80:
            return False
        position += size
    return True


def _is_encrypted(data: bytes) -> bool:
    """The same id at even steps, with noise between."""
    start = data[:1024]
    return (
        len(data) > 0
        and data[0] in ENCRYPTED_REPORT_IDS
        and sum(byte >= 0x80 for byte in start) > len(start) / 4
        and any(len(data) % size == 0 and len(data) > size and len(set(start[::size])) == 1 for size in range(9, 65))
    )


def recognises(source: Source) -> bool:
    return _starts_with_pen_reports(source.binary) or _is_encrypted(source.binary)


def read(source: Source) -> list[Trajectory]:
    data = source.binary
    check_point_count(len(data) // max(_SIZES.values()))
    cursor, starts = Cursor(data, "The Wacom STU capture"), list[int]()
    while cursor.remaining and len(starts) <= MAX_POINTS:
        report_id = data[cursor.position]
        if report_id in ENCRYPTED_REPORT_IDS:
            raise encrypted()
        if report_id not in _SIZES:
            raise cursor.fault(f"0x{report_id:02X} is not the id of a pen report")
        starts.append(cursor.part(_SIZES[report_id], "a report").position)
    check_point_count(len(starts))
    if not starts:
        raise FormatError("empty", "The input is empty.")
    octets, places = np.frombuffer(data, np.uint8), np.array(starts)
    counted = octets[places] == _TIME_COUNT_SEQUENCE
    # A pad sends plain reports until it is switched over.
    if counted[np.argmax(counted) :].all() and not (octets[places[~counted] + 1] & _CONTACT >> 8).any():
        places, counted = places[counted], counted[counted]
    offsets = places[:, None] + np.arange(1, 11 if counted.all() else 7, 2)
    flags, *values = (octets[offsets].astype(np.int64) << 8 | octets[offsets + 1]).T
    x, y, *counters = (column.astype(np.float64) for column in values)
    pressure = (flags & _PRESSURE) / (flags & _PRESSURE).max(initial=FULL_PRESSURE)
    return [Reports(x, y, pressure, flags & _IN_RANGE > 0, flags & _CONTACT > 0, *counters).trajectory()]
