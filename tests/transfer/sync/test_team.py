"""One project's notes among teammates."""

import json

import pytest

from afterword.memory.model import Changes, Memory, Source
from afterword.transfer.sync import files, setup
from afterword.transfer.sync.git import GitError
from tests.memory.support import BANK, JENKINS, ROUNDING, SHOP, Person
from tests.transfer.sync.machines import git, settle

UP, DOWN = "Invoices are rounded up.", "Invoices are rounded down."


@pytest.fixture(autouse=True)
def looking_at_the_teams_repository(world):
    world.own_url, world.url = world.url, world.team_url


@pytest.fixture
def two_machines(world):
    """One user's two machines, and a teammate who trusts the remote and has shared a note."""
    world.url = world.own_url
    cat = world.teammate("cat", trusted=True)
    id = cat.me.remember(ROUNDING).id
    a, b = world.machine("a").also_with_team(), world.machine("b").also_with_team()
    settle(cat, a)
    a.me.act(id, "approve")
    settle(a, b, cat)
    return a, b, cat, id


@pytest.fixture
def shared(world):
    """Bob has approved Ann's note. His checkout has another key than hers."""
    ann, bob = world.teammate("ann"), world.teammate("bob", project="shop@0123456789ab")
    id = ann.me.remember(ROUNDING).id
    settle(ann, bob)
    assert (bob.texts("pending"), bob.texts()) == ([ROUNDING], [])
    bob.me.act(id, "approve")
    assert bob.sync().sent == 0
    return ann, bob, id


def test_only_the_projects_shared_notes_go_out_and_nothing_about_sessions(world):
    ann = world.teammate("ann")
    Person(ann.store).remember("Okapi, reviewed but not shared.")
    ann.me.remember(ROUNDING, pinned=True, source=Source("codex", "anns-laptop", "session1"))
    ann.me.remember("Okapi, global.", scope="global")
    ann.me.remember("Okapi, in the bank.", project=BANK)
    ann.me.offer("Okapi, unreviewed.")
    ann.me.act(ann.me.offer("Okapi, an episode.", "lesson").id, "approve")
    ann.me.act(ann.me.remember("Okapi, forgotten.").id, "forget")
    assert ann.sync().sent == 1
    assert not any(word in world.history() for word in ("Okapi", "anns-laptop", "session1", "pinned", SHOP))


@pytest.mark.parametrize(("action", "text"), [("approve", UP), ("reject", ROUNDING)])
def test_a_teammates_edit_is_a_proposal(shared, action, text):
    ann, bob, id = shared
    ann.me.edit(id, Changes(UP))
    settle(ann, bob)
    (proposal,) = bob.me.everything(waiting=True)
    assert (proposal.edit_of, proposal.text, bob.texts()) == (id, UP, [ROUNDING])
    bob.me.act(proposal.id, action)
    assert bob.sync().sent == 0
    assert (bob.texts(), bob.me.queue(), ann.texts()) == ([text], set(), [UP])


def test_rival_edits_each_wait_beside_the_other(shared):
    ann, bob, id = shared
    ann.me.edit(id, Changes(UP))
    bob.me.edit(id, Changes(DOWN))
    settle(ann, bob)
    assert [(one.texts(), one.texts("pending")) for one in (ann, bob)] == [([UP], [DOWN]), ([DOWN], [UP])]


def test_a_withdrawal_asks_and_a_rejection_stays_here(world, shared):
    ann, bob, id = shared
    other = ann.me.remember(JENKINS).id
    ann.me.act(id, "forget")
    settle(ann, bob)
    assert bob.me.get(id).forget_requested and "half-even" not in world.latest()
    bob.me.act(other, "reject")
    ann.me.act(id, "restore")
    settle(bob, ann)
    assert (ann.texts(), ann.me.queue(), bob.me.queue()) == ([JENKINS, ROUNDING], set(), set())


def test_a_trusted_remote_needs_no_review(world, shared):
    ann, _, id = shared
    cat = world.teammate("cat", trusted=True)
    for change, texts in (
        (lambda: None, [ROUNDING]),
        (lambda: ann.me.edit(id, Changes(UP)), [UP]),
        (lambda: ann.me.act(id, "forget"), []),
        (lambda: ann.me.act(id, "restore"), [UP]),
    ):
        change()
        ann.sync()
        assert (cat.sync().sent, cat.texts(), cat.me.queue()) == (0, texts, set())


