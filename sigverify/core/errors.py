"""Every error that the library raises on purpose. Messages never hold biometric data."""

import re
from collections.abc import Iterable
from typing import Any

# How Pillow, OpenCV, onnxruntime and C++ report that memory ran out.
_NO_MEMORY = re.compile(r"out of memory|decoder error -9|insufficient memory|failed to allocate|bad.alloc", re.I)


def is_out_of_memory(error: BaseException) -> bool:
    """Code that catches all of a library's errors must check this, or it would report valid input as damaged."""
    return isinstance(error, MemoryError) or _NO_MEMORY.search(str(error)) is not None


def raise_if_out_of_memory(error: BaseException) -> None:
    if is_out_of_memory(error):
        raise MemoryError from error


class SigverifyError(Exception):
    """Base class. `code` is stable and for programs; the message is for people."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code
        self.message = message

    def __reduce__(self) -> tuple[Any, ...]:
        # Lets an error cross a process pool.
        return type(self), (self.code, self.message), self.__dict__


class FormatError(SigverifyError):
    """The input cannot be read as a sample."""


class QualityError(SigverifyError):
    """The sample is readable but unusable, such as a dot or a line. This is not a mismatch."""


class EnrollmentError(SigverifyError):
    """The samples cannot form a template. `samples` holds the positions, from 0, of those at fault.

    If a card is refused, `boxes` says where its signatures are.
    """

    def __init__(
        self, code: str, message: str, samples: Iterable[int] = (), boxes: Iterable[tuple[int, int, int, int]] = ()
    ) -> None:
        super().__init__(code, message)
        self.samples, self.boxes = tuple(samples), tuple(boxes)


class UnusableSampleError(EnrollmentError, QualityError):
    """A sample given for enrolment is unusable. Either parent class catches it."""


class TemplateError(SigverifyError):
    """The template is damaged, sealed with another key, or from a later release."""


class ModelError(SigverifyError):
    """The model bundle is missing or damaged, or cannot do what was asked."""


class PolicyError(ModelError):
    """The policy is malformed, or asks for a rate that the bundle's data cannot support."""


class GalleryError(SigverifyError):
    """The gallery is empty or damaged, or an id is repeated or unknown. Nothing was changed."""


class DuplicateWarning(UserWarning):
    """Someone who was added to a gallery seems to be in it already, under another id."""


class SeriesError(SigverifyError, ValueError):
    """The arrays given to a DTW function are empty, not finite, or of the wrong shape."""


class CaptureError(SigverifyError):
    """No tablet can be read, or it gave too few signatures."""


class EvaluationError(SigverifyError):
    """A corpus cannot be loaded, or holds too little for what was asked."""


class TrainingError(SigverifyError):
    """Training cannot start or go on. Checkpoints and existing bundles are left as they were."""
