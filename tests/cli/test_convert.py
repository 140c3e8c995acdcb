import json
import re
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

import sigverify as sv
from sigverify.render import draw_ink, ink_as_svg
from tests.support import assert_error, command

# A line along the top that speeds up, a point in the air far away, then a dot at the bottom left.
SAMPLE = sv.Trajectory(
    [0, 10.5, 380, 9000, 0],
    [0, 0, 0, 9000, 190],
    np.arange(5) / 100,
    [0.1, 0.2, 0.3, 0, 0.5],
    stroke=[0, 0, 0, -1, 1],
    device=sv.Device("pen", "=Slate"),
)


@pytest.fixture
def convert(tmp_path):
    sv.write(SAMPLE, tmp_path / "in.json")
    return lambda *arguments: command("convert", *arguments, cwd=tmp_path)


@pytest.mark.parametrize(
    ("output", "dropped"),
    [
        ("out.inkml", []),
        ("out.CSV", ["the device's name"]),
        ("out.svg", ["time", "pressure", "points in the air", "the kind of device", "the device's name", "the size"]),
    ],
)
def test_it_says_what_is_dropped(convert, tmp_path, output, dropped):
    assert json.loads(convert("in.json", output, "--json").stdout)["dropped"] == dropped
    assert ("Slate" in (tmp_path / output).read_text()) == (not dropped)


def test_rounding_is_said_and_a_format_can_be_named(convert, tmp_path):
    done = convert("in.json", "out.bin", "--to", "iso19794_7_y_up")
    assert re.search(r"from json to iso19794_7_y_up.\nDropped: precision of pressure \(up to 0.00\d+%", done.stdout)
    assert sv.read(tmp_path / "out.bin").y[-1] == -190
    assert convert("out.bin", "out.png", "--format", "iso19794_7_y_up").returncode == 0
    assert Image.open(tmp_path / "out.png").tobytes() == draw_ink(SAMPLE).tobytes()


def test_nothing_is_overwritten_unasked(convert, tmp_path):
    (tmp_path / "kept.csv").write_text("precious")
    assert_error(convert("in.json", "kept.csv"), "would_overwrite")
    assert_error(convert("in.json", "in.json", "--force"), "would_overwrite", "input itself")
    assert_error(convert("in.json", "out.docx"), "unknown_format", "--to")
    assert (tmp_path / "kept.csv").read_text() == "precious"
    assert convert("in.json", "kept.csv", "--force").returncode == 0


def test_one_of_several_samples(convert, tmp_path):
    (tmp_path / "two.json").write_text(f"[{sv.dumps(SAMPLE)}, {sv.dumps(SAMPLE.select([0, 4]))}]")
    assert_error(convert("two.json", "out.json"), "several_samples", "--sample")
    convert("two.json", "out.json", "--sample", 2, "--device", "finger")
    assert sv.read(tmp_path / "out.json") == SAMPLE.select([0, 4]).replace(device="finger")


def test_the_png_shows_the_ink_alone_and_upright():
    dark = np.asarray(draw_ink(SAMPLE).convert("L")) < 128
    assert (dark.shape, dark[20, 20:780].all(), dark[400, 20], dark[30:390].any()) == ((420, 800), True, True, False)


def test_the_svg_does_not_give_away_the_pens_speed():
    line, dot = (path.get("d")[1:].split() for path in ElementTree.fromstring(ink_as_svg(SAMPLE)))
    assert (line[0], line[-1], set(dot)) == ("20.0,20.0", "780.0,20.0", {"20.0,400.0"})
    assert np.ptp(np.diff([float(point.split(",")[0]) for point in line])) < 0.11


def test_inspect_gives_format_channels_rate_duration_and_quality(shared):
    facts = json.loads(command("inspect", shared / "samples/evemu/intuos4_stylus_drag.events", "--json").stdout)
    assert (facts["format"], facts["channels"], facts["seconds"]) == (
        "evemu",
        ["x", "y", "t", "pressure", "stroke"],
        1.468,
    )
    assert (facts["rate_hz"], facts["quality"], facts["warnings"][0]["code"]) == (
        pytest.approx(200, rel=0.26),
        "straight_line",
        "channel_dropped",
    )
