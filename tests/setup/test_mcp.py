"""`setup`'s MCP step in each client whose files we edit ourselves."""

import json
from pathlib import Path

import pytest

from afterword import clients
from afterword.clients.config import program_of
from afterword.setup import mcp
from afterword.setup.records import Record, key_of
from tests.cli.support import on_terminal
from tests.sandbox import BIN
from tests.setup.support import write

PROGRAM = str(BIN / "afterword")
COMMENTED = """\
// Mine. See https://example.test/docs
{
  /* "mcpServers": {}, */
  "mcpServers": {
    "tracker": {"command": "tracker"} // at work
  }
}
"""


def take(record, client, program=PROGRAM):
    """The titles of what was offered."""
    offers = [*mcp.move_offers(record, client, program), *mcp.offers(record, [client], program)]
    for offer in offers:
        for action in offer.actions.values():
            action()
    return [offer.title for offer in offers]


def test_one_question_serves_six_clients_and_uninstall_restores_every_byte(box):
    contents = {
        ".claude.json": "{}",
        ".claude/settings.json": '{"model": "x"}',
        ".gemini/settings.json": COMMENTED,
        ".qwen/settings.json": "\ufeff" + COMMENTED.replace("\n", "\r\n"),
        ".copilot/mcp-config.json": '{"mcpServers":{}}',
        ".config/opencode/opencode.jsonc": '{\n\t"mcp": {\n\t\t"tracker": {"a": 1,}, // off\n\t},\n}',
        ".cursor/mcp.json": '{\n    "mcpServers": {}\n}\n',
    }
    files = {write(box.home / name, text): text.encode() for name, text in contents.items()}
    shown = on_terminal(box, "setup", typed="\n\n")
    assert shown.count("[Y/n]") == 1 and "0 problems, 0 warnings" in shown
    found = [one for one in box.json("doctor")["findings"] if one["check"] == "mcp"]
    assert [one["level"] for one in found] == ["ok"] * 6
    assert "MCP" not in box.cli("setup", "--yes").stdout
    assert "stays" not in box.cli("uninstall").stdout
    assert {path: path.read_bytes() for path in files} == files


def test_a_client_that_was_declined_is_not_taken_with_a_new_one(box):
    record, targets = Record(), [clients.get(name) for name in ("qwen", "copilot", "opencode")]
    (declined,) = mcp.offers(record, targets[:1], PROGRAM)
    record.settle(declined.actions)
    again, new = mcp.offers(record, targets, PROGRAM)
    assert again.title == declined.title and new.title == "MCP server for GitHub Copilot CLI and OpenCode"


@pytest.mark.parametrize("name", ["gemini", "qwen"])
def test_trust_is_seen_among_comments(box, name):
    text = COMMENTED.replace('"tracker": {', '"afterword": {"trust": true, ')
    write(box.home / f".{name}/settings.json", text)
    assert take(Record(), clients.get(name)) == []


@pytest.mark.parametrize("name", ["claude", "opencode"])
def test_our_entry_follows_a_moved_program_until_the_user_changes_it(box, name):
    record, client = Record(), clients.get(name)
    entry_for, path = client.mcp_entry, Path(client.mcp_file(client.home()))
    take(record, client, "/old/afterword")
    write(path, {client.mcp_key: {"afterword": entry_for("/old/afterword") | {"timeout": 9}}})
    take(record, client, "/new/afterword")
    assert mcp.registered(client) == entry_for("/new/afterword") | {"timeout": 9}
    write(path, {client.mcp_key: {"afterword": entry_for("/my/wrapper")}})
    assert mcp.SERVER_NAME not in mcp.take_back(record, client, dry_run=False)
    take(record, client, "/new/afterword")
    assert program_of(mcp.registered(client)) == "/my/wrapper"


def test_opencodes_entry_is_found_after_its_other_file_appears(box):
    record, opencode = Record(), clients.get("opencode")
    path = write(box.home / ".config/opencode/opencode.jsonc", "{}")
    take(record, opencode)
    write(path.with_suffix(".json"), {})
    assert take(record, opencode) == []
    assert mcp.take_back(record, opencode, dry_run=False) == [mcp.SERVER_NAME] and path.read_text() == "{}"


def test_permissions_that_were_added_twice_go_together_with_the_file_made_for_them(box):
    record, claude, path = Record(), clients.get("claude"), box.home / ".claude/settings.json"
    take(record, claude)
    first, *rest = json.loads(path.read_text())["permissions"]["allow"]
    write(path, {"permissions": {"allow": [first]}})
    take(record, claude)
    assert json.loads(path.read_text())["permissions"]["allow"] == [first, *rest]
    assert len(record.added_to(claude).rules) == 2
    mcp.take_back(record, claude, dry_run=False)
    assert not path.exists() and record.clients == {}


@pytest.mark.parametrize("name", ["claude", "gemini"])
def test_an_upgrade_permits_a_tool_that_it_brings(box, name):
    record, client = Record(), clients.get(name)
    permissions = client.mcp_permissions
    earlier = permissions._replace(
        decisions=lambda *given: dict([*permissions.decisions(*given).items()][:-1])
    )
    box.cli("install", "--harness", name)
    take(record, client._replace(mcp_permissions=earlier))
    record.settle([key_of("mcp", client), key_of("permissions", client)])
    assert "" in permissions.decisions(client.home(), "", False).values()
    box.cli("setup", "--yes")
    assert set(permissions.decisions(client.home(), "", False).values()) == {"allow"}
    box.cli("uninstall")
    assert set(permissions.decisions(client.home(), "", False).values()) == {""}


@pytest.mark.parametrize("command", [["uninstall"], ["setup", "--yes"]])
def test_an_entry_in_a_file_that_the_client_does_not_read_is_taken_out(box, command):
    """As 0.2.0 left it on Windows."""
    misplaced, usual = box.home / ".claude/.claude.json", box.home / ".claude.json"
    misplaced.parent.mkdir()
    box.cli("setup", "--yes", env={"CLAUDE_CONFIG_DIR": str(misplaced.parent)})
    assert misplaced.exists() and not usual.exists()
    box.cli(*command)
    assert not misplaced.exists()
    if "setup" in command:
        assert program_of(mcp.registered(clients.get("claude"))) == PROGRAM
        assert [one["level"] for one in box.json("doctor")["findings"] if one["check"] == "mcp"] == ["ok"]
        box.cli("uninstall")
    assert not usual.exists() and not (box.home / ".claude/settings.json").exists()
