"""Measures of a whole signature, as logarithms, so that a difference is a ratio."""

import numpy as np

from sigverify.core.arrays import Floats, Floats32
from sigverify.dtw.compiling import kernel
from sigverify.online.resampling import CONTACT, PRESSURE, X, Y

GLOBAL_NAMES = (
    *("duration", "ink_time", "strokes", "aspect", "length", "speed_peaks"),
    *("jerk", "speed_range", "briskness", "pressure_range", "pressure_level"),
)


@kernel
def global_features(frames: Floats32, seconds: float, strokes: int) -> Floats:
    n = len(frames)
    length = speed_squares = speed_changes = accelerations = jerks = 1e-9
    vx = vy = ax = ay = speed = 0.0
    for i in range(1, n):
        new_vx, new_vy = float(frames[i, X] - frames[i - 1, X]), float(frames[i, Y] - frames[i - 1, Y])
        new_ax, new_ay, new_speed = new_vx - vx, new_vy - vy, np.sqrt(new_vx**2 + new_vy**2)
        length, speed_squares = length + new_speed, speed_squares + new_speed**2
        if i > 1:
            speed_changes += abs(new_speed - speed)
            accelerations += np.sqrt(new_ax**2 + new_ay**2)
        if i > 2:
            jerks += np.sqrt((new_ax - ax) ** 2 + (new_ay - ay) ** 2)
        vx, vy, ax, ay, speed = new_vx, new_vy, new_ax, new_ay, new_speed
    ink = 1e-9
    xx = xy = yy = pressure = pressure_squares = hardest = 0.0
    for i in range(n):
        weight, x, y, p = max(frames[i, CONTACT], 0.0), frames[i, X], frames[i, Y], frames[i, PRESSURE]
        ink, xx, xy, yy = ink + weight, xx + weight * x * x, xy + weight * x * y, yy + weight * y * y
        pressure, pressure_squares, hardest = pressure + weight * p, pressure_squares + weight * p * p, max(hardest, p)
    middle, apart = (xx + yy) / 2 + 1e-9, np.sqrt(((xx - yy) / 2) ** 2 + xy * xy)
    mean_speed, mean_pressure = length / (n - 1), max(pressure / ink, 0.0)
    values = (
        seconds,
        seconds * ink / n + 0.01,
        strokes + 1.0,
        np.sqrt(max(middle - apart, 0.0) / (middle + apart)) + 0.02,
        length,
        speed_changes / mean_speed,
        jerks / accelerations,
        np.sqrt(max(speed_squares / (n - 1) - mean_speed**2, 0.0)) / mean_speed + 0.01,
        accelerations / length,
        (np.sqrt(max(pressure_squares / ink - mean_pressure**2, 0.0)) + 1e-3) / (mean_pressure + 1e-3),
        (mean_pressure + 1e-3) / (hardest + 1e-3),
    )
    out = np.empty(len(values))
    for k in range(len(values)):
        out[k] = np.log(values[k])
    return out
