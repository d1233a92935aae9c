"""Tokens, limits, and what the gateway tells about itself."""

import asyncio
import logging
import socket
import time
from urllib.parse import urlsplit

import pytest
from starlette.exceptions import HTTPException

from afterword.errors import RefusedError
from afterword.memory.model import MAX_QUERY, MAX_TEXT, Caller
from afterword.memory.service import MemoryService
from afterword.server import throttle
from afterword.store import tokens
from tests.server import running
from tests.server.running import SHOP, in_thread

team = running.team
JSON = {"Content-Type": "application/json"}
NOTE = {"summary": "The okapi service is deployed on Tuesdays", "project": SHOP}


def operations(team):
    paths = team.http().get("/openapi.json").json()["paths"]
    return [(method, path, about) for path, methods in paths.items() for method, about in methods.items()]


def first_line_of_answer(team, *headers, body=b""):
    """Send the start of a request and no more."""
    place = urlsplit(team.url)
    with socket.create_connection((place.hostname, place.port), timeout=30) as connection:
        connection.sendall(
            "\r\n".join(["POST /v1/recall HTTP/1.1", "Host: x", *headers, "", ""]).encode() + body
        )
        return connection.makefile().readline()


def test_every_route_but_health_and_metrics_needs_a_token(team):
    stranger = team.http()
    found = operations(team)
    assert {path for _, path, about in found if not about.get("security")} == {"/healthz", "/metrics"}
    for method, path, _ in [*(one for one in found if one[2].get("security")), ("get", "/v1/nothing", None)]:
        response = stranger.request(method, path, content=b"{not json")
        assert (response.status_code, response.headers["www-authenticate"]) == (401, "Bearer"), path


def test_a_missing_token_is_refused_before_the_body_is_sent(team):
    assert " 401 " in first_line_of_answer(team, "Content-Length: 900000000")


def test_only_a_current_token_of_this_gateway_is_accepted(team):
    token, stranger = team.token(), team.http()

    def status(header):
        return stranger.get("/v1/status", headers={"Authorization": header.encode()}).status_code

    assert [status(f"Bearer {token}"), status(f"bearer  {token}")] == [200, 200]
    wrong = [token, f"Basic {token}", "Bearer", f"Bearer {token[:-1]}", "Bearer awt_" + "a" * 43, "Bearer ñ"]
    assert {status(header) for header in wrong} == {401}
    tokens.revoke(team.store, "ana")
    assert status(f"Bearer {token}") == 401


def test_our_client_names_a_401(team):
    gateway = team.gateway()
    tokens.revoke(team.store, "ana")
    with pytest.raises(RefusedError) as caught:
        gateway.status()
    assert caught.value.kind == "unauthorised (401)"


def test_an_expired_token_is_told_so(team):
    gateway, later = (
        team.gateway(),
        tokens.create(team.store, Caller("ben", "member"), int(time.time()) + 600),
    )
    assert team.http(later).get("/v1/status").status_code == 200
    browser = team.http()
    browser.post("/ui/sign-in", data={"token": later})
    team.store.rows("UPDATE tokens SET expires_at = 86400")
    for response in (
        team.http(later).get("/v1/status"),
        browser.get("/ui/"),
        team.http().post("/ui/sign-in", data={"token": later}),
    ):
        assert response.status_code == 401 and "expired on 1970-01-02 00:00 UTC" in response.text
    with pytest.raises(RefusedError, match="has expired"):
        gateway.status()
    assert tokens.revoke(team.store, later)[0].has_expired


def test_no_other_origin_is_allowed(team):
    asked = {"Origin": "https://elsewhere.example.test", "Access-Control-Request-Method": "POST"}
    for client in (team.http(), team.http(team.token())):
        for response in (
            client.options("/v1/recall", headers=asked),
            client.get("/v1/status", headers=asked),
        ):
            assert not [name for name in response.headers if name.startswith("access-control")]


