"""A decision is one transaction, checked against what was seen, and its undo is exact."""

import contextlib
import random
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from afterword.errors import ConflictError, InvalidError, NotFoundError, RefusedError
from afterword.gateway.review import as_seen
from afterword.memory import policy
from afterword.memory.ledger import CHANGES_KEPT
from afterword.memory.model import (
    ACTIONS,
    DECISIONS,
    PAIR_ACTIONS,
    AuditSelection,
    Changes,
    ContextRequest,
    Decision,
    RecallRequest,
    Seen,
)
from tests.memory import support
from tests.memory.support import (
    BANK,
    BUILDKITE,
    DAY,
    JENKINS,
    ROUNDING,
    SHOP,
    SWITCHED,
    Person,
    Team,
    all_rows,
)
from tests.store import stores

DRONE = "CI runs on Drone."
TEXTS = (
    JENKINS,
    BUILDKITE,
    SWITCHED,
    DRONE,
    ROUNDING,
    "CI runs on Travis.",
    "Okapis are shy.",
    "Logs go to Loki.",
)
REFUSALS = (ConflictError, InvalidError, NotFoundError, RefusedError)


def state(store):
    """All but the revisions and the lineages, which only ever grow."""
    return [memory._replace(revision=0, lineage="") for memory in all_rows(store)]


def decide(person, action, *saved, **more):
    return person.decide(Decision(action, as_seen(*(person.get(one.id) for one in saved)), **more))


def random_decision(chance, memories):
    action = chance.choice([*DECISIONS, "approve", "edit"])
    count = chance.choice((1, 1, 3)) if action in ACTIONS else 2 if action in PAIR_ACTIONS else 1
    items = chance.choices(memories, [1 + 3 * policy.is_waiting(memory) for memory in memories], k=count)
    if count == 2 and items[0].conflicts:
        items[1] = next(memory for memory in memories if memory.id == items[0].conflicts[0])
    changes = chance.choice((Changes(chance.choice(TEXTS)), Changes(tags=(str(chance.random()),))))
    return Decision(action, as_seen(*items), changes)


@pytest.mark.parametrize("review_policy", ["manual", "auto"])
def test_any_decision_followed_by_its_undo_is_the_identity(store, clock, review_policy):
    chance, team, undone = random.Random(15), Team(store, review_policy), Counter()
    every_kind = {*DECISIONS, "save"} - {"ask-forget"}
    for step in range(5_000):
        if step >= 500 and set(undone) == every_kind:  # the rarest, such as unpinning, can take longer
            break
        if step % 50 == 0:
            team.adam.purge_project(SHOP)
        person = chance.choice((team.alice, team.bob, team.rita, team.rita, team.rita))
        clock.advance(chance.choice((0, 1, 600)))
        memories = team.rita.everything()  # also promotes what is due
        before, action, decision = state(store), "save", ""
        old = chance.choice(["", "", *(memory.id for memory in memories[-1:])])
        try:
            if len(memories) < 3 or chance.random() < 0.2:
                person.offer(chance.choice(TEXTS), chance.choice(("agent", "stated")), replaces=old)
            elif chance.random() < 0.15:
                decision = person.remember(chance.choice(TEXTS), replaces=old, pinned=step % 7 == 0).decision
            else:
                action = (wanted := random_decision(chance, memories)).action
                decision = person.decide(wanted).id
        except REFUSALS:
            assert state(store) == before
        if decision and chance.random() < 0.7:
            clock.advance(1)
            person.undo(chance.choice(("", decision)))
            assert state(store) == before, action
            undone[action] += 1
        support.assert_conflicts_are_live(store)
    support.assert_index_is_true(store)
    assert set(undone) == every_kind


@pytest.mark.parametrize("database", ["postgres"], indirect=True)
def test_of_simultaneous_decisions_through_two_replicas_exactly_one_wins(database):
    with stores.opened(database) as first, stores.opened(database) as second, ThreadPoolExecutor(4) as pool:
        reviewers = [Person((first, second)[n % 2], f"r{n}", "reviewer", policy="manual") for n in range(4)]
        for round in range(10):
            team, project, start = Team(first), f"project-{round}", threading.Barrier(4)
            old = team.approved(team.alice, JENKINS, project=project)
            pair = as_seen(team.rita.get(team.bob.offer(BUILDKITE, project=project, replaces=old.id).id), old)
            wishes = [("replace", pair), ("replace", pair[::-1]), ("keep-both", pair), ("reject", pair[:1])]

            def attempt(reviewer, wish, start=start):
                start.wait()
                with contextlib.suppress(ConflictError):
                    return reviewer.decide(Decision(*wish))

            (winner,) = filter(None, pool.map(attempt, reviewers, wishes))
            assert [team.rita.get(memory.id) for memory in winner.memories] == list(winner.memories)


