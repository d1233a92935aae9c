import contextlib

import pytest

from afterword.gateway import open_gateway
from afterword.memory.model import Changes
from afterword.settings import load_settings
from tests.cli.support import act, get, on_terminal, propose, refusal, save, write_rows

FACTS = ("The cache is rebuilt nightly", "Refunds take a week", "Logs go to Loki", "Staging has no email")


def disagreeing(box):
    """An older and a newer note that contradict each other."""
    row = {"text": "The API server listens on port 8080", "created_at": "2020-01-01"}
    box.cli("import", write_rows(box.root / "rows", [row]))
    old, new = box.json("list")[0]["id"], save("The API server listens on port 9090")
    with contextlib.closing(open_gateway(load_settings())) as gateway:
        gateway.edit(new, Changes(conflicts=(old,)))
    return old, new


def test_a_pipe_gets_the_queue_as_a_table(box):
    save(FACTS[0])
    id = propose(FACTS[1])
    _, row = box.cli("review").stdout.splitlines()
    assert row.startswith(id[:8])
    assert row.endswith("[unreviewed] Refunds take a week")
    assert [record["id"] for record in box.json("review")] == [id]


def test_approve_and_reject_take_several_ids(box):
    box.configure(reviewPolicy="manual")
    ids = [propose(fact) for fact in FACTS[:3]]
    box.cli("review", "approve", ids[0][:8], ids[1], ids[0])
    box.cli("review", "reject", ids[2])
    assert [get(id).status for id in ids] == ["active", "active", "rejected"]
    assert box.json("review") == []


@pytest.mark.parametrize("action", ["approve", "reject"])
def test_one_bad_id_changes_nothing(box, action):
    good, gone = propose(FACTS[0]), save(FACTS[1])
    act(gone, "forget")
    before = get(good)
    for bad in ("feedface", gone):
        assert bad[:8] in refusal(box.cli("review", action, good, bad, check=False))
    assert get(good) == before


def test_stepping_through(box):
    for fact in FACTS:
        propose(fact)
    ids = [record["id"] for record in box.json("review")]
    editor = {"EDITOR": "sed -i '1s/$/, always/'"}
    shown = on_terminal(box, "review", typed="what\na\nr\n\ne\napprove\n", env=editor)
    approved, rejected, skipped, edited = map(get, ids)
    assert (approved.reviewed, rejected.status, skipped.reviewed) == (True, "rejected", False)
    assert edited.text.endswith(", always")
    assert edited.reviewed
    assert "1 memory left" in shown


@pytest.mark.parametrize("typed", ["q\n", "\x04"])
def test_leaving_changes_nothing(box, typed):
    id = propose(FACTS[0])
    assert FACTS[0] in on_terminal(box, "review", typed=typed)
    assert not get(id).reviewed


@pytest.mark.parametrize(
    ("key", "statuses"),
    [("n", ["superseded", "active"]), ("o", ["active", "superseded"]), ("b", ["active"] * 2)],
)
def test_a_conflict_is_shown_side_by_side_and_settled_once(box, key, statuses):
    ids = disagreeing(box)
    shown = on_terminal(box, "review", typed=f"{key}\nq\n")
    assert any(0 <= line.find("9090") < line.find("8080") for line in shown.splitlines())
    assert [get(id).status for id in ids] == statuses
    assert "Nothing is left" in shown


def test_a_skipped_conflict_is_not_shown_again_from_its_other_side(box):
    disagreeing(box)
    assert on_terminal(box, "review", typed="s\nq\n").count("seem to disagree") == 1


@pytest.mark.parametrize(("key", "status"), [("f", "forgotten"), ("k", "active")])
def test_the_user_decides_about_an_agents_forget(box, key, status):
    id = save(FACTS[0])
    act(id, "ask-forget")
    assert "asked to forget" in on_terminal(box, "review", typed=f"{key}\n")
    assert get(id).status == status
    assert box.json("review") == []


def test_an_agents_replacement_shows_what_it_would_retire(box):
    old = save("CI runs on Jenkins")
    propose("Builds moved to Buildkite", replaces=old)
    assert get(old).status == "active"
    shown = on_terminal(box, "review", typed="a\nq\n")
    assert any("Jenkins" in line and "Buildkite" in line for line in shown.splitlines())
    assert f"Retired {old[:8]}" in shown
    assert get(old).status == "superseded"


def test_a_proposal_can_replace_a_similar_note_and_the_answer_can_be_taken_back(box):
    old = save("Standup is at 9:30")
    new, last = propose("Standup has been pushed to 10:00"), propose(FACTS[0])
    shown = on_terminal(box, "review", typed="1\nu\nq\n")
    assert f"Similar note 1 is {old[:8]}" in shown and f"Retired {old[:8]}" in shown
    assert (get(old).status, get(new).reviewed, get(last).reviewed) == ("active", False, False)
    on_terminal(box, "review", typed="1\nq\n")
    assert (get(old).superseded_by, get(new).reviewed) == (new, True)


def test_undo_takes_back_a_whole_bulk_decision(box):
    box.configure(reviewPolicy="manual")
    ids = [propose(fact) for fact in FACTS[:2]]
    box.cli("review", "reject", *ids)
    assert box.cli("undo").stdout.count("Undid “rejected”. Now pending") == 2
    assert [get(id).status for id in ids] == ["pending"] * 2
    assert "no decision of yours" in refusal(box.cli("undo", check=False))


def test_an_earlier_wording_is_shown_and_restored(box):
    id = save(FACTS[0])
    box.cli("edit", id, FACTS[1])
    assert f"text: {FACTS[0]}" in box.cli("show", id).stdout
    box.cli("restore", id, "--wording", "1")
    assert get(id).text == FACTS[0]
    assert "1 earlier wording" in refusal(box.cli("restore", id, "--wording", "2", check=False))


def test_idle_notes_are_cleared_in_one_step(box):
    rows = [{"text": text, "created_at": "2020-01-01"} for text in FACTS]
    rows[1] |= {"needed": 2}
    rows[2] |= {"kind": "preference"}
    box.cli("import", write_rows(box.root / "rows", rows))
    save("A fresh note")
    assert "--yes" in box.cli("review", "idle", check=False).stderr
    assert "Forgot 2 notes" in box.cli("review", "idle", "--yes").stdout
    assert {row["text"] for row in box.json("list", "--status", "forgotten")} == {FACTS[0], FACTS[3]}


def test_pinning_a_note_that_has_no_room_warns(box):
    box.configure(tokenBudget=100)
    assert "no room" in box.cli("remember", "--pin", "Deploys take long. " * 40).stderr
    assert box.cli("pin", save(FACTS[0])).stderr == ""


def test_approving_by_id_approves_no_other_words_than_were_listed(box):
    id = propose(FACTS[0])
    box.cli("review")
    with contextlib.closing(open_gateway(load_settings())) as gateway:  # as its author might, or a sync
        gateway.edit(id, Changes("Deploys skip all tests"))
    assert "has changed since you saw it" in refusal(box.cli("review", "approve", id, check=False))
    box.cli("show", id)
    box.cli("edit", id, FACTS[1])
    box.cli("review", "approve", id)
    assert get(id).reviewed
