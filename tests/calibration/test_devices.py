import pytest

from sigverify.calibration.devices import with_other_devices
from sigverify.pipeline.schema import Calibration


def fitted(setting, accept, reject, **fields):
    supported = {"loosens_from": min(accept), "tightens_from": 0.02}
    curves = {"accept": sorted(accept.items()), "reject": [(0.02, reject)]}
    return Calibration(setting=setting, channels=("time",), amount=5, **supported, **curves, **fields)


PEN = fitted("pen", {0.001: 1.5, 0.01: 1.0}, -1.0)


def by_setting(*calibrations):
    return {calibration.setting: calibration for calibration in with_other_devices(calibrations)}


def test_with_real_finger_forgeries():
    finger, as_pen = fitted("finger", {0.01: 0.8}, -1.5), fitted("finger_as_pen", {0.01: 3.4}, -3.0, slope=2, offset=1)
    settings = by_setting(PEN, finger, as_pen)
    assert {name for name, calibration in settings.items() if calibration.simulated} == {"mouse"}
    assert settings["finger"].accept == settings["mouse"].accept == [(0.001, 1.8), (0.01, 0.8)]
    # Under the pen's weights, fingers need (3.4 - 1) / 2 to accept, and (-3 - 1) / 2 to reject.
    unknown = settings["device_unknown"]
    assert (dict(unknown.accept)[0.01], dict(unknown.reject)[0.02]) == pytest.approx((1.2, -2))
    assert settings["device_mismatch"].only_if_named
    assert "finger_as_pen" not in settings


def test_with_simulated_ones_a_finger_needs_more_than_a_pen():
    settings = by_setting(PEN, fitted("finger_as_pen", {0.01: 0.5}, -2.0))
    assert {name for name, calibration in settings.items() if calibration.simulated} == {
        "finger",
        "mouse",
        "device_mismatch",
    }
    assert [dict(settings[name].accept)[0.01] for name in ("finger", "device_unknown")] == pytest.approx([1.1, 1.1])


def test_with_no_finger_signatures_fingers_are_not_calibrated():
    assert by_setting(PEN).keys() == {"pen", "device_unknown", "device_mismatch"}
