"""Importing the rules that people wrote for their agents."""

import pytest

from afterword.transfer.readers.rules import rule_files
from tests.transfer.sources import bring, claude_folder, rows, write

RULES = "- Never use default exports.\n- Always name the props type.\n"
PROJECTS = [
    "AGENTS.md", "AGENTS.override.md", "CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md", "GEMINI.md",
    "QWEN.md", ".claude/rules/a/b.md", ".cursor/rules/a.mdc", ".cursorrules", ".clinerules/a.md",
    ".clinerules/b.txt", "memory-bank/techContext.md", ".github/copilot-instructions.md",
    ".github/instructions/a.instructions.md",
]  # fmt: skip
USERS = [".claude/CLAUDE.md", ".codex/AGENTS.md", ".gemini/GEMINI.md", ".config/opencode/AGENTS.md"]


def test_a_checkouts_rules_wait_and_the_users_hold_everywhere(box):
    files = [
        write(folder / name, f"- Always follow rule {folder.name}{number}.\n")
        for folder, names in ((box.project, PROJECTS), (box.home, USERS))
        for number, name in enumerate(names)
    ]
    write(box.project / "README.md", "- Always read me.\n")
    assert sorted(rule_files(str(box.project))) == sorted(files)
    assert sorted(rule_files()) == sorted(files[len(PROJECTS) :])
    assert "import --from rules" in box.cli("doctor", check=False).stdout
    bring(box, "rules")
    assert [row["scope"] for row in rows(box, "pending").values()] == ["project"] * len(PROJECTS)
    assert [row["scope"] for row in rows(box).values()] == ["global"] * len(USERS)
    assert bring(box, "rules").stdout.startswith("0 added, 0 updated")
    assert "import --from rules" not in box.cli("doctor", check=False).stdout


@pytest.mark.parametrize(
    ("file", "named"),
    [
        (".cursor/rules/a.mdc", ".cursor/rules/a.mdc"),
        (".cursor/rules/web/a.mdc", ".cursor/rules"),
        (".clinerules", ".clinerules"),
        (".clinerules/a.txt", ".clinerules"),
        (".cursorrules", ".cursorrules"),
        ("memory-bank/systemPatterns.md", "memory-bank/"),
    ],
)
def test_by_path(box, file, named):
    write(box.project / file, RULES)
    box.cli("import", named)
    assert set(rows(box, "pending")) == {"Never use default exports.", "Always name the props type."}
    assert bring(box, "rules").stdout.startswith("0 added, 0 updated, 2 skipped")


@pytest.mark.parametrize(
    ("head", "globs"),
    [
        ("description: React\nglobs: *.tsx,src/*.{c,h}\nalwaysApply: false", ["*.tsx", "src/*.{c,h}"]),
        ('globs: ["*.tsx", "app/[id]/**"]', ["*.tsx", "app/[id]/**"]),
        ('globs: [\n  "*.tsx",\n  "*.jsx"\n]', ["*.tsx", "*.jsx"]),
        ("paths:\n- *.tsx\n- 'web/**' # the site\n- '!web/old/**'", ["*.tsx", "web/**"]),
        ('applyTo: "**/*.ts, **/*.tsx"', ["**/*.ts", "**/*.tsx"]),
        ("applyTo: '**'", []),
        ("description:\nglobs:\nalwaysApply: true", []),
        ("globs: *.tsx\nalwaysApply: true", []),
    ],
)
def test_globs_become_triggers(box, head, globs):
    box.cli("import", write(box.project / "a.mdc", f"---\n{head}\n---\n{RULES}"))
    triggers = [[file["path"] for file in row["files"]] for row in rows(box, "pending").values()]
    assert triggers == ([globs] if globs else [[], []])


def test_a_rule_for_some_files_comes_with_them_and_holds_no_call(box):
    write(box.home / ".copilot/instructions/a.instructions.md", f"---\napplyTo: '**/*.tsx'\n---\n{RULES}")
    bring(box, "rules")
    assert "default exports" not in box.start(harness="claude").context

    def edit(event, name):
        given = {"file_path": str(box.project / name)}
        return box.hook(event, harness="claude", tool_name="Edit", tool_input=given)

    assert edit("PreToolUse", "web/a.tsx").output == {"continue": True}
    assert edit("PostToolUse", "web/a.py").context == ""
    given = edit("PostToolUse", "web/a.tsx").context
    assert "Never use default exports." in given and "Always name the props type." in given


def test_imported_files_come_too_but_not_from_outside_the_checkout(box):
    write(box.project / "CLAUDE.md", "@docs/style.md\n@~/diary.md\n")
    write(box.project / "docs/style.md", "- Always use tabs.\n\n@../CLAUDE.md\n")
    write(box.home / "diary.md", "- I am looking for a job.\n")
    write(box.home / ".claude/CLAUDE.md", "@~/mine.md\n")
    write(box.home / "mine.md", "- Keep replies short.\n")
    bring(box, "rules")
    assert (set(rows(box, "pending")), set(rows(box))) == ({"Always use tabs."}, {"Keep replies short."})


@pytest.mark.parametrize("topic", ["password hashing", "API token", "secret: rotation", "the password is"])
def test_a_title_like_a_secrets_label_makes_no_note_of_the_index(box, topic):
    box.cli("remember", "Use argon2id for every new account", "--topic", topic)
    box.cli("export", "--to", "claude")
    write(claude_folder(box) / "keys.md", "Keys are rotated monthly.\n")
    with (claude_folder(box) / "MEMORY.md").open("a") as index:
        index.write(f"- [{topic}](keys.md) — when to rotate\n")
    bring(box, "claude")
    assert set(rows(box)) == {"Use argon2id for every new account", "Keys are rotated monthly."}


def test_each_rule_for_a_file_comes_with_it(box):
    for name, glob in (("okapi", "**/*.tsx"), ("tapir", "web/**"), ("zebra", "*.{ts,tsx}")):
        write(box.home / f".claude/rules/{name}.md", f"---\npaths: '{glob}'\n---\n- Never name a {name}.\n")
    bring(box, "rules")
    given = box.shell(f"cat {write(box.project / 'web/a.tsx', '')}", harness="codex").context
    assert [name in given for name in ("okapi", "tapir", "zebra")] == [True] * 3


def test_a_checkout_gives_its_rules_and_a_repository_of_notes_all(box):
    (notes := box.root / "notes").mkdir()
    for folder in (box.project, notes):
        box.git("init", "-q", cwd=folder)
        write(folder / "README.md", f"- Read about the {folder.name}.\n")
    write(box.project / "node_modules/a/README.md", "- Install me.\n")
    write(box.home / ".claude/CLAUDE.md", "- Keep replies short.\n")
    refused = box.cli("import", ".", check=False)
    assert refused.returncode == 1 and "no rule files" in refused.stderr
    write(box.project / ".cursor/rules/a.mdc", "- Never use tabs.\n")
    box.cli("import", ".")
    box.cli("import", notes)
    assert (set(rows(box, "pending")), rows(box)) == ({"Never use tabs.", "Read about the notes."}, {})
