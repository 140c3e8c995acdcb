import json

import pytest

import sigverify as sv
from sigverify.core.errors import EvaluationError
from sigverify.datasets import open_catalog
from sigverify.datasets.folds import fold_of
from sigverify.formats.images import as_png
from sigverify.synthesis import SyntheticWriter
from sigverify.synthesis.scanning import scanned, turned
from tests.support import assert_error, command, fails


def test_each_layout_gives_writers_labels_order_and_folds(tmp_path, real_scan, svc):
    places = {
        "signatures/full_org/original_3_10.PNG": "original_3_10.jpg",
        "signatures/full_org/original_3_2.png": "original_3_2.jpg",
        "signatures/full_forg/forgeries_3_1.png": "forgeries_3_1.jpg",
        "Hindi/011/H-S-011-G-01.tif": "H-S-011-G-01.tif",
        "Hindi/011/H-S-11-G-02.tif": "H-S-011-G-01.tif",
        "Bengali/011/B-S-11-G-01.tif": "B-S-11-G-01.tif",
        "Bengali/011/B-S-11-F-01.tif": "B-S-11-F-01.tif",
        "008/NFI-00801008.tif": "NFI-00801008.tif",
        "NISDCC-001_001_001_6g.PNG": "NISDCC-001_001_001_6g.PNG",
    }
    for place, name in places.items():
        (tmp_path / place).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / place).write_bytes(real_scan(name))
    again = turned(sv.read(real_scan("original_3_2.jpg")), 3)
    (tmp_path / "original_3_11.png").write_bytes(as_png(again))
    catalog = open_catalog([tmp_path]).whole()
    people = {person.key: (person.fold, len(person.genuines), len(person.forgeries)) for person in catalog.people}
    assert people == {
        "cedar/3": (0, 2, 1),
        "bhsig-hindi/11": (2, 1, 0),
        "bhsig-bengali/11": (2, 1, 1),
        "nfi-scans/8": (fold_of("nfi", 8), 1, 0),
        "nisdcc-scans/1": (1, 1, 0),
    }
    assert [problem.kind for problem in catalog.problems] == ["duplicate"] * 2
    assert catalog.people[0].genuines[0].name.endswith("3_2.png")

    (tmp_path / "U1S1.TXT").write_bytes(svc(1, 1).read_bytes())
    recordings = open_catalog([tmp_path])
    assert [person.key for person in recordings.people] == ["svc2004-task2/1"]
    assert "--scans" in recordings.problems[0].message
    assert len(open_catalog([tmp_path], scans=True).people) == 5


@pytest.mark.parametrize(("scans", "person"), [(True, "bhsig-hindi/1"), (False, "svc2004-task2/1")])
def test_a_path_with_only_the_other_kind_of_sample_is_named_and_passed_over(tmp_path, real_scan, svc, scans, person):
    (scan := tmp_path / "H-S-1-G-01.tif").write_bytes(real_scan(scan.name))
    catalog = open_catalog([scan, svc(1, 1)], scans=scans).whole()
    assert [person.key for person in catalog.people] == [person]
    assert [problem.message for problem in catalog.problems] == [f"It holds only {'recordings' if scans else 'scans'}."]
    with fails(EvaluationError, "no_corpus", "There is no"):
        open_catalog([svc(1, 1) if scans else scan], scans=scans)


@pytest.fixture(scope="module")
def pilot(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scans") / "pilot"
    for number in range(4):
        writer = SyntheticWriter(20 + number)
        for label, samples in (("genuine", writer.genuines(4)), ("forged", map(writer.forgery, range(2)))):
            (labelled := folder / f"w{number}" / label).mkdir(parents=True)
            for attempt, sample in enumerate(samples):
                (labelled / f"{attempt}.png").write_bytes(as_png(scanned(sample, attempt)))
    return folder


def test_a_users_own_scans_are_evaluated_and_calibrated(pilot, tmp_path):
    shared = pilot, "--references", 2, "-j", 1, "--json"
    report = json.loads(
        command("evaluate", *shared, "--html", tmp_path / "page.html", "--signatures", check=True).stdout
    )
    assert (report["trials"]["genuine"], report["skilled"]["eer"] < 26, report["comparisons"]) == (8, True, {})
    assert "data:image/png" in (tmp_path / "page.html").read_text()
    (finding,) = json.loads(command("calibrate", *shared, "-o", tmp_path / "ours", check=True).stdout)["findings"]
    assert (finding["setting"], finding["forgeries"], finding["accept_refitted"]) == ("scan", 8, False)
    assert_error(command("evaluate", *shared, "--protocol", "web"), "unknown_protocol")
    assert_error(command("evaluate", *shared, "--refit"), "bad_options")


def test_utsigs_simple_forgeries_are_skilled_and_its_other_hand_is_left_out(tmp_path, on_paper):
    names = "Genuine/7/2", "Genuine/7/10", "Forgery/Skilled/7/1", "Forgery/Simple/7/11", "Forgery/Opposite Hand/7/1"
    for attempt, name in enumerate(names):
        (path := tmp_path / "UTSig" / f"{name}.png").parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(as_png(on_paper(attempt)))
    (person,) = open_catalog([tmp_path / "UTSig"]).whole().people
    assert (person.key, [entry.name for entry in person.genuines]) == ("utsig/7", [f"{name}.png" for name in names[:2]])
    assert sorted(entry.name for entry in person.forgeries) == sorted(f"{name}.png" for name in names[2:4])
