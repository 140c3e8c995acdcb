import signal
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest

import sigverify as sv
from sigverify.gallery.candidates import threshold_among
from sigverify.gallery.index import Index, shortened
from sigverify.synthesis import SyntheticHand, SyntheticWriter
from sigverify.synthesis.scanning import scanned
from tests.support import codes, enroll_unguarded, fails, with_pen_calibrations

KEY = bytes(range(32))
PEOPLE = {f"person-{seed}": SyntheticWriter(seed) for seed in (1, 2, 4, 5, 7)}


@pytest.fixture(scope="module")
def templates(verifier):
    return {name: verifier.enroll(writer.genuines(5)) for name, writer in PEOPLE.items()}


def filled(verifier, templates, **options):
    gallery = sv.Gallery(verifier, **options)
    for name, template in templates.items():
        gallery.add(name, template, search=False)
    return gallery


@pytest.fixture
def gallery(verifier, templates):
    with filled(verifier, templates) as made:
        yield made


def best(gallery, name="person-4"):
    return gallery.identify(PEOPLE[name].genuine(6))[0]


def test_the_writer_comes_first_with_the_verifier_s_score(gallery, verifier, templates):
    candidates = gallery.identify(probe := PEOPLE["person-4"].genuine(6), top=3)
    scores = sorted(
        ((verifier.verify(template, probe).score, name) for name, template in templates.items()), reverse=True
    )
    assert [(candidate.score, candidate.id) for candidate in candidates] == scores[:3]
    assert [candidate.decision for candidate in candidates] == ["accept", "reject", "reject"]
    assert {candidate.decision for candidate in gallery.identify(SyntheticWriter(9).genuine(0))} == {"reject"}
    copy = gallery.identify(PEOPLE["person-2"].genuine(0), top=1)[0]
    assert (copy.id, copy.decision, codes(copy)) == ("person-2", "reject", ["replay"])


def test_real_signatures_are_shortlisted_as_a_full_search_finds_them(verifier, corpora):
    writers = corpora["svc2004-task2"].writers
    gallery = filled(verifier, {writer.id: enroll_unguarded(verifier, writer.genuines[:5]) for writer in writers})
    assert [gallery.identify(writer.genuines[-1], 1, shortlist=4)[0].id for writer in writers] == [
        writer.id for writer in writers
    ]


def test_the_rate_is_shared_out_over_the_gallery():
    curve = [(1e-4, 3.0), (1e-2, 1.0)]
    assert [threshold_among(curve, 0.01, count) for count in (1, 10, 100, 101)] == [
        (1, True),
        (pytest.approx(2), True),
        (3, True),
        (3, False),
    ]


def test_a_larger_gallery_asks_more_and_at_last_gives_review(verifier, templates):
    def decided(random_impostors):
        def with_curve(calibrations):
            return [level.model_copy(update={"random_impostors": random_impostors}) for level in calibrations]

        candidate = best(filled(with_pen_calibrations(verifier.bundle, with_curve), templates))
        return candidate.decision, codes(candidate)[:2], candidate.result.thresholds.accept

    score = verifier.verify(templates["person-4"], PEOPLE["person-4"].genuine(6)).score
    assert decided([(0.002, score - 0.01), (0.01, 0)]) == ("accept", ["match"], pytest.approx(score - 0.01))
    assert decided([(0.002, score + 0.01), (0.01, 0)])[:2] == ("review", ["uncertain", "not_singled_out"])
    assert decided([(0.003, 0), (0.01, -1)]) == ("review", ["match", "gallery_too_large"], None)


def test_replace_and_remove(gallery, templates):
    gallery.remove("person-4")
    assert (len(gallery), "person-4" in gallery, best(gallery).decision) == (4, False, "reject")
    gallery.replace("person-1", templates["person-4"])
    assert (best(gallery).id, gallery["person-1"]) == ("person-1", templates["person-4"])
    assert sorted(gallery) == ["person-1", "person-2", "person-5", "person-7"]


def test_someone_enrolled_twice_is_warned_of(gallery, verifier):
    again = verifier.enroll([PEOPLE["person-5"].genuine(attempt) for attempt in range(10, 15)])
    with pytest.warns(sv.DuplicateWarning, match="'alias' seems to be the same person as 'person-5'"):
        assert [candidate.id for candidate in gallery.add("alias", again)] == ["person-5"]
    assert (
        gallery.add("bulk", again, search=False)
        == gallery.add("new", verifier.enroll(SyntheticWriter(9).genuines(5)))
        == []
    )
    assert len(gallery) == 8


