"""The envelope of a stored template: its mark, format version, optional seal and checksum.

    mark (8) | version (u16 LE) | sealed (u8) | payload | SHA-256 of all before it (32)

The seal covers the header and the context too. Its module is imported only when needed, to save memory.
"""

import hashlib
import struct

from sigverify.core.errors import TemplateError
from sigverify.core.limits import MAX_TEMPLATE_BYTES

MARK = b"\x89SIGVTPL"
FORMAT_VERSIONS = (1, 2, 3, 4)
MIN_KEY_BYTES = 16

_HEADER = struct.Struct("<8sHB")
_CHECKSUM_BYTES = 32


def _check_key(key: bytes | None, context: str | bytes | None) -> None:
    if key is None and context is not None:
        raise TemplateError("context_without_key", "A context binds nothing without a key. Give both.")
    if key is not None and (not isinstance(key, bytes | bytearray) or len(key) < MIN_KEY_BYTES):
        raise TemplateError("bad_key", f"The key must be {MIN_KEY_BYTES} or more random bytes, such as os.urandom(32).")
    if not isinstance(context, str | bytes | None):
        raise TemplateError("bad_context", "The context must be text or bytes.")


def _associated(header: bytes, context: str | bytes | None) -> bytes:
    return header + (context.encode(errors="surrogatepass") if isinstance(context, str) else context or b"")


def wrap(payload: bytes, version: int, key: bytes | None, context: str | bytes | None) -> bytes:
    _check_key(key, context)
    header = _HEADER.pack(MARK, version, key is not None)
    if key is not None:
        from sigverify.core.sealing import seal

        payload = seal(payload, key, _associated(header, context))
    return header + payload + hashlib.sha256(header + payload).digest()


def unwrap(blob: bytes | bytearray | memoryview, key: bytes | None, context: str | bytes | None) -> bytes:
    _check_key(key, context)
    if not isinstance(blob, bytes | bytearray | memoryview) or blob[: len(MARK)] != MARK:
        raise TemplateError("not_a_template", "This is not a sigverify template.")
    if len(blob) > MAX_TEMPLATE_BYTES:
        raise TemplateError("too_large", f"The template is over {MAX_TEMPLATE_BYTES // 10**6} MB.")
    body, checksum = bytes(blob[:-_CHECKSUM_BYTES]), blob[-_CHECKSUM_BYTES:]
    if len(body) < _HEADER.size or hashlib.sha256(body).digest() != checksum:
        raise TemplateError("damaged", "The template is damaged or cut off: its checksum does not match.")
    header, payload = body[: _HEADER.size], body[_HEADER.size :]
    _, version, sealed = _HEADER.unpack(header)
    if version not in FORMAT_VERSIONS:
        raise TemplateError(
            "newer_version", f"The template has format version {version}. Upgrade sigverify to open it."
        )
    if key is None:
        if sealed:
            raise TemplateError("key_needed", "The template is sealed. Give its key.")
        return payload
    if not sealed:
        raise TemplateError("not_sealed", "A key was given, but the template is not sealed. It may have been swapped.")
    from sigverify.core.sealing import unseal

    return unseal(payload, key, _associated(header, context))
