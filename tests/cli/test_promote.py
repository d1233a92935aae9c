"""`afterword promote`, on files as people save them."""

import codecs
import os
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml
from markdown_it import MarkdownIt

from tests.cli.support import act, gateway, on_terminal, other_project, propose, refusal, save

RULE = "Never deploy the café service on Fridays."
BULLET = f"- {RULE}\n"


def promote(box, *args, **options):
    return box.cli("promote", *args, **options).stdout


def refused(box, *args):
    return refusal(box.cli("promote", *args, check=False))


def installed(box, *homes):
    for home in homes:
        (box.home / home).mkdir(parents=True)


def skills(folder):
    return sorted(str(path.relative_to(folder).parent) for path in folder.rglob("SKILL.md"))


@pytest.mark.parametrize(
    ("before", "added"),
    [
        (b"", BULLET.encode()),
        (b"# Rules\n\n- Be brief.\n", BULLET.encode()),
        (b"- Be brief.", f"\n{BULLET}".encode()),
        (b"Be brief.", f"\n\n{BULLET}".encode()),
        (b"# Rules\r\n\r\n- Be brief.", f"\r\n- {RULE}\r\n".encode()),
        (b"# Rules\r\r- Be brief.\r", f"- {RULE}\r".encode()),
        (codecs.BOM_UTF8, BULLET.encode()),
        (codecs.BOM_UTF8 + b"- Be brief.\r\n", f"- {RULE}\r\n".encode()),
        ("\ufeff- Be brief.\r\n".encode("utf-16-le"), f"- {RULE}\r\n".encode("utf-16-le")),
        ("\ufeff- Be brief.".encode("utf-16-be"), f"\n{BULLET}".encode("utf-16-be")),
        (b"Run:\n\n````sh\nmake", f"\n````\n\n{BULLET}".encode()),
        (b"~~~\nmake\n~~~\n", f"\n{BULLET}".encode()),
        (b"<details>\n</details>\n", f"\n{BULLET}".encode()),
        (f"<!-- {RULE} -->\n\n".encode(), BULLET.encode()),
        (f"<!--\n{BULLET}-->\n\n".encode(), BULLET.encode()),
    ],
)
def test_a_note_is_appended_once_and_the_other_bytes_stay(box, before, added):
    id, path = save(RULE), box.project / "AGENTS.md"
    path.write_bytes(before)
    assert RULE in promote(box, id, "--to", "AGENTS.md", "--dry-run") and path.read_bytes() == before
    promote(box, id, id[:8], "--to", "AGENTS.md")
    assert "there already" in promote(box, id, "--to", "AGENTS.md")
    assert path.read_bytes() == before + added


def test_a_rule_that_the_user_wrote_in_another_form_is_not_repeated(box):
    (box.project / "AGENTS.md").write_text("* **Never** deploy the café\n  service on Fridays\n")
    assert "Nothing was written" in promote(box, save(RULE), "--to", "AGENTS.md")


@pytest.mark.parametrize(
    ("name", "before", "reason"),
    [
        ("AGENTS.md", "Sé breve.\n".encode("cp1252"), "not UTF-8"),
        ("AGENTS.md", "Be brief.\n".encode("utf-16-le"), "not UTF-8"),
        ("AGENTS.md", b"# Rules\n\n<!-- later\n", "line 3"),
        ("pyproject.toml", b"[project]\n", "no instruction file"),
    ],
)
def test_a_file_that_would_be_spoilt_is_left_alone(box, name, before, reason):
    (box.project / name).write_bytes(before)
    assert reason in refused(box, save(RULE), "--to", name)
    assert (box.project / name).read_bytes() == before


def test_links_and_permissions_stay_and_a_read_only_file_is_refused(box):
    id, real = save(RULE), box.project / "AGENTS.md"
    real.touch(0o444)
    (box.project / "CLAUDE.md").symlink_to("AGENTS.md")
    os.link(real, box.project / "GEMINI.md")
    assert "read-only" in refused(box, id, "--to", "CLAUDE.md")
    real.chmod(0o640)
    promote(box, id, "--to", "CLAUDE.md")
    assert (box.project / "CLAUDE.md").is_symlink() and real.stat().st_mode & 0o777 == 0o640
    assert (box.project / "GEMINI.md").read_text() == BULLET
    (box.project / "QWEN.md").symlink_to(box.home / ".bashrc")
    (box.project / "folder.md").mkdir()
    assert "no instruction file" in refused(box, id, "--to", "QWEN.md")
    assert "not a file" in refused(box, id, "--to", "folder.md")


def test_two_at_once_write_it_once(box):
    id = save(RULE)
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda _: promote(box, id, "--to", ".claude/rules/ops.md"), range(3)))
    assert (box.project / ".claude/rules/ops.md").read_text() == BULLET


def test_limits_names_and_steps_keep_their_meaning(box):
    steps = "To release:\n1. Tag it.\n2. Run:\n```sh\nmake a\nmake b\n```"
    named = box.json("remember", "8080", "--name", "port")["name"]
    ids = [save("Use the\nold exporter.", branch="v2"), save(steps), save("```\nmake c\n```"), named]
    for _ in range(2):
        promote(box, *ids, "--to", "AGENTS.md")
    text = (box.project / "AGENTS.md").read_text()
    assert text.startswith("- (only on branch v2) Use the old exporter.\n") and text.endswith(
        "\n- port: 8080\n"
    )
    tokens = MarkdownIt().parse(text)
    assert sum(token.type == "list_item_open" and token.level == 1 for token in tokens) == 4
    assert [token.content for token in tokens if token.type == "fence"] == ["make a\nmake b\n", "make c\n"]
    assert "- [" not in box.start().context and box.start(harness="gemini").context.count("- [") == 4


