"""`afterword distill`: what it sends, what it keeps, and how it fails."""

import json
import os
import signal
import subprocess
import time
from contextlib import suppress

import pytest

from afterword.clients import history
from afterword.errors import UnavailableError
from tests.fake_secrets import noise
from tests.sandbox import BIN
from tests.server.running import in_thread
from tests.store.stores import opened
from tests.transcripts.recorded import HARNESSES, PROMPT, REPLY, session
from tests.transcripts.support import answer, long_session, note

NOTE = "Start Redis before the API tests."


def test_nothing_is_sent_or_written_without_a_yes(box, client):
    session(box, "claude").turn()
    session(box, "codex").turn().turn()
    plan = box.cli("distill", "--dry-run").stdout
    assert "1 session to Claude Code: about" in plan and "1 session to Codex: about" in plan
    assert "--yes" in box.cli("distill", check=False).stderr
    assert client.sent == [] and not box.data.exists()


def test_a_note_has_its_triggers_and_opens_its_passage(box, client):
    secret = "ghp_" + noise(36)
    made = session(box, "claude").turn("First").turn(f"Test the API with {secret}")
    triggers = {"cues": ["flaky"], "commands": ["pytest"], "errors": ["ECONNREFUSED 6379"]}
    client.will(answer(note(f"{NOTE} {secret}", 2, files=["api/"], **triggers)))
    assert "2 of 2 turns for 1,000 tokens: 1 note added" in box.cli("distill", stdin="y\n").stdout
    [kept] = box.json("list")
    assert kept.items() >= {"text": f"{NOTE} [REDACTED]", "origin": "agent", "reviewed": False}.items()
    assert kept.items() >= triggers.items() and kept["files"][0]["path"] == "api"
    assert "Test the API with [REDACTED]\n\n[agent]\n" + REPLY in box.cli("show", kept["id"]).stdout
    assert secret not in client.sent[0] and secret.encode() not in box.stored_bytes()
    assert REPLY.encode() not in box.stored_bytes()
    assert "1 request, 1,000 tokens, 1 note" in box.cli("doctor", check=False).stdout
    made.turn("afterword: off")
    assert box.json("show", kept["id"])["passage"] is None


def test_only_new_turns_are_sent_again_with_the_notes_held(box, client):
    made = session(box, "claude").turn("First")
    client.will(answer(note(NOTE)), answer(repeated=[{"note": "n1", "turn": 1}]))
    box.cli("distill", "--yes")
    assert "anything new" in box.cli("distill", "--yes").stdout
    made.turn("Second")
    session(box, "claude", day="2026-03-01").turn("Third")
    os.utime(made.path, (time.time() + 5,) * 2)
    box.cli("distill", "--yes")
    assert "First" not in client.sent[1]
    assert all(text in client.sent[1] for text in ("Second", "Third", f'"2026-03-02","text":"{NOTE}'))
    assert [kept["needed"] for kept in box.json("list")] == [1]


def test_with_since_and_all_choose_the_sessions(box, client):
    for name in ("blog", "secret"):
        (box.root / name).mkdir()
        session(box, "codex", cwd=box.root / name).turn(f"In {name}")
    box.cli("mode", "recall-only", cwd=box.root / "secret")
    session(box, "gemini", day="2026-01-05").turn("Old")
    session(box, "gemini").turn("New")
    box.cli("distill", "--yes", "--with", "claude", "--since", "2026-02-01")
    assert "New" in client.sent[0] and "Old" not in client.sent[0] and client.count == 1
    client.will(*(answer(note(NOTE)) for _ in range(2)))
    box.cli("distill", "--yes", "--with", "claude", "--all")
    assert sorted(json.loads(sent.splitlines()[-1])["user"] for sent in client.sent[1:]) == ["In blog", "Old"]
    assert len(box.json("list")) == len(box.json("list", cwd=box.root / "blog")) == 1


@pytest.mark.parametrize("harness", HARNESSES)
def test_what_is_private_stays_out(box, client, harness):
    session(box, harness).turn("HIDDEN before").turn("afterword: recall-only")
    by_variable = session(box, harness).turn("HIDDEN by the variable")
    box.prompt("Hello", harness=harness, session=by_variable.id, env={"AFTERWORD_MODE": "off"})
    mixed = session(box, harness).turn("<private>HIDDEN prompt</private>", "HIDDEN reply")
    mixed.turn("<task-notification>Done</task-notification>", "HIDDEN follow-up").turn("HIDDEN later")
    session(box, harness).turn("Open")
    box.cli("distill", "--yes", "--with", "claude")
    assert "Open" in client.sent[0] and "HIDDEN" not in "".join(client.sent)


def test_a_fork_of_a_private_session_stays_out(box):
    parent = session(box).turn().turn("afterword: off")
    for _ in range(2):
        fork = {"forked_from_id": parent.id}
        parent = session(box).turn()
        parent.edit(lambda rows, fork=fork: [rows[0] | {"payload": rows[0]["payload"] | fork}, *rows[1:]])
    assert "anything new" in box.cli("distill", "--dry-run").stdout


