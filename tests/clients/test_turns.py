"""What the model receives, through the commands that `install` wrote."""

import json
import shlex

import pytest

from tests.clients import needs_clients
from tests.clients.drive import model_saw
from tests.clients.support import programs, shell, turn
from tests.setup.support import copy_repository, hooks_file, table, write

pytestmark = needs_clients

CLIENTS = ("codex", "claude", "gemini")
FIXED = "I fixed the invoice export: it now rounds totals with quokka_round, and all 12 tests pass."
QUESTION = "How does the invoice export round its totals?"
FACT = "The invoice export rounds totals with quokka_round"


def install(box, *names):
    return box.cli("install", *(arg for name in names for arg in ("--harness", name))).stdout


def register_mcp(box, name):
    """With the very line that `install` printed."""
    (line,) = (line for line in install(box, name).splitlines() if line.strip().startswith(f"{name} mcp add"))
    shell(box, line)


def mcp_call(client, server, tool, **arguments):
    """The options of a turn in which the model calls this tool, and the client allows it."""
    name, args = {
        "codex": ({"namespace": f"mcp__{server}", "name": tool}, ["--sandbox=read-only"]),
        "claude": ({"name": f"mcp__{server}__{tool}"}, [f"--allowedTools=mcp__{server}__{tool}"]),
        "gemini": ({"name": f"mcp_{server}_{tool}"}, ["--yolo"]),
    }[client]
    return {"calls": [{**name, "input": arguments}], "args": args}


def findings(box, check):
    report = json.loads(shell(box, "afterword doctor --json", check=False).stdout)
    return [(one["level"], one["message"]) for one in report["findings"] if one["check"] == check]


@pytest.mark.parametrize(
    ("first", "second"), [("codex", "claude"), ("claude", "codex"), ("gemini", "codex"), ("claude", "gemini")]
)
def test_what_one_client_achieved_reaches_another(box, first, second):
    install(box, first, second)
    assert not model_saw(turn(box, first, "Fix the invoice export", reply=FIXED), "quokka_round")
    assert model_saw(turn(box, second, QUESTION), "quokka_round")
    assert not any(box.project.iterdir())


@pytest.mark.parametrize("client", CLIENTS)
def test_pinned_notes_open_a_session_and_a_scripts_request_waits_for_review(box, client):
    install(box, client)
    box.cli("remember", "Releases are cut from the wombat branch", "--pin")
    result = turn(box, client, "Remember that staging runs on port 8443")
    assert model_saw(result, "wombat branch")
    (waiting,) = box.json("list", "--status", "pending")
    assert "8443" in waiting["text"] and (waiting["origin"], waiting["external"]) == ("explicit", True)


def test_a_fact_saved_through_mcp_from_sandboxed_codex_reaches_the_others(box):
    install(box, *CLIENTS)
    register_mcp(box, "codex")
    turn(box, "codex", "Look around", **mcp_call("codex", "afterword", "memory_save", text=FACT))
    assert [row["origin"] for row in box.json("list")] == ["agent"]
    for client in ("claude", "gemini"):
        assert model_saw(turn(box, client, QUESTION), "quokka_round")


@pytest.mark.parametrize("client", CLIENTS)
def test_the_printed_command_registers_the_server(box, client):
    register_mcp(box, client)
    [(level, message)] = findings(box, "mcp")
    assert level == "ok" if client == "codex" else "has no permission for memory_search" in message
    box.cli("remember", FACT, "--kind", "episode")  # a note would come with the start block
    result = turn(box, client, "ok", **mcp_call(client, "afterword", "memory_search", query="invoice"))
    assert ["quokka_round" in json.dumps(request) for request in result["requests"]][-2:] == [False, True]
    assert "mcp add" not in install(box, client)
    (line,) = (line for line in box.cli("uninstall").stdout.splitlines() if "mcp remove" in line)
    shell(box, line.rpartition(": ")[2])
    assert "mcp add" in install(box, client)


def test_the_skills_commands_work_in_codexs_sandbox(box):
    install(box, "codex")
    box.cli("remember", FACT)
    box.stop("I fixed the login page: it now calls numbat_check first, and all 9 tests pass.")
    program = f"{programs(box, 'afterword')}/afterword"
    command = f"touch ~/escaped; {program} search rounds --json; {program} review --json"
    result = turn(box, "codex", "ok", shell=command, args=["--sandbox=read-only"])
    output = [
        item for item in result["requests"][-1]["body"]["input"] if item["type"] == "function_call_output"
    ]
    assert "quokka_round" in str(output) and "numbat_check" in str(output)
    assert model_saw(result, "agent-memory") and not (box.home / "escaped").exists()


def add_plugin(box, client):
    clone = shlex.quote(str(copy_repository(box.root / "clone")))
    verb = "add" if client == "codex" else "install"
    (box.home / f".{client}").mkdir()
    shell(box, f"{client} plugin marketplace add {clone} && {client} plugin {verb} afterword@afterword")


@pytest.mark.parametrize("client", ["codex", "claude"])
def test_the_plugin_without_the_program_lets_the_turn_go_on(box, client):
    add_plugin(box, client)
    result = turn(box, client, QUESTION)
    assert model_saw(result, QUESTION) and not model_saw(result, "plugin cannot find")


@pytest.mark.parametrize("client", ["codex", "claude"])
def test_the_plugin(box, client):
    add_plugin(box, client)
    path = [programs(box, "afterword", "afterword-hook")]
    turn(box, client, "Fix the invoice export", reply=FIXED, path=path)
    (row,) = box.json("list")
    assert row["source"]["harness"] == client
    server = "afterword" if client == "codex" else "plugin_afterword_afterword"
    save = mcp_call(client, server, "memory_save", text="CI runs on Buildkite")
    result = turn(box, client, QUESTION, path=path, **save)
    assert model_saw(result, "quokka_round") and model_saw(result, "memory-review")
    assert len(box.json("list")) == 2

    assert [level for level, _ in findings(box, "hooks") if level != "note"] == ["ok"]
    assert "has the hooks already" in install(box, client) and not findings(box, "duplicates")


