"""Repairing timestamps that repeat, run backwards, jump or jitter."""

import numpy as np

from sigverify.core.arrays import Floats, Ints
from sigverify.dtw.compiling import inlined, subroutine

MAX_PAUSE_SECONDS = 0.5
_JITTER_REACH = 4
_LOST_POINT_STEP = 1.75  # In usual steps. A longer one is a lost point or a lift, not jitter.


@inlined
def _median_step(steps: Floats) -> float:
    """The median of the positive steps, by bisection on a log scale, which compiles faster than a sort."""
    low, high = 1e-7, MAX_PAUSE_SECONDS
    for _ in range(14):
        middle, balance = np.sqrt(low * high), 0
        for i in range(len(steps)):
            balance += 1 if steps[i] > middle else -1 if steps[i] > 0 else 0
        low, high = (middle, high) if balance > 0 else (low, middle)
    return float(high)


@subroutine
def _roughness(points: Floats, t: Floats, stroke: Ints) -> float:
    """How much the speed jumps from step to step within strokes."""
    total, before = 0.0, -1.0
    for i in range(1, len(t)):
        if stroke[i] != stroke[i - 1]:
            before = -1.0
            continue
        across, down = points[i, 0] - points[i - 1, 0], points[i, 1] - points[i - 1, 1]
        speed = np.sqrt(across * across + down * down) / (t[i] - t[i - 1])
        total += abs(speed - before) if before >= 0 else 0.0
        before = speed
    return total


@inlined
def _forward_steps(t: Floats, stroke: Ints) -> tuple[Floats, float]:
    """Steps that are all positive and no longer than a pause may be, and the usual step."""
    n = len(t)
    steps = np.empty(n - 1)
    for i in range(1, n):
        steps[i - 1] = t[i] - t[i - 1]
    usual, before = _median_step(steps), t[0]
    for i in range(1, n):
        now, after = t[i], t[min(i + 1, n - 1)]
        if before <= after and not before <= now <= after:
            # A lone wild stamp. Beside a lift, it goes to the nearer side.
            now = (before + after) / 2 if after - before < 3 * usual else min(max(now, before), after)
        steps[i - 1], before = min(now - before, MAX_PAUSE_SECONDS), now
    first = 0
    for last in range(n - 1):
        if steps[last] < 0:
            steps[last] = usual
        if steps[last] > 0 or last == n - 2:
            # Points that share a stamp also share the time to the next. Any surplus is a pause, or a lift's.
            total, count, pause = steps[last] if steps[last] > 0 else usual, last - first + 1, last
            share = min(total / count, usual)
            for k in range(first, last + 1):
                steps[k], pause = share, k if stroke[k] != stroke[k + 1] else pause
            steps[pause] += total - share * count
            first = last + 1
    return steps, usual


@inlined
def repaired_clock(points: Floats, t: Floats, stroke: Ints) -> tuple[Floats, float]:
    """Strictly rising seconds from 0, with pauses capped, and the usual step. Takes at least two points."""
    n = len(t)
    steps, usual = _forward_steps(t, stroke)
    raw, even = np.empty(n), np.empty(n)
    raw[0] = 0.0
    for i in range(1, n):
        raw[i] = raw[i - 1] + max(steps[i - 1], 1e-6)
    first = 0
    for last in range(n):
        if last == n - 1 or stroke[last] != stroke[last + 1] or steps[last] > _LOST_POINT_STEP * usual:
            for i in range(first, last + 1):
                reach, total = min(_JITTER_REACH, i - first, last - i), 0.0
                for k in range(i - reach, i + reach + 1):
                    total += raw[k]
                even[i] = total / (2 * reach + 1)
            first = last + 1
    # Uneven steps are either true or clock jitter. The pen moves smoothly, so it shows which.
    return (even if _roughness(points, even, stroke) < _roughness(points, raw, stroke) else raw), usual
