"""One repository is one project, however its remote is spelt, and on whichever machine."""

import json
import shutil

import pytest

from afterword.base import folders
from afterword.base.lean import digest
from afterword.errors import InvalidError
from afterword.memory.model import Draft
from afterword.settings import load_settings
from afterword.workspace import aliases
from afterword.workspace.project import identify, normalise_remote
from tests.cli.support import gateway, refusal, save, texts, write_rows
from tests.workspace.test_project import key, repository

SHOP, AZURE = "github.com/acme/shop", "dev.azure.com/acme/web/_git/shop"
ALIASED, LEGACY = "git@work:acme/shop.git", "work/acme/shop"
FACT = "CI runs on Buildkite"
CONFIG = """\
Include conf.d/*
# Host work
Host github.com-home github.me  # two accounts
    HostName=github.com
Host github.com
\tHostname ssh.github.com
Host git.corp.test
    HostName inner.corp.test
Host tunnel
    HostName 127.0.0.1
Host gh-* !gh-not
    HostName "github.com"
Match exec "true"
    HostName wrong.test
Host *
    User git
"""


@pytest.fixture(autouse=True)
def ssh(box):
    (box.home / ".ssh/conf.d").mkdir(parents=True)
    (box.home / ".ssh/config").write_text(CONFIG, newline="\r\n")
    (box.home / ".ssh/conf.d/work").write_text("Host work\n  HostName github.com\nInclude config\n")


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        (ALIASED, SHOP),
        ("work:acme/shop", SHOP),
        ("ssh://git@work/acme/shop.git", SHOP),
        ("git@github.com-home:acme/shop.git", SHOP),
        ("git@github.me:acme/shop.git", SHOP),
        ("git@gh-two:acme/shop.git", SHOP),
        ("git@github.com:acme/shop.git", SHOP),
        ("ssh://git@ssh.github.com:443/acme/shop.git", SHOP),
        ("git@gh-not:acme/shop.git", "gh-not/acme/shop"),
        ("https://work/acme/shop", LEGACY),
        (LEGACY, LEGACY),
        ("git@git.corp.test:acme/shop", "git.corp.test/acme/shop"),
        ("git@tunnel:acme/shop", "tunnel/acme/shop"),
        ("https://acme@dev.azure.com/acme/Web/_git/shop", AZURE),
        ("git@ssh.dev.azure.com:v3/acme/Web/shop", AZURE),
        ("acme@vs-ssh.visualstudio.com:v3/acme/web/shop", AZURE),
        ("https://acme.visualstudio.com/DefaultCollection/web/_git/shop", AZURE),
        ("https://dev.azure.com/acme/_git/shop", "dev.azure.com/acme/shop/_git/shop"),
    ],
)
def test_the_usual_address(url, expected):
    assert normalise_remote(url) == expected


def test_a_drive_letter_is_no_host():
    spellings = ("C:/repos/shop", "c:\\\\repos\\\\shop\\\\", "file:///C:/repos/shop", "C:/repos/shop/.git")
    [one] = set(map(normalise_remote, spellings))
    assert one.startswith("shop@") and one != normalise_remote("D:/repos/shop")


def saved_by_the_first_release(box, legacy_key, *, with_alias=True):
    with gateway() as memory:
        memory.save(Draft(FACT, legacy_key))
    if with_alias:
        (box.data / "projects").mkdir(exist_ok=True)
        (box.data / "projects" / digest(legacy_key)[:32]).write_text(
            json.dumps({"project": legacy_key, "plain": ""})
        )


@pytest.mark.parametrize("with_alias", [True, False])
@pytest.mark.parametrize(
    ("url", "legacy_key", "other"),
    [
        (ALIASED, LEGACY, f"https://{SHOP}"),
        ("git@ssh.dev.azure.com:v3/acme/web/shop", "ssh.dev.azure.com/v3/acme/web/shop", f"https://{AZURE}"),
        ("C:/repos/shop", "c/repos/shop", "file:///C:/repos/shop"),
    ],
)
def test_an_old_key_stays_and_other_clones_join_it(box, url, legacy_key, other, with_alias):
    saved_by_the_first_release(box, legacy_key, with_alias=with_alias)
    old, new = repository(box, "shop", url), repository(box, "clone", other)
    assert [key(old), key(new), key(old)] == [legacy_key] * 3


def test_two_spellings_that_both_have_memories_keep_them_until_linked(box):
    save("Invoices are rounded half-even", clone := repository(box, "clone", f"https://{SHOP}"))
    saved_by_the_first_release(box, LEGACY)
    repository(box, "shop", ALIASED)
    assert texts(box.json("list")) == [FACT]
    assert f"project link {LEGACY}" in box.cli("project").stdout
    box.cli("project", "link", LEGACY)
    assert key(box.project) == key(clone) == SHOP
    assert len(box.json("list")) == 2 and "link" not in box.cli("project").stdout


