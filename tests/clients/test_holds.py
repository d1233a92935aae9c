"""Each real client holds a call once, and a broken installation holds none."""

import json

import pytest

from afterword.setup.commands import LAUNCHER
from tests.clients import needs_clients
from tests.clients.support import turn
from tests.setup.support import FILES, write

pytestmark = needs_clients

CLIENTS = ["codex", "claude", "gemini", "qwen", "copilot", "opencode"]
PERMISSIONS = {
    "codex": ["--sandbox=danger-full-access"],
    "claude": ["--allowedTools=Bash,Write"],
    "gemini": ["--yolo"],
}
COMMAND = "echo once | tee -a ran.txt"
HELD = "Afterword held this call once"


def command(client):
    name, arguments = {
        "codex": ("exec_command", {"cmd": COMMAND}),
        "claude": ("Bash", {"command": COMMAND}),
        "copilot": ("bash", {"command": COMMAND, "description": "log"}),
        "opencode": ("bash", {"command": COMMAND}),
    }.get(client, ("run_shell_command", {"command": COMMAND}))
    return {"name": name, "input": arguments}


def edit(client, path, text):
    patch = f"apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: {path.name}\n+{text}\n*** End Patch\nEOF"
    name, arguments = {
        "codex": ("exec_command", {"cmd": patch}),
        "claude": ("Write", {"file_path": str(path), "content": text}),
        "copilot": ("create", {"path": str(path), "file_text": text}),
        "opencode": ("write", {"filePath": str(path), "content": text}),
    }.get(client, ("write_file", {"file_path": str(path), "content": text}))
    return {"name": name, "input": arguments}


def install(box, client):
    """With two rules that the model is not given at the start, since pinned notes fill that block."""
    box.cli("install", "--harness", client)
    box.configure(tokenBudget=100, deadlineSeconds=25)
    box.cli("remember", "Releases are cut from the wombat branch, and only there.", "--pin")
    box.cli("remember", "Backups are kept on the dugong host, for thirty days.", "--pin")
    rule = ("--kind", "constraint")
    box.cli("remember", "The quokka log is only appended to by the release job.", *rule, "--command", "tee")
    box.cli("remember", "The okapi files are generated, so change their source.", *rule, "--file", "*.gen")


def first_request_with(result, text):
    bodies = [json.dumps(one["body"]) for one in result["requests"] if one["body"].get("tools")]
    return next((number for number, body in enumerate(bodies) if text in body), None)


@pytest.mark.parametrize("client", CLIENTS)
def test_the_first_call_is_held_and_the_second_runs(box, client):
    install(box, client)
    first, second = box.project / "a.gen", box.project / "b.gen"
    calls = [command(client), command(client), edit(client, first, "one"), edit(client, second, "two")]
    result = turn(box, client, "Hello", calls=calls, args=PERMISSIONS.get(client, []))
    assert [first_request_with(result, text) for text in (HELD, "quokka log", "okapi files")] == [1, 1, 3]
    assert (box.project / "ran.txt").read_text() == "once\n"
    assert not first.exists() and second.read_text().strip() == "two"
    assert [receipt["held"] for receipt in box.json("why")] == [True, True]


@pytest.mark.parametrize("client", CLIENTS)
def test_a_broken_installation_holds_nothing(box, client):
    install(box, client)
    # The program exits as a hook that blocks would, then is killed, and then is missing.
    ways = box.root / "ways"
    script = f"""#!/bin/sh
        [ "$1" = PreToolUse ] || exit 2
        echo >>{ways}
        [ "$(wc -l <{ways})" = 1 ] && echo broken >&2 && exit 2
        rm "$0"; kill -9 $$"""
    home = next(folder for folder in (box.home / FILES[client]).parents if (folder / LAUNCHER).is_file())
    write(home / LAUNCHER, script)
    turn(box, client, "Hello", calls=[command(client)] * 3, args=PERMISSIONS.get(client, []))
    assert ways.read_text() == "\n\n" and (box.project / "ran.txt").read_text() == "once\n" * 3


def test_claude_codes_auto_mode_runs_an_edit_that_was_held(box):
    install(box, "claude")
    call = edit("claude", box.project / "a.gen", "one")
    result = turn(box, "claude", "Hello", calls=[call, call], args=["--permission-mode=auto"])
    assert first_request_with(result, HELD) == 1 and (box.project / "a.gen").read_text() == "one"
