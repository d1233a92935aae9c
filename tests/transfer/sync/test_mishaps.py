"""Nothing that befalls the repository, a clock or a store takes a change back."""

import json
import shutil

import pytest

from afterword.memory.model import Changes
from afterword.transfer.sync import files, remotes
from tests.memory.support import DAY, JENKINS, ROUNDING, SHOP
from tests.transfer.sync.machines import settle

UP, DOWN = "Invoices are rounded up.", "Invoices are rounded down."


@pytest.fixture(params=["own", "team"])
def two(request, world):
    """One user's two machines, or two teammates who trust each other, with two notes."""
    if request.param == "team":
        world.url = world.team_url
    make = world.machine if request.param == "own" else lambda name: world.teammate(name, trusted=True)
    a, b = make("a"), make("b")
    ids = [a.me.remember(text).id for text in (ROUNDING, JENKINS)]
    settle(a, b)
    return a, b, ids


@pytest.fixture
def own(world):
    a, b = world.machine("a"), world.machine("b")
    id = a.me.remember(ROUNDING).id
    settle(a, b)
    return a, b, id


@pytest.mark.parametrize("mishap", ["spoilt", "deleted", "put back", "old files pushed", "renamed"])
def test_an_edit_and_a_forget_hold_although_the_machine_that_is_behind_syncs_first(world, two, mishap):
    a, b, ids = two
    old = world.head()
    with world.by_hand() as before:
        pass
    a.me.edit(ids[0], Changes(UP))
    a.me.act(ids[1], "forget")
    a.sync()
    if mishap in ("put back", "renamed"):
        world.put_back(old)
    else:
        with world.by_hand() as clone:
            for path in map(files.path_of, ids):
                (clone / path).unlink()
                if mishap != "deleted":
                    (clone / path).write_text("{" if mishap == "spoilt" else (before / path).read_text())
    if mishap == "renamed":
        world.rename(a, b)
    settle(b, a)
    assert a.texts() == b.texts() == [UP] and not a.me.queue() | b.me.queue()


@pytest.mark.parametrize("mishap", ["renamed", "old backup on a new machine", "old store put back"])
def test_a_restore_and_an_unpin_hold(world, own, mishap):
    a, b, pinned = own
    restored = a.me.remember(JENKINS).id
    a.me.act(pinned, "pin")
    a.me.act(restored, "forget")
    backup = a.backup()
    settle(a, b)
    a.me.act(pinned, "unpin")
    a.me.act(restored, "restore")
    a.sync()
    if mishap == "renamed":
        world.rename(a, b)
    else:
        b = world.machine("c") if "new" in mishap else b
        b.put_back(backup)
    settle(b, a)
    assert a.state() == b.state() and b.texts() == [JENKINS, ROUNDING] and not b.me.get(pinned).pinned


def test_a_change_made_again_after_a_backup_was_restored_is_a_new_change(own):
    a, b, id = own
    backup = a.backup()
    a.me.act(id, "forget")
    a.me.act(id, "restore")
    settle(a, b)
    a.put_back(backup)
    a.me.act(id, "forget")
    settle(a, b)
    assert a.texts() == b.texts() == []


@pytest.mark.parametrize("order", ["ab", "ba"])
def test_an_edit_of_a_note_that_was_replaced_meanwhile_waits_as_a_conflict(own, order):
    a, b, id = own
    new = a.me.remember(UP, replaces=id).id
    b.me.edit(id, Changes(DOWN))
    settle(*({"a": a, "b": b}[name] for name in order))
    assert a.state() == b.state() and a.texts() == [DOWN, UP]
    assert (a.me.get(id).conflicts, a.me.get(new).conflicts) == ((new,), (id,))
    b.me.supersede(id, new)
    settle(b, a)
    assert (a.texts(), a.me.queue()) == ([UP], set())


