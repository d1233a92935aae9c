"""Different projects never share, and one project never splits."""

import os
import shutil

import pytest

from afterword.memory.model import Citation
from afterword.settings import load_settings
from afterword.workspace import citations
from afterword.workspace.project import identify, normalise_remote
from tests.fake_secrets import noise

REMOTE = "git@git.example.test:t/app.git"


def key(folder):
    return identify(str(folder), load_settings()).key


def repository(box, path, remote=""):
    folder = box.root / path
    folder.mkdir(parents=True, exist_ok=True)
    box.git("init", "-q", cwd=folder)
    box.git("commit", "-q", "--allow-empty", "-m", path, cwd=folder)
    if remote:
        box.git("remote", "add", "origin", remote, cwd=folder)
    return folder


@pytest.mark.parametrize(
    "spelling",
    [
        REMOTE,
        "git.example.test:/t/app",
        "https://git.example.test/t/app/",
        "https://GIT.example.test:443/T/App.git/",
        "ssh://git@git.example.test:2222/t/app.git",
        f"https://ci:{noise(12)}/@{noise(12)}@git.example.test/t/app.git",
        f"https://git.example.test/t/app.git?access={noise(24)}",
        "git.example.test/t/app",
    ],
    ids=range(8),
)
def test_spellings_of_a_remote(spelling):
    assert normalise_remote(spelling) == "git.example.test/t/app"


def test_the_same_name_is_not_the_same_project(box):
    assert key(repository(box, "north/api")) != key(repository(box, "south/api"))
    for side in ("east", "west"):
        (box.root / side / "api").mkdir(parents=True)
    assert key(box.root / "east/api") != key(box.root / "west/api")


@pytest.mark.parametrize("remote", ["", REMOTE])
def test_worktrees_subfolders_links_and_clones_share(box, remote):
    main = repository(box, "app", remote)
    (main / "packages/web").mkdir(parents=True)
    (box.root / "link").symlink_to(main)
    box.git("worktree", "add", "-q", "../feature", cwd=main)
    box.git("clone", "-q", "app", "copy", cwd=box.root)
    assert {key(box.root / name) for name in ("feature", "app/packages/web", "link", "copy")} == {key(main)}
    worktree = identify(str(box.root / "feature"), load_settings())
    assert (worktree.root, worktree.main_root) == (str(box.root / "feature"), str(main))


def test_a_submodule_is_its_own_project(box):
    library, main = (
        repository(box, "library", "https://git.example.test/t/lib"),
        repository(box, "app", REMOTE),
    )
    box.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", library, "vendor", cwd=main)
    assert key(main / "vendor") == key(library) != key(main)


def test_memories_follow_a_move_and_the_old_place_starts_afresh(box):
    first = key(repository(box, "app"))
    (box.root / "app").rename(box.root / "renamed")
    assert key(box.root / "renamed") == first
    assert key(repository(box, "app")) != first
    assert key(box.root / "renamed") == first


def test_a_folder_keeps_its_project_as_it_gains_git_and_changes_remote(box):
    first = key(box.project)
    repository(box, "shop", REMOTE)
    assert key(box.project) == first
    box.git("remote", "set-url", "origin", "https://git.example.test/t/renamed")
    assert key(box.project) == first
    assert key(repository(box, "fresh", "https://git.example.test/t/renamed")) == first


def test_another_repository_in_the_same_place_is_another_project(box):
    first = key(repository(box, "app", REMOTE))
    shutil.rmtree(box.root / "app")
    assert key(repository(box, "app", "https://git.example.test/t/other")) != first


def test_with_a_team_the_remote_decides_and_the_old_key_is_named(box):
    box.configure(gatewayUrl="https://memory.example.test")
    first = key(repository(box, "shop", REMOTE))
    box.git("remote", "set-url", "origin", "https://git.example.test/t/renamed")
    project = identify(str(box.project), load_settings())
    assert (project.key, project.former) == ("git.example.test/t/renamed", first)


def test_a_credential_in_the_remote_goes_nowhere_and_git_is_not_needed(box):
    token = noise(30)
    repository(box, "shop", f"https://ci:{token}@git.example.test/t/app.git")
    without_git = {"PATH": os.devnull}
    said = (
        box.prompt("Remember that CI runs on Buildkite", env=without_git).stdout + box.cli("project").stdout
    )
    assert "git.example.test/t/app" in said
    assert token not in said and token.encode() not in box.stored_bytes()
    assert len(box.json("list")) == 1


@pytest.mark.parametrize("name", ["señal ✓", "two\nlines", "\udcff", "a@b", "x" * 200], ids=range(5))
def test_any_folder_name_gives_a_usable_key(box, name):
    (box.root / name).mkdir()
    box.cli("remember", "CI runs on Buildkite", cwd=box.root / name)
    assert len(box.json("list", cwd=box.root / name)) == 1


def test_only_files_inside_the_checkout_are_cited_or_checked(box):
    (box.root / "outside.txt").write_text("a")
    (box.project / "link.txt").symlink_to(box.root / "outside.txt")
    (box.project / "Makefile").write_text("a")
    (box.project / "app.py").write_text("a")
    os.mkfifo(box.project / "pipe.txt")
    text = f"See ../outside.txt, link.txt, pipe.txt, missing.py, the Makefile and ({box.project}/app.py:12)."
    assert [file.path for file in citations.cite(text, str(box.project))] == ["Makefile", "app.py"]
    outside = [Citation(path, "0") for path in ("../outside.txt", "../gone", "/nowhere", "link.txt", "a\0b")]
    assert citations.check(outside, str(box.project)) == ""
