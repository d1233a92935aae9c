"""Several people and several replicas on one database."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from afterword.errors import ConflictError, NotFoundError, RefusedError, UnavailableError
from afterword.memory.model import Draft, RecallRequest, Selection
from tests import postgres as fixtures
from tests.server import running
from tests.server.running import SHOP, in_thread
from tests.store import stores
from tests.store.stores import opened

team, database = running.team, stores.database
postgres, postgres_url = fixtures.postgres, fixtures.postgres_url
NOTE = Draft("Invoices are rounded half-even", SHOP)
ASK = RecallRequest("how are invoices rounded?", SHOP)


def test_a_note_reaches_the_team_once_a_reviewer_approves(team):
    ana, ben, eva = (
        team.gateway("ana", "member"),
        team.gateway("ben", "member"),
        team.gateway("eva", "reviewer"),
    )
    id = ana.save(NOTE).id
    assert team.gateway("ana", "member").recall(ASK).results, "a new token keeps the person's memories"
    assert not ben.recall(ASK).results
    with pytest.raises(RefusedError, match="Only a reviewer") as caught:
        ana.act(id, "approve")
    assert caught.value.kind == "refused (403)"
    eva.act(id, "approve")
    assert ben.recall(ASK).results
    assert [(entry.actor, entry.action) for entry in ben.history(id)] == [
        ("ana", "saved"),
        ("eva", "approved"),
    ]


def test_what_a_token_may_not_see_answers_like_what_is_not_there(team):
    ana = team.gateway("ana", "admin")
    hidden = [ana.save(NOTE).id, ana.save(NOTE._replace(scope="global")).id]
    ana.act(hidden[0], "approve")
    outsider = team.http(team.token("ben", "admin", ("another",)))

    def answers(id, project):
        responses = (
            outsider.get(f"/v1/memories/{id}"),
            outsider.get(f"/v1/memories/{id}/history"),
            outsider.patch(f"/v1/memories/{id}", json={"topic": "x"}),
            outsider.post(f"/v1/memories/{id}/actions", json={"action": "forget"}),
            outsider.delete(f"/v1/memories/{id}"),
            outsider.get("/v1/memories", params={"project": project}),
            outsider.post("/v1/recall", json={"query": ASK.query, "project": project}),
            outsider.post("/v1/purge", json={"project": project}),
        )
        return [(response.status_code, response.text) for response in responses]

    absent = answers("0123456789abcdef", "no-such-project")
    assert [status for status, _ in absent] == [404] * 5 + [403] * 3
    assert [answers(id, SHOP) for id in hidden] == [absent, absent]
    assert outsider.get("/v1/projects").json() == {"projects": []}
    assert outsider.post("/v1/purge", json={}).status_code == 422


@pytest.fixture
def replicas(database):
    with opened(database) as one, opened(database) as two, in_thread(one) as first, in_thread(two) as second:
        yield first, second


def test_a_proposal_sent_to_two_replicas_at_once_is_stored_once(replicas):
    gateways = [replica.gateway("ana", "member") for replica in replicas]

    def send(number):
        fact, key = number // 4, number // 2  # each key goes to both replicas, and each fact has two keys
        draft = Draft(f"Moved shard {fact} to the new cluster.", SHOP, "outcome")
        return gateways[number % 2].propose(draft, f"key-{key}")

    with ThreadPoolExecutor(8) as pool:
        saved = list(pool.map(send, range(40)))
    stored = gateways[0].page(Selection(SHOP)).memories
    assert sum(one.created for one in saved) == len(stored) == 10
    assert {one.id for one in saved} == {memory.id for memory in stored}


def test_two_reviewers_cannot_overwrite_each_other(replicas):
    eva, ian = replicas[0].gateway("eva", "reviewer"), replicas[1].gateway("ian", "reviewer")
    with ThreadPoolExecutor(2) as pool:
        for number in range(5):
            id = eva.propose(
                Draft(f"Moved shard {number} to the new cluster.", SHOP, "outcome"), str(number)
            ).id
            decisions = [pool.submit(eva.act, id, "approve", 1), pool.submit(ian.act, id, "reject", 1)]
            won, lost = sorted(decisions, key=lambda decision: decision.exception() is not None)
            assert isinstance(lost.exception(), ConflictError)
            assert eva.get(id) == won.result()


def test_with_the_database_down_the_gateway_answers_503_and_then_recovers(postgres, postgres_url):
    with opened(postgres_url) as store, in_thread(store) as team, ThreadPoolExecutor(3) as pool:
        gateway, stranger = team.gateway(), team.http()
        gateway.save(NOTE)
        postgres.stop()
        try:
            health = pool.submit(stranger.get, "/healthz")
            page = pool.submit(stranger.post, "/ui/sign-in", data={"token": "awt_" + "a" * 43})
            with pytest.raises(UnavailableError) as caught:
                gateway.recall(ASK)
            assert (health.result().status_code, page.result().status_code) == (503, 503)
        finally:
            postgres.start()
        assert caught.value.kind == "unavailable (503)"
        deadline = time.monotonic() + 30
        while stranger.get("/healthz").status_code != 200:
            assert time.monotonic() < deadline
        assert gateway.recall(ASK).results
        with pytest.raises(NotFoundError):
            gateway.get("nothing")
