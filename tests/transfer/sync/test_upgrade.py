"""Stores and repositories that the real 0.2.0 has used, and a machine that still runs it."""

import json
import subprocess
import sys

import pytest

from tests.sandbox import REPOSITORY, Sandbox

RELEASE = "f8e51c4"
#: Runs several commands in one process, which is the slow part.
DRIVER = """import json, sys
from click.testing import CliRunner
from afterword.cli.main import cli
for command in json.loads(sys.argv[1]):
    result = CliRunner().invoke(cli, command)
    print(result.exception or result.output)"""
NAMES = ("Aardvark", "Bison", "Camel", "Dingo", "Eland", "Ferret", "Gazelle")
A, B, C, D, E, F, G = (f"{number}" * 16 for number in range(1, 8))


@pytest.fixture(scope="session")
def released(tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    archive = subprocess.run(["git", "archive", RELEASE, "src"], cwd=REPOSITORY, capture_output=True)
    if archive.returncode:
        pytest.skip("needs this project's git history")
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    return str(folder / "src")


@pytest.fixture
def old(released):
    def run(machine, *commands):
        given = json.dumps([[str(word) for word in command] for command in commands])
        result = machine.run(sys.executable, "-c", DRIVER, given, env={"PYTHONPATH": released})
        assert result.returncode == 0, result.stderr
        return result.stdout

    return run


def start(box, tmp_path_factory, old, *options):
    """Two machines on 0.2.0 that both have the seven notes."""
    other, remote = Sandbox(tmp_path_factory.mktemp("other")), box.root / "memory.git"
    box.git("init", "--quiet", "--bare", remote)
    for machine in (box, other):
        machine.git("init", "--quiet")
        machine.git("remote", "add", "origin", "https://git.example.test/team/shop.git")
    rows = ({"id": id, "text": f"{name} v1"} for id, name in zip((A, B, C, D, E, F, G), NAMES, strict=True))
    (box.root / "notes.jsonl").write_text("\n".join(map(json.dumps, rows)))
    old(box, ("import", box.root / "notes.jsonl"), ("sync", "setup", remote, *options))
    assert "7 received" in old(other, ("sync", "setup", remote, *options))
    return other, remote


def texts(machine, status="active"):
    return sorted(row["text"] for row in machine.json("list", "--status", status))


def settle(*machines):
    for machine in machines * 3:
        machine.cli("sync")
    assert all("up to date" in machine.cli("sync").stdout for machine in machines)


@pytest.mark.parametrize("first", [0, 1])
def test_own_machines_keep_all_that_was_on_its_way(box, tmp_path_factory, old, first):
    other, _ = start(box, tmp_path_factory, old)
    old(box, ("pin", D), ("forget", E), ("sync",))
    old(other, ("sync",))
    sent = [("edit", A, "Aardvark v2"), ("edit", C, "Camel here"), ("unpin", D), ("restore", E), ("sync",)]
    old(box, *sent, ("purge", G))
    old(other, ("edit", B, "Bison v2"), ("edit", C, "Camel there"), ("forget", F))
    box.cli("edit", A, "Aardvark v3")
    settle(*((other, box) if first else (box, other)))
    for machine in (box, other):
        assert texts(machine) == [
            "Aardvark v3",
            "Bison v2",
            "Camel here",
            "Camel there",
            "Dingo v1",
            "Eland v1",
        ]
        assert sorted(row["text"] for row in machine.json("review")) == ["Camel here", "Camel there"]
        assert not machine.json("show", D)["pinned"]


@pytest.mark.parametrize("options", [(), ("--project", "--trust")])
def test_a_machine_on_the_old_release_is_told_and_its_changes_arrive_later(
    box, tmp_path_factory, old, options
):
    other, remote = start(box, tmp_path_factory, old, *options)
    box.cli("sync")
    head = box.git("rev-parse", "HEAD", cwd=remote)
    assert old(other, ("edit", B, "Bison v2"), ("sync",), ("sync",)).count("Upgrade Afterword") == 2
    assert box.git("rev-parse", "HEAD", cwd=remote) == head
    box.cli("edit", A, "Aardvark v2")
    settle(box, other)
    assert texts(box)[:2] == texts(other)[:2] == ["Aardvark v2", "Bison v2"]
    assert box.json("review") == other.json("review") == []


@pytest.mark.parametrize("first", [0, 1])
def test_teammates_keep_their_answers_and_all_that_was_on_its_way(box, tmp_path_factory, old, first):
    other, _ = start(box, tmp_path_factory, old, "--project")
    old(other, ("review", "approve", A, B, C, D, E, F, G), ("sync",))
    old(box, ("edit", A, "Aardvark v2"), ("forget", D), ("sync",))
    proposal = next(
        row["id"]
        for row in json.loads(old(other, ("sync",), ("review", "--json")).partition("\n\n")[2])
        if row["edit_of"]
    )
    old(other, ("review", "reject", proposal, D), ("sync",), ("edit", B, "Bison v2"), ("forget", F))
    old(box, ("edit", C, "Camel v2"), ("forget", E), ("sync",))
    settle(*((other, box) if first else (box, other)))

    def waiting(machine):
        return sorted((row["text"], row["forget_requested"]) for row in machine.json("review"))

    assert waiting(box) == [("Bison v2", False), ("Ferret v1", True)]
    assert waiting(other) == [("Camel v2", False), ("Eland v1", True)]
    assert texts(box) == ["Aardvark v2", "Bison v1", "Camel v2", "Ferret v1", "Gazelle v1"]
    assert texts(other) == ["Aardvark v1", "Bison v2", "Camel v1", "Dingo v1", "Eland v1", "Gazelle v1"]


def test_a_repository_that_was_put_back_before_the_upgrade_undoes_nothing(box, tmp_path_factory, old):
    other, remote = start(box, tmp_path_factory, old)
    before = box.git("rev-parse", "HEAD", cwd=remote).strip()
    old(box, ("edit", A, "Aardvark v2"), ("forget", B), ("sync",))
    box.git("update-ref", "HEAD", before, cwd=remote)
    settle(other, box)
    assert texts(box)[:2] == texts(other)[:2] == ["Aardvark v2", "Camel v1"] and box.json("review") == []
