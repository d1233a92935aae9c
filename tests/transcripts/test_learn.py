import contextlib
import json
import sqlite3
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.fake_secrets import noise
from tests.transcripts.recorded import HARNESSES, REPLY, session

NOTE = "Afterword note (pattern): A stale lock file makes the exporter wait for ever."


def learnt(box):
    box.cli("sessions", "index")
    box.cli("sessions", "learn")
    return box.json("review")


@pytest.mark.parametrize("harness", HARNESSES)
def test_learn_fills_the_queue_once(box, harness):
    past = session(box, harness).turn()
    past.turn("Remember that staging listens on port 5433", "Noted.")
    past.turn("From now on, always use pnpm in this repo", NOTE)
    past.turn("Remember that the key is ghp_" + noise(36), "I haven't fixed the export yet.")
    session(box, harness).turn("Remember that okapis are secret").turn("afterword: off")
    queue = {row["origin"]: row for row in learnt(box)}
    assert len(box.json("review")) == 3
    assert set(queue) == {"outcome", "explicit", "agent"}
    assert "5433" in queue["explicit"]["text"]
    assert queue["outcome"]["text"] == REPLY
    for row in queue.values():
        assert (row["status"], row["created_at"][:10], row["source"]["harness"]) == (
            "pending",
            "2026-03-02",
            harness,
        )
    assert past.id.encode() not in (box.data / "memory.db").read_bytes()
    box.cli("review", "reject", queue["agent"]["id"])
    box.start()
    box.stop("Hello")  # upkeep neither promotes nor expires them
    assert len(learnt(box)) == 2
    assert box.json("list") == []


def test_strict_capture_takes_only_requests_and_finished_work(box):
    box.configure(capture="strict")
    session(box).turn("From now on, always use pnpm in this repo").turn(
        "Remember that CI runs on Buildkite", NOTE
    )
    assert {row["origin"] for row in learnt(box)} == {"outcome", "explicit"}


@pytest.mark.parametrize("harness", HARNESSES)
def test_turns_that_used_outside_text_can_be_left_out(box, harness):
    box.configure(learnFromExternalContext=False)
    session(box, harness).turn(reply=NOTE, tool="mcp__tracker__read").turn()
    assert [row["text"] for row in learnt(box)] == [REPLY]


@pytest.mark.parametrize("harness", HARNESSES)
@pytest.mark.parametrize(
    ("how", "marked"),
    [
        ({}, set()),
        ({"command": "gh issue view 7"}, {"agent"}),
        ({"scripted": True}, {"agent", "explicit"}),
    ],
)
def test_what_is_learnt_carries_where_its_text_came_from(box, harness, how, marked):
    session(box, harness).turn("Remember that staging listens on port 5433", NOTE, **how)
    assert {row["origin"]: row["external"] for row in learnt(box)} == {
        origin: origin in marked for origin in ("agent", "explicit")
    }


def test_a_subagent_may_have_read_anything(box):
    session(box, "claude").turn(reply=NOTE, tool="Agent")
    assert [row["external"] for row in learnt(box)] == [True]


def test_a_reply_counts_when_a_background_task_follows_it(box):
    session(box, "claude").turn(reply=NOTE).turn("<task-notification>Done</task-notification>")
    assert {row["origin"] for row in learnt(box)} == {"agent", "outcome"}


def test_outside_text_stays_out_of_a_turn_that_a_prompt_interrupts(box):
    box.configure(learnFromExternalContext=False)
    past = session(box, "claude").turn(reply="Interrupted", tool="WebFetch")
    past.edit(lambda rows: [row for row in rows if "Interrupted" not in json.dumps(row)])
    past.turn("Remember that staging listens on port 5433", NOTE).turn()
    assert {row["origin"] for row in learnt(box)} == {"explicit", "outcome"}


def test_nothing_is_learnt_past_what_the_index_has_checked(box):
    past = session(box).turn()
    box.cli("sessions", "index")
    past.turn("Remember that okapis are secret", NOTE).turn().turn("afterword: off")
    with contextlib.closing(sqlite3.connect(box.data / "sessions/index.db")) as db:
        db.execute("BEGIN IMMEDIATE")  # so that the index cannot catch up
        box.cli("sessions", "learn")
    assert [row["text"] for row in box.json("review")] == [REPLY]


def test_nothing_goes_to_a_team_gateway_unasked(box, gateway):
    url, requests = gateway
    box.configure(gatewayUrl=url)
    session(box).turn()
    box.cli("sessions", "index")
    assert box.json("sessions", "search", "Redis")
    result = box.cli("sessions", "learn", check=False)
    assert result.returncode == 1
    assert REPLY in result.stdout
    assert f"sends the 1 proposal above to {url}" in result.stderr
    assert requests == []
    box.cli("sessions", "learn", "--yes", check=False)
    assert REPLY in requests[0]
    assert "How do we run" not in "".join(requests)


@pytest.fixture
def gateway():
    """A gateway that records each request and refuses it."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            requests.append(self.rfile.read(int(self.headers["Content-Length"])).decode())
            self.send_error(403)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        yield f"http://127.0.0.1:{server.server_port}", requests
        server.shutdown()
