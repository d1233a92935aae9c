"""Write proven notes into the user's own instruction files, and find the notes worth that."""

import codecs
import os
import re
import stat
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from glob import escape, glob
from pathlib import Path
from typing import NamedTuple

from afterword.base.files import locked, overwrite
from afterword.clients import every as every_client
from afterword.clients.client import Client, upwards
from afterword.clients.instructions import INSTRUCTIONS, files_named, place, skill_folders
from afterword.errors import ConflictError, InvalidError, RefusedError
from afterword.gateway.protocol import Gateway, every
from afterword.memory import policy, render
from afterword.memory.model import SHORT_ID, Memory, Selection
from afterword.memory.recall import loaded_among
from afterword.redaction.redact import safe
from afterword.text.clean import one_line, printable
from afterword.text.rule_file import holds, keys_of, split_head
from afterword.workspace.loaded import text_of, texts_loaded
from afterword.workspace.workspace import Workspace

LEAST_NEEDED = 3  # sessions, before a note is suggested
MOST_SUGGESTED = 5
_LOCK_SECONDS = 10
_ENDINGS = (".md", ".mdc", ".mdx", ".markdown", ".txt", "rules")  # as in `.cursorrules`
_UTF_16 = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
_STRUCTURE = re.compile(r"^\s*(```|~~~|[-*+] |\d+[.)] )", re.MULTILINE)


class Promoted(NamedTuple):
    """What was written or, in a dry run, would be."""

    paths: list[str]
    text: str  # appended to the file, or the whole skill; empty if there is nothing to do
    remarks: list[str]


def objection(note: Memory) -> str:
    """Say why a note may not be promoted, if so. In a file it counts as the user's word, with no label."""
    id = note.id[:SHORT_ID]
    if note.status == "pending":
        return f"{id} waits for review. Approve it first, with `afterword review approve {id}`."
    if note.status != "active":
        return f"{id} is {note.status}. Bring it back first, with `afterword restore {id}`."
    if not policy.may_reach(note, "hook"):
        return f"{id} is for you alone, and no model may see it."
    if note.scope.startswith("agent:"):
        return f"{id} is for one subagent, and every agent reads a file. Put it in that agent's definition."
    if policy.standing(note).is_suspect:
        return f"{id} may come from outside text. Read it, then `afterword review approve {id}`."
    if note.conflicts or note.forget_requested:
        return f"{id} is in a conflict, or someone asked to forget it. Settle that in `afterword review`."
    return ""


def suggested(gateway: Gateway, project: str, root: str) -> list[Memory]:
    """Find the most needed notes that no instruction file or skill of this checkout or its user holds yet."""
    found = every(gateway, Selection(project, ("active",), least_needed=LEAST_NEEDED))
    notes = [
        one for one in found if one.needed >= LEAST_NEEDED and one.kind != "episode" and not objection(one)
    ]
    if not notes:
        return []
    folders = {one for client in every_client() for top in (root, "") for one in skill_folders(client, top)}
    skills = [path for folder in folders for path in glob(os.path.join(escape(folder), "*", "SKILL.md"))]
    texts = map(text_of, (*files_for(every_client(), root), *files_for(every_client()), *skills))
    held = loaded_among(notes, " ".join(key for text in texts for key in keys_of(split_head(text)[1])))
    lacking = [note for note in notes if note.id not in held]
    return sorted(lacking, key=lambda note: -note.needed)[:MOST_SUGGESTED]


def files_for(clients: Sequence[Client], root: str = "") -> list[str]:
    """List the clients' instruction files in a checkout or, without one, the user's.

    Only a client that has none gets a new one: beside a new `CLAUDE.md`, Claude Code would drop `AGENTS.md`.
    """
    paths = []
    for client in clients:
        files, folder = INSTRUCTIONS[client.name], root or client.home()
        names = (*files.project, *files.fallback, *files.at_root) if root else files.user
        there = [path for name in names for path in files_named(folder, name)]
        usual = [one for name in names[:1] for one in name.split("|") if "override" not in one][:1]
        paths += there or [place(folder, name) for name in usual]
    return list(dict.fromkeys(paths))


