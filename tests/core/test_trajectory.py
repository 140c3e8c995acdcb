import pickle

import numpy as np
import pytest

import sigverify as sv
from sigverify.core.strokes import find_strokes
from tests.support import fails

X, Y = [0, 1, 2, 3], [0, 2, 1, 3]


def test_it_is_immutable_and_owns_its_data():
    x = np.array(X, float)
    sample = sv.Trajectory(x=x, y=Y)
    x[0] = 9
    assert sample.x.tolist() == X
    assert sample.stroke.tolist() == [0, 0, 0, 0]
    with pytest.raises(ValueError, match="read-only"):
        sample.x[0] = 1
    with pytest.raises(AttributeError):
        sample.x = x
    assert not pickle.loads(pickle.dumps(sample)).x.flags.writeable


@pytest.mark.parametrize("pressure", [[0.5] * 4, [0] * 4, [1] * 4, [0.5, 0.5, 0.5, 0]])
def test_placeholder_pressure_is_absent_and_no_lift(pressure):
    sample = sv.Trajectory(X, Y, pressure=pressure)
    assert sample.pressure is None
    assert sample.stroke.tolist() == [0, 0, 0, 0]


def test_constant_channels_are_absent():
    sample = sv.Trajectory(X, Y, t=[5] * 4, azimuth=[0] * 4, altitude=[1.57] * 4, pressure=[1, 2, 3, 4])
    assert sample.channels == ("x", "y", "pressure", "stroke")


def test_strokes_are_numbered_in_writing_order():
    assert sv.Trajectory(X, Y, stroke=[7, -1, 7, 2]).stroke.tolist() == [0, -1, 1, 2]


@pytest.mark.parametrize(
    ("channels", "code", "words"),
    [
        ({"y": [0, 1]}, "bad_channel", "y has 2 values"),
        ({"y": [0, np.nan, 1, 2]}, "not_finite", "y .* point 2"),
        ({"t": [0, 1, 2, np.inf]}, "not_finite", "t .* point 4"),
        ({"pressure": [np.nan] * 4}, "not_finite", "pressure"),
        ({"x": ["a", "b", "c", "d"]}, "not_numeric", "x"),
        ({"x": [[0], [1], [2], [3]]}, "bad_channel", "one dimension"),
        ({"stroke": [0, 0.5, 1, 1]}, "bad_channel", "whole numbers"),
        ({"altitude": [50, 55, 60, 65]}, "bad_channel", "radians"),
        ({"device": "quill"}, "bad_device", "pen"),
        ({"x": range(200_001)}, "too_many_points", "200,000"),
    ],
)
def test_bad_channels_are_named(channels, code, words):
    with fails(sv.FormatError, code, words):
        sv.Trajectory(**{"x": X, "y": Y} | channels)


def test_a_device_is_a_kind_or_says_more():
    assert sv.Trajectory(X, Y, device="Pen").device == "pen"
    assert sv.Trajectory(X, Y, device=sv.Device("finger", "Nexus 9")).device.kind == "finger"


def test_a_repr_holds_no_coordinates(template):
    assert repr(sv.Trajectory([123456, 1], [654321, 2])) == "<Trajectory of 2 points: x, y, stroke>"
    assert "array" not in repr(template) + repr(template.references)
    assert "\\x" not in repr(template.references)


def test_a_gap_is_a_lift_only_if_the_pen_moved():
    x, y = np.array([0, 1, 2, 50, 51, 52, 52, 53.0]), np.zeros(8)
    t = np.array([0, 0.01, 0.02, 0.3, 0.31, 0.32, 0.9, 0.91])
    assert find_strokes(x, y, t, None).tolist() == [0, 0, 0, 1, 1, 1, 1, 1]


def test_errors_survive_a_process_pool():
    error = pickle.loads(pickle.dumps(sv.EnrollmentError("replay", "Copies.", [0, 2])))
    assert (error.code, str(error), error.samples) == ("replay", "Copies.", (0, 2))
