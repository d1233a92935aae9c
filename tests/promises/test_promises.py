"""What a release offered keeps working, and what it stored keeps opening."""

import contextlib
import json
import shutil
import time

import pytest
from click.testing import CliRunner

from afterword.cli.main import cli
from afterword.memory.model import Selection
from afterword.memory.service import MemoryService
from afterword.settings import load_settings
from afterword.store import tokens
from afterword.transfer import jsonl
from tests.postgres import postgres_url  # noqa: F401
from tests.promises import record, surface


def test_no_public_name_has_gone():
    assert surface.recorded() - surface.current() == set()


def test_every_public_name_is_recorded():
    assert surface.current() - surface.recorded() == set(), "run `python -m tests.promises.surface`"


@pytest.fixture(params=sorted(record.RELEASES.iterdir()), ids=lambda path: path.name)
def release(request, box, monkeypatch):
    """A release's files, with the clock set back so that nothing in them has expired."""
    then = int((request.param / "recorded-at").read_text())
    monkeypatch.setattr(time, "time", lambda: then + 60)
    box.git("init", "-q")
    box.git("remote", "add", "origin", record.REMOTE)
    return request.param


def afterword(*args):
    result = CliRunner().invoke(cli, [str(arg) for arg in args], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def rows(text):
    return [json.loads(line) for line in text.splitlines()]


def assert_whole(found, release, but=(), *, on_gateway=False):
    """Later versions may add fields, but every recorded one must still be there."""
    recorded = rows((release / "export.jsonl").read_text("utf-8"))
    recorded = [row for row in recorded if not (on_gateway and row["scope"] == "me")]
    assert {row["status"] for row in recorded} >= {
        "pending",
        "active",
        "rejected",
        "superseded",
        "expired",
        "forgotten",
    }
    for old, new in zip(recorded, found, strict=True):
        assert {key: new[key] for key in old if key not in but} == {
            key: old[key] for key in old if key not in but
        }


def test_its_database_opens_whole_and_its_index_still_works(box, release):
    shutil.copytree(release / "home", box.data)
    assert_whole(rows(afterword("export", "--all")), release)
    for query, expected in [
        ("rounding invoices", "half-even"),
        ("migracion", "índice"),
        ("缓存", "订单"),
        ("negative total", "parseInvoiceTotal"),
    ]:
        assert expected in json.loads(afterword("search", query, "--json"))[0]["text"]
    count = len(rows(afterword("export", "--all")))
    afterword("remember", "CI runs on Buildkite.")
    assert len(rows(afterword("export", "--all"))) == count
    afterword("purge", "--all", "--yes")
    assert afterword("export", "--all") == ""


def test_its_settings_and_private_marks_hold(box, release):
    shutil.copytree(release / "home", box.data)
    settings = load_settings()
    assert (settings.host_id, settings.token_budget) == ("desk", 800)
    assert list(settings.project_modes.values()) == ["learn-only"]
    assert "half-even" in box.prompt("how are invoices rounded?", session="new").context
    assert not box.prompt("how are invoices rounded?", session="private").context


def test_its_export_imports_whole(release):
    afterword("import", release / "export.jsonl")
    assert_whole(rows(afterword("export", "--all")), release)


@pytest.mark.parametrize("upgraded", [False, True])
def test_its_installation_is_recognised_as_ours(box, release, upgraded):
    home = shutil.copytree(release / "codex", box.home / ".codex")
    declared = (home / "hooks.json").read_text().replace("@HOME@", str(box.home))
    (home / "hooks.json").write_text(declared)
    if upgraded:
        box.cli("install", "--harness", "codex")
        for event, groups in json.loads(declared)["hooks"].items():  # or Codex would ask for trust again
            assert json.loads((home / "hooks.json").read_text())["hooks"][event] == groups
    box.cli("uninstall", "--harness", "codex")
    assert [path.name for path in home.rglob("*") if path.is_file() and path.suffix != ".bak"] == []


def test_its_team_database_opens_whole(release, postgres_url):  # noqa: F811
    import psycopg

    from afterword.store.postgres import PostgresStore

    with psycopg.connect(postgres_url) as connection:
        connection.execute((release / "postgres.sql").read_text("utf-8"))
    with contextlib.closing(PostgresStore(postgres_url)) as store:
        service = MemoryService(store, tokens.find(store, tokens.PREFIX + record.TOKEN_BODY).caller, "manual")
        memories = service.page(Selection(oldest_first=True)).memories
        found = [json.loads(jsonl.to_line(memory, with_project=True)) for memory in memories]
        set_by_import = ("author", "private", "promote_at")
        assert_whole(found, release, but=set_by_import, on_gateway=True)
        assert "half-even" in service.search(record.PROJECT, "rounding invoices", 1)[0].text


since_0_2 = pytest.mark.parametrize(
    "release", sorted(record.RELEASES.iterdir())[1:], indirect=True, ids=lambda path: path.name
)


@since_0_2
def test_its_last_decision_can_be_undone(box, release):
    shutil.copytree(release / "home", box.data)
    assert [row["text"] for row in json.loads(afterword("undo", "--json"))] == [record.FIRST_WORDING]


@since_0_2
def test_its_backup_restores_whole(release):
    afterword("repair", "--from", release / "backup.db", "--yes")
    assert_whole(rows(afterword("export", "--all")), release, but=("needed",))  # the latest lie with receipts


@since_0_2
def test_its_sync_repository_arrives_whole(box, release):
    remote = shutil.copytree(release / "synced", box.root / "remote")
    for command in (("init", "-q", "-b", "afterword/memory"), ("add", "."), ("commit", "-qm", "Recorded")):
        box.git(*command, cwd=remote)
    assert ", 0 sent" in afterword("sync", "setup", remote)
    found = {row["id"]: row for row in rows(afterword("export", "--all"))}
    in_order = [found[row["id"]] for row in rows((release / "export.jsonl").read_text("utf-8"))]
    assert_whole(
        in_order, release, but=("revision", "promote_at", "expires_at", "needed")
    )  # each machine's own


@pytest.mark.parametrize(
    "release", sorted(record.RELEASES.iterdir())[2:], indirect=True, ids=lambda path: path.name
)
def test_its_names_private_notes_and_open_work_hold(box, release):
    shutil.copytree(release / "home", box.data)
    assert afterword("show", "deploy-cmd").startswith("make deploy\n")
    assert afterword("show", "locker").startswith(record.FOR_ME)
    assert record.FOR_ME not in box.start().context + box.prompt(f"Is my locker {record.FOR_ME}?").context
    assert "backfill the old rows" in afterword("handoff")