def to_file(
    here: Workspace, clients: Sequence[Client], notes: Sequence[Memory], path: str, *, dry_run: bool
) -> Promoted:
    """Append the notes that the file lacks. Its other bytes, its links and its permissions stay."""
    if not os.path.realpath(path).lower().endswith(_ENDINGS):
        raise InvalidError(f"{os.path.realpath(path)} is no instruction file. Name one, such as AGENTS.md.")
    if os.path.exists(path) and not os.path.isfile(path):
        raise InvalidError(f"{path} is not a file. Name one, such as AGENTS.md.")
    file = Path(os.path.realpath(path))
    with writing(here, notes, dry_run=dry_run):
        data = file.read_bytes() if file.exists() else b""
        encoding = _UTF_16.get(data[:2], "utf-8")
        before = data.decode(encoding, "replace")
        text = re.sub("\r\n?", "\n", before.removeprefix("\ufeff"))
        new, remarks = _lacking(text, notes)
        if not new:
            return Promoted([path], "", remarks)
        added = _lead_in(path, text) + "".join(map(bullet, new))
        # ASCII is the same in Latin-1 and its like, so only other letters would spoil such a file.
        if "\0" in text or (before.encode(encoding) != data and not added.isascii()):
            raise InvalidError(f"{path} is not UTF-8, which is what agents read. Save it as that first.")
        check_writable(path)
        if encoding != "utf-8":
            remarks.append("The file is not UTF-8. Save it as that, or agents may not be able to read it.")
        if not dry_run:
            loaded = _loaded(here, clients)
            line_end = max(("\n", "\r\n", "\r"), key=re.findall("\r\n?|\n", before).count)
            file.parent.mkdir(parents=True, exist_ok=True)
            file.touch()
            overwrite(file, data + added.replace("\n", line_end).encode(encoding))
            remarks += _who_loads(loaded, _loaded(here, clients), new)
    return Promoted([path], added, remarks)


def _lacking(text: str, notes: Sequence[Memory]) -> tuple[list[Memory], list[str]]:
    """Pick the notes that the text does not hold, as the hooks judge that, and remark on the others."""
    new, remarks, body = [], [], split_head(text)[1]
    for note in notes:
        if _is_in(body, note) or (bullet(note) in f"{body}\n" and not _is_in(bullet(note), note)):
            remarks.append(f"{note.id[:SHORT_ID]} is there already.")
        else:
            new.append(note)
            body += f"\n{bullet(note)}"
    return new, remarks


def _is_in(text: str, note: Memory) -> bool:
    return holds(keys_of(text), _worded(note))


def _lead_in(path: str, text: str) -> str:
    """Give what must come between the text and a bullet, for that to be read as one."""
    from markdown_it import MarkdownIt

    if not text.strip():
        head = "---\nalwaysApply: true\n---\n\n" * path.endswith(".mdc")  # or Cursor does not load it
        return "\n" * bool(text.rpartition("\n")[2]) + head
    lead, parser = "" if text.endswith("\n") else "\n", MarkdownIt("commonmark")
    last = parser.parse(f"{text}{lead}\n- item")[-1]
    if last.type == "fence":
        return f"{lead}{last.markup}\n\n"
    if last.type == "html_block" and last.map:
        raise InvalidError(
            f"The comment or HTML at line {last.map[0] + 1} of {path} never ends. Close it first."
        )
    is_apart = (text + lead).endswith("\n\n") or parser.parse(text)[-1].type == "bullet_list_close"
    return lead + "\n" * (not is_apart)


def _loaded(here: Workspace, clients: Sequence[Client]) -> dict[str, dict[str, str]]:
    return {client.title: texts_loaded(client, here.project, here.project.root) for client in clients}


def _who_loads(
    before: dict[str, dict[str, str]], after: dict[str, dict[str, str]], new: Sequence[Memory]
) -> list[str]:
    """Name the clients whose sessions now start with the notes, and any file that a new one has displaced."""
    readers = [
        title
        for title, texts in after.items()
        if texts != before[title] and any(_is_in(text, new[-1]) for text in texts.values())
    ]
    remarks = [
        f"Now that this file exists, {title} no longer loads {path}."
        for title, texts in before.items()
        for path in texts.keys() - after[title].keys()
    ]
    if readers:
        return [f"Loaded by {', '.join(readers)}. Other agents still get the notes from memory.", *remarks]
    return ["No agent here loads this as a session starts, so the notes still come from memory.", *remarks]


def _worded(note: Memory) -> str:
    """Give the text with its name and any limit, since a file holds on every branch."""
    return printable(safe(render.spelled_out(note).statement)).strip()


def bullet(note: Memory) -> str:
    """Write one line, unless the note has steps or code, which keep their lines inside the bullet."""
    text = _worded(note)
    if "\n" not in text or not _STRUCTURE.search(text):
        return f"- {one_line(text)}\n"
    lines = ["", *text.splitlines()] if _STRUCTURE.match(text) else text.splitlines()
    return "-" + "".join(f"  {line}".rstrip() + "\n" for line in lines).removeprefix(" ")


def check_writable(path: str) -> None:
    """Refuse a read-only file or folder. A cleared write bit counts even for root."""
    path = next(filter(os.path.lexists, upwards(os.path.realpath(path))), path)
    if not (os.access(path, os.W_OK) and os.stat(path).st_mode & stat.S_IWUSR):
        raise RefusedError(f"{path} is read-only. Make it writable, or choose another place.")


def writing(here: Workspace, notes: Sequence[Memory], *, dry_run: bool) -> AbstractContextManager[object]:
    """Refuse notes that may not be promoted, and keep other promotions out in a `with` block."""
    for reason in filter(None, map(objection, notes)):
        raise RefusedError(f"Nothing was promoted: {reason}")
    lock = os.path.join(here.settings.folders.state, "promote.lock")
    busy = ConflictError("Another promotion is under way. Try again.")
    return nullcontext() if dry_run else locked(lock, _LOCK_SECONDS, busy)
