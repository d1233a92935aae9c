"""The SessionStart block, agent scopes and receipts."""

from afterword.memory import render
from afterword.memory.model import Changes, Context, ContextRequest, Memory, Source
from afterword.memory.recall import RECEIPTS_KEPT
from afterword.text.rule_file import keys_of
from tests.memory.support import BANK, MINUTE, ROUNDING, SHOP


def texts(person, **fields):
    return [note.summary for note in person.context(ContextRequest(SHOP, **fields)).shown]


def test_the_block_gives_pins_then_the_users_rules_then_the_agents_then_the_rest(me):
    me.offer("The wombat queue is drained nightly.")
    me.remember(ROUNDING, kind="decision", topic="money")
    me.offer("Run the linter first.", kind="preference")
    me.remember("Okapis are shy.", pinned=True)
    me.remember("Never force-push.", kind="constraint")
    me.remember("Answer briefly.", kind="preference", scope="global")
    me.remember("Tag each release.", kind="constraint")
    assert [line[13:] for line in me.block().splitlines()] == [
        "Okapis are shy.",
        "Tag each release.",
        "Never force-push.",
        "Answer briefly.",
        "Run the linter first. (unreviewed)",
        ROUNDING,
        "The wombat queue is drained nightly. (unreviewed)",
    ]


def test_notes_that_all_fit_are_all_given(me):
    me.import_memories(
        [
            Memory(
                f"Service {n} is deployed from its own branch, after the nightly tests have passed.",
                project=SHOP,
            )
            for n in range(36)
        ]
    )
    context = me.context(ContextRequest(SHOP))
    assert (len(context.shown), context.left_out, context.profile) == (36, 0, "")
    assert render.tokens(render.frame(context.block.splitlines(), at_start=True)) <= 1_000


def test_the_most_needed_and_the_latest_rules_win_a_place(me, clock):
    cure = "Uploads hang because of the okapi proxy; raise its limit."
    me.offer(cure, kind="pattern")
    for session in "abc":
        me.recalls("uploads hang in the okapi proxy", session=session)
    rule = Memory("", project=SHOP, kind="preference", origin="agent", reviewed=False)
    me.import_memories(
        [
            rule._replace(
                text=f"Rule {n}: keep this module free of imports from the others.",
                created_at=clock.now + n,
                commands=(f"tool{n}",),
            )
            for n in range(40)
        ]
    )
    given = texts(me, budget=480)
    assert [text.partition(":")[0] for text in given[:9]] == [*(f"Rule {39 - n}" for n in range(8)), cure]
    assert f"{41 - len(given)} notes left out" in me.block(budget=480)


def test_a_fact_in_new_words_is_given_once(me):
    me.offer("Install packages with pnpm in this monorepo.", kind="preference")
    me.offer("In this monorepo the user wants pnpm for installing packages.", kind="preference")
    assert len(texts(me)) == 1 and "left out" not in me.block()
    assert len(me.everything(statuses=("active",))) == 2


def test_the_block_holds_nothing_guessed_external_retired_or_foreign(me, clock):
    rule = {"kind": "constraint"}
    me.offer("From a web page.", external=True, **rule)
    me.offer("Said in passing.", "stated", **rule)
    me.act(me.offer("Fixed the export.", "outcome").id, "approve")
    me.act(me.remember("Forgotten.", pinned=True).id, "forget")
    me.remember("The bank's.", BANK, **rule)
    me.remember("The tester's.", scope="agent:tester", **rule)
    clock.advance(30 * MINUTE)
    assert me.context(ContextRequest(SHOP))._replace(place="") == Context("", (), waiting=0)


def test_a_harness_is_not_told_what_it_loads_by_itself(me):
    me.import_memories([Memory(ROUNDING, project=SHOP, kind="constraint", source=Source("claude"))])
    me.remember("Never force-push.", kind="constraint", source=Source("claude"))
    assert ROUNDING in me.block(native="claude")
    block = me.block(loaded=" ".join(keys_of(f"- {ROUNDING}")))
    assert ROUNDING not in block and "force-push" in block


def test_a_full_block_keeps_whole_entries_and_counts_the_rest(me):
    pinned = me.remember("Okapis are shy.", pinned=True)
    me.import_memories(
        [Memory(f"Rule {n}: {'x ' * 140}", project=SHOP, kind="constraint") for n in range(400)]
    )
    context = me.context(ContextRequest(SHOP, budget=1_000))
    assert context.shown[0].id == pinned.id and render.tokens(context.block) <= 1_000
    assert f"{401 - len(context.shown)} notes left out" in context.block


def test_an_agents_notes_reach_that_agent_alone(me):
    own = "Invoices in fixtures are rounded down."
    me.remember(own, scope="agent:tester")
    me.remember("Okapis are shy.", pinned=True)
    me.remember("Never force-push.", kind="constraint")
    me.remember("Answer briefly.", kind="preference")
    me.offer("Never skip the linter.", kind="constraint")
    assert texts(me, agent="tester") == ["Okapis are shy.", "Never force-push.", own]
    assert own not in me.block(agent="planner") + me.block() + me.block(BANK, agent="tester")
    found = [me.recalls("invoices in fixtures", agent=agent) for agent in ("tester", "planner", "")]
    assert found == [[own], [], []]


def test_a_session_is_not_reminded_of_its_own_episode(me):
    me.offer("Fixed the invoice rounding.", "outcome", source=Source(session="one"))
    assert [len(me.recalls("invoice rounding", session=name)) for name in ("one", "two")] == [0, 1]


def test_a_receipt_explains_a_recall_and_holds_no_text(store, me):
    saved = me.remember(ROUNDING)
    me.recalls("write a haiku about the sea")
    me.recalls("zanzibar: how are invoices rounded")
    (receipt,) = me.receipts(SHOP, 10)
    (use,) = receipt.uses
    assert (use.memory.id, use.terms) == (saved.id, ("Invoices", "rounded")) and use.tokens > 0
    assert not any(word in repr(store.receipts("", "", 10)).lower() for word in ("zanzibar", "invoic"))
    assert me.receipts(BANK, 10) == []
    me.edit(saved.id, Changes("Short."))
    assert me.receipts("", 10)[0].uses[0].terms == ()
    me.purge(saved.id)
    assert me.receipts("", 10) == []


def test_receipts_are_bounded_for_each_person(store, team):
    team.approved(team.alice, ROUNDING)
    team.bob.recalls("invoices rounded")
    for _ in range(RECEIPTS_KEPT + 3):
        team.alice.recalls("invoices rounded")
    counts = [len(store.receipts(name, "", 1_000)) for name in ("alice", "bob", "adam")]
    assert counts == [RECEIPTS_KEPT, 1, 0]


def test_the_latest_lessons_stand_in_until_an_agent_writes_a_note(me, clock):
    subjects = ("exports", "invoices", "uploads", "logins", "reports", "backups")
    lessons = [f"The {subject} failed because of fault {number}." for number, subject in enumerate(subjects)]
    for lesson in lessons[:5]:
        me.offer(lesson, "lesson")
    assert texts(me, session="new") == []
    me.offer(lessons[5], "lesson")
    me.offer("Renamed the payroll module.", "outcome")
    me.offer("A page says that DNS was the cause.", "lesson", external=True)
    assert texts(me, session="new") == lessons[:1:-1]
    me.offer("Use pnpm.", kind="preference")
    assert texts(me, session="new") == ["Use pnpm."]