@pytest.mark.parametrize("may_learn", [True, False])
def test_a_turn_that_used_the_web(box, client, may_learn):
    box.configure(learnFromExternalContext=may_learn)
    session(box, "claude").turn("Browse", tool="WebFetch").turn("Local")
    client.will(answer(note(NOTE)))
    box.cli("distill", "--yes")
    assert ("Browse" in client.sent[0]) == box.json("list")[0]["external"] == may_learn


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        ("echo 'Error: 429 Too Many Requests' >&2; exit 1", "rate or usage limit"),
        ("""echo '{"result": "Not logged in"}'; exit 1""", "Not logged in"),
        ("head -c 5000000 /dev/urandom", "not in the form"),
        ("""echo '{"result": "I would rather not."}'""", "not in the form"),
    ],
)
def test_a_failure_is_one_line_and_loses_nothing(box, client, step, cause):
    session(box, "claude").turn()
    client.will(step, answer(note(NOTE)))
    failed = box.cli("distill", "--yes", check=False)
    [line] = failed.stderr.splitlines()
    assert failed.returncode == 1 and cause in line and box.json("list") == []
    assert "stopped short" in box.cli("doctor", check=False).stdout
    box.cli("distill", "--yes")
    assert PROMPT in client.sent[1] and len(box.json("list")) == 1


def test_a_missing_client_holds_up_no_other(box, client):
    session(box, "gemini").turn("Elsewhere")
    session(box, "claude").turn()
    box.env["PATH"] = str(client.folder)
    for program in ("cat", "dirname"):
        (client.folder / program).symlink_to(f"/usr/bin/{program}")
    [line] = box.cli("distill", "--yes", check=False).stderr.splitlines()
    assert "`gemini` is not on PATH" in line
    assert client.count == 1 and "Elsewhere" not in client.sent[0]


def test_a_client_that_hangs_is_ended(box, monkeypatch):
    monkeypatch.setattr(history, "TIMEOUT", 0.5)
    with pytest.raises(UnavailableError, match="no answer"):
        history.Child("sh", str(box.project)).run("-c", "(sleep 1; touch late) & sleep 60")
    time.sleep(1)
    assert not (box.project / "late").exists()


def test_ctrl_c_ends_the_client_and_the_next_run_goes_on(box, client):
    long_session(box, "part", 15)
    client.will(answer(note(NOTE)), "echo $$ > pid; exec sleep 60")
    argv, pipes = (
        [BIN / "afterword", "distill", "--yes"],
        dict.fromkeys(("stdout", "stderr"), subprocess.PIPE),
    )
    pid = client.folder / "pid"
    with subprocess.Popen(argv, env=box.env, text=True, **pipes) as process:
        while not (pid.exists() and pid.read_text()) and process.poll() is None:
            time.sleep(0.05)
        assert "already" in box.cli("distill", "--yes", check=False).stderr
        process.send_signal(signal.SIGINT)
        output, errors = process.communicate(timeout=30)
    assert (process.returncode, errors) == (130, "afterword: Interrupted.\n") and "10 of 15" in output
    with suppress(ProcessLookupError):
        os.kill(int(pid.read_text()), 0)
        pytest.fail("the client is still running")
    box.cli("distill", "--yes")
    assert client.sent[2] == client.sent[1] and "part-0 " not in client.sent[2]


def test_failed_commands_are_sent_with_their_retry_and_no_other(box, client):
    made = session(box, "claude").turn()
    ran = [("pytest -x api", "No module named redis"), ("cat OTHER", ""), ("uv run pytest -x api", "")]
    for number, (command, error) in enumerate(ran):
        call = {"type": "tool_use", "id": str(number), "name": "Bash", "input": {"command": command}}
        result = {"type": "tool_result", "tool_use_id": str(number), "is_error": bool(error)}
        for speaker, part in (("assistant", call), ("user", result | {"content": error or "OUTPUT"})):
            made.write(json.dumps({"type": speaker, "message": {"content": [part]}}) + "\n")
    box.cli("distill", "--yes")
    failed = "$ pytest -x api\nNo module named redis\nRetry that worked: uv run pytest -x api"
    assert json.loads(client.sent[0].splitlines()[-1])["failed"] == failed


def test_with_a_team_gateway_notes_wait_for_review_and_the_client_gets_no_token(box, client):
    session(box, "claude").turn()
    client.will(answer(note(NOTE)))
    client.will("env > environment; cat 1.json")
    with opened(str(box.root / "gateway.db")) as store, in_thread(store) as team:
        box.configure(gatewayUrl=team.url)
        box.env["AMP_MEMORY_AUTH_HEADER"] = f"Bearer {team.token('ben', 'member')}"
        assert f"go to {team.url}" in box.cli("distill", "--yes").stdout
        [waiting] = box.json("list", "--status", "pending")
        assert box.json("show", waiting["id"])["passage"]["user"] == PROMPT
    assert "Bearer" not in (client.folder / "environment").read_text()


def test_a_terminal_gets_a_progress_bar(box, client):
    session(box, "claude").turn()
    in_terminal = "import pty, sys; pty.spawn(sys.argv[1:])"
    argv = (BIN / "python", "-c", in_terminal, BIN / "afterword", "distill", "--yes")
    assert "Distilling" in box.run(*argv, env={"TERM": "xterm"}).stdout
