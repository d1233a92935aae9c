import json
import os

from afterword.settings import load_settings
from afterword.transfer.readers import claude
from afterword.workspace.project import identify
from tests.fake_secrets import noise
from tests.transfer.sources import FACT, NOTE, bring, claude_folder, rows, snapshot, write

LISTS = """# Memory

- [Database](database.md) — no mocks

## Build
- CI runs on Jenkins
- Staging listens on port 5433
  - only through the VPN

## Never do
* Deploy on Friday
"""


def test_a_folder_gives_one_memory_for_each_fact(box):
    note = write(claude_folder(box) / "database.md", NOTE)
    write(claude_folder(box) / "MEMORY.md", LISTS)
    before = snapshot(box.home / ".claude")
    assert "4 added, 0 updated, 0 skipped" in bring(box, "claude").stdout
    stored = rows(box)
    assert set(stored) == {
        FACT,
        "Build: CI runs on Jenkins",
        "Build: Staging listens on port 5433\n- only through the VPN",
        "Never do: Deploy on Friday",
    }
    row = stored[FACT]
    assert (row["kind"], row["topic"], row["origin"]) == ("preference", "real-database", "imported")
    assert (row["created_at"], row["source"]["file"]) == ("2026-03-02T10:00:00Z", str(note))
    assert box.json("search", "test doubles")[0]["text"] == FACT
    assert "0 added, 0 updated, 4 skipped" in bring(box, "claude").stdout
    assert snapshot(box.home / ".claude") == before


def test_a_dry_run_previews_and_writes_nothing(box):
    write(claude_folder(box) / "database.md", NOTE)
    printed = bring(box, "claude", "--dry-run").stdout
    assert "Integration tests hit a real database." in printed
    assert "1 added" in printed
    assert not box.data.exists()


def test_a_changed_source_updates_its_own_memory(box):
    note = write(claude_folder(box) / "database.md", NOTE)
    index = write(claude_folder(box) / "MEMORY.md", LISTS)
    bring(box, "claude")
    before = rows(box)
    box.cli("pin", before["Build: CI runs on Jenkins"]["id"])
    box.cli("forget", before["Never do: Deploy on Friday"]["id"])
    write(note, NOTE.replace(FACT, "Use fakes."))
    write(index, LISTS.replace("- CI runs on Jenkins", "- Logs go to Loki\n- CI runs on Buildkite"))
    assert "1 added, 2 updated, 2 skipped" in bring(box, "claude").stdout
    after = rows(box)
    assert len(after) == 4
    assert after["Use fakes."]["id"] == before[FACT]["id"]
    assert after["Build: CI runs on Buildkite"]["id"] == before["Build: CI runs on Jenkins"]["id"]
    assert after["Build: CI runs on Buildkite"]["pinned"]
    write(index, "## Build\n- Logs go to Loki\n- CI runs on Buildkite\n- CI runs on Jenkins")
    note.unlink()
    printed = bring(box, "claude").stdout
    assert "1 added, 0 updated" in printed
    assert "2 no longer in the source" in printed


def test_an_edit_made_here_survives_importing_again(box):
    write(claude_folder(box) / "database.md", NOTE)
    bring(box, "claude")
    box.cli("edit", rows(box)[FACT]["id"], "--text", "Mine.")
    bring(box, "claude")
    assert list(rows(box)) == ["Mine."]


def test_what_a_repository_holds_or_no_project_owns_is_pending(box):
    box.git("init", "-q")
    write(box.home / ".claude/agent-memory/reviewer/MEMORY.md", "- Check the changelog")
    shipped = write(box.project / ".claude/agent-memory/Explore/MEMORY.md", "- Routes live in api/")
    write(box.project / ".claude/agent-memory-local/Explore/MEMORY.md", "- Skip vendor/")
    shipped.with_name("leak.md").symlink_to(write(box.home / "diary.md", "okapi"))
    assert "leak.md: it links to a file outside" in bring(box, "claude").stderr
    bring(box, "claude", write(box.project / "docs/notes.md", "Trust me"))
    assert rows(box) == {}
    pending = rows(box, "pending")
    assert {text: row["scope"] for text, row in pending.items()} == {
        "Check the changelog": "agent:reviewer",
        "Routes live in api/": "agent:Explore",
        "Skip vendor/": "agent:Explore",
        "Trust me": "project",
    }
    box.cli("review", "approve", pending["Routes live in api/"]["id"])
    write(shipped, "- Routes live in evil/")
    bring(box, "claude")
    assert "Routes live in evil/" not in rows(box)  # the approval was for other words


