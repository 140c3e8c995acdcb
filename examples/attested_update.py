"""A customer signs differently than at enrolment, shows a passport, and the template learns from it.

The signatures are synthetic. The customer gets one visit.
"""

import sigverify as sv
from sigverify.synthesis import SyntheticWriter
from sigverify.synthesis.effects import duration_of, retimed

customer = SyntheticWriter(seed=4)
verifier = sv.Verifier()
template = verifier.enroll(customer.genuines(5))


def with_a_sore_wrist(usual):
    return retimed(usual, 2.5 * duration_of(usual))


signatures = [with_a_sore_wrist(customer.genuine(5))]
result = verifier.verify(template, signatures)
if result.next_step == "sign_again":
    signatures.append(with_a_sore_wrist(customer.genuine(6)))
    result = verifier.verify(template, signatures)
print(f"{result.decision}:", *result.reasons)

attested_by = None if result.decision == "accept" else "teller 7, on seeing a passport"
change = verifier.update(template, signatures, attested_by=attested_by)
print("admitted:", change.admitted)

# If the passport turns out to be false, the admission can be taken back.
if change.admitted:
    restored = change.template.without(change.reference_id)
    print("after undoing:", len(restored.references), "references")
