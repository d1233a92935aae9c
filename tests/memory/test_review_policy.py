"""What becomes of a memory by its origin, by the policy and with time."""

import pytest

from afterword.errors import ConflictError, InvalidError
from afterword.memory.model import Changes, Draft
from tests.memory.support import DAY, MINUTE, ROUNDING, SHOP, Person, Team

AUTOMATIC = ("outcome", "lesson", "agent", "stated")


@pytest.mark.parametrize(
    ("policy", "expected"),
    [
        ("auto", ["active", "active", "unreviewed", "unreviewed", "unreviewed", "unreviewed"]),
        ("manual", ["active", "active", "pending", "pending", "pending", "pending"]),
    ],
)
def test_the_origin_and_the_policy_decide_the_status(store, policy, expected):
    me = Person(store, policy=policy)
    for origin, state in zip(("manual", "explicit", *AUTOMATIC), expected, strict=True):
        project = f"project-{origin}"
        saved = me.remember(ROUNDING, project) if origin == "manual" else me.offer(ROUNDING, origin, project)
        assert saved.status == ("pending" if state == "pending" else "active"), origin
        labels = [result.reviewed for result in me.results("how are invoices rounded", project)]
        assert labels == {"active": [True], "unreviewed": [False], "pending": []}[state], origin
        assert (saved.id in me.queue()) == (state != "active"), origin
        assert (me.get(saved.id).kind == "episode") == (origin in ("outcome", "lesson"))


@pytest.mark.parametrize("origin", ["explicit", "agent"])
def test_a_team_recalls_a_memory_once_it_is_approved(team, origin):
    saved = team.alice.offer(ROUNDING, origin)
    assert team.alice.recalls("invoices rounded") == ([ROUNDING] if origin == "explicit" else [])
    assert team.bob.recalls("invoices rounded") == team.rita.recalls("invoices rounded") == []
    assert team.rita.queue() == {saved.id}
    team.rita.act(saved.id, "approve")
    assert team.bob.recalls("invoices rounded") == team.alice.recalls("invoices rounded") == [ROUNDING]
    assert team.rita.queue() == set()


def test_a_team_on_the_auto_policy_shares_at_once(store):
    team = Team(store, "auto")
    team.alice.remember(ROUNDING)
    assert team.bob.recalls("invoices rounded") == [ROUNDING]


def test_a_proposal_cannot_pass_for_a_persons_save_or_pin_itself(me):
    with pytest.raises(InvalidError):
        me.offer(ROUNDING, "manual")
    with pytest.raises(InvalidError):
        me.save(Draft(ROUNDING, SHOP, "imported"))
    assert not me.get(me.offer(ROUNDING, pinned=True).id).pinned


def test_a_stored_waiting_rule_becomes_active_by_itself(me, clock):
    rule = me.waiting_rule(ROUNDING)
    clock.advance(30 * MINUTE - 1)
    assert (me.status_of(rule), me.recalls("invoices rounded")) == ("pending", [])
    clock.advance(1)
    assert [result.reviewed for result in me.results("invoices rounded")] == [False]


def test_the_manual_policy_promotes_nothing_not_even_what_was_stated_before_it(store, me, clock):
    careful = Person(store, policy="manual")
    before, after = me.waiting_rule(ROUNDING), careful.offer("Never force-push.", "stated")
    clock.advance(DAY)
    assert careful.status_of(before) == careful.status_of(after) == "pending"


@pytest.mark.parametrize(("origin", "days"), [("lesson", 30), ("agent", 90), ("stated", 90)])
def test_what_is_unreviewed_expires_and_can_be_restored(me, clock, origin, days):
    saved = me.offer(ROUNDING, origin)
    clock.advance(days * DAY - 1)
    assert me.status_of(saved) == "active"
    clock.advance(1)
    assert me.recalls("invoices rounded") == []
    assert (me.status_of(saved), me.queue()) == ("expired", set())
    me.act(saved.id, "restore")
    clock.advance(days * DAY - 1)
    assert me.recalls("invoices rounded") == [ROUNDING]


def test_a_backlog_of_expired_memories_is_not_recalled_while_it_is_cleared(me, clock):
    for number in range(10):
        me.offer(f"Fixed invoice rounding case {number}.", "outcome")
    clock.advance(31 * DAY)
    assert me.recalls("invoice rounding case") == []


@pytest.mark.parametrize("action", ["approve", "pin"])
def test_what_a_person_has_vouched_for_does_not_expire(me, clock, action):
    me.act(me.offer(ROUNDING).id, action)
    clock.advance(1_000 * DAY)
    assert [result.reviewed for result in me.results("invoices rounded")] == [True]


def test_an_expired_fact_comes_back_when_it_is_learned_again(me, clock):
    first = me.offer(ROUNDING)
    clock.advance(100 * DAY)
    assert me.status_of(first) == "expired"
    assert me.offer(ROUNDING)[:3] == (first.id, "active", True)


@pytest.mark.parametrize(("action", "status"), [("reject", "rejected"), ("forget", "forgotten")])
def test_a_proposal_never_undoes_a_persons_verdict_but_the_person_can(me, clock, action, status):
    saved = me.offer(ROUNDING)
    me.act(saved.id, action)
    clock.advance(400 * DAY)
    for origin in AUTOMATIC:
        assert me.offer(ROUNDING.lower(), origin)[:3] == (saved.id, status, False)
    assert me.recalls("invoices rounded") == [] and me.search(SHOP, "invoices", 5) == []
    assert me.queue() == set()
    assert me.offer(ROUNDING, "explicit")[:2] == (saved.id, "active")


def test_a_rejection_holds_for_the_whole_team(team, clock):
    lapsed = team.adam.offer(ROUNDING)
    clock.advance(100 * DAY)
    assert team.adam.status_of(lapsed) == "expired"
    team.rita.act(team.alice.offer(ROUNDING).id, "reject")
    assert team.bob.offer(ROUNDING).status == "rejected"
    assert team.adam.offer(ROUNDING).status == "expired"
    assert team.rita.queue() == set()


def test_an_agent_forgets_only_what_nobody_has_reviewed(me):
    guess, note = me.offer("The cache is warmed nightly."), me.remember(ROUNDING)
    assert me.act(guess.id, "ask-forget").status == "forgotten"
    assert me.act(note.id, "ask-forget").status == "active" and me.queue() == {note.id}
    assert me.act(note.id, "reject").status == "active" and me.queue() == set()
    me.act(note.id, "ask-forget")
    assert me.act(note.id, "approve").status == "forgotten"


def test_two_reviewers_cannot_overwrite_each_other(team):
    seen = team.rita.get(team.alice.offer(ROUNDING).id)
    team.adam.edit(seen.id, Changes("Invoices are rounded up."), seen.revision)
    with pytest.raises(ConflictError):
        team.rita.act(seen.id, "approve", seen.revision)
    with pytest.raises(ConflictError):
        team.rita.edit(seen.id, Changes("Invoices are rounded down."), seen.revision)
    assert team.rita.get(seen.id).text == "Invoices are rounded up."


def test_an_action_that_does_not_fit_names_the_next_step(store):
    me = Person(store, policy="manual")
    saved = me.offer(ROUNDING)
    with pytest.raises(ConflictError, match="Approve it first"):
        me.act(saved.id, "pin")
    with pytest.raises(ConflictError, match="nothing to restore"):
        me.act(saved.id, "restore")
    me.act(saved.id, "forget")
    with pytest.raises(ConflictError, match="Restore it first"):
        me.act(saved.id, "approve")
    assert [entry.action for entry in me.history(saved.id)] == ["proposed", "forgotten"]