def test_the_fields_that_every_gateway_has_are_enough(team):
    client = team.http(team.token())
    saved = client.post("/v1/save-memory", json={**NOTE, "pinned": True, "unknown": 1}).json()
    assert saved["status"] == "active"
    assert "okapi" in client.post("/v1/context", json={"project": SHOP}).json()["safe_prompt_block"]
    asked = {"query": "when is the okapi service deployed?", "format": "compact-v2", "project": SHOP}
    recall = client.post("/v1/recall", json=asked).json()
    assert recall["search_id"]
    assert [result["summary"] for result in recall["results"]] == [NOTE["summary"]]
    proposal = {"idempotency_key": "k", "summary": "Fixed the export.", "origin": "outcome", "project": SHOP}
    first, second = (client.post("/v1/review/propose", json=proposal).json() for _ in range(2))
    assert (first["id"], first["status"]) == (second["id"], "pending")


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        (b"{", 400, "not valid JSON"),
        (b"", 422, "JSON object"),
        (b"[]", 422, "JSON object"),
        (b'{"query": "\xff"}', 400, "JSON"),
        ('{"query": "a"}'.encode("utf-16"), 400, "UTF-8"),
        (b'{"query": "a", "budget": ' + b"9" * 5_000 + b"}", 400, "JSON"),
        (b'{"query": "a", "budget": NaN}', 422, "budget"),
        (b'{"query": "okapi", "x": ' + b"[" * 20 + b"]" * 20 + b"}", 400, "nested"),
        (b"[" * 900_000, 400, "nested"),
        (b"[" + b"0," * 300_000 + b"0]", 413, "values"),
        (b'{"query": "' + b"okapi " * 200_000 + b'"}', 413, "1,000,000 bytes"),
        (b'{"query": "okapi' + b"a" * MAX_QUERY + b'"}', 422, "16000 characters"),
        (b'{"query": "okapi \\ud83d"}', 422, "query"),
        (b'{"query": "a", "project": "okapi\\u0000"}', 422, "Control characters"),
        (b'{"query": "a", "format": "okapi"}', 422, "compact-v2"),
    ],
    ids=range(15),
)
def test_a_bad_body_is_refused_in_words_that_do_not_repeat_it(team, body, status, words):
    response = team.http(team.token()).post("/v1/recall", content=body, headers=JSON)
    assert response.status_code == status
    assert words in response.json()["detail"]
    assert "okapi" not in response.text


def test_brackets_and_commas_in_text_are_not_structure(team):
    query = '[{\\",' * 3_000
    assert (
        team.http(team.token()).post("/v1/recall", json={"query": query, "project": SHOP}).status_code == 200
    )


def test_a_note_is_accepted_at_the_limit_and_refused_past_it(team):
    client = team.http(team.token())
    text = ("word " * MAX_TEXT)[: MAX_TEXT - 1] + "s"
    assert client.post("/v1/save-memory", json={**NOTE, "summary": text}).status_code == 200
    assert client.post("/v1/save-memory", json={**NOTE, "summary": text + "s"}).status_code == 422


def test_a_large_body_is_refused_before_it_is_sent_or_as_it_arrives(team):
    token = team.token()
    assert " 413 " in first_line_of_answer(
        team, f"Authorization: Bearer {token}", "Content-Length: 900000000"
    )
    for path in ("/v1/recall", "/ui/sign-in"):
        assert team.http(token).post(path, content=(b" " * 100_000 for _ in range(11))).status_code == 413


def test_a_body_that_never_ends_is_refused(team, monkeypatch):
    monkeypatch.setattr(throttle, "BODY_SECONDS", 0.1)
    headers = (f"Authorization: Bearer {team.token()}", "Content-Length: 9")
    assert " 408 " in first_line_of_answer(team, *headers, body=b"{")


def test_a_rate_limit_refills_evenly_up_to_one_minutes_worth():
    now = 0.0
    rate = throttle.RateLimit(6, lambda: now)

    def allowed():
        count = 0
        with pytest.raises(HTTPException) as caught:
            while count < 100:
                rate.spend("ana")
                count += 1
        return count, caught.value.headers["Retry-After"]

    assert allowed() == (6, "10")
    now = 25.0
    assert allowed() == (2, "5")
    now = 9_000.0
    assert allowed() == (6, "10")


def test_one_tokens_rate_does_not_limit_anothers(team):
    with in_thread(team.store, rate=throttle.RateLimit(2, lambda: 0.0)) as limited:
        ana, ben = limited.http(limited.token("ana")), limited.http(limited.token("ben"))
        responses = [client.get("/v1/status") for client in (ana, ana, ana, ben)]
    assert [response.status_code for response in responses] == [200, 200, 429, 200]
    assert responses[2].headers["retry-after"] == "30"


