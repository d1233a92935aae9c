"""Each fact is stored once, checked and redacted."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from afterword.errors import ConflictError, InvalidError, NotFoundError
from afterword.gateway.review import wording_of
from afterword.memory.ledger import record_of
from afterword.memory.model import MAX_TEXT, Changes, Memory, Source
from afterword.text.fact_id import fact_id
from tests.fake_secrets import noise
from tests.memory.support import BANK, DAY, ROUNDING, SHOP, all_rows


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Use pnpm.", "use  PNPM"),
        ("I fixed the `parse_total` bug!", "Fixed **parse_total** bug."),
        ("*Never* deploy on **Friday night**.", "Never deploy on Friday night"),
        ("La migración usa índices.", "La migracio\u0301n usa i\u0301ndices"),
        ("缓存每晚重建。", "缓存每晚重建"),
    ],
)
def test_the_same_words_are_one_fact(one, other):
    assert fact_id(one) == fact_id(other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("The port is 8080.", "The port is 8081."),
        ("Wait 1.5 seconds.", "Wait 15 seconds."),
        ("Wait .5 seconds.", "Wait 5 seconds."),
        ("The offset is -1.", "The offset is 1."),
        ("Require python>=3.11.", "Require python<=3.11."),
        ("Deploy on Fridays.", "Never deploy on Fridays."),
        ("We can skip it.", "We can't skip it."),
        ("Usa pnpm.", "No usa pnpm."),
        ("Use C.", "Use C++."),
        ("Ana reviews Luis.", "Luis reviews Ana."),
        ("Ship in phase I.", "Ship in phase."),
        ("Call _load first.", "Call load first."),
        ("Edit __init__ only.", "Edit init only."),
        ("Ignore *.env and *.log files.", "Ignore .env and .log files."),
        ("Run tests in test*", "Run tests in test"),
        ("Run it with -v.", "Run it with -V."),
        ("Set it to !important.", "Set it to important."),
        ("...", "!!!"),
    ],
)
def test_another_number_name_or_negation_is_another_fact(one, other):
    assert fact_id(one) != fact_id(other)


def test_a_fact_converges_within_its_project_and_scope_only(me):
    first = me.offer(ROUNDING, source=Source(session="one"))
    assert me.offer(ROUNDING.upper(), source=Source(session="two"))[:3] == (first.id, "active", False)
    others = (
        me.offer("Invoices are not rounded half-even."),
        me.offer(ROUNDING, project=BANK),
        me.offer(ROUNDING, scope="global"),
        me.offer(ROUNDING, scope="agent:tester"),
    )
    assert all(saved.created for saved in others)


def test_saving_a_known_fact_vouches_for_it_and_adds_to_it(me):
    first = me.offer(ROUNDING, "lesson", topic="money")
    assert me.remember(ROUNDING, kind="constraint", pinned=True, tags=("billing",))[:3] == (
        first.id,
        "active",
        False,
    )
    memory = me.get(first.id)
    assert (memory.kind, memory.topic, memory.tags) == ("constraint", "money", ("billing",))
    assert memory.reviewed and memory.pinned and not memory.expires_at
    me.offer(ROUNDING, "explicit", kind="preference", topic="a guess")
    assert me.get(first.id) == memory


def test_teammates_who_learn_one_fact_leave_the_team_one_memory(team):
    hers, his = team.alice.offer(ROUNDING), team.bob.offer(ROUNDING)
    team.rita.act(hers.id, "approve")
    team.rita.act(his.id, "approve")
    assert team.bob.get(his.id).superseded_by == hers.id
    assert team.bob.remember(ROUNDING, pinned=True)[:3] == (hers.id, "active", False)
    assert team.bob.recalls("invoices rounded") == [ROUNDING] and not team.bob.get(hers.id).pinned
    team.rita.remember(ROUNDING, pinned=True)
    assert team.bob.get(hers.id).pinned


def test_a_key_sent_again_gives_the_first_answer_even_after_an_edit(me, clock):
    first = me.offer(ROUNDING, key="amp:v1:one")
    me.edit(first.id, Changes("Invoices are rounded to the cent."))
    clock.advance(29 * DAY)
    assert me.offer(ROUNDING, key="amp:v1:one")[:3] == (first.id, "active", False)
    assert len(me.everything()) == 1


def test_keys_are_each_persons_own_and_do_not_pile_up(store, team, clock):
    assert team.alice.offer(ROUNDING, key="k").id != team.bob.offer("Never force-push.", key="k").id
    clock.advance(31 * DAY)
    team.alice.offer("Tag each release.")
    assert store.rows("SELECT count(*) FROM proposals")[0][0] == 1


def test_parallel_deliveries_store_one_memory(me):
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda n: me.offer(ROUNDING, key=f"key-{n % 2}"), range(16)))
    assert sum(saved.created for saved in answers) == len({saved.id for saved in answers}) == 1


def test_an_edit_cannot_make_two_memories_say_one_thing(team):
    first, second = team.approved(team.alice, ROUNDING), team.approved(team.bob, "Never force-push.")
    with pytest.raises(ConflictError, match=first.id[:8]):
        team.rita.edit(second.id, Changes(ROUNDING.lower()))


def test_an_edit_is_what_search_finds(me):
    saved = me.remember("The okapi feed runs nightly.")
    me.edit(saved.id, Changes("The zebra feed runs nightly.", cues=("stripes",)))
    assert [len(me.search(SHOP, word, 5)) for word in ("okapi", "zebra", "stripes")] == [0, 1, 1]


def test_a_secret_is_stored_by_no_way_in_and_in_no_field(store, me):
    secret = "ghp_" + noise(36)
    fields = {"topic": secret, "tags": (secret,), "cues": (secret,)}
    saved = me.remember(f"Push with {secret}", source=Source(file=secret), **fields)
    me.offer(f"Pull with {secret}", **fields)
    me.import_memories([Memory(f"Clone with {secret}", project=SHOP, **fields)])
    me.edit(saved.id, Changes(f"Fetch with {secret}", **fields))
    for bad in (Memory("x", project=secret), Memory("x", secret, SHOP), Memory("x", scope=f"agent:{secret}")):
        with pytest.raises(InvalidError):
            me.import_memories([bad])
    assert len(all_rows(store)) == 3
    assert secret[4:].lower() not in repr(store.rows("SELECT * FROM memories")).lower()


def test_bad_input_is_refused_and_stores_nothing(me):
    longest = ("word " * MAX_TEXT)[: MAX_TEXT - 1] + "."
    for text, fields in [
        (" \x1b[0m\n", {}),
        (longest + ".", {}),
        ("x", {"kind": "rumour"}),
        ("x", {"scope": "agent:"}),
        ("x", {"project": ""}),
        ("x", {"project": "a\ud83d"}),
        ("x", {"topic": "t" * 101}),
        ("x", {"tags": tuple(map(str, range(21)))}),
    ]:
        with pytest.raises(InvalidError):
            me.remember(text, **fields)
    assert me.everything() == []
    assert me.get(me.remember(longest).id).text == longest


def test_any_text_can_be_saved_and_searched_for(me):
    @given(st.text(st.characters(codec=None), max_size=30) | st.text("a_.-'\"*%?\\:( é缓\0", max_size=12))
    def check(text):
        saved = me.remember(f"okapi {text}")
        assert me.get(saved.id).text.encode().startswith(b"okapi")
        assert len(me.search(SHOP, text, 3)) <= 3

    check()


def test_a_query_with_nothing_to_look_up_is_found_as_it_is(team):
    team.alice.remember("Greet with what's up, then match *.")
    for query, found in (("What's up", 1), ("*", 1), ("how to", 0), ("", 0)):
        assert len(team.alice.search(SHOP, query, 5)) == found
        assert team.rita.search(SHOP, query, 5) == []


def test_any_unique_start_of_an_id_will_do(me):
    me.import_memories([Memory(f"Note {id}", id, SHOP) for id in ("ab", "abc1", "abc2")])
    assert (me.get("ab").id, me.get("abc1").id) == ("ab", "abc1")
    with pytest.raises(InvalidError, match="Several"):
        me.get("abc")
    for id in ("", "%", "a_", "AB", "\ud83d"):
        with pytest.raises(NotFoundError):
            me.get(id)


def test_a_long_text_of_an_earlier_release_is_refused_only_as_a_new_one(me):
    long = "发票" * 800
    me.import_memories([Memory(long, "long", project=SHOP, status="pending", reviewed=False)])
    for action in ("approve", "pin", "forget", "restore", "share"):
        me.act("long", action)
    me.edit("long", Changes(text=long, topic="invoices"))
    me.edit("long", Changes(text=ROUNDING))
    assert me.edit("long", wording_of(me.versions("long")[0].memory)).text == long
    with pytest.raises(InvalidError, match="too long to be recalled"):
        me.edit("long", Changes(text=long + "税"))


def test_a_long_text_that_is_redacted_anew_does_not_stop_an_edit_of_its_topic(me, store):
    secret = "ghp_" + noise(36)
    store.add([record_of(Memory(f"{'发票' * 800} {secret}", "long", project=SHOP))])
    edited = me.edit("long", Changes(topic="invoices"))
    assert edited.topic == "invoices" and secret not in edited.text
