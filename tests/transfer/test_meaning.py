"""An import never changes a meaning or widens a scope silently."""

import json
import os
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from afterword.base.lean import digest
from afterword.memory.model import MAX_TEXT
from afterword.settings import load_settings
from afterword.transfer import matching
from afterword.transfer.facts import Findings
from afterword.transfer.readers import codex
from afterword.transfer.readers.notes import read_folder
from afterword.workspace.project import Project
from tests.fake_secrets import noise
from tests.transfer.sources import bring, claude_folder, rows, write

GROUP = (
    "# Task Group: Billing\napplies_to: cwd={}; reuse_rule=x\n\n## Reusable knowledge\n- Exports are CSV\n"
)


def project_of(box):
    return Project("shop", str(box.project), str(box.project), "")


def facts(box, markdown, name="MEMORY.md"):
    write(box.root / "notes/billing.md", "Invoices")
    found = Findings()
    read_folder(write(box.root / "notes" / name, markdown), project_of(box), found)
    texts = [step.memory.text for step in matching.plan("claude", "", found, matching.Stored()).steps]
    assert found.problems == []
    return texts


@pytest.mark.parametrize(
    ("markdown", "expected"),
    [
        ("## Never do these\n### Git\n- Force-push to main.", ["Never do these > Git: Force-push to main."]),
        ("# Memory\n## Niemals\n- Pushen\n## Immer\n- Pushen", ["Niemals: Pushen", "Immer: Pushen"]),
        ("# Never keep in memory\n- Names", ["Never keep in memory: Names"]),
        ("禁止以下操作：\n- 强制推送", ["禁止以下操作： 强制推送"]),
        (
            "Never\n=====\n\nGit\n---\n- Rebase\n\nDB\n---\n- Drop",
            ["Never > Git: Rebase", "Never > DB: Drop"],
        ),
        ("**Never**\n\nGit:\n- Rebase\n\nDB:\n- Drop", ["**Never** Git: Rebase", "**Never** DB: Drop"]),
        ("Always:\n- Test\n\nNever:\n- Skip", ["Always: Test", "Never: Skip"]),
        ("Never:\n- Rebase\n\nDatabase:\n- Drop", ["Never:\n\n- Rebase\n\nDatabase:\n\n- Drop"]),
        ("Banned.\n- Use the VPN\n- Run the linter", ["Banned. Use the VPN", "Banned. Run the linter"]),
        ("## Old\nAll below is wrong.\n### Git\n- Rebase", ["Old > Git: All below is wrong. Rebase"]),
        ("- Never:\n- Run the job\n- Use the VPN", ["- Never:\n- Run the job\n- Use the VPN"]),
        ("- Test\nNever\n- Run the job", ["- Test\n  Never\n- Run the job"]),
        ("Never:\n\nRun the job.\n\nUse the VPN.", ["Never:\n\nRun the job.\n\nUse the VPN."]),
        (
            "- Run the job\n- Use the VPN\n\nNone of the above is allowed.",
            ["- Run the job\n- Use the VPN\n\nNone of the above is allowed."],
        ),
        ("Never:\n- Run the job\n\nThe VPN is slow.", ["Never: Run the job", "The VPN is slow."]),
        ("## Never push to main\n## Todo", ["Never push to main"]),
        ("## Ship\n1. build\n2. push", ["Ship:\n1. build\n2. push"]),
        ("To ship:\n1. build\n2. push", ["To ship:\n\n1. build\n2. push"]),
        ("Run it\n```sh\n# no heading\n- x\n```", ["Run it\n\n```sh\n# no heading\n- x\n```"]),
        ("- a\n\n**Why:** b\n\n<!-- c -->", ["- a\n\n**Why:** b"]),
        ("    - Run the job\n    - Use the VPN", ["Run the job", "Use the VPN"]),
        ("---\npaths:\n  - api/**\n---\n- Use the VPN", ["For api/**: Use the VPN"]),
    ],
)
def test_an_item_keeps_what_it_stands_under(box, markdown, expected):
    assert facts(box, markdown) == expected


def test_a_description_introduces_a_bare_list(box):
    assert facts(box, "---\ndescription: Banned\n---\n- Rebase\n- Drop", "a.md") == [
        "Banned:\n- Rebase\n- Drop"
    ]


@pytest.mark.parametrize(
    "second",
    [
        "Without it, jobs starve",
        "Jobs starve otherwise",
        "This is because of the lock",
        "Except on Fridays",
        "Sonst verhungern die Jobs",
        "Sinon on perd des tâches",
        "Иначе задачи зависают",
        "否则任务会饿死",
    ],
)
def test_an_item_stays_with_the_one_it_depends_on(box, second):
    both = f"- Workers need `PREFETCH=1`\n- {second}"
    assert facts(box, f"- CI runs on Jenkins\n{both}\n- Logs go to Loki") == [
        "CI runs on Jenkins",
        both,
        "Logs go to Loki",
    ]


