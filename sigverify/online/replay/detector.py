"""The replay check for recordings: first by their outlines, then by what an edit leaves of their movement."""

from collections.abc import Iterable

import numpy as np

from sigverify.core.reference import SKETCH_BYTES, distinct_sketches, joined_sketches
from sigverify.online.preprocessing import Motion
from sigverify.online.replay.edits import evidence_of_edits
from sigverify.online.replay.outlines import copies_an_outline


def is_copy(motion: Motion, sketches: Iterable[bytes]) -> bool:
    known = distinct_sketches(sketches, of_scans=False)
    if copies_an_outline(motion.outline, motion.noise, np.frombuffer(joined_sketches(known, of_scans=False), "<i2")):
        return True
    with_steps = [sketch for sketch in known if len(sketch) > SKETCH_BYTES]
    return bool(with_steps and motion.channels) and max(evidence_of_edits(motion, with_steps)) > 1