def test_an_address_is_limited_in_its_failures_and_in_nothing_else(team, monkeypatch):
    monkeypatch.setattr(throttle, "REFUSALS_PER_MINUTE", 3)
    with in_thread(team.store, strangers=throttle.Strangers(lambda: 0.0)) as limited:
        stranger, wrong, token = limited.http(), limited.http("awt_wrong"), limited.token()

        def failures():
            sign_in = stranger.post("/ui/sign-in", data={"token": "wrong"})
            return [stranger.get("/v1/status"), wrong.get("/v1/status"), sign_in]

        assert [response.status_code for response in failures()] == [401] * 3
        assert [(one.status_code, one.headers["retry-after"]) for one in failures()] == [(429, "20")] * 3
        assert limited.http(token).get("/v1/status").status_code == 200
        assert stranger.get("/healthz").status_code == 200
        assert 'name="token"' in stranger.get("/ui/").text
        assert stranger.post("/ui/sign-in", data={"token": token}, follow_redirects=True).status_code == 200


def test_addresses_behind_a_proxy_on_loopback_are_counted_apart(team, monkeypatch):
    monkeypatch.setattr(throttle, "OPEN_REQUESTS_PER_MINUTE", 1)
    senders = {
        "192.0.2.1": 200, "192.0.2.2": 200, "::ffff:192.0.2.1": 429,
        "2001:db8::1": 200, "2001:db8::2": 429, "2001:db8:0:1::1": 200,
    }  # fmt: skip
    with in_thread(team.store, strangers=throttle.Strangers(lambda: 0.0)) as limited:
        proxy = limited.http()
        for path in ("/metrics", "/healthz"):
            found = {one: proxy.get(path, headers={"X-Forwarded-For": one}).status_code for one in senders}
            assert found == senders


def test_a_rate_limit_forgets_whoever_it_has_not_seen_for_longest(monkeypatch):
    monkeypatch.setattr(throttle, "MAX_COUNTED", 2)
    rate = throttle.RateLimit(1, lambda: 0.0)
    rate.spend("busy")
    for other in "abca":
        rate.spend(other)
        with pytest.raises(HTTPException):
            rate.spend("busy")


def test_recalls_take_turns_in_order_but_never_wait_for_good():
    async def story(patience):
        turns, events = throttle.Turns(1, patience), []

        async def recall(name):
            async with turns.turn():
                events.append(name)
                await asyncio.sleep(0.05)
                events.append(name.upper())

        await asyncio.gather(*map(recall, "abc"))
        return "".join(events)

    assert asyncio.run(story(60)) == "aAbBcC"
    assert asyncio.run(story(0))[:3] == "abc"


def test_logs_and_metrics_hold_no_content(team, caplog, monkeypatch):
    def fail(self, *_):
        raise ValueError(NOTE["summary"])

    caplog.set_level(logging.INFO, "afterword")
    monkeypatch.setattr(MemoryService, "audit", fail)
    token = team.token()
    client = team.http(token)
    client.post("/v1/save-memory", json=NOTE)
    client.get("/v1/memories", params={"project": "okapi"})
    client.get("/v1/memories/okapi")
    client.get("/okapi")
    client.get("/ui/okapi")
    client.request("OKAPI", "/v1/status")
    failed = client.get("/v1/audit")
    time.sleep(0.05)  # a request is logged just after it is answered
    metrics = team.http().get("/metrics").text
    assert failed.status_code == 500
    assert 'afterword_requests_total{method="GET",route="/v1/memories/{id}",status="404"} 1.0' in metrics
    assert "POST /v1/save-memory 200" in caplog.text
    assert "GET /ui 404" in caplog.text
    assert "unexpected ValueError" in caplog.text
    told = (caplog.text + metrics + failed.text).lower()
    assert "okapi" not in told
    assert token.lower() not in told


def test_the_front_door_leads_to_the_review_page_and_no_viewer_is_served(team):
    page = team.http().get("/", follow_redirects=True)
    assert (page.url.path, page.status_code) == ("/ui/", 401)
    assert "token" in page.text
    client = team.http(team.token())
    assert {client.get(path).status_code for path in ("/docs", "/redoc")} == {404}


def test_the_review_page_takes_a_token_and_knows_its_host_names(team):
    with in_thread(team.store, allowed_hosts=["memory.example.test"]) as named:
        browser = named.http()
        signed_in = browser.post("/ui/sign-in", data={"token": named.token()}, follow_redirects=True)
        assert signed_in.status_code == 200
        statuses = [
            named.http().get("/ui/", headers={"Host": name}).status_code
            for name in ("memory.example.test", "other.example.test")
        ]
    assert statuses == [401, 400]
