"""Tidy text from anywhere: printable, on one line, or cut to a length."""

import re

_TERMINAL_CODE = r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b]{0,2000}(?:\x07|\x1b\\)"
# Controls, surrogates, and invisible characters that hide or reorder text. Joiners stay: scripts need them.
_UNSAFE_RANGES = (
    (0x00, 0x08), (0x0E, 0x1F), (0x7F, 0x9F), (0x200B, 0x200B), (0x202A, 0x202E), (0x2060, 0x2069),
    (0xD800, 0xDFFF), (0xFEFF, 0xFEFF), (0xE0000, 0xE007F),
)  # fmt: skip


def printable(text: str) -> str:
    """The text without terminal codes, control characters and lone surrogates. Line breaks become `\\n`."""
    if text.isprintable():
        return text
    if "\x1b" in text:
        text = re.sub(_TERMINAL_CODE, "", text)
    text = text.replace("\r\n", "\n")
    unsafe = {ord(char): "\n" if char in "\r\v\f" else None for char in set(text) if _is_unsafe(char)}
    return text.translate(unsafe) if unsafe else text


def one_line(text: str) -> str:
    return " ".join(text.split())


def keep_ends(text: str, limit: int) -> str:
    """At most `limit` characters, taken from both ends, where the request in a long prompt usually is."""
    if len(text) <= limit:
        return text
    gap = "\n…\n"
    half = (limit - len(gap)) // 2
    return text[:half] + gap + text[-half:]


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1].rstrip() + "…"


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def _is_unsafe(char: str) -> bool:
    if char.isprintable():
        return False
    return char in "\r\v\f" or any(low <= ord(char) <= high for low, high in _UNSAFE_RANGES)
