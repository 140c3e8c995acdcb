"""Measuring how well writers of free handwriting are identified."""
