"""Finding the printed lines and boxes that people sign on, and erasing them without the strokes that cross.

A printed line keeps its middle within a pixel of one straight line, for much of the image. A hand does not.
"""

from typing import NamedTuple

import numpy as np

from sigverify.core.arrays import Floats, Ints, Pixels
from sigverify.dtw.compiling import kernel

_STEEPEST = 0.13
_THICKEST = 14
_MOST_LINES = 8
_BEND = 24
_WRITTEN = 0.75
_ACROSS, _DOWN, _DOWN_IN_A_BOX = 0.42, 0.7, 0.45
"""The share of the image's side along which a line must show."""


class Line(NamedTuple):
    start: float
    slope: float
    first: int
    last: int
    thickness: int


@kernel
def _runs(mask: Pixels) -> Ints:
    """For each short vertical run of ink: its column, its first row, and the row after its last."""
    height, width = mask.shape
    runs, tops, count = np.empty((mask.size // 8 + 1, 3), np.int64), np.full(width, -1), 0
    for y in range(height + 1):
        for x in range(width):
            if y < height and mask[y, x]:
                tops[x] = y if tops[x] < 0 else tops[x]
            elif tops[x] >= 0:
                if y - tops[x] <= _THICKEST and count < len(runs):
                    runs[count, 0], runs[count, 1], runs[count, 2] = x, tops[x], y
                    count += 1
                tops[x] = -1
    return runs[:count]


@kernel
def _best_line(x: Floats, y: Floats, width: int, height: int) -> tuple[int, float, float]:
    """The most points within a pixel of one line, and that line."""
    reach, best = int(_STEEPEST * width) + 2, (0, 0.0, 0.0)
    votes = np.empty(height + 2 * reach + 2, np.int32)
    for rise in range(2 - reach, reach - 1, 2):
        for row in range(len(votes)):
            votes[row] = 0
        slope = rise / width
        for i in range(len(x)):
            votes[int(y[i] - slope * x[i] + reach + 0.25)] += 1
        for row in range(len(votes) - 1):
            if votes[row] + votes[row + 1] > best[0]:
                best = votes[row] + votes[row + 1], row + 0.75 - reach, slope
    return best


def _spans(mask: Pixels, line: Line) -> bool:
    x = np.arange(mask.shape[1])
    return bool(mask[(line.start + line.slope * x).astype(int).clip(0, len(mask) - 1), x].mean() > 0.92)


def _is_written(line: Line, written: Pixels) -> bool:
    """An underline, or the top line of a word in Hindi, can be as straight as print."""
    x = np.arange(line.first, line.last + 1)
    return bool(written[(line.start + line.slope * x).astype(int).clip(0, len(written) - 1), x].mean() > _WRITTEN)


def _lines(mask: Pixels, least: float) -> list[Line]:
    """The printed lines that run across and show in at least `least` columns."""
    runs, lines = _runs(mask), []
    x, y, thickness = runs[:, 0].astype(float), runs[:, 1:].mean(axis=1), runs[:, 2] - runs[:, 1]
    for _ in range(_MOST_LINES):
        votes, start, slope = _best_line(x, y, mask.shape[1], mask.shape[0])
        if votes < max(0.4 * least, 8):
            break
        near = np.abs(y - start - slope * x) <= 1.5
        slope, start = np.polyfit(x[near], y[near], 1)
        off = np.abs(y - start - slope * x)
        usual = int(np.median(thickness[near]))
        on = (off <= 0.8) & (np.abs(thickness - usual) <= 1)
        line = Line(start, slope, int(x[near].min()), int(x[near].max()), usual)
        # A signature can hide much of a line, but a hand's own line bends away, and stops short of the edges.
        beyond = np.maximum(line.first - x, x - line.last)
        bends = ((beyond > 0) & (beyond <= _BEND) & (off < 5)).sum() > 0.8 * _BEND
        if not bends and on.sum() >= max(least / (1 + _spans(mask, line)), 0.72 * (off <= 3).sum()):
            lines.append(line)
        x, y, thickness = x[off > 2], y[off > 2], thickness[off > 2]
    return lines


def erase(mask: Pixels, line: Line) -> None:
    """A column is kept where ink goes on beyond the line, above or below."""
    x = np.arange(max(line.first - _THICKEST, 0), min(line.last + _THICKEST + 1, mask.shape[1]))
    top = np.rint(line.start + line.slope * x - line.thickness / 2).astype(int)
    rows = top + np.arange(-2, line.thickness + 2)[:, None]
    inside = (rows >= 0) & (rows < len(mask))
    band = mask[rows.clip(0, len(mask) - 1), x] * inside
    bare = inside & ~((band[0] & band[1]) | (band[-1] & band[-2])).astype(bool)
    bare[[0, -1]] = False
    mask[rows[bare], np.broadcast_to(x, rows.shape)[bare]] = 0
    # Beside a dark line a faint stroke is lost, so it is joined up again.
    crossed = band[[0, -1]].all(axis=0) | mask[(rows[[0, -1]] + [[-1], [1]]).clip(0, len(mask) - 1), x].all(axis=0)
    mask[rows[inside & crossed], np.broadcast_to(x, rows.shape)[inside & crossed]] = 1


def without_lines(mask: Pixels, written: Pixels) -> Pixels:
    """A line stays if nearly all of it is `written`, which marks what the segmenter took for the signature."""
    height, width = mask.shape
    across = [line for line in _lines(mask, _ACROSS * width) if not _is_written(line, written)]
    turned = np.ascontiguousarray(mask.T)

    def ends_a_line(line: Line) -> bool:
        ends = [(end, rule.start + rule.slope * end) for rule in across for end in (rule.first, rule.last)]
        return any(abs(line.start + line.slope * y - x) < _THICKEST for x, y in ends)

    # A tall letter can be nearly straight, so a line down must be a box's side, or reach both edges.
    down = [
        line
        for line in _lines(turned, (_DOWN_IN_A_BOX if across else _DOWN) * height)
        if (ends_a_line(line) or line.last - line.first > 0.97 * height) and not _is_written(line, written.T)
    ]
    if not (across or down):
        return mask
    for line in down:
        erase(turned, line)
    cleaned = np.ascontiguousarray(turned.T)
    for line in across:
        erase(cleaned, line)
    for line in down:  # Again, since the lines across hid their ends the first time.
        erase(cleaned.T, line)
    return cleaned
