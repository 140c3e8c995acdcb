"""Explanations as pictures."""

from sigverify.render.comparison import draw_comparison

__all__ = ["draw_comparison"]
