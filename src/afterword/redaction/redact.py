"""Replace secrets in text, in time linear in its size.

Every prompt passes through here, so each kind of rule is loaded only for a text that shows a sign of it.
"""

from collections.abc import Iterator

from afterword.redaction.labels import Span, labels
from afterword.text.clean import keep_ends, printable

MARK = "[REDACTED]"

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
    has_long_word = _SHORTEST_KEY in text.encode("ascii", "replace").translate(_OUTLINE)
    if has_long_word:
        from afterword.redaction.keys import vendor_keys

        yield from vendor_keys(text)
    if has_long_word or any(map(lowered.__contains__, _PLACE_SIGNS)):
        from afterword.redaction.patterns import placed_secrets

        yield from placed_secrets(text, lowered)
    yield from _labelled_secrets(text, lowered)


def _labelled_secrets(text: str, lowered: str) -> Iterator[Span]:
    start = end = 0
    for label in labels(text, lowered):
        from afterword.redaction.spans import secret_after

        # Following a label inside a secret would read that secret again.
        if not start <= label.end <= end and (span := secret_after(text, label)):
            start, end = span
            yield span
