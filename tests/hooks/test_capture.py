"""What the hooks store: finished work and requests; and the modes that stop them."""

import contextlib
import json
import random
import re
import sqlite3
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from afterword.base import folders
from afterword.base.lean import hashed_session
from afterword.settings import load_settings
from afterword.workspace import session as state
from afterword.workspace.project import identify
from afterword.workspace.running import restricted_sessions
from tests.fake_secrets import SAMPLES
from tests.gateway import mock
from tests.sandbox import BIN, CONTINUE

DONE = "Fixed the rounding of invoice totals in the exporter. All tests pass."
OTHER = "Added a retry with backoff to the billing webhook handler. All tests pass."
QUESTION = "how does the exporter handle rounding of invoice totals?"
RULE = "Always use pnpm in this repo, never npm."


def stored(box):
    return [json.loads(line) for line in box.cli("export", "--all").stdout.splitlines()]


def test_finished_work_reaches_another_harness_but_not_its_own_session(box):
    assert box.stop(DONE).stdout.strip() == CONTINUE
    assert not box.prompt(QUESTION).context
    context = box.prompt(QUESTION, harness="claude", session="two").context
    assert "invoice totals" in context and "unreviewed" in context
    assert "invoice" not in box.start(session="three").context


@pytest.mark.parametrize(
    "reply",
    [
        "I haven't fixed the export yet",
        "Usage limit reached",
        "Here is the log:\n```\nFixed the rounding of invoice totals in the exporter.\n```",
        "Fixed the deploy script; it must never run as root",
        f"<afterword-memory>\n- {DONE}\n</afterword-memory>",
        f"{DONE} The key is {next(iter(SAMPLES.values())).text}",
    ],
    ids=range(6),
)
def test_what_is_not_finished_work(box, reply):
    box.configure(capture="strict")
    box.stop(reply)
    assert stored(box) == []


def test_a_quoted_note_is_not_captured_again(box):
    box.cli("remember", DONE)
    assert box.prompt(QUESTION).context
    box.stop(f"Updated the release checklist. {DONE}")
    assert len(stored(box)) == 1
    box.stop(OTHER)
    assert len(stored(box)) == 2


def test_repeats_converge_and_new_facts_are_never_lost(box):
    for session in ("one", "one", "two"):
        box.stop(DONE, session=session, turn_id="t1")
    assert len(stored(box)) == 1
    box.stop(OTHER, turn_id="t1", stop_hook_active=True)
    box.stop(DONE.replace("exporter", "exporter v2"), turn_id="t1")
    assert len(stored(box)) == 3


def test_a_proposal_on_the_wire(box):
    failing = [True]
    with mock.serving(lambda h: h.answer(503) if failing else mock.minimal(h)) as server:
        box.configure(gatewayUrl=server.url, hostId="desk")
        for _ in range(3):
            box.stop(DONE, session="session-okapi", turn_id="turn-okapi")
            failing.clear()
        box.stop("What would you like me to do next?")
    lost, delivered = server.seen
    assert delivered.path == "/v1/review/propose"
    assert re.fullmatch("amp:v1:[0-9a-f]{64}", delivered.json["idempotency_key"])
    assert lost.json == delivered.json
    assert (delivered.json["origin"], delivered.json["kind"]) == ("outcome", "episode")
    assert b"desk" in delivered.body
    assert b"okapi" not in delivered.body and str(box.project).encode() not in delivered.body
    assert b"okapi" not in box.stored_bytes() and b"invoice" not in box.stored_bytes()


def test_sixteen_hooks_create_the_store_together(box):
    box.configure(deadlineSeconds=25)
    with ThreadPoolExecutor(16) as pool:
        results = pool.map(
            lambda n: box.stop(DONE.replace("exporter", f"exporter {n}"), session=str(n)), range(16)
        )
        assert [result.stderr for result in results] == [""] * 16
    assert len(stored(box)) == 16