@pytest.mark.parametrize("chosen", ["one", "two", "three"])
def test_three_rival_branches_all_stay_in_sight_and_any_can_be_chosen(world, own, chosen):
    *machines, id = own
    machines.append(world.machine("c"))
    machines[2].sync()
    for machine, branch in zip(machines, ("one", "two", "three"), strict=True):
        machine.me.edit(id, Changes(branch=branch))
    settle(*machines)
    me = machines[0].me
    proposals = {proposal.branch: proposal.id for proposal in me.everything(waiting=True)}
    assert (me.get(id).branch, sorted(proposals)) == ("one", ["three", "two"])
    for branch, proposal in proposals.items():
        me.act(proposal, "approve" if branch == chosen else "reject")
    settle(*machines)
    assert [(one.me.get(id).branch, one.me.queue()) for one in machines] == [(chosen, set())] * 3


@pytest.mark.parametrize("order", ["ab", "ba"])
def test_a_note_made_global_here_and_limited_there_offers_both(own, order):
    a, b, id = own
    a.me.edit(id, Changes(scope="global"))
    b.me.edit(id, Changes(branch="euro"))
    settle(*({"a": a, "b": b}[name] for name in order))
    places = [a.me.get(id)]
    a.me.act(*a.me.queue(), "approve")
    settle(a, b)
    places.append(b.me.get(id))
    assert {(note.project, note.scope, note.branch) for note in places} == {
        ("", "global", ""),
        (SHOP, "project", "euro"),
    }


def test_a_clock_that_jumps_ahead_expires_nothing_elsewhere(own):
    a, b, _ = own
    id = a.me.offer(JENKINS).id
    settle(a, b)
    b.offset = 365 * DAY
    assert b.me.get(id).status == "expired"
    b.sync()
    a.sync()
    assert a.me.get(id).status == "active"
    settle(a, b)
    assert b.me.get(id).status == "active"
    for machine in (a, b):
        machine.offset += 91 * DAY
    assert a.me.get(id).status == "expired"
    settle(a, b)
    assert a.texts() == b.texts() == [ROUNDING]


@pytest.mark.parametrize("content", ['{"format": 2,}', "", "[]", '{"format": "new"}', None])
def test_a_spoilt_format_file_is_written_again(world, own, content):
    a, b, _ = own
    with world.by_hand() as clone:
        (clone / "format.json").unlink()
        if content is not None:
            (clone / "format.json").write_text(content)
    a.me.remember(JENKINS)
    settle(a, b)
    assert b.texts() == [JENKINS, ROUNDING] and '"format": 2\n' in world.latest()


def test_an_edit_by_hand_travels_each_time_and_meets_a_rival_like_any_other(world, two):
    a, b, (id, _) = two
    a.me.edit(id, Changes(topic="billing"))
    settle(a, b)
    for text in (UP, ROUNDING, UP):
        world.edit_by_hand(id, text=text)
        settle(a, b)
        assert a.texts() == b.texts() == [JENKINS, text] and not b.me.queue()
    world.edit_by_hand(id, text=ROUNDING)
    b.me.edit(id, Changes(DOWN))
    settle(a, b)
    assert {ROUNDING, DOWN} <= {*a.texts(), *a.texts("pending")} and a.me.queue()


def test_a_file_that_is_written_afresh_by_hand_travels_too(world, two):
    a, b, (id, _) = two
    with world.by_hand() as clone:
        (clone / files.path_of(id)).write_text(json.dumps({"id": id, "text": UP, "project": SHOP}))
    settle(a, b)
    assert a.texts() == b.texts() == [JENKINS, UP]


def test_a_project_purged_offline_stays_purged_when_the_repository_moves(world, own):
    a, b, _ = own
    a.me.purge_project(SHOP)
    world.rename(a, b)
    settle(b, a)
    assert a.state() == b.state() == {}


def test_a_fact_that_was_forgotten_does_not_return_as_another_machines_guess(own):
    a, b, _ = own
    a.me.act(a.me.remember(JENKINS).id, "forget")
    b.me.offer(JENKINS)
    settle(a, b)
    assert a.texts() == b.texts() == [ROUNDING]


def test_the_local_copy_may_be_lost_at_any_time(own):
    a, b, id = own
    a.me.edit(id, Changes(UP))
    for machine in (a, b):
        shutil.rmtree(remotes.folder_of(machine.settings.folders, machine.remote) + "/git")
    settle(b, a)
    assert b.texts() == [UP]
