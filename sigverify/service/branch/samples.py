"""The samples in a request, and the limits on decoding them. None of this may run while a lock is held."""

import math
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Annotated, Any, ClassVar

from PIL import Image
from pydantic import Field
from pydantic_core import PydanticSerializationError, to_json

from sigverify.core.device import DeviceKind
from sigverify.core.errors import EnrollmentError, FormatError, QualityError
from sigverify.core.limits import MAX_PAGES, MAX_REFERENCES
from sigverify.core.located import one_of
from sigverify.core.scan import Box, Scan
from sigverify.core.trajectory import Trajectory
from sigverify.documents import locating
from sigverify.formats import Source, load_each
from sigverify.formats.images import Pages, kind_of
from sigverify.formats.reading import Samples, index_of
from sigverify.service.branch.fields import Reference, Request
from sigverify.service.decoders import Decoders

MAX_POINTS = 50_000
MAX_IMAGE_PIXELS = 40_000_000  # A page of A4 at 600 dpi has 35 million.
MAX_REQUEST_PIXELS = 120_000_000
_KEPT_PIXELS = 9_000_000  # A page of A4 at 300 dpi. The matcher uses far fewer.
_SHARE_OF_A_CROP = 0.12
# Up to these sizes, decoding is fast enough to run in the worker itself.
_LIGHT_PIXELS, _LIGHT_CHARACTERS = 2_000_000, 1_000_000

Sample = Annotated[
    str | list[Any] | dict[str, Any], Field(description="Any format that sv.loads reads. Send binary data as base64.")
]
_Pixel = Annotated[int, Field(ge=0, le=10**6)]


def _samples_in(sample: Sample, format: str | None = None, device: DeviceKind | None = None) -> Samples:
    try:  # Ten times as fast as the json module, which `load_each` would use.
        text = sample if isinstance(sample, str) else to_json(sample).decode()
    except PydanticSerializationError:
        raise FormatError("bad_json", "The sample is nested too deeply, or holds broken text.") from None
    return load_each(text, format, device=device)


def _recording_in(samples: Samples) -> Trajectory:
    if isinstance(samples, Pages) or not isinstance(recording := samples[index_of(samples, None)], Trajectory):
        raise FormatError("not_pen_data", "This takes a recording of the pen, not an image.")
    if len(recording) > MAX_POINTS:
        raise FormatError("too_many_points", f"The service takes up to {MAX_POINTS:,} points in a signature.")
    return recording


def recording_of(sample: Sample) -> Trajectory:
    """Read a pen recording. An image is refused without being decoded."""
    return _recording_in(_samples_in(sample))


def _at_working_size(scan: Scan) -> Scan:
    """Shrink a large scan, so that the time to match and store it is bounded."""
    if scan.pixels.size <= _KEPT_PIXELS:
        return scan
    scale = math.sqrt(_KEPT_PIXELS / scan.pixels.size)
    height, width = (max(int(scale * side), 1) for side in scan.pixels.shape)
    smaller = Image.fromarray(scan.colours).resize((width, height), Image.Resampling.BOX)
    return Scan(smaller, scan.dpi and scale * scan.dpi)


class _SampleRequest(Request):
    device: DeviceKind | None = Field(default=None, description="What was written with, whatever the sample says.")
    format: Reference | None = Field(default=None, description="The format, whatever the content suggests.")
    page: Annotated[int, Field(ge=1, le=MAX_PAGES)] | None = Field(default=None, description="Of a document.")
    box: tuple[_Pixel, _Pixel, _Pixel, _Pixel] | None = Field(default=None, description="x, y, width and height.")
    _takes_cards: ClassVar[bool] = False
    _signatures: list[Trajectory | Scan] | None = None

    def _raw_samples(self) -> list[Sample]:
        raise NotImplementedError

    def _errors_at(self, position: int) -> AbstractContextManager[None]:
        """Wraps the handling of one sample, so that an error can name its position."""
        return nullcontext()

    def _pixels_of(self, samples: Samples) -> float:
        if not isinstance(samples, Pages):
            return 0
        if (pixels := samples.pixels_to_decode(index_of(samples, self.page))) > MAX_IMAGE_PIXELS:
            raise FormatError(
                "too_large", f"The image is over {MAX_IMAGE_PIXELS // 10**6} megapixels. Scan at 300 dpi, or crop it."
            )
        return pixels

    def _signature_in(self, samples: Samples) -> Trajectory | Scan:
        """Extract the signature. On a whole page with no `box`, the segmenter finds it."""
        if not isinstance(samples, Pages):
            if self.page is not None:
                raise FormatError("no_page", f"The sample is a recording, so it has no page {self.page}.")
            return _recording_in(samples)
        scan = samples[index_of(samples, self.page)]
        if self.box is not None:
            return locating.in_box(scan, Box(*self.box)).crop
        signatures = locating.likely_on(scan, self.page or 1)
        if len(signatures) > 1 and self._takes_cards and scan.pixels.size <= _KEPT_PIXELS:
            return scan
        located = one_of(signatures)
        # Of a page only the signature is kept. A picture of little else is evidence, and is kept as it came.
        if located.box.width * located.box.height < _SHARE_OF_A_CROP * scan.pixels.size:
            return located.crop
        return _at_working_size(scan)

    def _measured(self) -> tuple[list[Samples], float]:
        """Open the files and count their pixels, before any image is decoded."""
        files, pixels = [], 0.0
        for position, sample in enumerate(self._raw_samples()):
            with self._errors_at(position):
                files.append(_samples_in(sample, self.format, self.device))
                pixels += self._pixels_of(files[-1])
            if pixels > MAX_REQUEST_PIXELS:
                raise FormatError(
                    "too_large",
                    f"The images are over {MAX_REQUEST_PIXELS // 10**6} megapixels together. Send fewer, or crop them.",
                )
        return files, pixels

    def _decoded(self, files: list[Samples] | None = None) -> list[Trajectory | Scan]:
        signatures = []
        for position, samples in enumerate(files or self._measured()[0]):
            with self._errors_at(position):
                signatures.append(self._signature_in(samples))
        return signatures

    def _is_quick_to_measure(self) -> bool:
        """Whether counting pixels is surely fast. It is not for a PDF, which can be slow even to open."""
        texts = [sample for sample in self._raw_samples() if isinstance(sample, str)]
        if sum(map(len, texts)) > _LIGHT_CHARACTERS:
            return False
        return not any(kind_of(Source(text).binary) == "pdf" for text in texts)

    def signatures(self, decoders: Decoders) -> list[Trajectory | Scan]:
        """Decode the samples. The result is cached, since the transaction may start again."""
        if self._signatures is None:
            files, pixels = self._measured() if self._is_quick_to_measure() else (None, math.inf)
            self._signatures = self._decoded(files) if pixels <= _LIGHT_PIXELS else decoders.run(self._decoded)
        return self._signatures


class WithSample(_SampleRequest):
    sample: Sample

    def _raw_samples(self) -> list[Sample]:
        return [self.sample]

    def signature(self, decoders: Decoders) -> Trajectory | Scan:
        return self.signatures(decoders)[0]


class WithSamples(_SampleRequest):
    samples: list[Sample] = Field(min_length=1, max_length=MAX_REFERENCES)
    _takes_cards: ClassVar[bool] = True

    def _raw_samples(self) -> list[Sample]:
        return self.samples

    @contextmanager
    def _errors_at(self, position: int) -> Iterator[None]:
        try:
            yield
        except (FormatError, QualityError) as error:
            raise EnrollmentError(error.code, f"Sample {position + 1}: {error}", [position]) from None
