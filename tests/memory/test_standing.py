"""A stranger's text has no standing until a person approves it."""

import pytest

from afterword.memory import render
from tests.memory.support import BUILDKITE, JENKINS, ROUNDING

ASK = "what does CI run on"


def test_a_request_from_a_run_with_no_person_waits_for_review(me):
    old = me.remember(JENKINS)
    saved = me.offer(BUILDKITE, "explicit", external=True, replaces=old.id, pinned=True)
    assert (saved.status, me.recalls(ASK), me.queue()) == ("pending", [JENKINS], {saved.id})
    me.act(saved.id, "approve")
    assert me.recalls(ASK) == [BUILDKITE] and "external" not in me.block()


@pytest.mark.parametrize("is_repeat", [False, True])
def test_an_external_note_retires_no_rule_and_casts_no_doubt_on_it(me, is_repeat):
    rule = me.offer(JENKINS, kind="constraint")
    if is_repeat:
        me.offer(ROUNDING)
    me.offer(ROUNDING, external=True, replaces=rule.id)
    assert me.status_of(rule) == "active" and JENKINS in me.block()
    assert [(result.summary, result.conflict) for result in me.results(ASK)] == [(JENKINS, "")]


def test_an_external_note_is_labelled_and_opens_no_session(me):
    saved = me.offer(JENKINS, external=True)
    assert render.EXTERNAL in render.entry(me.results(ASK)[0], 0) and me.block() == ""
    me.act(saved.id, "approve")
    assert not me.results(ASK)[0].external and JENKINS in me.block()


def test_an_external_turn_adds_no_trigger_to_a_trusted_note(me):
    saved = me.remember(JENKINS)
    me.offer(JENKINS, external=True, commands=("git push",))
    assert me.get(saved.id).commands == ()


def test_on_a_gateway_a_colleagues_note_names_its_author(team):
    team.approved(team.alice, JENKINS)
    assert "by teammate alice" in team.bob.block() and "teammate" not in team.alice.block()
