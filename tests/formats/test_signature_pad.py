"""The 2.x input here is made up; the rest includes the library's own recordings."""

import pytest

import sigverify as sv
from tests.support import fails

STROKES = [[(0, 0, 1000), (10, 5, 1016), (20, 0, 1032)], [(7, 30, 1300)]]


def points(stroke, **extra):
    return [{"x": x, "y": y, "time": time, **extra} for x, y, time in stroke]


@pytest.mark.parametrize(
    "data",
    [
        [points(stroke, color="black") for stroke in STROKES],
        [points(stroke) for stroke in STROKES],
        [{"color": "black", "points": points(stroke)} for stroke in STROKES],
        [{"points": points(stroke)} for stroke in STROKES],
        [
            {"penColor": "red", "compositeOperation": "source-over", "points": points(stroke, pressure=0.5)}
            for stroke in STROKES
        ],
        [{"points": points([map(str, point) for point in stroke])} for stroke in STROKES],
        [
            *({"points": points(s)} for s in STROKES),
            {"compositeOperation": "destination-out", "points": points([(1, 1, 2000)])},
        ],
    ],
)
def test_every_version_gives_the_same_trajectory(data):
    assert sv.loads(data) == sv.Trajectory([0, 10, 20, 7], [0, 5, 0, 30], t=[0, 0.016, 0.032, 0.3], stroke=[0, 0, 0, 1])


def test_the_stale_last_point_of_version_2_is_dropped():
    sample = sv.loads([points([(0, 0, 1000), (10, 0, 1016), (20, 0, 1032), (30, 0, 1048), (10, 0, 1016)])])
    assert (sample.x.tolist(), sample.t.tolist()) == ([0, 10, 20, 30], [0, 0.016, 0.032, 0.048])


@pytest.mark.parametrize("time", [{}, {"time": 7}])
def test_missing_or_equal_times_are_absent(time):
    sample = sv.loads([{"points": [{"x": x, "y": y, **time} for x, y in ((5, 1), (5, 1), (6, 2))]}])
    assert (sample.t, len(sample)) == (None, 3)


def test_measured_pressure_is_kept_and_a_final_zero_is_not_a_lift():
    sample = sv.loads(
        [{"points": [point | {"pressure": p} for point, p in zip(points(STROKES[0]), (0.2, 0.6, 0), strict=True)]}]
    )
    assert (sample.pressure.tolist(), sample.stroke.tolist(), sample.device) == ([0.2, 0.6, 0], [0, 0, 0], None)


@pytest.mark.parametrize(
    ("data", "code"),
    [
        ([{"points": [{"x": 1}]}], "not_numeric"),
        ([{"points": 3}], "bad_stroke"),
        ('[[{"x": NaN, "y": 1}]]', "not_finite"),
    ],
)
def test_broken_data(data, code):
    with fails(sv.FormatError, code):
        sv.loads(data)


def test_the_librarys_own_recordings(shared):
    folder = shared / "samples" / "signature_pad"
    face, *others = (sv.read(folder / f"v{version}_face.json") for version in (3, 4, 5))
    assert others == [face, face]
    assert (len(face), face.stroke_count, face.t[-1], face.x[0], face.y[-1]) == (18, 3, 1.815, 125, 59)
    square = sv.read(folder / "v5_square.json")
    assert (len(square), square.stroke_count, square.t[-1], square.pressure) == (25, 1, 4.296, None)
