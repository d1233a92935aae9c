"""Input that Qwen Code, Copilot and our OpenCode plugin really gave. Cursor's follows its documentation."""

import json
import threading
from pathlib import Path

import pytest

from afterword import clients
from afterword.clients import copilot, cursor, gemini, history, qwen

RECORDED = Path(__file__).parent / "recorded"
PRINTED = "some output\nerror: no rule for ship"


def recorded(name, sample):
    return json.loads((RECORDED / name / f"{sample}.json").read_text())


def parse(name, sample, **changed):
    return clients.get(name).parse(sample.partition("-")[0], recorded(name, sample) | changed)


def session_folder(box, sample):
    folder = box.home / ".copilot/session-state" / recorded("copilot", sample)["sessionId"]
    folder.mkdir(parents=True)
    return folder


@pytest.mark.parametrize(
    ("name", "sample", "typed"),
    [
        ("qwen", "", "Fix the deploy"),
        ("qwen", "-file", "Look at @src/app.py please"),
        ("qwen", "-command", "/ship now"),
        ("copilot", "", "Fix the deploy"),
        ("copilot", "-plan", "in plan mode"),
        ("copilot", "-review", "the thing"),
        ("copilot", "-skill", "now"),
        ("copilot", "-notification", ""),
        ("copilot", "-autopilot", ""),
        ("opencode", "", "From now on, always use tabs for indentation."),
    ],
)
def test_a_prompt_is_only_what_was_typed(box, name, sample, typed):
    event = parse(name, f"UserPromptSubmit{sample}")
    assert (event.text, event.cwd, event.agent) == (typed, "/home/dev/shop", "") and event.session


def test_qwen_tells_a_turn_that_goes_on_from_a_prompt_in_vim_mode(box):
    assert parse("qwen", "UserPromptSubmit-after-tool") is None
    in_vim = parse("qwen", "UserPromptSubmit-file", submitted_prompt=None)
    assert in_vim.text == "Look at @src/app.py please"

    sample, path = "UserPromptSubmit-stop-hook", box.root / "chat.jsonl"
    answered = f'{{"uiEvent":{{"prompt_id":"{recorded("qwen", sample)["prompt_id"]}"}}}}\n'
    path.write_text('{"type":"user"}\n' + answered)
    assert parse("qwen", sample, transcript_path=str(path)) is None
    path.write_text('{"type":"user","subtype":"notification"}\n' + answered)
    assert parse("qwen", sample, transcript_path=str(path)).text


@pytest.mark.parametrize(
    ("arguments", "has_prompt"),
    [
        ([], False),
        (["--yolo", "-m", "coder", "--resume", "abc"], False),
        (["-i", "Fix it"], False),
        (["Fix it"], True),
        (["--yolo", "Fix it"], True),
        (["-m", "coder", "Fix it"], True),
        (["--model=coder", "Fix it"], True),
    ],
)
def test_qwen_with_a_bare_prompt_is_headless(arguments, has_prompt):
    assert qwen.has_prompt(arguments) is has_prompt


@pytest.mark.parametrize(
    ("name", "failure"),
    [
        ("qwen", "PostToolUseFailure-shell"),
        ("copilot", "PostToolUse-shell-failed"),
        ("opencode", "PostToolUse-shell-failed"),
    ],
)
def test_tool_calls_read_the_same_in_every_client(box, name, failure):
    ran, edit = parse(name, failure), parse(name, "PostToolUse-edit")
    assert (ran.failed, ran.output.strip(), ran.external) == (True, PRINTED, False)
    assert ran.command.endswith("exit 3")
    assert (edit.paths, edit.edits, edit.failed) == (("/home/dev/shop/src/app.py",), True, False)
    assert parse(name, "PostToolUse-mcp").external
    ours = f"{clients.get(name).own_tools[0]}memory_search"
    assert not parse(name, "PostToolUse-mcp", tool_name=ours, toolName=ours).external


def test_other_tool_calls(box):
    ran = parse("qwen", "PostToolUse-shell")
    assert (ran.failed, ran.output) == (False, "hi")
    assert parse("copilot", "PostToolUseFailure").failed
    patch = "*** Begin Patch\n*** Update File: src/app.py\n*** End Patch"
    assert parse("copilot", "PostToolUse-edit", toolName="apply_patch", toolArgs=patch).paths == (
        "src/app.py",
    )
    patched = parse("opencode", "PostToolUse-edit", tool_name="apply_patch", tool_input={"patchText": patch})
    assert patched.paths == ("src/app.py",) and patched.edits