def test_a_long_list_that_cannot_be_judged_overlaps(box):
    lines = [f"- Dienst {number} startet nachts neu" for number in range(100)]
    texts = facts(box, "## Niemals\n" + "\n".join(lines))
    assert all(text.startswith("Niemals:") and len(text) < 1_000 for text in texts)
    assert all(any(f"{lines[n]}\n{lines[n + 1]}" in text for text in texts) for n in range(99))


def test_each_piece_of_a_long_note_keeps_its_heading(box):
    steps = "\n".join(f"  - Restart service {number} by hand" for number in range(200))
    texts = facts(box, f"---\nname: ops\n---\n## Never\nIn production:\n- At night\n{steps}", "a.md")
    assert len(texts) > 2
    assert all(word in text for text in texts for word in ("Never", "In production:", "At night"))
    assert sum(text.count("Restart") for text in texts) == 200


@pytest.mark.parametrize(
    ("line", "is_kept"),
    [
        ("See `billing.md` for details. The exporter was removed.", True),
        ("billing.md: never edit by hand", True),
        ("See billing.md for why the exporter was removed", True),
        ("[Billing](billing.md) is out of date", True),
        ("[Billing](billing.md) — invoices. The exporter was removed.", True),
        ("[账单](billing.md) — 详情。导出器已删除。", True),
        ("[Billing](billing.md) — invoices", False),
        ("See `billing.md` for details.", False),
    ],
)
def test_a_pointer_with_more_to_it_is_kept(box, line, is_kept):
    assert facts(box, f"- {line}") == [line] * is_kept


SHAPES = ["# {}", "## {}", "- {}", "  - {}", "1. {}", "{}", "{}:", "- {}:", "**{}**", "```\n{}\n```", "> {}"]
PHRASES = ["Run the job w{}x", "Without it w{}x fails", "Sonst startet w{}x nie"]


@given(st.lists(st.tuples(*map(st.sampled_from, (SHAPES, PHRASES, ["\n", "\n\n"]))), max_size=12))
def test_no_line_of_any_document_is_lost(box, lines):
    markdown = "".join(shape.format(phrase.format(n)) + gap for n, (shape, phrase, gap) in enumerate(lines))
    texts = facts(box, markdown)
    assert all(f"w{n}x" in " ".join(texts) for n in range(len(lines)))
    assert all(len(text) <= MAX_TEXT for text in texts)


@pytest.mark.parametrize(
    "markdown", ["## API key\n- {}", "- Use the VPN\n\npassword:\n{}", "- Use the VPN\n- password:\n  {}"]
)
def test_a_secret_is_redacted_whichever_part_holds_its_label(box, markdown):
    secret = noise(14) + "7Qx"
    assert secret not in " ".join(facts(box, markdown.format(secret)))


@pytest.mark.parametrize("how", ["encoding", "permission"])
def test_an_unreadable_source_is_named_and_changes_nothing_else(box, monkeypatch, how):
    store = box.home / ".codex/memories"
    write(store / "raw_memories.md", "- okapi")
    write(store / "memory_summary.md", "- Short answers")
    index = write(store / "MEMORY.md", b"- se\xf1al" if how == "encoding" else "- Tabs")
    opened = Path.open

    def guarded(path, *arguments):
        if path == index and how == "permission":
            raise PermissionError(13, "Permission denied")
        return opened(path, *arguments)

    monkeypatch.setattr(Path, "open", guarded)
    found = codex.read(load_settings(), project_of(box), None)
    assert [fact.text for fact, _ in found.facts] == ["Short answers"]
    assert [problem.partition(":")[0] for problem in found.problems] == [str(index)]


@pytest.mark.skipif(os.geteuid() == 0, reason="root reads any folder")
def test_a_closed_folder_is_not_taken_for_a_removed_one(box):
    write(claude_folder(box) / "MEMORY.md", "- [A](old/a.md) — a\n- Use the VPN")
    closed = write(claude_folder(box) / "old/a.md", "Tabs").parent
    bring(box, "claude")
    closed.chmod(0)
    result = bring(box, "claude")
    closed.chmod(0o700)
    assert "Permission denied" in result.stderr
    assert "does not exist" not in result.stderr
    assert "no longer" not in result.stdout


