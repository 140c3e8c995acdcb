"""What can be enrolled and verified."""

from sigverify.core.scan import Scan
from sigverify.core.trajectory import Trajectory

Sample = Trajectory | Scan
