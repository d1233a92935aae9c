"""Erased stays erased, and nothing else is erased: through the real commands and hooks."""

import contextlib
import json
import shutil
import sqlite3
from unittest import mock

import pytest

from afterword.settings import load_settings
from afterword.store import sqlite_file
from afterword.store.migrations import STEPS, Step
from afterword.transfer import importing
from tests.transfer.sources import bring, claude_folder, write

SECRET = "The vault for payroll is behind the zanzibar poster."
KEPT = "Staging listens on port 5433."
LATER = "Invoices are rounded half-even."


def texts(box):
    return {row["text"]: row["id"] for row in map(json.loads, box.cli("export", "--all").stdout.splitlines())}


def erase(box, how):
    if how == "undo":
        return box.cli("undo")
    if how == "id":
        return box.cli("purge", next(id for text, id in texts(box).items() if "zanzibar" in text))
    return box.cli("purge", how, "--yes")


def is_nowhere(box):
    """Look in every file, and inside git's objects."""
    copies = box.data.glob("sync/*/git")
    objects = (box.run("git", "--git-dir", c, "cat-file", "--batch-all-objects", "--batch") for c in copies)
    return b"zanzibar" not in box.stored_bytes() and not any("zanzibar" in one.stdout for one in objects)


def with_remote(box, *options):
    box.git("init", "--quiet", "--bare", remote := box.root / "remote.git")
    box.cli("sync", "setup", remote, *options)
    box.cli("sync")
    assert list(box.data.glob("sync/*/git"))
    return remote


@pytest.mark.parametrize("how", ["id", "--project", "--all"])
@pytest.mark.parametrize(
    ("name", "changed"),
    [
        ("MEMORY.md", f"- {SECRET}\n- {LATER}\n"),
        ("MEMORY.md", f"- {LATER}\n\n## Office\n\n- {SECRET}\n"),
        ("office.md", f"{SECRET}\n"),
    ],
)
def test_a_followed_file_does_not_bring_it_back(box, how, name, changed):
    write(claude_folder(box) / "MEMORY.md", f"- {SECRET}\n")
    bring(box, "claude", "--follow")
    erase(box, how)
    write(claude_folder(box) / "MEMORY.md", f"- {SECRET}\n- {LATER}\n")
    write(claude_folder(box) / name, changed)
    importing.catch_up(load_settings(), str(box.project))
    assert list(texts(box)) == [LATER] and is_nowhere(box)
    box.cli("remember", SECRET)
    assert SECRET in texts(box)


def test_an_import_that_is_asked_for_refills_a_purged_project(box):
    write(claude_folder(box) / "MEMORY.md", f"- {SECRET}\n")
    bring(box, "claude")
    erase(box, "--project")
    bring(box, "claude")
    box.cli("backup")
    box.cli("repair")
    assert list(texts(box)) == [SECRET]


@pytest.mark.parametrize("how", ["id", "undo", "--project", "--all"])
@pytest.mark.parametrize("first", ["list", "backup", "repair"])
def test_an_older_store_that_is_put_back_forgets_it_again(box, how, first):
    box.cli("remember", KEPT, "--global")
    box.cli("remember", SECRET)
    box.cli("backup")
    shutil.copy(box.data / "memory.db", older := box.root / "older.db")
    erase(box, how)
    assert is_nowhere(box)
    shutil.copy(older, box.data / "memory.db")
    box.cli(first)
    assert is_nowhere(box)
    box.cli("repair", "--yes", "--from", older)
    assert list(texts(box)) == [KEPT] * (how != "--all") and is_nowhere(box)
    box.cli("remember", SECRET)
    assert SECRET in texts(box)


def test_a_hook_gives_nothing_erased_from_an_older_store(box):
    box.cli("remember", KEPT)
    box.cli("remember", SECRET)
    older = (box.data / "memory.db").read_bytes()
    erase(box, "id")
    (box.data / "memory.db").write_bytes(older)
    context = box.start().context
    assert KEPT in context and "zanzibar" not in context and is_nowhere(box)


