"""Embed a prompt without running the model: add up what the model made of each of its words alone."""

from collections.abc import Callable, Collection, Iterator, Mapping
from itertools import islice

from afterword.memory.query import specificity
from afterword.store.semantic.index import unpack
from afterword.store.semantic.vectors import Vector, direction
from afterword.text.terms import plain_words, stem

CONTINUATION = "##"
_MOST_WORDS = 48
_LONGEST_WORD = 20
_PASTE_WEIGHT = 0.5

#: Given candidate WordPiece tokens, the packed vectors of those that the table has.
LookUp = Callable[[Collection[str]], Mapping[str, bytes]]


def embed(request: str, paste: str, look_up: LookUp) -> Vector:
    """A vector of length 1, or an empty one if the text has no word that the table knows."""
    return direction([(1, _text_vector(request, look_up)), (_PASTE_WEIGHT, _text_vector(paste, look_up))])


def _text_vector(text: str, look_up: LookUp) -> Vector:
    usable = (
        word for word in dict.fromkeys(plain_words(text)) if len(word) <= _LONGEST_WORD and word.isalpha()
    )
    words = list(islice(usable, _MOST_WORDS))
    table = dict(look_up(words))
    table.update(look_up({token for word in words if word not in table for token in _possible_tokens(word)}))
    weighted = []
    for word in words:
        if tokens := _split(word, table):
            weight = specificity(stem(word)) / len(tokens) ** 0.5
            weighted += [(weight, unpack(table[token])) for token in tokens]
    return direction(weighted)


def _token(word: str, start: int, end: int) -> str:
    return (CONTINUATION if start else "") + word[start:end]


def _possible_tokens(word: str) -> Iterator[str]:
    return (_token(word, start, end) for start in range(len(word)) for end in range(start + 1, len(word) + 1))


def _split(word: str, table: Mapping[str, bytes]) -> list[str]:
    """WordPiece: the longest token that fits, again and again. Empty if some part fits none."""
    tokens: list[str] = []
    start = 0
    while start < len(word):
        end = next((end for end in range(len(word), start, -1) if _token(word, start, end) in table), None)
        if end is None:
            return []
        tokens.append(_token(word, start, end))
        start = end
    return tokens
