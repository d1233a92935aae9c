"""SHA-256 without hashlib, which loads OpenSSL and would cost a hook a tenth of its time."""

import sys

from afterword.base.lean_typing import TYPE_CHECKING

if TYPE_CHECKING:
    from hashlib import sha256
else:
    try:
        sha256 = __import__("_sha2" if sys.version_info >= (3, 12) else "_sha256").sha256
    except ImportError:
        from hashlib import sha256


def digest(*parts: str) -> str:
    """The hex digest of some strings, which are kept apart so that ("ab", "c") differs from ("a", "bc")."""
    return digest_bytes("\0".join(parts).encode("utf-8", "surrogatepass"))


def digest_bytes(data: bytes) -> str:
    return sha256(data).hexdigest()


def hashed_session(harness: str, session_id: str) -> str:
    """The only form in which a harness's session id is stored or sent."""
    return digest("session", harness, session_id)[:32]
