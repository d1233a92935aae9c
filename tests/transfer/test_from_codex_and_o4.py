import contextlib
import sqlite3

from tests.transfer.sources import bring, rows, snapshot, write

HANDBOOK = """# Task Group: Billing exports

scope: nightly exports
applies_to: cwd={cwd}; reuse_rule=this checkout

## Task 1: Repair the export, success

### rollout_summary_files

- rollout_summaries/one.md (cwd={cwd}, updated_at=2026-03-02T10:00:00+00:00, thread_id=1)

### keywords

- csv, export

## Reusable knowledge

- Exports are written as CSV [Task 1]

## Failures and how to do differently

- A stale lock stalls the export; delete it [Task 1][Task 2]
"""
SUMMARY = """v1

## User Profile

Works on billing.

## User preferences

- Short answers

## What's in Memory

### billing

- exports: csv
"""


def test_codexs_memories_are_pending_and_stay_with_their_project(box):
    store, other = box.home / ".codex/memories", box.root / "other"
    other.mkdir()
    write(store / "MEMORY.md", HANDBOOK.format(cwd=other))
    write(store / "memory_summary.md", SUMMARY)
    write(store / "extensions/ad_hoc/notes/2026-04-05T06-07-08-time-zone.md", "Use UTC in logs.\n")
    for name in ("raw_memories.md", "rollout_summaries/one.md", "skills/a/SKILL.md", ".git/x.md"):
        write(store / name, "- okapi")
    before = snapshot(store)
    result = bring(box, "codex")
    assert "5 pending" in result.stdout
    assert "2 in the folders of other projects" in result.stdout
    assert "3 files left out" in result.stderr
    assert rows(box) == {}
    here = rows(box, "pending")
    assert set(here) == {"Works on billing.", "Short answers", "Use UTC in logs."}
    assert here["Short answers"]["kind"] == "preference"
    assert here["Use UTC in logs."]["created_at"] == "2026-04-05T06:07:08Z"
    there = rows(box, "pending", cwd=other)
    row = there["Failures and how to do differently: A stale lock stalls the export; delete it"]
    assert (row["kind"], row["topic"], row["created_at"]) == (
        "pattern",
        "Billing exports",
        "2026-03-02T10:00:00Z",
    )
    box.cli("review", "reject", here["Short answers"]["id"])
    assert "0 added, 0 updated, 5 skipped" in bring(box, "codex").stdout
    assert snapshot(store) == before


def test_codexs_raw_memories_serve_until_they_are_summed_up(box):
    write(box.root / "codex/memories_v2/raw_memories.md", "## Thread `1`\ncwd: /gone\n\n- Exports are CSV")
    bring(box, "codex", env={"CODEX_HOME": str(box.root / "codex")})
    assert list(rows(box, "pending")) == ["In /gone: Exports are CSV"]


def database(path, script):
    path.parent.mkdir(parents=True, exist_ok=True)
    db = sqlite3.connect(path)
    db.executescript(script)
    return contextlib.closing(db)


def test_o4s_databases_are_inspected_and_only_read(box):
    folder = box.project / ".o4"
    write(folder / "memory/notes.md", "- Routes live in api/")
    write(box.home / ".o4/agent-memory/tester/MEMORY.md", "- Run the slow tests")
    with database(
        box.home / ".o4/memory/global.db", "CREATE TABLE memory (Text); INSERT INTO memory VALUES ('Tabs')"
    ):
        pass
    script = """
        PRAGMA journal_mode = WAL;
        CREATE TABLE entries (id INTEGER PRIMARY KEY, memoryType, content, tags, created_at, deleted_at);
        CREATE TABLE config (key, value);
        CREATE VIRTUAL TABLE memories USING fts5 (content);
        INSERT INTO config VALUES ('theme', 'okapi');
        INSERT INTO entries VALUES
            (1, 'Decision', 'We use Redis', '["cache", "infra"]', 1772445600000, NULL),
            (2, 'session_summary', 'Fixed the export', 'a, b', '2026-03-02 10:00:00', NULL),
            (3, 'novelty', 'Logs go to Loki', NULL, 'soon', NULL),
            (4, 'fact', 'okapi', NULL, NULL, 1),
            (5, 'fact', NULL, NULL, NULL, NULL),
            (6, 'fact', x'f1', NULL, NULL, NULL);
    """
    with database(folder / "memory/memory.db", script) as db:  # still open, so the rows are in its log
        before = snapshot(folder)
        result = bring(box, "o4")
        assert snapshot(folder) == before
        for remark in ("text from `content`", "not read: `config`", "1 row of", "row 5 of", "row 6 of"):
            assert remark in result.stderr
        pending = rows(box, "pending")
        assert len(pending) == 6
        redis = pending["We use Redis"]
        assert (redis["kind"], redis["tags"]) == ("decision", ["cache", "infra"])
        assert redis["created_at"] == pending["Fixed the export"]["created_at"] == "2026-03-02T10:00:00Z"
        assert pending["Fixed the export"]["kind"] == "episode"
        assert (pending["Tabs"]["scope"], pending["Run the slow tests"]["scope"]) == (
            "global",
            "agent:tester",
        )
        db.executescript("UPDATE entries SET content = 'Postgres it is' WHERE id = 1")
    assert "0 added, 1 updated, 5 skipped" in bring(box, "o4").stdout
    assert rows(box, "pending")["Postgres it is"]["id"] == redis["id"]
    assert b"okapi" not in box.stored_bytes()


def test_o4s_own_project_folder_is_named_by_the_user_and_active(box):
    folder = box.home / ".o4/projects/ab12/memory"
    write(folder / "MEMORY.md", "- We use Redis")
    assert "--from o4 FOLDER" in bring(box, "o4").stderr
    bring(box, "o4", folder)
    assert rows(box)["We use Redis"]["scope"] == "project"


def test_what_is_not_understood_is_refused(box):
    with database(box.root / "odd.db", "CREATE TABLE things (a, b)"):
        pass
    causes = {
        box.root / "odd.db": "things(a, b)",
        write(box.root / "text.db", "words " * 50): "SQLite",
        write(box.root / "session-memory.json", "[]"): "keys and values",
    }
    for path, cause in causes.items():
        result = bring(box, "o4", path, check=False)
        assert (result.returncode, result.stderr.count("\n")) == (1, 1)
        assert str(path) in result.stderr
        assert cause in result.stderr
