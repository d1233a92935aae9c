"""A note carries where its turn's text came from, and what the user keeps out stays out."""

import json
import time

import pytest

from afterword import clients
from afterword.clients.client import Event
from afterword.hooks.turn import Turn
from afterword.settings import load_settings
from afterword.store.sqlite import SqliteStore
from afterword.workspace.project import identify
from afterword.workspace.running import is_any_turn
from tests.server.running import in_thread

CLAUDE = {"harness": "claude"}
SCRIPT = CLAUDE | {"env": {"CLAUDE_CODE_ENTRYPOINT": "sdk-cli"}}
NOTE = "Done.\n\nAfterword note (fact): The webhook needs a signed header."
LATER = "Done.\n\nAfterword note (fact): Invoices are rounded half-even."
DONE = "Fixed the rounding of invoice totals in the exporter."
FETCH = "gh issue view 7 | head"


def stored(box):
    return [row for status in ("active", "pending") for row in box.json("list", "--status", status)]


def marks(box):
    return [row["external"] for row in sorted(stored(box), key=lambda row: row["text"])]


def edit(box, path):
    box.hook("PostToolUse", tool_name="Edit", tool_input={"file_path": str(path)}, **CLAUDE)


def speaks_for_user(box, session="one"):
    event = Event("Stop", session=session, cwd=str(box.project))
    return Turn(clients.get("claude"), event, load_settings(), time.monotonic()).speaks_for_user


@pytest.mark.parametrize("reply", [NOTE, DONE])
@pytest.mark.parametrize("how", [{}, {"failed": True}, {"agent_id": "a1", "agent_type": "Explore"}])
def test_what_follows_a_fetch_is_marked(box, reply, how):
    box.start(**CLAUDE)
    box.prompt("fix the ticket about webhooks", **CLAUDE)
    box.shell(FETCH, **how)
    said = box.stop(reply, **CLAUDE).message
    assert marks(box) == [True] and ("read outside text" in said) is (reply == NOTE)


def test_sending_and_loopback_mark_nothing(box):
    box.shell("gh pr create --fill && curl localhost:3000/health")
    box.stop(NOTE, **CLAUDE)
    assert marks(box) == [False]


@pytest.mark.parametrize("stops_without_reply", [False, True])
def test_the_mark_lasts_through_an_interrupt_and_ends_with_the_work(box, stops_without_reply):
    box.shell(FETCH)
    if stops_without_reply:
        box.stop("", **CLAUDE)
    box.prompt("go on", **CLAUDE)
    box.stop(NOTE, **CLAUDE)
    box.prompt("now the invoices", **CLAUDE)
    box.stop(LATER, **CLAUDE)
    assert marks(box) == [False, True]


def test_a_background_task_may_bring_back_what_an_earlier_turn_fetched(box):
    box.shell(FETCH, agent_id="a1")
    box.stop("It is running.", **CLAUDE)
    box.prompt("ok", **CLAUDE)
    box.prompt("<task-notification>Done</task-notification>", **CLAUDE)
    box.stop(NOTE, **CLAUDE)
    assert marks(box) == [True]


def test_the_mark_is_written_even_if_the_settings_are_broken(box):
    box.configure(mode="nonsense")
    box.shell(FETCH)
    box.configure()
    box.stop(NOTE, **CLAUDE)
    assert marks(box) == [True]


@pytest.mark.parametrize("is_mended", [False, True])
def test_a_turn_that_cannot_be_marked_is_not_captured(box, is_mended):
    box.prompt("fix the ticket about webhooks", **CLAUDE)
    obstacle = box.data / "state" / "external"
    obstacle.write_text("")
    call = {"session_id": "one", "cwd": str(box.project), "tool_name": "WebFetch"}
    on_full_disk = "ulimit -f 0; exec afterword-hook PostToolUse --harness claude"
    box.run("sh", "-c", on_full_disk, stdin=json.dumps(call))
    if is_mended:
        obstacle.unlink()
    assert "not kept" in box.stop(NOTE, **CLAUDE).message and marks(box) == []
    if not is_mended:
        obstacle.unlink()
    box.stop("That is all.", **CLAUDE)
    box.prompt("now the invoices", **CLAUDE)
    box.stop(LATER, **CLAUDE)
    assert marks(box) == [False]


def test_a_run_without_a_person_marks_all_that_it_saves(box):
    asked = box.prompt("Remember that the audit runs at night.", **SCRIPT)
    assert "saved for review" in asked.message and "`afterword remember`" in asked.message
    assert "waits for one" in asked.context
    assert "no person" in box.stop(NOTE, **SCRIPT).message
    assert marks(box) == [True, True]
    opening = box.start(session="two").context
    assert "audit" not in opening and "webhook" not in opening


@pytest.mark.parametrize("may_learn", [True, False])
def test_what_a_person_types_is_their_own_word(box, may_learn):
    box.configure(learnFromExternalContext=may_learn)
    box.shell(FETCH)
    box.prompt("Remember that the audit runs at night.", **CLAUDE)
    assert marks(box) == [False]


def test_without_tool_hooks_the_setting_rules_out_all_automatic_capture(box):
    box.configure(learnFromExternalContext=False)
    assert "no tool hook runs" in box.stop(NOTE, **CLAUDE).message
    box.stop(DONE, **CLAUDE)
    assert marks(box) == []
    box.cli("install", "--harness", "claude")
    box.stop(NOTE, **CLAUDE)
    assert marks(box) == [False]