@pytest.mark.parametrize("client", CLIENTS)
def test_a_session_that_is_off_leaves_no_text(box, client):
    install(box, client)
    turn(box, client, "afterword: off\nFix the okapi invoice export", reply=FIXED)
    box.cli("remember", "The payroll batch runs on the wombat queue", "--pin")
    later = turn(box, client, "Remember that the payroll batch needs a numbat", reply=FIXED, resume=True)
    assert model_saw(later, "okapi") and not model_saw(later, "wombat")
    stored = box.stored_bytes()
    assert [word for word in (b"okapi", b"quokka", b"numbat") if word in stored] == []
    assert len(box.json("list")) == 1


@pytest.mark.parametrize(("client", "agent"), [("claude", "general-purpose"), ("codex", "default")])
def test_a_subagent_gets_pinned_notes_and_its_own(box, client, agent):
    install(box, client)
    box.cli("remember", "Releases are cut from the wombat branch", "--pin")
    rows = [
        {"text": "Report in the numbat format", "scope": f"agent:{agent}"},
        {"text": "Use okapi", "scope": "agent:x"},
    ]
    box.cli("import", write(box.root / "notes.jsonl", "\n".join(map(json.dumps, rows))))
    task = "Count the stars"
    if client == "claude":
        calls = [{"name": "Agent", "input": {"description": "Count", "prompt": task, "subagent_type": agent}}]
    else:
        calls = [{"namespace": "multi_agent_v1", "name": "spawn_agent", "input": {"message": task}}]
        calls.append({"name": "exec_command", "input": {"cmd": "sleep 10"}})  # or it ends before the subagent
    result = turn(box, client, "Delegate something", calls=calls)
    bodies = [json.dumps(request["body"]) for request in result["requests"]]
    own = [body for body in bodies if "Delegate something" not in body and task in body]
    assert own and all("wombat branch" in body and "numbat format" in body for body in own)
    assert "numbat format" not in bodies[0] and not model_saw(result, "okapi")


@pytest.mark.parametrize(
    ("client", "external"), [("claude", True), ("codex", True), ("gemini", True), ("codex", False)]
)
def test_a_turn_that_used_another_mcp_server_teaches_nothing(box, client, external):
    box.configure(learnFromExternalContext=False)
    server = "tracker" if external else "afterword"  # our own program, under another name
    (line,) = (line for line in install(box, client).splitlines() if "mcp add" in line)
    shell(box, line.replace(" afterword ", f" {server} ", 1))
    turn(box, client, "Fix the invoice export", reply=FIXED, **mcp_call(client, server, "memory_list"))
    assert len(box.json("list")) == (0 if external else 1)


def trust_everything(box):
    """What approving the hooks in Codex's own screen writes."""
    messages = [
        {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "test", "version": "1"}}},
        {"method": "initialized"},
        {"id": 2, "method": "hooks/list", "params": {"cwds": [str(box.project)]}},
    ]
    lines = shlex.join(map(json.dumps, messages))
    wait = "for i in $(seq 300); do grep -q currentHash ../answer && break; sleep 0.1; done"
    shell(box, f"(printf '%s\\n' {lines}; {wait}) | codex app-server > ../answer")
    (answer,) = (line for line in (box.root / "answer").read_text().splitlines() if "currentHash" in line)
    hooks = json.loads(answer)["result"]["data"][0]["hooks"]
    tables = (f'[hooks.state."{hook["key"]}"]\ntrusted_hash = "{hook["currentHash"]}"\n' for hook in hooks)
    return write(box.home / ".codex/config.toml", "".join(tables))


def test_trust_is_reported_as_codex_reports_it_and_other_hooks_keep_theirs(box):
    install(box, "codex")
    box.cli("remember", FACT)
    hooks = table(box, "codex")
    hooks["Stop"].append({"hooks": [{"type": "command", "command": "touch ~/after-our-group"}]})
    hooks["SessionStart"][0]["hooks"].append({"type": "command", "command": "touch ~/in-our-group"})
    write(hooks_file(box, "codex"), {"hooks": hooks})
    ((level, message),) = findings(box, "trust")
    assert level == "warning" and "untrusted" in message
    assert not model_saw(turn(box, "codex", QUESTION, trust_hooks=False), "quokka_round")

    settings = trust_everything(box)
    before = settings.read_bytes()
    install(box, "codex")
    assert findings(box, "trust") == [("ok", "Codex reports the hooks as trusted.")]
    assert model_saw(turn(box, "codex", QUESTION, trust_hooks=False), "quokka_round")

    hooks["Stop"][0]["hooks"][0]["timeout"] = 31
    write(hooks_file(box, "codex"), {"hooks": hooks})
    assert "modified" in findings(box, "trust")[0][1]

    marks = [box.home / "after-our-group", box.home / "in-our-group"]
    for mark in marks:
        mark.unlink()
    box.cli("uninstall")
    assert settings.read_bytes() == before
    assert not model_saw(turn(box, "codex", QUESTION, trust_hooks=False), "quokka_round")
    assert all(mark.exists() for mark in marks)


def test_a_file_that_codex_drops_is_a_problem(box):
    install(box, "codex")
    hooks = table(box, "codex")
    hooks["Stop"].append({"hooks": [{"type": "command", "command": "true", "timeout": 5.5}]})
    write(hooks_file(box, "codex"), {"hooks": hooks})
    assert findings(box, "trust") == [("problem", "Codex does not load our hooks.")]
