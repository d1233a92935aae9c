"""The SQLite file, among parallel sessions and on bad disks."""

import contextlib
import os
import shlex
import shutil
import signal
import sqlite3
import stat
import subprocess
import sys
import textwrap
import time

import pytest

from afterword.errors import UnavailableError
from afterword.memory.model import Changes, Memory
from afterword.store import migrations, sqlite_file
from afterword.store.sqlite import SqliteStore
from tests.memory.support import BANK, DAY, JENKINS, ROUNDING, SHOP, Person, assert_index_is_true
from tests.sandbox import REPOSITORY

PRELUDE = """
import os, sys
from afterword.errors import UnavailableError
from afterword.memory.model import Memory
from afterword.store.sqlite import SqliteStore
from tests.memory.support import SHOP, Person
store = SqliteStore(sys.argv[1])
me = Person(store)
"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / "data" / "memory.db"


@pytest.fixture
def store(path):
    with contextlib.closing(SqliteStore(str(path))) as store:
        yield store


def start(path, program, *arguments, through=()):
    """Another process, in which `me` uses the same file."""
    command = [*through, sys.executable, "-c", PRELUDE + textwrap.dedent(program), path, *arguments]
    return subprocess.Popen(command, cwd=REPOSITORY, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def finish(process, code=0):
    output = process.communicate(timeout=120)[0]
    assert process.returncode == code
    return output.splitlines()


def after_mounting(*options):
    """A prefix that runs a command under a mount which no other process sees."""
    prefix = ["unshare", "-rm", "sh", "-c", f'mount {shlex.join(map(str, options))} && exec "$@"', "sh"]
    if not shutil.which("unshare") or subprocess.run([*prefix, "true"], capture_output=True).returncode:
        pytest.skip("cannot mount in a private namespace here")
    return prefix


def failure(call, *arguments):
    with pytest.raises(UnavailableError) as caught:
        call(*arguments)
    return caught.value


def test_sixteen_processes_that_create_the_file_at_once_lose_nothing(path, store):
    program = """
        print(flush=True)
        sys.stdin.read()
        me.remember(f"Note {sys.argv[2]}.")
        print(me.offer("Said by all.", key="one").created)
    """
    processes = [start(path, program, str(number)) for number in range(16)]
    for process in processes:
        process.stdout.readline()
    for process in processes:
        process.stdin.close()
        process.stdin = None
    assert sorted(finish(process)[0] for process in processes) == ["False"] * 15 + ["True"]
    assert len(Person(store).everything()) == 17
    assert_index_is_true(store)


def test_a_held_lock_stops_writes_in_time_and_neither_reads_nor_receipts(path, me, clock):
    me.remember(ROUNDING)
    me.offer("Fixed the export.", "outcome")
    clock.advance(31 * DAY)  # so that upkeep wants the lock too
    hook = Person(SqliteStore(str(path), time.monotonic() + 0.2))
    with contextlib.closing(hook), contextlib.closing(sqlite3.connect(path)) as other:
        other.execute("BEGIN IMMEDIATE")
        assert me.recalls("invoices rounded") == [ROUNDING] and len(me.receipts("", 5)) == 1
        assert failure(hook.offer, JENKINS).kind == "store locked"
        other.rollback()
        other.execute("BEGIN EXCLUSIVE")
        assert failure(hook.recalls, "invoices").kind == "store locked"
        other.rollback()
        assert hook.offer(JENKINS).created and me.status().warnings == ()


def test_a_long_write_stalls_no_reader(path, store, me):
    me.remember(ROUNDING)
    impatient = Person(SqliteStore(str(path), deadline=0))
    with contextlib.closing(impatient), store.writing():
        store.rows("PRAGMA cache_size = 5")  # so that this is far more than the cache holds
        me.import_memories([Memory(f"Row {n}.", project=BANK) for n in range(1_000)])
        assert impatient.recalls("invoices rounded") == [ROUNDING]


def test_hooks_read_and_write_while_an_import_runs(path, store):
    program = """
        for batch in range(1_000):
            me.import_memories([Memory(f"Row {batch} {n}.", project=SHOP) for n in range(1_000)])
            print(flush=True)
    """
    me = Person(store)
    me.remember(ROUNDING)
    with start(path, program) as importer:
        try:
            for number in range(3):
                importer.stdout.readline()
                assert me.recalls("invoices rounded") == [ROUNDING]
                assert me.offer(f"Fixed bug {number}.", "outcome").created
            assert importer.poll() is None
        finally:
            importer.kill()
    imported = len(me.everything(origin="imported"))
    assert imported >= 3_000 and imported % 1_000 == 0
    assert_index_is_true(store)


@pytest.mark.parametrize("exists", [True, False])
def test_a_read_only_folder_can_be_searched_and_says_why_it_cannot_be_written(path, me, clock, exists):
    path.parent.mkdir()
    if exists:
        clock.now = DAY  # long ago, so that upkeep is due
        me.remember(ROUNDING)
        me.offer("Fixed the export.", "outcome")
    program = """
        found = me.search(SHOP, "invoices", 5), me.recalls("invoices rounded"), me.everything(kind="fact")
        print(*map(len, found))
        print(*me.status().warnings)
        try:
            me.remember("Anything.")
        except UnavailableError as error:
            print(error)
    """
    read_only = after_mounting("--bind", "-o", "ro", path.parent, path.parent)
    found, warning, refusal = finish(start(path, program, through=read_only))
    assert found.split() == [str(int(exists))] * 3
    assert f"{path} is read-only" in warning and f"{path} is read-only" in refusal


def test_a_full_disk_loses_no_acknowledged_write_and_mends_with_space(path):
    path.parent.mkdir()
    program = """
        ballast = sys.argv[1] + ".ballast"
        with open(ballast, "wb") as file:
            file.write(bytes(500_000))
        saved = 0
        try:
            while True:
                me.remember(f"Okapi {saved} " + "filler " * 250)
                saved += 1
        except UnavailableError as error:
            print(error)
        assert 0 < saved == len(me.everything()) and me.search(SHOP, "okapi", 1)
        os.unlink(ballast)
        assert me.remember("There is room again.").created and not me.status().warnings
    """
    small_disk = after_mounting("-t", "tmpfs", "-o", "size=800k", "tmpfs", path.parent)
    assert "Free some disk space" in finish(start(path, program, through=small_disk))[0]


def test_without_fts5_the_error_names_the_cause_and_the_cure(store, me, monkeypatch):
    first = migrations.STEPS[0]
    lacking = first._replace(sqlite=tuple(sql.replace("fts5", "fts5_absent") for sql in first.sqlite))
    with monkeypatch.context() as patch:
        patch.setattr(sqlite_file, "STEPS", (lacking,))
        assert "lacks FTS5. Install" in str(failure(me.remember, ROUNDING))
    assert me.remember(ROUNDING).created

    store.rows("PRAGMA writable_schema = ON")
    store.rows("UPDATE sqlite_master SET sql = replace(sql, 'fts5', 'fts5_absent')")
    store.close()
    assert failure(me.status).kind == failure(me.recalls, "invoices").kind == "no FTS5"
    assert [memory.text for memory in me.everything()] == [ROUNDING]  # so it can still be exported


def test_a_migration_that_is_killed_midway_leaves_every_row_and_runs_again(path, store, me):
    me.import_memories([Memory(f"{n} {'filler ' * 250}", project=SHOP) for n in range(100)])
    before = me.everything()
    store.close()
    program = """
        import signal
        from afterword.store import migrations, sqlite_file
        statements = ("CREATE TABLE later (x)", "UPDATE memories SET topic = topic || '!'", "SELECT pause()")
        sqlite_file.STEPS += (migrations.Step("later", statements),)
        connection = sqlite_file.connect(sys.argv[1], 1)
        connection.execute("PRAGMA cache_size = 5")  # so that half-done work reaches the file
        connection.create_function("pause", 0, lambda: os.kill(os.getpid(), int(sys.argv[2])))
        sqlite_file.migrate(connection, sys.argv[1])
        print(*{memory.topic for memory in me.everything()})
    """
    finish(start(path, program, str(signal.SIGKILL.value)), -signal.SIGKILL)
    assert os.path.exists(f"{path}-journal") and me.everything() == before
    assert finish(start(path, program, "0")) == ["!"]


def newer(path):
    with contextlib.closing(sqlite3.connect(path)) as connection:
        connection.execute(f"PRAGMA user_version = {len(migrations.STEPS) + 1}")


def zeroed(path):
    path.write_bytes(bytes(100) + path.read_bytes()[100:])


def cut_short(path):
    os.truncate(path, 6_000)


@pytest.mark.parametrize(
    ("spoil", "kind"), [(newer, "store too new"), (zeroed, "store damaged"), (cut_short, "store damaged")]
)
def test_a_newer_or_damaged_file_is_refused_and_left_untouched(path, store, me, spoil, kind):
    me.remember(ROUNDING)
    store.close()
    spoil(path)
    before = path.read_bytes()
    for call in ((me.status,), (me.block,), (me.recalls, "x"), (me.remember, "x"), (me.purge_project, None)):
        error = failure(*call)
        assert error.kind == kind and str(path) in str(error)
    assert path.read_bytes() == before


def test_a_garbled_row_is_reported_as_damage(store, me):
    me.remember(ROUNDING)
    store.rows("UPDATE memories SET details = '{\"ta'")
    assert failure(me.everything).kind == "store damaged"


def test_damaged_receipts_cost_no_recall_and_start_afresh(path, me):
    me.remember(ROUNDING)
    path.with_name("memory-receipts.db").write_bytes(b"x" * 5_000)
    assert me.recalls("invoices rounded") == me.recalls("invoices rounded") == [ROUNDING]
    assert me.receipts("", 5)


def test_a_network_home_gets_a_warning_and_no_wal(tmp_path, path, store, me, monkeypatch):
    table = tmp_path / "mounts"
    table.write_text(
        f"/dev/a / ext4 rw 0 0\nnas:/a {path.parent} nfs4 rw 0 0\nnas:/b /my\\040home cifs rw 0 0\n"
        f"/dev/b {path.parent}/local ext4 rw 0 0\n"
    )
    is_on_network = sqlite_file.is_on_network
    places = ("/my home/x.db", "/my homework/x.db", f"{path.parent}/local/x.db")
    assert [is_on_network(place, str(table)) for place in places] == [True, False, False]
    monkeypatch.setattr(sqlite_file, "is_on_network", lambda file: is_on_network(file, str(table)))
    assert "network file system" in me.status().warnings[0]
    assert store.rows("PRAGMA journal_mode") == [("delete",)]


@pytest.mark.parametrize("linked", [False, True])
def test_the_files_and_their_folder_are_the_owners_alone(tmp_path, path, linked):
    (tmp_path / "link.db").symlink_to(path)
    umask = os.umask(0o022)
    try:
        with contextlib.closing(Person(SqliteStore(str(tmp_path / "link.db" if linked else path)))) as me:
            me.remember(ROUNDING)
            me.recalls("invoices rounded")
    finally:
        os.umask(umask)
    assert stat.S_IMODE(path.parent.stat().st_mode) == 0o700
    assert [stat.S_IMODE(file.stat().st_mode) for file in tmp_path.rglob("memory.db")] == [0o600]
    assert [stat.S_IMODE(file.stat().st_mode) for file in tmp_path.rglob("*-receipts.db")] == [0o600]


@pytest.mark.parametrize("others", [0, 3_000])
@pytest.mark.parametrize("how", ["one", "forgotten", "project"])
def test_a_purge_leaves_no_byte_of_the_text_or_its_terms(path, me, others, how):
    def fill(part):
        for first in range(part, others, 1_000):
            me.import_memories([Memory(f"Row w{n} x{n}.", project=BANK) for n in range(first, first + 500)])

    def traces():
        stored = b"".join(file.read_bytes() for file in path.parent.iterdir()).lower()
        # The index stores a term without the start that it shares with the one before.
        return [
            word
            for word in ("okapi", "uokka", "anzibar", "ombat", "arwhal", "缓存")
            if word.encode() in stored
        ]

    fill(0)
    saved = me.offer("The quokka feed runs nightly.", topic="zanzibar", tags=("wombat",), cues=("narwhal",))
    me.edit(saved.id, Changes("The big okapi feed 缓存 runs nightly."))
    assert me.recalls("okapi feed nightly")
    fill(500)
    if how == "forgotten":
        me.act(saved.id, "forget")
        assert (
            me.search(SHOP, "okapi", 5),
            me.block(),
            me.everything(project=SHOP, statuses=("active",)),
        ) == ([], "", [])
    assert "okapi" in traces()
    me.purge_project(SHOP) if how == "project" else me.purge(saved.id)
    assert traces() == []
    assert len(me.everything()) == others


def test_a_purge_that_cannot_compact_the_file_says_so(store, me, monkeypatch):
    def locked():
        raise UnavailableError("Locked.", "store locked")

    saved = me.remember(ROUNDING)
    monkeypatch.setattr(store, "scrub", locked)
    assert str(failure(me.purge, saved.id)).startswith("Erased, but traces may stay")
