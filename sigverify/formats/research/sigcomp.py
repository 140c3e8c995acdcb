"""SigComp `.hwr`, at 200 Hz with y upward.

2009 has a name and a count, then rows of `x y pressure azimuth altitude`. 2011 has bare `x y pressure`.
"""

import numpy as np

from sigverify.core.strokes import strokes_from_contact
from sigverify.core.trajectory import Trajectory
from sigverify.formats.parsing.source import Source
from sigverify.formats.parsing.table import count_in
from sigverify.formats.parsing.units import tablet_angles

_RATE = 200
_FULL_PRESSURE = 1023
_OUT_OF_RANGE = -4


def _declared(source: Source) -> int | None:
    heading = source.table.last_heading
    return count_in(heading[1]) if len(heading) == 2 else None


def recognises(source: Source) -> bool:
    table = source.table
    if table.width == 5:
        return _declared(source) is not None
    if table.width != 3 or table.body_start > 0 or "," in table.lines[0]:
        return False
    # Three bare columns could as well be x, y and time. Pressure rises and falls; a clock does not.
    rows = table.numbers((3,))
    return bool((rows == np.rint(rows)).all() and (np.diff(rows[:, 2]) < 0).sum() > len(rows) / 10)


def read(source: Source) -> list[Trajectory]:
    rows = source.table.numbers((3, 5), _declared(source))
    rows = rows[rows[:, 2] != _OUT_OF_RANGE]
    angles = tablet_angles(rows[:, 3] / 10, rows[:, 4] / 10) if rows.shape[1] == 5 else {}
    return [
        Trajectory(
            x=rows[:, 0],
            y=-rows[:, 1],
            t=np.arange(len(rows)) / _RATE,
            pressure=np.clip(rows[:, 2], 0, None) / rows[:, 2].max(initial=_FULL_PRESSURE),
            stroke=strokes_from_contact(rows[:, 2] > 0),
            device="pen",
            **angles,
        )
    ]
