"""A note is left out exactly when the client loads a file that holds it."""

import json

import pytest

from afterword.clients.instructions import INSTRUCTIONS
from afterword.hooks import nested
from afterword.text.rule_file import holds, keys_of
from tests.gateway import mock
from tests.hooks.test_team_requests import join
from tests.server import running
from tests.transfer.sources import bring, claude_folder, rows, write

team = running.team
BAN = "Never run `make okapi` on a shared database."
ASK = "can I run make okapi on the shared database?"


def ban(box, text=BAN):
    box.cli("remember", text, "--kind", "constraint", "--command", "make okapi")


def before(box, **options):
    given = {"tool_name": "Bash", "tool_input": {"command": "make okapi"}, "harness": "claude", **options}
    answer = box.hook("PreToolUse", **given).output.get("hookSpecificOutput", {})
    return answer.get("permissionDecisionReason", "")


@pytest.mark.parametrize(
    ("file", "note", "expected"),
    [
        ("- Use pnpm.", "use pnpm", True),
        ("1. **Use pnpm.** It is faster\n   than npm.", "Use pnpm. It is faster than npm.", True),
        ("Use pnpm\nKeep replies short", "Keep replies short", True),
        ("- Steps: - build - push", "Steps:\n- build\n- push", True),
        ("- [Tools](tools.md) — Use pnpm", "Use pnpm", True),
        ("- 使用制表符。不要空格。", "使用制表符。", True),
        ("# A\n## Staging\n- Use port 80", "Staging: Use port 80", True),
        ("## Staging\n- Use port 90\n## Production\n- Use port 80", "Staging: Use port 80", False),
        ("Staging:\n- Use port 90\n\nProduction:\n- Use port 80", "Staging: Use port 80", False),
        ("- Never use pnpm.", "Use pnpm.", False),
        ("- Do not, whatever happens,\n  use pnpm.", "Use pnpm.", False),
        ("- Wrong: use pnpm.", "Use pnpm.", False),
        ("- Use pnpm.", "Wrong: use pnpm.", False),
        ("- Use pnpm in the web folder.", "Use pnpm.", False),
        ("- Use pnpm.", "Use pnpm. Pin its version.", False),
        ("<!--\n- Use pnpm.\n-->", "Use pnpm.", False),
        ("- Pass -v.", "Pass -V.", False),
        ("Retries:\n- Some", "Retries: 3.", False),
        ("- Use pnpm.", "---", False),
        ("**Staging**\n- Use port 80", "Staging: Use port 80", True),
        ("**Staging**\n- Use port 90\n\n**Live**\n- Use port 80", "Staging: Use port 80", False),
        ("## 2. Build ##\n- Use pnpm", "2. Build: Use pnpm", True),
        ("````md\n```\n# no heading\n````\n## A\n- Use pnpm", "A: Use pnpm", True),
    ],
)
def test_what_a_file_holds(file, note, expected):
    assert holds(keys_of(file), note) is expected


def test_all_that_was_imported_from_a_file_is_left_out_for_its_client_alone(box):
    text = """# Shop

## 1. Build
Before a release:
- Always bump the version, and
  never skip the changelog.
- Run these:
  - `make lint`
- Never tag by hand.

**Testing**
- Always use the fixtures.

```sh
# all of them
make test
```

Reviews
-------
1. Never merge your own work.
2. Always wait for the checks.
"""
    write(box.home / ".codex/AGENTS.md", text.replace("\n", "\r\n").encode("utf-8-sig"))
    bring(box, "rules")
    assert box.start(harness="claude").context.count("\n- [") == len(rows(box)) > 1
    assert "\n- [" not in box.start(harness="codex").context


WRAPPED = "".join(f"  - Restart service {number} by hand\n" for number in range(90))


@pytest.mark.parametrize(
    "text",
    [
        "# Shop\n> Last changed in May\n\n## I. Build\n### 1. Tools. Old and new\n- Never use npm\n",
        "## Git\n" + "All that follows is about one matter. " * 30 + "\n\n- Never rebase\n- Never amend\n",
        "## Ports\n| Name | Port |\n|---|---|\n| api | 80 |\n\nNever change these:\n\n```\na: 1\n```\n",
        f"## Nights\nNever do this, unless the\nteam agrees:\n- At night, and\n  alone\n{WRAPPED}",
    ],
    ids=["numbered headings", "abridged lead-in", "table and code", "divided fact"],
)
def test_an_import_is_found_in_its_own_file(box, text):
    write(box.project / "AGENTS.md", text)
    bring(box, "rules")
    notes = rows(box, "pending")
    assert notes and [note for note in notes if not holds(keys_of(text), note, is_imported=True)] == []
    assert not any(
        holds(keys_of(text.replace("Never", "Always")), note, is_imported=True)
        for note in notes
        if "Never" in note
    )


