"""Bring the vectors up to date with the memories."""

import time
from collections.abc import Callable

from afterword.memory.model import Memory
from afterword.store.semantic.index import Embedded, VectorIndex, active_rows, pack, version
from afterword.store.semantic.vectors import Baseline
from afterword.store.sql import SqlStore

_BATCH = 256


class Backlog:
    """What has changed in the store since the vectors were made. Finding that out needs no model."""

    def __init__(self, store: SqlStore, index: VectorIndex) -> None:
        self._store, self._index = store, index
        self._version = version(store)  # read first, so that a write from here on leaves the index behind
        self._active = active_rows(store)
        held = index.stamps()
        self._outdated = [
            number for number, stamp in held.items() if self._active.get(number, ("", ""))[1] != stamp
        ]
        #: Newest first: they are the likeliest to be asked for.
        self.missing = sorted(self._active.keys() - (held.keys() - self._outdated), reverse=True)

    def clear(
        self,
        embed: Callable[[list[str]], list[list[float]]],
        seconds: float = float("inf"),
        advance: Callable[[int], None] = lambda _: None,
    ) -> None:
        """Drop the outdated vectors, and make the missing ones for as long as `seconds` last."""
        deadline = time.monotonic() + seconds
        baseline = Baseline(*self._index.facts()["background"])
        if self._outdated:
            self._index.erase(self._outdated)
        for start in range(0, len(self.missing), _BATCH):
            if time.monotonic() > deadline:
                return
            numbers = self.missing[start : start + _BATCH]
            if rows := self._store.indexed(numbers):
                vectors = embed([_described(row.memory) for row in rows])
                self._index.put(
                    [
                        Embedded(row.number, *self._active[row.number], baseline.sketch(vector), pack(vector))
                        for row, vector in zip(rows, vectors, strict=True)
                    ]
                )
            advance(len(numbers))
        self._index.record(version=self._version)


def _described(memory: Memory) -> str:
    return " ".join((f"{memory.topic}:" if memory.topic else "", memory.text, *memory.cues)).strip()
