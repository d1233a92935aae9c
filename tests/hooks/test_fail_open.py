"""Whatever goes wrong, a hook exits 0 with one JSON object, on time, and leaves nothing behind."""

import contextlib
import json
import os
import sqlite3
import subprocess
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from afterword.base import folders
from afterword.clients.client import MAX_OUTPUT
from afterword.workspace import outcomes
from tests.gateway import mock
from tests.sandbox import BIN, CONTINUE, REPOSITORY

HOOK = BIN / "afterword-hook"
DONE = "Fixed the rounding of invoice totals in the exporter. All tests pass."
PAYLOADS = sorted((REPOSITORY / "tests" / "clients" / "payloads").glob("*/*.json"))
OUR_EVENTS = {"BeforeAgent": "UserPromptSubmit", "AfterAgent": "Stop", "AfterTool": "PostToolUse"}


def assert_failed_open(result, kind=""):
    assert (result.returncode, result.stdout.strip()) == (0, CONTINUE)
    assert len(result.stderr.splitlines()) == 1
    assert kind in result.stderr


def assert_acceptable(result, event):
    assert result.returncode == 0
    assert len(result.stdout.encode()) <= MAX_OUTPUT
    output = json.loads(result.stdout)
    assert output["continue"] is True
    assert set(output) <= {"continue", "systemMessage", "hookSpecificOutput"}
    if specific := output.get("hookSpecificOutput"):
        assert set(specific) == {"hookEventName", "additionalContext"}
        assert specific["hookEventName"] == event
        assert event not in ("Stop", "AfterAgent")


@pytest.mark.parametrize(
    "stdin",
    ["", '{"prompt":', "null", "[]", '{"prompt": 7}', "\udcff\udcfe", '{"a":' * 50_000 + "}"],
    ids=range(7),
)
def test_bad_input(box, stdin):
    assert_failed_open(box.run(HOOK, "UserPromptSubmit", stdin=stdin), "bad input")


@pytest.mark.parametrize(
    "args", [(), ("--help",), ("Stop", "--nope"), ("Stop", "--harness"), ("Stop", "--harness=vi"), ("Halt",)]
)
def test_bad_arguments(box, args):
    assert_failed_open(box.run(HOOK, *args, stdin="{}"), "bad arguments")


def test_broken_settings_are_named_without_their_content(box):
    box.configure()
    (box.data / "config.json").write_text('{"okapi":')
    result = box.prompt("how do we deploy the okapi service?")
    assert_failed_open(result, "bad settings")
    assert "okapi" not in result.stderr
    assert "not saved" in box.prompt("Remember that deploys go through make ship").message


def test_a_broken_installation(box):
    code = "import sys; sys.modules['afterword.errors'] = None; from afterword.hooks.main import main; main()"
    assert_failed_open(box.run(BIN / "python", "-c", code, "Stop", stdin="{}"), "ModuleNotFoundError")


def test_closed_stdout_and_stderr(box):
    assert box.run("sh", "-c", f'"{HOOK}" Stop >&- 2>&- <&-').returncode == 0


@pytest.mark.parametrize(("written", "stderr"), [(b'{"prompt": "ok"}', b""), (b"", b"timeout")])
def test_stdin_left_open(box, written, stderr):
    box.configure(deadlineSeconds=20 if written else 0.3)
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([HOOK, "UserPromptSubmit"], env=box.env, bufsize=0, **pipes) as hook:
        hook.stdin.write(written)
        assert hook.wait(60) == 0
        assert hook.stdout.read().strip() == CONTINUE.encode()
        logged = hook.stderr.read()
    assert stderr in logged
    assert bool(logged) == bool(stderr)


def test_input_past_the_limit_is_refused_under_a_memory_cap(box):
    result = box.run("sh", "-c", f'ulimit -v 400000; yes | "{HOOK}" UserPromptSubmit')
    assert_failed_open(result, "bad input")


def test_a_prompt_of_five_megabytes_is_served(box):
    box.configure(deadlineSeconds=25)
    box.cli("remember", "Invoices are rounded half-even")
    log = "2026-01-01 12:00:00 INFO worker heartbeat ok\n" * 115_000
    assert "half-even" in box.prompt(f"{log}\nremind me how we round invoices here").context


