"""Whatever the order of edits, proposals and decisions, a correction is applied, merged or refused."""

import random
from collections import Counter

import pytest

from afterword.capture.candidate import topic_of
from afterword.errors import ConflictError, RefusedError
from afterword.memory.model import Changes
from tests.memory.support import BUILDKITE, JENKINS, Person, assert_index_is_true


class Story:
    """People correct one team's notes. Each value is new, and records the values that its writer had seen."""

    def __init__(self, team, chance):
        self.team, self.chance = team, chance
        self.number = 0
        self.seen = {}  # by value
        self.held = {}  # by a note's id and field: the value that the team must have
        self.proposed = {}  # by a waiting proposal's id: its note's id, and its values by field
        self.outcomes = Counter()
        self.ids = []  # of every note and proposal, however old
        for author in (team.alice, team.bob):
            text = self.value("text")
            note = team.approved(author, text, topic=topic_of(text))
            self.held[note.id] = {"text": text, "tags": (), "pinned": False}
            self.ids.append(note.id)

    def value(self, field):
        self.number += 1
        return f"Service s{self.number} answers." if field == "text" else (f"tag{self.number}",)

    def step(self):
        team, chance = self.team, self.chance
        steps = (self.edit, self.approve, self.reject, self.pin, self.replace)
        [step] = chance.choices(steps, (8, 4, 1, 1, 1))
        likely = self.proposed if step in (self.approve, self.reject) else self.held
        id = chance.choice([chance.choice(self.ids), *self.proposed, *likely, *likely])
        author = getattr(team, team.rita.get(id).author) if id in (*self.held, *self.proposed) else team.alice
        person = chance.choice((author, author, team.bob, team.rita, team.adam))
        if id not in {memory.id for memory in person.everything()}:
            return
        before = team.adam.everything()
        try:
            step(person, id)
        except (ConflictError, RefusedError) as error:
            self.outcomes["overtaken" if "has changed since" in str(error) else "refused"] += 1
            assert str(error).endswith(".") and team.adam.everything() == before

    def edit(self, person, id):
        field = self.chance.choice(("text", "tags"))
        value = self.value(field)
        after = person.edit(id, Changes(**{field: value}))
        assert id in self.held or id in self.proposed, "nobody gets that edit"
        note = after.edit_of or after.id
        self.seen[value] = {self.held[note][field]}
        if after.edit_of:
            self.ids.append(after.id)
            self.proposed.setdefault(after.id, (note, {}))[1][field] = value
        else:
            self.held[note][field] = value

    def approve(self, person, id):
        person.act(id, "approve")
        note, values = self.proposed.pop(id, (id, {}))
        for field, value in values.items():
            now = self.held[note][field]
            if now not in self.seen[value]:
                assert field == "tags", "a later correction was undone"
                value = (*now, *value)
            self.outcomes["applied" if value == values[field] else "merged"] += 1
            self.held[note][field] = value

    def reject(self, person, id):
        if id not in self.held:
            person.act(id, "reject")
            self.proposed.pop(id, None)

    def pin(self, person, id):
        if id in self.held:
            pinned = not self.held[id]["pinned"]
            person.act(id, "pin" if pinned else "unpin")
            assert person.caller.role != "member"
            self.held[id]["pinned"] = pinned

    def replace(self, person, id):
        if id in self.held and self.chance.random() < 0.3:
            text, author = self.value("text"), self.chance.choice((self.team.alice, self.team.bob))
            new = self.team.approved(author, text, topic=topic_of(text), replaces=id)
            self.held[new.id] = {"text": text, "tags": (), "pinned": self.held.pop(id)["pinned"]}
            self.ids.append(new.id)

    def check(self):
        notes = self.team.bob.everything(statuses=("active",))
        assert {n.id: {"text": n.text, "tags": n.tags, "pinned": n.pinned} for n in notes} == self.held
        assert all(note.topic == topic_of(note.text) for note in notes)
        assert self.team.rita.queue() == set(self.proposed)
        for id, (_, values) in self.proposed.items():
            assert {field: getattr(self.team.rita.get(id), field) for field in values} == values


@pytest.mark.parametrize("seed", range(3))
def test_no_correction_is_lost(store, team, seed):
    story = Story(team, random.Random(seed))
    for _ in range(300):
        story.step()
        story.check()
    assert set(story.outcomes) >= {"applied", "overtaken", "refused"}
    assert_index_is_true(store)


def test_a_correction_that_the_team_already_has_still_replaces(team):
    old = team.approved(team.alice, JENKINS)
    correction = team.bob.remember(BUILDKITE, replaces=old.id)
    team.approved(team.alice, BUILDKITE)
    team.rita.act(correction.id, "approve")
    assert team.alice.recalls("What does CI run on?") == [BUILDKITE]


def test_a_members_own_pin_does_not_pass_to_the_teams_note(team):
    ours, own = team.approved(team.alice, BUILDKITE), team.alice.remember(JENKINS, pinned=True)
    team.alice.supersede(own.id, ours.id)
    assert not team.bob.get(ours.id).pinned


def test_a_colleagues_unreviewed_note_is_not_forgotten_on_request(store):
    alice, bob = (Person(store, name, "member") for name in ("alice", "bob"))
    asked = bob.act(alice.offer(JENKINS).id, "ask-forget")
    assert (asked.status, asked.forget_requested) == ("active", True)


def test_a_chosen_topic_stays(team):
    note = team.approved(team.alice, JENKINS, topic=topic_of(JENKINS))
    proposal = team.alice.edit(note.id, Changes(BUILDKITE))
    team.rita.edit(note.id, Changes(topic="Jenkins"))
    assert team.rita.act(proposal.id, "approve").topic == "Jenkins"


def test_a_guess_that_an_earlier_release_left_behind_follows_the_next_edit(me):
    id = me.remember(JENKINS, topic=topic_of(JENKINS)).id
    with me._ledger.changing() as ledger:
        ledger.put_exactly(me.get(id)._replace(text=BUILDKITE, revision=2), "edited")
    assert me.edit(id, Changes("CI runs on Drone.")).topic == "CI runs on Drone"
