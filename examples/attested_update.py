"""A customer signs differently than at enrolment, shows a passport, and the template learns from it.

The signatures are synthetic. The customer gets one attempt.
"""

import sigverify as sv
from sigverify.synthesis import SyntheticWriter
from sigverify.synthesis.effects import duration_of, retimed

customer = SyntheticWriter(seed=4)
verifier = sv.Verifier()
template = verifier.enroll(customer.genuines(5))

usual = customer.genuine(5)
with_a_sore_wrist = retimed(usual, 2.5 * duration_of(usual))
result = verifier.verify(template, with_a_sore_wrist)
print(f"{result.decision}:", *result.reasons)

attested_by = None if result.decision == "accept" else "teller 7, on seeing a passport"
change = verifier.update(template, with_a_sore_wrist, attested_by=attested_by)
print("admitted:", change.admitted)

# If the passport turns out to be false, the admission can be taken back.
if change.admitted:
    restored = change.template.without(change.reference_id)
    print("after undoing:", len(restored.references), "references")
