import numpy as np
import pytest

import sigverify as sv
from tests.support import fails

CLEAN = "x,y,t_ms,pressure,stroke\n1.5,2,0,0.25,0\n2.5,4,10,0.5,0\n9,3,200,0.75,1\n"
EXPECTED = sv.Trajectory([1.5, 2.5, 9], [2, 4, 3], t=[0, 0.01, 0.2], pressure=[0.25, 0.5, 0.75], stroke=[0, 0, 1])


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "  "),
        CLEAN.replace(",", " | "),
        CLEAN.replace(",", ";").replace(".", ","),
        "sep=;\r\n" + CLEAN.replace(",", ";"),
        "Signature export, branch 12\n2024,05,02\n,,,,\n" + CLEAN.replace("\n", "\n,,,,\n\n"),
        CLEAN.replace("x,y,t_ms,pressure,stroke", " X , Y ,Time (ms),FORCE,Stroke ID"),
        CLEAN.replace("\n", ",\n"),
        '"note","stroke","y","x","t","p","azimuth"\n"a, b",0,2,"1,5",0,.25,\n,0,4,"2,5",0.01,.5,\nc,1,3,9,0.2,.75,\n',
        CLEAN.encode("utf-16"),
        "# saved by numpy\n# " + CLEAN.replace(",", " "),
    ],
)
def test_as_people_save_it(text):
    assert sv.loads(text) == EXPECTED


@pytest.mark.parametrize("per_second", [1, 1e3, 1e6, 1e9])
def test_an_unnamed_time_unit_is_found_from_the_steps(per_second):
    rows = "".join(f"{i},{i * i},{(1.7e9 + i / 128) * per_second:f}\n" for i in range(4))
    assert sv.loads("x,y,timestamp\n" + rows).t == pytest.approx(np.arange(4) / 128, abs=1e-6)


def test_angles_in_degrees_or_radians():
    for text in ("azimuth,altitude\n0,0,90,45\n1,1,180,30", "azimuth_rad,altitude_deg\n0,0,1.5708,45\n1,1,3.1416,30"):
        sample = sv.loads("x,y," + text)
        assert np.degrees([sample.azimuth, sample.altitude]) == pytest.approx(np.array([[90, 180], [45, 30]]), abs=0.01)


@pytest.mark.parametrize(
    ("column", "values"),
    [
        ("pen_down", "1 1 0 0 1"),
        ("PenUp", "false false TRUE true false"),
        ("pressure", "3 5 0 0 4"),
        ("stroke", "1 1 -1 -1 2"),
    ],
)
def test_each_way_of_marking_a_lift(column, values):
    rows = "".join(f"{i},{i * i},{value}\n" for i, value in enumerate(values.split()))
    assert sv.loads(f"x,y,{column}\n{rows}").stroke.tolist() == [0, 0, -1, -1, 1]


def test_a_device_column():
    assert sv.loads("x,y,pointerType\n0,0,touch\n1,1,touch\n").device == "finger"


@pytest.mark.parametrize(
    ("text", "code", "words"),
    [
        ("x,y,t\n0,0,0\n1,1,1\n2,4,2\n", "ambiguous", "t_ms"),
        ("x,y,t,time\n0,0,0,0\n", "ambiguous", "t and time"),
        ('x,y\n"1,234",5\n999,6\n', "ambiguous", "Line 2, column x.*thousands"),
        ("x;y;p\n2.933;5;0,4\n3.001;6;0,5\n", "ambiguous", "column x: the point"),
        ("x;y\n990;5\n1.010;6\n", "ambiguous", "Line 3, column x: the point"),
        (CLEAN.replace("2.5", "#DIV/0!"), "not_numeric", "Line 3, column x"),
        ("x,y,azimuth\n0,0,1350\n", "ambiguous", "degrees"),
        ("x,y,device\n0,0,pen\n1,1,touch\n", "ambiguous", "finger and pen"),
        ("x,y,x\n0,0,0\n", "bad_header", "x exactly once"),
        (CLEAN.replace("2.5", "n/a"), "not_numeric", "Line 3, column x: 'n/a'"),
        (CLEAN.replace("0.5,", ","), "not_numeric", "Line 3, column pressure: the value is missing"),
        (CLEAN.replace("2.5", "nan"), "not_finite", "Line 3"),
        (CLEAN.replace(".", ","), "bad_row", "Line 2 has 7 values"),
        (CLEAN[:-8], "cut_off", "Line 4"),
    ],
)
def test_what_cannot_be_read_safely_gets_its_cause(text, code, words):
    with fails(sv.FormatError, code, words):
        sv.loads(text)