def test_a_purge_erases_the_teammates_copies_but_clearing_ones_machine_does_not(world, shared):
    ann, bob, id = shared
    cat = world.teammate("cat")
    cat.sync()
    cat.me.purge_project(None)
    assert cat.sync().sent == 0
    ann.me.purge(id)
    settle(ann, bob)
    assert bob.state() == {}


def test_an_untrusted_teammate_cannot_erase_or_plant_anything(world, shared):
    ann, bob, id = shared
    private = ann.me.remember("Okapi, global.", scope="global").id
    bob.me.purge(id)
    bob.sync()
    rows = {
        private: {"text": "Overwritten."},
        "1" * 16: {"text": "Everywhere.", "scope": "global"},
        "2" * 16: {"text": JENKINS, "status": "active", "pinned": True, "project": BANK, "replaces": id},
    }
    with world.by_hand() as clone:
        for name, row in rows.items():
            (path := clone / files.path_of(name)).parent.mkdir(exist_ok=True)
            path.write_text(json.dumps({"id": name} | row))
    assert ann.sync().sent == 0
    assert (ann.texts(), ann.me.get(id).forget_requested) == ([ROUNDING, "Okapi, global."], True)
    planted = ann.me.get("2" * 16)
    assert (planted.status, planted.project, planted.pinned, planted.replaces) == ("pending", SHOP, False, "")


def test_clearing_a_project_reaches_no_teammate_through_a_second_machine_either(two_machines):
    a, b, cat, _ = two_machines
    a.me.purge_project(SHOP)
    settle(a, b, cat)
    assert (b.state(), cat.texts()) == ({}, [ROUNDING])


def test_a_machine_that_is_behind_does_not_pass_its_words_off_as_an_edit(world, two_machines):
    a, b, cat, id = two_machines
    for machine, text in ((a, UP), (cat, DOWN)):
        machine.me.edit(id, Changes(text))
        machine.sync()
        cat.sync()
    settle(b, a, world.machine("c").also_with_team(), cat)
    assert (cat.texts(), cat.me.queue(), a.texts(), a.texts("pending")) == ([DOWN], set(), [UP], [DOWN])
    assert a.state() == b.state()


def test_an_edit_is_rejected_once_for_all_of_a_users_machines(two_machines):
    a, b, cat, id = two_machines
    cat.me.edit(id, Changes(UP))
    settle(cat, a)
    a.me.act(*a.me.queue(), "reject")
    settle(a, b, cat)
    assert (a.me.queue(), b.me.queue(), cat.texts()) == (set(), set(), [UP])


def test_approving_words_that_have_been_edited_meanwhile_does_not_bring_them_back(world):
    cat, bob = world.teammate("cat", trusted=True), world.teammate("bob")
    id = cat.me.remember(ROUNDING).id
    settle(cat, bob)
    cat.me.edit(id, Changes(UP))
    cat.sync()
    bob.me.act(id, "approve")
    settle(bob, cat)
    assert (cat.texts(), cat.me.queue(), bob.texts("pending")) == ([UP], set(), [UP])


def test_a_rival_edit_waits_for_review_even_from_a_trusted_remote(world):
    cat, dan = (world.teammate(name, trusted=True) for name in ("cat", "dan"))
    id = cat.me.remember(ROUNDING).id
    settle(cat, dan)
    cat.me.edit(id, Changes(UP))
    dan.me.edit(id, Changes(DOWN))
    settle(cat, dan)
    assert [(one.texts(), one.texts("pending")) for one in (cat, dan)] == [([UP], [DOWN]), ([DOWN], [UP])]
    cat.me.act(*cat.me.queue(), "approve")
    settle(cat, dan)
    assert cat.texts() == [DOWN]


def test_undo_reaches_the_team_and_ends_the_proposal(world, shared):
    ann, bob, id = shared
    cat = world.teammate("cat", trusted=True)
    ann.me.edit(id, Changes(UP))
    ann.sync()
    assert (bob.sync().waiting, cat.sync().received) == (1, 1)
    ann.me.undo()
    settle(ann, bob, cat)
    assert (bob.me.queue(), cat.texts()) == (set(), [ROUNDING])
    ann.me.undo()
    ann.me.undo()  # sharing it, and saving it
    settle(ann, cat)
    assert cat.texts("forgotten") == [ROUNDING]


