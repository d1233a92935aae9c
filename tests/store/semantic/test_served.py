import subprocess
import sys
import time
from contextlib import closing

import pytest

from afterword.base import folders
from afterword.memory.model import Caller, Draft, Memory, RecallRequest
from afterword.memory.service import MemoryService
from afterword.server.arguments import open_database
from tests.postgres import free_port, postgres, postgres_url  # noqa: F401

served = pytest.importorskip(
    "afterword.store.semantic.served", reason="the `semantic` extra is not installed"
)

PROJECT = "example.test/shop"
NOTE = "Our dogs and puppies must be vaccinated by the veterinarian"
PARAPHRASE = "which pet canine goes to the vet?"


@pytest.fixture(params=["sqlite", "postgres"])
def store(request):
    url = request.getfixturevalue("postgres_url") if request.param == "postgres" else ""
    with closing(open_database(url, folders.find())) as opened:
        if url and not opened.rows("SELECT 1 FROM pg_available_extensions WHERE name = 'vector'"):
            pytest.skip("PostgreSQL has no pgvector")
        yield opened


def service(store, model=None, name="ana"):
    return MemoryService(store, Caller(name), "auto", model and served.open_meaning(store, str(model)))


def recalled(gateway, project=PROJECT):
    return [result.summary for result in gateway.recall(RecallRequest(PARAPHRASE, project)).results]


def test_what_was_stored_before_is_embedded_at_the_start(store, model):
    service(store).import_memories([Memory(text, project=PROJECT) for text in (NOTE, "Lunch is at noon")])
    assert recalled(service(store)) == []
    assert recalled(service(store, model)) == [NOTE]


def test_meaning_respects_projects_authors_and_purging(store, model):
    gateway = service(store, model)
    saved = gateway.save(Draft(NOTE, PROJECT, scope="global"))
    assert recalled(gateway) == [NOTE]
    other = service(store, model, name="ben")
    other.save(Draft("Lunch is at noon", PROJECT))
    other.save(Draft(NOTE + " today", "example.test/other"))
    assert recalled(other) == []
    gateway.purge(saved.id)
    assert recalled(gateway) == []
    assert len(served._index_for(store).stamps()) == 2


def test_another_gateways_write_is_caught_up_with(store, model):
    gateway = service(store, model)
    service(store).save(Draft(NOTE, PROJECT))
    deadline = time.monotonic() + 30
    while not recalled(gateway) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert recalled(gateway) == [NOTE]


def test_another_model_replaces_the_vectors(store, model, safetensors_model):
    service(store, model).save(Draft(NOTE, PROJECT))
    index = served._index_for(store)
    before = index.vectors(index.stamps())
    assert recalled(service(store, safetensors_model)) == [NOTE]
    assert index.vectors(index.stamps()) != before


def test_a_database_without_pgvector_is_refused_in_one_line(request, model):
    url = request.getfixturevalue("postgres_url")
    with closing(open_database(url, folders.find())) as opened:
        if opened.rows("SELECT 1 FROM pg_available_extensions WHERE name = 'vector'"):
            # It is installed, so stand in the way of creating it.
            opened.rows("CREATE TYPE vector AS (taken INTEGER)")
    options = ["--port", str(free_port()), "--database", url, "--semantic-model", model]
    command = [sys.executable, "-m", "afterword", "serve", *options]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (result.returncode, result.stdout) == (1, "")
    (line,) = result.stderr.splitlines()
    assert "needs pgvector" in line


def test_safetensors_and_onnx_give_the_same_vectors(model, safetensors_model):
    (onnx,), (plain,) = (served.Encoder(folder).embed([PARAPHRASE]) for folder in (model, safetensors_model))
    assert onnx @ plain > 0.98


def test_an_english_model_leaves_chinese_to_keywords(store, model):
    notes = ("订单服务的缓存在每晚重建", "缓存的键要带版本号", "周五不发版")
    service(store).import_memories([Memory(text, project=PROJECT) for text in notes])
    plain, gateway = service(store), service(store, model)
    assert gateway.search(PROJECT, "缓存什么时候重建", 5) == plain.search(PROJECT, "缓存什么时候重建", 5)