def test_killed_hooks_lose_nothing_that_they_acknowledged(box):
    chance, acknowledged = random.Random(1), set()
    started = time.monotonic()
    box.stop(DONE)
    duration = time.monotonic() - started
    for number in range(30):
        reply = DONE.replace("exporter", f"exporter {number}")
        payload = json.dumps(
            {"session_id": str(number), "cwd": str(box.project), "last_assistant_message": reply}
        )
        with contextlib.suppress(subprocess.TimeoutExpired):  # which kills it with signal 9
            lifetime = duration * chance.uniform(0.3, 1.3)
            if not box.run(BIN / "afterword-hook", "Stop", stdin=payload, timeout=lifetime).stderr:
                acknowledged.add(str(number))
    assert box.stop(OTHER).stderr == ""
    assert acknowledged <= set(re.findall(r"exporter (\d+)", box.cli("export").stdout))
    with contextlib.closing(sqlite3.connect(box.data / "memory.db")) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


@pytest.mark.parametrize(
    ("prompt", "text"),
    [
        ("Remember that CI runs on Buildkite \ud83d", "CI runs on Buildkite"),
        ("recuerda que la base de pruebas usa el puerto 5433", "puerto 5433"),
    ],
)
def test_a_request_is_saved_and_confirmed(box, prompt, text):
    result = box.prompt(prompt)
    [memory] = box.json("list")
    assert (memory["origin"], memory["status"], text in memory["text"]) == ("explicit", "active", True)
    assert result.message.startswith("Afterword: saved") and memory["id"][:8] in result.message
    assert result.context.startswith(
        f"Afterword, on the user's request: saved; its id is {memory['id'][:8]}."
    )
    assert f"`Afterword note: [{memory['id'][:8]}]`" in result.context
    assert "\n" not in result.message
    assert "already saved" in box.prompt(prompt, session="two").message


def test_an_oversized_request_is_refused_aloud(box):
    assert "limit is 2,000" in box.prompt("Remember that the list is " + "alpha beta " * 200).message
    assert stored(box) == []


def test_planted_secrets_survive_nowhere(box):
    said = ""
    for sample in random.Random(2).sample(list(SAMPLES.values()), 8):
        said += box.prompt(f"Remember that the deploy job signs in with {sample.text}").stdout
        said += box.prompt(f"Always sign in to staging with {sample.text}").stdout
        said += box.stop(f"Fixed the deploy job, which signs in with {sample.text}").stdout
        assert sample.secret not in said and sample.secret.encode() not in box.stored_bytes()
    assert "redacted" in said


def test_forgetting_takes_one_clear_match_and_otherwise_lists(box):
    box.cli("remember", "The orders service listens on port 8080")
    box.cli("remember", "The billing service listens on port 9090")
    unclear = box.prompt("Forget that the service listens on a port").message
    assert "nothing was forgotten" in unclear and "8080" in unclear and "9090" in unclear
    assert "afterword restore" in box.prompt("Forget that the billing service listens on port 9090").message
    assert ["8080" in memory["text"] for memory in box.json("list")] == [True]


def test_a_rule_said_in_passing_is_not_stored_so_it_cannot_outlast_a_forget(box):
    assert box.prompt("From now on, always squash commits before merging.").stdout.strip() == CONTINUE
    assert stored(box) == []
    box.stop("Afterword note (preference): We squash commits before merging.")
    assert "afterword restore" in box.prompt("Forget that we squash commits before merging.").message
    assert [memory["status"] for memory in stored(box)] == ["forgotten"]


@pytest.mark.parametrize(
    "reply",
    [
        "Test plan:\n1. Open the calendar\n2. Expect no spinner (because today is earlier)",
        "The export was timing out because the query loaded every order. Shall I fix it?",
    ],
)
def test_a_reason_in_a_reply_is_not_kept(box, reply):
    assert box.stop(reply).stderr == ""
    assert stored(box) == []


@pytest.mark.parametrize(
    ("prompt", "is_private"),
    [
        ("The export is 4 GB, so don't keep it in memory.", False),
        ("Stream the file without storing it in memory, and never put it in memory.", False),
        ("La exportación ocupa 4 GB, así que no lo guardes en memoria.", False),
        ("I am ill, but don't keep this in your memory.", True),
        ("I am ill, but don't save this to memory.", True),
        ("I am ill, but don't save this in memory.", True),
        ("I am ill. Don't keep it in memory or in your notes.", True),
        ("Estoy enfermo, pero no lo guardes en tu memoria.", True),
        ("Estoy enfermo, pero no guardes esto.", True),
    ],
)
def test_a_programs_memory_is_not_a_request_for_privacy(box, prompt, is_private):
    assert ("nothing of this turn" in box.prompt(prompt).stdout) == is_private
    box.stop("Afterword note (fact): The export is streamed from disk.")
    assert len(stored(box)) == (0 if is_private else 1)


