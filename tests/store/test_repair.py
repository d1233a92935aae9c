"""Really damaged files, and what comes back."""

import contextlib
import json
import os
import shutil
import sqlite3
import subprocess
import sys
from pathlib import Path

import pytest

from afterword.errors import InvalidError, UnavailableError
from afterword.memory.model import Caller, Draft
from afterword.memory.service import MemoryService
from afterword.store import backups, migrations, repair, salvage, sqlite_file
from afterword.store.sqlite import SqliteStore
from tests.store.damage import COUNT, DAMAGE, PROJECT, crash, fill, holding, sql, zero

RELEASE = Path(__file__).parent.parent / "promises/releases/0.1.0"
SECRET = "The vault is behind the zanzibar painting"


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    fill(path := tmp_path_factory.mktemp("whole") / "memory.db")
    return path


@pytest.fixture
def large(whole, tmp_path):
    return Path(shutil.copy(whole, tmp_path))


@pytest.fixture
def small(tmp_path):
    remember(path := tmp_path / "memory.db", "Invoices are rounded half-even")
    return path


def opened(path):
    return contextlib.closing(MemoryService(SqliteStore(str(path), None, backups.clean), Caller(), "auto"))


def remember(path, text):
    with opened(path) as service:
        return service.save(Draft(text, PROJECT)).id


def purge(path, id):
    with opened(path) as service:
        service.purge(id)


def texts(path):
    return {text for (text,) in sql(path, "SELECT text FROM memories")}


def everything(path):
    rows = {table: set(sql(path, f"SELECT * FROM {table}")) for table in salvage.tables()}
    return rows | {"audit": set(sql(path, "SELECT * FROM audit WHERE action <> 'reindex'"))}


def rotate(path):
    return Path(backups.rotate(str(path), {})[0])


@pytest.mark.parametrize("kind", DAMAGE)
def test_every_readable_memory_comes_back(whole, large, kind):
    DAMAGE[kind](large)
    damaged = large.read_bytes()
    assert "is damaged: " in repair.damage(str(large))
    done = repair.repair(str(large))
    assert repair.damage(str(large)) == ""
    before, after = everything(whole), everything(large)
    readable = {row for row in before["memories"] if row[1].encode() in damaged}
    if kind in ("leaf", "overflow", "garbled row"):
        lost = sorted(row[1] for row in before["memories"] - after["memories"])
        on_page = sum(text.encode() not in damaged for text in texts(whole) if text.isascii())
        assert done.lost == lost and len(lost) == (on_page if kind == "leaf" else 1)
    elif kind in ("cut in half", "emptied"):
        assert done.lost is None and after["memories"] <= readable
        assert (
            done.salvaged >= sum(text.encode() in damaged for text in texts(whole)) - 1
        )  # one is cut through
    else:
        assert done.salvaged == COUNT and not done.lost
        assert [table for table in before if before[table] != after[table]] == ["audit"] * (kind == "audit")
    assert (Path(done.aside).read_bytes() if done.aside else b"") == damaged
    with opened(large) as service:
        assert kind == "emptied" or "w3 " in service.search(PROJECT, "w3", 1)[0].text


@pytest.mark.parametrize("kind", ["leaf", "garbled row", "cut in half", "emptied", "audit"])
def test_a_backup_fills_the_gaps(whole, large, kind):
    rotate(large)
    DAMAGE[kind](large)
    done = repair.repair(str(large))
    assert done.salvaged + sum(done.restored.values()) == COUNT and not done.lost
    assert everything(large) == everything(whole)


def test_a_crash_leaves_nothing_that_spoils_a_restore(whole, large, tmp_path):
    backups.save(str(large), {}, mine := str(tmp_path / "mine.db"))
    remember(large, SECRET)
    crash(large)
    zero(large, 1)
    repair.repair(str(large), mine)
    assert texts(large) == texts(whole) | {SECRET}
    crash(large)
    large.unlink()  # moved aside, with its journal left behind
    repair.repair(str(large), mine)
    assert texts(large) == texts(whole) and repair.damage(str(large)) == ""


def test_a_copy_of_a_crashed_store_is_read_with_its_journal_and_left_alone(whole, large, tmp_path):
    crash(large)
    before = large.read_bytes()
    repair.repair(str(new := tmp_path / "new/memory.db"), str(large))
    assert texts(new) == texts(whole) and large.read_bytes() == before


