import html
import json
import re

import pytest
import yaml
from markdown_it import MarkdownIt

from afterword.memory.model import Memory
from afterword.transfer.exporting import to_markdown
from afterword.transfer.facts import Findings
from afterword.transfer.readers import files
from tests.transfer.sources import FACT, NOTE, bring, claude_folder, rows, snapshot, write


def export(box, *arguments, **options):
    return box.cli("export", "--to", "claude", *arguments, **options)


def add(box, *records):
    box.cli("import", "-", stdin="\n".join(map(json.dumps, records)))


def test_export_touches_only_its_own_and_importing_it_adds_nothing(box):
    folder = claude_folder(box)
    write(folder / "database.md", NOTE)
    write(folder / "afterword-tips.md", "Mine")
    index = write(folder / "MEMORY.md", "\ufeff# Mine\r\n- [Database](database.md) — no mocks\r\n")
    bring(box, "claude")
    before = snapshot(folder)
    add(
        box,
        {"text": "Never deploy: on Friday\n---\n- really", "kind": "constraint", "topic": "Deploy [days]"},
        {"text": "Fixed the export", "kind": "episode"},
        {"text": "A guess", "reviewed": False},
        {"text": "A proposal", "status": "pending"},
    )
    assert "1 written" in export(box).stdout
    (path,) = set(snapshot(folder)) - set(before)
    fields = yaml.safe_load(path.read_text().split("\n---\n")[0])
    assert (fields["name"], fields["metadata"]) == ("deploy-days", {"type": "feedback"})
    line = f"- [Deploy days]({path.name}) — Never deploy: on Friday --- - really\r\n"
    assert index.read_bytes() == before[index] + line.encode()
    assert "0 written, 1 unchanged" in export(box).stdout
    assert "0 added, 0 updated" in bring(box, "claude").stdout
    box.cli("forget", box.json("search", "Friday")[0]["id"])
    assert "0 added" in bring(box, "claude").stdout
    assert "1 removed" in export(box).stdout
    assert snapshot(folder) == before


def test_a_file_that_claude_changed_is_left_alone_and_can_be_imported(box):
    add(box, {"text": "CI runs on Jenkins"})
    export(box)
    (path,) = claude_folder(box).glob("afterword-*")
    write(path, path.read_text().replace("Jenkins", "Buildkite"))
    before = snapshot(claude_folder(box))
    assert "left as it is" in export(box).stderr
    bring(box, "claude")
    export(box)
    assert snapshot(claude_folder(box)) == before
    assert "CI runs on Buildkite" in rows(box)


@pytest.mark.parametrize(("theirs", "width"), [(0, 1), (50, 40), (199, 1), (200, 1)])
def test_the_index_stays_within_what_claude_loads(box, theirs, width):
    mine = "\n" * theirs
    index = write(claude_folder(box) / "MEMORY.md", mine)
    add(
        box, *({"text": f"Note {number} " + "señal " * width, "pinned": number == 7} for number in range(250))
    )
    assert "MEMORY.md is full" in export(box).stderr
    text = index.read_text()
    assert text.startswith(mine)
    assert len(text.splitlines()) <= 200
    assert len(text.encode()) <= 25_000
    assert ("Note 7 " in text) == (theirs < 199)
    assert (text + index.with_name("afterword-more.md").read_text()).count("— Note ") == 250
    export(box)
    assert index.read_text() == text
    assert "0 added, 0 updated, 250 skipped (already there)." in bring(box, "claude").stdout


def test_an_export_too_large_for_a_source_is_still_ours(box, monkeypatch):
    add(box, *({"text": f"Okapi {number} " + "缓存" * 80} for number in range(2_500)))
    export(box)
    more = claude_folder(box) / "afterword-more.md"
    assert more.stat().st_size > files.MAX_FILE_BYTES
    monkeypatch.setattr(files, "MAX_FILES", 100)
    assert len(list(files.files_in(claude_folder(box), (".md",), Findings()))) > 2_500
    assert "0 added, 0 updated, 2,500 skipped (already there)." in bring(box, "claude").stdout
    word = re.findall(r"— (Okapi \d+ )", more.read_text())[0]
    box.cli("purge", next(row["id"] for row in box.json("search", word) if row["text"].startswith(word)))
    assert word not in more.read_text() and "Okapi" in more.read_text()


def test_an_export_fills_another_store(box):
    add(box, {"text": FACT, "kind": "reference"})
    export(box, box.root / "out")
    fresh = {"AFTERWORD_HOME": str(box.root / "fresh")}
    bring(box, "claude", box.root / "out", env=fresh)
    assert rows(box, env=fresh)[FACT]["kind"] == "reference"


def test_markdown_is_one_document(box):
    add(
        box,
        {
            "text": "Short answers",
            "kind": "preference",
            "topic": "tone",
            "pinned": True,
            "created_at": 1772445600,
        },
        {"text": "Gone", "status": "forgotten"},
    )
    expected = "# Memory of shop\n\n## Preferences\n\n- Short answers *(tone, 2026-03-02, pinned)*\n"
    assert box.cli("export", "--to", "markdown", env={"TZ": "UTC"}).stdout == expected
    box.cli("export", "--to", "markdown", box.root / "out.md", env={"TZ": "UTC"})
    assert (box.root / "out.md").read_text() == expected


@pytest.mark.parametrize(
    "text",
    [
        "<script>alert(1)</script> is blocked",
        "Use `x` and <img src=x onerror=y>",
        "<!-- hidden --> and &amp; stay",
        "Odd ` tick <b>and</b>\n\n<div>\nmore",
        "Escaped \\`<b>` tick",
        "![logo](https://example.test/a.png)",
    ],
)
def test_html_is_exported_as_text(text):
    page = MarkdownIt().render(to_markdown("<i>", [Memory(text, topic="<u>")]))
    assert set(re.findall(r"<(\w+|!)", page)) <= {"h1", "h2", "ul", "li", "p", "em"}
    assert set(text.split()) <= set(html.unescape(re.sub("<.*?>", "", page)).split())


def test_code_is_exported_as_it_is():
    assert "- Return `Vec<u8>` if a < b" in to_markdown("shop", [Memory("Return `Vec<u8>` if a < b")])