database = stores.database


def test_a_rejected_proposal_is_pending_again_after_undo(team):
    proposed = team.alice.offer(ROUNDING)
    team.rita.act(proposed.id, "reject")
    ((action, memory, _),) = team.rita.undo()
    assert (action, memory.status, team.alice.recalls("how are invoices rounded")) == (
        "rejected",
        "pending",
        [],
    )
    with pytest.raises(NotFoundError, match="no decision"):
        team.rita.undo()


def test_undo_goes_back_one_decision_at_a_time_and_passes_over_what_programs_did(store, me):
    note = me.remember(ROUNDING)
    before = state(store)
    me.act(note.id, "pin")
    me.edit(note.id, Changes(topic="billing"))
    lesson = me.offer(JENKINS)
    me.decide(Decision("forget", (Seen(lesson.id),), automatic=True))
    assert [me.undo()[0].action for _ in range(2)] == ["edited", "pinned"]
    assert state(store)[:1] == before and me.status_of(lesson) == "forgotten"


def test_undo_refuses_after_a_later_change_and_is_the_deciders_alone(store, team):
    notes = [team.alice.offer(text) for text in (ROUNDING, JENKINS)]
    decided = decide(team.rita, "approve", *notes)
    for other in (team.adam, Person(store, "rita", "member"), Person(store, "rita", "reviewer", (BANK,))):
        with pytest.raises((NotFoundError, RefusedError)):
            other.undo(decided.id)
    team.adam.act(notes[1].id, "pin")
    before = state(store)
    with pytest.raises(ConflictError, match="has changed since"):
        team.rita.undo()
    assert state(store) == before


def test_undo_does_not_give_the_team_one_fact_twice(team, clock):
    team.rita.act(team.approved(team.alice, ROUNDING).id, "forget")
    team.adam.act(team.bob.remember(ROUNDING).id, "approve")
    with pytest.raises(ConflictError, match="says the same"):
        team.rita.undo()


def test_one_stale_item_stops_a_whole_decision(store, team):
    seen = [team.rita.get(team.alice.remember(text).id) for text in (ROUNDING, JENKINS)]
    team.alice.edit(seen[1].id, Changes(DRONE))
    before = state(store)
    for decision in (
        Decision("approve", as_seen(*seen)),
        Decision("approve", as_seen(seen[0]), beside=as_seen(seen[1])),
    ):
        with pytest.raises(ConflictError, match="has changed"):
            team.rita.decide(decision)
    assert state(store) == before


@pytest.mark.parametrize("review_policy", ["manual", "auto"])
def test_keeping_both_of_three_rivals_settles_only_that_pair(store, clock, review_policy):
    me = Person(store, policy=review_policy)
    a, b, c = me.remember(JENKINS), me.remember(BUILDKITE), me.offer(DRONE)
    me.dispute(a, b)
    me.dispute(c, a, b)
    decide(me, "keep-both", c, a)
    assert [set(me.get(one.id).conflicts) for one in (a, b, c)] == [{b.id}, {a.id, c.id}, {b.id}]
    decide(me, "keep-both", b, c)
    me.act(a.id, "approve")
    assert me.queue() == set()


def test_keeping_both_does_not_let_a_replacement_retire_the_old_note(me):
    old = me.remember(JENKINS)
    new = me.offer("Builds moved to Buildkite.", replaces=old.id)
    decide(me, "keep-both", new, old)
    assert [(note.status, note.reviewed, note.conflicts) for note in me.everything()] == [
        ("active", True, ())
    ] * 2


def test_a_members_edit_waits_beside_the_approved_note(team):
    note = team.approved(team.alice, ROUNDING, cues=("totals",))
    team.alice.edit(note.id, Changes(tags=("money",)))
    proposal = team.alice.edit(note.id, Changes("Invoices are rounded up."))
    assert (proposal.edit_of, proposal.edited, team.rita.queue()) == (
        note.id,
        ("text", "tags"),
        {proposal.id},
    )
    assert team.bob.everything() == [note] and team.alice.recalls("how are invoices rounded") == [ROUNDING]
    team.rita.act(proposal.id, "reject")
    assert team.bob.everything() == [note._replace(needed=1)]
    team.rita.undo()
    team.rita.edit(note.id, Changes(topic="billing"))
    team.rita.act(proposal.id, "approve")
    (now,) = team.bob.everything()
    assert (now.id, now.text, now.tags) == (note.id, "Invoices are rounded up.", ("money",))
    assert (now.topic, now.cues, team.rita.queue()) == ("billing", ("totals",), set())