def test_a_locked_store_drops_the_proposal_and_still_recalls(box):
    box.cli("remember", "Invoices are rounded half-even")
    with contextlib.closing(sqlite3.connect(box.data / "memory.db", isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        assert "half-even" in box.prompt("Always round invoices half-even in this repo, never up.").context
        box.configure(deadlineSeconds=2)
        assert_failed_open(box.stop(DONE))
        assert "not saved" in box.prompt("Remember that CI runs on Buildkite").message
    assert outcomes.dropped(folders.find()) == 1
    assert len(box.json("list")) == 1


def test_a_damaged_store_is_left_as_it_is(box):
    box.cli("remember", "Invoices are rounded half-even")
    database = box.data / "memory.db"
    damaged = bytes(100) + database.read_bytes()[100:]
    database.write_bytes(damaged)
    for result in (box.start(), box.prompt("how do we round invoices?"), box.stop(DONE)):
        assert_failed_open(result, "store damaged")
    assert database.read_bytes() == damaged


def test_damaged_state_is_ignored(box):
    box.cli("remember", "Invoices are rounded half-even")
    box.prompt("how do we round invoices?")
    for path in (box.data / "state").rglob("*"):
        if path.is_file():
            path.write_text('{"shown": 3, "echoes": [null, "x:y"], "succeeded_at": "now"}')
    assert "half-even" in box.prompt("how do we round invoices?").context
    assert box.stop(DONE).stderr == ""


def test_odd_events_are_quiet(box):
    gone = box.root / "gone"
    for result in (box.stop(None), box.hook("Stop"), box.stop(DONE, cwd=gone), box.start(cwd=gone)):
        assert (result.stdout.strip(), result.stderr) == (CONTINUE, "")
    assert box.cli("export", "--all").stdout == ""


@pytest.mark.parametrize(
    "script",
    [mock.always(200, b"<html>"), mock.always(500), mock.always(401), lambda h: h.server.stopping.wait(30)],
    ids=["html", "500", "401", "silent"],
)
def test_a_bad_gateway_never_falls_back_to_the_embedded_store(box, script):
    with mock.serving(script) as server:
        box.configure(gatewayUrl=server.url, deadlineSeconds=2)
        assert_failed_open(box.stop(DONE))
        message = box.prompt("Remember that CI runs on Buildkite").message
        assert ("was not saved" if "401" in message else "may not have been saved") in message
    assert not (box.data / "memory.db").exists()
    assert outcomes.dropped(folders.find()) == 1
    assert outcomes.by_hook(folders.find())["codex", "Stop"].failure


def test_runs_leave_no_process_and_no_file_in_the_repository(box):
    box.git("init", "-q")
    before = sorted(box.project.rglob("*"))
    for _ in range(3):
        box.start()
        box.prompt("Remember that CI runs on Buildkite")
        box.stop(DONE)
    assert sorted(box.project.rglob("*")) == before
    for environment in Path("/proc").glob("[0-9]*/environ"):
        with contextlib.suppress(OSError):
            assert os.fsencode(box.data) not in environment.read_bytes()


def test_files_are_for_the_owner_alone(box):
    payload = json.dumps({"cwd": str(box.project), "prompt": "Remember that CI runs on Buildkite"})
    box.run("sh", "-c", f'umask 022; "{HOOK}" UserPromptSubmit', stdin=payload)
    assert "Buildkite" in box.prompt("where does CI run, Buildkite?").context
    assert [path for path in (box.data, *box.data.rglob("*")) if path.stat().st_mode & 0o077] == []


@pytest.mark.parametrize("path", PAYLOADS, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_real_payloads_get_answers_that_their_harness_accepts(box, path):
    box.prompt("Remember that the API tests must always start Redis first")
    payload = json.loads(path.read_text("utf-8"))
    if "memories" not in payload["cwd"]:
        payload["cwd"] = str(box.project)
    event = payload["hook_event_name"]
    result = box.run(
        HOOK, OUR_EVENTS.get(event, event), "--harness", path.parent.name, stdin=json.dumps(payload)
    )
    assert result.stderr == ""
    assert_acceptable(result, event)


TEXTS = st.text(st.characters(), max_size=200)
VALUES = st.recursive(st.none() | st.booleans() | st.floats() | TEXTS, st.lists, max_leaves=3)
FIELDS = ("session_id", "turn_id", "cwd", "prompt", "last_assistant_message", "source", "agent_id")
OPENINGS = st.sampled_from(["", "Remember that ", "Forget that ", "Always use ", "Fixed the exporter and "])
SPOKEN = st.builds(str.__add__, OPENINGS, TEXTS)
STDIN = (
    st.binary().map(lambda data: data.decode("utf-8", "surrogateescape"))
    | st.dictionaries(st.sampled_from(FIELDS), VALUES).map(json.dumps)
    | st.fixed_dictionaries({"prompt": SPOKEN, "last_assistant_message": SPOKEN}).map(json.dumps)
)


@settings(max_examples=60)
@given(event=st.sampled_from(["SessionStart", "UserPromptSubmit", "Stop"]), stdin=STDIN)
def test_any_stdin_gives_an_acceptable_answer(box, event, stdin):
    result = box.run(HOOK, event, stdin=stdin)
    assert_acceptable(result, event)
    assert "Error" not in result.stderr  # only failures that we know by name
