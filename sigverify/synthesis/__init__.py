"""Synthetic signatures and handwriting, for demos, examples and tests. They are no measure of accuracy on real ones."""

from sigverify.synthesis.handwriting import SyntheticHand
from sigverify.synthesis.writers import SyntheticWriter

__all__ = ["SyntheticHand", "SyntheticWriter"]
