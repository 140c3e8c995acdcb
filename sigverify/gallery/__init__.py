"""Finding who, among many, made a sample."""

from sigverify.gallery.candidates import Candidate
from sigverify.gallery.gallery import Gallery

__all__ = ["Candidate", "Gallery"]
