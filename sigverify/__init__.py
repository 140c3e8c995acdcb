"""Tell whether a signature or a piece of handwriting was made by the claimed person."""

import importlib
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

from sigverify.core.device import Device, DeviceKind
from sigverify.core.errors import (
    DuplicateWarning,
    EnrollmentError,
    FormatError,
    GalleryError,
    ModelError,
    PolicyError,
    QualityError,
    SigverifyError,
    TemplateError,
)
from sigverify.core.located import Located
from sigverify.core.matcher import Comparison, Matcher
from sigverify.core.policy import Policy
from sigverify.core.reference import Reference
from sigverify.core.result import Condition, Decision, NextStep, Reason, Result, Thresholds
from sigverify.core.scan import Box, Scan
from sigverify.core.template import Template
from sigverify.core.trajectory import Trajectory
from sigverify.core.update import Update
from sigverify.formats import dumps, encode, loads, read, read_all, write

if TYPE_CHECKING:
    from sigverify.documents.locating import locate as locate
    from sigverify.gallery import Candidate, Gallery
    from sigverify.handwriting.slant import correct_slant, estimate_slant
    from sigverify.verifier import Verifier

__version__ = version("sigverify")

__all__ = [
    "Box",
    "Candidate",
    "Comparison",
    "Condition",
    "Decision",
    "Device",
    "DeviceKind",
    "DuplicateWarning",
    "EnrollmentError",
    "FormatError",
    "Gallery",
    "GalleryError",
    "Located",
    "Matcher",
    "ModelError",
    "NextStep",
    "Policy",
    "PolicyError",
    "QualityError",
    "Reason",
    "Reference",
    "Result",
    "Scan",
    "SigverifyError",
    "Template",
    "TemplateError",
    "Thresholds",
    "Trajectory",
    "Update",
    "Verifier",
    "correct_slant",
    "dumps",
    "encode",
    "estimate_slant",
    "loads",
    "read",
    "read_all",
    "write",
]


# Imported on first use, since numba and onnxruntime are slow to import. `import *` leaves out what needs an extra.
_HOMES = {
    "Candidate": "gallery",
    "Gallery": "gallery",
    "Verifier": "verifier",
    "correct_slant": "handwriting.slant",
    "estimate_slant": "handwriting.slant",
    "locate": "documents.locating",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"sigverify.{_HOMES[name]}"), name)