def test_repair_knows_of_a_purge_when_the_store_and_its_backups_are_lost(box):
    box.cli("remember", KEPT)
    box.cli("remember", SECRET)
    box.cli("backup", mine := box.root / "mine.db")
    erase(box, "id")
    (box.data / "memory.db").write_bytes(b"")
    shutil.rmtree(box.data / "memory-backups", ignore_errors=True)
    box.cli("repair", "--yes", "--from", mine)
    assert list(texts(box)) == [KEPT] and is_nowhere(box)


@pytest.mark.parametrize("how", ["id", "undo", "--project"])
def test_no_git_copy_holds_it_even_if_the_push_fails(box, how):
    box.cli("remember", SECRET)
    remote = with_remote(box)
    assert not is_nowhere(box)
    said = erase(box, how).stdout
    assert is_nowhere(box) and (how == "undo" or "history in the remote still holds" in said)
    write(hook := remote / "hooks/pre-receive", "#!/bin/sh\nexit 1\n")
    hook.chmod(0o700)
    assert box.cli("sync", check=False).returncode == 1 and is_nowhere(box)
    hook.unlink()
    box.cli("sync")
    assert is_nowhere(box) and not texts(box)


@pytest.mark.parametrize("how", ["id", "undo", "--project"])
def test_sync_does_not_fetch_it_into_a_store_from_before_it_was_saved(box, how):
    box.cli("remember", KEPT, "--global")
    with_remote(box)
    older = (box.data / "memory.db").read_bytes()
    box.cli("remember", SECRET)
    box.cli("sync")
    erase(box, how)
    (box.data / "memory.db").write_bytes(older)
    box.cli("sync")
    assert list(texts(box)) == [KEPT] and is_nowhere(box)


@pytest.mark.parametrize("how", ["id", "undo", "--project"])
def test_only_the_handoffs_that_quote_it_go(box, how):
    (bank := box.root / "bank").mkdir()
    box.cli("remember", SECRET)
    box.stop("Should I look behind the zanzibar one?", session="reworded")
    box.stop(f"As you said: {SECRET} Shall I go on?", session="quoted", cwd=bank)
    box.stop("Should the payroll ledger use cents?", session="other", cwd=bank)
    box.stop("Should the basket keep coupons?", session="own")
    erase(box, how)
    stored = box.stored_bytes()
    assert is_nowhere(box) and b"ledger use cents" in stored
    assert (b"keep coupons" in stored) == (how != "--project")


def test_a_purge_from_before_the_list_outlasts_an_older_store(box):
    box.cli("remember", KEPT)
    box.cli("remember", SECRET)
    older = (box.data / "memory.db").read_bytes()
    erase(box, "id")
    (box.data / "memory.db-erased").unlink()
    step = next(number for number, step in enumerate(STEPS) if step.name == "what has been erased")
    with contextlib.closing(sqlite3.connect(box.data / "memory.db")) as store:
        store.executescript(f"DROP TABLE erasures; PRAGMA user_version = {step}; PRAGMA application_id = 0")
    with mock.patch.object(sqlite_file, "STEPS", STEPS[: step + 1] + (Step(""),) * (len(STEPS) - step - 1)):
        box.cli("list")
    (box.data / "memory.db").write_bytes(older)
    assert list(texts(box)) == [KEPT] and is_nowhere(box)


@pytest.mark.parametrize("how", ["id", "undo", "--project", "--all"])
@pytest.mark.parametrize("own_lines", [1, 179])
def test_what_was_exported_to_claude_code_goes_too(box, how, own_lines):
    index = write(claude_folder(box) / "MEMORY.md", own := "- A line of its own.\n" * own_lines)
    box.cli("remember", KEPT, "--global")
    box.cli("remember", SECRET)
    box.cli("export", "--to", "claude")
    assert (claude_folder(box) / "afterword-more.md").exists() == (own_lines > 1)
    erase(box, how)
    left = "".join(path.read_text() for path in claude_folder(box).iterdir())
    assert "zanzibar" not in left and (KEPT in left) == (how != "--all") and index.read_text().startswith(own)
    assert "changed" not in box.cli("export", "--to", "claude").stderr
