"""Recall by meaning for the embedded store. A prompt needs only the vector file, not the model."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice

from afterword.base.files import locked
from afterword.base.lean import TYPE_CHECKING
from afterword.errors import AfterwordError, ConfigError, UnavailableError
from afterword.memory.vocabulary import specificity
from afterword.store.semantic.index import Backlog, Baseline, Vector, closeness, direction, is_behind, unpack
from afterword.store.semantic.index_sqlite import VectorFile
from afterword.text.terms import plain_words, stem

if TYPE_CHECKING:
    from afterword.memory.query import Query
    from afterword.store.semantic.encoder import Encoder
    from afterword.store.sql import SqlStore


MODEL, VECTORS = "model", "vectors.db"
# A command embeds for this long at most, and leaves the rest to upkeep.
_COMMAND_SECONDS = 30.0
_LOCK_WAIT = 3.0
#: A missing extra, model or vector file. Recall then goes on by keyword, and `doctor` tells why.
BROKEN = (AfterwordError, ImportError, OSError, KeyError)

CONTINUATION = "##"
_MOST_WORDS = 48
_LONGEST_WORD = 20
_PASTE_WEIGHT = 0.5

#: Given candidate WordPiece tokens, the packed vectors of those that the table has.
LookUp = Callable[[Collection[str]], Mapping[str, bytes]]


class LocalMeaning:
    def __init__(self, store: SqlStore, folder: str, *, may_run_model: bool) -> None:
        self._store = store
        self._folder = folder
        self._may_run_model = may_run_model
        self._index = VectorFile(os.path.join(folder, VECTORS))

    def closeness(self, spaces: Sequence[str], query: Query, numbers: Sequence[int]) -> dict[int, float]:
        with suppress(*BROKEN), self._index.reading() as index:
            baseline = Baseline(*index.facts()["background"])
            vector = embed_words(*baseline.readable(query), index.tokens)
            return closeness(self._store, index, baseline, spaces, vector, numbers)
        return {}

    def refresh(self) -> None:
        with suppress(*BROKEN):
            if self._may_run_model and self.is_behind():
                self.catch_up(_COMMAND_SECONDS)

    def erase(self, numbers: Sequence[int]) -> None:
        with suppress(*BROKEN):  # the next refresh drops them
            self._index.erase(numbers)

    def is_behind(self) -> bool:
        return is_behind(self._store, self._index)

    def catch_up(self, seconds: float) -> None:
        busy = UnavailableError("Another process is embedding memories. Try again later.", "vectors")
        with locked(os.path.join(self._folder, "lock"), _LOCK_WAIT, busy):
            Backlog(self._store, self._index).clear(
                lambda texts: self._encoder.embed(texts).tolist(), seconds
            )

    @cached_property
    def _encoder(self) -> Encoder:
        return checked_encoder(self._folder)


def checked_encoder(folder: str) -> Encoder:
    """The folder's model, which must be the one that made its vectors."""
    from pathlib import Path

    from afterword.store.semantic.encoder import Encoder

    encoder = Encoder(Path(folder, MODEL))
    if encoder.identity != VectorFile(os.path.join(folder, VECTORS)).facts().get("model"):
        raise ConfigError(f"The model in {folder} did not make its vectors. Run `afterword semantic enable`.")
    return encoder


def embed_words(request: str, paste: str, look_up: LookUp) -> Vector:
    """Embed a prompt without running the model: add up what the model made of each of its words alone.

    The vector has length 1, or is empty if the text has no word that the table knows.
    """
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
