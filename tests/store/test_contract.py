"""What the service relies on, on both databases."""

import json
import random
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from afterword.errors import ConflictError, UnavailableError
from afterword.memory.ledger import spaces_for
from afterword.memory.model import AuditEntry, Caller, Citation, Memory, RecallRequest, Selection, Source
from afterword.memory.ranking import find
from afterword.memory.service import MemoryService
from afterword.memory.store import Record, StoredReceipt, TermStats, View
from afterword.store.migrations import BLOCK_BITS
from tests.sandbox import REPOSITORY
from tests.store import stores
from tests.store.stores import empty_database, opened

store, database = stores.store, stores.database
HERE, THERE = "a" * 16, "b" * 16
ANYONE = View("", (), ())


def record(id, terms="", space=HERE, priority=0, **fields):
    memory = Memory(f"text of {id}", id, **{"project": "shop", **fields})
    return Record(memory, f"fact of {id}", space, terms.split(), priority, memory.status == "pending")


def ids(memories):
    return [memory.id for memory in memories]


def holding(store, *terms, spaces=(HERE,), limit=10):
    (numbers,) = store.postings(spaces, [terms], limit)
    return [found.memory.id for found in store.indexed(numbers)]


def test_every_field_comes_back(store):
    memory = Memory(
        "señal ✓ 缓存 😀 100% 'a' \\ ? %s\nb", "m-1", "shop", "decision", "topic", "agent:tester", "pending",
        "stated", True, False, True, True, "ana", ("a",), ("b", "c"), Source("x", "h", "s", "t", "f", "d"),
        (Citation("src/a.py", "00"),), "m-0", "m-2", ("m-3", "m-4"), 1, 2, 3, 253_402_300_799, 2**33,
    )  # fmt: skip
    store.add([Record(memory, "fact", HERE, [], 0, True)])
    assert store.by_ids(["m-1", "other"]) == store.disputing("m-4") == store.superseded_by("m-2") == [memory]
    assert store.by_facts(["fact"]) == [("fact", memory)]


def test_a_taken_id_refuses_the_whole_batch(store):
    store.add([record("one", "cat")])
    with pytest.raises(ConflictError):
        store.add([record("two", "cat"), record("one")._replace(fact="new")])
    assert ids(store.page(ANYONE, Selection()).memories) == ["one"]
    assert store.term_stats([HERE], ["cat"]) == TermStats(1, 1, {"cat": 1})


def test_a_failure_undoes_nested_writes(store):
    with pytest.raises(KeyError), store.writing():
        store.add([record("one", "cat")])
        assert holding(store, "cat") == ["one"]
        raise KeyError
    assert (store.by_ids(["one"]), holding(store, "cat")) == ([], [])


def test_of_many_writers_of_one_revision_one_wins(database):
    def replace(number):
        with opened(database) as store:
            try:
                store.replace(record("one", f"term{number}", revision=2))
            except ConflictError:
                return None
        return f"term{number}"

    with opened(database) as store, ThreadPoolExecutor(4) as pool:
        store.add([record("one", "cat")])
        (winner,) = filter(None, pool.map(replace, range(8)))
        every_term = ["cat", *(f"term{number}" for number in range(8))]
        assert store.term_stats([HERE], every_term).frequency == {winner: 1}


def test_a_writer_need_not_wait_for_another_and_a_reader_does_not(database):
    holding_lock, done = threading.Event(), threading.Event()

    def hold(store):
        with store.writing():
            store.add([record("two")])
            holding_lock.set()
            done.wait(30)

    with opened(database) as first, opened(database) as second, ThreadPoolExecutor(1) as pool:
        second.add([record("one")])
        pool.submit(hold, first)
        holding_lock.wait(30)
        try:
            assert ids(second.by_ids(["one", "two"])) == ["one"]
            with pytest.raises(UnavailableError) as caught, second.writing(wait=False):
                pass
        finally:
            done.set()
    assert caught.value.kind == "store locked"


def test_the_index_follows_each_change(store):
    store.add([record("one", "cat dog dog"), record("two", "cat"), record("far", "cat", THERE)])
    assert holding(store, "cat") == ["two", "one"]
    assert holding(store, "cat", spaces=(HERE, THERE), limit=2) == ["far", "two"]
    assert store.term_stats([HERE], ["cat", "dog", "owl"]) == TermStats(2, 4, {"cat": 2, "dog": 1})
    store.replace(record("one", "cat owl", revision=2))
    assert (holding(store, "dog"), holding(store, "cat", "owl")) == ([], ["one"])
    store.replace(record("two", status="forgotten", revision=2))
    (number,) = store.erase(["one"])
    store.scrub()
    assert store.postings([HERE], [["cat"], ["owl"], []], 10) == [[], [], []]
    assert store.term_stats([HERE], ["cat", "dog", "owl"]) == TermStats(0, 0, {})
    store.erase(["far"])
    store.add([record("new", "cat")])
    assert store.postings([HERE], [["cat"]], 10)[0][0] > number + 2


