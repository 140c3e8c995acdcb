"""What the pen networks read. Stored networks were trained on exactly this."""

import numpy as np

from sigverify.core.arrays import Floats32
from sigverify.core.network import Network
from sigverify.dtw.compiling import kernel
from sigverify.dtw.lanes import LANES
from sigverify.online.preprocessing import Motion
from sigverify.online.resampling import CONTACT, PRESSURE, X, Y
from sigverify.online.time_functions import time_functions

INPUTS = 2 * LANES + 2


@kernel
def network_inputs(frames: Floats32) -> Floats32:
    """For each frame: the time functions, their changes, and the speed and pressure that standardising hides.

    All but contact are 0 between strokes, where nothing was recorded.
    """
    channels, n = time_functions(frames, 0.0), len(frames)
    out = np.empty((n, INPUTS), np.float32)
    for i in range(n):
        ink, before, after = min(max(frames[i, CONTACT], 0.0), 1.0), max(i - 1, 0), min(i + 1, n - 1)
        for c in range(LANES):
            out[i, c] = ink * channels[i, c]
            out[i, LANES + c] = ink * 1.5 * (channels[after, c] - channels[before, c])
        step = np.sqrt((frames[after, X] - frames[before, X]) ** 2 + (frames[after, Y] - frames[before, Y]) ** 2) / 2
        out[i, LANES - 1] = 2 * ink - 1
        out[i, -2], out[i, -1] = ink * np.log(50 * step + 0.1), 2 * frames[i, PRESSURE]
    return out


def encoded(motion: Motion, network: Network, shape: tuple[int, ...]) -> Floats32:
    """The network's output. Each signature is encoded once, however often it is compared."""
    outputs: Floats32 | None = motion.workspace.get(network.digest)
    if outputs is None:
        if "network_inputs" not in motion.workspace:
            motion.workspace["network_inputs"] = network_inputs(motion.frames)
        outputs = motion.workspace[network.digest] = network(motion.workspace["network_inputs"], shape)
    return outputs
