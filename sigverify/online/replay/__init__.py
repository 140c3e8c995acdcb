"""Telling a copy of a known signature from a fresh one, even after an edit."""

from sigverify.online.replay.detector import is_copy
from sigverify.online.replay.sketches import sketch_of

__all__ = ["is_copy", "sketch_of"]
