"""Codex's memories. One store serves all projects and a model writes most of it, so everything is pending."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from afterword.clients.codex import CLIENT
from afterword.memory.model import MAX_NAME
from afterword.settings import Settings
from afterword.text.clean import counted, one_line, shorten
from afterword.transfer.facts import EVERYWHERE, Fact, Findings, Placing
from afterword.transfer.markdown import HEADING, TEXT, Block, items
from afterword.transfer.readers.files import seconds
from afterword.transfer.readers.notes import Note, notes_in
from afterword.workspace.project import Project, identify

STORES = ("memories", "memories_v2")
_DISTILLED = "memory.md"
_WORKING = ("raw_memories.md", "rollout_summaries", "phase2_workspace_diff.md")
# Sections that only tell Codex where to look.
_ROUTING = ("rollout_summary_files", "keywords", "what's in memory", "what’s in memory")
# Sections that only say what kind of memory follows.
_OWN_TITLES = (
    "user profile",
    "user preferences",
    "general tips",
    "reusable knowledge",
    "references",
    "raw memories",
)
_BOOKKEEPING = re.compile(
    r"v\d+$|(?:scope|applies_to|updated_at|cwd|thread_id|rollout_path|rollout_summary_file|git_branch|keywords"
    r"|task|task_group|task_outcome):.*",
    re.IGNORECASE,
)
_SECTION_KINDS = {
    "preference": "preference",
    "failures": "pattern",
    "tips": "pattern",
    "references": "reference",
}


def read(settings: Settings, project: Project, path: Path | None) -> Findings:
    found = Findings()
    stores = [(path or Path(CLIENT.home())) / name for name in STORES]
    for store in stores if path is None or any(map(os.path.isdir, stores)) else [path]:
        notes = list(notes_in(store, project, found))
        summary = [block for note in notes if note.path.name.lower() == _DISTILLED for block in note.blocks]
        is_unread = any(path.name.lower() == _DISTILLED for path in found.unread if path.parent == store)
        is_distilled = is_unread or any(block.kind != HEADING for block in summary)
        left_out = []
        for note in notes:
            parts = [part.lower() for part in note.path.relative_to(store).parts]
            if (
                parts[:1] == ["skills"]
                or (parts[:1] == ["extensions"] and "notes" not in parts)
                or (is_distilled and not set(parts).isdisjoint(_WORKING))
            ):
                left_out.append(note)
            elif note.path.parent.name == "notes":
                found.facts += ((fact, EVERYWHERE) for fact in _requested(note, found))
            else:
                found.facts += _generated(note, settings)
        if left_out:
            found.remarks.append(
                f"{store}: {counted(len(left_out), 'file')} left out: skills, extensions' instructions, "
                "and raw material that MEMORY.md sums up. To import one, give it as the path."
            )
    return found


def _requested(note: Note, found: Findings) -> Iterator[Fact]:
    """Read a note that the user asked for, named `<timestamp>-<slug>.md`."""
    named = re.match(r"(\d{4}-\d\d-\d\d)[T_-](\d\d)-?(\d\d)-?(\d\d)Z?-?(.*)", note.path.stem)
    fact = note.whole()
    if not fact.text:
        found.fail(note.path, "it is empty")
    elif named:
        at = seconds("{}T{}:{}:{}".format(*named.groups()))
        yield fact._replace(at=at or fact.at, topic=fact.topic or named[5].replace("-", " "))
    else:
        yield fact


def _generated(note: Note, settings: Settings) -> Iterator[tuple[Fact, Placing]]:
    for title, group in _groups(note.blocks):
        text = "\n".join(block.text for block in group)
        placing = _placing(title, text, settings)
        at = max(map(seconds, re.findall(r"updated_at[=:] ?([\w:.+-]+)", text)), default=0)
        for item in items(list(_without_bookkeeping(group))):
            if any(heading.lower() in _ROUTING for heading in item.headings):
                continue
            section = item.headings[-1].lower() if item.headings else ""
            kind = next((kind for word, kind in _SECTION_KINDS.items() if word in section), "")
            headings = tuple(heading for heading in item.headings if heading.lower() not in _OWN_TITLES)
            fact = note.part(item._replace(headings=headings))
            topic = title.partition(":")[2].strip() or ("" if kind else fact.topic)
            yield fact._replace(kind=kind, topic=topic, at=at or fact.at), placing


def _groups(document: list[Block]) -> list[tuple[str, list[Block]]]:
    """List each task group's title and blocks. What belongs to none comes first, with no title."""
    groups: list[tuple[str, list[Block]]] = [("", [])]
    above: list[Block] = []
    depth = 0  # of the open group's heading
    for block in document:
        if block.kind == HEADING:
            above = [heading for heading in above if heading.depth < block.depth]
            if one_line(block.text).lower().startswith(("task group", "thread ")):
                groups.append((block.text, [*above, block._replace(text="")]))
                depth = block.depth
                continue
            above.append(block)
            # Only a title of the top level ends a group: a model is not strict about the others.
            depth = 0 if block.depth == 1 else depth
        groups[-1 if depth else 0][1].append(block)
    return groups


def _without_bookkeeping(group: list[Block]) -> Iterator[Block]:
    for block in group:
        lines = [
            line for line in block.text.split("\n") if block.kind != TEXT or not _BOOKKEEPING.match(line)
        ]
        text = re.sub(r" ?\[Task \d+\]", "", "\n".join(lines)).strip()
        if text or block.kind == HEADING:
            yield block._replace(text=text)


def _placing(title: str, text: str, settings: Settings) -> Placing:
    """Place a group of facts about one folder of this machine in that folder's project."""
    named = re.search(
        r"^ *(?:applies_to *:.*?\bcwd *=|cwd *:) *([^;\n]+)", text, re.IGNORECASE | re.MULTILINE
    )
    written = named[1].strip(" `\"'“”") if named else ""
    folder = os.path.expanduser(written)
    if os.path.isabs(folder) and os.path.isdir(folder):
        return Placing(identify(folder, settings, record=False).key)
    return EVERYWHERE._replace(
        meant_for=shorten(written or title.partition(":")[2].strip() or title, MAX_NAME)
    )
