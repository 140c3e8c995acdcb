import json
import os
import resource
import subprocess
import sys

import pytest
from PIL import Image

import sigverify as sv
from tests.support import assert_error, command, process, with_thresholds, write_signatures


@pytest.fixture
def references(tmp_path, writer):
    return write_signatures(tmp_path, {f"reference{i}": sample for i, sample in enumerate(writer.genuines(5))})


@pytest.fixture
def stored(tmp_path, template):
    (tmp_path / "person.template").write_bytes(template.to_bytes())
    return tmp_path / "person.template"


@pytest.fixture
def genuine(tmp_path, writer):
    return write_signatures(tmp_path, {"genuine": writer.genuine(5)})[0]


def test_demo(tmp_path):
    results = json.loads(command("demo", "--json", "--save", tmp_path / "out").stdout)["results"]
    outcomes = {name: (result["decision"], result["reasons"][0]["code"]) for name, result in results.items()}
    assert outcomes == {
        "genuine": ("accept", "match"),
        "replay": ("reject", "replay"),
        "forgery": ("reject", "mismatch"),
        "stranger": ("reject", "mismatch"),
    }
    assert len(list((tmp_path / "out").iterdir())) == 15
    assert_error(command("demo", "--save", tmp_path / "out"), "would_overwrite")


def test_the_exit_status_is_the_decision(stored, writer, tmp_path):
    probes = {"accept": writer.genuine(5), "reject": writer.forgery(0), "review": writer.genuine(5).replace(t=None)}
    before = stored.read_bytes()
    for path, status in zip(write_signatures(tmp_path, probes), (0, 1, 3), strict=True):
        done = process("verify", stored, path, "--json")
        assert (done.returncode, json.loads(done.stdout)["decision"]) == (status, path.stem)
    assert stored.read_bytes() == before


def test_a_near_miss_and_its_second_signature(verifier, template, stored, writer, tmp_path):
    pair = {"first": writer.genuine(5), "second": writer.genuine(6)}
    accept = max(verifier.verify(template, signature).score for signature in pair.values()) + 0.01
    with_thresholds(verifier, accept=accept, reject=0, visit_bonus=3.0).bundle.save(tmp_path / "strict")
    first, second = write_signatures(tmp_path, pair)

    def verify(*arguments):
        return command("verify", stored, *arguments, "--bundle", tmp_path / "strict", "--update")

    alone, together = verify(first), verify(first, second, "--plot", tmp_path / "plot.png")
    assert (alone.returncode, "ask for a second signature" in alone.stdout) == (3, True)
    assert (together.returncode, "remembers both" in together.stdout) == (0, True)
    assert [verify(path).returncode for path in (first, second)] == [1, 1]
    assert_error(verify(first, tmp_path / "missing.json"), "cannot_open", "missing.json")
    assert verify(first, second, second).returncode == 2


def test_a_sealed_template_from_enrolment_to_replay(references, genuine, tmp_path):
    (tmp_path / "key").write_bytes(os.urandom(32))
    path, seal = tmp_path / "sealed", ["--key-file", tmp_path / "key", "--context", "customer-17"]
    assert json.loads(command("enroll", "-o", path, *references, *seal, "--json").stdout)["references"] == 5
    assert_error(command("verify", path, genuine), "key_needed")
    assert command("verify", path, genuine, "--update", "--plot", tmp_path / "plot.png", *seal).stdout.startswith(
        "ACCEPT"
    )
    assert Image.open(tmp_path / "plot.png").width == 1200
    again = command("verify", path, genuine, *seal)
    assert (again.returncode, "copy" in again.stdout) == (1, True)
    assert json.loads(command("inspect", path, *seal, "--json").stdout)["held"]["r2"]["origin"] == "admitted"


def test_a_policy_as_text_or_file(stored, genuine, tmp_path):
    (tmp_path / "policy.json").write_text('{"false_accept_rate": 0.05}', "utf-8-sig")
    thresholds = [
        json.loads(command("verify", stored, genuine, "--json", "--policy", policy).stdout)["thresholds"]["accept"]
        for policy in ("{}", '{"false_accept_rate": 0.05}', tmp_path / "policy.json")
    ]
    assert thresholds[0] > thresholds[1] == thresholds[2]


