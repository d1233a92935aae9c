"""Sharing is a choice, note by note, and each side knows whose words it reads."""

import json

import pytest

from tests.cli.support import refusal
from tests.sandbox import Sandbox

ORIGIN = "https://git.example.test/team/shop.git"
ROUNDING, PREFERENCE = "Invoices are rounded half-even", "I prefer tabs in the exporter"


def bare(box, name="team.git"):
    box.git("init", "--quiet", "--bare", box.root / name)
    return box.root / name


def checkout(box, name):
    box.git("init", "--quiet")
    box.git("remote", "add", "origin", ORIGIN)
    box.git("config", "--global", "user.name", f"{name} at home")
    box.git("config", "--global", "user.email", "home@example.test")
    box.git("config", "user.name", name)
    box.git("config", "user.email", f"{name}@work.example.test")
    return box


def history(box, remote):
    return box.git("log", "--all", "--patch", "--format=fuller", cwd=remote)


def sync(*people):
    for person in people:
        person.cli("sync")


@pytest.fixture
def team(box, tmp_path_factory):
    ann, bob, remote = (
        checkout(box, "Ann"),
        checkout(Sandbox(tmp_path_factory.mktemp("bob")), "Bob"),
        bare(box),
    )
    for person in (ann, bob):
        person.cli("sync", "setup", remote, "--project")
    return ann, bob, remote


def test_setting_up_offers_the_notes_and_shares_none(box):
    checkout(box, "Ann")
    (box.root / "me.md").write_text("- The user is interviewing at Initech.\n")
    (box.root / "me.jsonl").write_text(json.dumps({"text": "Initech pays more", "shared": True}))
    for file in ("me.md", "me.jsonl"):
        box.cli("import", box.root / file)
    id = box.json("remember", ROUNDING)["id"]
    said = box.cli("sync", "setup", remote := bare(box), "--project").stdout
    assert ROUNDING in said and "afterword share" in said and ROUNDING not in history(box, remote)
    box.cli("share", id[:8])
    box.cli("sync")
    assert ROUNDING in history(box, remote) and "Initech" not in history(box, remote)


def test_unsharing_withdraws_a_note_and_keeps_later_edits_here(team):
    ann, bob, remote = team
    id = ann.json("remember", ROUNDING)["id"]
    ann.cli("review", "share", id)
    sync(ann, bob)
    assert "history still holds" in ann.cli("unshare", id).stderr
    ann.cli("edit", id, "Okapis are shy")
    sync(ann, bob, ann)
    assert bob.json("review") == [] and "Okapis" not in history(ann, remote)
    assert [(row["text"], row["shared"]) for row in ann.json("list")] == [("Okapis are shy", False)]
    ann.cli("share", id)
    sync(ann, bob)
    assert [row["text"] for row in bob.json("review")] == ["Okapis are shy"]


def test_unsharing_a_teammates_note_only_stops_my_edits(team):
    ann, bob, remote = team
    ann.cli("share", id := ann.json("remember", ROUNDING)["id"])
    sync(ann, bob)
    bob.cli("review", "approve", id)
    bob.cli("unshare", id)
    bob.cli("edit", id, "Okapis are shy")
    sync(bob, ann)
    assert ann.json("review") == [] and "Okapis" not in history(ann, remote)


def test_what_replaces_a_shared_note_or_leaves_its_project_is_not_shared(team):
    ann, _, remote = team
    first, second = (ann.json("remember", text)["id"] for text in (ROUNDING, PREFERENCE))
    ann.cli("share", first, second)
    ann.cli("remember", "Okapis are shy", "--replaces", first)
    ann.cli("edit", second, "--global")
    ann.cli("edit", second, "Okapis are rare", "--scope", "project")
    ann.cli("sync")
    assert "Okapis" not in history(ann, remote)
    assert "Only a project's notes" in refusal(
        ann.cli("share", ann.json("remember", "Be brief", "--global")["id"], check=False)
    )