@pytest.mark.parametrize(
    "path", sorted(RECORDED.glob("*/*[sS]ubagent*.json")), ids=lambda path: f"{path.parent.name}-{path.stem}"
)
def test_a_subagent_is_part_of_the_users_session(box, path):
    name = path.parent.name
    session_folder(box, "SessionStart")
    event = parse(name, path.stem)
    assert event.agent and event.agent_id and event.session == parse(name, "SessionStart").session


def test_copilot_leaves_a_subagents_subagent_alone(box):
    session_folder(box, "SessionStart")
    assert parse("copilot", "PostToolUse-subagent", parentAgentId="a-subagent") is None


def stops(lines):
    records = (json.loads(line) for line in lines)
    inputs = (one["data"]["input"] for one in records if one["type"] == "hook.start")
    return [given["timestamp"] for given in inputs if "agentId" not in given]


def test_copilots_reply_is_that_of_the_turn_that_stops(box):
    path = RECORDED / "copilot/subagent.jsonl"
    assert parse("copilot", "Stop", transcriptPath=str(path)).text == "Deploys now use make ship."
    path = RECORDED / "copilot/stop-hook-and-autopilot.jsonl"
    replies = [copilot.reply(str(path), moment) for moment in stops(path.read_text().splitlines())]
    assert replies == ["one", "two", "All finished.", "Done."]


def test_copilots_log_may_lag(box, monkeypatch):
    lines = (RECORDED / "copilot/stop-hook-and-autopilot.jsonl").read_text().splitlines(keepends=True)
    path = session_folder(box, "UserPromptSubmit-stop-hook") / "events.jsonl"
    path.write_text("".join(lines[:3]))  # as far as the start of the first Stop
    monkeypatch.setattr(copilot, "_PATIENCE", 0)
    assert copilot.reply(str(path), stops(lines)[1]) == ""
    monkeypatch.setattr(copilot, "_PATIENCE", 30)
    threading.Timer(0.1, path.write_text, ["".join(lines[:4])]).start()
    assert parse("copilot", "UserPromptSubmit-stop-hook") is None


def test_cursors_tool_calls(box):
    def call(name="PostToolUse", **fields):
        return clients.get("cursor").parse(name, {"workspace_roots": ["/shop"], "cwd": "", **fields})

    shell = {"tool_name": "Shell", "tool_input": {"command": "make ship"}}
    ran = call(**shell, tool_output=json.dumps({"exitCode": 2, "stdout": "no rule"}))
    assert (ran.cwd, ran.command, ran.failed, ran.output) == ("/shop", "make ship", True, "no rule")
    assert call(**shell, tool_output="plain").output == "plain"
    assert call("PostToolUseFailure", **shell, error_message="timed out").failed
    assert call(tool_name="Write", tool_input={"file_path": "a.py"}).paths == ("a.py",)
    assert call(tool_name="MCP:look_up").external and not call(tool_name="MCP:memory_search").external


@pytest.mark.parametrize(
    ("client", "platform", "first"),
    [
        (gemini, "linux", "/etc/gemini-cli/settings.json"),
        (gemini, "darwin", "/Library/Application Support/GeminiCli/settings.json"),
        (gemini, "win32", "C:/ProgramData/gemini-cli/settings.json"),
        (qwen, "linux", "/etc/qwen-code/settings.json"),
        (qwen, "darwin", "/Library/Application Support/QwenCode/settings.json"),
        (qwen, "win32", "C:/ProgramData/qwen-code/settings.json"),
        (cursor, "darwin", "/Library/Application Support/Cursor/hooks.json"),
    ],
)
def test_system_files_follow_the_platform(client, platform, first):
    assert client.system_files(platform)[0] == first


def test_a_client_without_transcripts_has_none_and_takes_no_questions(box):
    assert "opencode" not in history.formats()
    refused = box.cli("distill", "--with", "opencode", check=False)
    assert refused.returncode == 2 and "'opencode' is not one of" in refused.stderr


@pytest.mark.parametrize("command", ["distill", "sessions index", "sessions list", "sessions search okapi"])
def test_an_empty_result_says_whose_sessions_can_be_read(box, command):
    box.prompt("Where does the okapi live?", harness="qwen")
    box.cli("sessions", "index")
    assert "Only the sessions of Codex, Claude Code and Gemini CLI" in box.cli(*command.split()).stdout
