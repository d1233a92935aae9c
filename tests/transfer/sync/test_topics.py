"""A guessed topic follows the text on every machine, and is never a question for review."""

import pytest

from afterword.capture.candidate import topic_of
from afterword.memory.model import Changes
from tests.memory.support import BUILDKITE, JENKINS
from tests.transfer.sync.machines import settle


@pytest.fixture
def story(world):
    a, b = world.machine("a"), world.machine("b")
    id = a.me.remember(JENKINS, topic=topic_of(JENKINS)).id
    settle(a, b)
    return a, b, id


def topics(*machines):
    settle(*machines)
    assert machines[0].state() == machines[1].state()
    return {(memory.text, memory.topic) for memory in machines[0].me.everything()}


@pytest.mark.parametrize("other", ["CI runs on Drone.", "CI runs on Jenkins, at night."])
@pytest.mark.parametrize("order", [1, -1])
def test_rival_texts_each_have_their_own(story, other, order):
    a, b, id = story
    a.me.edit(id, Changes(BUILDKITE))
    b.me.edit(id, Changes(other))
    assert topics(*(a, b)[::order]) == {(text, topic_of(text)) for text in (BUILDKITE, other)}


@pytest.mark.parametrize("order", [1, -1])
def test_a_choice_outranks_a_guess(story, order):
    a, b, id = story
    a.me.edit(id, Changes(BUILDKITE))
    b.me.edit(id, Changes(topic="builds"))
    assert topics(*(a, b)[::order]) == {(BUILDKITE, "builds")}


def test_it_follows_a_file_that_was_edited_by_hand(world, story):
    a, b, id = story
    world.edit_by_hand(id, text=BUILDKITE)
    assert topics(a, b) == {(BUILDKITE, topic_of(BUILDKITE))}


def test_it_follows_a_teammates_edit(world):
    a, b = world.teammate("a"), world.teammate("b")
    id = a.me.remember(JENKINS, topic=topic_of(JENKINS)).id
    for text in (JENKINS, BUILDKITE):
        a.me.edit(id, Changes(text))
        settle(a, b)
        [waiting] = b.me.queue()
        assert b.me.act(waiting, "approve").topic == topic_of(text)
