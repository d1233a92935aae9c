"""Roles and privacy on a team's gateway."""

import contextlib

import pytest

from afterword.errors import AfterwordError, ConflictError, InvalidError, NotFoundError, RefusedError
from afterword.memory.model import ACTIONS, Changes, Citation, ContextRequest, Memory, Selection, Source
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

OKAPI = "The okapi feed runs nightly."


def outcome(call, *arguments, **fields):
    try:
        return call(*arguments, **fields)
    except AfterwordError as error:
        return type(error), str(error)


def uses_of(person, id, own):
    """What each method that takes an id answers."""
    calls = [
        *((person.act, id, action) for action in ACTIONS),
        *((call, id) for call in (person.get, person.history, person.purge)),
        (person.get, id[:4]),
        (person.act, id, "pin", 99),
        (person.edit, id, Changes("Rewritten.")),
        (person.supersede, id, own),
        (person.supersede, own, id),
    ]
    return [outcome(*call) for call in calls] + [outcome(person.remember, "Newer.", replaces=id)]


def overview(person):
    """All that can be read without naming an id."""
    return (
        person.everything(),
        person.everything(project=SHOP, waiting=True),
        person.projects(),
        person.search(SHOP, "okapi feed", 10),
        person.search(SHOP, "the", 10),
        person.recalls("okapi feed nightly"),
        person.context(ContextRequest(SHOP)),
        person.receipts("", 10),
        outcome(person.audit, 100),
    )


@pytest.mark.parametrize("policy", ["manual", "auto"])
@pytest.mark.parametrize("role", ["member", "reviewer", "admin"])
def test_what_is_out_of_sight_cannot_be_read_changed_or_detected(store, clock, role, policy):
    team, guest = Team(store, policy), Person(store, "guest", role, (SHOP,), policy)
    own = guest.remember(ROUNDING).id
    before = overview(guest)
    hidden = [
        team.alice.remember(OKAPI, scope="global", pinned=True),
        team.alice.remember(OKAPI, "", scope="agent:tester"),
        team.approved(team.alice, OKAPI, project=BANK, pinned=True),
    ]
    if (role, policy) == ("member", "manual"):
        hidden += [team.alice.remember(OKAPI, pinned=True), team.bob.offer(OKAPI)]
    team.alice.recalls("okapi feed nightly")
    team.alice.block()  # which counts what her recall needed
    theirs = all_rows(store)[1:]

    assert overview(guest) == before
    nothing = uses_of(guest, "0123456789abcdef", own)
    assert {kind for kind, _ in nothing} == {NotFoundError}
    assert all(uses_of(guest, memory.id, own) == nothing for memory in hidden)

    assert guest.remember(OKAPI, scope="global")[1:5] == ("active", True, (), ())
    assert guest.offer(OKAPI, project="", scope="agent:tester").created
    assert guest.edit(own, Changes(OKAPI)).conflicts == ()
    assert guest.purge_project(None) == 3
    copies = [memory._replace(source=Source(digest="new")) for memory in theirs if not memory.project]
    assert guest.import_memories(copies)[:3] == (2, 0, 0)
    assert all_rows(store)[: len(theirs)] == theirs


def test_a_project_outside_the_grant_looks_the_same_whether_or_not_it_exists(store, team):
    team.approved(team.alice, OKAPI, project=BANK)
    guest = Person(store, "guest", "admin", (SHOP,), "manual")

    def attempts(project):
        return [
            outcome(*call)
            for call in (
                (guest.remember, OKAPI, project),
                (guest.offer, OKAPI, "agent", project),
                (guest.recalls, OKAPI, project),
                (guest.block, project),
                (guest.search, project, OKAPI, 5),
                (guest.page, Selection(project)),
                (guest.receipts, project, 5),
                (guest.import_memories, [Memory(OKAPI, project=project)]),
                (guest.move_project, project, SHOP),
                (guest.move_project, SHOP, project),
                (guest.purge_project, project),
            )
        ]

    assert attempts(BANK) == attempts("no such project")
    assert {kind for kind, _ in attempts(BANK)} == {RefusedError}


