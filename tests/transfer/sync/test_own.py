"""One user's machines, case by case."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from afterword.errors import ConflictError, UnavailableError
from afterword.gateway.review import as_seen
from afterword.memory.model import Changes, Decision, Memory
from afterword.transfer.sync import files, remotes, setup
from afterword.transfer.sync.exchange import Exchange
from tests import fake_secrets
from tests.memory.support import BUILDKITE, DAY, JENKINS, ROUNDING, SHOP, SWITCHED
from tests.transfer.sync.machines import git, settle

UP, DOWN = "Invoices are rounded up.", "Invoices are rounded down."


@pytest.fixture
def pair(world):
    """Two machines that both have one note."""
    a, b = world.machine("a"), world.machine("b", -300 * DAY)
    id = a.me.remember(ROUNDING).id
    settle(a, b)
    return a, b, id


def test_changes_to_different_fields_all_hold(pair):
    a, b, id = pair
    a.me.edit(id, Changes(UP, tags=("money",)))
    b.me.edit(id, Changes(topic="billing", tags=("tax",)))
    b.me.act(id, "pin")
    settle(a, b)
    (note,) = a.state().values()
    assert (note.text, note.topic, set(note.tags), note.pinned) == (UP, "billing", {"money", "tax"}, True)
    assert a.state() == b.state() and b.me.recalls("how are invoices rounded") == [UP]


def test_rival_edits_wait_as_a_conflict_and_one_answer_settles_all(pair):
    a, b, id = pair
    a.me.edit(id, Changes(UP))
    b.me.edit(id, Changes(DOWN))
    settle(a, b)
    first, second = a.me.everything(waiting=True)
    assert (first.text, first.conflicts, second.text, second.conflicts) == (UP, (second.id,), DOWN, (id,))
    a.me.decide(Decision("replace", as_seen(second, first)))
    settle(a, b)
    assert (b.texts(), b.me.queue()) == ([DOWN], set())


@pytest.mark.parametrize("answer", ["approve", "reject"])
@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"kind": "decision"}, {"kind": "pattern"}),
        ({"topic": "billing"}, {"topic": "tax"}),
        ({"branch": "euro", "path": ""}, {"branch": "", "path": "billing"}),
        ({"scope": "agent:auditor"}, {"scope": "agent:tester"}),
    ],
)
def test_the_second_of_two_rival_labels_waits_as_a_proposed_edit(pair, first, second, answer):
    a, b, id = pair
    a.me.edit(id, Changes(**first))
    b.me.edit(id, Changes(**second))
    settle(a, b)
    (proposal,) = a.me.everything(waiting=True)
    assert proposal.edit_of == id and first.items() <= b.state()[id]._asdict().items()
    a.me.act(proposal.id, answer)
    settle(a, b)
    assert (second if answer == "approve" else first).items() <= b.state()[id]._asdict().items()
    assert a.state() == b.state() and not b.me.queue()


def test_opposite_answers_to_one_conflict_lose_neither_side(world):
    a, b = world.machine("a"), world.machine("b")
    first, second = a.me.remember(JENKINS).id, b.me.remember(BUILDKITE).id
    settle(a, b)
    assert a.me.queue() == set()  # wording alone flags nothing
    a.me.edit(first, Changes(conflicts=(second,)))
    settle(a, b)
    assert b.me.queue() == {first, second}
    a.me.supersede(first, second)
    b.me.supersede(second, first)
    settle(a, b)
    assert a.texts() == b.texts() == [BUILDKITE, JENKINS] and a.me.queue() == {first, second}


def test_one_fact_saved_on_three_machines_is_one_note_and_either_id_purges_it(world):
    machines = [world.machine(name) for name in "abc"]
    ids = [machine.me.remember(ROUNDING, tags=(f"t{n}",)).id for n, machine in enumerate(machines)]
    settle(*machines)
    (note,) = machines[0].me.everything(statuses=("active",))
    assert set(note.tags) == {"t0", "t1", "t2"}
    machines[2].me.purge(ids[2])
    settle(*machines)
    assert [machine.state() for machine in machines] == [{}] * 3 and "half-even" not in world.latest()


@pytest.mark.parametrize("is_edit_sent_first", [True, False])
def test_a_note_that_is_reworded_while_another_machine_folds_it_stands_alone(
    world, monkeypatch, is_edit_sent_first
):
    a, b = world.machine("a"), world.machine("b")
    twin = a.me.offer(ROUNDING).id
    b.me.remember(ROUNDING)
    a.sync()
    a.me.edit(twin, Changes(JENKINS))
    if is_edit_sent_first:
        with monkeypatch.context() as offline:
            offline.setattr(Exchange, "_send", lambda *_: 0)
            b.sync()
    else:
        b.sync()
    settle(a, b)
    assert a.state() == b.state() and sorted(b.texts()) == sorted([JENKINS, ROUNDING])


def test_a_rival_of_a_note_that_was_purged_meanwhile_counts_as_purged(world, pair):
    a, b, id = pair
    c = world.machine("c")
    c.sync()
    a.me.edit(id, Changes(UP))
    b.me.edit(id, Changes(DOWN))
    settle(a, b)
    (rival,) = a.state()[id].conflicts
    c.me.purge(id)
    settle(c, a, b)
    assert not a.state() and a.store.purged_at([rival])


def test_two_notes_that_swap_their_words_arrive_swapped(pair):
    a, b, first = pair
    second = a.me.remember(JENKINS).id
    settle(a, b)
    for id, text in ((first, UP), (second, ROUNDING), (first, JENKINS)):
        a.me.edit(id, Changes(text))
    a.sync()
    assert b.sync().sent == 0 and b.state() == a.state()


@pytest.mark.parametrize("order", ["abc", "bca", "cab"])
def test_a_purge_beats_edits_made_meanwhile_and_leaves_no_trace_in_any_store(world, pair, order):
    a, b, id = pair
    c = world.machine("c")
    c.sync()
    backup = c.me.everything()
    a.me.purge(id)
    b.me.edit(id, Changes(UP))
    c.me.edit(id, Changes(DOWN))
    settle(*({"a": a, "b": b, "c": c}[name] for name in order))
    assert c.me.import_memories(backup).purged == (id,)
    for machine in (a, b, c):
        with open(machine.settings.folders.database, "rb") as file:
            assert b"nvoices" not in file.read()
    assert "nvoices" not in world.latest() and "nvoices" in world.history()


def test_clearing_a_machine_while_sync_is_off_clears_no_other(pair):
    a, b, _ = pair
    setup.turn_off(b.settings, b.remote)
    b.me.purge_project(None)
    setup.turn_on(b.settings, b.remote)
    settle(b, a)
    assert a.texts() == b.texts() == [ROUNDING]


def test_an_export_can_bring_a_purged_project_back(pair):
    a, b, id = pair
    backup = a.me.everything()
    a.me.act(id, "pin")
    a.me.undo()  # which must not make the purge pass for an undone save
    b.me.edit(id, Changes(UP))
    a.me.purge_project(SHOP)
    settle(a, b)
    assert b.state() == {}
    a.me.import_memories(backup)
    settle(a, b)
    assert a.texts() == b.texts() == [ROUNDING] and id not in b.state()


def test_a_note_expires_only_when_no_machine_uses_it_whatever_the_clocks_say(world):
    a, b = world.machine("a", -999 * DAY), world.machine("b", 999 * DAY)
    a.me.offer(ROUNDING)
    a.me.offer(JENKINS)
    settle(a, b)
    for machine in (a, b):
        machine.offset += 60 * DAY
    assert b.me.recalls("how are invoices rounded") == [ROUNDING]
    for machine in (a, b):
        machine.offset += 60 * DAY
        machine.me.everything()
    assert a.texts() == []
    settle(a, b)
    assert a.texts() == b.texts() == [ROUNDING]


def test_what_arrives_is_checked_and_redacted_and_a_spoilt_file_is_written_again(world, pair):
    a, b, id = pair
    secret = "ghp" + "_" + fake_secrets.noise(36)
    rows = {
        "1" * 16: {"text": f"The deploy token is {secret}", "project": SHOP, "author": "eve", "later": 1},
        "2" * 16: {"text": "Okapis.", "project": SHOP, "kind": "rumour"},
        "3" * 16: {"text": "x" * 2_000_000, "project": SHOP},
        "4" * 16: {"text": "Okapis.", "project": SHOP, "id": id},
    }
    with world.by_hand() as clone:
        for name, row in rows.items():
            (path := clone / files.path_of(name)).parent.mkdir(exist_ok=True)
            path.write_text(json.dumps({"id": name} | row), encoding="utf-8-sig")
        (clone / files.path_of(id)).write_text("<<<<<<< HEAD")
        (clone / "memories" / "odd\nname.json").write_text("{}")
    done = b.sync()
    assert (done.received, done.sent, len(done.skipped)) == (1, 1, 4)
    assert b.texts() == [ROUNDING, "The deploy token is [REDACTED]"] and "<<<<" not in world.latest()
    settle(a, b)
    assert a.state() == b.state()


def test_a_newer_format_is_refused_whole(world, pair):
    a, *_ = pair
    with world.by_hand() as clone:
        (clone / "format.json").write_text('{"format": 3}')
    a.me.remember(JENKINS)
    for _ in range(2):
        with pytest.raises(UnavailableError, match="Upgrade"):
            a.sync()
    assert "Jenkins" not in world.history()


@pytest.mark.parametrize("mishap", ["put back", "emptied", "copy lost"])
def test_nothing_is_lost_or_comes_back_when_a_repository_is(world, pair, mishap):
    a, b, id = pair
    old = git("rev-parse", "HEAD", cwd=world.url).strip()
    a.me.purge(id)
    a.me.import_memories([Memory(JENKINS, "Team:1", SHOP)])
    settle(a, b)
    if mishap == "copy lost":
        shutil.rmtree(remotes.folder_of(b.settings.folders, b.remote) + "/git")
    else:
        git("update-ref", *(("HEAD", old) if mishap == "put back" else ("-d", "HEAD")), cwd=world.url)
    settle(b, a)
    newcomer = world.machine("c")
    newcomer.sync()
    assert a.texts() == b.texts() == newcomer.texts() == [JENKINS]


def test_machines_that_push_at_once_all_get_through(world):
    machines = [world.machine(name) for name in "abc"]
    for number, machine in enumerate(machines):
        machine.me.remember(f"Okapi{number} is shy.")
    with ThreadPoolExecutor() as pool:
        assert [done.sent for done in pool.map(lambda machine: machine.sync(), machines)] == [1] * 3
    assert git("rev-list", "--merges", "HEAD", cwd=world.url) == ""


def test_a_machine_that_never_held_a_purged_memory_does_not_import_it(world, pair):
    a, _, id = pair
    export = a.me.everything()
    a.me.purge(id)
    a.sync()
    newcomer = world.machine("c")
    newcomer.sync()
    assert newcomer.me.import_memories(export).purged == (id,)


@pytest.mark.parametrize("mishap", ["off", "put back", "new repository", "copy damaged"])
def test_no_change_is_taken_back_after(world, pair, mishap):
    a, b, id = pair
    forgotten, cleared = a.me.remember(JENKINS).id, a.me.remember("Okapis.", project="bank").id
    a.me.act(id, "pin")
    a.me.act(forgotten, "forget")
    settle(a, b)
    old = git("rev-parse", "HEAD", cwd=world.url).strip()
    if mishap in ("off", "new repository"):
        setup.turn_off(a.settings, a.remote)
    else:
        a.me.purge_project("bank")
    a.me.act(id, "unpin")
    a.me.edit(id, Changes(UP, topic="billing"))
    a.me.act(forgotten, "restore")
    if mishap == "put back":
        settle(a, b)
        git("update-ref", "HEAD", old, cwd=world.url)
    elif mishap == "new repository":
        shutil.rmtree(world.url)
        git("init", "--quiet", "--bare", world.url, cwd=world.root)
    elif mishap == "copy damaged":
        for path in Path(remotes.folder_of(a.settings.folders, a.remote)).glob("git/objects/??/*"):
            path.unlink()
            path.touch()
    setup.turn_on(a.settings, a.remote)
    wanted = a.state()
    settle(a, b, c := world.machine("c"))
    assert a.state() == b.state() == c.state() == wanted and (cleared in wanted) == (
        "off" in mishap or "new" in mishap
    )


def test_undo_stops_at_a_save_that_another_machine_has_purged(pair):
    a, b, _ = pair
    last = a.me.remember(JENKINS).id
    settle(a, b)
    b.me.purge(last)
    settle(b, a)
    with pytest.raises(ConflictError, match="cannot be undone"):
        a.me.undo()
    assert a.texts() == [ROUNDING]


@pytest.mark.parametrize("first", ["a", "b"])
@pytest.mark.parametrize(("meanwhile", "left"), [("nothing", []), ("edit", [UP]), ("save", [ROUNDING])])
def test_undoing_a_save_leaves_what_another_machine_did_meanwhile(world, first, meanwhile, left):
    a, b = world.machine("a"), world.machine("b")
    id = a.me.remember(ROUNDING).id
    if meanwhile == "save":
        b.me.remember(ROUNDING)
    a.sync()
    if first == "b" or meanwhile != "save":
        b.sync()
    if meanwhile == "edit":
        b.me.edit(id, Changes(UP))
    a.me.undo()
    settle(*((a, b) if first == "a" else (b, a)))
    assert a.texts() == left and a.state() == b.state()


def test_what_is_said_now_replaces_a_note_from_a_clock_that_is_ahead(world):
    a, b = world.machine("a"), world.machine("b", 1_000 * DAY)
    old = b.me.remember(JENKINS)
    settle(b, a)
    assert a.me.remember(SWITCHED, replaces=old.id).superseded
