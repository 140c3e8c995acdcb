import csv
import json

import pytest

import sigverify as sv
from sigverify.evaluation import batch
from sigverify.evaluation.systems import BundleEngine
from sigverify.evaluation.workers import Workers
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
    assert [each.name for each in tmp_path.glob(".*")] == []
    done = command("verify", "--batch", sheet(*list(ROWS)[:2]), *keyed, "--json")
    assert (done.returncode, json.loads(done.stdout)["counts"]) == (
        1,
        {"error": 0, "reject": 1, "review": 0, "accept": 1},
    )
    assert_error(command("verify", "--batch", sheet(*ROWS), "-o", tmp_path / "good.json"), "would_overwrite")
    assert_error(command("verify", "--batch", sheet(*ROWS), "--update"), "bad_options")


def test_going_on_reuses_a_result_only_while_its_files_are_the_same(sheet, tmp_path, verifier, writer):
    journal, settings = tmp_path / "journal", batch.Settings(BundleEngine(verifier.bundle), sv.Policy(), KEY)

    def decisions():
        return [each["decision"] for each in batch.verify_all(sheet(next(iter(ROWS))), settings, Workers(1), journal)]

    assert decisions() == ["accept"]
    journal.write_bytes(journal.read_bytes().replace(b'"decision": "accept"', b'"decision": "kept"'))
    assert decisions() == ["kept"]
    sv.write(writer.forgery(0), tmp_path / "good.json")
    assert decisions() == ["reject"]