@pytest.mark.parametrize(
    ("file", "expected"),
    [
        ("# Agents\n## Staging\n- Use port 80", True),
        ("# Agents\n- Use port 80", True),
        ("# Agents\n## Production\n- Use port 80", False),
        ("# Agents\n# Production\n- Use port 80", False),
    ],
)
def test_an_import_is_found_under_another_title_but_no_other_condition(file, expected):
    assert holds(keys_of(file), "Shop > Staging: Use port 80", is_imported=True) is expected


def test_on_every_path_until_the_line_is_deleted(box):
    file = write(box.project / "CLAUDE.md", f"- Keep replies short.\n- {BAN}\n")
    box.start(harness="claude", session="early")
    ban(box)

    def given(session, *, starts=True):
        options = {"harness": "claude", "session": session}
        outputs = (
            box.start(**options | {"session": f"{session}s"}).context,
            box.hook("SubagentStart", agent_id=session, agent_type="general-purpose", **options).context,
            box.prompt(ASK, **options | {"session": f"{session}p"}).context,
            before(box, session=f"{session}h"),
            box.shell("make okapi", session=f"{session}t").context,
        )
        return ["shared database" in output for output in outputs]

    assert given("one") == [False] * 5
    assert "okapi" not in box.prompt("what is the weather like?", harness="claude", session="early").context
    assert "okapi" in box.hook("SubagentStart", harness="claude", agent_id="a", agent_type="Explore").context
    write(file, "- Keep replies short.\n")
    assert given("two") == [True] * 5
    assert "okapi" in box.prompt(ASK, harness="claude", session="ones").context
    box.prompt("what is the weather like?", harness="claude", session="onet")
    assert "okapi" in box.shell("make okapi", session="onet").context


def test_a_line_that_is_added_in_a_session_counts_from_the_next_context(box):
    write(box.project / "AGENTS.md", "- Keep replies short.\n")
    box.start()
    ban(box)
    write(box.project / "AGENTS.md", f"- Keep replies short.\n- {BAN}\n")
    assert "okapi" in box.prompt(ASK).context
    assert "okapi" not in box.start("compact").context


def test_a_ban_holds_a_call_late_in_a_session_and_a_preference_never(box):
    wish = "Always tell the team before `make okapi`."
    write(box.project / "CLAUDE.md", f"- {BAN}\n- {wish}\n")
    ban(box)
    box.cli("remember", wish, "--kind", "preference", "--command", "make okapi")
    box.cli("remember", "Never run it on a Friday.", "--kind", "constraint", "--command", "make okapi")
    reason = before(box)
    assert "Friday" in reason and "shared database" not in reason
    for _ in range(10):
        box.prompt("ok", harness="claude")
    reason = before(box)
    assert "shared database" in reason and "tell the team" not in reason
    assert before(box) == ""


@pytest.mark.parametrize("file", ["shop/CLAUDE.md", "home/.claude/CLAUDE.md"])
@pytest.mark.parametrize("store", ["embedded", "gateway", "both"])
def test_what_is_left_out_takes_no_room(box, request, store, file):
    rules = [f"Never deploy service number {number} with `make okapi`." for number in range(40)]
    write(box.root / file, "".join(f"- {rule}\n" for rule in rules))
    box.configure(tokenBudget=200)
    if store != "embedded":
        team, is_beside = request.getfixturevalue("team"), store == "both"
        join(box, team, "eva", "admin", tokenBudget=200, deadlineSeconds=20, personalNotes=is_beside)
    other = {"text": "Deploying any service with make okapi needs the wombat key."}
    notes = [other, *({"text": rule, "kind": "constraint", "pinned": True} for rule in rules)]
    lines = "".join(json.dumps(note | {"commands": ["make okapi"]}) + "\n" for note in notes)
    box.cli("import", write(box.root / "notes.jsonl", lines))

    def entries(result):
        return ["wombat" in line for line in result.context.splitlines() if line.startswith("- [")]

    assert entries(box.start(harness="claude")) == [True]
    subagent = {"agent_id": "a", "agent_type": "general-purpose"}
    assert entries(box.hook("SubagentStart", harness="claude", **subagent)) == []
    assert entries(box.shell("make okapi", **subagent)) == [True]


