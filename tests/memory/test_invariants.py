"""Whatever a team does, in whatever order, some things stay true."""

import contextlib

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from afterword.errors import ConflictError, InvalidError, NotFoundError, RefusedError
from afterword.memory import checks, policy
from afterword.memory.model import ACTIONS, STATUSES, Changes, Selection, Source
from tests.memory import support
from tests.memory.support import BANK, DAY, MINUTE, SHOP, Person, all_rows

CALLERS = (
    ("alice", "member", ()),
    ("bob", "member", (SHOP,)),
    ("rita", "reviewer", ()),
    ("adam", "admin", ()),
)
people = st.integers(0, len(CALLERS) - 1)
rows = st.integers(0, 20)
projects = st.sampled_from((SHOP, SHOP, SHOP, BANK))
texts = st.sampled_from(
    (support.JENKINS, support.BUILDKITE, support.SWITCHED, "CI runs on Drone.", "Okapis.")
)
drafts = st.fixed_dictionaries(
    {
        "text": texts,
        "project": projects,
        "scope": st.sampled_from(("project", "project", "project", "global")),
        "pinned": st.booleans(),
    }
)


class Gateway(RuleBasedStateMachine):
    def __init__(self, store, clock, review_policy):
        super().__init__()
        self.store, self.clock, self.policy = store, clock, review_policy
        store.erase([memory.id for memory in all_rows(store)])
        self.people = [Person(store, *caller, review_policy) for caller in CALLERS]

    def pick(self, place):
        memories = all_rows(self.store)
        return memories[place % len(memories)] if memories else self.first

    @contextlib.contextmanager
    def acting(self, who):
        """A refusal changes nothing, and nobody changes what they may not."""
        person, before = self.people[who], all_rows(self.store)
        try:
            yield person
        except (ConflictError, InvalidError, NotFoundError, RefusedError):
            assert all_rows(self.store) == before
        after = all_rows(self.store)
        if person.caller.role == "member":
            assert self.of_others(person, after) == self.of_others(person, before)
            if self.policy == "manual":
                assert self.shared(after) <= self.shared(before)

    @staticmethod
    def of_others(person, memories):
        return [(m.id, m.text, m.status, m.pinned) for m in memories if m.author != person.caller.name]

    @staticmethod
    def shared(memories):
        seen = [m for m in memories if m.project and not m.private]
        return (
            {(m.id, m.text, m.project, m.kind) for m in seen}
            | {(m.id, "in use") for m in seen if m.status == "active"}
            | {(m.id, "pinned") for m in seen if m.pinned}
            | {(m.id, other) for m in seen for other in m.conflicts}
        )

    @initialize()
    def start_with_a_shared_note(self):
        self.first = self.people[2].act(self.people[0].remember(support.JENKINS).id, "approve")

    @rule(who=people, draft=drafts, origin=st.sampled_from(("manual", "stated", "agent", "lesson")), old=rows)
    def add(self, who, draft, origin, old):
        replaces = self.pick(old).id if old > 12 else ""
        with self.acting(who) as person:
            if origin == "manual":
                person.remember(**draft, replaces=replaces)
            else:
                person.offer(**draft, origin=origin, replaces=replaces)

    @rule(row=rows)
    def approve(self, row):
        self.act(2, row, "approve")

    @rule(who=people, row=rows, action=st.sampled_from(ACTIONS))
    def act(self, who, row, action):
        with self.acting(who) as person:
            person.act(self.pick(row).id, action)

    @rule(who=people, row=rows, changes=texts.map(Changes) | st.just(Changes(kind="constraint")))
    def edit(self, who, row, changes):
        with self.acting(who) as person:
            person.edit(self.pick(row).id, changes)

    @rule(who=people, row=rows, by=rows)
    def supersede(self, who, row, by):
        with self.acting(who) as person:
            person.supersede(self.pick(row).id, self.pick(by).id)

    @rule(who=people, row=rows, text=texts, status=st.sampled_from(STATUSES))
    def import_a_variant(self, who, row, text, status):
        variant = self.pick(row)._replace(text=text, status=status, conflicts=(), source=Source(digest=text))
        with self.acting(who) as person:
            person.import_memories([variant])

    @rule(who=people, row=rows, what=st.sampled_from(("one", "project", "move", "move back")))
    def remove(self, who, row, what):
        with self.acting(who) as person:
            if what == "one":
                person.purge(self.pick(row).id)
            elif what == "project":
                person.purge_project(SHOP)
            else:
                person.move_project(*((SHOP, BANK) if what == "move" else (BANK, SHOP)))

    @rule(seconds=st.sampled_from((1, 30 * MINUTE, 45 * DAY)))
    def wait(self, seconds):
        self.clock.advance(seconds)
        self.people[0].page(Selection())

    @invariant()
    def the_index_and_the_conflicts_match_the_rows(self):
        support.assert_index_is_true(self.store)
        support.assert_conflicts_are_live(self.store)

    @invariant()
    def each_person_sees_what_the_policy_says_and_hears_of_no_more(self):
        stored = all_rows(self.store)
        for person in self.people:
            seen = person.everything()
            ids = [memory.id for memory in stored if policy.may_see(person.caller, memory)]
            assert [memory.id for memory in seen] == ids
            assert {id for memory in seen for id in checks.references(memory)} <= set(ids)


@pytest.mark.parametrize("review_policy", ["manual", "auto"])
def test_the_invariants_hold(store, clock, review_policy):
    run_state_machine_as_test(
        lambda: Gateway(store, clock, review_policy),
        settings=settings(max_examples=12, stateful_step_count=30),
    )