@pytest.mark.parametrize("way_back", ["undo", "restore"])
def test_the_team_gets_back_what_its_author_forgot_but_not_what_a_reviewer_did(team, way_back):
    note = team.approved(team.alice, ROUNDING)
    team.alice.act(note.id, "forget")
    team.alice.undo() if way_back == "undo" else team.alice.act(note.id, "restore")
    assert team.bob.recalls("how are invoices rounded") == [ROUNDING]
    team.rita.act(note.id, "forget")
    assert team.alice.act(note.id, "restore").private


def test_reviewers_still_see_an_unshared_note_that_one_of_them_retired(team):
    note, withdrawn = team.alice.remember(ROUNDING), team.alice.remember(JENKINS)
    team.alice.act(withdrawn.id, "forget")
    team.rita.act(note.id, "forget")
    assert [[memory.id for memory in who.everything()] for who in (team.adam, team.bob)] == [[note.id], []]
    assert team.rita.undo()[0].memory.private


def test_undoing_a_save_brings_back_the_pinned_note_that_it_retired(store, me):
    old = me.remember(JENKINS, pinned=True)
    before = state(store)
    saved = me.remember(SWITCHED, replaces=old.id)
    assert saved.superseded == (old.id,)
    assert [(one.action, one.erased) for one in me.undo(saved.decision)] == [
        ("saved", True),
        ("superseded", False),
    ]
    assert state(store) == before


def test_earlier_wordings_are_bounded_and_purged_with_the_memory(store, me):
    note = me.remember("Okapi count is 0.")
    for count in range(1, CHANGES_KEPT + 10):
        me.edit(note.id, Changes(f"Okapi count is {count}."))
    texts = [version.memory.text for version in me.versions(note.id)]
    assert texts == [f"Okapi count is {count}." for count in range(CHANGES_KEPT + 8, 8, -1)]
    me.purge(note.id)
    assert [tuple(row) for row in store.rows("SELECT DISTINCT was, became FROM changes")] == [("", "")]
    with pytest.raises(ConflictError, match="purge"):
        me.undo()


def test_a_draft_and_its_proposed_edits_stay_out_of_sight_and_go_with_a_purge(store, team):
    note = team.alice.remember("Bob rounds invoices badly.")
    decide(team.rita, "edit-approve", note, changes=Changes(ROUNDING))
    assert [len(who.versions(note.id)) for who in (team.alice, team.rita, team.bob)] == [1, 1, 0]
    team.alice.edit(note.id, Changes(tags=("money",)))
    team.alice.purge(note.id)
    assert all_rows(store) == [] and store.rows("SELECT 1 FROM changes WHERE was > ''") == []


def test_a_receipt_says_when_its_memory_was_edited_since(me):
    note = me.remember(ROUNDING)
    me.recalls("how are invoices rounded")
    assert not me.receipts(SHOP, 1)[0].uses[0].edited
    me.edit(note.id, Changes("Invoices are rounded up."))
    assert me.receipts(SHOP, 1)[0].uses[0].edited


def test_a_preview_gives_what_recall_would_and_leaves_no_trace(store, me, clock):
    me.offer("Keep replies short.", kind="preference")
    me.offer(ROUNDING, external=True)
    clock.advance(30 * DAY)
    before = all_rows(store)
    preview = me.preview(ContextRequest(SHOP), RecallRequest("how are invoices rounded", SHOP))
    assert [(use.memory.text, use.terms) for use in preview.recalled] == [(ROUNDING, ("Invoices", "rounded"))]
    assert (all_rows(store), me.receipts(SHOP, 5), store.needs(5)) == (before, [], [])
    assert preview.start.block == me.block() and me.recalls("how are invoices rounded") == [ROUNDING]


def test_a_note_counts_as_needed_before_the_next_session_starts(me):
    note = me.remember(ROUNDING)
    me.recalls("how are invoices rounded")
    assert [me.get(note.id).needed, me.everything()[0].needed] == [1, 1]
    me.block()
    assert me.get(note.id).needed == 1


def test_the_audit_trail_is_paged_by_person_and_project(team):
    ids = [team.alice.remember(f"Shard {n} is full.", project=(SHOP, BANK)[n % 2]).id for n in range(6)]
    team.bob.remember(ROUNDING)
    first = team.adam.audit(2, AuditSelection("alice", SHOP))
    rest = team.adam.audit(2, AuditSelection("alice", SHOP, first[-1].number))
    assert [entry.memory_id for entry in (*first, *rest)] == ids[4::-2]
