"""Facts that change: what retires a note, and what only disputes it."""

import pytest

from afterword.errors import ConflictError, InvalidError, NotFoundError
from afterword.memory.model import Changes
from tests.memory.support import (
    BANK,
    BUILDKITE,
    DAY,
    JENKINS,
    MINUTE,
    ROUNDING,
    SHOP,
    SWITCHED,
    Person,
    Team,
    assert_conflicts_are_live,
)

QUESTION = "what does CI run on, Jenkins or Buildkite"


def labels(person):
    return [(result.summary, result.conflict) for result in person.results(QUESTION)]


def test_a_newer_note_retires_the_older_until_that_is_undone(me):
    old = me.remember(JENKINS)
    new = me.remember(BUILDKITE, replaces=old.id[:8])
    assert new.superseded == (old.id,)
    assert me.recalls(QUESTION) == [me.get(new.id).text]
    assert me.get(old.id).superseded_by == new.id
    assert [entry.action for entry in me.history(old.id)] == ["saved", "superseded"]
    me.act(old.id, "restore")
    assert sorted(labels(me)) == [(BUILDKITE, ""), (JENKINS, "")]
    me.act(new.id, "approve")
    me.edit(new.id, Changes(topic="builds"))
    assert (me.status_of(old), me.queue()) == ("active", set())


def test_an_undone_replacement_stays_undone_when_the_newer_is_reworded(me):
    old = me.remember(JENKINS)
    new = me.remember(ROUNDING, replaces=old.id)
    me.act(old.id, "restore")
    me.edit(new.id, Changes("Invoices are rounded up."))
    assert me.status_of(old) == "active"


def test_wording_retires_nothing_in_another_project_or_scope(me):
    olds = [me.remember(JENKINS, BANK), me.remember(JENKINS, scope="global")]
    assert me.remember(SWITCHED).superseded == ()
    assert [me.status_of(old) for old in olds] == ["active", "active"]
    with pytest.raises(InvalidError):
        me.remember(BUILDKITE, replaces=olds[0].id)
    with pytest.raises(InvalidError):
        me.supersede(olds[0].id, me.remember(ROUNDING).id)
    with pytest.raises(NotFoundError):
        me.remember(BUILDKITE, replaces="nothing")


def test_a_note_does_not_replace_itself(me):
    saved = me.remember(JENKINS)
    assert me.remember(JENKINS, replaces=saved.id)[:2] == (saved.id, "active")
    assert me.get(saved.id).replaces == ""
    with pytest.raises(InvalidError):
        me.supersede(saved.id, saved.id)


@pytest.mark.parametrize("origin", ["agent", "lesson"])
def test_an_agents_text_retires_nothing_by_itself(me, clock, origin):
    old = me.remember(JENKINS)
    named = me.offer(BUILDKITE, origin, replaces=old.id)
    clock.advance(DAY)
    assert me.status_of(old) == "active" and old.id in named.conflicts
    me.act(named.id, "approve")
    assert me.get(old.id).superseded_by == named.id


@pytest.mark.parametrize(
    ("older", "newer"),
    [
        ("The SDK is published on npm", "We switched from npm to pnpm"),
        ("We use Heroku for the API and Fly for the workers", "We no longer use Heroku"),
        ("We use pnpm", "The docs site uses npm instead of pnpm"),
        ("We use npm", "We switched from npm to pnpm"),
        ("Standup is at 9:30", "Standup has been pushed to 10:00"),
        ("Tests use jest", "Tests use vitest"),
        (JENKINS, BUILDKITE),
    ],
)
def test_a_save_names_a_similar_note_and_neither_retires_nor_flags_it(me, older, newer):
    me.remember(ROUNDING)
    old = me.get(me.remember(older).id)
    new = me.remember(newer)
    assert [(note.id, note.summary) for note in new.similar] == [(old.id, older)]
    assert me.get(old.id) == old and me.status_of(new) == "active" and me.queue() == set()