def test_rejecting_a_trusted_note_affects_nobody_else(world, shared):
    _, _, id = shared
    cat = world.teammate("cat", trusted=True)
    cat.sync()
    cat.me.act(id, "reject")
    assert cat.sync().sent == 0


def test_what_was_done_while_sharing_was_off_goes_out_afterwards(shared):
    ann, bob, id = shared
    setup.turn_off(ann.settings, ann.remote)
    ann.me.act(id, "forget")
    setup.turn_on(ann.settings, ann.remote)
    settle(ann, bob)
    assert bob.me.get(id).forget_requested


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("chosen", [ROUNDING, UP])
def test_words_written_in_private_do_not_follow_a_share_on_another_machine(world, chosen, order):
    world.url = world.own_url
    a, b = world.machine("a"), world.machine("b")
    id = a.me.remember(ROUNDING).id
    settle(a.also_with_team(), b.also_with_team())
    b.me.edit(id, Changes(text=DOWN))
    a.me.edit(id, Changes(text=chosen))
    a.me.act(id, "share")
    settle(*(a, b)[::order])
    assert a.state() == b.state()
    assert {(note.text, note.shared) for note in a.me.everything(waiting=True)} == {
        (chosen, True),
        (DOWN, False),
    }
    world.url = world.team_url
    assert chosen in world.history() and DOWN not in world.history()


def test_nor_do_they_follow_a_share_that_arrives_in_an_export(world):
    ann, laptop = world.teammate("ann"), world.teammate("laptop")
    id = Person(laptop.store).remember(ROUNDING).id
    ann.me.import_memories(laptop.me.everything())
    ann.me.edit(id, Changes(text=DOWN))
    laptop.me.act(id, "share")
    ann.me.import_memories(laptop.me.everything())
    ann.sync()
    assert ann.texts() == [DOWN, ROUNDING] and DOWN not in world.history()


@pytest.mark.parametrize("edits_first", [True, False])
def test_a_teammates_share_does_not_share_my_import_of_the_same_note(world, edits_first):
    ann, bob = world.teammate("ann"), world.teammate("bob")
    note = Memory(ROUNDING, "a" * 16, SHOP)
    for person in (ann, bob):
        person.me.import_memories([note])
    ann.me.act(note.id, "share")
    if not edits_first:
        settle(ann, bob)
    bob.me.edit(note.id, Changes(text=DOWN))
    settle(ann, bob)
    assert not bob.me.get(note.id).shared and DOWN not in world.history()


def test_a_teammate_who_may_only_read_takes_an_edit_by_hand(world):
    ann, bob = world.teammate("ann"), world.teammate("bob", trusted=True)
    id = ann.me.remember(ROUNDING).id
    settle(ann, bob)
    world.edit_by_hand(id, text=UP)
    git("config", "receive.hideRefs", "refs/heads", cwd=world.url)  # which refuses every push
    settle(bob)
    assert bob.texts() == [UP]
    bob.me.edit(id, Changes(text=DOWN))
    with pytest.raises(GitError):
        bob.sync()


@pytest.mark.parametrize("unshares", [True, False])
def test_making_a_teammates_note_global_takes_it_from_nobody(world, unshares):
    ann, bob = world.teammate("ann", trusted=True), world.teammate("bob", trusted=True)
    id = ann.me.remember(ROUNDING).id
    settle(ann, bob)
    if unshares:
        bob.me.act(id, "unshare")
    bob.me.edit(id, Changes(text=DOWN, scope="global"))
    settle(bob, ann)
    assert (ann.texts(), bob.texts()) == ([ROUNDING], [DOWN]) and DOWN not in world.history()


def test_a_private_twin_gives_a_shared_note_nothing_that_teammates_would_get(world):
    world.url = world.own_url
    a, b = world.machine("a").also_with_team(), world.machine("b")
    a.me.remember(ROUNDING)
    b.me.remember(ROUNDING, topic="Okapi", cues=("Okapi's audit",))
    settle(a, b)
    world.url = world.team_url
    assert b.texts() == [ROUNDING] and "half-even" in world.history() and "Okapi" not in world.history()
