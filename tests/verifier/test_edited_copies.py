"""A stolen recording that was edited so that it would not be known for a copy."""

from dataclasses import replace

import numpy as np
import pytest

import sigverify as sv
from sigverify.online.preprocessing import prepare
from sigverify.online.replay import is_copy, sketch_of
from sigverify.online.replay.edits import evidence_of_edits
from sigverify.synthesis import edits, effects
from sigverify.synthesis.population import invent_person
from tests.support import FIXTURES, codes, enroll_unguarded, fails


def noisy(sample, seed=0, share=0.02):
    return edits.with_smooth_noise(sample, share, np.random.default_rng(seed))


EDITS = {
    "smooth noise": lambda one, other: noisy(one),
    "warped": lambda one, other: edits.warped(one, 0.1, np.random.default_rng(0)),
    "cropped": lambda one, other: edits.cropped(one, 0.05),
    "averaged point for point": lambda one, other: edits.averaged(one, other, aligned=False),
    "averaged after DTW": lambda one, other: edits.averaged(one, other, aligned=True),
    "smooth noise, turned": lambda one, other: effects.transformed(noisy(one), degrees=90),
    "smooth noise, at a wandering pace": lambda one, other: edits.with_wandering_pace(
        noisy(one), 0.03, np.random.default_rng(0)
    ),
    "smooth noise, resampled": lambda one, other: effects.as_web_capture(noisy(one, share=0.01)),
}
for_all_edits = pytest.mark.parametrize("edit", EDITS.values(), ids=EDITS)


@pytest.fixture(scope="module")
def sketches(verifier, writer):
    return [verifier.sketch(writer.genuine(attempt)) for attempt in range(10, 40)]


@for_all_edits
def test_an_edited_reference_is_a_replay_and_never_becomes_one(verifier, template, writer, edit):
    copy = edit(writer.genuine(1), writer.genuine(3))
    assert codes(verifier.verify(template, copy)) == ["replay"]
    assert codes(verifier.update(template, copy, attested_by="teller 7")) == ["replay"]


@for_all_edits
def test_so_is_an_edited_sample_among_many_remembered_or_seen(verifier, template, writer, sketches, edit):
    copy = edit(writer.genuine(21), writer.genuine(33))
    stored = sv.Template.from_bytes(replace(template, remembered=tuple(sketches)).to_bytes())
    assert verifier.verify(template, copy).decision != "reject"
    assert codes(verifier.verify(stored, copy)) == codes(verifier.verify(template, copy, seen=sketches)) == ["replay"]


def test_fresh_signatures_pass_among_many_seen(verifier, template, writer, sketches):
    for attempt in range(40, 50):
        assert codes(verifier.verify(template, writer.genuine(attempt), seen=sketches))[0] != "replay"


@pytest.mark.parametrize("seed", [504, 519, 549])
def test_quick_and_cleanly_recorded_signatures_are_not_copies_of_each_other(seed):
    """Their own movement reaches into the grain, so all of one person's correlate."""
    first, later = (
        [prepare(one.replace(t=0.6 * one.t)) for one in sitting] for sitting in invent_person(seed).sittings
    )
    assert not any(is_copy(motion, map(sketch_of, first[:5])) for motion in later)


def test_earlier_copies_among_the_sketches_do_not_hide_the_next(verifier, template, writer):
    seen = [verifier.sketch(noisy(writer.genuine(1), seed)) for seed in range(1, 12)]
    assert codes(verifier.verify(template, noisy(writer.genuine(1)), seen=seen)) == ["replay"]


def test_the_second_signature_may_not_be_an_edit_of_the_first(verifier, template, writer):
    assert codes(verifier.verify(template, [writer.genuine(9), noisy(writer.genuine(9))])) == ["replay"]


