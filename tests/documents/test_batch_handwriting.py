"""`verify --batch` with handwriting templates."""

import json
import shutil

import pytest

import sigverify as sv
from sigverify.documents import batch, batch_rows
from sigverify.evaluation.systems import BundleEngine
from sigverify.formats.images import as_png
from sigverify.jobs.workers import Workers
from sigverify.synthesis import SyntheticHand
from sigverify.synthesis.effects import transformed
from tests.support import command

OTHER = SyntheticHand(3)


def write_words(path, words):
    path.write_text(f"[{','.join(map(sv.dumps, words))}]")


def write_sheet(folder, *rows):
    (folder / "batch.csv").write_text("\n".join(["template,sample", *rows]))
    return folder / "batch.csv"


def results_of(folder, rows, *options):
    done = command("verify", "--batch", write_sheet(folder, *rows), "--json", "--jobs", 1, *options)
    return json.loads(done.stdout)["results"]


def outcome(result):
    """The error's code, or else the first reason's."""
    return result["error"]["code"] if "error" in result else result["reasons"][0]["code"]


@pytest.fixture
def folder(tmp_path, hand_template, hand, template, writer):
    (tmp_path / "words.template").write_bytes(hand_template.to_bytes())
    (tmp_path / "signature.template").write_bytes(template.to_bytes())
    write_words(tmp_path / "note.json", hand.words(5, 20))
    write_words(tmp_path / "impostor.json", OTHER.words(5, 20))
    sv.write(writer.genuine(5), tmp_path / "signature.json")
    return tmp_path


def test_a_file_of_several_words_is_one_probe(folder, hand_verifier, hand_template, hand):
    sv.write(hand.word(40), folder / "word.json")
    rows = "words.template,note.json", "words.template,impostor.json", "words.template,word.json"
    results = results_of(folder, rows, "--bundle", "handwriting")
    probes = hand.words(5, 20), OTHER.words(5, 20), hand.word(40)
    assert [result["decision"] for result in results[:2]] == ["accept", "reject"]
    assert [result["score"] for result in results] == pytest.approx(
        [hand_verifier.verify(hand_template, probe).score for probe in probes]
    )


def test_pages(folder, hand_verifier, real_page):
    (folder / "page.template").write_bytes(hand_verifier.enroll([real_page(1, 1)]).to_bytes())
    for name, page in {"genuine": real_page(1, 2), "impostor": real_page(2, 2)}.items():
        (folder / f"{name}.png").write_bytes(as_png(page))
    results = results_of(folder, [f"page.template,{name}.png" for name in ("genuine", "impostor", "genuine")])
    assert [(outcome(result), result["condition"]) for result in results] == [
        ("match", "scan"),
        ("mismatch", "scan"),
        ("replay", "scan"),
    ]


def test_by_default_each_kind_of_template_gets_its_own_bundle(folder, verifier, hand_verifier):
    rows = "signature.template,signature.json", "words.template,note.json"
    assert [(result["decision"], result["bundle_id"]) for result in results_of(folder, rows)] == [
        ("accept", verifier.id),
        ("accept", hand_verifier.id),
    ]
    assert list(map(outcome, results_of(folder, rows, "--bundle", "handwriting"))) == ["wrong_kind", "match"]
    assert list(map(outcome, results_of(folder, rows, "--bundle", "synthetic"))) == ["match", "wrong_kind"]


@pytest.mark.parametrize(
    ("matcher", "offered_for"),
    [
        ("blstm", {"signature", "words"}),
        ("gru", {"signature"}),
        ("tempo", {"words"}),
    ],
)
def test_a_named_matcher_serves_each_kind_that_offers_it(folder, matcher, offered_for):
    rows = {"signature": "signature.template,signature.json", "words": "words.template,note.json"}
    results = dict(zip(rows, results_of(folder, rows.values(), "--matcher", matcher), strict=True))
    assert {kind for kind in rows if results[kind].get("bundle_id", "").endswith(f"/{matcher}")} == offered_for


def test_a_word_works_in_one_row_only(folder, hand_verifier, hand):
    (folder / "second.template").write_bytes(hand_verifier.enroll(hand.words(19)).to_bytes())
    write_words(folder / "reused.json", [*hand.words(4, 30), hand.word(22)])
    write_words(folder / "turned.json", [*hand.words(4, 40), transformed(hand.word(23), scale=1.3, degrees=4)])
    write_words(folder / "elsewhere.json", [*hand.words(4, 50), hand.word(24)])
    write_words(folder / "fresh.json", hand.words(5, 60))
    rows = {
        "words.template,note.json": "match",
        "words.template,reused.json": "replay",
        "words.template,turned.json": "replay",
        "second.template,elsewhere.json": "replay",
        "words.template,fresh.json": "match",
    }
    assert list(map(outcome, results_of(folder, rows))) == list(rows.values())


@pytest.mark.parametrize("slant", ["keep", "correct"])
def test_slant(folder, hand_verifier, hand_template, hand, slant):
    write_words(folder / "slanted.json", [sv.correct_slant(word, 25) for word in hand.words(5, 20)])
    (result,) = results_of(folder, ["words.template,slanted.json"], "--slant", slant)
    expected = sv.Verifier("handwriting", slant=slant).verify(hand_template, sv.read_all(folder / "slanted.json"))
    assert (result["score"], result["bundle_id"]) == (expected.score, f"{hand_verifier.id}/{slant}")


def test_slant_leaves_a_sheet_s_signatures_alone(folder, verifier, hand_verifier):
    results = results_of(folder, ["signature.template,signature.json", "words.template,note.json"], "--slant", "keep")
    assert [result.get("bundle_id") for result in results] == [verifier.id, f"{hand_verifier.id}/keep"]


def test_resuming_checks_only_the_rows_that_are_left_or_changed(folder, hand_verifier, hand, monkeypatch):
    monkeypatch.setattr(batch_rows, "_ROWS_IN_A_JOB", 1)
    write_words(folder / "reused.json", [*hand.words(4, 30), hand.word(22)])
    sheet = write_sheet(folder, "words.template,note.json", "words.template,reused.json")
    journal = folder / "journal"

    def run(slant=None):
        settings = batch.Settings({"handwriting": BundleEngine(hand_verifier.bundle, slant=slant)}, sv.Policy())
        return batch.verify_all(sheet, settings, Workers(1), journal)

    interrupted = run()
    assert outcome(next(interrupted)) == "match"
    interrupted.close()
    assert b'"replay"' not in journal.read_bytes()
    journal.write_bytes(marked := journal.read_bytes().replace(b'"code": "match"', b'"code": "from_journal"'))
    assert list(map(outcome, run())) == ["from_journal", "replay"]
    assert list(map(outcome, run(slant="correct"))) == ["match", "replay"]
    journal.write_bytes(marked)
    shutil.copy(folder / "impostor.json", folder / "note.json")
    assert list(map(outcome, run())) == ["mismatch", "match"]
