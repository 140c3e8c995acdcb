"""Rebuilds the shipped weights: python -m sigverify.training.locator FILE."""

import collections
import sys
from pathlib import Path

from sigverify.training.locator.learning import train_locator
from sigverify.training.scheduling import together

collections.deque(together([train_locator(Path(sys.argv[1]))]), maxlen=0)
