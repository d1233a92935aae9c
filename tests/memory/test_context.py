"""The SessionStart block, agent scopes and receipts."""

from afterword.memory import render
from afterword.memory.model import Changes, Context, ContextRequest, Memory, Source
from afterword.memory.recall import RECEIPTS_KEPT
from tests.memory.support import BANK, MINUTE, ROUNDING, SHOP


def test_the_block_gives_pins_then_constraints_then_preferences_and_the_rest_by_topic(me):
    me.remember("Okapis are shy.", pinned=True)
    me.remember("Never force-push.", kind="constraint")
    me.remember("Answer briefly.", kind="preference", scope="global")
    me.remember("Tag each release.", kind="constraint")
    me.remember(ROUNDING, kind="decision", topic="money")
    block = me.block()
    in_full = [render.text_of(line) for line in block.splitlines() if line.startswith("- [")]
    assert in_full == ["Okapis are shy.", "Tag each release.", "Never force-push.", "Answer briefly."]
    assert block.endswith(": money") and ROUNDING not in block


def test_the_block_holds_nothing_unreviewed_retired_or_foreign(me, clock):
    rule = {"kind": "constraint"}
    me.offer("An agent's guess.", **rule)
    me.offer("Said in passing.", "stated", **rule)
    me.act(me.offer("Fixed the export.", "outcome").id, "approve")
    me.act(me.remember("Forgotten.", pinned=True).id, "forget")
    me.remember("The bank's.", BANK, **rule)
    me.remember("The tester's.", scope="agent:tester", **rule)
    clock.advance(30 * MINUTE)
    assert me.context(ContextRequest(SHOP)) == Context("", (), waiting=2)


def test_a_harness_is_not_told_what_it_loads_by_itself(me):
    me.import_memories([Memory(ROUNDING, project=SHOP, kind="constraint", source=Source("claude"))])
    me.remember("Never force-push.", kind="constraint", source=Source("claude"))
    assert ROUNDING in me.block(native="codex")
    assert ROUNDING not in me.block(native="claude") and "force-push" in me.block(native="claude")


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
    block = me.block(agent="tester")
    assert own in block and "Okapis" in block and "force-push" not in block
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
