"""Authenticated encryption: a random salt (32), then AES-256-GCM.

HKDF-SHA256 draws the cipher's key and nonce from the caller's key and the salt, so no pair is used twice.
"""

import os

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from sigverify.core.errors import TemplateError

_SALT_BYTES = 32


def _cipher(key: bytes, salt: bytes) -> tuple[AESGCM, bytes]:
    derived = HKDF(SHA256(), 44, salt, b"sigverify template").derive(bytes(key))
    return AESGCM(derived[:32]), derived[32:]


def seal(plain: bytes, key: bytes, associated: bytes) -> bytes:
    salt = os.urandom(_SALT_BYTES)
    cipher, nonce = _cipher(key, salt)
    return salt + cipher.encrypt(nonce, plain, associated)


def unseal(sealed: bytes, key: bytes, associated: bytes) -> bytes:
    cipher, nonce = _cipher(key, sealed[:_SALT_BYTES])
    try:
        return cipher.decrypt(nonce, sealed[_SALT_BYTES:], associated)
    except InvalidTag:
        raise TemplateError(
            "wrong_key", "The template does not open: the key or the context is wrong, or it was tampered with."
        ) from None
