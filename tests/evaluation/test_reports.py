"""Reports from trials that are written out here, so that each figure can be checked by eye."""

import csv
import math

import pytest

import sigverify as sv
from sigverify.core.errors import EvaluationError
from sigverify.evaluation.reports.report import report_of
from sigverify.evaluation.run_record import RunRecord, SystemRecord
from sigverify.evaluation.trials import Trial, scores_csv, trials_in
from tests.support import fails

RECORD = RunRecord(
    version="1",
    protocol="cross-session",
    definition=None,
    references=5,
    seed=0,
    policy=sv.Policy(),
    systems=[
        SystemRecord(name=name, ids=[name], calibrated=False, has_networks=False, seen_writers={})
        for name in ("ours", "theirs")
    ],
    refitted=False,
    checksums={},
    problems=[],
)


def trials(writer, label, scores, theirs=None, draw=0, **about):
    facts = {
        "sitting": "2" * (label == "genuine"),
        "device": "pad",
        "forgery": "",
        "reference": "r",
        "enrolled": True,
    } | about
    return [
        Trial(
            "c",
            writer,
            0,
            draw,
            label,
            f"{label}{at}",
            **facts,
            scores=(score, other),
            decisions=(sv.Thresholds(2, 0).decide(score), None),
        )
        for at, (score, other) in enumerate(zip(scores, theirs or scores, strict=True))
    ]


# Each writer is separable alone, but one's forgery outscores the other's genuine signature.
TWO = [
    *trials("a", "genuine", [5, 4]),
    *trials("a", "skilled", [3, -1], theirs=[9, -1], forgery="traced"),
    *trials("b", "genuine", [2.5, 1], sitting="3", device="tablet"),
    *trials("b", "skilled", [0.5, -2], forgery="seen", device="tablet"),
    *trials("b", "random", [-5]),
]


def test_figures_by_hand():
    report = report_of(RECORD, TWO)
    assert (report.skilled.eer, report.skilled.per_writer_eer, report.random.eer, report.skilled.auc.value) == (
        25,
        0,
        0,
        14 / 16,
    )
    assert report.skilled.interval == (0, 25)  # One writer drawn twice, or each once.
    assert report.outcomes["genuine"] == {"accept": 75, "review": 25, "reject": 0}
    assert (report.outcomes["skilled"]["accept"], report.outcome_intervals["skilled"]["accept"]) == (25, (0, 50))
    assert (
        report.comparisons["theirs"].corpora["c"].skilled_eer.value,
        report.comparisons["theirs"].corpora["c"].cllr,
    ) == (25, None)


def test_breakdowns_and_worst_errors():
    own = report_of(RECORD, TWO).corpora["c"]
    eers = {
        field: {name: each.skilled_eer for name, each in slices.items()} for field, slices in own.breakdowns.items()
    }
    assert eers == {
        "writer": {"a": 0, "b": 0},
        "device": {"pad": 0, "tablet": 0},
        "sitting": {"2": 0, "3": 25},
        "forgery": {"seen": 0, "traced": 50},
    }
    assert [(each.writer, each.file, each.decision) for each in own.worst_errors] == [
        ("a", "skilled0", "accept"),
        ("b", "skilled0", "review"),
        ("b", "genuine1", "review"),
    ]


def test_a_gain_is_paired_by_writer():
    # The writers differ widely, and the other system is 10 points worse on each.
    paired = []
    for writer, errors in enumerate([0, 1, 2, 3, 4, 0, 4]):
        ours, theirs = ([-1] * count + [1] * (10 - count) for count in (errors, errors + 1))
        paired += trials(str(writer), "genuine", ours, theirs) + trials(
            str(writer), "skilled", *([-each for each in own] for own in (ours, theirs))
        )
    report = report_of(RECORD, paired)
    assert report.comparisons["theirs"].gain.model_dump() == {"points": 10, "interval": (10, 10)}
    assert report.skilled.interval[1] - report.skilled.interval[0] > 20


@pytest.mark.parametrize(("forgeries", "draws", "shown"), [(299, 11, []), (300, 1, ["1"]), (3000, 1, ["1", "0.1"])])
def test_false_rejects_are_given_only_where_the_forgeries_support_it(forgeries, draws, shown):
    own = trials("a", "genuine", [1, 2, 3, 4])
    own += [
        each for draw in range(draws) for each in trials("a", "skilled", [3.5] * 3 + [0] * (forgeries - 3), draw=draw)
    ]
    rates = report_of(RECORD, own).skilled.false_rejects_at
    assert {rate: found.value for rate, found in rates.items() if found} == dict.fromkeys(shown, 0)


def test_failures_count_against_the_genuine():
    report = report_of(RECORD, [*TWO, *trials("z", "genuine", [-math.inf], enrolled=False)])
    assert (report.refused_enrolments, report.refused_probes, report.failures_to_acquire) == (33.33, 1, 20)
    assert (report.outcomes["genuine"]["reject"], report.cllr.value) == (20, report_of(RECORD, TWO).cllr.value)


def test_the_score_file_reads_back_equal_and_holds_no_formula(tmp_path):
    names = ["=1+1", " @x", "-5", "'quoted", '"a,\r\nb"', "\tZoë"]
    written = [each for name in names for each in trials(name, "genuine", [-0.1, -math.inf], device=name)]
    (tmp_path / "scores.csv").write_bytes(scores_csv(written, RECORD.system_names))
    assert trials_in(tmp_path / "scores.csv", RECORD.system_names) == written
    with (tmp_path / "scores.csv").open(newline="", encoding="utf-8") as file:
        assert {cell for row in csv.reader(file) for cell in row if cell.lstrip()[:1] in tuple("=+-@")} == {"-0.1"}
    (tmp_path / "scores.csv").write_bytes(scores_csv(written, RECORD.system_names).replace(b"-0.1", b"nan", 1))
    with fails(EvaluationError, "damaged", "line 2"):
        trials_in(tmp_path / "scores.csv", RECORD.system_names)
