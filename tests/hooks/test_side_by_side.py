"""Clients run the hooks of parallel tool calls at the same time, and none may undo another's work."""

import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from afterword.base import folders
from afterword.base.files import taking_turns
from afterword.base.lean import hashed_session
from afterword.workspace.session import SESSIONS_KEPT, Facts, Session

NOTE = "Afterword note (fact): The vendor's webhook retries five times."
FETCH = {"tool_name": "WebFetch", "tool_input": {"url": "https://example.test"}}


def session(name="one"):
    return Session(folders.find(), hashed_session("claude", name))


def call(box, tool, **options):
    return box.hook("PostToolUse", harness="claude", **tool, **options)


def file_tool(name, path):
    return {"tool_name": name, "tool_input": {"file_path": path}}


def wait_for(condition):
    until = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < until
        time.sleep(0.01)


@pytest.fixture
def patient(box):
    box.configure(deadlineSeconds=25)
    return box


def test_an_edit_beside_a_web_fetch_keeps_the_mark_of_a_web_turn(patient):
    box = patient
    id = box.json("remember", "Uploads hang because of the proxy.", "--file", "deploy/Caddyfile")["id"]
    box.prompt("ok", harness="claude")
    edits = box.data / "handoffs" / "edits" / session().id
    with ThreadPoolExecutor() as pool:
        # The edit's hook reads the session and waits for the tool hooks' lock. Then comes the fetch.
        with taking_turns(str(box.data / "state" / "running")):
            edit = pool.submit(call, box, file_tool("Edit", "deploy/Caddyfile"))
            wait_for(edits.exists)
            fetch = pool.submit(call, box, FETCH)
            wait_for(lambda: session().is_external)
        assert "Uploads hang" in edit.result().context and not fetch.result().stderr
    assert session().is_external and session().facts.shown == (id,)
    box.stop(NOTE, harness="claude")
    assert "webhook" in box.cli("list").stdout and "webhook" not in box.start(session="two").context
    box.prompt("ok", harness="claude")
    assert not session().is_external


def test_tool_hooks_keep_what_each_other_has_shown(patient):
    box, names = patient, ("okapi", "tapir", "quokka")
    ids = {box.json("remember", f"Ask the {name} team.", "--file", f"{name}.py")["id"] for name in names}
    with ThreadPoolExecutor(2 * len(names)) as pool:
        results = list(pool.map(lambda name: call(box, file_tool("Edit", f"{name}.py")), names * 2))
    assert ["".join(result.context for result in results).count(f"{name} team") for name in names] == [1] * 3
    assert set(session().facts.shown) == ids


def test_processes_that_all_read_the_session_first_lose_no_fact(box):
    code = """if True:
        import sys
        from afterword.base import folders
        from afterword.workspace.session import Session
        session = Session(folders.find(), "one")
        print(len(session.facts.shown), flush=True)
        sys.stdin.read()
        for number in range(40):
            session.add(shown=[f"{sys.argv[1]}{number}"])
            session.count_prompt()
    """
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "env": box.env}
    with ExitStack() as stack:
        writers = [
            stack.enter_context(subprocess.Popen([sys.executable, "-c", code, n], **pipes)) for n in "abcd"
        ]
        assert [writer.stdout.readline() for writer in writers] == [b"0\n"] * 4
        for writer in writers:
            writer.stdin.close()
    facts = Session(folders.find(), "one").facts
    assert set(facts.shown) == {f"{name}{number}" for name in "abcd" for number in range(40)}
    assert facts.invited == 160


def test_a_web_turn_that_an_earlier_release_marked_stays_one_until_the_next_prompt(box):
    record = box.data / "state" / "sessions" / session().id
    record.parent.mkdir(parents=True)
    record.write_text(json.dumps({"external": True, "shown": ["7dd29d3b"], "has_stated": False}))
    box.stop(NOTE, harness="claude")
    assert "webhook" in box.cli("list").stdout and "webhook" not in box.start(session="two").context
    box.prompt("ok", harness="claude")
    assert not session().is_external and "7dd29d3b" in session().facts.shown


def test_marks_are_made_once_and_are_bounded(box):
    session().mark_external()
    session().mark_external()
    assert [mark.name for mark in (box.data / "state" / "external").iterdir()] == [session().id]
    for number in range(2 * SESSIONS_KEPT):
        session(str(number)).mark_external()
    assert len(list((box.data / "state" / "external").iterdir())) <= SESSIONS_KEPT


def test_a_session_that_cannot_be_written_still_holds_for_the_hook(box):
    box.data.mkdir(exist_ok=True)
    (box.data / "state").write_text("")
    unwritable = session()
    unwritable.set(reminded=True)
    unwritable.add(shown=["a"])
    assert unwritable.facts == Facts(reminded=True, shown=("a",), given_at=("a 0",))
    unwritable.mark_external()
    assert unwritable.is_external and unwritable.has_lost_mark
