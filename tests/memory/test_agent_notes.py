"""What the service does with an agent's notes: replacing, scope, triggers and staying in use."""

import pytest

from afterword.memory.model import Citation, ContextRequest, Fired, Source, TriggeredRequest
from tests.memory.support import BANK, BUILDKITE, DAY, JENKINS, ROUNDING, SHOP


def test_a_note_replaces_an_unreviewed_one_at_once_and_undoably(me):
    old = me.offer(JENKINS)
    assert me.offer(BUILDKITE, replaces=old.id[:8]).superseded == (old.id,)
    assert me.recalls("CI runs") == [BUILDKITE]
    me.act(old.id, "restore")
    assert me.status_of(old) == "active"


def test_against_a_reviewed_note_it_makes_a_conflict_newer_first(me):
    old = me.remember(JENKINS)
    assert me.offer(BUILDKITE, replaces=old.id).conflicts == (old.id,)
    newer, older = me.block().splitlines()
    assert BUILDKITE in newer and "conflict: newer" in newer and "conflict: older" in older


def test_a_global_note_holds_in_its_own_project_until_it_is_approved(me):
    saved = me.offer(ROUNDING, scope="global", commands=("make invoices",))

    def reaches(project):
        return [
            ROUNDING in me.block(project),
            bool(me.recalls("invoices rounded", project)),
            bool(me.triggers(project)),
        ]

    assert (reaches(SHOP), reaches(BANK)) == ([True] * 3, [False] * 3)
    me.act(saved.id, "approve")
    assert reaches(SHOP) == reaches(BANK) == [True] * 3


def test_a_global_note_that_is_written_in_a_second_project_holds_there_too(me):
    for project in (SHOP, BANK):
        me.offer(ROUNDING, project=project, scope="global")
    assert [me.recalls("invoices rounded", project) for project in (SHOP, BANK, "other")] == [
        [ROUNDING],
        [ROUNDING],
        [],
    ]


def test_a_teammate_never_gets_a_global_note(store, team):
    saved = team.alice.offer(ROUNDING, scope="global", errors=("off by one cent",))
    team.alice.act(saved.id, "approve")
    fired = (Fired(saved.id, "errors", 0),)
    assert (
        not team.bob.triggers(SHOP) and not team.bob.recall_triggered(TriggeredRequest(SHOP, fired)).results
    )
    assert team.alice.recall_triggered(TriggeredRequest(SHOP, fired)).results


@pytest.mark.parametrize("use", ["recalled", "already given", "triggered", "said again", "reworded"])
def test_a_note_that_stays_in_use_does_not_expire(me, clock, use):
    text = "Invoice totals are rounded half-even by the exporter."
    saved, idle = me.offer(text, commands=("make invoices",)), me.offer(JENKINS)
    for month in range(1, 7):
        clock.advance(30 * DAY)
        session = f"month {month}"
        if use == "triggered":
            me.recall_triggered(TriggeredRequest(SHOP, (Fired(saved.id, "commands", 0),), session))
        elif use in ("said again", "reworded"):
            again = text if use == "said again" else "The exporter does half-even rounding of invoice totals."
            me.offer(again, source=Source(session=session))
        else:
            me.recalls("invoice totals rounded", session=session, exclude=(saved.id,) * (use != "recalled"))
    assert (me.status_of(idle), len(me.search(SHOP, "half-even", 5)) > 0) == ("expired", True)
    assert use == "reworded" or me.status_of(saved) == "active"
    clock.advance(91 * DAY)
    assert me.search(SHOP, "half-even", 5) == []


def test_a_rule_that_starts_sessions_is_in_use(me, clock):
    rule, fact = me.offer("Keep replies short.", kind="preference"), me.offer(JENKINS)
    for _ in range(4):
        clock.advance(30 * DAY)
        me.block()
    assert (me.status_of(rule), me.status_of(fact)) == ("active", "expired")


def test_a_session_counts_once_and_counting_is_no_edit(me):
    saved = me.offer(ROUNDING)
    before = me.get(saved.id)
    for session in "aab":
        me.recalls("invoices rounded", session=session)
    me.block()
    assert (me.get(saved.id).needed, me.get(saved.id).revision) == (2, before.revision)


def test_a_note_that_is_written_again_gains_its_new_triggers(me):
    saved = me.offer(ROUNDING, cues=("cents",), files=(Citation("a.py", ""),))
    version = me.context(ContextRequest(SHOP)).triggers_version
    assert not me.offer(ROUNDING, cues=("totals",), errors=("off by one",)).created
    memory = me.get(saved.id)
    assert (memory.cues, memory.files, memory.errors) == (
        ("cents", "totals"),
        (("a.py", ""),),
        ("off by one",),
    )
    assert me.context(ContextRequest(SHOP)).triggers_version not in ("", version)


def test_no_number_of_episodes_pushes_a_note_out(me):
    me.remember(ROUNDING)
    for number in range(90):
        me.offer(f"Fixed how invoices are rounded in batch {number}; rounded invoices now match.", "outcome")
    assert me.recalls("how are invoices rounded?")[0] == ROUNDING


@pytest.mark.parametrize(
    "prompt", ["merged", "check the reviews", "the branch looks odd, can you tidy the parser?"]
)
def test_an_outcome_is_not_recalled_by_a_passing_word(me, prompt):
    me.offer("Merged the feature branch and pushed it.", "outcome", topic="feature branch")
    me.offer("Checked the reviews and resolved every review thread.", "outcome", topic="reviews")
    assert me.recalls(prompt) == []


GROUPED = "Checkpoints are now grouped by session, and the Grafana dashboard shows their latency."


@pytest.fixture
def past_work(me):
    me.offer(GROUPED, "outcome")
    me.offer("Deleted the checkpoints that no commit refers to.", "outcome")
    me.offer("A session now expires after an hour.", "outcome")
    me.offer("Grouped the imports, and cut the exporter's latency.", "outcome")


@pytest.mark.parametrize(
    "prompt",
    [
        "how did we group checkpoints by session?",
        "I'm writing the Berlin retrospective for Stefan. How did we group the checkpoints? Keep it brief.",
        "I vaguely recall a Grafana dashboard from our Berlin hackathon, could you dig it up for Stefan",
        "what is this?\n```\nERROR Grafana dashboard refused the checkpoints\n```",
    ],
)
def test_a_prompt_about_finished_work_gets_its_outcome(me, past_work, prompt):
    assert me.recalls(prompt) == [GROUPED]


@pytest.mark.parametrize(
    "prompt",
    [
        "encrypt checkpoints grouped by session with libsodium, rotate nonces and salt passphrases",
        "Encrypt the checkpoints. Rotate the session nonce. Invite the Berlin group. Upgrade Grafana.",
        "Implement this plan:\n```\nEncrypt checkpoints grouped by session, at any latency\n```",
    ],
)
def test_a_prompt_on_other_work_gets_no_outcome_for_sharing_everyday_words(me, past_work, prompt):
    assert me.recalls(prompt) == []
    assert me.search(SHOP, prompt, 1)[0].text == GROUPED
