"""While writers wait for a lock that another replica holds, everything else goes on."""

import contextlib
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from afterword.errors import UnavailableError
from afterword.memory import admission
from afterword.memory.model import Draft, RecallRequest
from afterword.server import throttle
from afterword.server.web.visit import form_token
from afterword.store import queues, tokens
from tests import postgres as fixtures
from tests.server import running
from tests.server.running import SHOP, in_thread
from tests.store import stores
from tests.store.stores import opened

team, database, postgres_url = running.team, stores.database, fixtures.postgres_url
NOTE = Draft("Invoices are rounded half-even", SHOP)


@pytest.fixture
def waiting(monkeypatch):
    """Half of the saves come from the page. They must wait throughout the block, and succeed after it."""
    arrived, save = threading.Semaphore(0), admission.save
    monkeypatch.setattr(admission, "save", lambda *args: arrived.release() or save(*args))
    monkeypatch.setattr(queues, "LOCK_SECONDS", 120)

    @contextlib.contextmanager
    def waiting(team, lock, projects):
        token = team.token()
        client = team.http(token)
        client.cookies.set("afterword", token)

        def send(number, project):
            text = f"Shard {number} is in use."
            if number % 2:
                return client.post("/v1/save-memory", json={"summary": text, "project": project})
            form = {"csrf": form_token(token), "text": text, "kind": "fact", "project": project}
            return client.post("/ui/new", data=form)

        while arrived.acquire(blocking=False):
            pass
        with ThreadPoolExecutor(len(projects)) as pool:
            with lock:
                saves = [pool.submit(send, *one) for one in enumerate(projects)]
                assert all(arrived.acquire(timeout=10) for _ in saves)
                yield
                assert not any(save.done() for save in saves)
            assert {save.result().status_code for save in saves} == {200, 303}

    return waiting


def assert_reads_work(team, token):
    client = team.http(token)
    asked = {"query": "how are invoices rounded?", "project": SHOP}
    assert client.post("/v1/recall", json=asked).json()["results"]
    assert client.post("/v1/context", json=asked).status_code == 200
    assert client.post("/ui/sign-in", data={"token": token}).status_code == 303
    assert {client.get(path).status_code for path in ("/v1/memories", "/healthz", "/ui/")} == {200}


def test_reads_pass_writers_that_wait_for_the_whole_database(database, waiting):
    with opened(database) as store, opened(database) as other, in_thread(store) as team:
        token, gateway = team.token(), team.gateway()
        gateway.save(NOTE)
        due = gateway.propose(Draft("Moved the cluster.", SHOP, "outcome"), "key").id
        store.rows("UPDATE memories SET expires_at = 1 WHERE id = ?", (due,))  # so that reads try upkeep
        with waiting(team, other.writing(), [f"project-{number % 20}" for number in range(60)]):
            assert_reads_work(team, token)


@pytest.mark.parametrize("stuck", [[SHOP], [SHOP, *"abcdefghijk"]], ids=["one", "more than the pool"])
def test_other_projects_are_written_while_some_are_stuck(postgres_url, waiting, stuck):
    with opened(postgres_url) as store, opened(postgres_url) as other, in_thread(store) as team:
        gateway = team.gateway()
        gateway.save(NOTE)
        with waiting(team, other.writing(*stuck), (stuck * 60)[:60]):
            assert_reads_work(team, team.token())
            assert gateway.save(NOTE._replace(project="billing")).created
            assert gateway.recall(RecallRequest("how are invoices rounded?", "billing")).results
            assert tokens.revoke(store, team.token("ben"))


@pytest.mark.parametrize("limit", [(queues, "MAX_QUEUE"), (throttle, "MAX_WRITERS")], ids=["place", "all"])
def test_one_writer_too_many_is_refused_at_once(team, waiting, monkeypatch, limit):
    gateway = team.gateway()
    gateway.save(NOTE)
    monkeypatch.setattr(*limit, 2)
    with (
        opened(team.store.path) as other,
        waiting(team, other.writing(), [SHOP] * 2),
        pytest.raises(UnavailableError, match="Try again shortly"),
    ):
        gateway.save(NOTE)
    assert not gateway.save(NOTE).created
