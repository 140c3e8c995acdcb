import numpy as np
import pytest

from sigverify.offline.patches import are_words_of_a_line, continued, corners_of, rows_in, without_strays


def ink(*boxes):
    """Each box is left, top, right and bottom."""
    mask = np.zeros((300, 500), bool)
    for left, top, right, bottom in boxes:
        mask[top:bottom, left:right] = True
    return mask


WORD = 20, 20, 120, 60


@pytest.mark.parametrize(
    ("other", "expected"),
    [((170, 22, 260, 62), True), ((200, 22, 290, 62), False), ((20, 80, 120, 120), False)],
    ids=["a gap of 50", "a gap of 80", "the row below"],
)
def test_words_40_high_may_be_60_apart_on_a_sideways_page_too(other, expected):
    first, second = ink(WORD), ink(other)
    assert (
        are_words_of_a_line(first, second, 1.5) is are_words_of_a_line(first.T.copy(), second.T.copy(), 1.5) is expected
    )


def test_like_rows_are_divided_and_an_underline_is_not():
    rows = [WORD, (25, 80, 125, 120), (20, 150, 110, 190)]
    assert [tuple(corners_of(row)) for row in rows_in(ink(*rows), 1.5)] == rows
    assert len(rows_in(ink(WORD, (10, 70, 200, 77)), 1.5)) == 1


def test_a_line_is_continued_by_what_is_in_it_and_near():
    near, nearer_to_that, far, below = (128, 30, 160, 60), (170, 30, 200, 58), (230, 30, 260, 60), (20, 55, 120, 90)
    whole = continued(ink(WORD), ink(near, nearer_to_that, far, below), 0.3)
    assert np.array_equal(whole, ink(WORD, near, nearer_to_that))


def test_a_dot_beside_the_writing_stays_and_a_far_one_goes():
    dot = 124, 30, 127, 33
    assert np.array_equal(without_strays(ink(WORD, dot, (300, 200, 303, 203)), 0.07), ink(WORD, dot))


@pytest.mark.parametrize("count", [3, 4])
def test_square_specimens_in_a_stack_are_not_one_name_that_lies_sideways(count):
    rows = [(20, top, 70, top + 50) for top in (5, 75, 150, 220)[:count]]
    assert [tuple(corners_of(row)) for row in rows_in(ink(*rows), 1.5)] == rows
    assert len(rows_in(ink((20, 5, 50, 85), (20, 105, 50, 185), (20, 210, 50, 290)), 1.5)) == 1
