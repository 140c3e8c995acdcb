import csv
import json

import pytest

import sigverify as sv
from sigverify.documents import batch, batch_rows
from sigverify.evaluation.systems import BundleEngine
from sigverify.jobs.workers import Workers
from sigverify.synthesis import SyntheticWriter
from sigverify.synthesis.effects import transformed
from tests.support import assert_error, command

KEY = bytes(range(32))
ROWS = {
    "=own.template;good.json;17": "accept",
    "=own.template;forged.json;17": "reject",
    "=own.template;good.json;18": "wrong_key",
    "=own.template;gone.json;17": "file_error",
    "=own.template;key;17": "unknown_format",
    "=own.template;;17": "bad_sheet",
}


def settings_for(verifier):
    return batch.Settings({"signature": BundleEngine(verifier.bundle)}, sv.Policy(), KEY)


@pytest.fixture
def sheet(tmp_path, template, writer):
    (tmp_path / "key").write_bytes(KEY)
    (tmp_path / "=own.template").write_bytes(template.to_bytes(key=KEY, context="17"))
    sv.write(writer.genuine(5), tmp_path / "good.json")
    sv.write(writer.forgery(0), tmp_path / "forged.json")

    def listing(*rows):
        (tmp_path / "batch.csv").write_text("\n".join(["Template;Sample;Context", *rows]))
        return tmp_path / "batch.csv"

    return listing


def test_each_row_gets_its_own_outcome_and_the_status_is_the_worst(sheet, tmp_path, verifier, template, writer):
    keyed = "--key-file", tmp_path / "key"
    done = command("verify", "--batch", sheet(*ROWS), *keyed, "-o", tmp_path / "out.csv", "--jobs", 2)
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))
    assert (done.returncode, [row["error"] or row["decision"] for row in rows]) == (2, list(ROWS.values()))
    assert (float(rows[0]["score"]), rows[0]["template"]) == (
        verifier.verify(template, writer.genuine(5)).score,
        "'=own.template",
    )
    assert [path.name for path in tmp_path.glob(".*")] == []
    done = command("verify", "--batch", sheet(*list(ROWS)[:2]), *keyed, "--json")
    assert (done.returncode, json.loads(done.stdout)["counts"]) == (
        1,
        {"error": 0, "reject": 1, "review": 0, "accept": 1},
    )
    assert_error(command("verify", "--batch", sheet(*ROWS), "-o", tmp_path / "good.json"), "would_overwrite")
    assert_error(command("verify", "--batch", sheet(*ROWS), "--update"), "bad_options")


def test_going_on_reuses_a_result_only_while_its_files_are_the_same(sheet, tmp_path, verifier, writer):
    journal, settings = tmp_path / "journal", settings_for(verifier)

    def decisions():
        return [
            result["decision"] for result in batch.verify_all(sheet(next(iter(ROWS))), settings, Workers(1), journal)
        ]

    assert decisions() == ["accept"]
    journal.write_bytes(journal.read_bytes().replace(b'"decision": "accept"', b'"decision": "kept"'))
    assert decisions() == ["kept"]
    sv.write(writer.forgery(0), tmp_path / "good.json")
    assert decisions() == ["reject"]


def outcomes(sheet, verifier, jobs=1, journal=None):
    settings = settings_for(verifier)
    return [result["reasons"][0]["code"] for result in batch.verify_all(sheet, settings, Workers(jobs), journal)]


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_signature_works_in_one_row_only(sheet, tmp_path, verifier, writer, monkeypatch, jobs):
    monkeypatch.setattr(batch_rows, "_ROWS_IN_A_JOB", 2)
    for name, samples in {"second": writer.genuines(4), "impostor": SyntheticWriter(9).genuines(5)}.items():
        (tmp_path / name).write_bytes(verifier.enroll(samples).to_bytes(key=KEY, context="17"))
    sv.write(transformed(writer.genuine(5), scale=1.3, degrees=6), tmp_path / "turned.json")
    sv.write(writer.genuine(7), tmp_path / "fresh.json")
    rows = {
        "impostor;good.json;17": "mismatch",  # Trying it against someone else does not use it up.
        "=own.template;good.json;17": "match",
        "=own.template;fresh.json;17": "match",
        "./=own.template;good.json;17": "replay",
        "=own.template;turned.json;17": "replay",
        "second;good.json;17": "replay",
        "impostor;fresh.json;17": "mismatch",
    }
    for _ in range(2):  # The second time, from the journal.
        assert outcomes(sheet(*rows), verifier, jobs, tmp_path / "journal") == list(rows.values())


def test_a_row_whose_template_did_not_open_uses_no_signature_up(sheet, verifier):
    settings = settings_for(verifier)
    rows = sheet("=own.template;good.json;18", "=own.template;good.json;17")
    assert [result["decision"] for result in batch.verify_all(rows, settings, Workers(1))] == ["error", "accept"]
