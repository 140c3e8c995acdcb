"""What offering a sample to a template gives."""

from dataclasses import dataclass
from typing import NoReturn

from sigverify.core.result import Reason, refuse_truth_value
from sigverify.core.template import Template


@dataclass(frozen=True)
class Update:
    admitted: bool
    """Whether the sample became a reference."""
    template: Template
    """Store this whether or not the sample was admitted: it also remembers the sample against replay."""
    reasons: tuple[Reason, ...]
    reference_id: str | None = None
    """Of the admitted sample. `template.without(reference_id)` undoes the admission."""
    retired_id: str | None = None
    """Of an earlier admission that made room in a full template."""

    def __bool__(self) -> NoReturn:
        refuse_truth_value(self, "update.admitted")
