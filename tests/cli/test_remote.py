"""The same commands, API and tools against a real gateway on loopback."""

import httpx
import pytest

import afterword
from afterword.settings import load_settings
from tests.cli.support import refusal, texts, write_rows
from tests.mcp.support import call
from tests.server.running import in_thread
from tests.store.stores import opened

FACT = "Invoices are rounded half-even"


@pytest.fixture
def signed_in(box):
    """Gives the environment of a person with some role."""
    with opened(str(box.root / "gateway.db")) as store, in_thread(store) as team:
        box.configure(gatewayUrl=team.url)
        yield lambda name, role: {"AMP_MEMORY_AUTH_HEADER": f"Bearer {team.token(name, role)}"}
    assert not (box.data / "memory.db").exists()


def test_a_members_note_reaches_the_team_through_review(box, signed_in):
    ana, ben = signed_in("ana", "admin"), signed_in("ben", "member")
    assert "once a reviewer approves" in box.cli("remember", FACT, env=ben).stdout
    [waiting] = box.json("review", env=ana)
    id = waiting["id"][:8]
    assert "wait for a reviewer" in box.cli("review", env=ben).stderr
    assert "review approve" in box.cli("review", env=ana).stderr
    assert "Only a reviewer" in refusal(box.cli("review", "approve", id, env=ben, check=False))
    assert "Only an admin" in refusal(box.cli("audit", env=ben, check=False))
    box.cli("review", "approve", id, env=ana)
    assert texts(box.json("search", "invoice", env=ana)) == [FACT]
    assert "approved by ana" in box.cli("show", id, env=ben).stdout
    box.cli("edit", id, "Refunds take a week", env=ana)
    assert box.json("project", env=ana)["memories"] == 1
    assert box.cli("purge", "--project", "--yes", env=ana).stdout == "Erased 1 memory.\n"


def test_import_and_export_cross_several_pages(box, signed_in):
    ana = signed_in("ana", "admin")
    rows = write_rows(box.root / "rows", ({"text": f"Note {n}"} for n in range(1_500)))
    assert box.json("import", rows, env=ana)["added"] == 1_500
    exported = box.cli("export", "--all", env=ana).stdout
    assert box.json("import", "-", stdin=exported, env=ana) == {"added": 0, "updated": 0, "skipped": 1_500}


def test_the_api_and_the_tools(signed_in, monkeypatch):
    monkeypatch.setenv(*signed_in("ana", "admin").popitem())
    with afterword.open_memory() as memory:
        memory.remember(FACT)
        assert FACT in call("memory_search", query="invoice")
        assert "approves" in call("memory_save", text="Refunds take a week")
        assert [found.text for found in memory.list(status="pending")] == ["Refunds take a week"]


def test_without_a_token_nothing_is_saved_anywhere(box, signed_in):
    assert "AMP_MEMORY_AUTH_HEADER" in refusal(box.cli("remember", FACT, check=False))
    assert box.json("list", env=signed_in("ana", "admin")) == []


def test_a_client_that_knows_no_limits_reads_them_in_the_text(box, signed_in):
    ana = signed_in("ana", "admin")
    note = box.json("remember", FACT, "--branch", "v2", env=ana)
    assert texts([note, *box.json("list", env=ana), *box.json("search", "invoice", env=ana)]) == [FACT] * 3
    headers, asked = {"Authorization": ana["AMP_MEMORY_AUTH_HEADER"]}, {"project": note["project"]}
    with httpx.Client(base_url=load_settings().gateway_url, headers=headers, trust_env=False) as old:
        for answer in (
            old.get(f"/v1/memories/{note['id']}"),
            old.get("/v1/memories"),
            old.post("/v1/context", json=asked),
            *(old.post(route, json=asked | {"query": FACT}) for route in ("/v1/search", "/v1/recall")),
        ):
            assert "only on branch v2" in answer.text