@pytest.mark.parametrize("as_backup", [False, True])
def test_the_first_releases_store_comes_back_whole(box, as_backup):
    shutil.copytree(RELEASE / "home", box.data)
    shutil.copy(path := box.data / "memory.db", upgraded := box.root / "upgraded.db")
    with contextlib.closing(SqliteStore(str(upgraded))) as store:
        store.rows("SELECT 1")
    path.unlink() if as_backup else zero(path, 1)
    repair.repair(str(path), str(RELEASE / "home/memory.db") * as_backup)
    select = "SELECT id, number, text, details, status, priority, terms, triggered > 0 FROM memories"
    assert sql(path, select) == sql(upgraded, select)
    exported = [json.loads(line)["text"] for line in (RELEASE / "export.jsonl").read_text().splitlines()]
    assert texts(path) == set(exported)


def test_a_restore_keeps_what_is_newer_and_what_was_purged_stays_gone(small, tmp_path):
    secret, edited = remember(small, SECRET), remember(small, "CI runs on Jenkins")
    backups.save(str(small), {}, mine := str(tmp_path / "mine.db"))
    rotate(small)
    with opened(small) as service:
        service.act(edited, "forget")
    purge(small, secret)
    for _ in range(2):  # the second time only the rotating backup knows of the purge
        repair.repair(str(small), mine)
        assert b"zanzibar" not in small.read_bytes()
        assert sql(small, "SELECT status FROM memories WHERE id = ?", edited) == [("forgotten",)]
        os.truncate(small, 0)


def test_an_open_connection_goes_on_with_the_repaired_store(small):
    with opened(small) as service:
        assert service.search(PROJECT, "invoices", 1)
        DAMAGE["search emptied"](small)
        repair.repair(str(small))
        service.save(Draft(SECRET, PROJECT))
        assert service.search(PROJECT, "invoices", 1)
    assert len(texts(small)) == 2 and repair.damage(str(small)) == ""


def test_a_locked_or_newer_store_is_not_taken_for_damaged(small, monkeypatch):
    monkeypatch.setattr("afterword.store.health._PATIENCE", 0)
    with contextlib.closing(sqlite3.connect(small, isolation_level=None)) as writer:
        writer.execute("BEGIN IMMEDIATE")
        with pytest.raises(UnavailableError, match="locked"):
            repair.repair(str(small))
    sql(small, f"PRAGMA user_version = {len(migrations.STEPS) + 1}")
    with pytest.raises(UnavailableError, match="newer"):
        repair.repair(str(small))
    sql(small, "PRAGMA user_version = -77")
    assert repair.repair(str(small)).salvaged == 1


def test_three_backups_are_kept(small):
    taken = [str(rotate(small)) for _ in range(11)]
    assert backups.rotating(str(small)) == taken[:-4:-1]
    assert os.stat(taken[-1]).st_mode & 0o777 == (0o666 if os.name == "nt" else 0o600)  # Windows has no modes


def test_a_damaged_or_emptied_store_rotates_nothing_away(small):
    good = rotate(small)
    os.truncate(small, 0)
    for attempt in (lambda: rotate(small), lambda: remember(small, SECRET)):
        with pytest.raises(UnavailableError, match="it is empty"):
            attempt()
    small.unlink()
    remember(small, SECRET)
    for _ in range(5):
        rotate(small)
    with pytest.raises(InvalidError, match="store lacks"):
        backups.save(str(small), {}, str(good))
    assert "lacks 1 memory" in repair.loss(str(small))
    repair.repair(str(small))
    assert len(texts(small)) == 2 and repair.loss(str(small)) == ""
    rotate(small)
    assert not good.exists()


@pytest.mark.parametrize("state", ["whole", "repaired", "started afresh", "with a damaged backup"])
def test_a_purge_cleans_the_backups_and_leaves_one(small, tmp_path, state):
    secret = remember(small, SECRET)
    first, _ = rotate(small), rotate(small)
    if state == "repaired":
        zero(small, 1)
        repair.repair(str(small))
    elif state == "started afresh":
        small.unlink()
        secret = remember(small, SECRET)
    elif state == "with a damaged backup":
        zero(first, 1)
    purge(small, secret)
    assert [path for path in tmp_path.rglob("*") if path.is_file() and b"zanzibar" in path.read_bytes()] == []
    os.truncate(small, 0)
    repair.repair(str(small))
    assert texts(small) == {"Invoices are rounded half-even"}