def test_enrolment_names_the_edited_sample(verifier, writer):
    genuines = writer.genuines(4)
    with fails(sv.EnrollmentError, "replay", "Samples 2 and 5"):
        verifier.enroll([*genuines, noisy(genuines[1])])
    with fails(sv.EnrollmentError, "replay", "Sample 1 was made from the others"):
        verifier.enroll([edits.averaged(genuines[2], genuines[0], aligned=False), *genuines])


@pytest.mark.parametrize(
    ("edit", "sign"),
    [
        ("warped", "same_grain"),
        ("smooth noise, at a wandering pace", "same_grain_retimed"),
        ("smooth noise, resampled", "same_acceleration"),
        ("averaged after DTW", "between_two"),
        ("averaged point for point", "mix_of_two"),
    ],
)
def test_each_sign_catches_its_own_kind_of_edit(template, writer, edit, sign):
    known = [reference.sketch for reference in template.references]
    copy = prepare(EDITS[edit](writer.genuine(1), writer.genuine(3)))
    fresh = prepare(writer.genuine(9))
    assert getattr(evidence_of_edits(copy, known), sign) > 1 > getattr(evidence_of_edits(fresh, known), sign)


def test_a_released_template_guards_its_references_and_keeps_its_coarse_sketches(verifier):
    *enrolled, _, _, remembered, fresh, _ = sv.read_all(FIXTURES / "format1" / "signatures.json")
    old = sv.Template.from_bytes((FIXTURES / "format1" / "plain.template").read_bytes())
    assert codes(verifier.verify(old, noisy(enrolled[0]))) == ["replay"]

    updated = sv.Template.from_bytes(verifier.update(old, fresh).template.to_bytes())
    assert updated.remembered == (*old.remembered, verifier.sketch(fresh))
    assert [len(sketch) > 512 for sketch in updated.remembered] == [False, False, False, True]
    assert codes(verifier.verify(updated, remembered)) == codes(verifier.verify(updated, noisy(fresh))) == ["replay"]


def test_seen_takes_a_released_sketch_beside_a_new_one(verifier, template, writer):
    seen = [verifier.sketch(writer.genuine(7))[:512], verifier.sketch(writer.genuine(8))]
    for attempt in (7, 8):
        assert codes(verifier.verify(template, writer.genuine(attempt), seen=seen)) == ["replay"]


@pytest.mark.parametrize("size", [1, 511, 513, 520, 1001, 512 + 8 * 1001])
def test_a_sketch_of_another_size_is_refused(verifier, template, writer, size):
    with fails(sv.TemplateError, "damaged"):
        verifier.verify(template, writer.genuine(7), seen=[bytes(size)])
    with fails(sv.TemplateError, "damaged"):
        sv.Template.from_bytes(replace(template, remembered=(bytes(size),)).to_bytes())


@pytest.mark.parametrize("steps", [8, 9, 200, 1000])
def test_a_sketch_of_zeros_or_noise_is_no_match(verifier, template, writer, steps):
    size = 512 + 8 * steps
    junk = [bytes(size), *(np.random.default_rng(seed).bytes(size) for seed in range(12))]
    known = [template.references[0].sketch[:512] + sketch[512:] for sketch in junk]
    for few_or_many in (known[:3], known):
        assert verifier.verify(template, writer.genuine(7), seen=few_or_many).decision == "accept"


@pytest.mark.slow
@pytest.mark.parametrize("name", list(EDITS)[:5])
def test_edits_of_real_references_are_seldom_accepted(corpora, verifier, name):
    accepted = []
    for writer in (writer for corpus in corpora.values() for writer in corpus.writers):
        references = [prepare(sample) for sample in writer.genuines[:5]]
        copy = EDITS[name](writer.genuines[0], writer.genuines[1])
        if is_copy(prepare(copy), map(sketch_of, references)):
            accepted.append(False)
        else:
            accepted.append(verifier.verify(enroll_unguarded(verifier, writer.genuines[:5]), copy).decision == "accept")
    assert np.mean(accepted) <= 0.05
