"""Input that is known but is not read, with what to give instead."""

from collections.abc import Callable
from typing import NamedTuple

from sigverify.core.errors import FormatError
from sigverify.formats.parsing.documents import first_of
from sigverify.formats.parsing.markup import root_name
from sigverify.formats.parsing.source import Source

_ONENOTE = bytes.fromhex("e4525c7b8cd8a74d")
_HEIF = (b"ftypheic", b"ftypheix", b"ftypmif1", b"ftypavif")
_TO_ISO = "Export ISO 19794-7:2007, in the full binary format and without encryption."


class _Known(NamedTuple):
    matches: Callable[[Source], bool]
    code: str
    message: str


def _starts(*marks: bytes) -> Callable[[Source], bool]:
    return lambda source: source.binary.startswith(marks)


def _is_picture_text(source: Source) -> bool:
    media_type = first_of(source.json) or source.text[:40].lstrip(' "').removeprefix("data:")
    return root_name(source.text) == "svg" or str(media_type).startswith("image/")


def _is_fss(source: Source) -> bool:
    return source.binary.startswith(b"FS") and not source.binary[:64].isascii()


def _is_isf(source: Source) -> bool:
    """Version 0, then the size of the rest as a varint."""
    data, size = source.binary, 0
    for group, byte in enumerate(data[1:5]):
        size |= (byte & 0x7F) << 7 * group
        if byte < 0x80:
            return data[0] == 0 and size > 8 and size == len(data) - group - 2
    return source.word.startswith("base64:A")


def _is_later_iso(source: Source) -> bool:
    return any(mark in source.binary[:256] for mark in (b"SDI\x00020\0", b"SDI\x00030\0", b"SCD\0"))


def _is_sealed_stepover(source: Source) -> bool:
    text = source.text.lower()
    return "notary" in text and "biodata" in text.replace("_", "")


def _is_libinput(source: Source) -> bool:
    return "ndevices:" in source.text[:4096]


_PICTURE = "This is a picture of a kind that is not read. Give the pen recording, or a PNG."
_BY_SIGNATURE = (
    _Known(
        lambda source: source.binary[4:12] in _HEIF, "image", "This is a HEIC or AVIF photo. Save it as JPEG or PNG."
    ),
    _Known(_is_fss, "closed_format", f"This is Wacom's Forensic Signature Stream, a closed format. {_TO_ISO}"),
    _Known(
        _starts(b"wrd\xf0"),
        "closed_format",
        "This is a PencilKit PKDrawing, a closed format. Export its strokes as the pencilkit JSON.",
    ),
    _Known(_starts(_ONENOTE), "closed_format", "This is a OneNote section. Export its ink as InkML."),
    _Known(
        _starts(b"\xd0\xcf\x11\xe0"),
        "closed_format",
        "This is an old or encrypted Office file. Save it as .pptx, .docx or .xlsx, without a password.",
    ),
    _Known(
        _is_later_iso,
        "unsupported_version",
        f"This is a compressed ISO 19794-7 record, or one of 2014 or later. {_TO_ISO}",
    ),
)
_BY_RESEMBLANCE = (
    _Known(_is_picture_text, "image", _PICTURE),
    _Known(
        _is_isf,
        "closed_format",
        "This is Microsoft's Ink Serialized Format. Export its InkPoints as the windows_ink JSON.",
    ),
    _Known(
        lambda source: root_name(source.text) == "signaturesigntimeseries",
        "unsupported_version",
        f"This is ISO 19794-7 in XML. {_TO_ISO}",
    ),
    _Known(
        _is_sealed_stepover,
        "encrypted",
        "This looks like StepOver's encrypted biodata. Decrypt it with the notary's private key, and give the "
        "string that results.",
    ),
    _Known(_is_libinput, "unsupported_version", "This is from libinput record. Record with evemu-record instead."),
    _Known(_starts(b"PK\3\4", b"\x1f\x8b"), "unknown_format", "This is an archive. Unpack it, and give a file in it."),
)


def _refuse(source: Source, candidates: tuple[_Known, ...]) -> None:
    for known in candidates:
        if known.matches(source):
            raise FormatError(known.code, known.message)


def refuse_by_signature(source: Source) -> None:
    """The signs that are sure enough to go before any reader's."""
    _refuse(source, _BY_SIGNATURE)


def refuse_by_resemblance(source: Source) -> None:
    """For input that no reader has claimed."""
    _refuse(source, _BY_RESEMBLANCE)
