"""Pen signatures: preprocessing, matchers, guards and explanations."""
