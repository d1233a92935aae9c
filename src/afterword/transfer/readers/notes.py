"""Folders of Markdown notes, as Claude Code and o4 keep them: an index, and a file for each fact or topic."""

import os
import re
import textwrap
from collections.abc import Iterator
from functools import cache, cached_property, partial
from itertools import dropwhile, pairwise
from pathlib import Path
from urllib.parse import unquote

from afterword import clients
from afterword.base.lean import digest
from afterword.clients import instructions
from afterword.errors import InvalidError
from afterword.memory.model import KINDS
from afterword.redaction.redact import redact
from afterword.text.clean import counted, one_line
from afterword.text.rule_file import globs_in, split_head
from afterword.transfer.facts import Fact, Findings, Placing, is_missing
from afterword.transfer.markdown import (
    BULLET,
    GAP,
    HEADING,
    MARKER,
    STEPS,
    TEXT,
    Block,
    Item,
    blocks,
    ends_in_colon,
    items,
)
from afterword.transfer.readers.files import (
    EXPORTED_NAME,
    RULE_FIELDS,
    check_source,
    files_in,
    front_matter,
    read_source,
    repository_of,
    seconds,
)
from afterword.workspace.project import Project

INDEX = "MEMORY.md"
SUFFIXES = (".md", ".markdown", ".mdc")
AGENT_FOLDERS = ("agent-memory", "agent-memory-local")

_KINDS = {kind: kind for kind in KINDS} | {
    "user": "preference",
    "feedback": "preference",
    "project": "fact",
    "session_summary": "episode",
}
_LINK = r"[*`]{0,2}\[[^\n]{0,300}?\]\(<?([^)\n:]{1,300}?\.md)>?\)[*`]{0,2}"
_INDEX_LINE = re.compile(rf"{_LINK}(?:(?::| ?[-—–]{{1,2}}) ?(.*))?", re.IGNORECASE)
_BARE_POINTER = re.compile(
    rf"(?:see )?(?:{_LINK}|[*`@]{{0,2}}([\w./~-]{{1,300}}\.mdc?)[*`]{{0,2}})"
    r"(?: for (?:more )?(?:details|more))?\.?",
    re.IGNORECASE,
)
_SECOND_SENTENCE = re.compile(r"(?<!\.\w)[.!?।؟]\s+\S|[。！？].")
_LINE_WITH_LINK = re.compile(rf"^((?:[-*+] +)?{_LINK}.*)", re.IGNORECASE | re.MULTILINE)


class Note:
    """One Markdown file."""

    def __init__(self, path: Path, found: Findings) -> None:
        self.path = path
        text = read_source(path)
        fields, body = front_matter(text)
        self.exported_id = exported_id(fields, body)
        # Before it is divided, which could part a secret from its label.
        redacted = _redacted(text, path.parent)
        self.fields, self.body = (fields, body) if redacted == text else front_matter(redacted)
        head = split_head(textwrap.dedent(redacted))[0] if self.fields else []
        self._globs = tuple(globs_in(head))
        self._limits = (f"For {', '.join(self._globs)}:",) if self._globs else ()
        written = self.fields.get("modified", "")
        if written and not seconds(written):
            found.remarks.append(
                f"{path}: `modified` is not an ISO 8601 time, so the file's own date is used."
            )
        self.at = seconds(written) or int(path.stat().st_mtime)

    @cached_property
    def blocks(self) -> list[Block]:
        return blocks(self.body)

    def whole(self) -> Fact:
        description = one_line(self.fields.get("description", ""))
        is_bare_list = description and MARKER.match(self.body) and not (self.exported_id or self._globs)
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
            leads=(description,) if is_bare_list else self._limits,
            globs=self._globs,
        )

    def part(self, item: Item) -> Fact:
        heading = item.headings[-1] if item.headings else ""
        return Fact(
            item.text,
            self.path,
            self.at,
            kind=kind_of(self.fields.get("type", "")),
            topic="" if heading.lower().endswith("memory") else heading,
            headings=item.headings,
            leads=self._limits + item.leads,
            parts=item.parts,
            globs=self._globs,
        )


def _redacted(text: str, folder: Path) -> str:
    """Redact all but the lines of an index: in `[password hashing](a.md)`, the link would pass for a secret.

    Such a line is no fact, or is redacted when it becomes one.
    """
    pieces: list[str] = []
    start = 0
    for line in _LINE_WITH_LINK.finditer(text):
        if not is_missing(folder / unquote(line[2])):
            pieces += redact(text[start : line.start()]), line[1]
            start = line.end()
    return "".join((*pieces, redact(text[start:])))


def exported_id(fields: dict[str, str], body: str) -> str:
    """Name the memory that `export` wrote a file from, unless its text has been changed since."""
    id, _, seal = fields.get("afterword", "").rpartition(" ")
    return id if seal == export_seal(body) else ""


def export_seal(text: str) -> str:
    return digest(one_line(text))[:16]


def kind_of(written: str) -> str:
    return _KINDS.get("_".join(written.lower().replace("-", " ").split()), "")


def tags_in(written: str) -> tuple[str, ...]:
    """Read tags from a JSON array or a list with commas."""
    return tuple(filter(None, (tag.strip(" \"'") for tag in written.strip("[] ").split(","))))


def pointed_file(line: str) -> str:
    """Name the file that a line of an index stands for; empty if the line is not such a pointer."""
    found = re.match(_LINK, line, re.IGNORECASE)
    return unquote(found[1]) if found else ""


