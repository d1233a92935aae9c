"""Rows that an earlier tokenizer indexed. `scripts-0.1.0.db` was written by that release's `remember`."""

import contextlib
import shutil
import sqlite3
import time
from collections import Counter
from pathlib import Path

import pytest

from afterword.base import folders
from afterword.memory.model import Caller, Memory
from afterword.memory.ranking import index_terms
from afterword.memory.service import MemoryService
from afterword.store import migrations, reindex, sqlite_file
from afterword.store.semantic.index import version
from afterword.store.sqlite import SqliteStore
from tests.store import stores
from tests.transcripts.recorded import session

database = stores.database
NOTES = ["Миграции запускаются по ночам", "ระบบส่งใบแจ้งหนี้ทุกวันศุกร์", "Invoices are rounded", "Błąd płatności"]


@pytest.fixture
def released(box):
    box.data.mkdir(mode=0o700)
    return shutil.copy(Path(__file__).with_name("scripts-0.1.0.db"), folders.find().database)


def fill(database, texts, monkeypatch):
    """A store as the step leaves it, with whole words for terms."""
    with monkeypatch.context() as patch:
        patch.setattr(
            "afterword.memory.ledger.index_terms",
            lambda memory: index_terms(memory) if memory.text.isascii() else memory.text.lower().split(),
        )
        with stores.opened(database) as store:
            MemoryService(store, Caller(), "auto").import_memories([Memory(t, project="shop") for t in texts])
            before = version(store)
            with store.writing():
                store.rows(migrations.STEPS[2].shared[-1])
            return before


def assert_current(store):
    rows = store.indexed([row[0] for row in store.rows("SELECT number FROM memories")])
    assert rows
    assert [row.terms for row in rows] == [index_terms(row.memory) for row in rows]
    counts = Counter(term for row in rows for term in set(row.terms))
    assert dict(store.rows("SELECT term, memories FROM term_counts")) == counts
    assert store.rows("SELECT * FROM reindexing") == []


def test_a_store_of_the_first_release_is_found_by_the_new_terms_and_can_be_emptied(box, released):
    assert "Миграции" in box.prompt("когда запускается миграция?").context
    for word, expected in [("миграция", "Миграции"), ("แจ้งหนี้", "ระบบ"), ("فواتير", "يتم"), ("बिल", "बिलों")]:
        assert box.json("search", word)[0]["text"].startswith(expected)
    with contextlib.closing(SqliteStore(str(released))) as store:
        assert_current(store)
        store.erase([row[0] for row in store.rows("SELECT id FROM memories")])
        store.rows("CREATE VIRTUAL TABLE temp.held USING fts5vocab(main, postings, row)")
        assert store.rows("SELECT * FROM held") == store.rows("SELECT * FROM term_counts") == []


def test_both_databases_index_again_and_tell_the_vectors(database, monkeypatch):
    before = fill(database, NOTES, monkeypatch)
    monkeypatch.setattr(reindex, "_ROWS_CHANGED", 2)
    with stores.opened(database) as store:
        assert_current(store)
        assert version(store).split()[0] != before.split()[0]
        for word in ("миграция", "แจ้งหนี้", "invoice", "blad"):
            assert MemoryService(store, Caller(), "auto").search("shop", word, 1)
        store.erase([row[0] for row in store.rows("SELECT id FROM memories")])
        assert store.rows("SELECT count(*) FROM term_counts") == [(0,)]


def test_a_store_in_other_languages_is_left_alone(database, monkeypatch):
    before = fill(database, ["Invoices are rounded", "La migración tarda", "订单服务的缓存"], monkeypatch)
    with stores.opened(database) as store:
        assert version(store) == before


def test_hooks_with_no_time_to_spare_each_do_a_part_newest_first(tmp_path, monkeypatch):
    path = str(tmp_path / "memory.db")
    fill(path, [f"Миграции {number}" for number in range(250)], monkeypatch)
    renewed = []
    for _ in range(4):
        with contextlib.closing(SqliteStore(path, deadline=time.monotonic())) as store:
            renewed += store.rows("SELECT count(*), min(number) FROM memories WHERE terms LIKE 'миграц %'")
    assert renewed == [(100, 151), (200, 51), (250, 1), (250, 1)]


def test_a_lock_or_a_damaged_row_holds_up_nothing(tmp_path, monkeypatch):
    path = str(tmp_path / "memory.db")
    fill(path, ["Миграции запускаются", "Счета округляются", "Invoices are rounded"], monkeypatch)
    with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as other:
        sqlite_file.migrate(other, path)
        other.execute("UPDATE memories SET details = '{' WHERE number = 2")
        other.execute("BEGIN IMMEDIATE")
        with contextlib.closing(SqliteStore(path, deadline=time.monotonic() + 5)) as store:
            assert MemoryService(store, Caller(), "auto").search("shop", "invoice", 1)
    with contextlib.closing(SqliteStore(path)) as store:
        assert MemoryService(store, Caller(), "auto").search("shop", "миграция", 1)
        assert store.rows("SELECT * FROM reindexing") == []


@pytest.mark.parametrize("escaped", [True, False])
def test_a_session_index_of_the_first_tokenizer_is_read_again(box, escaped):
    past = session(box).turn(NOTES[0], "Хорошо")
    if not escaped:
        text = past.path.read_text()
        for char in set(NOTES[0] + "Хорошо"):
            text = text.replace(f"\\u{ord(char):04x}", char)
        past.path.write_text(text, "utf-8")
    session(box).turn("How are invoices rounded?", "Half-even — always.")
    box.cli("sessions", "index")
    with contextlib.closing(sqlite3.connect(box.data / "sessions/index.db")) as db:
        db.executescript("UPDATE postings SET term = ~term; DROP TABLE outdated; PRAGMA user_version = 1")
    assert [hit["text"] for hit in box.json("sessions", "search", "миграция")] == [NOTES[0]]
    assert [hit["text"] for hit in box.json("sessions", "search", "invoices")] == [
        "How are invoices rounded?"
    ]
