"""Qwen Code, GitHub Copilot CLI and OpenCode, each in two short runs."""

import json
import shlex

import pytest

from afterword.clients.config import read_settings
from tests.clients import needs_clients
from tests.clients.drive import model_saw
from tests.clients.support import turn
from tests.setup.support import group, hooks_file, table, write

pytestmark = [needs_clients, pytest.mark.parametrize("client", ["qwen", "copilot", "opencode"])]

REPLY = """I raised the limit.

Afterword note (pattern): Uploads hang on staging because of the quokka limit; raise it in the proxy."""
SUBAGENTS_REPLY = "Looked.\n\nAfterword note (pattern): The narwhal cache must be warmed before a release."
FAILS = "echo '413 Request Entity Too Large' >&2; exit 3"
INVITED = "end your reply with a note"


def call(name, /, **arguments):
    return {"name": name, "input": arguments}


def calls(client, path):
    """A command that fails; then a subagent, which reads a file and replies."""
    task = {"description": "look", "prompt": "Remember that the lemur queue is drained on Mondays"}
    shell, subagent, read = {
        "qwen": (
            call("run_shell_command", command=FAILS),
            call("agent", **task, subagent_type="general-purpose", run_in_background=False),
            call("read_file", file_path=path),
        ),
        "copilot": (
            call("bash", command=FAILS, description="upload"),
            call("task", **task, name="look", agent_type="general-purpose", mode="sync"),
            call("view", path=path),
        ),
        "opencode": (
            call("bash", command=FAILS),
            call("task", **task, subagent_type="general"),
            call("read", filePath=path),
        ),
    }[client]
    return [shell, subagent, read, {"text": SUBAGENTS_REPLY}]


def memory_calls(client):
    prefix = {"qwen": "mcp__afterword__", "copilot": "afterword-", "opencode": "afterword_"}[client]
    return [call(f"{prefix}memory_search", query="tapir"), call(f"{prefix}memory_forget", id="0" * 8)]


def counts(result, text):
    """How often each of the agents' requests holds the text. A request for a title offers no tools."""
    return [json.dumps(one["body"]).count(text) for one in result["requests"] if one["body"].get("tools")]


def add_another_stop_hook(box, client):
    """One that makes the turn go on, once. Its words come back as a prompt."""
    block = json.dumps({"decision": "block", "reason": "Remember that the ibex linter comes first"})
    mark = shlex.quote(str(box.root / "blocked"))
    hook = group(f"cat >/dev/null; mkdir {mark} 2>/dev/null && echo '{block}'; true")
    if client == "copilot":
        write(box.home / ".copilot/hooks/other.json", {"hooks": {"agentStop": [hook]}})
    if client == "qwen":
        settings = read_settings(str(path := hooks_file(box, "qwen")))
        settings["hooks"]["Stop"].append(hook)
        write(path, settings)


def test_notes_arrive_and_are_saved_once_and_privacy_holds_and_mcp_answers(box, client):
    write(box.home / ".qwen/settings.json", "// Mine.\n{\n  /* Nothing yet. */\n}\n")
    box.cli("install", "--harness", client, "--harness", "claude")
    write(box.project / ".claude/settings.json", {"hooks": table(box, "claude")})  # Copilot runs these too
    path = str(write(box.project / "src/app.py", "PORT = 80\n"))
    box.configure(tokenBudget=120)  # so that a pinned note fills the start block
    box.cli("remember", "Releases are cut from the wombat branch, and only there. " * 2, "--pin")
    box.cli("remember", "A video never finishes when the transcoder's axolotl pool is empty, so fill it")
    box.cli(
        "remember", "The proxy's pangolin setting caps the body", "--error", "413 Request Entity Too Large"
    )
    box.cli("remember", "The okapi port is fixed by the load balancer's settings", "--file", "src/app.py")
    before = {row["id"] for row in box.json("list")}

    prompt = "Why does the video never finish? From now on, always use tabs."
    result = turn(box, client, prompt, calls=calls(client, path), reply=REPLY)
    # The requests are the agent's first two, the subagent's two, and the agent's last.
    assert [counts(result, "wombat branch")[at] for at in (0, 1, 4)] == [2, 2, 2]
    assert counts(result, "axolotl pool")[:2] == [1, 1]
    assert counts(result, "pangolin setting") == [0, 1, 0, 0, 1]
    assert counts(result, "okapi port")[2:] == [0, 1, 0]
    assert not model_saw(result, INVITED)  # the run is headless
    (saved,) = [row for row in box.json("list") if row["id"] not in before]
    assert "quokka limit" in saved["text"] and saved["origin"] == "agent"
    assert [word for word in (b"use tabs", b"lemur", b"narwhal") if word in box.stored_bytes()] == []
    findings = box.json("doctor")["findings"]
    assert {one["subject"] for one in findings if one["check"] == "history"} == {client}
    assert [one for one in findings if one["level"] in ("warning", "problem")] == []

    add_another_stop_hook(box, client)
    write(box.home / ".config/opencode/opencode.jsonc", '{\n  "autoupdate": false, // Mine.\n}\n')
    box.cli("setup", "--yes")
    box.cli("remember", "The tapir job was moved to the dugong host", "--kind", "episode")
    secret = REPLY.replace("quokka", "capybara")
    prompt = "Off the record: what else is slow?"
    result = turn(box, client, prompt, calls=memory_calls(client), asks=True, reply=secret, resume=True)
    assert counts(result, "dugong host")[:2] == [0, 1]
    refusal = "that permission was declined" if client == "qwen" else "Permission denied"
    assert counts(result, refusal)[:3] == [0, 0, client != "opencode"]  # only of the tool that writes
    assert counts(result, "wombat branch")[0] and model_saw(result, "ibex") == (client != "opencode")
    assert [word for word in (b"capybara", b"ibex") if word in box.stored_bytes()] == []
