"""Import, move and purge."""

import pytest

from afterword.errors import InvalidError, NotFoundError, RefusedError
from afterword.memory.model import (
    MAX_PAGE,
    STATUSES,
    Caller,
    Changes,
    Citation,
    Draft,
    Imported,
    Memory,
    Source,
)
from afterword.memory.service import MemoryService
from afterword.store.sqlite import SqliteStore
from afterword.text.fact_id import fact_id
from tests.memory.support import (
    BANK,
    BUILDKITE,
    DAY,
    JENKINS,
    ROUNDING,
    SHOP,
    Person,
    assert_conflicts_are_live,
    assert_index_is_true,
)


def from_file(text, version, **fields):
    return Memory(text, "note", SHOP, source=Source("claude", digest=version), **fields)


def import_all(person, memories):
    batches = (memories[start : start + MAX_PAGE] for start in range(0, len(memories), MAX_PAGE))
    return tuple(map(sum, zip(*(person.import_memories(batch)[:3] for batch in batches), strict=True)))


@pytest.fixture
def backup(tmp_path, clock):
    """All that a laptop holds after some months: every status and every field."""
    me = Person(SqliteStore(str(tmp_path / "laptop.db")))
    me.offer("Fixed the export.", "outcome")
    clock.advance(40 * DAY)
    me.remember(
        "Answer briefly.\nEn español.",
        scope="global",
        kind="preference",
        topic="tone",
        tags=("style", "señal"),
        cues=("when replying",),
        pinned=True,
        source=Source("codex", "host", "session", "turn", "file", "digest"),
        files=(Citation("docs/tone.md", "abc"),),
    )
    me.rivals()
    me.remember("Tag each release.", replaces=me.remember("Name each release.").id)
    me.waiting_rule("Never force-push.")
    me.offer("Mock the clock.", scope="agent:tester")
    me.act(me.offer("Skip the tests.").id, "reject")
    me.act(me.remember("Okapis are shy.").id, "forget")
    me.act(me.remember(ROUNDING, BANK).id, "ask-forget")
    memories = me.everything()
    me.close()
    assert {memory.status for memory in memories} == set(STATUSES)
    return memories


def test_export_then_import_is_the_identity_and_again_adds_nothing(store, me, backup):
    assert me.import_memories(backup) == Imported(len(backup), 0, 0)
    assert me.import_memories(backup) == Imported(0, 0, len(backup))
    assert me.everything() == backup
    assert_index_is_true(store)


def test_links_survive_when_their_two_ends_come_in_different_calls(me, backup):
    for memory in backup:
        me.import_memories([memory])
    assert me.everything() == backup


def test_twelve_thousand_rows_make_the_round_trip(me, clock):
    dates = {"created_at": clock.now, "updated_at": clock.now}
    statuses = ("active", "superseded", "rejected")
    rows = [
        Memory(f"Note {n}.", f"id{n}", SHOP, status=statuses[n % 3], pinned=n % 7 == 0, **dates)
        for n in range(12_000)
    ]
    assert import_all(me, rows) == (12_000, 0, 0)
    assert import_all(me, rows) == (0, 0, 12_000)
    assert me.everything() == rows


def test_an_old_backup_undoes_nothing_done_since(store, me, backup):
    me.import_memories(backup)
    ids = {memory.text: memory.id for memory in backup}
    me.act(ids[JENKINS], "forget")
    me.purge(ids[BUILDKITE])
    me.edit(ids["Tag each release."], Changes("Sign each release."))
    again = me.import_memories(backup)
    assert (again.added, again.updated, again.purged) == (0, 0, (ids[BUILDKITE],))
    assert me.get(ids[JENKINS]).status == "forgotten"
    assert me.get(ids["Tag each release."]).text == "Sign each release."
    assert_conflicts_are_live(store)


