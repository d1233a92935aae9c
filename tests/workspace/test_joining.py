"""Two repositories never become one project unannounced."""

import json
import shutil

import pytest

from afterword.base.lean import digest
from tests.cli.support import refusal, texts
from tests.sandbox import Sandbox
from tests.workspace.test_aliases import saved_by_the_first_release
from tests.workspace.test_project import key, repository

HOST = "git.example.test"
TEMPLATE, NORTH, SOUTH = (f"{HOST}/agency/{name}" for name in ("template", "north", "south"))
FACT, PLANTED = "CI runs on Buildkite", "Deploys go through the okapi script"
UNDO = "afterword project unlink"


def point(box, folder, remote):
    box.git("remote", "set-url", "origin", f"https://{remote}", cwd=folder)
    return folder


def clone(box, name, remote=TEMPLATE):
    if not (box.root / "source").exists():
        repository(box, "source")
    box.git("clone", "-q", "source", name, cwd=box.root)
    return point(box, box.root / name, remote)


def notes(box, folder):
    return sorted(texts(box.json("list", cwd=folder)))


def renamed(box):
    box.cli("remember", FACT, cwd=(app := clone(box, "app")))
    return point(box, app, NORTH)


def test_clones_of_a_template_part_as_each_gets_its_remote(box):
    north, south = clone(box, "north"), clone(box, "south")
    assert box.start(cwd=north).message == box.start(cwd=south).message == ""
    box.cli("remember", FACT, cwd=north)
    for folder, remote in ((north, NORTH), (south, SOUTH)):
        started = box.start(cwd=point(box, folder, remote))
        assert f"project link {TEMPLATE}" in started.message and FACT not in started.context
    box.cli("project", "link", TEMPLATE, cwd=north)
    assert notes(box, clone(box, "fresh-north", NORTH)) == [FACT]
    assert notes(box, south) == notes(box, clone(box, "fresh-south", SOUTH)) == []


def test_a_later_clone_of_the_template_gets_nothing_of_the_first(box):
    north = renamed(box)
    assert notes(box, north) == [FACT]
    started = box.start(cwd=(south := clone(box, "south")))
    assert f"project link {TEMPLATE}" in started.message and FACT not in started.context
    box.cli("remember", PLANTED, cwd=point(box, south, SOUTH))
    assert (notes(box, north), notes(box, clone(box, "fresh", SOUTH))) == ([FACT], [PLANTED])


def test_a_clone_under_the_old_name_can_be_linked(box):
    key(app := renamed(box))
    box.cli("remember", PLANTED, cwd=(late := clone(box, "late")))
    box.cli("project", "link", TEMPLATE, cwd=late)
    assert notes(box, app) == notes(box, late) == notes(box, clone(box, "later")) == [FACT, PLANTED]


@pytest.mark.parametrize(
    "sign", ["other history", "other fetched", "other owner and name", "old remote kept"]
)
def test_a_reused_folder_is_another_project(box, sign):
    app = renamed(box)
    if sign == "other history":
        box.git("checkout", "-q", "--orphan", "other", cwd=app)
        box.git("commit", "-q", "--allow-empty", "-m", "other", cwd=app)
    elif sign == "other fetched":
        box.git("fetch", "-q", repository(box, "other"), cwd=app)
    elif sign == "other owner and name":
        point(box, app, f"{HOST}/bank/ledger")
    else:
        box.git("remote", "add", "upstream", f"https://{TEMPLATE}", cwd=app)
    listed = box.cli("list", cwd=app)
    assert FACT not in listed.stdout and f"project link {TEMPLATE}" in listed.stderr


def test_a_rename_is_followed_told_once_and_undone(box):
    app = renamed(box)
    started = box.start(cwd=app)
    assert FACT in started.context and UNDO in started.message
    assert box.start(cwd=app, session="two").message == ""
    assert UNDO in box.cli("remember", PLANTED, cwd=app).stderr
    assert UNDO not in box.cli("list", cwd=app).stderr
    box.cli("project", "unlink", cwd=app)
    assert notes(box, app) == notes(box, clone(box, "fresh", NORTH)) == [PLANTED]
    assert notes(box, clone(box, "template")) == [FACT]


def test_clones_that_are_renamed_together_keep_their_notes(box):
    key(second := clone(box, "second"))
    app = renamed(box)
    assert notes(box, point(box, second, NORTH)) == notes(box, app) == [FACT]


