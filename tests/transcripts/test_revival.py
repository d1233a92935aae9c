"""The distiller brings back nothing that was retired, and is shown only the notes that it may see."""

import json

import pytest

from tests.sandbox import BIN
from tests.server.running import in_thread
from tests.store.stores import opened
from tests.transcripts.recorded import session
from tests.transcripts.support import answer, note

OLD, NEW = "Staging runs on Heroku.", "Our preview environment moved to Fly."
REWORDED, OTHER = "Heroku hosts the pre-production environment.", "Start Redis before the API tests."


def active(box):
    return {row["text"] for row in box.json("list")}


@pytest.mark.parametrize("how", ["forgotten", "rejected", "replaced"])
def test_a_retired_note_is_named_and_stays_retired_in_other_words(box, client, how):
    id = box.json("remember", OLD)["id"]
    commands = {"forgotten": ["forget"], "rejected": ["review", "reject"]}
    box.cli(*commands.get(how, ["remember", NEW, "--replaces"]), id)
    session(box, "claude").turn("Mind that staging runs on Heroku, and test the API")
    client.will(answer(note(REWORDED), note("Deploys go to a dyno.", replaces="r1"), note(OTHER)))
    box.cli("distill", "--yes")
    named = json.loads(client.sent[0].partition("Retired notes:\n")[2].splitlines()[0])
    assert named["text"] == OLD and how in named
    assert active(box) - {NEW} == {OTHER}


def test_a_later_turn_may_change_back(box, client):
    box.cli("remember", NEW, "--replaces", box.json("remember", OLD)["id"])
    session(box, "claude", day="2099-01-01").turn("We went back: staging runs on Heroku")
    client.will(answer(note(REWORDED, replaces="n1")))
    box.cli("distill", "--yes")
    assert REWORDED in active(box)


def test_a_note_forgotten_while_the_model_answers_stays_forgotten(box, client):
    id = box.json("remember", OLD)["id"]
    session(box, "claude").turn(OLD)
    client.will(answer(note(REWORDED)))
    client.will(f"(cd {box.project}; {BIN}/afterword forget {id}) >/dev/null; cat 1.json")
    box.cli("distill", "--yes")
    assert active(box) == set()


def test_unrelated_forgotten_notes_and_other_projects_notes_are_not_sent(box, client):
    box.cli("forget", box.json("remember", "Ana interviews at Initech.")["id"])
    (box.root / "other").mkdir()
    box.stop("Done.\n\nAfterword note (fact): Globex pays late.\n- scope: global", cwd=box.root / "other")
    assert [row["scope"] for row in box.json("list", cwd=box.root / "other")] == ["global"]
    session(box, "claude").turn()
    box.cli("distill", "--yes")
    assert "Initech" not in client.sent[0] and "Globex" not in client.sent[0]


def test_a_reviewer_sends_no_teammates_unapproved_note(box, client):
    session(box, "claude").turn()
    with opened(str(box.root / "gateway.db")) as store, in_thread(store) as team:
        box.configure(gatewayUrl=team.url)
        for name, role in (("ben", "member"), ("ana", "reviewer")):
            box.env["AMP_MEMORY_AUTH_HEADER"] = f"Bearer {team.token(name, role)}"
            box.cli("remember", f"The API tests belong to {name}.")
        assert len(box.json("list")) == 2
        box.cli("distill", "--yes")
    assert "to ana" in client.sent[0] and "to ben" not in client.sent[0]


def test_no_note_for_the_user_alone_is_sent_even_once_retired(box, client):
    for value in ("zanzibar API tests", "timbuktu API tests"):
        box.cli("remember", value, "--name", "door", "--scope", "me")
    box.cli("forget", box.json("remember", "kathmandu API tests", "--scope", "me")["id"])
    box.cli("remember", "make ship", "--name", "deploy-cmd")
    session(box, "claude").turn()
    client.will(answer(repeated=[{"note": "n1", "turn": 1}]))
    box.cli("distill", "--yes")
    assert not any(word in client.sent[0] for word in ("zanzibar", "timbuktu", "kathmandu", "door"))
    assert "deploy-cmd" in client.sent[0]
    assert [row["name"] for row in box.json("list") if row["text"] == "make ship"] == ["deploy-cmd"]
