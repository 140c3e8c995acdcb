import numpy as np

from sigverify.offline.lines import without_lines


def test_a_straight_line_stays_only_if_nearly_all_of_it_was_taken_for_writing():
    mask = np.zeros((120, 400), np.uint8)
    mask[40:43, 20:380] = mask[90:93, 20:380] = 1
    written = mask.copy()
    written[90:93, 200:] = 0
    assert np.flatnonzero(without_lines(mask, written).any(axis=1)).tolist() == [40, 41, 42]
