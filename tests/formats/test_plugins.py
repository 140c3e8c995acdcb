import pytest

import sigverify as sv
from sigverify.formats import readers
from sigverify.formats.writing import losses
from tests.formats.test_csv import CLEAN
from tests.support import fails


def test_the_example_is_read_and_written(example_plugin, tmp_path, writer):
    sample = sv.loads("SEMICOLON-PAD\n10,40,0;12,36,10\n15,35,90")
    assert (sample.y.tolist(), sample.t.tolist(), sample.stroke.tolist()) == (
        [-40, -36, -35],
        [0, 0.01, 0.09],
        [0, 0, 1],
    )
    sv.write(writer.genuine(0), tmp_path / "copy.pad")
    assert {"pressure", "points in the air"} <= set(losses(writer.genuine(0), sv.read(tmp_path / "copy.pad")))


@pytest.mark.parametrize(
    ("name", "source", "words"),
    [
        ("broken", "import no_such_module", "ModuleNotFoundError"),
        ("broken", "def recognises(source): return True", "lacks recognises or read"),
        ("broken", "def recognises(source): return 1 / 0\nread = print", "ZeroDivisionError"),
        ("CSV", "def recognises(source): return True\ndef read(source): return []", "of that name"),
    ],
)
def test_a_faulty_plugin_is_reported_and_stops_no_other_format(install, name, source, words):
    expected = sv.loads(CLEAN)
    install({name: "faulty"}, {"faulty": source})
    with pytest.warns(RuntimeWarning, match=words):
        assert sv.loads(CLEAN) == expected


@pytest.mark.parametrize("body", ["raise KeyError(source.text)", "return [None]"])
def test_a_reader_that_crashes_gives_a_typed_error_without_the_data(install, body):
    install({"mine": "faulty"}, {"faulty": f"def recognises(source): return True\ndef read(source): {body}"})
    assert "mine" in readers()
    with fails(sv.FormatError, "bad_plugin", "mine") as caught:
        sv.loads("secret points")
    assert "secret" not in caught.value.message