def test_history_does_not_name_the_project_that_a_memory_came_from(store, team):
    memory = team.approved(team.alice, OKAPI, project=BANK)
    team.adam.move_project(BANK, SHOP)
    guest = Person(store, "guest", "admin", (SHOP,), "manual")
    assert [entry.action for entry in guest.history(memory.id)] == ["moved"]
    assert {entry.project for entry in guest.audit(100)} == {SHOP}


@pytest.mark.parametrize("name", ["bob", "rita"])
def test_an_import_does_not_tell_which_ids_are_taken_nor_inherit_a_history(team, name):
    person = getattr(team, name)
    taken, purged = (team.alice.remember(text, scope="global").id for text in (OKAPI, ROUNDING))
    team.alice.purge(purged)
    ids = {taken, purged, "0123456789abcdef"}
    assert person.import_memories([Memory(f"Note {id}", id, SHOP) for id in ids]).added == 3
    assert all(memory.id not in ids and not person.history(memory.id) for memory in person.everything())


def test_a_shared_memory_names_no_private_one(team):
    private = team.alice.remember(JENKINS)
    personal = team.alice.remember("Answer briefly.", scope="global")
    shared = team.approved(team.alice, ROUNDING, replaces=personal.id)
    team.rita.edit(shared.id, Changes(BUILDKITE))
    team.alice.dispute(private, shared)
    team.bob.recalls("CI runs on Buildkite")
    seen = (overview(team.bob), team.bob.get(shared.id), team.bob.remember(BUILDKITE))
    assert shared.id in repr(seen) and private.id not in repr(seen) and personal.id not in repr(seen)
    assert team.alice.get(private.id).conflicts == (shared.id,)


def test_a_reviewer_does_not_see_what_its_author_withdrew(team):
    saved = team.alice.remember(OKAPI)
    team.alice.act(saved.id, "forget")
    assert team.adam.everything() == [] and team.adam.purge_project(SHOP) == 0
    row = team.alice.get(saved.id)
    team.adam.import_memories([row._replace(text=ROUNDING, source=Source(digest="new"))])
    assert team.alice.everything() == [row]


def test_global_memories_are_their_authors_to_approve_and_are_never_merged(team):
    hers, his = team.alice.remember(OKAPI, scope="global"), team.bob.offer(OKAPI, scope="global")
    assert team.bob.act(his.id, "approve").status == "active" and his.id != hers.id
    team.bob.act(team.bob.offer(ROUNDING, scope="global").id, "reject")
    assert team.alice.offer(ROUNDING, scope="global").status == "pending"


def test_a_member_decides_nothing_and_changes_only_their_own(team):
    hers, his = team.approved(team.alice, JENKINS), team.bob.remember(ROUNDING)
    for call in (
        *((team.bob.act, hers.id, action) for action in ACTIONS if action != "ask-forget"),
        (team.bob.act, his.id, "approve"),
        (team.bob.act, his.id, "reject"),
        (team.bob.edit, hers.id, Changes("Rewritten.")),
        (team.bob.supersede, hers.id, his.id),
        (team.bob.purge, hers.id),
        (team.bob.audit, 5),
        (team.rita.audit, 5),
        (team.alice.act, hers.id, "pin"),
    ):
        assert outcome(*call)[0] is RefusedError
    assert team.bob.act(his.id, "pin").pinned
    assert team.alice.act(hers.id, "forget").status == "forgotten"


def updated(memory, **fields):
    return [memory._replace(source=Source(digest="new"), **fields)]


