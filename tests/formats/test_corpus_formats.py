"""The research formats: rows worked out by hand, and real files where they exist."""

import struct

import numpy as np
import pytest

import sigverify as sv
from sigverify.formats import detect
from tests.support import fails

SVC = """5
10 20 1000 0 1350 600 100
11 22 1010 1 1800 450 1023
12 22 1020 2 900 300 0
13 25 1030 3 900 300 200
30 5 1200 0 0 900 300
"""
HWR = """ABCDE-012_345_678 5
\t 1 2 100 1350 600
\t 2 4 -1 114644888 -1
\t 0 0 -4 0 0
\t 3 5 0 1800 450
\t 4 9 1023 900 300
"""
SUSIG = "X, Y, TStamp, Pres., EndPts\nDataSize: 3\n5 6 100 10 0\n7 8 105 20 1\n9 4 221 30 0\n"


def fpg(rows, count=None, bits=32):
    header = bytearray(b"FPG ".ljust(60, b"\0"))
    for layout, at, value in (
        ("<H", 4, 60),
        ("<H", 16, bits),
        ("<I", 26, 5),
        ("<I", 30, count or len(rows)),
        ("<I", 36, 100),
    ):
        struct.pack_into(layout, header, at, value)
    return bytes(header) + np.array(rows, "<f4").tobytes()


MCYT_ROWS = [[1, 2, 1023, 135, 60], [2, 4, 0, 450, 45], [3, 9, 341, -10, 30]]


def test_svc2004():
    sample = sv.loads(SVC)
    assert sample.x.tolist() == [10, 11, 12, 13, 30]
    assert sample.y.tolist() == [-20, -22, -22, -25, -5]
    assert sample.t.tolist() == [0, 0.01, 0.02, 0.03, 0.2]
    assert sample.stroke.tolist() == [0, 0, -1, 1, 2]
    assert sample.pressure[1] == 1
    assert np.degrees(sample.azimuth) == pytest.approx([45, 90, 0, 0, 270])
    assert np.degrees(sample.altitude) == pytest.approx([60, 45, 30, 30, 90])
    assert sample.device == "pen"


def test_sigcomp2009():
    sample = sv.loads(HWR)
    assert sample.y.tolist() == [-2, -4, -5, -9]
    assert sample.t.tolist() == [0, 0.005, 0.01, 0.015]
    assert sample.stroke.tolist() == [0, -1, -1, 1]
    assert sample.pressure.tolist() == [100 / 1023, 0, 0, 1]
    assert np.degrees(sample.altitude) == pytest.approx([60, 60, 45, 30])


def test_sigcomp2011_is_told_from_bare_x_y_time():
    assert sv.loads("1 2 300\n2 4 500\n3 5 0\n4 9 200\n").stroke.tolist() == [0, 0, -1, 1]
    with fails(sv.FormatError, "no_header", "Name the columns"):
        sv.loads("1 2 0\n2 4 10\n3 5 20\n4 9 30\n")


def test_susig():
    sample = sv.loads(SUSIG)
    assert (sample.t.tolist(), sample.stroke.tolist()) == ([0, 0.005, 0.121], [0, 0, 1])
    assert sample.pressure.tolist() == [10, 20, 30]


def test_mcyt():
    sample = sv.read(fpg(MCYT_ROWS))
    assert (sample.y.tolist(), sample.t.tolist(), sample.stroke.tolist()) == ([-2, -4, -9], [0, 0.01, 0.02], [0, -1, 1])
    assert sample.pressure == pytest.approx([1, 0, 1 / 3])
    assert np.degrees(sample.azimuth) == pytest.approx([45, 0, 260])


@pytest.mark.parametrize("clean", [SVC, HWR, SUSIG], ids=["svc2004", "sigcomp", "susig"])
@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r").encode("utf-16"),
        lambda text: ("Signature of Zoë, 2 May\n\n" + text.replace("\n", "\n\n")).encode("cp1252"),
        lambda text: text.replace(" ", ";").replace("\n", ";;\n").upper(),
        lambda text: text.replace(" ", "\t").rstrip(),
    ],
)
def test_a_resaved_file_reads_like_a_clean_one(clean, resave):
    assert sv.loads(resave(clean)) == sv.loads(clean)


@pytest.mark.parametrize(
    ("content", "code", "words"),
    [
        (SVC[:-10], "cut_off", "Line 6"),
        (SVC[: SVC.index("30 5")], "cut_off", "declares 5 points but holds 4"),
        ("84\n", "cut_off", "holds none"),
        (SVC.replace("5\n", "4\n", 1), "bad_count", "declares 4"),
        (SVC.replace("1010", "1o10"), "not_numeric", "Line 3, column 3"),
        (SVC.replace("1010", "NaN"), "not_finite", "Line 3"),
        (SVC.replace("1010 1", "1010 512"), "bad_row", "button"),
        (SVC.replace("5\n", "999999999\n", 1), "too_many_points", "200,000"),
        (HWR[: HWR.index("\t 4 9")], "cut_off", "declares 5"),
        (SUSIG.replace("DataSize: 3\n", ""), "bad_count", "DataSize"),
        (SUSIG[: SUSIG.index("5 6")], "cut_off", "holds none"),
        (fpg(MCYT_ROWS)[:30], "cut_off", "header"),
        (fpg(MCYT_ROWS)[:-1], "cut_off", "3 points"),
        (fpg(MCYT_ROWS, count=2**32 - 1), "too_many_points", "200,000"),
        (fpg(MCYT_ROWS, bits=16), "bad_header", "16 bits"),
        (fpg([[1, np.nan, 1, 1, 1]]), "not_finite", "NaN"),
    ],
)
def test_a_broken_file_gets_its_cause(content, code, words):
    with fails(sv.FormatError, code, words):
        sv.loads(content)


def test_real_files_are_recognised_and_match_a_plain_parse(real_files, svc):
    sample, rows = sv.read(svc(1, 1)), np.loadtxt(svc(1, 1), skiprows=1)
    assert detect(svc(1, 1)) == "svc2004"
    assert np.array_equal(np.column_stack([sample.x, -sample.y]), rows[:, :2])
    assert sample.stroke_count == (rows[:, 3] == 0).sum()
    assert sv.read(svc(1, 1, task=1)).channels == ("x", "y", "t", "stroke")

    path = real_files / "sigcomp2009-online/NFI/genuines/NFI-00101001.hwr"
    rows = np.loadtxt(path, skiprows=1)
    assert detect(path) == "sigcomp"
    assert (sv.read(path).stroke >= 0).sum() == (rows[:, 2] > 0).sum()

    path = real_files / "mobisig/SIGN_GEN_USER1_USER1_21.csv"
    sample, rows = sv.read(path), np.loadtxt(path, skiprows=1, delimiter=",")
    assert (detect(path), sample.device) == ("mobisig", "finger")
    assert sample.t[-1] == pytest.approx((rows[-1, 2] - rows[0, 2]) / 1000)
    # Android starts each stroke with a velocity of exactly 0.
    assert (
        np.flatnonzero(np.diff(sample.stroke, prepend=-1)).tolist()
        == np.flatnonzero(~rows[:, 5:7].any(axis=1)).tolist()
    )
