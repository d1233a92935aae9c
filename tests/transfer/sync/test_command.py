"""`afterword sync` as people run it, on two machines with homes of their own."""

import json
import time

import pytest

from tests import fake_secrets
from tests.cli.support import on_terminal, refusal
from tests.sandbox import Sandbox

ROUNDING = "Invoices are rounded half-even"
ASK = "remind me how we round invoices here"
ORIGIN = "https://git.example.test/team/shop.git"


def checkout(box, origin=ORIGIN):
    box.git("init", "--quiet")
    box.git("remote", "add", "origin", origin)


@pytest.fixture
def remote(box):
    box.git("init", "--quiet", "--bare", box.root / "memory.git")
    return box.root / "memory.git"


@pytest.fixture
def other(tmp_path_factory):
    return Sandbox(tmp_path_factory.mktemp("other"))


def texts(box):
    return sorted(row["text"] for row in box.json("list"))


def eventually(holds):
    deadline = time.monotonic() + 60
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.3)


def test_a_note_follows_its_user_with_no_command_after_setup(box, other, remote):
    for machine in (box, other):
        checkout(machine)
        machine.cli("sync", "setup", remote)
    box.prompt("remember that okapis are shy", session="off", env={"AFTERWORD_MODE": "off"})
    box.prompt(f"Remember that {ROUNDING}.")
    box.stop("Noted.")
    eventually(lambda: "half-even" in box.git("log", "--all", "--patch", cwd=remote))
    other.cli("remember", "Logs go to Loki")
    other.start()
    eventually(lambda: len(texts(other)) == 2)
    assert "half-even" in other.prompt(ASK, session="two").context
    assert "okapis" not in box.git("log", "--all", "--patch", cwd=remote)


def test_offline_is_no_harm_and_doctor_says_how_far_behind_it_is(box, remote):
    box.cli("sync", "setup", "../memory.git")
    box.cli("remember", ROUNDING)
    remote.rename(remote.with_name("away"))
    assert "your changes are kept" in refusal(box.cli("sync", check=False))
    assert (
        "1 change to send; last synced today; the last attempt failed"
        in box.cli("doctor", check=False).stdout
    )
    remote.with_name("away").rename(remote)
    assert "0 received, 1 sent" in box.cli("sync").stdout
    (state,) = box.json("sync", "status")
    assert (state["unsent"], state["failure"], state["url"]) == (0, None, str(remote))
    box.cli("sync", "off")
    assert box.json("sync", "status") == [] and texts(box) == [ROUNDING]


@pytest.mark.parametrize(("options", "counts"), [((), [1, 2, 2]), (("--project",), [0, 0, 1])])
def test_status_counts_what_would_be_sent_without_loading_the_exchange(box, remote, options, counts):
    shared = box.json("remember", ROUNDING)["id"]
    box.cli("share", shared)
    box.cli("sync", "setup", remote, *options)
    steps = (("remember", "Logs go to Loki"), ("pin", shared), ("unshare", shared))
    for step, count in zip(steps, counts, strict=True):
        box.cli(*step)
        result = box.cli("sync", "status", "--json", env={"PYTHONPROFILEIMPORTTIME": "1"})
        assert json.loads(result.stdout)[0]["unsent"] == count
        assert "sync.progress" in result.stderr
        assert "pydantic" not in result.stderr and "sync.exchange" not in result.stderr
    assert f"{counts[-1]} sent" in box.cli("sync").stdout
    assert box.json("sync", "status")[0]["unsent"] == 0


def test_a_large_sync_shows_progress_on_a_terminal(box, other, remote):
    box.cli("import", "-", stdin="".join(f'{{"text": "Service {n} is old"}}\n' for n in range(250)))
    assert "Sending" in on_terminal(box, "sync", "setup", remote)
    assert "Receiving" in on_terminal(other, "sync", "setup", remote)
    assert "Receiving" not in on_terminal(other, "sync")


def test_in_the_background_git_never_asks_for_a_password(box):
    asked = box.root / "asked"
    for name, body in (
        ("askpass", f"touch {asked}"),
        ("git-remote-locked", "echo url=https://x.test | git credential fill >&2"),
    ):
        (box.root / name).write_text(f"#!/bin/sh\n{body}\n")
        (box.root / name).chmod(0o700)
    env = {"PATH": f"{box.root}:{box.env['PATH']}", "GIT_ASKPASS": str(box.root / "askpass")}
    assert "prompts disabled" in refusal(box.cli("sync", "setup", "locked::memory", env=env, check=False))
    assert not asked.exists()


def test_a_purge_says_that_git_keeps_the_text(box, remote):
    box.cli("sync", "setup", remote)
    id = box.json("remember", ROUNDING)["id"]
    box.cli("sync")
    assert "git's history" in box.cli("purge", id).stdout


def test_a_remote_that_would_leak_or_cannot_be_read_is_refused(box, other, remote):
    checkout(box)
    password = fake_secrets.noise(20)
    for address, cause in (
        (ORIGIN, "--project"),
        (".", "--project"),
        (f"https://me:{password}@git.example.test/memory.git", "password"),
        ("nowhere", "git init --bare"),
        ("--upload-pack=touch x", "URL or the path"),
    ):
        said = refusal(box.cli("sync", "setup", "--", address, check=False))
        assert cause in said and password not in said
    assert box.json("sync", "status") == []
    box.cli("sync", "setup", remote, "--project")
    assert "Teammates read" in refusal(other.cli("sync", "setup", f"file://{remote}", check=False))


def test_a_renamed_remote_is_the_same_project_on_a_fresh_clone(box, other, remote):
    renamed = ORIGIN.replace("shop", "store")
    checkout(box)
    box.cli("remember", ROUNDING)
    box.git("remote", "set-url", "origin", renamed)
    box.cli("list")
    checkout(other, renamed)
    other.cli("remember", "Logs go to Loki")
    other.cli("mode", "recall-only")
    for machine in (other, box):
        machine.cli("sync", "setup", remote)
    other.cli("sync")
    assert texts(box) == texts(other) == [ROUNDING, "Logs go to Loki"]
    assert other.json("project")["mode"] == "recall-only"


def test_linking_two_folders_without_git_joins_them_on_both_machines(box, other, remote):
    for machine, text in ((box, ROUNDING), (other, "Logs go to Loki")):
        machine.cli("remember", text)
        machine.cli("sync", "setup", remote)
    box.cli("sync")
    box.cli("project", "link", other.json("project")["key"])
    for machine in (box, other):
        machine.cli("sync")
    assert texts(box) == texts(other) == [ROUNDING, "Logs go to Loki"]


def test_linking_a_shared_project_into_another_shares_nothing_more(box, remote):
    (bank := box.root / "bank").mkdir()
    box.cli("share", box.json("remember", ROUNDING)["id"])
    box.cli("remember", "Okapis are the bank's secret", cwd=bank)
    box.cli("sync", "setup", remote, "--project")
    assert "paused" in box.cli("project", "link", box.json("project")["key"], cwd=bank).stdout
    assert "now part of bank" in refusal(box.cli("sync", check=False))
    assert "Okapis" not in box.git("log", "--all", "--patch", cwd=remote)
    assert "up to date" in box.cli("sync", "setup", remote, "--project", "--name", "shop", cwd=bank).stdout
    assert "Okapis" not in box.git("log", "--all", "--patch", cwd=remote)