CHANGES = {
    "edit the text": lambda bob, his, hers: bob.edit(his.id, Changes(SWITCHED)),
    "edit the topic": lambda bob, his, hers: bob.edit(his.id, Changes(topic="okapi")),
    "pin": lambda bob, his, hers: bob.act(his.id, "pin"),
    "save again, pinned": lambda bob, his, hers: bob.remember(his.text, pinned=True),
    "save again, as a rule": lambda bob, his, hers: bob.remember(his.text, kind="constraint"),
    "save again, citing": lambda bob, his, hers: bob.remember(his.text, files=(Citation("okapi", "1"),)),
    "save again, replacing": lambda bob, his, hers: bob.remember(his.text, replaces=hers.id),
    "save hers, pinned": lambda bob, his, hers: bob.remember(hers.text, pinned=True, topic="okapi"),
    "replace": lambda bob, his, hers: bob.remember(BUILDKITE, replaces=hers.id),
    "state a change": lambda bob, his, hers: bob.offer(SWITCHED, "stated"),
    "forget, edit, restore": lambda bob, his, hers: [
        bob.act(his.id, "forget"),
        outcome(bob.edit, his.id, Changes(OKAPI)),
        bob.act(his.id, "restore"),
    ],
    "import an update": lambda bob, his, hers: bob.import_memories(updated(his, text=OKAPI, pinned=True)),
    "import over hers": lambda bob, his, hers: bob.import_memories(updated(hers, text=SWITCHED)),
    "import a timer": lambda bob, his, hers: bob.import_memories(
        [Memory(SWITCHED, project=SHOP, status="pending", origin="stated", promote_at=1)]
    ),
    "move in": lambda bob, his, hers: bob.move_project(BANK, SHOP),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_member_puts_nothing_in_front_of_the_team_without_a_reviewer(team, clock, change):
    hers, his = team.approved(team.alice, JENKINS), team.approved(team.bob, ROUNDING)
    team.approved(team.bob, OKAPI, project=BANK)
    with contextlib.suppress(RefusedError):
        CHANGES[change](team.bob, his, hers)
    clock.advance(DAY)
    hers, his, *now = (
        note._replace(source=his.source, revision=2, lineage="")
        for note in (hers, his, *team.alice.everything(project=SHOP))
    )
    assert now == [hers, his]


def test_saying_an_approved_fact_again_does_not_take_it_from_the_team(team):
    his = team.approved(team.bob, ROUNDING, kind="decision")
    team.bob.offer(ROUNDING, "explicit", kind="preference", topic="a guess")
    team.bob.remember(ROUNDING)
    assert team.alice.everything() == [his]


def test_a_member_cannot_bar_a_fact_from_the_team(team):
    team.bob.import_memories([Memory(OKAPI, project=SHOP, status="rejected", origin="agent")])
    rejected = team.rita.act(team.bob.offer("Skip the tests.").id, "reject")
    assert outcome(team.bob.edit, rejected.id, Changes(ROUNDING))[0] is ConflictError
    assert team.alice.offer(OKAPI).status == team.alice.offer(ROUNDING).status == "pending"


def test_on_the_auto_policy_a_member_disputes_a_teammates_note_but_cannot_retire_it(store):
    team = Team(store, "auto")
    hers = team.alice.remember(JENKINS)
    assert team.bob.remember(SWITCHED, replaces=hers.id)[3:5] == ((), (hers.id,))


def test_the_audit_trail_says_who_did_what_and_holds_no_text(team):
    memory = team.approved(team.alice, OKAPI)
    team.rita.edit(memory.id, Changes(ROUNDING))
    team.adam.purge(memory.id)
    trail = team.adam.audit(10)[::-1]
    steps = [("alice", "saved"), ("rita", "approved"), ("rita", "edited"), ("adam", "purged")]
    assert [entry[1:5] for entry in trail] == [(*step, memory.id, SHOP) for step in steps]


@pytest.mark.parametrize("field", ["project", "session"])
def test_a_gateway_refuses_a_secret_as_a_key_of_a_recall(team, field):
    with pytest.raises(InvalidError, match="no secret"):
        team.alice.results("okapi", **{field: "ghp_" + "a1B2" * 9})


def test_the_embedded_store_refuses_a_secret_as_the_project_of_a_note(me):
    with pytest.raises(InvalidError, match="no secret"):
        me.remember(OKAPI, project="ghp_" + "a1B2" * 9)


@pytest.mark.parametrize("who", ["alice", "rita"])
def test_a_personal_note_adds_nothing_to_the_teams_note_of_the_same_words(team, who):
    note = team.approved(team.alice, ROUNDING)
    extras = {"personal": True, "pinned": True, "topic": "my job hunt", "cues": ("okapi interview",)}
    assert getattr(team, who).remember(ROUNDING, **extras).id == note.id
    assert team.rita.everything() == [note]
