"""Each real client holds a call once, and a broken installation holds none."""

import json
import re

import pytest

from afterword import clients
from afterword.setup.commands import LAUNCHER
from tests.clients import needs_clients
from tests.clients.support import programs, turn
from tests.clients.test_turns import add_plugin
from tests.sandbox import BIN
from tests.setup.support import hooks_file, write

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
    box.cli("install", "--harness", client)
    add_rules(box)


def add_rules(box):
    """Two that the model is not given at the start, since pinned notes fill that block."""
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
    ways, path = box.root / "ways", hooks_file(box, client)
    settings = json.loads(path.read_text())
    (group,) = settings["hooks"][clients.get(client).event_name("PreToolUse")]
    group["hooks"][0]["timeout"] //= 10
    write(path, settings)
    # The program exits as a hook that blocks would, then hangs, then is killed, and then is missing.
    script = f"""#!/bin/sh
        [ "$1" = PreToolUse ] || exit 2
        printf . >>{ways}
        case $(cat {ways}) in
          .) echo broken >&2; exit 2 ;;
          ..) exec sleep 6 ;;
          ...) rm "$0"; kill -9 $$ ;;
        esac"""
    write(next(home / LAUNCHER for home in path.parents if (home / LAUNCHER).is_file()), script)
    turn(box, client, "Hello", calls=[command(client)] * 4, args=PERMISSIONS.get(client, []))
    assert ways.read_text() == "..." and (box.project / "ran.txt").read_text() == "once\n" * 4


def runs_of_two(box, client, **options):
    """How many of two identical commands run, in a new session."""
    turn(box, client, "Hello", calls=[command(client)] * 2, args=PERMISSIONS[client], **options)
    count = (box.project / "ran.txt").read_text().count("once")
    (box.project / "ran.txt").unlink()
    return count


@pytest.mark.parametrize("client", ["codex", "claude"])
def test_the_plugin_holds_only_if_it_finds_the_program(box, client):
    add_plugin(box, client)
    add_rules(box)
    assert runs_of_two(box, client) == 2
    assert runs_of_two(box, client, path=[programs(box, "afterword-hook")]) == 1


@pytest.mark.parametrize(
    ("client", "file"), [("codex", ".codex/config.toml"), ("gemini", ".gemini/settings.json")]
)
def test_the_systems_command_holds_only_if_its_copy_works(box, client, file):
    snippet = box.cli("system-config", "--spec", "afterword==1.0", "--harness", client).stdout
    write(box.home / file, snippet)
    add_rules(box)
    python = box.home / re.search(r"copy=~/([\w./]+)", snippet)[1] / "bin/python"
    write(python, "#!/bin/sh\necho broken >&2; exit 2").chmod(0o700)
    assert runs_of_two(box, client) == 2
    write(python, f'#!/bin/sh\nexec {BIN}/python "$@"')
    assert runs_of_two(box, client) == 1


def test_claude_codes_auto_mode_runs_an_edit_that_was_held(box):
    install(box, "claude")
    call = edit("claude", box.project / "a.gen", "one")
    result = turn(box, "claude", "Hello", calls=[call, call], args=["--permission-mode=auto"])
    assert first_request_with(result, HELD) == 1 and (box.project / "a.gen").read_text() == "one"
