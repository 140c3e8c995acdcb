"""Choosing a reader, our own JSON, and input that no reader takes."""

import base64
import json

import jsonschema
import pytest

import sigverify as sv
from sigverify.formats import TrajectoryDocument, detect
from tests.formats.encoders import office_file, signotec_opening, uim_file
from tests.formats.test_csv import CLEAN
from tests.support import ROOT, fails


def test_our_json_round_trips_and_fits_the_published_schema(writer):
    sample = writer.genuine(0).replace(device=sv.Device("pen", "Intuos"))
    schema = json.loads((ROOT / "docs" / "trajectory.schema.json").read_text())
    assert schema == TrajectoryDocument.model_json_schema()
    jsonschema.validate(json.loads(sv.dumps(sample)), schema)
    assert sv.loads(sv.dumps(sample)) == sv.loads(json.loads(sv.dumps(sample))) == sample


def test_a_stated_rate_gives_the_time():
    assert sv.loads('{"x": [1, 2], "y": [3, 5], "rate": 50}').t.tolist() == [0, 0.02]


def test_several_samples_need_read_all(writer):
    content = f"[{','.join(map(sv.dumps, writer.genuines(2)))}]".encode()
    assert sv.read_all(content) == writer.genuines(2)
    with fails(sv.FormatError, "several_samples"):
        sv.read(content)


def test_json_lines_are_a_list(writer):
    assert sv.read_all("\r\n\r\n".join(map(sv.dumps, writer.genuines(2))).encode()) == writer.genuines(2)
    with fails(sv.FormatError, "bad_json", "line 2"):
        sv.loads(sv.dumps(writer.genuine(0)) + "\n17")


def test_a_list_of_our_samples_is_told_from_jsignatures_strokes():
    bare = [{"x": [1, 2], "y": [3, 4]}] * 2
    assert (detect(json.dumps(bare).encode()), len(sv.read_all(json.dumps(bare).encode(), "json"))) == ("jsignature", 2)
    for ours in ({"x": [1.5, 2], "y": [3, 4]}, {"x": [1, 2], "y": [3, 4], "rate": 50}):
        assert detect(json.dumps([bare[0], ours]).encode()) == "json"


NOISE = bytes((151 * number + 77) % 256 for number in range(64))
SIGN_DATA = {"TOKEN_CMD_ORIGIN": "TOKEN_CMD_SIGNATURE_SIGN_DATA", "TOKEN_PARAM_SIGNATURE_SIGN_DATA": "AAAA"}


@pytest.mark.parametrize(
    ("content", "code", "words"),
    [
        (b"FS\x81" + NOISE, "closed_format", "Forensic Signature Stream.*Export ISO"),
        (base64.b64encode(b"FS\x81" + NOISE).decode(), "closed_format", "Forensic Signature Stream"),
        (b"wrd\xf0\1\0" + NOISE, "closed_format", "PKDrawing.*pencilkit JSON"),
        (b"\0\x40" + NOISE, "closed_format", "Ink Serialized Format.*windows_ink JSON"),
        (bytes.fromhex("e4525c7b8cd8a74d") + NOISE, "closed_format", "OneNote.*InkML"),
        (b"\xd0\xcf\x11\xe0" + NOISE, "closed_format", "encrypted Office file.*pptx"),
        ([signotec_opening(sampling_rate=250), SIGN_DATA], "closed_format", "SignData.*SIGNATURE_POINT"),
        (NOISE.hex(), "encrypted", r"Topaz.*SetEncryptionMode\(0\)"),
        (b"".join(b"\x33" + NOISE[at : at + 16] for at in range(0, 64, 16)), "encrypted", "Wacom STU.*Decrypt"),
        ([{"reportId": 0x10, "encryptedData": "AAAA"}], "encrypted", "Wacom STU.*Decrypt"),
        ({"biodata": "AAAA", "notaryInfo": "BBBB"}, "encrypted", "StepOver.*private key"),
        (b"SDI\x00020\0" + NOISE, "unsupported_version", "2014 or later.*Export ISO 19794-7:2007"),
        ("<sig:SignatureSignTimeSeries/>", "unsupported_version", "ISO 19794-7 in XML"),
        (uim_file(b"", version=(3, 0, 0)), "unsupported_version", "UIM 3.0.0.*UIM 3.1"),
        (uim_file(b"", compression=2), "unsupported_version", "compressed.*uncompressed"),
        (uim_file(b"", name=b"INKD"), "no_points", "no sensor data"),
        ("version: 1\nndevices: 1\n", "unsupported_version", "evemu-record"),
        (office_file({"ppt/slides/slide1.xml": ""}), "no_points", "no ink"),
        (b"PK\3\4" + NOISE, "unknown_format", "Unpack"),
        (["image/svg+xml;base64", "AAAA"], "image", "picture"),
        ('<?xml version="1.0"?><!DOCTYPE svg><svg/>', "image", "picture"),
        (base64.b64encode(b"\x89PNG\r\n\x1a\n"), "cut_off", "PNG"),
        (b"RIFF\0\0\0\0WEBP", "cut_off", "WEBP"),
        (b"\0\0\0\x18ftypheic", "image", "HEIC"),
    ],
)
def test_what_is_known_but_not_read_is_named_with_what_to_give_instead(content, code, words):
    with fails(sv.FormatError, code, words):
        sv.loads(content)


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
        (lambda: b"\x89PNG\r\n\x1a\n", "cut_off", "PNG"),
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