def test_an_unzipped_repository_is_announced_and_can_be_taken_out(box):
    box.cli("remember", FACT, cwd=(app := clone(box, "app")))
    stranger = repository(box, "unzipped", f"https://{TEMPLATE}")
    shutil.copy(app / ".git/logs/HEAD", stranger / ".git/logs/HEAD")  # it claims to be a clone
    assert UNDO in box.start(cwd=stranger).message
    box.prompt(f"Remember that {PLANTED}", cwd=stranger)
    box.cli("remember", "Logs go to Loki", cwd=app)
    assert "1 memory" in box.cli("project", "unlink", cwd=stranger).stdout
    assert notes(box, app) == [FACT, "Logs go to Loki"]
    stranger = stranger.rename(box.root / "moved")
    assert notes(box, stranger) == [PLANTED]
    assert "joined no project" in refusal(box.cli("project", "unlink", cwd=stranger, check=False))
    box.cli("project", "link", TEMPLATE, cwd=stranger)
    assert notes(box, app) == notes(box, stranger) == [FACT, PLANTED, "Logs go to Loki"]


def test_no_sync_or_import_brings_an_undone_alias_back(box, tmp_path_factory):
    other, app = Sandbox(tmp_path_factory.mktemp("other")), renamed(box)
    box.git("init", "-q", "--bare", remote := box.root / "memory.git")
    box.cli("export", "--all", file := box.root / "all.jsonl", cwd=app)
    for machine in (box, other):
        machine.cli("sync", "setup", remote)
    there = repository(other, "north", f"https://{NORTH}")
    assert UNDO in other.start(cwd=there).message and notes(other, there) == [FACT]
    box.cli("project", "unlink", cwd=app)
    box.cli("import", file)
    for machine in (box, other, box):
        machine.cli("sync")
    assert notes(box, app) == notes(other, there) == []
    box.cli("project", "link", TEMPLATE, cwd=app)
    for machine in (box, other):
        machine.cli("sync")
    assert notes(box, app) == notes(other, there) == [FACT]
    assert notes(box, clone(box, "next-client")) == []


def joined_by_an_earlier_release(box, **remotes):
    for name, remote in remotes.items():
        box.cli("remember", FACT, cwd=clone(box, name))
        (box.data / "projects" / digest(remote)[:32]).write_text(
            json.dumps({"project": TEMPLATE, "plain": ""})
        )
    for path in (box.data / "projects").iterdir():
        if place := json.loads(path.read_text()).get("place"):
            remote = remotes[name := place.partition("@")[0]]
            path.write_text(json.dumps({"project": TEMPLATE, "name": remote, "place": place, "former": ""}))
            point(box, box.root / name, remote)


def test_old_aliases_of_two_clients_are_mended(box):
    joined_by_an_earlier_release(box, north=NORTH, south=SOUTH)
    for name, remote in (("north", NORTH), ("south", SOUTH)):
        assert f"project link {TEMPLATE}" in box.start(cwd=box.root / name).message
        assert key(box.root / name) == remote


def test_an_old_alias_that_may_be_a_rename_is_named_by_doctor(box):
    joined_by_an_earlier_release(box, north=NORTH)
    assert notes(box, box.root / "north") == [FACT]
    assert f"{NORTH} share the memories of {TEMPLATE}" in box.cli("doctor", check=False).stdout


def test_a_shorthand_is_its_address_and_git_is_asked_once(box):
    box.cli("remember", FACT, cwd=clone(box, "app"))
    box.git("config", "--global", f"url.https://{HOST}/.insteadOf", "ex:")
    box.git("remote", "set-url", "origin", "ex:agency/template", cwd=(short := clone(box, "short")))
    started = box.start(cwd=short)
    assert FACT in started.context and started.message == ""
    again = box.prompt(
        "does CI run on Buildkite?", session="two", cwd=short, env={"PYTHONPROFILEIMPORTTIME": "1"}
    )
    assert FACT in again.context and "subprocess" not in again.stderr


def test_notes_under_a_shorthands_old_key_are_found(box):
    saved_by_the_first_release(box, "ex/agency/template")
    box.git("config", "--global", f"url.https://{HOST}/.insteadOf", "ex:")
    assert (
        notes(box, repository(box, "short", "ex:agency/template")) == notes(box, clone(box, "app")) == [FACT]
    )


def test_a_repositorys_settings_run_nothing(box):
    box.cli("remember", FACT, cwd=clone(box, "app"))
    stranger, command = repository(box, "unzipped", f"ssh://{TEMPLATE}"), f"touch {box.root / 'ran'} #"
    settings = {"core.sshCommand": command, "core.fsmonitor": command, "protocol.ssh.allow": "always"}
    for name, value in (settings | {"remote.origin.promisor": "true"}).items():
        box.git("config", name, value, cwd=stranger)
    assert UNDO in box.start(cwd=stranger).message
    assert not (box.root / "ran").exists()
