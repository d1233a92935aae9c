"""Open work outlasts a usage limit, a side question and a script, and belongs to its checkout."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from afterword import clients
from afterword.base.lean import digest
from tests.fake_secrets import noise
from tests.mcp.support import call
from tests.sandbox import BIN, REPOSITORY
from tests.workspace.test_handoff import REPLY, edit, kept, work

MONDAY = {"harness": "claude", "session": "monday"}
SCRIPT = {"harness": "claude", "env": {"CLAUDE_CODE_ENTRYPOINT": "sdk-cli"}}
OPEN = "Last session on this branch: Claude Code, today; left open: update ShareDialog.tsx"
DONE = "Fixed the expiry of share links in the exporter, and the tests pass."


def opening(box, **options):
    lines = box.start(session=os.urandom(4).hex(), **options).context.split("\n")
    return next((line for line in lines if line.startswith("Last session")), "")


def asked(box, prompt="where were we?", **options):
    return box.prompt(prompt, session=os.urandom(4).hex(), **options).context


def begin(box, prompt="make the quokka links expire"):
    box.prompt(prompt, **MONDAY)
    edit(box, "src/dialog.py")
    edit(box, "src/limits.py")


def fail(box, error="rate_limit"):
    return box.hook("StopFailure", error=error, last_assistant_message="API Error: okapi", **MONDAY)


def states(box):
    return [(one["state"], one["cause"]) for one in box.json("handoff")]


def age(paths, seconds):
    for path in paths:
        os.utime(path, (time.time() - seconds,) * 2)


# Turns that are cut off


@pytest.mark.parametrize(("error", "cause"), [("rate_limit", "a usage limit"), ("server_error", "an error")])
def test_a_failure_event_says_what_cut_the_turn_off(box, error, cause):
    work(box)
    begin(box)
    assert fail(box, error).output == {"continue": True}
    line, context = opening(box), asked(box, "continue")
    assert f"cut off by {cause}; it edited src/limits.py, src/dialog.py; left open: update Share" in line
    assert f"cut off by {cause}" in context and "in part: src/limits.py, src/dialog.py\n" in context
    assert "Left open: document the limit" in context and b"okapi" not in box.stored_bytes()


def test_a_turn_may_be_running_until_it_has_long_been_silent(box):
    begin(box)
    assert "may still be running (last edit just now); it edited src/limits.py" in opening(box)
    assert "cut off" not in asked(box) and states(box) == [("unfinished", "")]
    age(kept(box), 4_000)
    assert states(box) == [("cut off", "silence")]
    (box.home / "transcript.jsonl").write_text("{}\n")
    assert states(box) == [("unfinished", "")]
    box.stop("The dialog shows the date.", **MONDAY)
    assert states(box) == [("finished", "")]


def codex_event(kind, **fields):
    return {"type": "event_msg", "payload": {"type": kind, **fields}}


LIMIT = codex_event("task_complete", error={"codex_error_info": "usage_limit_exceeded"})
INTERRUPT = {"type": "user", "message": {"content": [{"text": "[Request interrupted by user]"}]}}


@pytest.mark.parametrize(
    ("client", "ending", "state"),
    [
        ("codex", [LIMIT, codex_event("token_count")], ("cut off", "limit")),
        ("codex", [codex_event("turn_aborted")], ("cut off", "interrupt")),
        ("codex", [LIMIT, codex_event("task_started")], ("unfinished", "")),
        ("claude", [INTERRUPT, {"type": "last-prompt"}], ("cut off", "interrupt")),
        ("claude", [{"type": "assistant", "isApiErrorMessage": True}], ("cut off", "error")),
        ("claude", [INTERRUPT, {"type": "assistant"}], ("unfinished", "")),
    ],
)
def test_without_an_event_the_transcript_tells(box, client, ending, state):
    transcript = box.home / "rollout-okapi.jsonl"
    tool = "apply_patch" if client == "codex" else "Edit"
    given = {"command": "*** Add File: a.py", "file_path": "a.py"}
    options = {"harness": client, "session": "okapi", "transcript_path": str(transcript)}
    box.hook("PostToolUse", tool_name=tool, tool_input=given, **options)
    transcript.write_text("".join(json.dumps(record) + "\n" for record in ending))
    assert states(box) == [state] and b"okapi" not in box.stored_bytes()


EDITS = {
    "codex": {"tool_name": "apply_patch", "tool_input": {"command": "*** Add File: a.py"}},
    "claude": {"tool_name": "Write", "tool_input": {"file_path": "a.py"}},
    "gemini": {"tool_name": "write_file", "tool_input": {"file_path": "a.py"}},
    "qwen": {"tool_name": "write_file", "tool_input": {"file_path": "a.py"}},
    "copilot": {"sessionId": "one", "toolName": "create", "toolArgs": {"path": "a.py"}},
    "opencode": {"tool_name": "write", "tool_input": {"filePath": "a.py"}},
    "cursor": {"tool_name": "Write", "tool_input": {"file_path": "a.py"}},
}


@pytest.mark.skipif(sys.platform != "linux", reason="only /proc tells")
@pytest.mark.parametrize("client", clients.NAMES)
def test_in_any_client_a_turn_is_cut_off_once_the_client_exits(box, client):
    payload = json.dumps({"session_id": "one", "cwd": str(box.project)} | EDITS[client])
    program = box.root / client
    program.write_text(
        f"echo '{payload}' | {BIN}/afterword-hook PostToolUse --harness {client}; echo; read _"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["/bin/sh", program], env=box.env, **pipes) as process:
        process.stdout.readline()
        assert states(box) == [("unfinished", "")]
    assert states(box) == [("cut off", "exit")] and "in part: a.py" in asked(box, "continue")


def test_a_resumed_session_has_a_turn_of_its_own_beside_the_one_that_was_cut_off(box):
    begin(box)
    box.start("resume", **MONDAY)
    box.prompt("continue", **MONDAY)
    edit(box, "src/later.py")
    assert states(box) == [("unfinished", ""), ("cut off", "stop")]
    box.stop(DONE, **MONDAY)
    [record] = box.json("handoff", "--all")
    assert record["files"] == ["src/later.py", "src/limits.py", "src/dialog.py"]


def test_a_stop_without_a_reply_leaves_the_turn_unfinished(box):
    work(box)
    begin(box)
    box.stop("", **MONDAY)
    assert states(box) == [("cut off", "stop"), ("finished", "")]


@pytest.mark.parametrize(
    "prompt",
    ["continue", "go on", "finish the work", "Continue with the links", "pick up where Claude left off"],
)
def test_a_session_that_was_open_already_is_told_on_request(box, prompt):
    box.prompt("rename the payroll module")
    box.stop("I renamed the payroll module, and its tests pass.")
    begin(box)
    fail(box)
    assert "src/dialog.py" in box.prompt(prompt).context


@pytest.mark.parametrize("has_event", [True, False])
def test_a_side_question_does_not_finish_it_and_going_on_does(box, has_event):
    begin(box)
    if has_event:
        fail(box)
    box.prompt("Which port does Postgres use by default?", **MONDAY)
    box.stop("5432.", **MONDAY)
    assert "cut off" in opening(box)
    box.prompt("now finish the expiry", **MONDAY)
    box.stop(DONE, **MONDAY)
    [record] = box.json("handoff", "--all")
    assert (record["state"], record["files"]) == ("finished", ["src/limits.py", "src/dialog.py"])


@pytest.mark.parametrize(
    "question", ["what have you changed so far?", "what did you do?", "到目前为止改了什么？"]
)
def test_an_answer_that_tells_of_earlier_work_settles_nothing(box, question):
    work(box)
    begin(box)
    fail(box)
    box.prompt(question, **MONDAY)
    box.stop("Updated ShareDialog.tsx with the expiry date, and the tests pass.", **MONDAY)
    assert "cut off by a usage limit" in opening(box) and "left open: update ShareDialog" in opening(box)


def test_a_message_in_mid_turn_does_not_cut_it_off(box):
    box.hook("PostToolUse", turn_id="t", **EDITS["codex"])
    box.prompt("and mind the leap years", turn_id="t")
    box.stop("Noted.", turn_id="t")
    assert states(box) == [("finished", "")]


def test_another_clients_work_replaces_it(box):
    begin(box)
    fail(box)
    box.hook("PostToolUse", **EDITS["codex"])
    box.stop(DONE)
    assert opening(box) == "Last session on this branch: Codex, today; changed 1 file"
    assert "unfinished" not in asked(box)


def test_it_leaves_another_sessions_open_items_standing(box):
    work(box, session="sunday")
    begin(box)
    assert "ShareDialog" in opening(box) and "document the limit" in asked(box)


def test_a_branch_made_in_the_turn_has_its_edits(box):
    box.git("init", "-q")
    box.prompt("make the links expire", **MONDAY)
    edit(box, "a.py")
    box.git("checkout", "-qb", "share")
    edit(box, "b.py")
    assert "b.py, a.py" in opening(box)
    box.git("checkout", "-qb", "payroll")
    assert not opening(box)


# Open items


@pytest.mark.parametrize("session", ["monday", "tuesday"])
@pytest.mark.parametrize(
    "answer", ["5432.", "It is 5432, if you have not changed it yet.", "It varies. " * 40]
)
def test_a_side_question_leaves_open_items(box, session, answer):
    work(box)
    box.prompt("Which port does Postgres use by default?", harness="claude", session=session)
    box.stop(answer, harness="claude", session=session)
    context = asked(box)
    assert opening(box) == OPEN and "Left open: document the limit" in context and "after a week" in context
    assert ("After that" in context) is (answer != "5432.")


def test_a_plan_lasts_until_the_next_plan(box):
    box.stop(REPLY, **MONDAY)
    box.stop("It is 5432, if you have not changed it yet.", **MONDAY)
    assert opening(box) == OPEN
    box.stop("We need not update ShareDialog.tsx. Next step: document the limit.", **MONDAY)
    assert "Left open: update" not in asked(box) and "Left open: Next step: document" in asked(box)


def test_work_through_the_shell_settles_the_items_that_it_names(box):
    work(box)
    box.prompt("do the dialog", **MONDAY)
    box.stop("Updated ShareDialog.tsx with the expiry date, and the tests pass.", **MONDAY)
    assert [one["left_open"] for one in box.json("handoff")] == [["document the limit"]]


@pytest.mark.parametrize("edits", [True, False])
def test_open_items_outlast_another_hooks_second_stop(box, edits):
    work(box)
    if edits:
        edit(box, "src/lint.py")
    box.stop("Lint is clean.", stop_hook_active=True, **MONDAY)
    context = asked(box)
    assert opening(box) == OPEN and "after a week" in context and ("lint.py" in context) is edits


# Whose work, and where


@pytest.mark.parametrize("session", ["script", "monday"])
@pytest.mark.parametrize("edits", [True, False])
def test_a_persons_work_outranks_a_scripts(box, session, edits):
    work(box)
    box.prompt("write a commit message", session=session, **SCRIPT)
    if edits:
        box.hook("PostToolUse", session=session, **EDITS["claude"], **SCRIPT)
    box.stop("feat: okapi. Still to do: push.", session=session, **SCRIPT)
    context = asked(box)
    assert opening(box) == OPEN and "Left open: update ShareDialog.tsx" in context and "okapi" not in context
    assert ("Changed: a.py" in context) is edits


def test_a_side_question_does_not_hide_a_scripts_unfinished_turn(box):
    box.hook("PostToolUse", session="script", **EDITS["claude"], **SCRIPT)
    box.hook("StopFailure", session="script", error="rate_limit", **SCRIPT)
    box.prompt("Which port does Postgres use by default?")
    box.stop("5432.")
    assert "cut off by a usage limit" in opening(box) and "in part: a.py" in box.prompt("continue").context


def test_many_scripts_do_not_crowd_it_out(box):
    work(box)
    for number in range(32):
        box.stop("feat: okapi", session=f"script{number}", **SCRIPT)
    assert len(kept(box)) == 30 and opening(box) == OPEN


def test_a_persons_work_outranks_the_clients_own_task(box):
    work(box)
    box.stop(json.dumps({"suggestions": ["Next step: okapi"] * 20}), transcript_path=None)
    assert opening(box) == OPEN and "okapi" not in asked(box)


def test_a_missing_transcript_only_lowers_the_rank(box):
    box.hook("PostToolUse", transcript_path=None, **EDITS["codex"])
    box.stop(REPLY, transcript_path=None)
    box.stop("5432.", session="aside")
    [record] = box.json("handoff")
    assert not (record["external"] or record["scripted"]) and "left open: update ShareDialog" in opening(box)
    work(box, reply="Still to do: the payroll export.")
    box.hook("PostToolUse", transcript_path=None, **EDITS["codex"])
    box.stop(REPLY, transcript_path=None)
    assert [one["client"] for one in box.json("handoff")] == ["Claude Code", "Codex"]


def test_each_checkout_has_its_own(box):
    box.git("init", "-q")
    box.git("commit", "-qm", "first", "--allow-empty")
    for name in ("okapi", "tapir", "idle"):
        box.git("worktree", "add", "-q", "--detach", box.root / name)
    for name in ("okapi", "tapir"):
        box.stop(f"Still to do: feed the {name}.", cwd=box.root / name)
    for name, other in (("okapi", "tapir"), ("tapir", "okapi")):
        context = asked(box, cwd=box.root / name)
        assert f"the {name}" in opening(box, cwd=box.root / name)
        assert f"the {name}" in context and f"the {other}" not in context and "another" not in context
    assert not opening(box, cwd=box.root / "idle")
    assert "in another checkout" in asked(box, cwd=box.root / "idle")


def test_it_follows_a_checkout_that_moves(box):
    box.git("init", "-q")
    box.git("remote", "add", "origin", "https://git.example.test/acme/shop")
    work(box)
    shutil.copytree(box.project, box.root / "moved")
    assert not opening(box, cwd=box.root / "moved")
    shutil.rmtree(box.project)
    box.project = box.root / "moved"
    assert opening(box) == OPEN


def test_one_of_an_earlier_release_opens_and_is_replaced(box):
    work(box)
    [path] = kept(box)
    [old] = Path(REPOSITORY, "tests/promises/releases/0.2.0/home/handoffs").glob("*/*")
    record = json.loads(path.read_text()) | {"at": int(time.time()) - 60}
    path.unlink()
    path.with_name(record["session"]).write_text(
        json.dumps({k: record[k] for k in json.loads(old.read_text())})
    )
    assert opening(box) == OPEN and "src/expiry.py" in asked(box)
    (box.data / "handoffs/edits").mkdir(exist_ok=True)
    (box.data / "handoffs/edits" / record["session"]).write_text(
        f"?{'0' * 16}{box.project}/\0{box.project}/a.py\0"
    )
    box.stop(DONE, **MONDAY)
    [now] = box.json("handoff", "--all")
    assert now["files"] == ["a.py", "src/expiry.py", "src/links.py"] and not now["left_open"]


def test_empty_folders_go_and_many_full_ones_are_searched_once_a_day(box):
    folders = [box.data / "handoffs" / digest(str(number))[:32] for number in range(300)]
    for number, folder in enumerate(folders):
        folder.mkdir(parents=True)
        if number >= 50:
            (folder / "one").write_text("{}")
    age([folder / "one" for folder in folders[50:100]], 15 * 86_400)
    box.start()
    assert [folder.exists() for folder in folders] == [False] * 100 + [True] * 200
    age([folder / "one" for folder in folders[100:]], 15 * 86_400)
    box.start()
    assert all(folder.exists() for folder in folders[100:])
    age([box.data / "state" / "handoffs-swept"], 86_401)
    box.start()
    assert not any(folder.exists() for folder in folders)


# The MCP tool and the command, and what is kept out


def doors(box):
    return "\n".join((opening(box), asked(box), box.cli("handoff", "--all").stdout, call("session_handoff")))


def test_the_tool_and_the_command_give_it(box):
    assert "no handoff" in call("session_handoff") and box.json("handoff") == []
    work(box)
    work(box, reply="The payroll export runs. Still to do: its retries.", session="tuesday")
    for text in (call("session_handoff"), box.cli("handoff").stdout):
        assert "Left open: Still to do: its retries" in text and "ShareDialog" not in text
    for text in (call("session_handoff", subject="share links"), box.cli("handoff", "share", "links").stdout):
        assert "Left open: update ShareDialog.tsx" in text and "payroll" not in text
    assert call("session_handoff").startswith("<afterword-memory>")
    assert "No handoff has those words" in call("session_handoff", subject="okapi")
    assert [one["left_open"][0] for one in box.json("handoff", "--all")] == [
        "Still to do: its retries.",
        "update ShareDialog.tsx",
    ]


def test_the_tool_keeps_to_the_mode_and_to_capture(box):
    work(box)
    box.configure(capture="strict")
    assert "no handoff" in call("session_handoff")
    box.configure(mode="learn-only")
    assert "learn-only" in call("session_handoff", fails=True)


@pytest.mark.parametrize("has_event", [True, False])
@pytest.mark.parametrize("when", ["before", "after"])
@pytest.mark.parametrize(
    "prompt", ["Don't save this: expire them", "<private>expire</private> them", "afterword: recall-only"]
)
def test_a_private_turn_that_is_cut_off_leaves_none(box, prompt, when, has_event):
    begin(box, *[prompt] * (when == "before"))
    if when == "after":
        box.prompt(prompt, **MONDAY)
        edit(box, "src/dialog.py")
    if has_event:
        fail(box)
    assert kept(box) == [] and b"dialog" not in box.stored_bytes()


def test_a_private_turn_stays_private_after_its_failure(box):
    begin(box, "Don't save this: expire them")
    fail(box)
    work(box, "continue")
    assert kept(box) == []


def test_edits_made_while_the_memory_is_off_are_left_out(box):
    begin(box)
    box.cli("mode", "off")
    edit(box, "src/later.py")
    assert "src/dialog.py" in box.cli("handoff").stdout and b"later.py" not in box.stored_bytes()
    fail(box)
    assert kept(box) == []


@pytest.mark.parametrize("learns", [True, False])
def test_outside_text_after_the_first_edit_marks_it(box, learns):
    box.configure(learnFromExternalContext=learns)
    begin(box)
    box.hook("PostToolUse", tool_name="WebFetch", **MONDAY)
    if not learns:
        assert kept(box) == []
        return
    assert "edited 2 files" in opening(box) and "dialog" not in opening(box)
    result = call("session_handoff")
    assert "(external" in result and "(external" in box.cli("handoff").stdout
    tool = {"tool_name": "mcp__afterword__session_handoff", "tool_response": result}
    box.hook("PostToolUse", **tool)
    box.stop("Done.\n\nAfterword note (fact): The vendor's webhook retries five times.")
    assert [note["external"] for note in box.json("list")] == [True]


def test_a_secret_in_a_files_name_is_stored_nowhere(box):
    secret = "ghp_" + noise(36)
    begin(box)
    edit(box, f"keys/{secret}.txt")
    assert secret.encode() not in box.stored_bytes()
    assert "keys/[REDACTED]" in doors(box) and secret not in doors(box)


@pytest.mark.parametrize("has_event", [True, False])
@pytest.mark.parametrize("how", ["id", "--project", "--all"])
def test_purge_erases_it_and_no_other_projects(box, how, has_event):
    (bank := box.root / "bank").mkdir()
    box.hook("PostToolUse", cwd=bank, **EDITS["codex"])
    id = box.json("remember", "Zanzibar is the new customer")["id"]
    edit(box, "zanzibar.py")
    if has_event:
        fail(box)
    box.cli("purge", id if how == "id" else how, "--yes")
    assert b"zanzibar" not in box.stored_bytes().lower()
    assert len(box.json("handoff", cwd=bank)) == (how != "--all")
