"""What to check in a file: its one signature, wherever that is, or all its handwriting."""

import re
from typing import NamedTuple

from sigverify.core.errors import FormatError
from sigverify.core.located import Located, one_of
from sigverify.core.sample import Sample
from sigverify.core.scan import Box
from sigverify.formats.images import Pages
from sigverify.formats.reading import Samples, all_of, index_of


class Probe(NamedTuple):
    samples: list[Sample]
    """Only handwriting has more than one."""
    place: Located | None = None
    """For a signature on paper."""

    @property
    def sample(self) -> Sample | list[Sample]:
        """As `verify` takes it."""
        return self.samples[0] if len(self.samples) == 1 else self.samples


def box_in(text: str) -> Box:
    """From four whole numbers, with commas, semicolons or spaces between them."""
    numbers = re.split(r"[,;\s]+", text.strip().strip("()[]").strip())
    if len(numbers) != 4 or not all(re.fullmatch(r"-?[0-9]{1,7}", number) for number in numbers):
        raise FormatError("bad_box", "A box is four whole numbers: X,Y,WIDTH,HEIGHT.")
    return Box(*map(int, numbers))


def probe_in(in_file: Samples, kind: str, page: int | None = None, box: Box | None = None) -> Probe:
    """`kind` is the template's."""
    if isinstance(in_file, Pages) and kind == "signature":
        from sigverify.documents.locating import signatures_in

        located = one_of(signatures_in(in_file, page, box))
        return Probe([located.crop], located)
    position = index_of(in_file, page or 1)
    if kind == "signature" and (len(in_file) > 1 or page or box):
        raise FormatError("several_samples", "A recording must hold one sample, and takes no page or box.")
    if box is None:
        return Probe(all_of(in_file) if page is None else [in_file[position]])
    if not isinstance(in_file, Pages) or (page is None and len(in_file) > 1):
        raise FormatError("several_samples", "A box goes with one page of an image.")
    return Probe([in_file[position].crop(box)])
