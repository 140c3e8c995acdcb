"""The outside of a stored template: its mark, format version, optional seal and checksum.

    mark (8) | version (u16 LE) | sealed (u8) | payload | SHA-256 of all before it (32)

A sealed payload is a salt (32), then AES-256-GCM under a key and nonce drawn from the caller's key and the
salt by HKDF-SHA256. The header and the context are its associated data.
"""

import hashlib
import os
import struct

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from sigverify.core.errors import TemplateError
from sigverify.core.limits import MAX_TEMPLATE_BYTES

MARK = b"\x89SIGVTPL"
FORMAT_VERSION = 1
MIN_KEY_BYTES = 16

_HEADER = struct.Struct("<8sHB")
_CHECKSUM_BYTES = 32
_SALT_BYTES = 32


def _check_key(key: bytes | None, context: str | bytes | None) -> None:
    if key is None and context is not None:
        raise TemplateError("context_without_key", "A context binds nothing without a key. Give both.")
    if key is not None and (not isinstance(key, bytes | bytearray) or len(key) < MIN_KEY_BYTES):
        raise TemplateError("bad_key", f"The key must be {MIN_KEY_BYTES} or more random bytes, such as os.urandom(32).")
    if not isinstance(context, str | bytes | None):
        raise TemplateError("bad_context", "The context must be text or bytes.")


def _cipher(key: bytes, salt: bytes) -> tuple[AESGCM, bytes]:
    derived = HKDF(SHA256(), 44, salt, b"sigverify template").derive(bytes(key))
    return AESGCM(derived[:32]), derived[32:]


def _associated(header: bytes, context: str | bytes | None) -> bytes:
    return header + (context.encode(errors="surrogatepass") if isinstance(context, str) else context or b"")


def wrap(payload: bytes, key: bytes | None, context: str | bytes | None) -> bytes:
    _check_key(key, context)
    header = _HEADER.pack(MARK, FORMAT_VERSION, key is not None)
    if key is not None:
        salt = os.urandom(_SALT_BYTES)
        cipher, nonce = _cipher(key, salt)
        payload = salt + cipher.encrypt(nonce, payload, _associated(header, context))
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
    if version != FORMAT_VERSION:
        raise TemplateError(
            "newer_version", f"The template has format version {version}. Upgrade sigverify to open it."
        )
    if key is None:
        if sealed:
            raise TemplateError("key_needed", "The template is sealed. Give its key.")
        return payload
    if not sealed:
        raise TemplateError("not_sealed", "A key was given, but the template is not sealed. It may have been swapped.")
    cipher, nonce = _cipher(key, payload[:_SALT_BYTES])
    try:
        return cipher.decrypt(nonce, payload[_SALT_BYTES:], _associated(header, context))
    except InvalidTag:
        raise TemplateError(
            "wrong_key", "The template does not open: the key or the context is wrong, or it was tampered with."
        ) from None
