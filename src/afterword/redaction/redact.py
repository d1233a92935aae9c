"""Replace secrets in text, in time linear in its size.

Every prompt passes through here, so each kind of rule is loaded only for a text that shows a sign of it.
"""

from collections.abc import Iterator

from afterword.redaction.labels import MARK as MARK
from afterword.redaction.labels import REACH, Span, labels, mentions
from afterword.text.clean import keep_ends, printable

# A secret in `patterns` is as long as a key, or stands beside one of these.
_PLACE_SIGNS = (
    "@",
    "-p",
    " -u",
    " -a",
    " -b",
    "--",
    "authorization",
    "cookie",
    "identified",
    "private",
    "auth=(",
    "auth(",
    ":5432:",
)
_KEY_CHARACTERS = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-+/=.%"
_OUTLINE = bytes.maketrans(_KEY_CHARACTERS, b"x" * len(_KEY_CHARACTERS))
_SHORTEST_KEY = b"x" * 20
_CLASSES = bytes.maketrans(_KEY_CHARACTERS[:62] + b"@$/.:", b"A" * 26 + b"a" * 26 + b"0" * 10 + b"!!   ")
_PASSES = 4


def safe(text: str) -> str:
    """The step before any text is stored, sent or injected. Cleaning is first, as it can join a secret."""
    return redact(printable(text)).strip()


def safe_ends(text: str, limit: int) -> str:
    """Redact, then keep both ends. Of a huge text only the ends are redacted, with a wide margin."""
    reach = 8 * limit
    if len(text) > 2 * reach:
        head, tail = safe(text[:reach]), safe(text[-reach:])
        if min(len(head), len(tail)) > reach // 2:  # so the cuts stay far from what is kept
            return keep_ends(head + tail, limit)
    return keep_ends(safe(text), limit)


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
    narrow = text.encode("ascii", "replace")
    has_long_word = _SHORTEST_KEY in narrow.translate(_OUTLINE)
    if has_long_word:
        from afterword.redaction.keys import vendor_keys

        yield from vendor_keys(text)
    if has_long_word or any(map(lowered.__contains__, _PLACE_SIGNS)):
        from afterword.redaction.patterns import placed_secrets

        yield from placed_secrets(text, lowered)
    yield from _labelled_secrets(text, lowered)
    found = mentions(text, lowered) if _has_odd_word(narrow) else []
    if any(_has_odd_word(narrow[max(0, start - REACH) : end + REACH + 20]) for start, end, _ in found):
        from afterword.redaction.nearby import secrets_near

        yield from secrets_near(text, found)


def _has_odd_word(text: bytes) -> bool:
    """Whether a word mixes letters with digits, or keeps changing case, or is longer than words are."""
    for word in set(text.translate(_CLASSES).split()):
        is_mixed = b"a!a" in word or (b"0" in word and (b"a" in word or b"A" in word))
        changes = word.count(b"aA") + word.count(b"AAa")
        is_uneven = changes and (word.count(b"A") * 7 > len(word) * 2 or changes > 2)
        if len(word) >= 6 and (is_mixed or is_uneven or b"a" * 20 in word or b"A" * 20 in word):
            return True
    return False


def _labelled_secrets(text: str, lowered: str) -> Iterator[Span]:
    start = end = 0
    for label in labels(text, lowered):
        from afterword.redaction.spans import secret_after

        # Following a label inside a secret would read that secret again.
        if not start <= label.end <= end and (span := secret_after(text, label)):
            start, end = span
            yield span
