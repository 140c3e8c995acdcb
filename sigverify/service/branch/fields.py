"""The kinds of value that requests hold."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, StringConstraints
from pydantic_core import PydanticSerializationError, to_json

from sigverify.core.device import DeviceKind
from sigverify.core.errors import FormatError
from sigverify.core.trajectory import Trajectory
from sigverify.formats import loads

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
MAX_POINTS = 50_000


class Request(BaseModel):
    model_config = ConfigDict(extra="forbid")


class WithSamples(Request):
    device: DeviceKind | None = Field(default=None, description="What was written with, whatever the sample says.")
    format: Reference | None = Field(default=None, description="The format, whatever the content suggests.")

    def opened(self, sample: Sample) -> Trajectory:
        try:  # Ten times as fast as the json module, which `loads` would use.
            text = sample if isinstance(sample, str) else to_json(sample).decode()
        except PydanticSerializationError:
            raise FormatError("bad_json", "The sample is nested too deeply, or holds broken text.") from None
        found = loads(text, self.format, device=self.device)
        if len(found) > MAX_POINTS:
            raise FormatError("too_many_points", f"The service takes up to {MAX_POINTS:,} points in a signature.")
        return found