@pytest.mark.parametrize(
    ("older", "newer"),
    [
        ("The VPN needs a yubikey", "tests need Docker"),
        ("The VPN needs a yubikey", "We need it"),
        ("Staging logs are kept in Loki", "Never log a card number"),
    ],
)
def test_a_save_names_no_note_for_one_weak_word(me, older, newer):
    me.remember(older)
    assert me.remember(newer).similar == ()


def test_wording_does_nothing_on_an_edit_an_approval_or_a_restore(me):
    old = me.get(me.remember(JENKINS).id)
    new = Person(me._store, policy="manual").offer(SWITCHED)
    for action in ("approve", "forget", "restore"):
        me.act(new.id, action)
    me.edit(new.id, Changes("CI now runs on Buildkite instead of Jenkins."))
    assert me.get(old.id) == old and me.queue() == set()


def test_a_save_names_at_most_three_notes_and_none_that_is_hidden_retired_or_unlike(team):
    team.alice.remember(JENKINS)
    team.alice.remember(JENKINS, scope="global")
    team.approved(team.alice, JENKINS, project=BANK)
    team.approved(team.alice, ROUNDING)
    team.bob.act(team.bob.remember("CI runs on Drone.").id, "forget")
    assert team.bob.remember(BUILDKITE).similar == ()
    assert [len(team.bob.remember(f"CI runs job {n}.").similar) for n in range(5)] == [1, 2, 3, 3, 3]


def test_an_edit_makes_a_saved_note_replace_another(me):
    old, new, foreign = me.remember(JENKINS), me.remember(SWITCHED), me.remember(JENKINS, BANK)
    for wrong in (new, foreign):
        with pytest.raises(InvalidError):
            me.edit(new.id, Changes(replaces=wrong.id))
    me.edit(new.id, Changes(replaces=old.id[:8]))
    assert me.get(old.id).superseded_by == new.id
    me.undo()
    assert me.status_of(old) == "active"


def test_a_members_edit_replaces_a_team_note_only_on_approval(team):
    old, new = team.approved(team.alice, JENKINS), team.bob.remember(SWITCHED)
    assert team.bob.edit(new.id, Changes(replaces=old.id)).conflicts == (old.id,)
    assert team.alice.status_of(old) == "active"
    team.rita.act(new.id, "approve")
    assert team.alice.status_of(old) == "superseded"


@pytest.mark.parametrize("old_by", ["agent", "explicit"])
@pytest.mark.parametrize("new_by", ["agent", "explicit"])
def test_an_agent_repeats_a_note_with_replaces_and_gains_no_standing(me, old_by, new_by):
    old, new = me.offer(JENKINS, old_by), me.offer(SWITCHED, new_by)
    again = me.offer(SWITCHED, replaces=old.id)
    expected = ((old.id,), ()) if old_by == new_by == "agent" else ((), (old.id,))
    assert (again.id, again.superseded, again.conflicts) == (new.id, *expected)


def test_rejecting_a_note_brings_back_what_it_replaced(me):
    old = me.offer(JENKINS)
    me.act(me.offer(SWITCHED, replaces=old.id).id, "reject")
    assert labels(me) == [(JENKINS, "")] and me.status_of(old) == "active"


def test_a_stored_waiting_rule_becomes_active_with_its_conflict_and_retires_nothing(me, clock):
    old = me.remember(JENKINS)
    clock.advance(1)
    me.waiting_rule(SWITCHED, conflicts=(old.id,))
    assert labels(me) == [(JENKINS, "")]
    clock.advance(30 * MINUTE)
    assert labels(me) == [(SWITCHED, "newer"), (JENKINS, "older")]


def test_a_stored_conflict_outlasts_edits_and_saving_either_side_again(me):
    old, new = me.rivals()
    me.edit(new.id, Changes("CI runs on Buildkite agents."))
    me.edit(old.id, Changes(topic="builds"))
    me.remember(JENKINS, tags=("ci",))
    assert (me.get(old.id).conflicts, me.get(new.id).conflicts) == ((new.id,), (old.id,))


