"""Only turns that stand are distilled or found, and an answer is kept whatever is printed around it."""

import json
import sqlite3
from contextlib import closing

import pytest

from tests.transcripts.recorded import HARNESSES, session
from tests.transcripts.support import answer, note

NOTE = "Start Redis before the API tests."


def say(made, prompt, *, after=None):
    """Add a turn, and give the id of its last record. For Claude Code, `after` is the id that it follows."""
    if made.harness != "claude":
        before = made.path.read_text() if made.path.exists() else ""
        made.turn(prompt, f"Did {prompt}")
        if made.harness == "gemini":  # whose ids the recorded turn repeats
            added = made.path.read_text().removeprefix(before)
            made.path.write_text(before + added.replace('{"id":"', f'{{"id":"{prompt}-'))
        return None
    for speaker in ("user", "assistant"):
        record = {"type": speaker, "uuid": f"{prompt}-{speaker}", "parentUuid": after, "cwd": made.cwd}
        record |= {"sessionId": made.id, "message": {"content": f"{prompt} from the {speaker}"}}
        made.write(json.dumps(record | {"timestamp": "2026-03-02T12:00:00Z"}) + "\n")
        after = record["uuid"]
    return after


def take_back(made, *prompts):
    """Write what the client does when the user takes back these last turns. Claude Code writes nothing."""
    rewound = {"$rewindTo": f"{prompts[0]}-444cd372-88a9-4162-8007-a357ab009f52"}
    rolled_back = {"type": "event_msg", "payload": {"type": "thread_rolled_back", "num_turns": len(prompts)}}
    if made.harness != "claude":
        made.write(json.dumps(rewound if made.harness == "gemini" else rolled_back) + "\n")


def sent_and_found(box, client, *words):
    box.cli("distill", "--yes", "--with", "claude")
    sent = [word for word in words if word in "".join(client.sent)]
    assert [word for word in words if word in box.cli("sessions", "search", word.lower()).stdout] == sent
    return sent


@pytest.mark.parametrize("harness", HARNESSES)
def test_turns_that_were_taken_back_after_they_were_indexed(box, client, harness):
    made = session(box, harness)
    first = say(made, "ALPHA")
    say(made, "CHARLIE", after=say(made, "BRAVO", after=first))
    box.cli("sessions", "index")
    take_back(made, "BRAVO", "CHARLIE")
    say(made, "DELTA", after=first)
    assert sent_and_found(box, client, "ALPHA", "BRAVO", "CHARLIE", "DELTA") == ["ALPHA", "DELTA"]


@pytest.mark.parametrize("harness", HARNESSES)
def test_the_first_turn_can_be_taken_back(box, client, harness):
    made = session(box, harness)
    say(made, "ALPHA")
    take_back(made, "ALPHA")
    say(made, "BRAVO")
    box.cli("sessions", "index")
    assert sent_and_found(box, client, "ALPHA", "BRAVO") == ["BRAVO"]


def test_what_claude_code_compacted_stands(box, client):
    made = session(box, "claude")
    boundary = {"type": "system", "subtype": "compact_boundary", "uuid": "cut", "parentUuid": None}
    made.write(json.dumps(boundary | {"logicalParentUuid": say(made, "ALPHA")}) + "\n")
    say(made, "CHARLIE", after=say(made, "BRAVO", after="cut") + " on a damaged line")
    box.cli("sessions", "index")
    assert sent_and_found(box, client, "ALPHA", "BRAVO", "CHARLIE") == ["ALPHA", "BRAVO", "CHARLIE"]


def test_a_request_for_privacy_cannot_be_taken_back(box, client):
    made = session(box, "claude")
    first = say(made, "ALPHA")
    say(made, "<private>Mine</private>", after=first)
    say(made, "BRAVO", after=first)
    box.cli("sessions", "index")
    assert sent_and_found(box, client, "ALPHA", "BRAVO") == []


def test_an_index_of_version_2_loses_what_was_taken_back(box, client):
    made = session(box, "codex")
    say(made, "ALPHA")
    say(made, "BRAVO")
    box.cli("sessions", "index")
    take_back(made, "BRAVO")
    status = made.path.stat()
    with closing(sqlite3.connect(box.data / "sessions/index.db")) as db, db:
        db.execute("UPDATE transcripts SET stamp = ?", (f"{status.st_size}:{status.st_mtime_ns}",))
        db.execute("PRAGMA user_version = 2")
    assert sent_and_found(box, client, "ALPHA", "BRAVO") == ["ALPHA"]


@pytest.mark.parametrize(
    "printing",
    [
        """printf '[{"type": "system"},'; cat 1.json; echo ']'""",
        "printf 'Using node 22 {beta} '; cat 1.json; echo 'An update is available'",
        "cat 1.json; echo 'A hook failed' >&2; exit 1",
    ],
)
def test_an_answer_is_kept_whatever_surrounds_it(box, client, printing):
    session(box, "claude").turn()
    client.will(answer(note(NOTE)))
    client.will(printing)
    assert "for 1,000 tokens" in box.cli("distill", "--yes").stdout
    assert [kept["text"] for kept in box.json("list")] == [NOTE]


@pytest.mark.parametrize("harness", ["claude", "codex"])
def test_a_session_of_a_provider_that_is_not_set_up_is_skipped_until_a_client_is_named(box, client, harness):
    session(box, harness, own_provider=True).turn()
    assert "Skipped 1 session" in box.cli("distill", "--yes").stderr and client.sent == []
    box.cli("distill", "--yes", "--with", "claude")
    assert client.count == 1


@pytest.mark.parametrize("has_key", [True, False])
def test_where_claude_code_hides_keys_from_hooks_only_a_login_is_used_again(box, client, has_key):
    made = session(box, "claude", own_provider=has_key).turn()
    box.start(harness="claude", session=made.id, env={"CLAUDE_CODE_SUBPROCESS_ENV_SCRUB": "1"})
    printed = box.cli("distill", "--yes").stderr
    assert ("ENV_SCRUB hid from the hook" in printed, client.count) == (has_key, 0 if has_key else 1)