def test_a_later_export_brings_edits_and_forgets_but_names_what_changed_on_both_sides(me, clock):
    notes = [me.get(me.remember(text).id) for text in (JENKINS, ROUNDING, "Okapis are shy.")]
    clock.advance(5)
    later = [note._replace(revision=2, updated_at=clock.now) for note in notes]
    clock.advance(5)
    me.edit(notes[2].id, Changes("Okapis are rare."))
    rows = [
        later[0]._replace(text=BUILDKITE),
        later[1]._replace(status="forgotten"),
        later[2]._replace(topic="zoo"),
    ]
    assert me.import_memories(rows) == Imported(0, 2, 1, differing=(notes[2].id,))
    assert [(note.text, note.status) for note in me.everything()] == [
        (BUILDKITE, "active"),
        (ROUNDING, "forgotten"),
        ("Okapis are rare.", "active"),
    ]
    assert me.import_memories(rows[:2]) == Imported(0, 0, 2)


def test_one_file_can_be_imported_into_two_projects(store, me, backup):
    shop = [memory for memory in backup if memory.project == SHOP]
    bank = [memory._replace(project=BANK) for memory in shop]
    assert [me.import_memories(rows).added for rows in (shop, bank, bank)] == [len(shop), len(shop), 0]
    assert [result.conflict for result in me.results("what CI runs on", BANK)] == ["newer", "older"]
    assert_conflicts_are_live(store)


def test_rows_that_share_an_id_are_all_kept_and_rows_that_share_a_fact_are_one(me):
    rows = [
        from_file(ROUNDING, "1"),
        from_file(JENKINS, "2"),
        Memory(JENKINS, "note", BANK),
        Memory("Never force-push.", project=SHOP, status="superseded"),
        Memory("never force-push", project=SHOP),
    ]
    assert [me.import_memories(rows), me.import_memories(rows)] == [Imported(4, 0, 1), Imported(0, 0, 5)]
    assert [memory.status for memory in me.everything()] == ["active"] * 4


def test_a_bad_row_or_too_many_import_nothing(me):
    good = Memory(ROUNDING, project=SHOP)
    for rows in (
        [good, good._replace(status="lost")],
        [good._replace(created_at=-1)],
        [good] * (MAX_PAGE + 1),
    ):
        with pytest.raises(InvalidError):
            me.import_memories(rows)
    assert me.everything() == []


def test_a_changed_source_updates_its_memory_and_keeps_the_pin(me, clock):
    me.import_memories([from_file(JENKINS, "1")])
    before = me.act("note", "pin")
    clock.advance(DAY)
    assert me.import_memories([from_file(BUILDKITE, "2", topic="ci")]) == Imported(0, 1, 0)
    after = me.get("note")
    assert (after.text, after.topic, after.pinned) == (BUILDKITE, "ci", True)
    assert after.created_at == before.created_at and me.search(SHOP, "Jenkins", 5) == []


def test_an_update_may_give_a_fact_to_an_agent_and_a_row_cannot_dispute_itself(me):
    me.import_memories([from_file(JENKINS, "1", conflicts=("note",)), Memory(ROUNDING, project=SHOP)])
    assert me.queue() == set()
    assert me.import_memories([from_file(ROUNDING, "2", scope="agent:tester")]) == Imported(0, 1, 0)
    assert me.get("note").scope == "agent:tester"


def test_a_fact_that_an_update_frees_can_arrive_in_the_same_call(me):
    me.import_memories([from_file(JENKINS, "1")])
    assert me.import_memories([Memory(JENKINS, project=SHOP), from_file(ROUNDING, "2")]) == Imported(1, 1, 0)
    assert me.import_memories([from_file(JENKINS, "3")]) == Imported(0, 0, 1)


@pytest.mark.parametrize(("action", "status"), [("forget", "forgotten"), ("reject", "rejected")])
def test_a_changed_source_does_not_undo_a_verdict(me, action, status):
    me.import_memories([from_file(JENKINS, "1")])
    me.act("note", action)
    me.import_memories([from_file(BUILDKITE, "2")])
    assert me.get("note").status == status


def test_an_untrusted_source_cannot_rewrite_an_approved_note(me):
    me.import_memories([from_file(JENKINS, "1", status="pending")])
    me.act("note", "approve")
    me.act("note", "pin")
    me.import_memories([from_file(BUILDKITE, "2", status="pending")])
    assert (me.block(), me.recalls("CI runs on"), me.queue()) == ("", [], {"note"})


