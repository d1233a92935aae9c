"""What an administrator and a reviewer can do, through the command line and a real gateway."""

import time

import pytest

from afterword.memory.model import Caller, ContextRequest, RecallRequest
from afterword.store import tokens
from tests.cli.support import on_terminal, other_project, refusal, texts
from tests.server.running import SHOP, in_thread
from tests.store import stores

database = stores.database
DAY = 86_400
SHORT = "I prefer short answers"


@pytest.fixture
def team(box, database):
    with stores.opened(database) as store, in_thread(store) as team:
        box.configure(gatewayUrl=team.url, deadlineSeconds=20)
        roles = {"ana": "member", "ben": "member", "eva": "reviewer", "raj": "reviewer"}
        for name, role in roles.items():
            setattr(team, name, {"AMP_MEMORY_AUTH_HEADER": f"Bearer {team.token(name, role)}"})
        yield team


def test_a_tokens_use_is_written_once_an_hour(box, team, database, monkeypatch):
    def last_uses():
        return {row["name"]: row["used_at"] for row in box.json("token", "list", "--database", database)}

    start = int(time.time())
    for later, noted in ((0, 0), (1_800, 0), (3_600, 3_600)):
        monkeypatch.setattr(time, "time", lambda later=later: start + later)
        box.cli("list", env=team.ana)
        assert last_uses() == {"ana": start + noted, "ben": 0, "eva": 0, "raj": 0}
    assert "Last used" in box.cli("token", "list", "--database", database).stdout


def test_noting_a_use_waits_for_no_writer(box, team, database):
    with stores.opened(database) as other, other.writing():
        assert box.json("list", env=team.ana) == []
    box.cli("list", env=team.ana)
    assert tokens.current(team.store)[0].used_at


@pytest.mark.parametrize(("days", "warns"), [(6, True), (8, False)])
def test_a_token_warns_in_its_last_week(box, team, database, days, warns):
    end = int(time.time()) + days * DAY
    secret = tokens.create(team.store, Caller("kim", "member"), end)
    warning = f"expires on {tokens.moment(end)}"
    http = team.http(secret)
    for reply in (
        http.get("/v1/status"),
        http.post("/v1/context", json=ContextRequest(SHOP)._asdict()),
        http.post("/v1/recall", json=RecallRequest("invoices", SHOP)._asdict()),
    ):
        assert [warning in line for line in reply.json()["warnings"]] == [True] * warns
    doctor = box.cli("doctor", env={"AMP_MEMORY_AUTH_HEADER": f"Bearer {secret}"}, check=False)
    assert (warning in " ".join(doctor.stdout.split())) == warns
    assert (f"of kim {warning}" in box.cli("token", "list", "--database", database).stderr) == warns


def test_a_reviewer_leaves_a_note_to_its_author(box, team):
    id = box.json("remember", SHORT, env=team.ana)["id"]
    assert "Only a reviewer" in refusal(box.cli("review", "keep-personal", id, env=team.ana, check=False))
    box.cli("review", "keep-personal", id, env=team.eva)
    box.cli("undo", env=team.eva)
    assert texts(box.json("review", env=team.eva)) == [SHORT]
    assert "Left to its author alone" in on_terminal(box, "review", typed="p\n", env=team.eva)

    box.cli("remember", SHORT, env=team.ana)
    box.cli("edit", id, "I prefer very short answers", env=team.ana)
    box.cli("review", "approve", id, env=team.ana)
    assert "very short" in box.start(env=team.ana).context
    assert box.json("review", env=team.ana) == []
    for other in (team.ben, team.eva):
        assert box.json("review", env=other) == box.json("list", env=other) == []
        assert "No memory has" in refusal(box.cli("show", id, env=other, check=False))
        assert "short" not in box.start(env=other, session="other").context


def test_a_personal_note_does_not_replace_the_teams(box, team):
    old = box.json("remember", "Answers are long", env=team.ana)["id"]
    box.cli("review", "approve", old, env=team.eva)
    new = box.json("remember", SHORT, "--replaces", old, env=team.ana)["id"]
    box.cli("review", "keep-personal", new, env=team.eva)
    assert texts(box.json("list", env=team.ben)) == ["Answers are long"]
    assert box.json("review", env=team.eva) == box.json("review", env=team.ana) == []


def approved(box, team, text):
    id = box.json("remember", text, env=team.ana)["id"]
    box.cli("review", "approve", id, env=team.eva)
    return id


def test_a_member_cannot_take_a_pinned_rule_from_the_team(box, team):
    rule = approved(box, team, "Never push to main")
    pinned = box.json("pin", rule, env=team.eva)
    assert "only a reviewer" in refusal(box.cli("unpin", rule, env=team.ana, check=False))
    linking = box.cli("project", "link", pinned["project"], cwd=other_project(box), env=team.ana, check=False)
    assert "The team would lose" in refusal(linking)
    assert box.json("list", env=team.ben) == [pinned]


@pytest.mark.parametrize(("verdict", "reason"), [("approve", "was approved"), ("reject", "is rejected")])
def test_a_decided_proposal_cannot_be_edited(box, team, verdict, reason):
    note = approved(box, team, "The API listens on 8080")
    proposal = box.json("edit", note, "The API listens on 8081", env=team.ana)["id"]
    box.cli("review", verdict, proposal, env=team.eva)
    said = refusal(box.cli("edit", proposal, "The API listens on 8082", env=team.ana, check=False))
    assert reason in said and f"Edit {note[:8]} instead" in said


def test_an_edit_that_a_correction_has_overtaken_is_refused_until_it_is_revised(box, team):
    note = approved(box, team, "The API listnes on 8080")
    proposal = box.json("edit", note, "The API listens on 8080", env=team.ana)["id"]
    box.cli("review", env=team.eva)
    box.cli("edit", note, "The API listnes on 9090", env=team.raj)
    assert "has changed since" in refusal(box.cli("review", "approve", proposal, env=team.eva, check=False))
    assert texts(box.json("list", env=team.ben)) == ["The API listnes on 9090"]
    box.cli("edit", proposal, "The API listens on 9090", env=team.eva)
    box.cli("review", "approve", proposal, env=team.eva)
    assert texts(box.json("list", env=team.ben)) == ["The API listens on 9090"]


def test_a_pin_passes_to_the_note_that_is_kept(box, team):
    old = approved(box, team, "The API listens on 8080")
    box.cli("pin", old, env=team.eva)
    new = box.json("remember", "The API listens on 9090", "--replaces", old, env=team.ben)["id"]
    box.cli("review", "approve", new, env=team.eva)
    assert [(note["id"], note["pinned"]) for note in box.json("list", env=team.ana)] == [(new, True)]
    box.cli("undo", env=team.eva)
    assert not box.json("show", new, env=team.ben)["pinned"]


def test_an_edit_of_what_a_prompt_saved_leaves_nothing_of_the_old_topic(box, team):
    box.git("init", "--quiet")
    box.git("remote", "add", "origin", "https://git.example.test/team/shop.git")
    box.prompt("Remember that staging runs on Heroku", env=team.ana)
    [note] = box.json("review", env=team.eva)
    box.cli("review", "approve", note["id"], env=team.eva)
    proposal = box.json("edit", note["id"], "Staging runs on Fly", env=team.ana)
    assert "Heroku" in note["topic"] and "Heroku" not in proposal["topic"]
    box.cli("review", "approve", proposal["id"], env=team.eva)
    given = box.start(env=team.ben, session="two").context
    assert "Fly" in given and "Heroku" not in given
