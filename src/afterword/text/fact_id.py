"""When two texts say the very same thing."""

from afterword.base.lean import digest

_OPENING = "\"'`([¿¡“‘«"
_CLOSING = "\"'`)].,;:!”’»"
_EMPHASIS = r"(?<!\S)(\*\*?)([^\s*./][^*]*)(?<=\S)\1(?!\w)"  # a star without its pair is a pattern
_WIDE_PUNCTUATION = str.maketrans("。、「」", "    ")
_FILLERS = frozenset(("the", "i", "i've", "i’ve"))


def fact_words(text: str) -> list[str]:
    """List the words without case, emphasis and punctuation. Numbers, names and negations all stay."""
    plain = text
    if not text.isascii():
        from unicodedata import normalize

        plain = normalize("NFKC", text)
    if "*" in plain:
        import re

        plain = re.sub(_EMPHASIS, r"\2", plain)
    if not plain.isascii():
        plain = plain.translate(_WIDE_PUNCTUATION)
    bare = (word.lstrip(_OPENING).rstrip(_CLOSING) or word for word in plain.split())
    words = (word if word[0] == "-" else word.casefold() for word in bare)  # -v is not -V
    # "I" says nothing at the start of a report, but later it may be a name, as in "phase I".
    return [word for place, word in enumerate(words) if word not in _FILLERS or (word == "i" and place)]


def fact_id(text: str) -> str:
    """Make the id that all spellings of one fact share. It is stored, so it must never change."""
    return digest("fact", " ".join(fact_words(text)) or text)[:32]
