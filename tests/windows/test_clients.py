"""Places that Claude Code and Codex spell in their own way on Windows."""

import json
import os

import pytest

from afterword.clients import claude, codex
from tests.sandbox import WINDOWS


def test_claude_codes_mcp_file_is_beside_its_default_home_and_inside_a_moved_one(box, monkeypatch):
    assert claude.mcp_file(claude.home()) == str(box.home / ".claude.json")
    assert claude.mcp_file(str(box.root / "moved")) == str(box.root / "moved" / ".claude.json")
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(box.home / ".claude"))
    assert claude.mcp_file(claude.home()) == str(box.home / ".claude" / ".claude.json")


def ran_in(box, address):
    item = {"type": "CommandExecution", "id": "call", "cwd": address, "exit_code": 0}
    (box.home / "transcript.jsonl").write_text(json.dumps({"payload": {"item": item}}, separators=",:"))
    command = f"Get-Content {os.path.join('src', 'app.py')}" if WINDOWS else "cat src/app.py"
    return {"tool_name": "Bash", "tool_use_id": "call", "tool_input": {"command": command}}


def test_a_file_that_codex_reads_in_a_folder_named_by_url_brings_up_its_note(box):
    (box.project / "my api" / "src").mkdir(parents=True)
    (box.project / "my api" / "src" / "app.py").touch()
    box.cli("remember", "The okapi handler must stay sorted.", "--file", "my api/src/app.py")
    assert "okapi" in box.hook("PostToolUse", **ran_in(box, (box.project / "my api").as_uri())).context


@pytest.mark.skipif(not WINDOWS, reason="only Windows has drives and shares")
@pytest.mark.parametrize(
    ("address", "folder"),
    [
        ("file:///c%3A/shop", r"c:\shop"),
        ("file://nas/code/shop", r"\\nas\code\shop"),
        (r"C:\shop", r"C:\shop"),
    ],
)
def test_codex_names_a_drive_or_a_share(box, address, folder):
    payload = ran_in(box, address) | {"transcript_path": str(box.home / "transcript.jsonl")}
    assert codex.read("PostToolUse", payload).folder == folder
