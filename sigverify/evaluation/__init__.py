"""Measuring error rates on corpora. It needs the `eval` extra."""