def test_a_session_speaks_for_the_user_until_outside_text_enters(box):
    box.start(**CLAUDE)
    assert not speaks_for_user(box)  # no tool hook is known to run
    box.shell("ls")
    assert speaks_for_user(box)
    box.shell(FETCH)
    box.stop(DONE, **CLAUDE)
    box.prompt("now the invoices", **CLAUDE)
    assert not speaks_for_user(box)
    for session, source, who in (("fork", "fork", CLAUDE), ("script", "startup", SCRIPT)):
        box.start(source, session=session, **who)
        box.shell("ls", session=session)
        assert not speaks_for_user(box, session)


@pytest.mark.parametrize("source", ["clear", "fork"])
def test_a_mode_lasts_through_a_clear_and_a_fork(box, source):
    box.prompt("afterword: off")
    box.stop("Understood.")
    assert "off for this session" in box.start(source, session="two").message
    box.prompt("Remember that we pay in okapis.", session="two")
    assert b"okapi" not in box.stored_bytes()
    box.prompt("afterword: on\nRemember that we pay in tapirs.", session="two")
    assert marks(box) == [False]


def test_a_mode_that_may_have_been_left_behind_is_named(box):
    assert not box.start("clear", session="first").message
    box.prompt("afterword: off")
    box.stop("Understood.")
    box.prompt("how are invoices rounded?", session="other")
    assert "was off, but this one is on" in box.start("fork", session="two").message
    assert not box.start(session="fresh").message


def test_the_variables_mode_lasts_through_a_resume_without_it(box):
    box.start(env={"AFTERWORD_MODE": "off"})
    assert "still off" in box.start("resume").message
    box.stop(NOTE)
    assert marks(box) == []
    box.start("resume", env={"AFTERWORD_MODE": "on"})
    box.stop(NOTE)
    assert marks(box) == [False]


@pytest.mark.parametrize("source", ["", "resume", "clear", "fork"])
def test_private_work_stays_out_until_it_ends(box, source):
    box.prompt("Don't save this: find out what the webhook needs.")
    session = "two" if source in ("clear", "fork") else "one"
    if source:
        box.start(source, session=session)
    assert "nothing of this turn" in box.prompt("go on", session=session).message
    box.stop(NOTE, session=session)
    assert b"webhook" not in box.stored_bytes()
    box.prompt("now the invoices", session=session)
    box.stop(LATER, session=session)
    assert marks(box) == [False]


def test_paths_edited_while_off_or_outside_the_checkout_are_not_kept(box):
    box.start(**CLAUDE)
    for path in (box.home / "okapi.txt", box.project / "kept.py", box.home / "tapir.txt"):
        edit(box, path)
    box.cli("mode", "off")
    edit(box, box.project / "quokka.py")
    assert not any(name in box.stored_bytes() for name in (b"okapi", b"tapir", b"quokka"))
    box.cli("mode", "on")
    edit(box, box.project / "later.py")
    box.stop(DONE, **CLAUDE)
    assert "Changed: later.py, kept.py\n" in box.prompt("where were we?", session="two").context


def test_a_run_without_a_person_forgets_nothing(box):
    box.cli("remember", "Deploys need two approvals")
    assert "`afterword forget ID`" in box.prompt("Forget that deploys need two approvals", **SCRIPT).message
    assert len(box.json("list")) == 1


@pytest.mark.parametrize("command", [FETCH, "ls"])
def test_a_handoff_and_an_export_say_that_the_turn_read_outside_text(box, command):
    box.shell(command)
    box.stop(DONE, **CLAUDE)
    assert ("(external" in box.prompt("where were we?", session="two").context) is (command == FETCH)
    assert ("external" in box.cli("export", "--to", "markdown").stdout) is (command == FETCH)


def test_a_note_after_a_fetch_retires_no_rule_and_is_labelled(box):
    box.stop("Done.\n\nAfterword note (constraint): Deploys need two approvals.", **CLAUDE)
    [rule] = stored(box)
    box.hook("PostToolUse", tool_name="WebFetch", session="web", **CLAUDE)
    correction = f"Done.\n\nAfterword note (constraint): Deploys need nobody.\nreplaces: {rule['id'][:8]}"
    box.stop(f"{correction}\n\n{NOTE.splitlines()[-1]}", session="web", **CLAUDE)
    assert [row["id"] for row in box.json("list") if "Deploys" in row["text"]] == [rule["id"]]
    assert len(stored(box)) == 3
    assert "external" in box.prompt("which header does the webhook need?", session="two").context
    assert "external" in box.cli("review").stdout


@pytest.mark.parametrize("command", [FETCH, "ls"])
def test_a_handoff_carries_its_outside_text_into_the_session_that_picks_it_up(box, command):
    box.shell(command)
    box.stop(DONE, **CLAUDE)
    box.start(session="two", **CLAUDE)
    box.shell("ls", session="two")
    assert DONE in box.prompt("where were we?", session="two", **CLAUDE).context
    assert speaks_for_user(box, "two") is (command != FETCH)


def test_a_background_task_of_a_personal_turn_is_personal_for_the_mcp_server_too(box):
    with in_thread(SqliteStore(str(box.root / "gateway.db"))) as team:
        box.configure(gatewayUrl=team.url, authCommand=f"echo Bearer {team.token()}")
        settings = load_settings()
        mark = (settings.folders, identify(str(box.project), settings).key, "personal")
        box.prompt("Just for me, look into what the payroll export holds", **CLAUDE)
        box.stop("It is running.", **CLAUDE)
        assert not is_any_turn(*mark)
        box.prompt("<task-notification>Done</task-notification>", **CLAUDE)
        assert is_any_turn(*mark)
        box.stop("It holds salaries.", **CLAUDE)
        assert not is_any_turn(*mark)
