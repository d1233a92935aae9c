"""One session's last turn reaches the next, in any client."""

import json
import os
import time

import pytest

from tests.fake_secrets import noise

REPLY = """Share links now expire after a week.

Remaining for tomorrow:
- update ShareDialog.tsx
- document the limit"""


def edit(box, path, session="monday", tool="Edit"):
    given = {"file_path": str(box.project / path)}
    return box.hook("PostToolUse", harness="claude", session=session, tool_name=tool, tool_input=given)


def work(box, prompt="make the quokka links expire", reply=REPLY, session="monday"):
    box.prompt(prompt, harness="claude", session=session)
    for path in ("src/links.py", "src/expiry.py"):
        edit(box, path, session)
    edit(box, "src/read_only.py", session, tool="Read")
    box.stop(reply, harness="claude", session=session)


def kept(box):
    return [path for path in box.data.glob("handoffs/*/*") if path.is_file()]


@pytest.mark.parametrize(
    "prompt",
    [
        "where were we?",
        "pick up from yesterday",
        "¿dónde lo dejamos?",
        "what was left on the share links?",
        "continue",
    ],
)
def test_asking_to_go_on_gets_the_record_once(box, prompt):
    work(box)
    result = box.prompt(prompt)
    for part in (
        "Claude Code",
        "Left open: update ShareDialog.tsx",
        "src/expiry.py, src/links.py",
        "after a week",
    ):
        assert part in result.context
    assert "read_only" not in result.context and "picked up from Claude Code" in result.message
    assert "ShareDialog" not in box.prompt(prompt).context


@pytest.mark.parametrize(
    "prompt",
    [
        "where is the login form?",
        "what was left on the payroll export?",
        "make the loop continue on errors",
        "it says:\n```\nwhere were we\n```",
    ],
)
def test_other_prompts_do_not(box, prompt):
    work(box)
    assert not box.prompt(prompt).context


def test_continue_in_the_middle_of_a_session_means_that_session(box):
    work(box)
    box.prompt("rename the payroll module")
    assert not box.prompt("continue").context


def test_the_subject_chooses_among_sessions(box):
    work(box)
    work(box, reply="The payroll export runs. Still to do: its retries.", session="tuesday")
    assert "ShareDialog" in box.prompt("where did we leave off with the share links?").context
    assert "retries" in box.prompt("where were we?", session="another").context


def test_only_a_session_on_that_branch_gets_the_mention(box):
    box.git("init", "-q")
    box.git("checkout", "-qb", "share")
    work(box)
    lines = [line for line in box.start().context.split("\n") if "Claude Code" in line]
    assert lines == ["Last session on this branch: Claude Code, today; left open: update ShareDialog.tsx"]
    box.git("checkout", "-qb", "payroll")
    assert "Claude Code" not in box.start(session="two").context


def test_a_session_gets_its_own_back_after_compaction(box):
    work(box)
    work(box, reply="The payroll export runs.", session="tuesday")
    context = box.start("compact", harness="claude", session="monday").context
    assert "document the limit" in context and "payroll" not in context


def test_each_real_turn_replaces_it_and_thanks_does_not(box):
    work(box)
    work(box, reply="The dialog shows the date. Next step: document the limit.")
    box.prompt("thanks", harness="claude", session="monday")
    box.stop("You're welcome!", harness="claude", session="monday")
    context = box.prompt("where were we?").context
    assert "shows the date" in context and "ShareDialog" not in context and len(kept(box)) == 1


def test_it_is_bounded_and_holds_no_prompt_no_secret_and_no_item_for_review(box):
    secret = noise(24)
    work(
        box, reply=f"It may work with password: {secret}\n\n" + "Perhaps more is left to do here.\n\n" * 5_000
    )
    (record,) = kept(box)
    assert len(record.read_bytes()) < 3_000
    assert secret not in record.read_text() and "quokka" not in record.read_text()
    assert box.json("list", "--status", "all") == []


@pytest.mark.parametrize("prompt", ["Don't save this: expire the links", "afterword: off\nexpire the links"])
def test_a_private_turn_leaves_none(box, prompt):
    work(box, prompt)
    assert kept(box) == []


def test_capture_and_modes_apply(box):
    box.configure(capture="strict")
    work(box)
    assert kept(box) == []
    box.configure()
    work(box)
    assert not box.prompt("where were we?", env={"AFTERWORD_MODE": "learn-only"}).context


def test_it_expires_in_two_weeks(box):
    work(box)
    (record,) = kept(box)
    then = int(time.time()) - 15 * 86_400
    record.write_text(json.dumps(json.loads(record.read_text()) | {"at": then}))
    os.utime(record, (then, then))
    assert not box.prompt("where were we?").context
    box.start()
    assert kept(box) == []


def test_purge_erases_it(box):
    work(box)
    box.cli("purge", "--project", "--yes")
    assert kept(box) == []


def test_it_keeps_to_a_small_budget(box):
    box.configure(tokenBudget=100)
    work(box)
    context = box.prompt("where were we?").context
    assert "ShareDialog" in context and len(context.encode()) <= 400