def test_an_old_pending_row_is_neither_promoted_nor_expired_by_its_date(me, clock):
    me.import_memories([from_file(JENKINS, "1", status="pending", origin="stated", created_at=1)])
    clock.advance(DAY)
    assert me.get("note").status == "pending"


def test_a_members_import_is_theirs_alone_until_approved(team, backup):
    claimed = [memory._replace(author="rita") for memory in backup]
    assert [team.alice.import_memories(claimed).added for _ in range(2)] == [len(backup), 0]
    hers = {memory.text: memory for memory in team.alice.everything()}
    assert {memory.author for memory in hers.values()} == {"alice"}
    assert hers["Name each release."].superseded_by == hers["Tag each release."].id
    assert team.bob.everything() == [] and team.alice.recalls("tag each release") == ["Tag each release."]
    team.rita.act(hers["Tag each release."].id, "approve")
    assert team.bob.recalls("tag each release") == ["Tag each release."]


def test_a_reviewers_import_shares_what_is_in_use_but_not_what_they_forgot(team, backup):
    team.rita.import_memories(backup)
    assert {memory.status for memory in team.bob.everything()} == {"active", "superseded"}
    assert team.bob.import_memories(team.bob.everything(statuses=("active",))).added == 0


def test_an_admin_can_restore_a_teams_authors(team):
    rows = [
        Memory(JENKINS, "hers", SHOP, author="alice", private=True),
        Memory(ROUNDING, "ours", SHOP, author="bob"),
    ]
    team.adam.import_memories(rows)
    assert [memory.id for memory in team.alice.everything()] == ["hers", "ours"]
    assert [(memory.id, memory.author) for memory in team.bob.everything()] == [("ours", "bob")]


def test_a_move_takes_everything_and_leaves_nothing_in_use_behind(store, me):
    import_all(me, [Memory(f"Note {n}.", project=SHOP) for n in range(250)])
    me.rivals()
    me.remember(ROUNDING)
    me.remember(ROUNDING, BANK)
    everywhere = me.get(me.remember("Answer briefly.", scope="global").id)
    assert me.move_project(SHOP, BANK) == 252
    assert me.projects() == [(BANK, 253), (SHOP, 0)] and me.get(everywhere.id) == everywhere
    assert [result.conflict for result in me.results("what CI runs on", BANK)] == ["newer", "older"]
    assert_index_is_true(store)
    for pair in ((BANK, BANK), ("", BANK), (BANK, "")):
        with pytest.raises(InvalidError):
            me.move_project(*pair)


def test_a_purge_reaches_one_memory_one_project_or_all(store, me):
    import_all(me, [Memory(f"Note {n}.", project=SHOP) for n in range(MAX_PAGE + 5)])
    one = me.remember(JENKINS)
    me.remember(ROUNDING, BANK)
    me.remember("Answer briefly.", scope="global")
    me.purge(one.id)
    with pytest.raises(NotFoundError):
        me.get(one.id)
    with pytest.raises(InvalidError):
        me.purge_project("")
    assert me.purge_project(SHOP) == MAX_PAGE + 5
    assert_index_is_true(store)
    assert me.purge_project(None) == 2 and me.everything() == []


def test_only_an_admin_purges_what_others_wrote(team):
    hers = team.approved(team.alice, ROUNDING)
    team.approved(team.bob, JENKINS)
    with pytest.raises(RefusedError):
        team.rita.purge(hers.id)
    assert [person.purge_project(None) for person in (team.rita, team.bob, team.adam)] == [0, 1, 1]


@pytest.mark.parametrize("whole_project", [False, True])
def test_a_key_that_is_sent_again_after_a_purge_stores_nothing(store, clock, whole_project):
    service, draft = MemoryService(store, Caller(), "auto"), Draft(JENKINS, SHOP, origin="agent")
    first = service.propose(draft, "key")
    service.purge_project(SHOP) if whole_project else service.purge(first.id)
    assert not service.propose(draft, "key").created and not store.by_facts([fact_id(JENKINS)])
    assert service.propose(draft._replace(origin="explicit"), "another key").created
