"""Samples and explanations as pictures."""

from sigverify.render.comparison import draw_comparison
from sigverify.render.ink import draw_ink, ink_as_svg

__all__ = ["draw_comparison", "draw_ink", "ink_as_svg"]