def test_each_kind_of_probe_finds_its_own_kind(gallery, verifier, on_paper, paper_template):
    with fails(sv.GalleryError, "wrong_kind"):
        gallery.identify(on_paper(6))
    gallery.add("on paper", paper_template)
    gallery.add("another", verifier.enroll([scanned(sample) for sample in PEOPLE["person-1"].genuines(2)]))
    assert [candidate.id for candidate in gallery.identify(on_paper(6), 1, shortlist=1)] == ["on paper"]
    (untimed,) = gallery.identify(PEOPLE["person-4"].genuine(6).replace(t=None), 1, shortlist=1)
    assert (untimed.id, untimed.decision) == ("person-4", "review")


def test_handwriting_is_found_through_a_change_of_slant(hand_verifier):
    writers = {str(seed): SyntheticHand(seed) for seed in range(1, 7)}
    gallery = filled(hand_verifier, {name: hand_verifier.enroll(writer.words(12)) for name, writer in writers.items()})
    for name, writer in writers.items():
        for degrees in (0, 20):
            probe = [sv.correct_slant(word, degrees) for word in writer.words(5, 20)]
            assert gallery.identify(probe, 1, shortlist=2)[0].id == name
    with pytest.warns(sv.DuplicateWarning, match="'3'"):
        gallery.add("alias", hand_verifier.enroll(writers["3"].words(12, 40)))


def test_mistakes_are_named_and_change_nothing(gallery, verifier, templates, hand_template, writer):
    mistakes = {
        "empty": lambda: sv.Gallery(verifier).identify(writer.genuine(0)),
        "repeated_id": lambda: gallery.add("person-4", templates["person-1"]),
        "unknown_id": lambda: gallery.replace("nobody", templates["person-1"]),
        "bad_id": lambda: gallery.add(17, templates["person-1"]),
        "bad_count": lambda: gallery.identify(writer.genuine(0), top=0),
        "wrong_kind": lambda: gallery.replace("person-4", hand_template),
        "not_a_template": lambda: gallery.add("bytes", templates["person-1"].to_bytes()),
    }
    for code, mistake in mistakes.items():
        with fails(sv.SigverifyError, code):
            mistake()
    assert {name: gallery[name] for name in gallery} == templates


def test_only_saving_changes_the_file(gallery, templates, tmp_path):
    gallery.add(odd := "x'); DROP TABLE templates; -- ?é", templates["person-1"], search=False)
    gallery.save(path := tmp_path / "a gallery?#%")
    gallery.remove("person-4")
    assert path.stat().st_mode & 0o077 == 0
    with sv.Gallery.open(path) as opened:
        assert ({name: opened[name] for name in opened}, best(opened).decision) == (
            templates | {odd: templates["person-1"]},
            "accept",
        )
        gallery.save(tmp_path / "copy")
        assert len(sv.Gallery.open(path)) == len(sv.Gallery.open(tmp_path / "copy")) + 1
        opened.remove("person-4")
        opened.save(path)
    assert templates["person-4"].references[0].sketch[:512] not in path.read_bytes()
    assert templates["person-2"].references[0].sketch[:512] in path.read_bytes()


def test_a_second_writer_cannot_undo_the_first(gallery, tmp_path):
    gallery.save(path := tmp_path / "gallery")
    second = sv.Gallery.open(path)
    for opened, name in ((gallery, "person-1"), (second, "person-2")):
        opened.remove(name)
    gallery.save(path)
    with fails(sv.GalleryError, "changed"):
        second.save(path)
    assert best(second).id == "person-4"
    assert sorted(sv.Gallery.open(path)) == sorted(gallery)


def test_another_gallery_is_replaced_only_on_request(gallery, verifier, templates, tmp_path):
    gallery.save(path := tmp_path / "gallery")
    (other := sv.Gallery(verifier)).add("newcomer", templates["person-1"])
    with fails(sv.GalleryError, "would_overwrite", "replace=True"):
        other.save(path)
    assert sorted(sv.Gallery.open(path)) == sorted(templates)
    # An earlier state of its own is no loss.
    gallery.save(tmp_path / "copy")
    gallery.remove("person-1")
    gallery.save(path)
    assert "person-1" not in sv.Gallery.open(path)
    other.save(path, replace=True)
    assert list(sv.Gallery.open(path)) == ["newcomer"]
    with fails(sv.GalleryError, "changed"):
        gallery.save(path)


def test_it_opens_where_a_paths_uri_names_a_host(gallery, tmp_path, monkeypatch):
    """As that of a file on a Windows share does."""
    monkeypatch.setattr(type(tmp_path), "as_uri", lambda path: f"file://server{path}")
    gallery.save(path := tmp_path / "gallery")
    assert sorted(sv.Gallery.open(path)) == sorted(gallery)


