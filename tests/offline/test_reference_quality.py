import pytest

import sigverify as sv
from tests.support import fails


@pytest.mark.parametrize("pattern", ["H-S-{}-G-{:02}.tif", "B-S-{}-G-{:02}.tif", "original_{}_{}.jpg"])
@pytest.mark.parametrize("writer", [2, 5])
def test_enrolment_names_a_strangers_signature_in_the_same_script(verifier, real_scan, pattern, writer):
    own = [sv.read(real_scan(pattern.format(writer, attempt))) for attempt in range(1, 6)]
    assert len(verifier.enroll(own).references) == 5
    with fails(sv.EnrollmentError, "inconsistent") as caught:
        verifier.enroll([*own[:4], sv.read(real_scan(pattern.format(writer + 1, 1)))])
    assert caught.value.samples == (4,)