def test_a_teammates_note_and_edit_name_them_to_the_user_and_the_model(team):
    ann, bob, remote = team
    ann.cli("share", id := ann.json("remember", ROUNDING)["id"])
    sync(ann, bob)
    bob.cli("review", "approve", id)
    bob.cli("edit", id, "Invoices are rounded up")
    bob.cli("share", bob.json("remember", PREFERENCE)["id"])
    sync(bob, ann)
    waiting = ann.json("review")
    assert [(row["teammates"], row["source"]["host"]) for row in waiting] == [(["Bob"], "")] * 2
    assert ann.cli("review").stdout.count("by Bob") == 2
    ann.cli("review", "approve", *(row["id"] for row in waiting))
    given = ann.start().context
    assert f"{PREFERENCE} (by teammate Bob)" in given and "rounded up (by teammate Bob)" in given
    assert "by teammate Ann" in bob.prompt("how are invoices rounded?").context
    assert "Bob <Bob@work.example.test>" in history(ann, remote) and "home" not in history(ann, remote)


def test_commits_carry_an_identity_that_the_users_settings_give_this_folder(box):
    box.git("init", "--quiet")
    (box.home / "work").write_text("[user]\nname = Ann at work\nemail = ann@work.example.test\n")
    box.git("config", "--global", "user.name", "Ann at home")
    box.git("config", "--global", "user.email", "ann@home.example.test")
    box.git("config", "--global", f"includeIf.gitdir:{box.project}/.path", str(box.home / "work"))
    box.cli("sync", "setup", remote := bare(box), "--project")
    box.cli("share", box.json("remember", ROUNDING)["id"])
    box.cli("sync", cwd=box.home)
    assert "ann@work" in history(box, remote) and "home" not in history(box, remote)


@pytest.mark.parametrize("names", [("магазин", "зарплата"), ("दिल", "दाल"), ("🛒", "💰")])
def test_projects_with_names_in_any_script_stay_apart(box, tmp_path_factory, names):
    remote, people = bare(box), (box, Sandbox(tmp_path_factory.mktemp("bob")))
    for person, name in zip(people, names, strict=True):
        (folder := person.root / name).mkdir()
        person.cli("share", person.json("remember", f"Okapi {name}", cwd=folder)["id"], cwd=folder)
        person.cli("sync", "setup", remote, "--project", "--trust", cwd=folder)
    sync(*people)
    assert [len(person.json("list", "--all")) for person in people] == [1, 1]


def push(box, remote, *names):
    box.git("init", "--quiet", folder := box.root / f"clone-{len(names)}")
    for name in names:
        (folder / name).write_text("text\n")
    for command in (
        ("add", "."),
        ("commit", "-qm", "Start"),
        ("push", "-q", remote, f"HEAD:refs/heads/b{len(names)}"),
    ):
        box.git(*command, cwd=folder)


@pytest.mark.parametrize("address", ["upstream", "push URL", "origin, from elsewhere", "never seen"])
def test_private_sync_refuses_every_address_of_a_repository_that_holds_code(box, address):
    code, cwd = bare(box, "code.git"), box.project
    box.git("init", "--quiet")
    box.git("remote", "add", "origin", code if "origin" in address else ORIGIN)
    if address == "upstream":
        box.git("remote", "add", "upstream", code)
    elif address == "push URL":
        box.git("remote", "set-url", "--push", "origin", code)
    elif address == "never seen":
        push(box, code, "README.md", "app.py")
    else:
        cwd = box.home
    box.cli("remember", ROUNDING)
    assert "holds code" in refusal(box.cli("sync", "setup", f"file://{code}", cwd=cwd, check=False))
    assert ROUNDING not in history(box, code) and box.json("sync", "status") == []


def test_a_private_repository_may_have_a_readme_but_sync_stops_once_code_arrives(box):
    push(box, remote := bare(box), "README.md")
    box.cli("sync", "setup", remote)
    push(box, remote, "README.md", "app.py")
    box.cli("remember", ROUNDING)
    assert "holds code" in refusal(box.cli("sync", check=False))
    assert ROUNDING not in history(box, remote)


def test_undoing_a_share_withdraws_a_note_that_it_had_approved(team):
    ann, _, remote = team
    ann.stop(f"Done.\n\nAfterword note (fact): {ROUNDING}")
    ann.cli("share", ann.json("list")[0]["id"])
    sync(ann)
    assert ROUNDING in ann.git("grep", "", "afterword/shared/shop", cwd=remote)
    ann.cli("undo")
    sync(ann)
    assert ROUNDING not in ann.git("grep", "", "afterword/shared/shop", cwd=remote)
