import json

import pytest

from afterword import clients
from afterword.clients.claude import folder_name
from afterword.setup.imports import importable
from tests.clients import needs_clients
from tests.clients.drive import Turn, model_saw, run
from tests.transfer.sources import FACT, NOTE, bring, claude_folder, write


@pytest.mark.parametrize(
    ("user", "local", "switch", "expected"),
    [
        ({}, {}, "", True),
        ({"autoMemoryEnabled": False}, {}, "", False),
        ({"autoMemoryEnabled": False}, {"autoMemoryEnabled": True}, "", True),
        ({"autoMemoryEnabled": False}, {}, "0", True),
        ({}, {}, "1", False),
        ({"env": {"CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1"}}, {}, "", False),
        ([], {"env": 3}, "", True),
    ],
)
def test_claudes_switches(box, monkeypatch, user, local, switch, expected):
    write(box.home / ".claude/settings.json", json.dumps(user))
    write(box.project / ".claude/settings.local.json", json.dumps(local))
    monkeypatch.setenv("CLAUDE_CODE_DISABLE_AUTO_MEMORY", switch)
    assert clients.get("claude").native_is_on(str(box.project)) is expected


@pytest.mark.parametrize(
    ("toml", "expected"),
    [
        ("", False),
        ("[features]\nmemories = true", True),
        ("features.memories = true\n[memories]\nuse_memories = false", False),
        ("# memories = true", False),
        ("[features\nmemories = true", False),
    ],
)
def test_codexs_switches(box, toml, expected):
    write(box.home / ".codex/config.toml", toml)
    assert clients.get("codex").native_is_on(str(box.project)) is expected
    assert not clients.get("gemini").native_is_on(str(box.project))


def test_what_claude_loads_itself_is_not_injected_again(box):
    write(claude_folder(box) / "MEMORY.md", FACT)
    write(claude_folder(box) / "port.md", "The staging port is 8443.")  # which only the model may open
    bring(box, "claude")
    context = box.start(harness="claude").context
    assert "real database" not in context and "8443" in context
    assert "real database" in box.start(harness="codex").context
    off = {"CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1"}
    assert "real database" in box.start(harness="claude", session="two", env=off).context


def test_a_hint_lasts_until_the_import(box):
    assert importable(str(box.project)) == []
    write(claude_folder(box) / "database.md", NOTE)
    assert importable(str(box.project)) == [
        "Claude Code has 1 memory to import: afterword import --from claude"
    ]
    assert not box.data.exists()
    bring(box, "claude")
    assert importable(str(box.project)) == []
    write(box.data / "config.json", "{")
    assert importable(str(box.project)) == []


def test_claudes_folder_names():
    assert folder_name("/home/me/my_app.é😀") == "-home-me-my-app----"
    assert len(folder_name("/" + "x" * 300).rpartition("-")[0]) == 200


@needs_clients
@pytest.mark.parametrize("name", ["shop", "long_é😀" * 12 + "/" + "x" * 120], ids=["short", "long"])
def test_claude_loads_what_was_exported(box, name):
    folder = box.root / name
    folder.mkdir(parents=True, exist_ok=True)
    box.cli("remember", "Deploys go through make okapi", cwd=folder)
    home = box.root / "client"
    box.cli("export", "--to", "claude", cwd=folder, env={"HOME": str(home)})
    assert model_saw(run(Turn("claude", str(home), str(folder), "Hello")), "make okapi")
