"""A made-up format, added to sigverify in one file. `pip install examples/own_format` registers it.

    SEMICOLON-PAD
    10,40,0;12,36,10;15,35,20

Each line is a stroke of points `x,y,milliseconds`, with y upward.
"""

import sigverify as sv
from sigverify.formats import Source

MARK = "SEMICOLON-PAD"
SUFFIXES = (".pad",)


def recognises(source: Source) -> bool:
    return source.text.startswith(MARK)


def read(source: Source) -> list[sv.Trajectory]:
    if not recognises(source):
        raise sv.FormatError("bad_header", f"The first line must be {MARK}.")
    rows = []
    for stroke, line in enumerate(source.text.splitlines()[1:]):
        for point in filter(str.strip, line.split(";")):
            try:
                x, y, milliseconds = map(float, point.split(","))
            except ValueError:
                raise sv.FormatError("bad_row", f"Line {stroke + 2} holds a point that is not x,y,ms.") from None
            rows.append((x, -y, milliseconds / 1000, stroke))
    x, y, t, stroke = zip(*rows, strict=True) if rows else [()] * 4
    return [sv.Trajectory(x, y, t, stroke=stroke, device=sv.Device("pen", "Semicolon pad"))]


def write(sample: sv.Trajectory) -> bytes:
    """Optional, as is SUFFIXES. With both, `sigverify convert` can write the format."""
    if sample.t is None:
        raise sv.FormatError("cannot_write", "This format needs timing.")
    lines = [[] for _ in range(sample.stroke_count)]
    for x, y, t, stroke in zip(sample.x, sample.y, sample.t, sample.stroke, strict=True):
        if stroke >= 0:
            lines[stroke].append(f"{x},{-y},{1000 * t:.0f}")
    return "\n".join([MARK, *map(";".join, lines)]).encode()
