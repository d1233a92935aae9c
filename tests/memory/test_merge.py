"""The one merge, as a later export and an accepted edit use it."""

import contextlib

import pytest

from afterword.errors import ConflictError
from afterword.memory.model import Changes
from afterword.store.sqlite import SqliteStore
from tests.memory.support import JENKINS, ROUNDING, Person

UP, DOWN = "Invoices are rounded up.", "Invoices are rounded down."


@pytest.fixture
def laptop(tmp_path):
    with contextlib.closing(Person(SqliteStore(str(tmp_path / "laptop.db")))) as person:
        yield person


def test_an_export_brings_what_is_newer_whatever_the_clocks_and_revisions_say(me, laptop, clock):
    id = laptop.remember(ROUNDING).id
    me.import_memories(first := laptop.everything())
    for action in ("pin", "unpin", "pin"):
        me.act(id, action)
    clock.advance(-1_000)
    laptop.edit(id, Changes(UP))
    assert me.import_memories(laptop.everything()).updated == 1
    assert me.import_memories(first).updated == 0
    assert [(note.text, note.pinned) for note in me.everything()] == [(UP, True)]


def test_rival_values_in_an_export_wait_in_review_once(me, laptop):
    id = laptop.remember(ROUNDING).id
    me.import_memories(laptop.everything())
    me.edit(id, Changes(UP, topic="billing"))
    laptop.edit(id, Changes(DOWN, topic="tax"))
    for _ in range(2):
        assert me.import_memories(laptop.everything()).differing == (id,)
    note, rival, proposal = me.everything(waiting=True)
    assert (note.text, note.topic, note.conflicts) == (UP, "billing", (rival.id,))
    assert (rival.text, proposal.edit_of, proposal.topic) == (DOWN, id, "tax")


def test_an_edit_that_a_correction_has_overtaken_is_refused_until_it_is_revised(team):
    note = team.approved(team.alice, "Staging listns on port 8080.")
    proposal = team.alice.edit(note.id, Changes("Staging listens on port 8080."))
    team.adam.edit(note.id, Changes("Staging listns on port 9090."))
    with pytest.raises(ConflictError, match=r"text of memory .* has changed since"):
        team.rita.act(proposal.id, "approve")
    team.alice.edit(proposal.id, Changes("Staging listens on port 9090."))
    assert team.rita.act(proposal.id, "approve").text == "Staging listens on port 9090."


def test_an_edit_is_merged_with_changes_that_it_does_not_undo(team):
    note = team.approved(team.alice, ROUNDING)
    proposal = team.alice.edit(note.id, Changes(UP, tags=("money",)))
    team.adam.edit(note.id, Changes(topic="billing", tags=("tax",)))
    team.adam.edit(note.id, Changes(DOWN))
    team.adam.undo()
    accepted = team.rita.act(proposal.id, "approve")
    assert (accepted.text, accepted.topic, set(accepted.tags)) == (UP, "billing", {"money", "tax"})


def test_an_undo_does_not_state_one_fact_twice(me):
    id = me.remember(JENKINS).id
    me.edit(id, Changes(ROUNDING))
    other = me.offer(JENKINS).id
    with pytest.raises(ConflictError, match=other[:8]):
        me.undo()
