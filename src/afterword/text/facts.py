"""When two texts say the very same thing."""

import unicodedata

from afterword.digest import digest

_OPENING = "\"'`*_([¿¡“‘«"
_CLOSING = "\"'`*_)].,;:!”’»"
_WIDE_PUNCTUATION = str.maketrans("。、「」", "    ")
_FILLERS = frozenset(("the", "i", "i've", "i’ve"))


def fact_words(text: str) -> list[str]:
    """The words in order, without case, emphasis and punctuation. Numbers, names and negations all stay."""
    plain = unicodedata.normalize("NFKC", text).casefold()
    if not plain.isascii():
        plain = plain.translate(_WIDE_PUNCTUATION)
    words = [word.lstrip(_OPENING).rstrip(_CLOSING) or word for word in plain.split()]
    # "I" says nothing at the start of a report, but later it may be a name, as in "phase I".
    return [word for place, word in enumerate(words) if word not in _FILLERS or (word == "i" and place)]


def fact_id(text: str) -> str:
    """The semantic id, on which the same fact from another turn converges. It is stored, so it must not change."""
    return digest("fact", " ".join(fact_words(text)) or text)[:32]