def test_a_sealed_gallery(verifier, templates, gallery, tmp_path):
    filled(verifier, templates, key=KEY).save(path := tmp_path / "sealed")
    gallery.save(tmp_path / "plain")
    assert templates["person-4"].references[0].sketch[:512] not in path.read_bytes()
    assert best(sv.Gallery.open(path, key=KEY)).id == "person-4"
    for name, key, code in (
        ("sealed", None, "key_needed"),
        ("sealed", KEY[::-1], "wrong_key"),
        ("plain", KEY, "not_sealed"),
    ):
        with fails(sv.GalleryError, code):
            sv.Gallery.open(tmp_path / name, key=key)
    with closing(sqlite3.connect(path)) as file, file:
        file.execute("UPDATE templates SET template = (SELECT template FROM templates WHERE id = 'person-4')")
    with fails(sv.TemplateError, "wrong_key"):
        sv.Gallery.open(path, key=KEY)["person-1"]


def test_it_opens_under_another_bundle(gallery, templates, hand_verifier, tmp_path):
    gallery.save(path := tmp_path / "gallery")
    before, other = path.read_bytes(), sv.Verifier("synthetic")
    opened, probe = sv.Gallery.open(path, other), PEOPLE["person-4"].genuine(6)
    assert opened.identify(probe, 1, shortlist=1)[0].score == other.verify(templates["person-4"], probe).score
    assert ({name: opened[name] for name in opened}, path.read_bytes()) == (templates, before)
    with fails(sv.GalleryError, "wrong_kind"):
        sv.Gallery.open(path, hand_verifier)


def test_other_files_are_neither_opened_nor_replaced(gallery, tmp_path):
    (letter := tmp_path / "letter").write_text("Dear customer, " * 50)
    with closing(sqlite3.connect(database := tmp_path / "other.db")) as file:
        file.execute("CREATE TABLE accounts (name)")
    for path in (letter, database):
        before = path.read_bytes()
        with fails(sv.GalleryError, "damaged"):
            sv.Gallery.open(path)
        with fails(sv.GalleryError, "would_overwrite"):
            gallery.save(path)
        assert path.read_bytes() == before
    with fails(sv.GalleryError, "file_error"):
        sv.Gallery.open(tmp_path / "missing")
    assert not (tmp_path / "missing").exists()
    with fails(sv.GalleryError, "file_error"):
        gallery.save(tmp_path / "missing" / "gallery")
    gallery.save(path := tmp_path / "gallery")
    with closing(sqlite3.connect(path)) as file:
        file.execute("PRAGMA user_version = 2")
    with fails(sv.GalleryError, "newer_version"):
        sv.Gallery.open(path)


KILLED_WHILE_SAVING = """
import os, pathlib, signal, sqlite3, sys
connect = sqlite3.connect

def doomed(*arguments, **options):
    file = connect(*arguments, **options)
    file.execute("PRAGMA cache_size = 1")  # So that the changes have reached the disk.
    file.set_trace_callback(lambda sql: sql.startswith("UPDATE about") and os.kill(os.getpid(), signal.SIGKILL))
    return file

import sigverify as sv
gallery = sv.Gallery.open(sys.argv[1])
for name in list(gallery):
    gallery.replace(name, gallery["person-7"])
sqlite3.connect = doomed
gallery.save(sys.argv[2], replace=True)
"""


@pytest.mark.slow
@pytest.mark.parametrize("source", ["target", "elsewhere"])
def test_a_kill_while_saving_leaves_the_old_gallery_whole(gallery, templates, tmp_path, source):
    for name in ("elsewhere", "target"):
        gallery.save(tmp_path / name)
    before = (target := tmp_path / "target").read_bytes()
    assert (
        subprocess.run([sys.executable, "-c", KILLED_WHILE_SAVING, tmp_path / source, target]).returncode
        == -signal.SIGKILL
    )
    assert (target.read_bytes() != before) == (source == "target")
    opened = sv.Gallery.open(target)
    assert ({name: opened[name] for name in opened}, best(opened).id) == (templates, "person-4")
    opened.save(target)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["elsewhere", "target"]


def test_threads_can_share_it(gallery, templates):
    def work(number):
        gallery.add(str(number), templates["person-1"], search=False)
        best_id = best(gallery).id
        gallery.remove(str(number))
        return best_id

    with ThreadPoolExecutor(4) as pool:
        assert (set(pool.map(work, range(12))), len(gallery)) == ({"person-4"}, 5)


def test_the_index_agrees_with_a_plain_search_after_any_changes():
    rng, index, held = np.random.default_rng(0), Index(8), {}
    for name in map(str, rng.integers(60, size=600)):
        index.drop(name)
        held.pop(name, None)
        if rng.random() < 0.7:
            index.put(name, held.setdefault(name, rng.standard_normal(8, np.float32)))
        query = rng.standard_normal(8, np.float32)
        assert set(index.nearest(query, 3)) == set(sorted(held, key=lambda id: -held[id] @ query)[:3])
    first, second = rng.standard_normal((2, 9000), np.float32)
    assert shortened(first) @ shortened(first + second) == pytest.approx(0.5**0.5, abs=0.06)
