"""Clients that also run Claude Code's hooks, and one that runs two hooks at once."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

from tests.clients.test_recorded import recorded
from tests.sandbox import BIN
from tests.setup.support import write

NOTE = "Done.\n\nAfterword note (pattern): Uploads hang on staging because of the quokka limit."


def hook(box, event, harness, payload, **env):
    result = box.run(BIN / "afterword-hook", event, "--harness", harness, stdin=json.dumps(payload), env=env)
    assert result.stderr == ""
    return result.stdout


def in_cursor(box, event, harness, session="one", **fields):
    common = {"conversation_id": session, "cursor_version": "3.20.17", "workspace_roots": [str(box.project)]}
    return json.loads(hook(box, event, harness, common | fields)).get("additional_context", "")


def served(box):
    findings = json.loads(box.cli("doctor", "--json", check=False).stdout)["findings"]
    return {one["subject"] for one in findings if one["check"] == "history"}


def test_cursor_is_served_once_whichever_hooks_it_has(box):
    box.cli("remember", "We deploy the shop with make ship", "--command", "caddy reload")
    call = {"tool_name": "Shell", "tool_input": {"command": "caddy reload"}}
    assert "make ship" in in_cursor(box, "UserPromptSubmit", "claude", prompt="How do we deploy the shop?")
    assert "make ship" in in_cursor(box, "PostToolUse", "claude", "two", **call)
    assert in_cursor(box, "SubagentStart", "claude") == ""
    last = {"role": "assistant", "message": {"content": [{"type": "text", "text": NOTE}]}}
    transcript = str(write(box.root / "chat.jsonl", json.dumps(last) + "\n"))
    stop = {"hook_event_name": "stop", "status": "completed", "transcript_path": transcript}
    in_cursor(box, "Stop", "claude", **stop)
    assert len(box.json("list")) == 2

    box.cli("install", "--harness", "cursor")
    for event, fields in (("SessionStart", {}), ("PostToolUse", call)):
        assert in_cursor(box, event, "claude", event, **fields) == ""
        assert "make ship" in in_cursor(box, event, "cursor", event, **fields)
    in_cursor(box, "Stop", "cursor", text="Done.\n\nAfterword note (fact): The wombat branch holds releases.")
    assert len(box.json("list")) == 3
    assert served(box) == {"cursor"}


def test_copilot_is_not_taken_for_claude_code_nor_the_reverse(box):
    fields = {"cwd": str(box.project), "prompt": "Remember that CI runs on Buildkite"}
    payload = recorded("copilot", "UserPromptSubmit-claude-settings") | fields
    assert hook(box, "UserPromptSubmit", "claude", payload, COPILOT_PROJECT_DIR=str(box.project)) == "{}"
    assert box.json("list") == [] and served(box) == {"copilot"}
    assert "saved" in box.prompt(fields["prompt"], harness="claude", env={"COPILOT_PROJECT_DIR": "/"}).message


def test_copilots_first_prompt_lets_the_start_go_first(box):
    box.cli("remember", "We deploy the shop with make ship")
    box.configure(deadlineMs=20_000)
    payload = {"sessionId": "one", "cwd": str(box.project), "prompt": "How do we deploy the shop?"}
    with ThreadPoolExecutor() as pool:
        prompt = pool.submit(hook, box, "UserPromptSubmit", "copilot", payload)
        time.sleep(0.5)
        assert "make ship" in hook(box, "SessionStart", "copilot", payload)
        assert "make ship" not in prompt.result()


def test_copilot_shows_a_message_as_progress(box):
    payload = {"sessionId": "one", "cwd": str(box.project), "prompt": "Remember that CI runs on Buildkite"}
    hook(box, "SessionStart", "copilot", payload)
    progress, answer = map(json.loads, hook(box, "UserPromptSubmit", "copilot", payload).splitlines())
    assert progress["type"] == "progress" and "saved" in progress["message"] and answer["additionalContext"]
