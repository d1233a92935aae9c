"""A `VectorIndex` in PostgreSQL, with pgvector. Its tables exist only where recall by meaning is used."""

import json
import struct
from collections.abc import Collection, Sequence
from typing import Any

from afterword.errors import AfterwordError, ConfigError
from afterword.store.postgres_connection import revoking
from afterword.store.semantic.index import MOST_SEARCHED, SHORTLIST, Embedded, pack, unpack
from afterword.store.sql import SqlStore

_PLACE = "(vectors)"  # embedding follows every save, and must hold up no project
_SCHEMA = (
    "CREATE TABLE IF NOT EXISTS vector_facts (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
    # The reference erases a purged memory's vector even when the gateway runs without a model.
    """CREATE TABLE IF NOT EXISTS vectors (
        number BIGINT PRIMARY KEY REFERENCES memories (number) ON DELETE CASCADE,
        space TEXT NOT NULL, stamp TEXT NOT NULL, embedding vector NOT NULL)""",
    "CREATE INDEX IF NOT EXISTS vectors_by_space ON vectors (space, number)",
)
# An exact scan: an approximate index would find its neighbours first and filter by project afterwards.
_NEAREST = """
    SELECT number FROM unnest(?::text[]) AS wanted (name), LATERAL (
        SELECT number, embedding <#> ?::vector AS distance FROM vectors
        WHERE space = wanted.name ORDER BY number DESC LIMIT ?
    ) AS newest ORDER BY distance, number DESC LIMIT ?
"""
_PUT = """
    INSERT INTO vectors SELECT number, ?, ?, ?::vector FROM memories WHERE number = ?
    ON CONFLICT (number)
    DO UPDATE SET space = excluded.space, stamp = excluded.stamp, embedding = excluded.embedding
"""


class PostgresVectors:
    def __init__(self, store: SqlStore) -> None:
        self._store = store

    def create(self) -> None:
        with self._store.writing():
            try:
                self._store.rows("CREATE EXTENSION IF NOT EXISTS vector")
            except AfterwordError:
                raise ConfigError(
                    "Recall by meaning needs pgvector in this database. "
                    "Install it, and have a superuser run `CREATE EXTENSION vector`."
                ) from None
            for statement in (*_SCHEMA, revoking(_SCHEMA)):
                self._store.rows(statement)

    def facts(self) -> dict[str, Any]:
        return {
            name: json.loads(value)
            for name, value in self._store.rows("SELECT name, value FROM vector_facts")
        }

    def record(self, **facts: Any) -> None:
        with self._store.writing(_PLACE):
            self._store.many(
                "INSERT INTO vector_facts VALUES (?, ?) "
                "ON CONFLICT (name) DO UPDATE SET value = excluded.value",
                [(name, json.dumps(value)) for name, value in facts.items()],
            )

    def stamps(self) -> dict[int, str]:
        return {row[0]: row[1] for row in self._store.rows("SELECT number, stamp FROM vectors")}

    def nearest(self, spaces: Sequence[str], vector: Sequence[float], sketch: bytes) -> list[int]:
        rows = self._store.rows(_NEAREST, (list(spaces), json.dumps(vector), MOST_SEARCHED, SHORTLIST))
        return [number for (number,) in rows]

    def vectors(self, numbers: Collection[int]) -> list[tuple[int, str, bytes]]:
        select = "SELECT number, stamp, vector_send(embedding) FROM vectors WHERE number = ANY(?::bigint[])"
        return [
            (number, stamp, _packed(sent))
            for number, stamp, sent in self._store.rows(select, (list(numbers),))
        ]

    def put(self, rows: Sequence[Embedded]) -> None:
        values = [(row.space, row.stamp, json.dumps(unpack(row.vector)), row.number) for row in rows]
        with self._store.writing(_PLACE):
            self._store.many(_PUT, values)

    def erase(self, numbers: Collection[int]) -> None:
        with self._store.writing(_PLACE):
            self._store.rows("DELETE FROM vectors WHERE number = ANY(?::bigint[])", (list(numbers),))


def _packed(sent: bytes) -> bytes:
    """pgvector sends four bytes of header, then big-endian floats."""
    return pack(struct.unpack_from(f">{len(sent) // 4 - 1}f", sent, 4))
