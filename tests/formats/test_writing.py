import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sigverify as sv
from sigverify.formats import detect, writers
from tests.support import fails

POINT = st.tuples(
    *[st.integers(-1000, 1000)] * 2,
    st.integers(1, 300),
    st.integers(1, 100),
    st.integers(0, 359),
    st.integers(0, 90),
    st.integers(-1, 2),
)


@pytest.mark.parametrize("name", writers())
@settings(max_examples=60)
@given(
    rows=st.lists(POINT, min_size=1, max_size=12),
    unit=st.sampled_from([1, 1e-5, 0.37, 1e4]),
    absent=st.sets(st.sampled_from(["t", "pressure", "azimuth", "altitude"])),
    kind=st.sampled_from(["pen", "finger", "mouse"]),
)
def test_any_sample_reads_back_within_quantisation(name, rows, unit, absent, kind):
    x, y, steps, pressure, azimuth, altitude, stroke = np.array(rows).T
    sample = sv.Trajectory(
        x * unit,
        y * unit,
        np.cumsum(steps) / 1000,
        pressure / 100,
        np.radians(azimuth),
        np.radians(altitude),
        stroke,
        kind,
    )
    sample = sample.replace(**dict.fromkeys(absent))
    back = sv.loads(sv.encode(sample, name), name)
    assert (back.channels, back.device, back.stroke.tolist()) == (sample.channels, kind, sample.stroke.tolist())
    for channel in set(sample.channels) - {"stroke"}:
        before, after = getattr(sample, channel), getattr(back, channel)
        shift = before[0] - after[0] if channel == "t" else 0
        assert after + shift == pytest.approx(before, abs=0.07 * unit if channel in "xy" else 1e-4)


@pytest.mark.parametrize("name", writers())
def test_an_empty_sample_and_an_unknown_device_stay_so(name):
    assert len(sv.loads(sv.encode(sv.Trajectory([], []), name), name)) == 0
    assert sv.loads(sv.encode(sv.Trajectory([1, 2], [1, 3], [0, 1], [0.2, 0.4]), name), name).device is None


@pytest.mark.parametrize(
    ("file", "name"), [("a.JSON", "json"), ("a.csv", "csv"), ("a.inkml", "inkml"), ("a.iso", "iso19794_7")]
)
def test_the_name_tells_the_format(writer, tmp_path, file, name):
    sv.write(writer.genuine(0), tmp_path / file)
    assert (detect(tmp_path / file), (tmp_path / file).stat().st_mode & 0o777) == (name, 0o600)


def test_what_cannot_be_written_leaves_no_file(writer, tmp_path):
    with fails(sv.FormatError, "unknown_format", r"\.inkml"):
        sv.write(writer.genuine(0), tmp_path / "a.txt")
    with fails(sv.FormatError, "unknown_format", "cannot be written"):
        sv.write(writer.genuine(0), tmp_path / "a.txt", "topaz")
    with fails(sv.FormatError, "not_a_sample"):
        sv.write(tmp_path / "a.json", tmp_path / "b.json")
    assert list(tmp_path.iterdir()) == []
