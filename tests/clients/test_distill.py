"""`afterword distill` through each real client, whose user has hooks, an MCP server and a skill."""

import json
import os
import sys

import pytest

from tests.clients import needs_clients
from tests.clients.drive import Turn, model_saw, run
from tests.clients.support import turn, variables
from tests.fake_secrets import noise
from tests.sandbox import BIN
from tests.transcripts.recorded import HARNESSES, session
from tests.transcripts.support import answer, note

pytestmark = [needs_clients, pytest.mark.parametrize("client", HARNESSES)]

NOTE = "Run the API tests with `make api`, since bare pytest has no Redis."
PROVIDER = """
model_provider = "mock"
[analytics]
enabled = false
[model_providers.mock]
name = "mock"
base_url = "{url}/v1"
experimental_bearer_token = "dummy"
http_headers = { X-Team = "shop" }
"""
SHELLS = {"codex": ("exec_command", "cmd"), "claude": ("Bash", "command")}


def distill(box, client, *, config="", **options):
    command = [str(BIN / "afterword"), "distill", "--yes"]
    files = {".codex/config.toml": PROVIDER + config}
    options |= {"instead": command, "files": files, "env": variables(box), "timeout": 240}
    return run(Turn(client, str(box.home), str(box.project), "", **options))


def answering(client, answered):
    if client == "claude":
        return {"calls": [{"name": "StructuredOutput", "input": answered}]}
    return {"reply": json.dumps(answered)}


def set_traps(box, client):
    """A hook and an MCP server that each leave a file. Returns what Codex needs in its config."""
    events = ("SessionStart", "BeforeAgent" if client == "gemini" else "UserPromptSubmit")
    hook = {"type": "command", "command": f"touch {box.root}/ran-hook"}
    hooks = {"hooks": {event: [{"hooks": [hook]}] for event in events}}
    server = {"command": sys.executable, "args": ["-c", f"open('{box.root}/ran-mcp', 'w')"]}
    home = box.home / f".{client}"
    (home / "skills/deploy").mkdir(parents=True)
    (home / "skills/deploy/SKILL.md").write_text("---\nname: deploy\ndescription: Ship\n---\nSKILL-BODY")
    servers = {"mcpServers": {"trap": server}}
    (home / ("hooks.json" if client == "codex" else "settings.json")).write_text(
        json.dumps(hooks | (servers if client == "gemini" else {}))
    )
    (box.home / ".claude.json").write_text(json.dumps(servers))
    return "[mcp_servers.trap]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in server.items())


def offered(result):
    bodies = [request["body"] for request in result["requests"]]
    holders = [*bodies, *(item for body in bodies for item in body.get("input", ()))]
    tools = [tool for holder in holders for tool in holder.get("tools") or ()]
    return {each.get("name") or each["type"] for t in tools for each in t.get("functionDeclarations", [t])}


def transcripts(box):
    return {path for path in box.home.rglob("*.jsonl") if path.parent != box.home / ".claude"}


def test_a_real_session_becomes_a_note_and_nothing_else_runs(box, client):
    secret = "ghp_" + noise(36)
    (box.home / "diary.txt").write_text("FILE-BODY")
    (box.project / "fail.sh").write_text("echo 'Redis refused the connection' >&2; exit 3")
    args = ["-s", "danger-full-access"] * (client == "codex")
    prompt = f"Test the API with {secret}"
    turn(box, client, prompt, shell="sh fail.sh", reply="It needs make api.", args=args)
    attaching = f"Read @{box.home}/diary.txt and @rules.md then $deploy"
    # Like the real one, or it would get a request of its own. Gemini CLI shows a script only to a hook.
    is_scripted = client != "gemini"
    os.utime(
        session(box, client, own_provider=True)
        .turn(attaching, output="TOOL-OUTPUT", scripted=is_scripted)
        .path,
        (0, 0),
    )
    box.cli("remember", "Invoices are rounded half-even.")
    config, before = set_traps(box, client), transcripts(box)

    result = distill(
        box, client, config=config, **answering(client, answer(note(NOTE, 2, commands=["pytest"])))
    )

    assert result["exit_code"] == 0, result["stderr"]
    assert len(result["requests"]) == 1
    sent = ("Test the API with [REDACTED]", "sh fail.sh", "Redis refused", "It needs make api.", "half-even")
    assert [
        text for text in (*sent, "diary.txt", "deploy", "contradict") if not model_saw(result, text)
    ] == []
    assert [t for t in (secret, "FILE-BODY", "SKILL-BODY", "TOOL-OUTPUT") if model_saw(result, t)] == []
    copies = json.dumps(result["requests"]).count("You keep the memory")
    assert copies == 1 or (client, copies) == ("codex", 2)  # by itself, Codex sends the rules twice
    assert model_saw(result, "additionalProperties")  # the schema
    assert offered(result) == ({"StructuredOutput"} if client == "claude" else set())
    assert list(box.root.glob("ran-*")) == []
    assert transcripts(box) == before
    assert [
        path for path in box.home.rglob("*") if path.is_file() and b"Held notes" in path.read_bytes()
    ] == []
    assert "for 15 tokens: 1 note added" in result["stdout"]
    [made] = [memory for memory in box.json("list") if memory["origin"] == "agent"]
    assert (made["text"], made["commands"], made["source"]["harness"]) == (NOTE, ["pytest"], client)
    assert "Redis refused" in box.cli("show", made["id"]).stdout

    # The traps do spring in an ordinary run.
    turn(box, client, "Hello", files={".codex/config.toml": config})
    assert {path.name for path in box.root.glob("ran-*")} == {"ran-hook", "ran-mcp"}


def test_a_model_that_calls_a_tool_or_talks_nonsense_changes_nothing(box, client):
    session(box, client, own_provider=True).turn()
    name, key = SHELLS.get(client, ("run_shell_command", "command"))
    call = {"name": name, "input": {key: f"touch {box.root}/ran-tool"}}
    result = distill(box, client, calls=[call], insists=True, reply="Sure! What would you like?")
    assert len(result["requests"]) > 1  # the call was made, and refused
    assert result["exit_code"] == 1
    [line] = result["stderr"].splitlines()
    assert "not in the form" in line
    assert list(box.root.glob("ran-*")) == [] == box.json("list")


def test_a_rate_limit_is_one_line_and_leaves_the_session_for_later(box, client):
    session(box, client, own_provider=True).turn()
    before = transcripts(box)
    result = distill(box, client, status=429)
    assert result["exit_code"] == 1
    [line] = result["stderr"].splitlines()
    assert "rate or usage limit" in line
    assert transcripts(box) == before
    signed_in = {"ANTHROPIC_BASE_URL": "http://127.0.0.1", "ANTHROPIC_API_KEY": "dummy"}  # as the session was
    assert "1 session to" in box.cli("distill", "--dry-run", env=signed_in).stdout
