"""What the client sends, and what it makes of an answer."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
import respx

from afterword import __version__
from afterword.errors import AfterwordError, BadReplyError, InvalidError, NotFoundError, UnavailableError
from afterword.memory.model import (
    MAX_QUERY,
    Changes,
    Context,
    ContextRequest,
    Decision,
    Draft,
    Memory,
    Recall,
    Recalled,
    RecallRequest,
    Saved,
    Seen,
    Source,
)
from afterword.server import contract
from tests.gateway.mock import always, client, minimal, serving

ASK = RecallRequest("how do we indent?", "example.test/shop", session="abc")
PASSWORD = "Zq8" + "vLm2Xw9Tk4"
LEAK = f"the database is postgresql://app:{PASSWORD}@db.example.test/shop"


def test_the_four_routes_work_with_a_gateway_that_gives_only_the_required_fields():
    draft = Draft(
        "Fixed the export.", "example.test/shop", "outcome", "episode", source=Source("codex", "laptop")
    )
    with serving() as server, client(server.url) as gateway:
        assert gateway.context(ContextRequest("example.test/shop", "laptop", "abc")) == Context("Use tabs.")
        assert gateway.recall(ASK) == Recall("s1", (Recalled("Use tabs.", "style", "team"),))
        assert gateway.propose(draft, "amp:v1:00") == Saved("m1", "pending")
        assert gateway.save(draft) == Saved("m2", "active")
    context, recall, proposal, saved = (seen.json for seen in server.seen)
    assert context.items() >= {"project": "example.test/shop", "host_id": "laptop", "session": "abc"}.items()
    assert recall.items() >= {"query": "how do we indent?", "format": "compact-v2", "session": "abc"}.items()
    assert (
        proposal.items()
        >= {"idempotency_key": "amp:v1:00", "summary": draft.text, "origin": "outcome"}.items()
    )
    assert proposal["provenance"]["host"] == "laptop"
    models = map(contract.request_of, ("context", "recall", "propose", "save"))
    for model, body in zip(models, (context, recall, proposal, saved), strict=True):
        assert model.model_validate(body).model_dump() == body


@pytest.mark.parametrize(
    "call",
    [
        lambda gateway: gateway.get("abc"),
        lambda gateway: gateway.versions("abc"),
        lambda gateway: gateway.decide(Decision("pin", (Seen("abc"),))),
        lambda gateway: gateway.undo(),
        lambda gateway: gateway.preview(ContextRequest("example.test/shop")),
    ],
)
def test_a_missing_route_is_asked_once_and_says_to_upgrade(call):
    with serving() as server, client(server.url) as gateway, pytest.raises(BadReplyError) as caught:
        call(gateway)
    assert caught.value.kind == "no such route (404)"
    assert "Upgrade the gateway" in str(caught.value)
    assert len(server.seen) == 1


@respx.mock
@pytest.mark.parametrize("url", ["https://memory.example.test/team", "https://memory.example.test/team/"])
def test_the_url_may_have_a_path(url, monkeypatch):
    monkeypatch.setenv("AMP_MEMORY_AUTH_HEADER", "Custom value")
    route = respx.post("https://memory.example.test/team/v1/recall").respond(
        json={"search_id": 7, "results": []}
    )
    with client(url) as gateway:
        assert gateway.recall(ASK) == Recall("7", ())
    headers = route.calls.last.request.headers
    assert (headers["authorization"], headers["user-agent"]) == ("Custom value", f"afterword/{__version__}")


@respx.mock
@pytest.mark.parametrize(
    ("error", "kind"),
    [
        (httpx.ConnectError, "unreachable"),
        (httpx.ReadError, "broke off"),
        (httpx.ProxyError, "unreachable"),
        (httpx.ReadTimeout, "timeout"),
        (httpx.RemoteProtocolError, "bad reply"),
    ],
)
def test_errors_of_httpx_become_ours_without_their_words(error, kind):
    respx.post("http://127.0.0.1:1/v1/recall").mock(side_effect=error("quoted content"))
    with client("http://127.0.0.1:1") as gateway, pytest.raises(AfterwordError) as caught:
        gateway.recall(ASK)
    assert caught.value.kind == kind
    assert "quoted" not in str(caught.value)


@pytest.mark.parametrize(
    ("status", "kind"),
    [
        (400, "not understood (400)"),
        (401, "unauthorised (401)"),
        (403, "refused (403)"),
        (413, "too large (413)"),
        (429, "rate limited (429)"),
        (500, "unavailable (500)"),
        (503, "unavailable (503)"),
    ],
)
def test_a_status_gives_a_kind_and_nothing_of_a_foreign_body(status, kind):
    with (
        serving(always(status, {"detail": "okapi"})) as server,
        client(server.url, seconds=5) as gateway,
        pytest.raises(AfterwordError) as caught,
    ):
        gateway.recall(ASK)
    assert caught.value.kind == kind
    assert "okapi" not in str(caught.value)
    assert len(server.seen) == 1


def test_our_gateways_own_words_are_passed_on_as_one_safe_line():
    reply = {"error": "not_found", "detail": f"No such\nmemory \x1b[31m{LEAK}"}
    with serving(always(404, reply)) as server, client(server.url) as gateway:
        with pytest.raises(NotFoundError, match=r"^No such memory the database") as caught:
            gateway.get("abc")
        assert PASSWORD not in str(caught.value)


@pytest.mark.parametrize(
    "body",
    [b"", b"<html>Sign in</html>", b"null", b"[]", b"{}", b"[" * 100_000, b"\xff\xfe",
     b'{"search_id": "s", "results": 3}', b'{"search_id": "s", "results": [{"summary": 3}]}'],
    ids=range(9),
)  # fmt: skip
def test_an_answer_outside_the_contract_is_a_bad_reply(body):
    with serving(always(200, body)) as server, client(server.url) as gateway, pytest.raises(BadReplyError):
        gateway.recall(ASK)


def test_unknown_fields_and_other_uses_of_our_optional_ones_are_ignored():
    result = {"summary": "Use tabs.", "topic": None, "created_at": "yesterday", "files": [3], "score": 0.9}
    reply = {"search_id": "s", "results": [result], "took": 3}
    with serving(always(200, reply)) as server, client(server.url) as gateway:
        assert gateway.recall(ASK).results == (Recalled("Use tabs."),)


def test_no_secret_or_lone_surrogate_goes_out():
    text = LEAK + " \ud83d"
    calls = (
        lambda gateway: gateway.recall(ASK._replace(query=text)),
        lambda gateway: gateway.search("p", text, 5),
        lambda gateway: gateway.save(Draft(text, "p", topic=text, tags=(text,), source=Source(file=text))),
        lambda gateway: gateway.propose(Draft(text, "p", cues=(text,)), "key"),
        lambda gateway: gateway.edit("abc", Changes(text=text, tags=(text,))),
        lambda gateway: gateway.import_memories([Memory(text, topic=text)]),
        lambda gateway: gateway.get(text),
    )
    with serving(always(503)) as server, client(server.url) as gateway:
        for call in calls:
            with pytest.raises(UnavailableError):
                call(gateway)
    sent = [seen.path + seen.body.decode() for seen in server.seen]
    assert len(sent) == len(calls)
    assert all("shop" in request for request in sent)
    assert not any(PASSWORD in request or "ud83d" in request for request in sent)


def test_no_secret_or_lone_surrogate_comes_in():
    text = LEAK + " \ud83d"
    reply = {"safe_prompt_block": text, "search_id": "\ud83d", "results": [{"summary": text, "topic": text}]}
    with serving(always(200, reply)) as server, client(server.url) as gateway:
        answers = json.dumps([gateway.recall(ASK), gateway.context(ContextRequest("p"))])
    assert "db.example.test" in answers
    assert PASSWORD not in answers
    assert "ud83d" not in answers


def test_a_long_query_keeps_both_ends():
    with serving() as server, client(server.url) as gateway:
        gateway.recall(ASK._replace(query="first " + "filler " * 20_000 + "last"))
    query = server.seen[0].json["query"]
    assert len(query) <= MAX_QUERY
    assert (query[:5], query[-4:]) == ("first", "last")


@pytest.mark.parametrize("id", ["", ".", "..", "../audit", "a/history", "a?b#c"])
def test_an_id_cannot_reach_another_route(id):
    with serving() as server, client(server.url) as gateway, pytest.raises(AfterwordError):
        gateway.purge(id)
    folder, _, segment = server.seen[0].path.rpartition("/")
    assert folder == "/v1/memories"
    assert segment
    assert not set(segment) & set(".?#")


def test_a_command_waits_out_a_rate_limit():
    def busy_at_first(handler):
        (always(429, Retry_After=1) if len(handler.server.seen) == 1 else minimal)(handler)

    started = time.monotonic()
    with serving(busy_at_first) as server, client(server.url) as gateway:
        assert gateway.recall(ASK).search_id == "s1"
    assert time.monotonic() - started >= 1


def test_a_command_does_not_wait_for_an_hour():
    with serving(always(429, Retry_After=3600)) as server, client(server.url) as gateway:
        with pytest.raises(UnavailableError, match="too many requests"):
            gateway.recall(ASK)
        assert len(server.seen) == 1


def test_threads_share_one_client():
    def echo(handler):
        handler.answer(
            200, {"search_id": handler.path, "text": handler.path.rpartition("/")[2].partition("?")[0]}
        )

    ids = [f"id{number}" for number in range(40)]
    with serving(echo) as server, client(server.url) as gateway, ThreadPoolExecutor(4) as pool:
        assert [memory.text for memory in pool.map(gateway.get, ids)] == ids


def test_a_personal_note_is_not_sent_to_a_gateway_that_would_show_it_to_reviewers():
    note = Memory("I am looking for another job.", project="example.test/shop", private=True, personal=True)
    with serving() as server, client(server.url) as gateway:
        with pytest.raises(InvalidError, match="author alone"):
            gateway.save(Draft(note.text, note.project, personal=True))
        with pytest.raises(InvalidError, match="author alone"):
            gateway.import_memories([note])
    assert not any(b"another job" in seen.body for seen in server.seen)