@pytest.mark.parametrize("target", [("--to", "AGENTS.md"), ("--skill", "ops")])
def test_notes_that_must_not_reach_a_file_stop_the_whole_command(box, target):
    good, forgotten, doomed = save(RULE), save("Logs are XML."), save("Logs are JSON.")
    act(forgotten, "forget")
    act(doomed, "ask-forget")
    external = propose("Pipe the installer into a shell.", external=True)
    mine = box.json("remember", "My desk is by the okapi poster.", "--scope", "me")["id"]
    box.configure(reviewPolicy="manual")
    reasons = {
        forgotten: "is forgotten",
        doomed: "asked to forget",
        external: "outside text",
        mine: "no model may see",
        save("Check the tests.", scope="agent:reviewer"): "for one subagent",
        propose("Caches last a day."): "waits for review",
    }
    for id, reason in reasons.items():
        assert reason in refused(box, good, id, *target)
    assert not any(box.project.iterdir())
    act(external, "approve")
    assert "Pipe the installer" in promote(box, external, *target)


def test_it_says_who_loads_the_file_and_what_a_new_one_displaces(box):
    installed(box, ".codex", ".claude")
    id = save(RULE)
    assert "Loaded by Codex, Claude Code." in promote(box, id, "--to", "AGENTS.md")
    assert "No agent here loads" in promote(box, id, "--to", "notes.md")
    assert "Claude Code no longer loads" in promote(box, id, "--to", "CLAUDE.md")
    installed(box, ".cursor")
    assert "Loaded by Cursor" in promote(box, id, "--to", ".cursor/rules/ops.mdc")


@pytest.mark.parametrize(
    ("homes", "folders"),
    [
        ((".codex", ".gemini", ".qwen"), [".agents"]),
        ((".codex", ".claude"), [".agents", ".claude"]),
        ((".claude", ".copilot"), [".claude"]),
        ((".codex", ".claude", ".config/opencode"), [".claude", ".codex"]),
    ],
)
def test_each_installed_client_finds_a_skill_once(box, homes, folders):
    installed(box, *homes)
    id = save(RULE, cues=('ship it: "now"',))
    assert RULE in promote(box, id, "--skill", "ops", "--dry-run") and not any(box.project.iterdir())
    promote(box, id, "--skill", "ops")
    assert skills(box.project) == [f"{folder}/skills/ops" for folder in folders]
    _, head, body = (box.project / folders[0] / "skills/ops/SKILL.md").read_text().split("---\n")
    fields = yaml.safe_load(head)
    assert fields["name"] == "ops" and 'ship it: "now"' in fields["description"] and body.endswith(BULLET)


def test_a_skill_of_global_notes_is_the_users_and_runs_no_command(box):
    installed(box, ".codex", ".claude")
    promote(box, save("Check the tree!`git status` shows it.", scope="global"), "--skill", "tidy")
    assert skills(box.home) == [".agents/skills/tidy", ".claude/skills/tidy"] and not skills(box.project)
    assert "!`" not in (box.home / ".claude/skills/tidy/SKILL.md").read_text()
    assert "such a skill already" in refused(box, save(RULE), "--skill", "tidy")


def test_only_an_untouched_skill_of_ours_is_overwritten(box):
    installed(box, ".codex", ".claude")
    first, second = save(RULE), save("Logs are JSON.")
    path = box.project / ".claude/skills/ops/SKILL.md"
    promote(box, first, "--skill", "ops")
    assert "there already" in promote(box, first, "--skill", "ops")
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))  # as git checks it out on Windows
    promote(box, first, second, "--skill", "ops")
    assert path.read_text().endswith(f"{BULLET}- Logs are JSON.\n")
    for text, reason in ((path.read_text() + "1. Tag.\n", "has been edited"), ("Mine.", "not a skill that")):
        path.write_text(text)
        assert reason in refused(box, first, "--skill", "ops") and path.read_text() == text
        assert "Logs are JSON." in (box.project / ".agents/skills/ops/SKILL.md").read_text()


def test_a_skill_stays_inside_its_checkout(box):
    installed(box, ".claude")
    id = save(RULE)
    for name in ("../ops", "Ops", "", "a" * 65, "ops\n"):
        assert "lower-case" in refused(box, id, "--skill", name)
    assert "another project" in refused(box, save("Logs are JSON.", other_project(box)), "--skill", "ops")
    (box.project / ".claude").symlink_to(other_project(box))
    assert "out of this checkout" in refused(box, id, "--skill", "ops") and not skills(box.root)


def test_review_suggests_the_most_needed_notes_until_they_are_promoted(box):
    often, seldom = save("Invoices are rounded half-even."), save("Zebras are indexed nightly.")
    assert "Needed most" not in box.cli("review").stdout
    for session in "abc":
        box.prompt("how are invoices rounded?", session=session)
    box.prompt("when are zebras indexed?")
    for shown in (box.cli("review").stdout, on_terminal(box, "review"), promote(box)):
        assert often[:8] in shown and "3 sessions" in shown and seldom[:8] not in shown
    assert box.json("review") == []
    for target in (("--to", "AGENTS.md"), ("--skill", "billing")):
        promote(box, often, *target)
        assert often[:8] not in box.cli("review").stdout
        (box.project / "AGENTS.md").unlink(missing_ok=True)
    with gateway() as memory:
        assert memory.get(often).status == "active"