def test_a_group_whose_folder_is_gone_is_not_widened_silently(box):
    folder = box.root / "billing"
    index = write(box.home / ".codex/memories/MEMORY.md", GROUP.format(folder))
    result = bring(box, "codex", "--dry-run")
    assert f"“{folder}” is not a folder on this machine" in result.stderr
    assert "1 global" in result.stdout
    assert f"In {folder}: Exports are CSV" in result.stdout
    folder.mkdir()
    bring(box, "codex")
    shutil.rmtree(folder)
    write(index, GROUP.format(folder) + "- Never use the old exporter")
    assert "1 added, 0 updated, 1 skipped" in bring(box, "codex").stdout
    assert rows(box, "pending") == {}


@pytest.mark.parametrize("arguments", [("--from", "claude"), ()])
def test_the_users_own_instructions_are_global(box, arguments):
    path = write(box.home / ".claude/CLAUDE.md", "# CLAUDE.md\n- Never use tabs")
    assert "1 global" in box.cli("import", *arguments, path).stdout
    assert rows(box, cwd=box.home)["Never use tabs"]["scope"] == "global"


def test_a_markdown_file_needs_no_flag(box):
    write(box.project / "NOTES.md", "- Run the linter")
    assert box.json("import", "NOTES.md") == {"added": 1, "updated": 0, "skipped": 0}
    assert list(rows(box, "pending")) == ["Run the linter"]
    box.cli("import", write(box.root / "rows.md", '{"text": "Tabs"}'))
    assert list(rows(box)) == ["Tabs"]
    box.cli("export", "--to", "markdown", box.root / "out.md")
    assert "JSON Lines" in box.cli("import", box.root / "out.md", check=False).stderr


def imported_before(box, path, *texts):
    """As the first release stored a file's items: each alone, without its headings."""
    source = {"harness": "claude", "file": str(path)}
    records = ({"text": text, "source": source | {"digest": digest(text, "")}} for text in texts)
    box.cli("import", "-", stdin="\n".join(map(json.dumps, records)))
    stored = rows(box)
    return [stored[text]["id"] for text in texts]


def test_earlier_fragments_gain_their_context_and_keep_what_people_did(box):
    texts = ["Force-push to main.", "Skip the hooks.", "Drop the tables.", "Workers need X", "Without it, no"]
    markdown = "## Never\n### Git\n- {}\n- {}\n- {}\n## Queue\n- {}\n- {}".format(*texts)
    push, hooks, drop, need, without = imported_before(
        box, write(claude_folder(box) / "MEMORY.md", markdown), *texts
    )
    box.cli("forget", hooks)
    box.cli("edit", drop, "--text", "Mine.")
    box.cli("pin", without)
    result = bring(box, "claude")
    assert "0 added, 2 updated, 2 skipped" in result.stdout
    assert need[:8] in result.stdout
    assert f"{drop[:8]} was edited here" in result.stderr
    expected = {
        "Never > Git: Force-push to main.": push,
        "Mine.": drop,
        "Queue:\n- Workers need X\n- Without it, no": without,
    }
    assert {text: row["id"] for text, row in rows(box).items()} == expected
    assert bring(box, "claude").stdout == "0 added, 0 updated, 4 skipped (already there).\n"


def test_a_forgotten_item_does_not_return_inside_its_list(box):
    path = write(claude_folder(box) / "MEMORY.md", "## Niemals\n- Eins\n- Zwei\n- Drei")
    box.cli("forget", imported_before(box, path, "Eins", "Zwei", "Drei")[1])
    bring(box, "claude")
    assert list(rows(box)) == ["Niemals:\n- Eins\n- […]\n- Drei"]
    write(path, path.read_text() + "\n- Vier")
    assert "0 added, 1 updated" in bring(box, "claude").stdout
    assert list(rows(box)) == ["Niemals:\n- Eins\n- […]\n- Drei\n- Vier"]


def test_numbered_facts_are_joined_without_the_forgotten_one(box):
    path = write(claude_folder(box) / "rules.md", "## Banned\n1. Rebase\n2. Drop\n3. Amend")
    box.cli("forget", imported_before(box, path, "Rebase", "Drop", "Amend")[0])
    bring(box, "claude")
    assert list(rows(box)) == ["Banned:\n1. […]\n2. Drop\n3. Amend"]


def test_an_item_that_was_joined_can_stand_alone_again(box):
    path = write(claude_folder(box) / "MEMORY.md", "- Eins\n- Zwei")
    imported_before(box, path, "Eins", "Zwei")
    bring(box, "claude")
    write(path, "- Zwei\n## Neu\n- Eins")
    bring(box, "claude")
    assert set(rows(box)) == {"Zwei", "Neu: Eins"}


def test_instructions_that_one_project_had_become_global_once(box):
    path = write(box.home / ".claude/CLAUDE.md", "- Never use tabs")
    box.cli("pin", *imported_before(box, path, "Never use tabs"))
    bring(box, "claude", path)
    assert [(row["scope"], row["pinned"]) for row in box.json("list")] == [("global", True)]
