"""Folders of Markdown notes, as Claude Code and o4 keep them: an index, and a file for each fact or topic."""

import os
import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from urllib.parse import unquote

from afterword.base.digest import digest
from afterword.errors import InvalidError
from afterword.interop.facts import (
    Fact,
    Findings,
    Placing,
    check_source,
    files_in,
    read_text,
    repository_of,
    seconds,
)
from afterword.interop.markdown import Item, front_matter, items
from afterword.memory.model import KINDS
from afterword.text.clean import one_line
from afterword.text.phrases import has, phrases, wording
from afterword.workspace.project import Project

INDEX = "MEMORY.md"
SUFFIXES = (".md", ".markdown")
AGENT_FOLDERS = ("agent-memory", "agent-memory-local")

_KINDS = {kind: kind for kind in KINDS} | {
    "user": "preference",
    "feedback": "preference",
    "project": "fact",
    "session_summary": "episode",
}
_POINTER = re.compile(
    r"(?:see\s+)?[*`]{0,2}(?:\[[^\n]{0,300}?\]\(<?([^)\n:]{1,300}?\.md)>?\)"
    r"|([\w./-]{1,300}\.md)[*`]{0,2}(?:$|:| [-—–] | for ))",
    re.IGNORECASE,
)
_WARNINGS = """
    never | dont | donts | not | no | avoid | deprecated | obsolete | forbidden | anti-pattern* | antipattern*
    nunca | jamas | evita* | prohibido | obsoleto*
"""


class Note:
    """One Markdown file."""

    def __init__(self, path: Path, found: Findings) -> None:
        self.path = path
        self.fields, self.body = front_matter(read_text(path))
        written = self.fields.get("modified", "")
        if written and not seconds(written):
            found.remarks.append(
                f"{path}: `modified` is not an ISO 8601 time, so the file's own date is used."
            )
        self.at = seconds(written) or int(path.stat().st_mtime)

    def whole(self) -> Fact:
        description = one_line(self.fields.get("description", ""))
        return Fact(
            self.body or description,
            self.path,
            self.at,
            key=self.path.name,
            kind=kind_of(self.fields.get("type", "")),
            topic=self.fields.get("name", ""),
            cues=(description,) if description and self.body and description not in self.body else (),
            tags=tags_in(self.fields.get("tags", "")),
            exported=self.exported_id,
        )

    def part(self, item: Item) -> Fact:
        heading = item.headings[-1] if item.headings else ""
        # Under "Never do this", an item alone would say the opposite.
        text = (
            f"{heading.rstrip(':')}: {item.text}" if has(wording(heading), phrases(_WARNINGS)) else item.text
        )
        topic = "" if heading.lower().endswith("memory") else heading
        return Fact(text, self.path, self.at, kind=kind_of(self.fields.get("type", "")), topic=topic)

    @property
    def exported_id(self) -> str:
        """The memory that `export` wrote this file from, unless its text has been changed since."""
        id, _, seal = self.fields.get("afterword", "").rpartition(" ")
        return id if seal == export_seal(self.body) else ""


def export_seal(text: str) -> str:
    return digest(one_line(text))[:16]


def kind_of(written: str) -> str:
    return _KINDS.get("_".join(written.lower().replace("-", " ").split()), "")


def tags_in(written: str) -> tuple[str, ...]:
    """From a JSON array or a list with commas."""
    return tuple(filter(None, (tag.strip(" \"'") for tag in written.strip("[] ").split(","))))


def pointed_file(line: str) -> str:
    """The file that a line of an index stands for; empty if the line is not such a pointer."""
    found = _POINTER.match(line)
    return unquote(found[1] or found[2]) if found else ""


def notes_in(place: Path, project: Project, found: Findings) -> Iterator[Note]:
    repository = repository_of(place, project.root)
    for path in files_in(place, SUFFIXES, found):
        try:
            check_source(path, repository)
            yield Note(path, found)
        except (OSError, InvalidError) as error:
            found.fail(path, error)


def read_folder(place: Path, project: Project, found: Findings, *, of_project: bool = True) -> None:
    """Only the user's own notes on this project are taken on trust."""
    for note in notes_in(place, project, found):
        pending = not of_project or repository_of(note.path, project.root) is not None
        agent = _agent_of(note.path)
        scope = f"agent:{agent}" if agent else "project" if of_project else "global"
        placing = Placing(project.key if of_project else "", scope, pending)
        found.facts += ((fact, placing) for fact in _facts(note, found))


def read_agents(folder: Path, project: Project, found: Findings, *, of_project: bool) -> None:
    for name in AGENT_FOLDERS if of_project else AGENT_FOLDERS[:1]:
        read_folder(folder / name, project, found, of_project=of_project)


def _agent_of(path: Path) -> str:
    folders = path.parts[-4:-1]
    return next((name for parent, name in pairwise(folders) if parent in AGENT_FOLDERS), "")


def _facts(note: Note, found: Findings) -> list[Fact]:
    is_index = note.path.name.lower() == INDEX.lower()
    parts = items(note.body)
    is_plain = not any(part.is_listed for part in parts) and len({part.headings for part in parts}) <= 1
    is_described = not note.fields.keys().isdisjoint(("name", "description", "type"))
    if not is_index and (is_described or is_plain):
        if (fact := note.whole()).text:
            return [fact]
        found.fail(note.path, "it is empty")
        return []
    beside = {name.lower() for name in os.listdir(note.path.parent)} if parts else set()
    return [note.part(part) for part in parts if not _is_pointer(part, note.path, beside, found)]


def _is_pointer(item: Item, path: Path, beside: set[str], found: Findings) -> bool:
    """An index line only repeats its file, whereas "README.md is generated" is a fact."""
    names = [pointed_file(line.strip()) for line in item.text.split("\n")]
    if not all(names):
        return False
    missing = [
        name for name in names if name.lower() not in beside and not os.path.exists(path.parent / name)
    ]
    if missing and item.text.startswith("[") and not missing[0].startswith(("/", "..")):
        found.fail(path, f"it lists {missing[0]}, which does not exist")
        return True
    return not missing