@pytest.mark.parametrize(
    ("content", "code"),
    [("", "empty"), ("84\n1 2 3 0\n", "cut_off"), ("[]", "empty"), ("x,y\n0,0\n9,9\n", "straight_line")],
)
def test_a_bad_signature_is_named(stored, tmp_path, content, code):
    (tmp_path / "bad\x1b[2J.txt").write_text(content)
    done = command("verify", stored, tmp_path / "bad\x1b[2J.txt", "--json")
    assert_error(done, code, "bad\\x1b[2J.txt")
    assert json.loads(done.stdout)["error"]["code"] == code


def test_other_errors(stored, genuine, references, tmp_path):
    assert_error(command("verify", tmp_path / "absent", genuine), "file_error", "absent")
    assert_error(command("verify", genuine, stored), "not_a_template", "genuine.json")
    assert_error(command("verify", stored, genuine, "--bundle", "absent"), "no_bundle")
    assert_error(command("verify", stored, genuine, "--bundle", "handwriting"), "wrong_kind")
    assert_error(command("verify", stored, genuine, "--policy", '{"false_accept_rate": 1e-9}'), "unsupported_rate")
    assert_error(
        command("enroll", "-o", tmp_path / "new", *references, references[1]), "replay", f"Sample 6 is {references[1]}"
    )
    assert command("verify", stored).returncode == 2


@pytest.mark.parametrize(
    "fault", ["RuntimeError('surprise')", "KeyboardInterrupt", "BrokenPipeError(32, 'Broken pipe')"]
)
def test_a_crash_is_an_error_and_never_a_reject(stored, genuine, fault):
    script = (
        f"import sigverify.cli as c, sigverify as sv\ndef fail(*_): raise {fault}\nsv.Verifier.verify = fail\nc.main()"
    )
    done = subprocess.run([sys.executable, "-c", script, "verify", stored, genuine], capture_output=True, text=True)
    assert (done.returncode, done.stdout, "Traceback" in done.stderr) == (2, "", False)


@pytest.mark.parametrize(
    ("fault", "code"), [(EOFError("Ran out of input"), "cut_off"), (MemoryError(), "out_of_memory")]
)
def test_a_crash_names_its_cause(stored, genuine, monkeypatch, fault, code):
    def fail(*_):
        raise fault

    monkeypatch.setattr(sv.Verifier, "verify", fail)
    assert_error(command("verify", stored, genuine), code)


def test_enrolling_over_a_template_takes_force(references, stored):
    before = stored.read_bytes()
    assert_error(command("enroll", "-o", stored, *references[:3]), "would_overwrite", "--force")
    assert stored.read_bytes() == before
    assert json.loads(command("enroll", "-o", stored, "--force", *references[:3], "--json").stdout)["replaced"]
    assert len(sv.Template.from_bytes(stored.read_bytes()).references) == 3
    (empty := stored.with_name("from-mktemp")).touch()
    assert command("enroll", "-o", empty, *references[:3]).returncode == 0


def test_an_output_never_replaces_a_signature(references):
    before = references[0].read_bytes()
    assert_error(command("enroll", "-o", *references), "would_overwrite")
    assert_error(command("enroll", "--force", "-o", *references), "would_overwrite")
    assert references[0].read_bytes() == before


def test_a_write_that_fails_midway_leaves_the_old_template(references, stored):
    before, files = stored.read_bytes(), set(stored.parent.iterdir())
    assert command("enroll", "-o", stored.parent / "warm", *references[:3]).returncode == 0
    done = process(
        "enroll",
        "-o",
        stored,
        "--force",
        *references[:3],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000)),
    )
    assert_error(done, "file_error", "too large")
    assert (stored.read_bytes(), set(stored.parent.iterdir())) == (before, files | {stored.parent / "warm"})


def test_inspect(svc, stored):
    assert json.loads(command("inspect", svc(1, 1), "--json").stdout) == {
        "kind": "recording",
        "format": "svc2004",
        "device": "pen",
        "device_name": None,
        "channels": ["x", "y", "t", "pressure", "azimuth", "altitude", "stroke"],
        "points": 84,
        "points_in_air": 0,
        "strokes": sv.read(svc(1, 1)).stroke_count,
        "rate_hz": 100.0,
        "seconds": round(sv.read(svc(1, 1)).t[-1], 3),
        "warnings": [],
        "quality": "usable",
    }
    assert "r1.5: enrolled" in command("inspect", stored).stdout
    assert "unconfirmed" in command("inspect", "default").stdout
    synthetic = json.loads(command("inspect", "synthetic", "--json").stdout)
    assert ({name[:9] for name in synthetic["fitted_on"]}, "safety margin" in str(synthetic["limits"])) == (
        {"synthetic"},
        True,
    )
