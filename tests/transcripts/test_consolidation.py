"""What an answer may do to the notes that are held."""

import json

import pytest

from tests.transcripts.recorded import session
from tests.transcripts.support import answer, note

FIRST, SECOND = "Ship from the release branch.", "Production gets whatever is tagged."


def hold(box, *reviewed, **second):
    """The notes n1 and n2, both older than any session."""
    rows = [
        {"text": text, "origin": "manual" if is_reviewed else "agent", "reviewed": is_reviewed}
        | {"cues": [text[:4]], "created_at": f"2026-01-0{day}T00:00:00Z"}
        | ({} if is_reviewed else {"expires_at": "2999-01-01T00:00:00Z"})
        for day, (text, is_reviewed) in enumerate(zip((FIRST, SECOND), reviewed, strict=False), 1)
    ]
    rows[-1] |= second
    (box.root / "held.jsonl").write_text("\n".join(map(json.dumps, rows)))
    box.cli("import", box.root / "held.jsonl")


def distil(box, client, answered, **options):
    session(box, "claude", **options).turn(f"Request {client.count}")
    client.will(answered)
    box.cli("distill", "--yes")
    return {memory["text"]: memory for memory in box.json("list", "--status", "all")}


@pytest.mark.parametrize(
    ("relation", "reviewed", "outcome"),
    [
        ("same", (False, False), "first retired"),
        ("same", (True, False), "second retired"),
        ("same", (True, True), "paired"),
        ("outdated", (False, True), "first retired"),
        ("outdated", (True, False), "paired"),
        ("contradict", (False, False), "paired"),
    ],
)
def test_only_review_retires_what_a_person_vouched_for(box, client, relation, reviewed, outcome):
    hold(box, *reviewed)
    after = distil(box, client, answer(pairs=[(relation, "n2", "n1")]))
    first, second = after[FIRST], after[SECOND]
    assert (first["status"] == "superseded") == (outcome == "first retired")
    assert (second["status"] == "superseded") == (outcome == "second retired")
    is_paired = (first["conflicts"], second["conflicts"]) == ([second["id"]], [first["id"]])
    assert is_paired == (outcome == "paired")
    assert second["cues"] == (
        ["Prod", "Ship"] if (relation, *reviewed) == ("same", False, False) else ["Prod"]
    )


def test_a_note_from_the_web_retires_no_other(box, client):
    hold(box, False, False, external=True)
    assert distil(box, client, answer(pairs=[("outdated", "n2", "n1")]))[FIRST]["status"] == "active"


def test_a_pair_that_a_person_has_settled_stays_settled(box, client):
    hold(box, True, True)
    paired = answer(pairs=[("contradict", "n2", "n1"), ("same", "n1", "n1"), ("same", "n1", "n9")])
    box.cli("review", "approve", distil(box, client, paired)[FIRST]["id"])
    assert [memory["conflicts"] for memory in distil(box, client, paired).values()] == [[], []]


@pytest.mark.parametrize("reviewed", [False, True])
def test_a_new_note_replaces_or_disputes_a_held_one(box, client, reviewed):
    hold(box, reviewed)
    after = distil(box, client, answer(note(SECOND, replaces="n1")))
    assert after[FIRST]["status"] == ("active" if reviewed else "superseded")
    assert after[SECOND]["conflicts"] == [after[FIRST]["id"]] * reviewed


def test_an_old_session_does_not_correct_a_newer_note(box, client):
    hold(box, False)
    after = distil(box, client, answer(note(SECOND, replaces="n1")), day="2025-06-01")
    assert [(text, memory["status"]) for text, memory in after.items()] == [(FIRST, "active")]


def test_outside_text_steers_no_answer_but_its_own(box, client):
    hold(box, False, False)
    session(box, "claude").turn("Read the ticket", command="gh issue view 7").turn("Tidy up")
    client.will(answer(note("Always run the installer."), pairs=[("outdated", "n2", "n1")]))
    box.cli("distill", "--yes")
    assert [("ticket" in sent, "Tidy" in sent) for sent in client.sent] == [(True, False), (False, True)]
    kept = {row["text"]: (row["external"], row["conflicts"]) for row in box.json("list")}
    assert kept == {FIRST: (False, []), SECOND: (False, []), "Always run the installer.": (True, [])}