def test_with_a_team_only_a_machine_that_used_the_old_key_keeps_it(box):
    repository(box, "shop", ALIASED)
    saved_by_the_first_release(box, LEGACY)
    box.configure(gatewayUrl="https://memory.example.test")
    kept = identify(str(box.project), load_settings())
    assert (kept.key, kept.usual) == (LEGACY, SHOP)
    shutil.rmtree(box.data / "projects")
    fresh = identify(str(box.project), load_settings())
    assert (fresh.key, fresh.former) == (SHOP, LEGACY)


def test_an_old_export_is_found(box):
    repository(box, "shop", ALIASED)
    box.cli("import", write_rows(box.root / "old.jsonl", [{"text": FACT, "project": LEGACY}]))
    assert texts(box.json("list")) == [FACT]


def test_only_remotes_that_lead_elsewhere_are_portable(box):
    key(box.project)
    key(repository(box, "same", "https://git.example.test/t/same"))
    key(moved := repository(box, "before"))
    key(moved.rename(box.root / "after"))
    assert aliases.portable(folders.find()) == {}
    first = key(app := repository(box, "app", "https://git.example.test/t/a"))
    for name in "bc":
        box.git("remote", "set-url", "origin", f"https://git.example.test/t/{name}", cwd=app)
        key(app)
    assert aliases.portable(folders.find()) == {digest(f"git.example.test/t/{n}")[:32]: first for n in "bc"}


def test_an_adopted_alias_decides_and_outlasts_the_next_remote(box):
    key(repository(box, "shop", f"https://{SHOP}"))
    aliases.adopt(folders.find(), given := {digest(SHOP)[:32]: "shop@0123456789ab"})
    project = identify(str(box.project), load_settings())
    assert (project.key, project.former) == ("shop@0123456789ab", SHOP)
    assert aliases.portable(folders.find()) == given
    box.git("remote", "set-url", "origin", "https://git.example.test/acme/renamed")
    assert key(box.project) == project.key


@pytest.mark.parametrize("bad", [{"../config.json": "a"}, {"b" * 32: ""}, {"b" * 32: "a\nb"}, {"b" * 32: 1}])
def test_one_bad_alias_stops_all(box, bad):
    with pytest.raises(InvalidError):
        aliases.adopt(folders.find(), {"a" * 32: SHOP} | bad)
    assert not box.data.exists()


def test_a_full_export_carries_aliases(box):
    save(FACT, repository(box, "shop", "https://git.example.test/acme/old"))
    box.git("remote", "set-url", "origin", f"https://{SHOP}")
    box.cli("export", "--all", file := box.root / "all.jsonl")
    assert "project_aliases" not in box.cli("export").stdout
    shutil.rmtree(box.data)
    save("Invoices are rounded half-even")
    assert f"project link {SHOP}" in box.cli("import", file).stderr
    assert FACT in box.prompt("which CI runs here, Buildkite?").context
    write_rows(file, [{"text": FACT, "project": SHOP, "project_aliases": ["../x"]}])
    assert "line 1: `project_aliases.0`" in refusal(box.cli("import", file, check=False))


def test_dotfiles_own_only_the_folders_that_they_track(box):
    repository(box, "home", "https://git.example.test/me/dotfiles")
    for name in ("taxes", "novel", "nvim", ".config/nvim"):
        (box.home / name).mkdir(parents=True)
    (box.home / ".config/nvim/init.lua").touch()
    box.git("add", ".config", cwd=box.home)
    assert key(box.home / ".config/nvim") == key(box.home) == "git.example.test/me/dotfiles"
    assert len({key(box.home / name) for name in ("", "taxes", "novel", "nvim")}) == 4


@pytest.mark.parametrize(
    ("pattern", "is_covered"),
    [("w*", True), ("*k", True), ("work*", True), ("wo*ork", False), ("w?rk", True), ("*or*", True)],
)
def test_wildcards_in_a_host_line(box, pattern, is_covered):
    (box.home / ".ssh/config").write_text(f"Host {pattern}\n  HostName github.com\n")
    assert normalise_remote(ALIASED) == (SHOP if is_covered else LEGACY)


@pytest.mark.parametrize("pattern", ["conf.d/*", "conf.d/w*", "conf.d/wor?", "*/work", "gone/* conf.d/work"])
def test_wildcards_in_an_include_pass_over_hidden_files(box, pattern):
    (box.home / ".ssh/conf.d/.old").write_text("Host work\n  HostName wrong.test\n")
    (box.home / ".ssh/config").write_text(f"Include {pattern}\n")
    assert normalise_remote(ALIASED) == SHOP


def test_a_mirror_does_not_change_the_key(box):
    repository(box, "shop", f"https://{SHOP}")
    box.git("config", "url.https://mirror.example.test/cache/.insteadOf", "https://github.com/")
    assert key(box.project) == SHOP
