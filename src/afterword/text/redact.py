"""Replace secrets in text, in time linear in its size. Ordinary text compiles no regular expression."""

import re
from collections.abc import Iterator

from afterword.text.secret_labels import labelled_secrets
from afterword.text.secret_patterns import KEYS, SETTINGS
from afterword.text.secret_spans import Span
from afterword.text.secret_values import MARK, is_placeholder, is_wordlike

_BODIES = {prefix: key.body for key in KEYS for prefix in key.prefixes.split()}
_HINTED = {word for setting in SETTINGS for word in setting.hints[0].split()}
_KEY_CHARACTERS = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-+/=.%"
_OUTLINE = bytes.maketrans(_KEY_CHARACTERS, b"x" * len(_KEY_CHARACTERS))
_SHORTEST_KEY = b"x" * 20
_PASSES = 4


def redact(text: str) -> str:
    """The text with `[REDACTED]` in place of each secret. Redacting it again changes nothing."""
    # Removing one secret can bring another into view. Text that keeps doing so is given up whole.
    for _ in range(_PASSES):
        spans = sorted(_secrets(text))
        if not spans:
            return text
        text = _replaced(text, spans)
    return MARK


def has_secret(text: str) -> bool:
    return any(_secrets(text))


def _replaced(text: str, spans: list[Span]) -> str:
    pieces: list[str] = []
    position = 0
    for start, end in spans:
        if start > position or not pieces:
            pieces += text[position:start], MARK
        position = max(position, end)
    return "".join(pieces) + text[position:]


def _secrets(text: str) -> Iterator[Span]:
    # Offsets must hold in both texts, and "İ" is the one letter that grows in lower case.
    lowered = text.replace("İ", "I").lower()
    if _SHORTEST_KEY in text.encode("ascii", "replace").translate(_OUTLINE):
        yield from _vendor_keys(text)
    yield from _settings(text, lowered)
    yield from labelled_secrets(text, lowered)


def _vendor_keys(text: str) -> Iterator[Span]:
    for prefix in filter(text.__contains__, _BODIES):
        position = 0
        while (start := text.find(prefix, position)) >= 0:
            position = start + len(prefix)
            if _is_inside_word(text, start, prefix) or " " in text[start : start + len(_SHORTEST_KEY)]:
                continue
            if found := re.compile(rf"(?:{_BODIES[prefix]})[\w-]*", re.ASCII).match(text, position):
                position = found.end()
                yield start, position - text.endswith(".", 0, position)


def _is_inside_word(text: str, start: int, prefix: str) -> bool:
    """Whether a prefix is just part of a word ("task-", "precious"). `\\n` and `%20` are no word."""
    before = text[max(0, start - 3) : start]
    is_escape = before[-2:-1] == "\\" or before[:1] == "%"
    is_common = len(prefix) < 4 or prefix in ("key-", "secret_", "dapi", "ASIA", "ACCA", "ABIA")
    return is_common and before[-1:].isascii() and before[-1:].isalnum() and not is_escape


def _settings(text: str, lowered: str) -> Iterator[Span]:
    if not any(map(lowered.__contains__, _HINTED)):
        return
    for setting in SETTINGS:
        if all(any(map(lowered.__contains__, hint.split())) for hint in setting.hints):
            for found in re.finditer(setting.expression, lowered, re.ASCII):
                start, end = found.span("secret")
                if start < end and not _is_harmless(text[start:end], setting.name):
                    yield start, end


def _is_harmless(value: str, setting: str) -> bool:
    if setting == "cookie-header":
        pairs = (pair.partition("=")[2].strip('"') for pair in value.split(";"))
        return all(len(item) < 6 or is_placeholder(item) or is_wordlike(item) for item in pairs)
    if setting == "authorization-header" and len(value) < 12 and value.islower() and is_wordlike(value):
        return True
    return len(value) < 200 and is_placeholder(value.strip("'\"") or value)