def test_a_gateway_hears_nothing_of_the_persons_own_files_and_may_ignore_the_rest(box):
    shared, own, local = "Use pnpm for scripts.", "I am looking for a job.", "My port is 8443."
    write(box.project / "CLAUDE.md", shared)
    write(box.project / "CLAUDE.local.md", local)
    write(box.home / ".claude/CLAUDE.md", own)
    results = [{"summary": text} for text in (shared, own, "Okapis are shy.")]
    with mock.serving(mock.always(200, {"search_id": "s1", "results": results})) as server:
        box.configure(gatewayUrl=server.url)
        context = box.prompt(ASK, harness="claude").context
    assert [text in context for text in (shared, own, "Okapis")] == [False, False, True]
    assert set(server.seen[0].json["loaded"].split()) == keys_of(shared)


def test_a_note_from_claudes_memory_is_withheld_only_where_that_memory_has_it(box):
    index = write(claude_folder(box) / "MEMORY.md", f"- {BAN}\n")
    bring(box, "claude")
    assert "okapi" not in box.start(harness="claude").context
    write(index, "- Some other line.\n" * 200 + f"- {BAN}\n")
    assert "okapi" in box.start(harness="claude").context
    index.unlink()  # as on another machine
    assert "okapi" in box.start(harness="claude").context


@pytest.mark.parametrize("file", ["api/CLAUDE.md", ".claude/rules/api.md"])
def test_a_file_that_a_read_loads_counts_from_then_on(box, file):
    write(box.project / file, "---\npaths: api/**\n---\n" * ("rules" in file) + f"- {BAN}\n")
    box.cli("remember", BAN, "--file", "api/")
    read = {"tool_name": "Read", "tool_input": {"file_path": str(write(box.project / "api/a.py", ""))}}
    assert "okapi" in box.prompt(ASK, harness="claude", session="two").context
    assert box.hook("PostToolUse", harness="claude", **read).context == ""
    assert "okapi" not in box.prompt(ASK, harness="claude").context


@pytest.mark.parametrize("agent", [{}, {"agent_id": "a", "agent_type": "general-purpose"}])
def test_a_nested_file_counts_even_if_its_read_calls_for_no_note(box, agent):
    write(box.project / "api/CLAUDE.md", f"- {BAN}\n")
    box.cli("remember", BAN, "--kind", "fact", "--command", "make okapi")
    read = {"tool_name": "Read", "tool_input": {"file_path": str(write(box.project / "api/v1/a.py", ""))}}
    box.prompt("what is the weather like?", harness="claude")
    assert "okapi" in box.shell("make okapi", harness="claude", session="two", **agent).context
    for is_first in (True, False):  # later reads are idle calls again
        result = box.hook(
            "PostToolUse", harness="claude", env={"PYTHONPROFILEIMPORTTIME": "1"}, **read, **agent
        )
        assert result.context == "" and ("afterword.hooks.turn" in result.stderr) is is_first
    assert box.shell("make okapi", harness="claude", **agent).context == ""


def test_every_name_of_a_nested_file_is_looked_for():
    tables = [files for files in INSTRUCTIONS.values() if files.is_nested]
    names = {name.partition("/")[0] for files in tables for name in (*files.project, *files.fallback)}
    assert names == set(nested.NAMES)


CODEX, GEMINI = "~/.codex/config.toml", ".gemini/settings.json"


@pytest.mark.parametrize(
    ("client", "file", "others", "is_loaded"),
    [
        ("codex", "AGENTS.md", {"AGENTS.override.md": "Hello"}, False),
        ("codex", "AGENTS.md", {CODEX: "project_doc_max_bytes = 10"}, False),
        ("codex", "TEAM.md", {CODEX: 'project_doc_fallback_filenames = ["TEAM.md"]'}, True),
        ("codex", "docs/a.md", {"AGENTS.md": "@docs/a.md"}, False),
        ("codex", "api/AGENTS.md", {}, False),
        ("claude", "AGENTS.md", {"~/.claude/CLAUDE.md": "Hello"}, True),
        ("claude", "AGENTS.md", {"../CLAUDE.md": "Hello"}, False),
        ("claude", "AGENTS.md", {"CLAUDE.md": "Also see @AGENTS.md."}, True),
        ("claude", "AGENTS.md", {"CLAUDE.md": "Never write `@AGENTS.md` here"}, False),
        ("claude", "../a.md", {"CLAUDE.md": "@../a.md"}, False),
        ("claude", "CLAUDE.md", {".claude/settings.json": '{"claudeMdExcludes": ["**/CLAUDE.md"]}'}, False),
        ("gemini", "AGENTS.md", {}, False),
        ("gemini", "AGENTS.md", {GEMINI: '{"context": {"fileName": "AGENTS.md"}}'}, True),
    ],
)
def test_which_files_count(box, client, file, others, is_loaded):
    ban(box)
    for name, text in (others | {file: f"- {BAN}\n"}).items():
        write(box.home / name[2:] if name[0] == "~" else box.project / name, text)
    assert ("okapi" not in box.start(harness=client).context) is is_loaded
