import json
from pathlib import Path

import pytest

from afterword import clients
from afterword.errors import InvalidError

PAYLOADS = Path(__file__).parent / "payloads"


def parse(name, sample, **changed):
    harness = clients.get(name)
    payload = json.loads((PAYLOADS / name / f"{sample}.json").read_text()) | changed
    ours = {theirs: event for event, theirs in harness.events.items()}
    return harness.parse(ours[payload["hook_event_name"]], payload)


@pytest.mark.parametrize("path", sorted(PAYLOADS.glob("*/*.json")), ids=lambda p: f"{p.parent.name}-{p.stem}")
def test_every_real_payload_is_understood(path):
    event = parse(path.parent.name, path.stem, a_field_of_a_later_version=[1])
    if path.stem.endswith("memory-agent"):
        assert event is None
    else:
        assert event.session and event.cwd == "/home/dev/shop"
        assert bool(event.agent) == ("subagent" in path.stem.lower())
        assert event.continued == path.stem.endswith("hook-active")
        assert not event.external


@pytest.mark.parametrize(
    ("name", "prompt", "stop"),
    [
        ("codex", "UserPromptSubmit", "Stop"),
        ("claude", "UserPromptSubmit", "Stop"),
        ("gemini", "BeforeAgent", "AfterAgent"),
    ],
)
def test_a_turn_reads_the_same_in_every_client(name, prompt, stop):
    asked, answered = parse(name, prompt), parse(name, stop)
    assert asked.text == "How do we run the API tests?"
    assert answered.text.startswith("I fixed the API tests")
    assert asked.turn == answered.turn
    assert bool(asked.turn) == (name != "gemini")


def test_no_final_message_is_no_text():
    assert parse("codex", "Stop-no-message").text == ""
    assert parse("claude", "Stop-no-message").text == ""
    assert parse("gemini", "AfterAgent", prompt_response="[no response text]").text == ""


@pytest.mark.parametrize("name", clients.NAMES)
@pytest.mark.parametrize("payload", [{"prompt": 7}, {"session_id": [], "sessionId": []}, {"cwd": {}}])
def test_a_field_of_the_wrong_type_is_refused(name, payload):
    with pytest.raises(InvalidError):
        clients.get(name).parse("UserPromptSubmit", payload)


def test_unknown_names_are_refused():
    with pytest.raises(InvalidError):
        clients.get("event")
    with pytest.raises(InvalidError):
        clients.get("gemini").parse("SubagentStart", {})


def test_claude_stays_in_its_project_after_cd(monkeypatch):
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", "/home/dev/other")
    assert parse("claude", "Stop").cwd == "/home/dev/other"
    assert parse("codex", "Stop").cwd == "/home/dev/shop"


def test_a_named_main_agent_is_no_subagent():
    assert parse("claude", "Stop", agent_type="reviewer").agent == ""


def test_only_codexs_own_memories_folder_is_skipped(monkeypatch):
    monkeypatch.setenv("CODEX_HOME", "/srv/agent")
    assert parse("codex", "Stop", cwd="/srv/agent/memories") is None
    assert parse("codex", "Stop", cwd="/home/dev/memories") is not None


@pytest.mark.parametrize(
    ("name", "tool", "external"),
    [
        ("claude", "WebFetch", True),
        ("claude", "mcp__tracker__read", True),
        ("claude", "mcp__afterword__memory_search", False),
        ("claude", "mcp__plugin_afterword_afterword__memory_save", False),
        ("codex", "mcp__tracker__read", True),
        ("codex", "mcp__afterword__memory_search", False),
        ("gemini", "google_web_search", True),
        ("gemini", "mcp_tracker_read", True),
        ("gemini", "mcp_afterword_memory_get", False),
    ],
)
def test_external_tools(name, tool, external):
    assert clients.get(name).parse("PostToolUse", {"tool_name": tool}).external is external


@pytest.mark.parametrize(
    ("name", "variable", "moved"),
    [
        ("codex", "CODEX_HOME", "/x"),
        ("claude", "CLAUDE_CONFIG_DIR", "/x"),
        ("gemini", "GEMINI_CLI_HOME", "/x/.gemini"),
    ],
)
def test_homes(box, monkeypatch, name, variable, moved):
    monkeypatch.setenv(variable, " ")
    assert clients.get(name).home() == str(box.home / f".{name}")
    monkeypatch.setenv(variable, "/x")
    assert clients.get(name).home() == moved


@pytest.mark.parametrize(
    ("name", "sample", "failed"),
    [
        ("codex", "PostToolUse-shell-failed", False),
        ("claude", "PostToolUseFailure-shell", True),
        ("gemini", "AfterTool-shell-failed", True),
    ],
)
def test_a_command_reads_the_same_in_every_client(name, sample, failed):
    event = parse(name, sample)
    assert event.command.endswith("exit 3")
    assert "some output\nerror: no rule for ship" in event.output
    assert event.failed is failed


@pytest.mark.parametrize(
    ("name", "sample", "paths"),
    [
        ("claude", "PostToolUse-read", ("/home/dev/shop/src/app.py",)),
        ("claude", "PostToolUse-edit", ("/home/dev/shop/src/app.py",)),
        ("codex", "PostToolUse-apply-patch", ("src/app.py", "new1.txt")),
        ("gemini", "AfterTool-read", ("src/app.py",)),
        ("gemini", "AfterTool-edit", ("/home/dev/shop/src/app.py",)),
    ],
)
def test_a_file_tool_gives_its_paths_and_not_their_content(name, sample, paths):
    event = parse(name, sample)
    assert (event.paths, event.command, event.output, event.failed) == (paths, "", "", False)
