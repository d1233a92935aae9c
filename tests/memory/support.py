"""People who use the memory service, and a clock that tests can move."""

import time
import uuid
from collections import Counter

from afterword.gateway.protocol import every
from afterword.memory import policy
from afterword.memory.ledger import record_of
from afterword.memory.model import Caller, Changes, ContextRequest, Draft, Memory, RecallRequest, Selection
from afterword.memory.service import MemoryService
from afterword.store.rows import READ_COLUMNS, to_memory

SHOP, BANK = "git:example.test/shop", "git:example.test/bank"
MINUTE, DAY = 60, 86_400

JENKINS = "CI runs on Jenkins."
BUILDKITE = "CI runs on Buildkite."
SWITCHED = "We switched CI from Jenkins to Buildkite."
ROUNDING = "Invoices are rounded half-even."


class Clock:
    def __init__(self):
        self.now = 1_800_000_000

    def __call__(self):
        return float(self.now)

    def advance(self, seconds):
        self.now += seconds


class Person(MemoryService):
    """The service, with shorthands that default to the shop project."""

    def __init__(self, store, name="", role="admin", projects=(), policy="auto"):
        self.caller = Caller(name, role, projects)
        super().__init__(store, self.caller, policy)

    def remember(self, text, project=SHOP, **fields):
        return self.save(Draft(text, project, **fields))

    def offer(self, text, origin="agent", project=SHOP, key="", **fields):
        return self.propose(Draft(text, project, origin, **fields), key or uuid.uuid4().hex)

    def dispute(self, one, *others):
        """Put notes in conflict, as the distiller does."""
        return self.edit(one.id, Changes(conflicts=tuple(other.id for other in others)))

    def rivals(self):
        """Store JENKINS and a newer BUILDKITE in conflict, as an earlier release flagged them."""
        old, new = (uuid.uuid4().hex[:16] for _ in range(2))
        self.import_memories([
            Memory(JENKINS, old, project=SHOP, conflicts=(new,), created_at=int(time.time()) - 1),
            Memory(BUILDKITE, new, project=SHOP, conflicts=(old,)),
        ])  # fmt: skip
        return self.get(old), self.get(new)

    def waiting_rule(self, text, **fields):
        """Store a stated rule as 0.2.0 did, to become active in 30 minutes."""
        id, due = uuid.uuid4().hex[:16], int(time.time()) + 30 * MINUTE
        rule = Memory(text, id, project=SHOP, origin="stated", status="pending", promote_at=due, **fields)
        self.import_memories([rule])
        return self.get(id)

    def results(self, query, project=SHOP, **fields):
        return self.recall(RecallRequest(query, project, **fields)).results

    def recalls(self, query, project=SHOP, **fields):
        return [result.summary for result in self.results(query, project, **fields)]

    def block(self, project=SHOP, **fields):
        return self.context(ContextRequest(project, **fields)).block

    def everything(self, **fields):
        return list(every(self, Selection(oldest_first=True, **fields)))

    def queue(self):
        return {memory.id for memory in self.everything(waiting=True)}

    def status_of(self, saved):
        return self.get(saved.id).status


class Team:
    def __init__(self, store, policy="manual"):
        self.alice = Person(store, "alice", "member", policy=policy)
        self.bob = Person(store, "bob", "member", policy=policy)
        self.rita = Person(store, "rita", "reviewer", policy=policy)
        self.adam = Person(store, "adam", "admin", policy=policy)

    def approved(self, author, text, **fields):
        return self.rita.act(author.remember(text, **fields).id, "approve")


def all_rows(store):
    return [to_memory(row) for row in store.rows(f"SELECT {READ_COLUMNS} FROM memories ORDER BY number")]


def assert_index_is_true(store):
    """The statistics and the postings are what the active rows alone would give."""
    numbers = dict(store.rows("SELECT id, number FROM memories"))
    records = [record_of(memory) for memory in all_rows(store)]
    sizes, lengths, holders = Counter(), Counter(), {}
    for record in (record for record in records if record.memory.status == "active"):
        sizes[record.space] += 1
        lengths[record.space] += len(record.terms)
        for term in set(record.terms):
            holders.setdefault((record.space, term), []).insert(0, numbers[record.memory.id])
    spaces = store.rows("SELECT space, memories, length FROM spaces WHERE memories <> 0 OR length <> 0")
    assert sorted(map(tuple, spaces)) == sorted((space, sizes[space], lengths[space]) for space in sizes)
    counts = store.rows("SELECT space, term, memories FROM term_counts")
    assert {(space, term): n for space, term, n in counts} == {key: len(n) for key, n in holders.items()}
    for space in sizes:
        terms = [term for other, term in holders if other == space]
        found = store.postings([space], [[term] for term in terms], len(numbers))
        assert found == [holders[space, term] for term in terms]


def assert_conflicts_are_live(store):
    memories = {memory.id: memory for memory in all_rows(store)}
    for memory in memories.values():
        for other in map(memories.get, memory.conflicts):
            assert policy.is_live(memory) and other and other.status == "active" and other.id != memory.id
            assert other.project in ("", memory.project)
