"""A note that is written in one real client reaches another."""

import json

import pytest

from tests.clients import needs_clients
from tests.clients.drive import model_saw
from tests.clients.support import turn

pytestmark = needs_clients

REPLY = """I raised the limit.

Afterword note (pattern): Uploads hang on staging because of the quokka limit; raise it in the proxy.
That is the only place where it is set.
- when: video never finishes
- errors: 413 Request Entity Too Large"""
INVITED = "end your reply with a note"


@pytest.mark.parametrize(
    ("first", "second"), [("codex", "claude"), ("claude", "gemini"), ("gemini", "codex")]
)
def test_a_note_arrives_at_the_start_on_a_prompt_and_after_a_failing_command(box, first, second):
    box.cli("install", "--harness", first, "--harness", second)
    assert not model_saw(turn(box, first, "Fix the uploads", reply=REPLY), INVITED)  # these runs are headless
    (note,) = box.json("list")
    assert (note["origin"], note["external"]) == ("agent", True)
    assert not model_saw(turn(box, second, "Hello"), "quokka limit")
    box.cli("review", "approve", note["id"])
    assert model_saw(turn(box, second, "Hello"), "quokka limit")

    box.configure(tokenBudget=120, inviteNotes="always")  # and a pinned note fills the start block
    box.cli("remember", "Releases are cut from the wombat branch. " * 3, "--pin")
    opened = turn(box, second, "Hello")
    assert model_saw(opened, INVITED) and not model_saw(opened, "raise it in the proxy")
    assert model_saw(turn(box, second, "Why does the video never finish?"), "raise it in the proxy")

    result = turn(box, second, "Hello", shell="echo '413 Request Entity Too Large' >&2; exit 3")
    assert ["raise it in the proxy" in str(request) for request in result["requests"]][-2:] == [False, True]


def test_codex_is_reminded_of_an_error_that_keeps_coming(box):
    box.cli("install", "--harness", "codex")
    box.configure(inviteNotes="always")
    results = [turn(box, "codex", "Hello", shell="echo 'no rule to make ship'; exit 3") for _ in range(3)]
    assert [model_saw(result, "no note covers it") for result in results] == [False, False, True]


def test_codex_without_a_transcript_is_still_headless(box):
    box.cli("install", "--harness", "codex")
    assert not model_saw(turn(box, "codex", "Hello", args=["--ephemeral"]), INVITED)


def test_a_preference_is_reversed_in_one_client_and_a_running_one_is_told(box):
    box.cli("install", "--harness", "codex", "--harness", "claude")
    old = box.json("remember", "Always indent with tabs.")["id"][:8]
    assert model_saw(turn(box, "codex", "Look at the invoice exporter"), "indent with tabs")

    reply = f"Will do.\n\nAfterword note (preference): Always indent with four spaces.\n- replaces: {old}"
    # `claude -p` tells its hooks that nobody is there. Here they get what an interactive run tells them.
    settings = json.loads((file := box.home / ".claude" / "settings.json").read_text())
    for hook in (hook for groups in settings["hooks"].values() for one in groups for hook in one["hooks"]):
        hook["command"] = f"export CLAUDE_CODE_SESSION_ATTENDED=1; {hook['command']}"
    file.write_text(json.dumps(settings))
    turn(box, "claude", "Use four spaces from here on", reply=reply)
    (new,) = box.json("list", "--status", "active")
    assert (new["text"], new["reviewed"]) == ("Always indent with four spaces.", True)

    told = turn(box, "codex", "Why is the exporter slow?", resume=True)
    assert model_saw(told, f"disregard: [{old}] (replaced by {new['id'][:8]})")
    assert model_saw(told, "indent with four spaces")
