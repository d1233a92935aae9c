"""`afterword token` and `afterword serve`, run as an operator would."""

import contextlib
import json
import re
import signal
import socket
import stat
import sys
import time
from urllib.parse import urlsplit

import httpx
import pytest

from afterword.redaction.redact import safe
from tests import postgres as fixtures
from tests.server.running import SHOP, Replica
from tests.store.semantic import conftest as semantic_fixtures

postgres_url, model = fixtures.postgres_url, semantic_fixtures.model


def new_token(box, *args):
    return box.cli("token", "create", *args).stdout.removesuffix("\n")


def as_client(url, token):
    return {"AMP_MEMORY_GATEWAY_URL": url, "AMP_MEMORY_AUTH_HEADER": f"Bearer {token}"}


def failure(result):
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (1, "", 1), result.stderr
    return result.stderr


def test_a_token_is_printed_alone_and_stored_hashed(box):
    spellings = (
        "git@git.example.test:team/shop.git",
        f"https://me:okapi@{SHOP}/",
        SHOP,
        "Notes@0123456789ab",
    )
    token = new_token(box, "ana", "--role", "reviewer", *(f"--project={one}" for one in spellings))
    assert re.fullmatch(r"awt_[\w-]{43}", token)
    (listed,) = box.json("token", "list")
    assert (listed["name"], listed["role"], listed["projects"]) == ("ana", "reviewer", [SHOP, spellings[-1]])
    assert token[4:].encode() not in box.stored_bytes() + box.cli("token", "list").stdout.encode()
    assert stat.S_IMODE((box.data / "gateway.db").stat().st_mode) == 0o600
    assert token[4:] not in safe(f"use {token} here")


def test_a_projects_name_is_resolved_or_refused_at_once(box):
    assert "no project called shop" in failure(
        box.cli("token", "create", "ana", "--project=shop", check=False)
    )
    new_token(box, "ana", "--project", SHOP)
    assert SHOP in box.cli("token", "create", "ben", "--project=shop").stderr
    assert [one["projects"] for one in box.json("token", "list")] == [[SHOP], [SHOP]]


def test_an_expiry_is_confirmed_and_listed(box):
    assert "until 2999-01-31 23:59 UTC" in box.cli("token", "create", "ana", "--expires=2999-01-31").stderr
    new_token(box, "ben")
    _, ana, ben = box.cli("token", "list").stdout.splitlines()
    assert "2999-01-31 23:59 UTC" in ana and "never" in ben
    assert [bool(one["expires_at"]) for one in box.json("token", "list")] == [True, False]


def test_revoking_takes_an_id_a_token_or_a_name(box):
    _, leaked, _, _ = (new_token(box, name) for name in ("ana", "ben", "eva", "eva"))
    box.cli("token", "revoke", box.json("token", "list")[0]["id"])
    box.cli("token", "revoke", leaked)
    assert box.cli("token", "revoke", "eva").stdout == "Revoked 2 tokens of eva.\n"
    assert box.json("token", "list") == []
    assert "token list" in failure(box.cli("token", "revoke", "eva", check=False))


@pytest.mark.parametrize(
    "args",
    [
        [""],
        ["(upkeep)"],
        ["a" * 101],
        ["ana", "--project", " "],
        ["ana", "--database", "mysql://x/y"],
        ["ana", "--expires=2001-01-01"],
    ],
)
def test_a_bad_token_request_changes_nothing(box, args):
    failure(box.cli("token", "create", *args, check=False))
    assert not box.data.exists()


@pytest.mark.parametrize(
    ("missing", "args", "extra"),
    [
        ("psycopg", ["token", "list", "--database=postgresql:///x"], "postgres"),
    ],
)
def test_a_missing_extra_is_named(box, missing, args, extra):
    script = f"import sys; sys.modules[{missing!r}] = None; from afterword.cli.main import main; main()"
    assert f"`{extra}` extra" in failure(box.run(sys.executable, "-c", script, *args))


def test_a_taken_port_or_a_damaged_database_stops_serve_with_one_line(box):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port" in failure(box.cli("serve", "--port", taken.getsockname()[1], check=False))
    (box.home / "team.db").write_bytes(b"\1" * 4096)
    assert "damaged" in failure(box.cli("serve", "--port=0", "--database", box.home / "team.db", check=False))


def test_serve_listens_on_loopback_and_finishes_a_request_before_it_stops(box):
    with Replica(box) as replica:
        place = urlsplit(replica.url)
        assert place.hostname == "127.0.0.1"
        body = json.dumps({"summary": "The okapi is shy", "project": SHOP})
        headers = (
            "POST /v1/save-memory HTTP/1.1", "Host: x", f"Authorization: Bearer {new_token(box, 'ana')}",
            "Content-Type: application/json", f"Content-Length: {len(body)}", "Expect: 100-continue",
        )  # fmt: skip
        with socket.create_connection((place.hostname, place.port), timeout=60) as connection:
            connection.sendall("\r\n".join((*headers, "", "")).encode())
            assert b" 100 " in connection.recv(1_000)
            replica.process.send_signal(signal.SIGTERM)
            time.sleep(0.5)
            connection.sendall(body.encode())
            assert b" 200 " in connection.recv(1_000)
        assert replica.process.wait(60) == 0
        assert "token create" in replica.log
        assert "POST /v1/save-memory 200" in replica.log
        assert "okapi" not in replica.log


def test_a_laptops_memories_move_to_replicas_that_started_together(box, postgres_url):
    with contextlib.ExitStack() as stack:
        first, second = (stack.enter_context(Replica(box, "--database", postgres_url)) for _ in range(2))
        token = new_token(box, "ana", "--role=reviewer", "--database", postgres_url)
        box.cli("remember", "Invoices are rounded half-even", "--pin")
        box.cli("export", box.home / "mine.jsonl")
        box.cli("import", box.home / "mine.jsonl", env=as_client(first.url, token))
        assert httpx.get(second.url + "/healthz", trust_env=False).json() == {"status": "ok"}
        ben = as_client(second.url, new_token(box, "ben", "--database", postgres_url))
        (found,) = box.json("search", "invoices", env=ben)
        assert (found["text"], found["pinned"]) == ("Invoices are rounded half-even", True)
        assert "half-even" in box.prompt("remind me how we round invoices here", env=ben).context


def test_serve_passes_its_policy_and_model_on(box, model):
    note = "Our dogs and puppies must be vaccinated by the veterinarian"
    with Replica(box, "--review-policy=auto", "--semantic-model", model) as replica:
        ana, ben = (as_client(replica.url, new_token(box, name)) for name in ("ana", "ben"))
        box.cli("remember", note, env=ana)
        assert [
            found["text"] for found in box.json("search", "which pet canine goes to the vet?", env=ben)
        ] == [note]
