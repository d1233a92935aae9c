"""`afterword why`: a prompt's rehearsal against the real hooks, and what a session has cost."""

import re
import sqlite3
from contextlib import closing

import pytest

from tests.cli.support import get, propose, refusal, save, write_rows
from tests.fake_secrets import noise
from tests.gateway.test_beside import approved, clone, join
from tests.server import running

team = running.team

ROUNDING = "Invoices are rounded half-even, as the auditors ask, in every currency that the shop accepts."
QUESTION = "how are invoices rounded?"


@pytest.fixture
def full(box):
    """More rules than a session starts with, so that the fact on rounding waits for its prompt."""
    id = save(ROUNDING)
    rules = [f"Never deploy service{n} before its owner{n} has signed off." for n in range(60)]
    rows = write_rows(box.root / "rules.jsonl", [{"text": text, "kind": "constraint"} for text in rules])
    box.cli("import", rows)
    box.configure(tokenBudget=300)
    return id


def files(box):
    return {
        path: (path.stat().st_mtime_ns, path.read_bytes()) for path in box.root.rglob("*") if path.is_file()
    }


def without_search_id(context):
    return re.sub(r' search_id="\w+"', "", context)


@pytest.mark.parametrize("harness", ["codex", "claude"])
def test_a_prompt_is_answered_as_the_hooks_answer_it(box, full, harness):
    box.prompt("refactor the exporter", session="earlier", harness=harness)
    box.stop("The exporter streams now.\n\nStill to do: the tests.", session="earlier", harness=harness)
    prompts = (
        QUESTION,
        "ok, go ahead",
        "where were we?",
        f"afterword: learn-only\n{QUESTION}",
        "zebra facts",
    )
    for text in prompts:
        seen = box.json("why", text)
        assert seen["harness"] == harness
        assert seen["start"] == box.start(session=text, harness=harness).context
        assert seen["context"] == without_search_id(box.prompt(text, session=text, harness=harness).context)
        assert bool(seen["context"]) == (text in (QUESTION, "where were we?"))


def test_it_says_why(box, full):
    shown = box.cli("why", QUESTION).stdout
    assert ROUNDING in shown and "matched  Invoices, rounded" in shown and "save nothing" in shown
    for text, reason in (
        ("thanks", "too slight"),
        (f"afterword: off\n{QUESTION}", "the mode is off"),
        ("<task-notification>done</task-notification>", "nothing that a person typed"),
        ("which zebra is fastest?", "Nothing is relevant"),
        ("has owner59 signed off on service59?", "started with it"),
        (
            "afterword: recall-only\nRemember that logs are JSON.",
            "not saved, because the mode is recall-only",
        ),
    ):
        assert reason in box.cli("why", text).stdout
    assert "PROMPT" in refusal(box.cli("why", "--harness", "claude", check=False))


def test_what_it_would_save_is_what_the_hook_saves(box):
    secret = "ghp_" + noise(36)
    text = f"Remember that we never run `make nuke` here. The token is {secret}"
    assert secret not in box.cli("why", text).stdout
    [foreseen] = box.json("why", text)["saves"]
    box.prompt(text)
    [saved] = box.json("list")
    assert foreseen["id"] is None and saved["commands"]
    assert all(foreseen[name] == saved[name] for name in ("text", "kind", "scope", "commands", "project"))
    assert f"saved already, as {saved['id'][:8]}" in box.cli("why", text).stdout


def test_a_note_that_it_would_forget_is_named_and_not_recalled(box, full):
    seen = box.json("why", f"Forget that {ROUNDING}")
    assert [note["id"] for note in seen["forgets"]] == [full] and ROUNDING not in seen["context"]
    assert get(full).status == "active"


def test_a_rehearsal_changes_no_file(box, full):
    box.git("init", "-q", "-b", "main")
    box.git("commit", "-q", "--allow-empty", "-m", "Start")
    tree = box.root / "tree"
    box.git("worktree", "add", "-q", "-b", "fix", tree)
    box.prompt("refactor the exporter", cwd=tree)
    box.stop("The exporter streams now.\n\nStill to do: the tests.", cwd=tree)
    propose("Keep replies short.", kind="preference")
    box.cli("list")
    before = files(box)
    for text in (
        QUESTION,
        "where were we?",
        "Remember that on this branch logs are JSON.",
        f"Forget that {ROUNDING}",
        "afterword: off",
        f"Off the record: {QUESTION}",
    ):
        box.cli("why", text, cwd=tree)
    assert files(box) == before