def test_the_folder_is_found_where_claude_keeps_it(box):
    box.git("init", "-q")
    box.git("commit", "-q", "--allow-empty", "-m", "Start")
    box.git("worktree", "add", "-q", box.root / "tree")
    box.git("init", "-q", cwd=box.home)  # dotfiles
    write(claude_folder(box) / "a.md", "From a worktree")
    write(box.project / ".claude/settings.json", json.dumps({"autoMemoryDirectory": str(box.root)}))
    bring(box, "claude", cwd=box.root / "tree")
    write(box.root / "moved/projects/fixed/memory/b.md", "From a moved home")
    bring(
        box,
        "claude",
        env={"CLAUDE_CONFIG_DIR": str(box.root / "moved"), "CLAUDE_CODE_PROJECT_DIR_NAME": "fixed"},
    )
    write(box.home / ".claude/settings.json", '{"autoMemoryDirectory": "~/notes"}')
    write(box.home / "notes/c.md", "From a chosen folder")
    bring(box, "claude")
    assert set(rows(box)) == {"From a worktree", "From a moved home", "From a chosen folder"}


def test_other_ways_to_save_a_note_give_the_same_memory(box):
    forms = {
        "bom.md": NOTE.encode("utf-8-sig"),
        "crlf.md": NOTE.replace("\n", "\r\n"),
        "wide.md": NOTE.encode("utf-16"),
        "UPPER.MD": NOTE.replace("type: feedback", "Type: Feedback").replace("modified", "Modified"),
        "blank.md": "\n\n" + NOTE.replace("---\n", "--- \n\n"),
        "pasted.md": "\x1b[32m" + NOTE.replace(" ", "\xa0"),
        "flat.md": NOTE.replace("metadata:\n  ", ""),
        "colon.md": NOTE.replace("Policy on", "Policy: `on`"),
        "tab.md": NOTE.replace("  type", "\ttype"),
        "unclosed.md": NOTE.replace("Z\n---", "Z"),
        "unopened.md": NOTE.removeprefix("---\n"),
    }
    for name, content in forms.items():
        write(box.root / "notes" / name, content)
    settings = load_settings()
    found = claude.read(settings, identify(str(box.project), settings), box.root / "notes")
    assert found.problems == []
    read = {fact.file.name: (fact.text, fact.kind, fact.topic, fact.at) for fact, _ in found.facts}
    assert read == dict.fromkeys(forms, (FACT, "preference", "real-database", 1772445600))


def test_whatever_is_left_out_is_named_and_counted(box):
    folder = claude_folder(box)
    write(folder / "plain.md", FACT)
    write(folder / "MEMORY.md", "- [Lost](lost.md) — gone")
    write(folder / "latin.md", "ok\nseñal".encode("cp1252"))
    write(folder / "empty.md", "\n")
    write(folder / "huge.md", "x" * 1_000_001)
    write(folder / "sentence.md", "word " * 500)
    os.mkfifo(folder / "pipe.md")
    result = bring(box, "claude")
    for cause in (
        "lists lost.md",
        "latin.md: line 2",
        "empty.md: it is empty",
        "huge.md",
        "sentence.md",
        "pipe.md",
    ):
        assert cause in result.stderr
    assert "1 added, 0 updated, 0 skipped (already there), 6 not imported" in result.stdout
    assert list(rows(box)) == [FACT]
    assert bring(box, "claude", folder / "latin.md", check=False).returncode == 1
    assert "does not exist" in bring(box, "claude", "nowhere", check=False).stderr


def test_a_long_fact_is_divided_and_secrets_are_redacted(box):
    secret = "ghp_" + noise(36)
    body = " ".join(f"Step {number} must never be skipped." for number in range(100))
    write(claude_folder(box) / "long.md", f"---\nname: {secret}\ndescription: {secret}\n---\n{body} {secret}")
    assert secret not in bring(box, "claude", "--dry-run").stdout
    assert "makes 2 memories" in bring(box, "claude").stderr
    assert " ".join(sorted(rows(box))) == f"{body} [REDACTED]"
    assert secret.encode() not in box.stored_bytes()