def test_a_purge_in_a_damaged_store_cleans_the_backups_in_place(small):
    secret = remember(small, SECRET)
    good = rotate(small)
    sql(small, "UPDATE memories SET details = '{' WHERE id <> ?", secret)
    with contextlib.closing(store := SqliteStore(str(small), None, backups.clean)):
        store.erase([secret])
        store.scrub()
    assert b"zanzibar" not in good.read_bytes() and len(texts(good)) == 1


def test_tables_of_a_later_schema_are_salvaged_too(tmp_path, monkeypatch, request):
    later = (
        "CREATE TABLE later (number {number}, memory_id TEXT NOT NULL, action TEXT NOT NULL, was BLOB)",
        "CREATE TABLE IF NOT EXISTS synced (id TEXT NOT NULL)",
    )
    monkeypatch.setattr(sqlite_file, "STEPS", (*migrations.STEPS, migrations.Step("later", later)))
    request.addfinalizer(salvage.tables.cache_clear)
    salvage.tables.cache_clear()
    kept, gone = remember(path := tmp_path / "memory.db", "CI runs on Buildkite"), remember(path, SECRET)
    sql(path, "INSERT INTO later VALUES (1, ?, 'edited', x'01'), (2, ?, 'edited', x'02')", kept, gone)
    backups.save(str(path), {}, mine := str(tmp_path / "mine.db"))
    sql(path, "DELETE FROM memories WHERE id = ?", gone)
    sql(path, "UPDATE later SET number = 3, action = 'purged', was = NULL WHERE memory_id = ?", gone)
    filler = ", ".join("'1'" for _ in salvage.tables()["synced"])
    sql(path, f"INSERT INTO synced VALUES ({filler})")
    zero(path, holding(path, 'CREATE TABLE "memories"'))
    repair.repair(str(path), mine)
    assert sql(path, "SELECT * FROM later") == [(1, kept, "edited", b"\1"), (3, gone, "purged", None)]
    assert texts(path) == {"CI runs on Buildkite"} and sql(path, "SELECT * FROM synced") == []


def test_an_old_sqlite_is_named(small, monkeypatch):
    monkeypatch.setattr(sqlite_file.sqlite3, "sqlite_version", "3.29.0")
    with pytest.raises(UnavailableError, match=r"SQLite 3\.29\.0, and 3\.30 or later is needed"):
        remember(small, SECRET)


def test_no_other_process_writes_during_a_repair(small, monkeypatch):
    write = f"import sqlite3; sqlite3.connect({str(small)!r}, 0).execute('BEGIN IMMEDIATE')"
    tried = []

    def try_to_write(*_):
        tried.append(subprocess.run([sys.executable, "-c", write], capture_output=True).stderr)
        return ""

    monkeypatch.setattr(repair, "_keep_aside", try_to_write)  # the last step before the new store goes in
    DAMAGE["search emptied"](small)
    repair.repair(str(small))
    assert b"database is locked" in tried[0]


def test_a_source_key_of_a_later_version_is_no_damage(small):
    sql(small, "UPDATE memories SET details = ?", json.dumps({"source": {"harness": "codex", "later": 1}}))
    assert repair.damage(str(small)) == ""
    with opened(small) as service:
        assert service.search(PROJECT, "invoices", 1)[0].source.harness == "codex"


def test_a_store_that_cannot_be_written_is_healthy(small, monkeypatch):
    """From SQLite 3.44, the check of a whole file includes FTS5's, which writes."""

    def connect(path, *_):
        return sqlite3.connect(f"file:{path}?mode=ro", isolation_level=None, uri=True)

    monkeypatch.setattr(sqlite_file, "connect", connect)
    monkeypatch.setattr("afterword.store.health.open_existing", connect)
    with contextlib.closing(SqliteStore(str(small))) as store:
        assert store.warnings() == [] and repair.damage(str(small)) == ""
