"""`backup`, `repair`, and what `doctor`, `export` and the hooks do about damage."""

import json
import os
import shutil
import time

import pytest

from afterword.errors import UnavailableError
from afterword.hooks import upkeep
from afterword.settings import load_settings
from afterword.store import backups, repair
from tests.cli.support import refusal, save, texts
from tests.sandbox import WINDOWS
from tests.store.damage import DAMAGE
from tests.workspace.test_project import key, repository

FACT, QUESTION = "Invoices are rounded half-even", "how are invoices rounded?"


@pytest.fixture
def store(box):
    save(FACT)
    return box.data / "memory.db"


def problems(box):
    findings = json.loads(box.cli("doctor", "--json", check=False).stdout)["findings"]
    return [
        f"{f['message']} {f['fix']}" for f in findings if f["level"] == "problem" and f["check"] != "hooks"
    ]


@pytest.mark.parametrize("kind", ["header", "interior", "search blocks", "emptied", "deleted"])
def test_doctor_names_the_command_that_mends_it(box, store, kind):
    assert "1 memory" in box.cli("backup").stdout
    DAMAGE.get(kind, os.unlink)(store)
    [problem] = problems(box)
    assert "Run `afterword repair`" in problem
    assert "--yes" in box.cli("repair", check=False).stderr
    assert "1 memory" in box.cli("repair", "--yes").stdout
    assert FACT in box.prompt(QUESTION).context
    assert "Nothing was changed" in box.cli("repair").stdout


@pytest.mark.parametrize("lose", [DAMAGE["emptied"], os.unlink])
def test_an_emptied_store_overwrites_no_good_copy(box, store, lose):
    commands = [("export", "--all", box.root / "all.jsonl"), ("backup", box.root / "all.db")]
    for command in commands:
        box.cli(*command)
    lose(store)
    for command in commands:
        refusal(box.cli(*command, check=False))
        assert FACT.encode() in command[-1].read_bytes()


def test_a_backup_restores_on_another_machine_with_its_aliases(box):
    save(FACT, repository(box, "shop", "https://git.example.test/t/old"))
    box.git("remote", "set-url", "origin", "https://git.example.test/t/new")
    key(box.project)
    box.cli("backup", file := box.root / "my copy?#%.db")
    shutil.rmtree(box.data)
    said = box.cli("repair", "--from", file, "--yes").stdout
    assert "Restored 1 memory" in said and "lost" not in said
    assert texts(box.json("list")) == [FACT]


def test_the_wrong_file_is_refused(box, store):
    box.cli("export", "--all", export := box.root / "all.jsonl")
    for arguments, cause in [
        (("backup", store), "store itself"),
        (("backup", export), "is no backup"),
        (("backup", box.root), "is no backup"),
        (("repair", "--yes", "--from", export), "afterword import"),
        (("repair", "--from", box.root / "absent"), "not a file"),
    ]:
        assert cause in refusal(box.cli(*arguments, check=False))
    box.configure(gatewayUrl="https://memory.example.test")
    assert "gateway" in refusal(box.cli("backup", check=False))


def test_purging_everything_leaves_nothing_to_restore(box, store):
    box.cli("backup")
    box.cli("purge", "--all", "--yes")
    assert b"half-even" not in box.stored_bytes()
    assert len(backups.rotating(str(store))) == 1 and problems(box) == []


def test_a_hook_starts_the_daily_backup_which_first_rebuilds_a_damaged_index(box, store):
    job, settings = upkeep.JOBS["backup"], load_settings()
    assert not job.due(settings, "")
    os.utime(f"{store}-made", (0, 0))
    DAMAGE["search emptied"](store)
    box.start()
    deadline = time.monotonic() + 60
    while not backups.rotating(str(store)) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert FACT in box.prompt(QUESTION, session="two").context
    assert not job.due(settings, "")
    os.utime(box.data / "state/upkeep/backup", (0, 0))
    assert job.due(settings, "")


def test_upkeep_skips_an_unchanged_store_and_leaves_harmed_rows_to_the_user(store):
    os.utime(store, (0, 0))
    for _ in range(2):
        upkeep.JOBS["backup"].work(load_settings(), "", 0)
    DAMAGE["interior"](store)
    with pytest.raises(UnavailableError, match="afterword repair"):
        upkeep.JOBS["backup"].work(load_settings(), "", 0)
    assert len(backups.rotating(str(store))) == 1 and repair.damage(str(store))


@pytest.mark.parametrize("is_changed_since", [False, True])
def test_a_store_that_lacks_only_edits_overwrites_no_backup_and_gets_them_back(box, store, is_changed_since):
    (id,), before = (row["id"] for row in box.json("list")), store.read_bytes()
    box.cli("edit", id, "Invoices are rounded up")
    box.cli("backup", file := box.root / "all.db")
    store.write_bytes(before)
    if is_changed_since:
        box.cli("pin", id)
    assert "changes that the store lacks" in refusal(box.cli("backup", file, check=False))
    box.cli("repair", "--from", file, "--yes")
    assert [(row["text"], row["pinned"]) for row in box.json("list")] == [
        ("Invoices are rounded up", is_changed_since)
    ]
    box.cli("backup", file)


@pytest.mark.skipif(WINDOWS, reason="needs ulimit")
def test_a_backup_on_a_full_disk_fails_in_one_line(box, store):
    result = box.run("sh", "-c", "ulimit -f 8; exec afterword backup", env={"PYTHONDONTWRITEBYTECODE": "1"})
    assert "cannot be written" in refusal(result) and backups.rotating(str(store)) == []
