"""Passwords, hashed with Argon2."""

import threading
import unicodedata

from pwdlib import PasswordHash

from halfweave.core.errors import InputError

SHORTEST, LONGEST = 10, 1000

_hasher = PasswordHash.recommended()
_hashing = threading.Lock()  # each takes 64 MiB and every core


def _normalized(password: str) -> bytes:
    # Keyboards differ in how they compose an accent.
    return unicodedata.normalize("NFKC", password).encode(errors="replace")


def hashed(password: str) -> str:
    if not SHORTEST <= len(password) <= LONGEST:
        raise InputError(f"a password has {SHORTEST} to {LONGEST} characters", "password")
    with _hashing:
        return _hasher.hash(_normalized(password))


def matches(password: str, hash_: str | None) -> bool:
    with _hashing:
        if hash_ is None:
            _hasher.hash(_normalized(password))  # so that the time does not tell which accounts exist
            return False
        return _hasher.verify(_normalized(password), hash_)
