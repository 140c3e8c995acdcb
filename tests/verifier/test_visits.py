"""A second signature after a near miss."""

import itertools

import numpy as np
import pytest

import sigverify as sv
from sigverify.synthesis import SyntheticWriter
from sigverify.synthesis.effects import jittered, transformed
from tests.support import FIXTURES, bare, codes, fails, with_thresholds


@pytest.fixture(scope="module")
def pair(writer):
    return [writer.genuine(5), writer.genuine(6)]


@pytest.fixture(scope="module")
def scores(verifier, template, pair):
    return [verifier.verify(template, signature).score for signature in pair]


@pytest.fixture(scope="module")
def strict(verifier, scores):
    """It asks for a second signature after either of the pair, and accepts the two together."""
    return with_thresholds(verifier, accept=max(scores) + 0.01, reject=0, visit_bonus=3.0)


def test_each_decision_has_its_next_step(verifier, strict, template, writer):
    genuine = writer.genuine(5)
    results = [
        verifier.verify(template, genuine),
        verifier.verify(template, SyntheticWriter(1).genuine(0)),
        strict.verify(template, genuine),
        verifier.verify(template, genuine.replace(t=None)),
    ]
    assert [(result.decision, result.next_step) for result in results] == [
        ("accept", "done"),
        ("reject", "done"),
        ("review", "sign_again"),
        ("review", "manual_review"),
    ]
    assert results[2].to_dict()["next_step"] == "sign_again"


@pytest.mark.parametrize(("excess", "outcome"), [(-0.01, ("accept", "done")), (0.01, ("review", "manual_review"))])
def test_a_pair_scores_its_mean_and_the_bonus(verifier, template, pair, scores, excess, outcome):
    together = sum(scores) / 2 + 3
    tuned = with_thresholds(verifier, accept=together + excess, reject=0, visit_bonus=3.0)
    result = tuned.verify(template, pair)
    assert result.score == pytest.approx(together)
    assert (result.decision, result.next_step) == outcome
    assert codes(result)[0] == ("match" if excess < 0 else "uncertain")


def test_a_list_of_one_is_that_signature(verifier, template, pair):
    assert verifier.verify(template, pair[:1]) == verifier.verify(template, pair[0])


@pytest.mark.parametrize("count", [0, 3])
def test_other_numbers_of_signatures_are_an_error(verifier, template, writer, count):
    for call in (verifier.verify, verifier.update):
        with fails(sv.FormatError, "bad_visit", f"not {count}"):
            call(template, [writer.genuine(5 + attempt) for attempt in range(count)])


def test_an_unusable_second_signature_is_an_error(strict, template, pair):
    with fails(sv.QualityError, "dot"):
        strict.verify(template, [pair[0], pair[1].select([0])])


def test_neither_may_be_a_copy(verifier, strict, template, writer, pair):
    first, second = pair
    copies = (
        first,
        transformed(first, scale=2, degrees=5),
        jittered(first, 0.01, np.random.default_rng(0)),
        writer.genuine(0),
    )
    for chosen, copy in itertools.product((strict, verifier), copies):
        for visit in ([first, copy], [copy, first]):
            result = chosen.verify(template, visit)
            assert (result.decision, codes(result), result.next_step) == ("reject", ["replay"], "done")
    assert codes(strict.verify(template, pair, seen=[strict.sketch(second)])) == ["replay"]


def test_a_good_second_signature_does_not_undo_a_reject(verifier, template, writer, pair):
    forgery = writer.forgery(0)
    assert verifier.verify(template, [forgery, pair[0]]) == verifier.verify(template, forgery)


def test_a_rejected_second_signature_spoils_an_accept(verifier, template, pair):
    result = verifier.verify(template, [pair[0], SyntheticWriter(1).genuine(0)])
    assert result.decision != "accept"
    assert result.next_step != "sign_again"
    assert verifier.verify(template, pair) == verifier.verify(template, pair[0])


@pytest.mark.parametrize("change", [{"t": None}, {"device": "finger"}])
def test_a_second_signature_that_could_never_be_accepted_gains_nothing(strict, template, pair, change):
    assert strict.verify(template, pair).decision == "accept"
    result = strict.verify(template, [pair[0], bare(pair[1], **change)])
    assert (result.decision, result.next_step) == ("review", "manual_review")


def test_one_call_gives_real_forgers_no_more_than_the_visit(verifier, corpora):
    loose, outcomes = sv.Policy(false_accept_rate=0.2), set()
    for person in corpora["svc2004-task1"].writers[:6]:
        template = verifier.enroll(person.genuines[:5])
        for first, second in itertools.pairwise(person.forgeries):
            alone, together = verifier.verify(template, first, loose), verifier.verify(template, [first, second], loose)
            outcomes.add((alone.decision.value, alone.next_step.value, together.decision.value))
    assert {outcome[:2] for outcome in outcomes if outcome[2] == "accept"} == {
        ("accept", "done"),
        ("review", "sign_again"),
    }
    assert ("reject", "done", "reject") in outcomes


def test_update_remembers_both(strict, template, writer, pair):
    assert codes(strict.update(template, pair[0])) == ["not_accepted"]
    updated = strict.update(template, pair).template
    assert len(updated.remembered) == 2
    for used in pair:
        assert codes(strict.verify(updated, used)) == codes(strict.verify(updated, [writer.genuine(7), used]))
        assert codes(strict.verify(updated, used)) == ["replay"]


def test_update_admits_only_the_closer_of_the_two(verifier, template, pair, scores):
    for visit in (pair, pair[::-1]):
        change = verifier.update(template, visit)
        assert [reference.sample for reference in change.template.references[5:]] == [pair[scores[1] > scores[0]]]


def test_a_bundle_that_was_not_calibrated_for_visits_never_asks(template, pair):
    stored = sv.Verifier(FIXTURES / "format4" / "pen-only")
    strict = with_thresholds(stored, accept=50, reject=0, visit_bonus=None)
    assert stored.bundle.manifest.models["online"].visit_bonus is None
    assert strict.verify(template, pair[0]).next_step == "manual_review"
    assert strict.verify(template, pair) == strict.verify(template, pair[0])


def test_a_search_never_asks(strict, template, pair):
    gallery = sv.Gallery(strict)
    gallery.add("customer", template)
    (candidate,) = gallery.identify(pair[0])
    assert (candidate.decision, candidate.result.next_step) == ("review", "manual_review")
