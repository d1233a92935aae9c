"""Recall by meaning for the embedded store. A prompt needs only the vector file, not the model."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property

from afterword.base.lean import TYPE_CHECKING
from afterword.errors import AfterwordError, ConfigError
from afterword.store.semantic import words
from afterword.store.semantic.index import is_behind
from afterword.store.semantic.index_sqlite import VectorFile
from afterword.store.semantic.nearest import closeness
from afterword.store.semantic.vectors import Baseline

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


class LocalMeaning:
    def __init__(self, store: SqlStore, folder: str, *, may_run_model: bool) -> None:
        self._store = store
        self._folder = folder
        self._may_run_model = may_run_model
        self._index = VectorFile(os.path.join(folder, VECTORS))

    def closeness(self, spaces: Sequence[str], query: Query, numbers: Sequence[int]) -> dict[int, float]:
        with suppress(*BROKEN), self._index.reading() as index:
            baseline = Baseline(*index.facts()["background"])
            vector = words.embed(*baseline.readable(query), index.tokens)
            return closeness(self._store, index, baseline, spaces, vector, numbers)
        return {}

    def refresh(self) -> None:
        with suppress(*BROKEN):  # a lock's timeout is an OSError too
            if self._may_run_model and self.is_behind():
                self.catch_up(_COMMAND_SECONDS)

    def erase(self, numbers: Sequence[int]) -> None:
        with suppress(*BROKEN):  # the next refresh drops them
            self._index.erase(numbers)

    def is_behind(self) -> bool:
        return is_behind(self._store, self._index)

    def catch_up(self, seconds: float) -> None:
        from filelock import FileLock

        from afterword.store.semantic.embedding import Backlog

        with FileLock(os.path.join(self._folder, "lock"), timeout=_LOCK_WAIT, mode=0o600):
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
