"""Where one real client left off reaches another."""

import pytest

from tests.clients import needs_clients
from tests.clients.drive import Turn, model_saw, run
from tests.clients.support import turn, variables

pytestmark = needs_clients

REPLY = "Share links expire after a quokka week. Remaining for tomorrow: update ShareDialog.tsx."


@pytest.mark.parametrize(("first", "second"), [("claude", "codex"), ("codex", "gemini")])
def test_where_were_we(box, first, second):
    box.cli("install", "--harness", first, "--harness", second)
    turn(box, first, "Make the share links expire", reply=REPLY)
    result = turn(box, second, "where were we?")
    assert model_saw(result, "Last session on this branch") and model_saw(result, "quokka week")


def edits(client, path):
    """The options for a turn that writes one file."""
    patch = f"apply_patch <<'END'\n*** Begin Patch\n*** Add File: {path.name}\n+DAYS = 7\n*** End Patch\nEND"
    write = {"name": "Write", "input": {"file_path": str(path), "content": "DAYS = 7\n"}}
    return {
        "claude": {"calls": [write], "args": ["--allowedTools=Write"]},
        "codex": {"shell": patch, "args": ["--sandbox=danger-full-access"]},
        "copilot": {"calls": [{"name": "create", "input": {"path": str(path), "file_text": "DAYS = 7\n"}}]},
    }[client]


@pytest.mark.parametrize(
    ("first", "second", "cause"),
    [
        ("claude", "codex", "cut off by a usage limit"),  # its StopFailure says so
        ("codex", "claude", "cut off by a usage limit"),  # only its transcript does
        ("copilot", "codex", "cut off, and its client has exited"),
    ],
)
def test_a_turn_that_hits_a_usage_limit_after_an_edit_reaches_another_client(box, first, second, cause):
    box.cli("install", "--harness", first, "--harness", second)
    path, places = box.project / "expiry.py", (str(box.home), str(box.project))
    options = edits(first, path) | {"runs_out": True, "env": variables(box), "timeout": 240}
    result = run(Turn(first, *places, "Make the share links expire", **options))
    assert result["exit_code"] == 1 and "usage limit" in result["stdout"] + result["stderr"] and path.exists()
    result = turn(box, second, "continue")
    assert model_saw(result, f"its turn is unfinished: it was {cause}; it edited 1 file")
    assert model_saw(result, "Edited in that turn, perhaps only in part: expiry.py")
