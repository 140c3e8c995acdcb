"""Enrol, store, verify and update. The signatures are synthetic; real ones come from `sv.read(path)`."""

import sigverify as sv
from sigverify.synthesis import SyntheticWriter

person = SyntheticWriter(seed=4)
verifier = sv.Verifier()
stored = verifier.enroll(person.genuines(5)).to_bytes()

MAX_FAILED_VISITS = 3  # Error rates are per visit, so never allow endless tries.
visits = {  # What each visitor signs first, and what they would sign if they were asked again.
    "genuine": (person.genuine(5), person.genuine(6)),
    "same file again": (person.genuine(5), person.genuine(6)),
    "forgery": (person.forgery(0), person.forgery(1)),
}

failed_visits = 0
for name, (first, second) in visits.items():
    if failed_visits >= MAX_FAILED_VISITS:
        break
    template, signatures = sv.Template.from_bytes(stored), [first]
    result = verifier.verify(template, signatures)
    if result.next_step == "sign_again":
        signatures.append(second)
        result = verifier.verify(template, signatures)
    print(f"{name}: {result.decision}, score {result.score:.2f}.", *result.reasons)
    if result.decision == "accept":
        stored, failed_visits = verifier.update(template, signatures).template.to_bytes(), 0
    else:
        failed_visits += 1
