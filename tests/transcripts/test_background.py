"""The setting `distill: background`."""

import json
import os
import time

import pytest

from afterword.settings import load_settings
from afterword.transcripts import progress
from afterword.transcripts.distiller import distil_idle
from tests.transcripts.recorded import session
from tests.transcripts.support import answer, note


def idle(box, prompt, hours=1):
    os.utime(session(box, "claude").turn(prompt).path, (time.time() - hours * 3_600,) * 2)


def one_pass(box, monkeypatch):
    monkeypatch.setenv("PATH", box.env["PATH"])
    distil_idle(load_settings(), str(box.project), time.monotonic() + 3_600)


def test_a_hook_starts_one_pass_and_only_if_asked(box, client):
    idle(box, "Earlier")
    session(box, "claude").turn("Ongoing")
    client.will(answer(note("Start Redis before the API tests.")))
    box.stop("Hello")
    box.configure(distill="background")
    box.start(session="shy", env={"AFTERWORD_MODE": "recall-only"})
    assert not (box.data / "state/upkeep").exists()
    box.start()
    deadline = time.monotonic() + 60
    while not (box.data / "state/distill.json").exists() and time.monotonic() < deadline:
        time.sleep(0.1)
    assert len(box.json("list")) == 1 and "Ongoing" not in client.sent[0]
    idle(box, "Too soon")
    box.stop("Hello")
    report = box.cli("doctor", check=False).stdout
    assert "in the background: 1 request" in report and "1,000 of 200,000" in " ".join(report.split())
    assert client.count == 1


def test_a_pass_takes_the_newest_few_within_the_daily_cap(box, client, monkeypatch):
    for hours in range(1, 8):
        idle(box, f"Session {hours}", hours)
    one_pass(box, monkeypatch)
    sent = [json.loads(line)["user"][-1] for line in client.sent[0].splitlines()[-5:]]
    assert sent == list("54321") and "Session 6" not in client.sent[0]
    progress.record_run(
        load_settings().folders, progress.Spending(background=True), progress.DAILY_TOKENS - 2_000
    )
    one_pass(box, monkeypatch)
    assert client.count == 1
    path = box.data / "state/distill.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"day": "2020-01-01"}))
    one_pass(box, monkeypatch)
    assert "Session 7" in client.sent[1] and "Session 5" not in client.sent[1]


@pytest.mark.parametrize("failure", ["echo 'usage limit reached' >&2; exit 1", "echo nonsense"])
def test_passes_back_off_after_a_failure_until_one_succeeds(box, client, monkeypatch, failure):
    idle(box, "Earlier")
    client.will(failure, failure)
    began, requests = time.time(), []
    for hours in (0, 0.6, 1.1, 2.5, 3.2):
        monkeypatch.setattr(time, "time", lambda hours=hours: began + hours * 3_600)
        one_pass(box, monkeypatch)
        requests.append(client.count)
    assert requests == [1, 1, 2, 2, 3]
    idle(box, "Later")
    one_pass(box, monkeypatch)
    assert client.count == 4


def test_doctor_tells_of_sessions_that_a_pass_skipped(box, client, monkeypatch):
    box.configure(distill="background")
    os.utime(session(box, "claude", own_provider=True).turn().path, (time.time() - 3_600,) * 2)
    one_pass(box, monkeypatch)
    assert "skipped 1 session" in box.cli("doctor", check=False).stdout and client.count == 0
    box.cli("distill", "--yes", "--with", "claude")
    one_pass(box, monkeypatch)
    assert "skipped" not in box.cli("doctor", check=False).stdout