def test_a_rehearsal_in_a_new_home_creates_nothing(box):
    before = set(box.root.rglob("*"))
    assert box.json("why", QUESTION)["recalled"] == []
    assert len(box.json("why", "Remember that logs are JSON.")["saves"]) == 1
    assert set(box.root.rglob("*")) == before


def test_a_note_past_its_expiry_is_in_no_rehearsal(box):
    propose(ROUNDING)
    assert ROUNDING in box.cli("why", QUESTION).stdout
    with closing(sqlite3.connect(box.data / "memory.db")) as database, database:
        database.execute("UPDATE memories SET expires_at = 1")
    assert ROUNDING not in box.cli("why", QUESTION).stdout
    assert ROUNDING not in box.start().context + box.prompt(QUESTION).context


@pytest.mark.parametrize("is_in_file", [True, False])
def test_a_start_that_asks_a_gateway_twice_costs_once(box, team, is_in_file):
    clone(box)
    join(box, team, personalNotes=False, deadlineSeconds=20)
    eva, rule = team.gateway("eva", "reviewer"), "Never deploy on a Friday afternoon."
    for text in (ROUNDING, rule):
        approved(eva, text)
    (box.home / ".claude").mkdir()
    (box.home / ".claude/CLAUDE.md").write_text(f"- {rule if is_in_file else 'Keep replies short.'}\n")
    entries = [line for line in box.start(harness="claude").context.splitlines() if line.startswith("- [")]
    shown = box.cli("why").stdout
    assert len(entries) == 2 - is_in_file
    assert [line.strip() for line in shown.splitlines() if line.startswith("  - [")] == entries
    assert f" {sum(len(line) // 4 + 1 for line in entries)} of them in notes" in shown


def test_plain_why_shows_what_opened_the_last_session_and_what_it_cost(box, full):
    given = [box.start(session="mine").context]
    box.start(session="other")
    box.prompt(QUESTION, session="other")
    given.append(box.prompt(QUESTION, session="mine").context)
    shown = box.cli("why").stdout
    entries = [line for line in given[0].splitlines() if line.startswith("- [")]
    assert entries and [line.strip() for line in shown.splitlines() if line.startswith("  - [")] == entries
    assert f"about {sum(len(text.encode()) // 4 + 1 for text in given)} tokens in all" in shown


def test_a_note_that_the_client_loads_from_a_file_is_not_sent(box, full):
    box.cli("promote", full, "--to", "GEMINI.md")
    for harness, is_sent in (("codex", True), ("gemini", False)):
        seen = box.json("why", QUESTION, "--harness", harness)
        assert [(note["id"], note["sent"]) for note in seen["recalled"]] == [(full, is_sent)]
        assert (ROUNDING in seen["start"] + seen["context"]) == is_sent


@pytest.mark.parametrize("personal_notes", [True, False])
def test_with_a_gateway_it_answers_as_the_hooks_do_and_leaves_nothing_there(box, team, personal_notes):
    clone(box)
    join(box, team, personalNotes=personal_notes, tokenBudget=200)
    eva = team.gateway("eva", "reviewer")
    id = approved(eva, ROUNDING).id
    for n in range(12):
        approved(eva, f"Never deploy service{n} before its owner{n} has signed off.", kind="constraint")
    seen = box.json("why", QUESTION)
    assert "goes to the team" in box.cli("why", "Remember that logs are JSON.").stdout
    assert box.json("why") == [] and eva.get(id).needed == 0 and len(box.json("list")) == 13
    assert seen["start"] == box.start().context
    assert ROUNDING in seen["context"] and seen["context"] == without_search_id(box.prompt(QUESTION).context)
    assert "tokens in all" in box.cli("why").stdout
    if personal_notes:
        assert (
            box.json("why", f"Just for me, not for the team: remember that my desk is blue. {QUESTION}")[
                "recalled"
            ]
            == []
        )


def test_a_note_for_the_person_alone_is_in_no_rehearsal(box):
    box.cli("remember", ROUNDING, "--scope", "me")
    for text in (QUESTION, "Forget that invoices are rounded", "Remember that invoices are rounded up."):
        assert "half-even" not in box.cli("why", text, "--json").stdout
