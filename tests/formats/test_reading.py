"""Choosing a reader, our own JSON, and what holds for every format."""

import json

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sigverify as sv
from sigverify.formats import READERS, TrajectoryDocument, detect
from tests.formats.test_corpus_formats import HWR, MCYT_ROWS, SUSIG, SVC, fpg
from tests.formats.test_csv import CLEAN
from tests.support import ROOT, fails

EXAMPLES = {
    "mcyt": fpg(MCYT_ROWS),
    "json": b'{"x": [1, 2], "y": [3, 5], "rate": 50, "stroke": [0, 1], "device": {"kind": "pen", "name": "STU"}}',
    "signature_pad": b'[{"points": [{"x": 1, "y": 2, "time": 3, "pressure": 0.1}, {"x": 2, "y": 4, "time": 9}]}]',
    "susig": SUSIG.encode(),
    "mobisig": b"x,y,timestamp,pressure,fingerarea\n1,2,0,0.4,0.1\n2,4,17,0.5,0.1\n",
    "csv": CLEAN.encode(),
    "svc2004": SVC.encode(),
    "sigcomp": HWR.encode(),
}


@pytest.mark.parametrize("name", READERS)
def test_the_content_chooses_the_reader_whatever_the_files_name(name, tmp_path):
    path = tmp_path / "misleading.png"
    path.write_bytes(EXAMPLES[name])
    assert detect(path) == name
    assert sv.read(path) == sv.read(str(path), name) == sv.read(EXAMPLES[name]) == sv.loads(bytearray(EXAMPLES[name]))
    assert sv.read(path, device="mouse").device == sv.loads(EXAMPLES[name], device="mouse").device == "mouse"


@settings(max_examples=1500)
@given(
    st.sampled_from(list(EXAMPLES.values())),
    st.integers(0, 140),
    st.integers(0, 40),
    st.binary(max_size=4) | st.text('0123456789.,;-e" \n[]{}:xy', max_size=6).map(str.encode),
    st.none() | st.sampled_from(list(READERS)),
)
@pytest.mark.filterwarnings("error")
def test_any_damage_gives_a_sound_sample_or_a_format_error(content, at, length, junk, name):
    try:
        sample = sv.loads(content[:at] + junk + content[at + length :], name)
    except sv.FormatError:
        return
    assert sv.loads(sv.dumps(sample)) == sample


def test_our_json_round_trips_and_fits_the_published_schema(writer):
    sample = writer.genuine(0).replace(device=sv.Device("pen", "Intuos"))
    schema = json.loads((ROOT / "docs" / "trajectory.schema.json").read_text())
    assert schema == TrajectoryDocument.model_json_schema()
    jsonschema.validate(json.loads(sv.dumps(sample)), schema)
    assert sv.loads(sv.dumps(sample)) == sv.loads(json.loads(sv.dumps(sample))) == sample


def test_a_stated_rate_gives_the_time():
    assert sv.loads(EXAMPLES["json"]).t.tolist() == [0, 0.02]


def test_several_samples_need_read_all(writer):
    content = f"[{','.join(map(sv.dumps, writer.genuines(2)))}]".encode()
    assert sv.read_all(content) == writer.genuines(2)
    with fails(sv.FormatError, "several_samples"):
        sv.read(content)


def test_loads_never_opens_a_path(tmp_path):
    path = tmp_path / "secret.csv"
    path.write_text(CLEAN)
    with fails(sv.FormatError, "unknown_format"):
        sv.loads(str(path))
    with fails(sv.FormatError, "bad_json"):
        sv.loads(path)


def nested(depth):
    value = []
    for _ in range(depth - 1):
        value = [value]
    return value


@pytest.mark.parametrize(
    ("content", "code", "words"),
    [
        (lambda: b"", "empty", "empty"),
        (lambda: " \n\n", "empty", "empty"),
        (lambda: "Dear customer,\nplease sign.", "unknown_format", "svc2004"),
        (lambda: bytes(range(256)), "unknown_format", "known formats"),
        (lambda: b"\x89PNG\r\n\x1a\n", "image", "picture"),
        (lambda: "data:image/png;base64,AAAA", "image", "picture"),
        (lambda: '{"x": [1, 2], "y": [3', "bad_json", "cut off"),
        (lambda: '// saved today\n{"x": [1, 2], "y": [3, 4]}', "bad_json", "other text"),
        (lambda: '{"x": [1, "two"], "y": [3, 4]}', "bad_document", "x.1"),
        (lambda: '{"x": [1], "y": [3], "presure": [1]}', "bad_document", "presure"),
        (lambda: '{"x": [1], "y": [3], "version": 2}', "bad_document", "version"),
        (lambda: '{"x": [1, NaN], "y": [3, 4]}', "not_finite", "point 2"),
        (lambda: b"x" * 16_000_001, "too_large", "16 MB"),
        (lambda: "x,y\n" + "1,2\n" * 200_001, "too_many_points", "200,000"),
        (lambda: {"x": [0] * 200_001, "y": [0] * 200_001}, "too_many_points", "200,000"),
        (lambda: [[{"x": 0, "y": 0}] * 200_001], "too_many_points", "200,000"),
        (lambda: "[" + "[]," * 1_000_000, "too_many_points", "200,000"),
        (lambda: "[" * 100_000, "too_deep", "64"),
        (lambda: nested(65), "too_deep", "64"),
        (lambda: nested(100_000), "too_deep", "64"),
    ],
)
def test_unreadable_input_gets_its_cause(content, code, words):
    with fails(sv.FormatError, code, words):
        sv.loads(content())


def test_a_missing_file_and_an_unknown_format_name(tmp_path):
    with fails(sv.FormatError, "cannot_open", "No such file"):
        sv.read(tmp_path / "absent")
    with fails(sv.FormatError, "unknown_format", "Choose from"):
        sv.loads(CLEAN, "xlsx")
