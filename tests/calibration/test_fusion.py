from dataclasses import replace

import numpy as np
import pytest

from sigverify.calibration.fusion import FusionMethod, fit_fusions
from sigverify.calibration.trials import TrialTable
from tests.calibration.trial_rows import table, trial_rows


def test_a_blended_setting_gets_the_mean_of_its_own_weights_and_the_others():
    """Only the first distance tells pens from their forgeries, and only the second tells fingers."""
    rng = np.random.default_rng(0)
    rows = table(
        *(
            trial_rows(label, lambda: np.zeros(50), range(8), setting=setting)
            for setting in ("pen", "finger")
            for label in ("genuine", "skilled")
        )
    )
    telling = np.stack([rows["setting"] == "pen", rows["setting"] == "finger"], axis=1)
    distances = rng.normal(size=telling.shape) + 2 * telling * (rows[["label"]] == "skilled").to_numpy()
    trials = TrialTable(rows, distances.astype(np.float32), ("first", "second"))
    method = FusionMethod(shares={"genuine": 1, "skilled": 1}, penalty=0.01)
    apart, blended = (fit_fusions(trials, how) for how in (method, replace(method, blended_with={"finger": "pen"})))
    pen, finger = ("pen", "time", 5), ("finger", "time", 5)
    assert apart[finger].weights[0] < 0.1 < 0.25 < blended[finger].weights[0]
    assert blended[finger].weights == pytest.approx(np.add(apart[pen].weights, apart[finger].weights) / 2, abs=1e-5)
    assert blended[pen] == apart[pen]
