from dataclasses import replace

import numpy as np
import pytest

import sigverify as sv
from sigverify.core.reference import Origin
from sigverify.online.preprocessing import prepare
from sigverify.online.replay import sketch_of
from sigverify.synthesis import SyntheticWriter, effects
from tests.support import bare, codes, fails

COPIES = {
    "exact": lambda sample: sample,
    "moved, scaled and turned": lambda sample: effects.transformed(sample, scale=0.4, degrees=40, shift=(900, -70)),
    "stretched": lambda sample: sample.replace(x=sample.x * 1.2 + sample.y * 0.1),
    "jittered": lambda sample: effects.jittered(sample, 0.005, np.random.default_rng(0)),
    "heavily jittered": lambda sample: effects.jittered(sample, 0.02, np.random.default_rng(0)),
    "retimed": lambda sample: effects.retimed(sample, 1.2 * effects.duration_of(sample)),
    "unevenly retimed": lambda sample: sample.replace(t=sample.t + 0.1 * np.sin(3 * sample.t)),
    "resampled": lambda sample: effects.resampled(sample, 45),
    "web": effects.as_web_capture,
    "untimed": lambda sample: sample.replace(t=None),
    "on another device": lambda sample: bare(sample, device="finger"),
}


@pytest.fixture(scope="module")
def well_used(verifier, template, writer):
    """Full of references, and with more samples seen than it can remember."""
    for attempt in range(5, 225):
        if 45 < attempt < 220:  # A whole update of 30 references is slow, and these add only their sketches.
            template = replace(template, remembered=template.remembering(sketch_of(prepare(writer.genuine(attempt)))))
            continue
        template = verifier.update(
            template, writer.genuine(attempt), attested_by="teller 7" if attempt > 20 else None
        ).template
    return template


@pytest.mark.parametrize("copy", COPIES.values(), ids=COPIES)
def test_copies_of_references_and_of_remembered_samples(verifier, well_used, writer, copy):
    for attempt in (2, 100, 224):
        result = verifier.verify(well_used, copy(writer.genuine(attempt)))
        assert (result.decision, codes(result)) == ("reject", ["replay"])
        assert result.score < -1


def test_a_template_keeps_30_references_and_200_sketches(verifier, well_used, template, writer):
    assert (len(well_used.references), len(well_used.remembered)) == (30, 200)
    assert well_used.references[:5] == template.references
    assert verifier.verify(well_used, writer.genuine(300)).decision == "accept"
    assert codes(verifier.update(well_used, writer.genuine(300))) == ["template_full"]


def test_an_accepted_sample_works_once(verifier, template, writer):
    sample = writer.genuine(5)
    change = verifier.update(template, sample)
    stored = sv.Template.from_bytes(change.template.to_bytes())
    assert (change.admitted, stored.revision, stored.references[-1].origin) == (True, 2, "admitted")
    assert verifier.verify(template, sample).decision == "accept"
    assert codes(verifier.verify(stored, sample)) == ["replay"]
    for attested_by in (None, "teller 7"):
        again = verifier.update(stored, sample, attested_by=attested_by)
        assert (again.admitted, again.template, codes(again)) == (False, stored, ["replay"])


def test_without_undoes_an_admission_but_not_the_memory_of_it(verifier, writer):
    template = verifier.enroll(writer.genuines(4))
    change = verifier.update(template, writer.genuine(5))
    undone = change.template.without(change.reference_id)
    assert change.template.strength > template.strength
    assert (undone.references, undone.strength, undone.warnings) == (
        template.references,
        template.strength,
        template.warnings,
    )
    assert verifier.verify(undone, writer.genuine(6)).score == verifier.verify(template, writer.genuine(6)).score
    assert codes(verifier.verify(undone, writer.genuine(5))) == ["replay"]
    assert codes(verifier.verify(template.without("r1.2"), writer.genuine(1))) == ["replay"]


def test_a_sample_that_is_not_accepted_changes_nothing(verifier, template, writer):
    change = verifier.update(template, writer.forgery(0))
    assert (change.admitted, change.template, codes(change)) == (False, template, ["not_accepted"])


def test_attested_references_vouch_for_a_sample_and_admitted_ones_never_do(verifier, template, writer):
    def changed_hand(attempt):
        sample = writer.genuine(attempt)
        return sample.replace(t=sample.t * 2, azimuth=sample.azimuth + 1, pressure=1.1 - sample.pressure)

    for attempt in range(5, 25):
        template = verifier.update(template, changed_hand(attempt), attested_by="teller 7").template
    assert [reference.attested_by for reference in template.references[4:6]] == [None, "teller 7"]
    assert verifier.update(template, changed_hand(30)).admitted

    later = (replace(reference, origin=Origin.ADMITTED, attested_by=None) for reference in template.references[5:])
    template = sv.Template((*template.references[:5], *later))
    assert verifier.verify(template, changed_hand(30)).decision == "accept"
    change = verifier.update(template, changed_hand(30))
    assert (change.admitted, codes(change)) == (False, ["far_from_originals"])
    assert codes(verifier.verify(change.template, changed_hand(30))) == ["replay"]


def test_a_loose_policy_remembers_but_does_not_loosen_admission(verifier, template, writer):
    loose = sv.Policy(false_accept_rate=0.2, false_reject_rate=0.01)
    hesitant = (
        effects.retimed(writer.genuine(5), pace * effects.duration_of(writer.genuine(5)))
        for pace in np.arange(1, 3, 0.05)
    )
    sample = next(attempt for attempt in hesitant if verifier.verify(template, attempt).decision == "review")
    change = verifier.update(template, sample, policy=loose)
    assert (change.admitted, codes(change), len(change.template.remembered)) == (False, ["far_from_originals"], 1)


@pytest.mark.parametrize("device", ["pen", None])
def test_a_poorer_sample_is_remembered_but_never_weakens_the_template(verifier, template, writer, device):
    change = verifier.update(template, bare(writer.genuine(5), device=device))
    assert (change.admitted, codes(change), len(change.template.remembered)) == (False, ["other_device"], 1)


def test_attesting_does_not_get_an_impostor_in(verifier, template):
    change = verifier.update(template, SyntheticWriter(0).genuine(0), attested_by="teller 7")
    assert (change.admitted, codes(change)) == (False, ["inconsistent"])


@pytest.mark.parametrize("name", ["", "  ", True, "two\nlines"])
def test_an_attestation_names_someone(verifier, template, writer, name):
    with fails(sv.EnrollmentError, "bad_attestation"):
        verifier.update(template, writer.genuine(5), attested_by=name)


def test_the_oldest_admission_makes_room_and_stays_remembered(verifier, writer):
    template = verifier.update(verifier.enroll(writer.genuines(29)), writer.genuine(29)).template
    change = verifier.update(replace(template, remembered=()), writer.genuine(30))
    assert (change.admitted, change.retired_id, len(change.template.references)) == (True, "r2", 30)
    assert codes(verifier.verify(change.template, writer.genuine(29))) == ["replay"]


def test_sketches_that_the_caller_keeps_stop_replays_too(verifier, template, writer):
    seen = [verifier.sketch(writer.genuine(attempt)) for attempt in (5, 6)]
    assert codes(verifier.verify(template, writer.genuine(6), seen=seen)) == ["replay"]
    assert verifier.verify(template, writer.genuine(7), seen=seen).decision == "accept"
    with pytest.raises(sv.TemplateError):
        verifier.verify(template, writer.genuine(7), seen=seen[0])
