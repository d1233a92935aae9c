"""Recall by meaning for a gateway, which keeps the model in memory."""

import logging
import os
import threading
from collections.abc import Sequence

from afterword.errors import AfterwordError
from afterword.memory.query import Meaning, Query
from afterword.store.semantic import models
from afterword.store.semantic.encoder import Encoder, measure_baseline
from afterword.store.semantic.index import Backlog, VectorIndex, closeness, is_behind
from afterword.store.semantic.index_sqlite import VectorFile
from afterword.store.sql import SqlStore
from afterword.store.sqlite import SqliteStore

# The model's cosines spread wider than those of the hook's token table, and one threshold serves both.
_SPREAD = 0.75
# How long a write waits for another's embedding, and then spends on its own. A thread does the rest.
_LOCK_WAIT, _WRITE_SECONDS = 2.0, 15.0

_log = logging.getLogger(__name__)


def open_meaning(store: SqlStore, model: str) -> Meaning:
    """Load the model, by name or from a folder, and start embedding whatever the store holds."""
    encoder = Encoder(models.locate(model))
    meaning = ServedMeaning(store, _index_for(store), encoder)
    meaning.refresh()
    return meaning


def _index_for(store: SqlStore) -> VectorIndex:
    if isinstance(store, SqliteStore):
        file = VectorFile(os.path.splitext(store.path)[0] + "-vectors.db")
        file.create()
        return file
    from afterword.store.semantic.index_postgres import PostgresVectors  # needs the `postgres` extra

    tables = PostgresVectors(store)
    tables.create()
    return tables


class ServedMeaning:
    def __init__(self, store: SqlStore, index: VectorIndex, encoder: Encoder) -> None:
        self._store, self._index, self._encoder = store, index, encoder
        self._baseline = measure_baseline(encoder)
        self._embedding = threading.Lock()
        if index.facts().get("model") != encoder.identity:
            index.erase(index.stamps())
            index.record(model=encoder.identity, background=self._baseline, version=None)

    def closeness(self, spaces: Sequence[str], query: Query, numbers: Sequence[int]) -> dict[int, float]:
        text = "\n".join(self._baseline.readable(query)).strip()
        try:
            self._catch_up_later()
            vector = self._encoder.embed([text])[0].tolist() if text else []
            found = closeness(self._store, self._index, self._baseline, spaces, vector, numbers)
        except AfterwordError as error:
            _log.warning("Recalling by keyword alone: %s", error)
            return {}
        return {number: _SPREAD * near for number, near in found.items()}

    def refresh(self) -> None:
        if self._embedding.acquire(timeout=_LOCK_WAIT):
            self._embed_and_release(_WRITE_SECONDS)

    def erase(self, numbers: Sequence[int]) -> None:
        self._index.erase(numbers)

    def _catch_up_later(self) -> None:
        """For what hooks proposed, other gateways wrote, or a write had no time for."""
        if is_behind(self._store, self._index) and self._embedding.acquire(blocking=False):
            threading.Thread(target=self._embed_and_release, args=(float("inf"),), daemon=True).start()

    def _embed_and_release(self, seconds: float) -> None:
        try:
            Backlog(self._store, self._index).clear(
                lambda texts: self._encoder.embed(texts).tolist(), seconds
            )
        except AfterwordError as error:
            _log.warning("Some memories have no vector yet: %s", error)
        finally:
            self._embedding.release()
