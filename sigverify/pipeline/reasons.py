"""The fixed reasons for a decision or an update."""

from collections.abc import Sequence

from sigverify.core.result import Condition, Reason

REPLAY = Reason("replay", "This is a copy of a sample that was already used.")
POSSIBLE_COPY = Reason("possible_copy", "It follows a known sample so closely that a person should compare the two.")
MATCH = Reason("match", "It matches what was enrolled.")
UNCERTAIN = Reason("uncertain", "It is not close enough to accept, nor far enough to reject.")
NOT_REJECTED = Reason("uncertain", "It is not far enough to reject, and this comparison cannot accept.")
MISMATCH = Reason("mismatch", "It does not match what was enrolled.")

NOT_CALIBRATED = Reason("not_calibrated", "No error rates are known for this comparison, so it gets review at best.")
WEAKER_KIND = Reason("weaker_kind", "This person also enrolled on a better device, which would give a surer answer.")
SECONDARY_KIND = Reason("secondary_kind", "This person enrolled mainly in another way, so accepting takes more.")
WEAK_TEMPLATE = Reason(
    "weak_template", "The enrolled signatures are unsteady, simple or brief, so accepting takes more."
)
SIMULATED = Reason("calibration_simulated", "The threshold rests on simulated forgeries, or on another device's.")
TURNED = {
    quarters: Reason("turned", f"It was turned {how} to fit what was enrolled.")
    for quarters, how in {1: "a quarter clockwise", 2: "upside down", 3: "a quarter anticlockwise"}.items()
}
OF_CONDITION = {
    Condition.DEVICE_UNKNOWN: Reason("device_unknown", "The device is not known, so the strictest threshold applies."),
    Condition.DEVICE_MISMATCH: Reason("device_mismatch", "It was made with another kind of device than at enrolment."),
    Condition.UNTIMED: Reason("no_timing", "Timing is missing, so only the shape was compared."),
    Condition.SCAN: Reason("image_only", "Only images were compared, and an image cannot show who put it there."),
    Condition.PEN_AGAINST_SCAN: Reason("pen_against_scan", "A recording was drawn and compared with an image."),
}

ADMITTED = Reason("admitted", "The sample is now a reference.")
NOT_ACCEPTED = Reason("not_accepted", "The sample is neither accepted nor attested, so nothing changed.")
FAR_FROM_ORIGINALS = Reason("far_from_originals", "It is not close enough to what was enrolled or attested.")
OTHER_DEVICE = Reason("other_device", "It comes from another kind of device, or lacks a channel.")
INCONSISTENT = Reason("inconsistent", "It does not look like what was enrolled.")
FULL = Reason("template_full", "The template is full, and no reference may make room.")


def numbered(positions: Sequence[int]) -> str:
    """Names samples for a message, counting from 1."""
    *rest, last = (str(position + 1) for position in positions)
    return f"Samples {', '.join(rest)} and {last}" if rest else f"Sample {last}"