def test_postings_match_a_plain_scan_across_many_blocks(store):
    chance = random.Random(1)
    shares = {"common": 0.9, "some": 0.2, "few": 0.03, "rare": 0.002, "缓存": 0.1}
    records = [
        record(f"m{number}", " ".join(t for t, share in shares.items() if chance.random() < share), space)
        for number, space in enumerate(chance.choices([HERE, THERE], k=3 * BLOCK_BITS))
    ]
    store.add(records)
    store.erase([one.memory.id for one in records[::7]])
    kept = [one for number, one in enumerate(records) if number % 7][::-1]
    groups = [
        ["common"],
        ["rare"],
        ["缓存"],
        ["absent"],
        ["common", "few"],
        ["some", "few", "缓存"],
        ["few", "absent"],
        ["few"],
        ["rare", "few"],
        ["common", "rare"],
        ["rare", "common", "few"],
    ]
    for spaces, limit in (([HERE], 2), ([HERE, THERE], 100), ([HERE, "unused"], 1_000), ([], 5)):
        for group, numbers in zip(groups, store.postings(spaces, groups, limit), strict=True):
            expected = [one.memory.id for one in kept if one.space in spaces and set(group) <= set(one.terms)]
            assert [found.memory.id for found in store.indexed(numbers)] == expected[:limit]
            assert len(numbers) == len(expected[:limit])


def test_the_longest_word_can_be_indexed(store):
    chance = random.Random(1)
    word = "".join(chance.choices("абвгдежзиклмнопрстуфхცძწჭხჯჰ", k=2_000))
    service = MemoryService(store, Caller(), "auto")
    assert service.import_memories([Memory(word, project="shop")]).added == 1


def test_pages_run_in_both_directions_without_gaps(store):
    store.add([record(f"m{number}", project=("shop", "", "other")[number % 3]) for number in range(10)])
    for oldest_first in (True, False):
        selection, seen = Selection("shop", limit=3, oldest_first=oldest_first), []
        while not seen or selection.cursor:
            page = store.page(ANYONE, selection)
            seen += ids(page.memories)
            selection = selection._replace(cursor=page.cursor)
        assert seen == ["m0", "m1", "m3", "m4", "m6", "m7", "m9"][:: 1 if oldest_first else -1]


def test_a_view_hides_other_projects_and_other_peoples_own(store):
    store.add([
        record("m-team", author="ben"), record("m-private", author="ben", private=True, status="pending"),
        record("m-global", author="ben", project=""), record("m-mine", author="ana", project=""),
        record("m-other", author="ana", project="other"), record("M-upper", author="ana"),
    ])  # fmt: skip
    member = View("ana", ("shop",), ())
    reviewer = member._replace(private_statuses=("pending",))
    assert ids(store.starting_with(member, "m-", 10)) == ["m-mine", "m-team"]
    assert ids(store.starting_with(reviewer, "m-", 10)) == ["m-mine", "m-private", "m-team"]
    assert [store.count_waiting(view, "shop", 10) for view in (member, reviewer)] == [0, 1]
    assert store.projects(member) == [("shop", 2)]


def test_standing_and_due_memories(store):
    store.add([
        record("low", priority=1), record("high", priority=7, expires_at=50), record("later", priority=1),
        record("rule", status="pending", promote_at=10, source=Source(session="s")),
    ])  # fmt: skip
    standing = store.opening([HERE], ["project"], 2)
    assert (ids(standing.memories), standing.counts) == (["high", "later", "low"], {7: 1, 1: 2})
    standing = store.opening([HERE], ["project"], 2, now=50)
    assert (ids(standing.memories), standing.counts) == (["later", "low"], {1: 2})
    assert [ids(store.due(now, 10)) for now in (9, 10, 50)] == [[], ["rule"], ["rule", "high"]]


@pytest.mark.parametrize("later_rows", [0, 190, 250])
def test_the_newest_notes_open_a_session_however_many_rows_follow_them(store, later_rows):
    store.add([record(f"pinned{number}", priority=7) for number in range(40)])
    store.add([record(f"note{number}", priority=1) for number in range(50)])
    store.add([record(f"other{number}", priority=0) for number in range(later_rows)])
    found = ids(store.opening([HERE], ["project"], 40).memories)
    assert found[40:] == [f"note{number}" for number in range(49, 19, -1)]


def test_keys_receipts_and_the_audit_trail(store):
    for at in range(1, 4):
        with store.writing():
            store.add_proposal("ana", f"key{at}", f"m{at}", at, at - 1)
            store.add_audit(AuditEntry(at, "ana", "saved", "m1", "shop"))
        store.add_receipt("ana", StoredReceipt(f"s{at}", at, "shop", "[]"), 2)
    assert [store.proposal(*key) for key in (("ana", "key1"), ("ana", "key3"), ("ben", "key3"))] == [
        None,
        "m3",
        None,
    ]
    assert [entry.at for entry in store.history("m1", 2)] == [2, 3]
    assert [entry.at for entry in store.audit(ANYONE, 2)] == [3, 2]
    assert [receipt.search_id for receipt in store.receipts("ana", "", 9)] == ["s3", "s2"]
    assert store.receipts("ana", "other", 9) == store.receipts("ben", "", 9) == store.warnings() == []


def test_both_databases_rank_the_recall_set_alike(request, tmp_path):
    projects = json.loads((REPOSITORY / "evals/data/recall-dev.json").read_text())["projects"]

    def answers(kind):
        with empty_database(kind, request, tmp_path) as database, opened(database) as store:
            service = MemoryService(store, Caller(), "auto")
            service.import_memories([
                Memory(one["text"], one["id"], project["name"], one["kind"], one["topic"], created_at=1)
                for project in projects
                for one in project["memories"]
            ])  # fmt: skip
            asked = [(project["name"], one["text"]) for project in projects for one in project["prompts"]]
            ranked = [find(store, spaces_for(name, ""), prompt) for name, prompt in asked]
            return ranked, [service.recall(RecallRequest(prompt, name)).results for name, prompt in asked]

    ranked, recalled = answers("postgres")
    assert sum(map(bool, recalled)) > 20
    assert (ranked, recalled) == answers("sqlite")
