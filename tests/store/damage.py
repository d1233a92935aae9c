"""A store of 1,501 memories, and real ways to damage it."""

import contextlib
import os
import sqlite3
import subprocess
import sys

from afterword.memory.model import Caller, Memory
from afterword.memory.service import MemoryService
from afterword.store.sqlite import SqliteStore

PAGE, COUNT, PROJECT = 4_096, 1_501, "git.example.test/t/shop"
LONG = "The ledger export " + " ".join(f"колонка{n}" for n in range(170))  # spills into overflow pages
_CRASH = """
import os, sqlite3, sys
store = sqlite3.connect(sys.argv[1], isolation_level=None)
store.executescript("PRAGMA cache_size = 5; BEGIN; UPDATE memories SET text = 'half written ' || text;")
os.kill(os.getpid(), 9)
"""


def fill(path):
    rows = [
        Memory(text=f"Service w{n} listens on port {7000 + n}", project=PROJECT) for n in range(COUNT - 1)
    ]
    with contextlib.closing(MemoryService(SqliteStore(str(path)), Caller(), "auto")) as service:
        for start in range(0, COUNT - 1, 500):
            service.import_memories(rows[start : start + 500])
        service.import_memories([Memory(text=LONG, project=PROJECT)])


def sql(path, statement, *values):
    with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as connection:
        return connection.execute(statement, values).fetchall()


def zero(path, page, length=PAGE):
    with open(path, "r+b") as file:
        file.seek((page - 1) * PAGE)
        file.write(bytes(length))


def root(path, name):
    return sql(path, "SELECT rootpage FROM sqlite_master WHERE name = ?", name)[0][0]


def holding(path, text):
    return path.read_bytes().index(text.encode()) // PAGE + 1


def crash(path):
    assert subprocess.run([sys.executable, "-c", _CRASH, path]).returncode == (9 if os.name == "nt" else -9)
    assert os.path.getsize(f"{path}-journal") and b"half written" in path.read_bytes()


DAMAGE = {
    "header": lambda path: zero(path, 1, 100),
    "first page": lambda path: zero(path, 1),
    "schema": lambda path: zero(path, holding(path, 'CREATE TABLE "memories"')),
    "interior": lambda path: zero(path, root(path, "memories")),
    "leaf": lambda path: zero(path, holding(path, "Service w700 listens")),
    "overflow": lambda path: zero(path, path.read_bytes().rindex("колонка169".encode()) // PAGE + 1),
    "index": lambda path: zero(path, root(path, "sqlite_autoindex_memories_1")),
    "audit": lambda path: zero(path, root(path, "audit")),
    "search page": lambda path: zero(path, root(path, "postings_data")),
    "search blocks": lambda path: sql(path, "UPDATE postings_data SET block = zeroblob(length(block))"),
    "search emptied": lambda path: sql(path, "INSERT INTO postings (postings) VALUES ('delete-all')"),
    "search signposts": lambda path: sql(path, "UPDATE postings_idx SET pgno = 2"),
    "term counts": lambda path: sql(path, "DELETE FROM term_counts"),
    "garbled row": lambda path: sql(path, "UPDATE memories SET details = '{' WHERE number = 9"),
    "cut in half": lambda path: os.truncate(path, path.stat().st_size // 2 + 77),
    "emptied": lambda path: os.truncate(path, 0),
}
