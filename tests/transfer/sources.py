"""Other tools' memory files, in a test's throwaway home."""

from afterword.clients.claude import folder_name

FACT = "Integration tests hit a real database.\n\n**Why:** mocks hid a broken migration."
NOTE = f"""---
name: real-database
description: Policy on test doubles
metadata:
  type: feedback
modified: 2026-03-02T10:00:00Z
---

{FACT}
"""


def claude_folder(box):
    return box.home / ".claude/projects" / folder_name(str(box.project)) / "memory"


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def bring(box, tool, *arguments, **options):
    return box.cli("import", "--from", tool, *arguments, **options)


def rows(box, status="active", **options):
    return {row["text"]: row for row in box.json("list", "--status", status, **options)}


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
