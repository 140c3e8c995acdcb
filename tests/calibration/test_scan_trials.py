import pytest

import sigverify as sv
from sigverify.calibration.collecting import trials_of
from sigverify.calibration.offline import OfflineDesign
from sigverify.datasets import open_catalog
from sigverify.formats.images import as_png
from sigverify.jobs.progress import silently
from sigverify.jobs.workers import Workers
from sigverify.pipeline.schema import Calibration
from sigverify.synthesis.scanning import scanned


def test_recordings_meet_only_the_scans_of_other_acts_of_signing(tmp_path, verifier, writer):
    (folder := tmp_path / "ann" / "genuine").mkdir(parents=True)
    for attempt, sample in enumerate(writer.genuines(3)):
        sv.write(sample, folder / f"{attempt}.json")
        (folder / f"{attempt}.png").write_bytes(as_png(scanned(sample, attempt)))
    catalog = open_catalog([tmp_path])
    matchers = verifier.bundle.sources("offline")
    rows = trials_of(OfflineDesign(), matchers, catalog, catalog.people, Workers(1), silently).rows
    in_other_pens, rows = rows[~rows["as_recorded"]], rows[rows["as_recorded"]]
    assert set(in_other_pens["probe"]) <= set(rows["probe"])
    assert 0 < len(in_other_pens) < len(rows)
    # Three draws of one reference leave two probes each, two draws of two leave one, and three references leave none.
    assert rows.value_counts(["setting", "amount"]).to_dict() == {
        ("scan", 1): 6,
        ("scan", 2): 2,
        ("pen_against_scan", 1): 6,
        ("pen_against_scan", 2): 2,
    }


@pytest.mark.parametrize(("references", "rise"), [(1, 0.3), (2, 0.25), (3, 0.2), (5, 0), (10, 0)])
def test_few_references_raise_only_the_accept_threshold(references, rise):
    curves = {"accept": [(0.01, 1.0), (0.1, 0.5)], "reject": [(0.01, -2.0)]}
    fitted = Calibration(
        setting="scan", channels=(), amount=references, loosens_from=0.01, tightens_from=0.01, **curves
    )
    (completed,) = OfflineDesign().completed([fitted])
    assert (completed.accept, completed.reject) == ([(0.01, 1 + rise), (0.1, 0.5 + rise)], curves["reject"])
