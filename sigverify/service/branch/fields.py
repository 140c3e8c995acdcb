"""The kinds of value that requests hold."""

import itertools
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, StringConstraints
from pydantic_core import PydanticSerializationError, to_json

from sigverify import locating
from sigverify.core.device import DeviceKind
from sigverify.core.errors import FormatError
from sigverify.core.limits import MAX_PAGES
from sigverify.core.policy import Policy
from sigverify.core.scan import Box, Scan
from sigverify.core.trajectory import Trajectory
from sigverify.formats import load_each, loads

_ONE_LINE = r"^[^\x00-\x1f\x7f]*$"
Reference = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9._@:-]{0,63}$")]
Id = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{32}$")]
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200, pattern=_ONE_LINE)]
OptionalName = Annotated[str, StringConstraints(strip_whitespace=True, max_length=200, pattern=_ONE_LINE)]
Note = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=2000, pattern=r"^[^\x00]*$")]
DocumentHash = Annotated[str, StringConstraints(pattern=r"^[0-9A-Fa-f]{32,128}$")]
Sample = Annotated[
    str | list[Any] | dict[str, Any], Field(description="Any format that sv.loads reads. Send binary data as base64.")
]
_Pixel = Annotated[int, Field(ge=0, le=10**6)]
MAX_POINTS = 50_000


class Request(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Rates(Request):
    false_accept_rate: float = Field(default=Policy().false_accept_rate, gt=0, lt=1)
    false_reject_rate: float = Field(default=Policy().false_reject_rate, gt=0, lt=1)
    accept_conditions: list[Literal["untimed", "weaker_kind", "pen_against_scan", "image"]] = Field(default=[])

    @property
    def policy(self) -> Policy:
        """The library accepts images as they are. Holding them back is the service's own rule."""
        return Policy(**dict(self) | {"accept_conditions": set(self.accept_conditions) - {"image"}})


class WithSamples(Request):
    device: DeviceKind | None = Field(default=None, description="What was written with, whatever the sample says.")
    format: Reference | None = Field(default=None, description="The format, whatever the content suggests.")
    page: Annotated[int, Field(ge=1, le=MAX_PAGES)] | None = Field(default=None, description="Of a document.")
    box: tuple[_Pixel, _Pixel, _Pixel, _Pixel] | None = Field(default=None, description="x, y, width and height.")

    def opened(self, sample: Sample) -> Trajectory | Scan:
        """On a page with no `box`, the signature is looked for."""
        found = read_sample(sample, self.format, self.device, self.page)
        if not isinstance(found, Scan):
            return found
        if self.box is not None:
            return locating.within(found, Box(*self.box))
        return locating.only_signature([(self.page or 1, found)]).crop if locating.is_a_page(found) else found


def read_sample(
    sample: Sample, format: str | None = None, device: DeviceKind | None = None, page: int | None = None
) -> Trajectory | Scan:
    try:  # Ten times as fast as the json module, which `loads` would use.
        text = sample if isinstance(sample, str) else to_json(sample).decode()
    except PydanticSerializationError:
        raise FormatError("bad_json", "The sample is nested too deeply, or holds broken text.") from None
    if page is None:
        found = loads(text, format, device=device)
    elif isinstance(chosen := next(itertools.islice(load_each(text, format), page - 1, None), None), Scan):
        found = chosen
    else:
        raise FormatError("no_page", f"The sample has no page {page}.")
    if isinstance(found, Trajectory) and len(found) > MAX_POINTS:
        raise FormatError("too_many_points", f"The service takes up to {MAX_POINTS:,} points in a signature.")
    return found
