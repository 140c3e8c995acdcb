"""Enrolling, verifying and updating."""

from sigverify.verifier.verifier import Verifier

__all__ = ["Verifier"]
