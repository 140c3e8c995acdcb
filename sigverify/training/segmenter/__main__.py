"""Rebuilds the shipped weights: python -m sigverify.training.segmenter FILE [FOLDER_OF_FONTS ...]."""

import collections
import sys
from pathlib import Path

from sigverify.training.scheduling import together
from sigverify.training.segmenter.task import segmenter_task
from sigverify.training.trainer import train

target, *font_folders = map(Path, sys.argv[1:])
collections.deque(together([train(segmenter_task(font_folders), target)]), maxlen=0)
