"""Enrol, store, verify and update. The signatures are synthetic; real ones come from `sv.read(path)`."""

import sigverify as sv
from sigverify.synthesis import SyntheticWriter

person = SyntheticWriter(seed=4)
verifier = sv.Verifier()
stored = verifier.enroll(person.genuines(5)).to_bytes()

MAX_ATTEMPTS = 3  # Error rates are per attempt, so never allow endless tries.
attempts = {"genuine": person.genuine(5), "same file again": person.genuine(5), "forgery": person.forgery(0)}

for name, sample in list(attempts.items())[:MAX_ATTEMPTS]:
    template = sv.Template.from_bytes(stored)
    result = verifier.verify(template, sample)
    print(f"{name}: {result.decision}, score {result.score:.2f}.", *result.reasons)
    if result.decision == "accept":
        stored = verifier.update(template, sample).template.to_bytes()
