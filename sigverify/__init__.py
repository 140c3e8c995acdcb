"""Tell whether a signature was made by the claimed person."""

import importlib
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

from sigverify.core.device import Device, DeviceKind
from sigverify.core.errors import (
    EnrollmentError,
    FormatError,
    ModelError,
    PolicyError,
    QualityError,
    SigverifyError,
    TemplateError,
)
from sigverify.core.matcher import Comparison, Matcher
from sigverify.core.policy import Policy
from sigverify.core.reference import Reference
from sigverify.core.result import Condition, Decision, Reason, Result, Thresholds
from sigverify.core.scan import Box, Scan
from sigverify.core.template import Template
from sigverify.core.trajectory import Trajectory
from sigverify.core.update import Update
from sigverify.formats import dumps, encode, loads, read, read_all, write

if TYPE_CHECKING:
    from sigverify.locating import Located as Located
    from sigverify.locating import locate as locate
    from sigverify.verifier import Verifier

__version__ = version("sigverify")

__all__ = [
    "Box",
    "Comparison",
    "Condition",
    "Decision",
    "Device",
    "DeviceKind",
    "EnrollmentError",
    "FormatError",
    "Matcher",
    "ModelError",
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
    "dumps",
    "encode",
    "loads",
    "read",
    "read_all",
    "write",
]


def __getattr__(name: str) -> Any:
    # Only verifying needs numba, which is slow to import.
    if name == "Verifier":
        return importlib.import_module("sigverify.verifier").Verifier
    if name in ("Located", "locate"):  # These need an extra, so `import *` leaves them out.
        return getattr(importlib.import_module("sigverify.locating"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