def test_approving_a_note_keeps_a_pending_notes_conflict_with_it(me):
    old = me.offer(JENKINS)
    rule = me.waiting_rule(SWITCHED, conflicts=(old.id,))
    me.act(old.id, "approve")
    assert me.get(rule.id).conflicts == (old.id,)
    assert me.remember(SWITCHED).conflicts == (old.id,)


def test_going_back_to_an_earlier_choice_revives_its_note(me):
    old = me.remember(JENKINS)
    new = me.remember(BUILDKITE, replaces=old.id)
    assert me.offer(JENKINS).status == "superseded"
    assert me.remember(JENKINS, replaces=new.id)[:4] == (old.id, "active", True, (new.id,))


def test_a_contradiction_keeps_both_and_puts_the_newer_first(me):
    old, new = me.rivals()
    assert (new.conflicts, me.get(old.id).conflicts) == ((old.id,), (new.id,))
    assert labels(me) == [(BUILDKITE, "newer"), (JENKINS, "older")]
    assert me.queue() == {old.id, new.id}


def test_many_sides_saved_in_one_second_keep_their_order(me):
    ids = [me.remember("The request timeout is 10 seconds.").id]
    for seconds in (20, 30, 40, 50):
        ids.append(me.offer(f"The request timeout is {seconds} seconds.", replaces=ids[-1]).id)
        me.edit(ids[-1], Changes(conflicts=tuple(ids[:-1])))
        me.act(ids[-1], "pin")
    assert [result.id for result in me.results("request timeout")] == ids[::-1]


def test_neighbouring_facts_are_left_alone(me):
    me.remember("The billing service listens on port 8080.", topic="ports")
    me.remember("The search service listens on port 9200.", topic="ports")
    assert me.queue() == set()


def test_keeping_both_ends_the_conflict_on_both_sides(me):
    me.act(me.rivals()[1].id, "approve")
    assert sorted(labels(me)) == [(BUILDKITE, ""), (JENKINS, "")] and me.queue() == set()


def test_choosing_a_side_retires_the_other_and_undoing_that_asks_again(me):
    old, new = me.rivals()
    me.supersede(new.id, old.id)
    assert labels(me) == [(JENKINS, "")] and me.queue() == set()
    with pytest.raises(ConflictError):
        me.supersede(old.id, new.id)
    me.undo()
    assert labels(me) == [(BUILDKITE, "newer"), (JENKINS, "older")]


ENDINGS = {
    "forget": lambda me, id, clock: me.act(id, "forget"),
    "reject": lambda me, id, clock: me.act(id, "reject"),
    "purge": lambda me, id, clock: me.purge(id),
    "expire": lambda me, id, clock: clock.advance(90 * DAY),
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_conflict_ends_with_either_side(me, clock, ending):
    old = me.remember(JENKINS)
    ENDINGS[ending](me, me.offer(BUILDKITE, replaces=old.id).id, clock)
    assert me.get(old.id).conflicts == () and labels(me) == [(JENKINS, "")]


@pytest.mark.parametrize("ending", ["move", "purge"])
def test_a_conflict_ends_when_one_author_takes_their_memories_away(store, ending):
    team = Team(store, "auto")
    assert team.bob.remember(BUILDKITE, replaces=team.alice.remember(JENKINS).id).conflicts
    assert (team.bob.move_project(SHOP, BANK) if ending == "move" else team.bob.purge_project(SHOP)) == 1
    assert_conflicts_are_live(store)
    assert team.rita.queue() == set()


def test_a_members_change_of_a_team_fact_takes_effect_on_approval(team):
    old = team.approved(team.alice, JENKINS)
    new = team.bob.remember(SWITCHED, replaces=old.id)
    assert labels(team.bob) == [(SWITCHED, "newer"), (JENKINS, "older")]
    assert labels(team.alice) == [(JENKINS, "")] and team.alice.get(old.id)._replace(needed=0) == old
    team.rita.act(new.id, "approve")
    assert labels(team.alice) == [(SWITCHED, "")]
