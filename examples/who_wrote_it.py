"""Find who wrote five words, among some synthetic people."""

import sigverify as sv
from sigverify.synthesis import SyntheticHand

verifier = sv.Verifier("handwriting")
gallery = sv.Gallery(verifier)
for seed in range(1, 6):
    gallery.add(f"pupil-{seed}", verifier.enroll(SyntheticHand(seed).words(20)))

# Error rates are per search, so do not search again and again for one piece of writing.
for candidate in gallery.identify(SyntheticHand(3).words(5, first=20), top=3):
    print(candidate.id, candidate.decision, f"{candidate.score:.1f}")
