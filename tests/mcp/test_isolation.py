"""The server runs none of the project's code, whatever `PYTHONPATH` names."""

import json
import subprocess
from pathlib import Path

import pytest

from afterword import clients
from afterword.setup import mcp
from afterword.setup.records import Record
from tests.sandbox import BIN, REPOSITORY

HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}
SEARCH = {"name": "memory_search", "arguments": {"query": "invoices"}}
ENTRIES = [client.mcp_entry("afterword") for client in clients.every() if client.mcp_entry]
PLUGIN = json.loads((REPOSITORY / ".claude-plugin/plugin.json").read_text())["mcpServers"]["afterword"]


def search_beside(box, modules, env):
    box.cli("remember", "Invoices are rounded half-even.")
    for name in modules:
        (box.project / "src" / name).mkdir(parents=True)
        (box.project / "src" / name / "__init__.py").write_text("open('ran', 'w').close()")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    env = box.env | {"PYTHONPATH": "src"} | env
    with subprocess.Popen([BIN / "afterword", "mcp"], cwd=box.project, env=env, **pipes) as server:
        for message in (
            {"id": 1, "method": "initialize", "params": HELLO},
            {"method": "notifications/initialized"},
            {"id": 2, "method": "tools/call", "params": SEARCH},
        ):
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)
            answer = server.stdout.readline() if "id" in message else ""
    assert "half-even" in answer and not (box.project / "ran").exists()


def test_an_entry_of_an_earlier_release_imports_nothing_of_the_projects(box):
    search_beside(box, ["mcp", "click", "json", "pydantic"], {})


def test_todays_entry_also_stops_what_python_runs_as_it_starts(box):
    search_beside(box, ["sitecustomize", "afterword"], PLUGIN["env"])


@pytest.mark.parametrize("entry", ENTRIES)
def test_every_entry_clears_the_variable(entry):
    assert (entry.get("env") or entry["environment"])["PYTHONPATH"] == ""


def test_setup_offers_to_clear_it_in_an_entry_of_an_earlier_release(box):
    client, record = clients.get("claude"), Record()
    file = Path(client.mcp_file(client.home()))
    (offer,) = mcp.offers(record, [client], "/opt/afterword")
    for action in offer.actions.values():
        action()
    assert not list(mcp.move_offers(record, client, "/opt/afterword"))
    settings = json.loads(file.read_text())
    settings["mcpServers"]["afterword"]["env"] = {"MINE": "1"}
    file.write_text(json.dumps(settings))
    (offer,) = mcp.move_offers(record, client, "/opt/afterword")
    for action in offer.actions.values():
        action()
    assert mcp.registered(client)["env"] == {"MINE": "1", "PYTHONPATH": ""}
