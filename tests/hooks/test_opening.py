"""What opens a session when not every note fits."""

import json

import pytest

SHORT = "Keep replies short."
AGENTS = {"origin": "agent", "reviewed": False}


def store(box, rows):
    box.cli("import", "-", stdin="\n".join(map(json.dumps, rows)))


def rules(count, **fields):
    text = "Rule {0}: module{0} may change only with schema{0}, fixture{0} and the page about topic{0}. "
    return [{"text": text.format(n) * 2, "kind": "constraint", **fields} for n in range(count)]


def test_a_new_rule_opens_the_next_session_among_many_that_were_needed(box):
    store(box, rules(400, needed=1, commands=["make"], **AGENTS))
    box.stop("Afterword note (constraint): Never reload the proxy by day.\n- commands: caddy reload")
    assert "Never reload the proxy" in box.start(session="two").context


@pytest.mark.parametrize("whose", [AGENTS, {}], ids=["the agent's", "the user's"])
@pytest.mark.parametrize("later", [rules(30), rules(400, needed=1, commands=["make"])], ids=["30", "400"])
def test_a_preference_that_no_call_brings_up_opens_sessions(box, whose, later):
    store(box, [{"text": SHORT, "kind": "preference", **whose}])
    store(box, [rule | whose for rule in later])
    context = box.start().context
    assert SHORT in context and "left out" in context


def test_notes_past_their_time_are_neither_given_nor_listed(box):
    store(box, rules(1_500, expires_at="2020-01-01T00:00:00Z", **AGENTS))
    box.cli("remember", SHORT)
    context = box.start().context
    assert SHORT in context and "Rule" not in context and "left out" not in context
    assert [note["text"] for note in box.json("list")] == [SHORT]


def test_a_subagent_starts_with_the_users_bans(box):
    box.prompt("Remember that you must never retry a failed login", harness="claude")
    started = box.hook("SubagentStart", harness="claude", agent_id="a", agent_type="Explore")
    assert "never retry a failed login" in started.context