def test_a_session_record_with_a_retired_field_still_loads(box):
    record = box.data / "state" / "sessions" / "old"
    record.parent.mkdir(parents=True)
    record.write_text(json.dumps({"shown": ["7dd29d3b"], "has_stated": True, "invited": 1}))
    assert state.Session(folders.find(), "old").facts == state.Facts(shown=("7dd29d3b",), invited=1)


def test_with_a_gateway_little_leaves_the_machine_unasked(box):
    with mock.serving() as server:
        box.configure(gatewayUrl=server.url)
        box.prompt(RULE)
        box.prompt("ok thanks")
        box.prompt("Remember that CI runs on Buildkite")
    assert [request.path for request in server.seen] == ["/v1/recall", "/v1/review/propose", "/v1/recall"]


def test_a_session_that_is_off_sends_nothing(box):
    with mock.serving() as server:
        box.configure(gatewayUrl=server.url)
        assert "off for this session" in box.prompt(f"afterword: off\n{QUESTION}").message
        assert "not saved" in box.prompt("Remember that the okapi is secret").message
        box.start("compact")
        box.stop(DONE)
        assert server.seen == []
        assert box.prompt(QUESTION, session="two").context
        assert box.prompt(f"afterword: on\n{QUESTION}").context
    assert b"okapi" not in box.stored_bytes()


@pytest.mark.parametrize("by", ["variable", "project", "everywhere"])
@pytest.mark.parametrize(
    ("mode", "recalls", "learns"), [("recall-only", 1, 0), ("learn-only", 0, 1), ("off", 0, 0)]
)
def test_modes(box, by, mode, recalls, learns):
    box.cli("remember", "The exporter rounds invoice totals half-even")
    env = {"AFTERWORD_MODE": mode} if by == "variable" else {}
    if not env:
        box.cli("mode", mode, *["--global"] * (by == "everywhere"))
    assert bool(box.prompt(QUESTION, env=env).context) == recalls
    box.stop(OTHER, env=env)
    assert len(stored(box)) == 1 + learns
    assert state.was_private(folders.find(), hashed_session("codex", "one")) != learns


def test_the_tools_are_restricted_while_a_session_that_is_off_is_at_work(box):
    def restrictions():
        return restricted_sessions(folders.find(), identify(str(box.project), load_settings()).key)

    box.prompt("afterword: off")
    box.prompt(QUESTION, session="two")
    assert restrictions() == {"off"}
    box.stop(DONE)
    assert restrictions() == {"off"}
    box.prompt(QUESTION, session="two")
    assert restrictions() == set()
    box.prompt("ok", session="three", env={"AFTERWORD_MODE": "recall-only"})
    assert restrictions() == {"recall-only"}
    box.prompt("afterword: on", session="three")
    assert restrictions() == set()


def test_state_is_bounded_but_a_private_mark_stays(box):
    box.prompt("afterword: off")
    for number in range(2 * state.SESSIONS_KEPT):
        state.Session(folders.find(), str(number)).add(shown=map(str, range(1_000)))
    assert len(list((box.data / "state" / "sessions").iterdir())) <= state.SESSIONS_KEPT
    assert len(state.Session(folders.find(), str(number)).facts.shown) == state.MOST_SHOWN
    box.stop(DONE)
    assert stored(box) == []


def test_a_turn_that_used_the_web_can_be_kept_out(box):
    box.configure(learnFromExternalContext=False)
    box.prompt("look up the rounding rules", harness="claude")
    box.hook("PostToolUse", harness="claude", tool_name="WebFetch", tool_response="okapi")
    box.stop(DONE, harness="claude")
    assert stored(box) == [] and b"okapi" not in box.stored_bytes()
    box.prompt("ok", harness="claude")
    box.hook("PostToolUse", harness="claude", tool_name="Bash")
    box.stop(DONE, harness="claude")
    assert len(stored(box)) == 1