def notes_in(place: Path, project: Project, found: Findings) -> Iterator[Note]:
    repository = repository_of(place, project.root)
    for path in files_in(place, SUFFIXES + (".txt",) * (place.name == ".clinerules"), found):
        try:
            check_source(path, repository)
            yield Note(path, found)
        except (OSError, InvalidError) as error:
            found.fail(path, error)
            found.unread.add(path)


def read_folder(
    place: Path, project: Project, found: Findings, *, of_project: bool = True, is_rules: bool = False
) -> None:
    """Add a folder's facts to `found`. All wait for review, except the user's own on this project."""
    users, checkout_of = _users_instructions(), cache(partial(repository_of, project_root=project.root))
    for note in notes_in(place, project, found):
        checkout = checkout_of(note.path if note.path.is_symlink() else note.path.parent)
        agent = _agent_of(note.path)
        scope = f"agent:{agent}" if agent else "project" if of_project else "global"
        placing = Placing(project.key if of_project else "", scope, not of_project or checkout is not None)
        if any(_is_at(note.path, own) for own in users):
            placing = Placing("", "global", pending=False)
        found.facts += ((fact, placing) for fact in facts_in(note, found, is_rules=is_rules))


def read_agents(folder: Path, project: Project, found: Findings, *, of_project: bool) -> None:
    for name in AGENT_FOLDERS if of_project else AGENT_FOLDERS[:1]:
        read_folder(folder / name, project, found, of_project=of_project)


def _users_instructions() -> list[Path]:
    """List the files and folders that the user wrote for every project, such as ~/.claude/CLAUDE.md."""
    homes = [client.home() for client in clients.every()] + [os.path.expanduser("~/.claude")]
    names = "|".join(name for files in instructions.INSTRUCTIONS.values() for name in files.user).split("|")
    places = {instructions.place(home, name.partition("/*")[0]) for home in homes for name in names}
    return [Path(one) for one in places if os.path.lexists(one)]


def _is_at(path: Path, own: Path) -> bool:
    return path.is_relative_to(own) or Path(os.path.realpath(path)).is_relative_to(os.path.realpath(own))


def _agent_of(path: Path) -> str:
    folders = path.parts[-4:-1]
    return next((name for parent, name in pairwise(folders) if parent in AGENT_FOLDERS), "")


def facts_in(note: Note, found: Findings, *, is_rules: bool = False) -> list[Fact]:
    """Divide a file. A described note is one fact, but the description of a file of rules is only a cue."""
    is_index = note.path.name.lower() == INDEX.lower() or note.exported_id == "index"
    is_rules |= note.path.suffix.lower() == ".mdc" or not note.fields.keys().isdisjoint(RULE_FIELDS)
    is_described = not note.fields.keys().isdisjoint(("name", "description", "type"))
    if not is_index and ((is_described and not is_rules) or _is_plain(note)):
        if (fact := note.whole()).text:
            return [fact]
        if not is_rules:  # clients create those empty
            found.fail(note.path, "it is empty")
        return []
    document = [
        Block(GAP, "") if _is_pointer(block, note.path, is_index, found) else block for block in note.blocks
    ]
    if count := sum(block.kind == GAP for block in document):
        found.remarks.append(f"{note.path}: left out {counted(count, 'pointer')} to other files.")
    cues = note.whole().cues if is_rules else ()
    facts = [note.part(item)._replace(cues=cues) for item in items(document)]
    # Patterns bring up few notes a turn, so rules with globs stay together, as editors attach them.
    is_together = facts and facts[0].globs and (len(facts) > 1 or facts[0].headings)
    return [note.whole()] if is_together else facts


def _is_plain(note: Note) -> bool:
    """Tell whether it is prose under at most its titles: no list, and no `@file` to follow."""
    kinds = [block.kind for block in note.blocks]
    if BULLET in kinds or HEADING in dropwhile(HEADING.__eq__, kinds):
        return False
    for before, block in pairwise([Block(TEXT, ""), *note.blocks]):
        if block.kind == STEPS and not (before.kind == TEXT and ends_in_colon(before.text)):
            return False  # numbered facts, since nothing introduces them as steps
    return not any(_BARE_POINTER.fullmatch(line) for line in note.body.split("\n") if line[:1] == "@")


def _is_pointer(block: Block, path: Path, is_index: bool, found: Findings) -> bool:
    """Tell whether it does no more than name a file or, in an index, sum one up in a sentence."""
    lines = block.text.split("\n") if block.kind in (BULLET, TEXT) else [""]
    names = [_only_points_to(line.strip(), is_index) for line in lines]
    if not all(names):
        return False
    missing = [name for name in names if _is_absent(path.parent, name)]
    if missing and block.text.startswith("[") and not missing[0].startswith(("/", "..")):
        found.fail(path, f"it lists {missing[0]}, which does not exist")
        return True
    return not missing


def _only_points_to(line: str, is_index: bool) -> str:
    if bare := _BARE_POINTER.fullmatch(line):
        return unquote(bare[1] or bare[2])
    entry = _INDEX_LINE.fullmatch(line) if is_index else None
    if entry and (EXPORTED_NAME.fullmatch(entry[1]) or not _SECOND_SENTENCE.search(entry[2] or "")):
        return unquote(entry[1])
    return ""


def _is_absent(folder: Path, name: str) -> bool:
    if not is_missing(folder / os.path.expanduser(name)):
        return False
    return name.lower() not in map(str.lower, os.listdir(folder))
