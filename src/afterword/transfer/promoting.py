"""Write proven notes into the user's own instruction files and skills, and find the notes worth that."""

import codecs
import contextlib
import json
import os
import re
import stat
from collections.abc import Sequence
from glob import escape, glob
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

from afterword.base.files import locked, read_text, write_atomically
from afterword.base.lean import digest
from afterword.clients import every as every_client
from afterword.clients.client import Client
from afterword.clients.instructions import INSTRUCTIONS, files_named, place, skill_folders
from afterword.errors import ConflictError, InvalidError, RefusedError
from afterword.gateway.protocol import Gateway, every
from afterword.memory import policy, render
from afterword.memory.ledger import place_of
from afterword.memory.model import SHORT_ID, Memory, Selection
from afterword.memory.recall import loaded_among
from afterword.redaction.redact import safe
from afterword.text.clean import one_line, printable, shorten
from afterword.text.rule_file import holds, keys_of, split_head
from afterword.workspace.loaded import texts_loaded
from afterword.workspace.workspace import Workspace

LEAST_NEEDED = 3  # sessions, before a note is suggested
MOST_SUGGESTED = 5
MAX_DESCRIPTION = 1_024
_LOCK_SECONDS = 10
_ENDINGS = (".md", ".mdc", ".mdx", ".markdown", ".txt", "rules")  # as in `.cursorrules`
_WIDE = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
_STRUCTURE = re.compile(r"^\s*(```|~~~|[-*+] |\d+[.)] )", re.MULTILINE)
_SKILL_NAME = re.compile(r"(?=.{1,64}$)[a-z0-9]+(-[a-z0-9]+)*")
_SEAL = re.compile(r'^metadata:\n  afterword: "(\w+)"\n', re.MULTILINE)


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
    texts = map(_text_if_any, (*files_for(every_client(), root), *files_for(every_client()), *skills))
    held = loaded_among(notes, " ".join(key for text in texts for key in keys_of(split_head(text)[1])))
    return sorted((note for note in notes if note.id not in held), key=lambda note: -note.needed)[
        :MOST_SUGGESTED
    ]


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
    _check(notes)
    if not os.path.realpath(path).lower().endswith(_ENDINGS):
        raise InvalidError(f"{os.path.realpath(path)} is no instruction file. Name one, such as AGENTS.md.")
    with contextlib.nullcontext() if dry_run else _turn(here):
        data = _bytes_of(path)
        encoding = next((name for mark, name in _WIDE.items() if data.startswith(mark)), "utf-8")
        before = data.decode(encoding, "replace")
        text = re.sub("\r\n?", "\n", before.removeprefix("\ufeff"))
        new, remarks = _lacking(text, notes)
        if not new:
            return Promoted([path], "", remarks)
        added = _lead_in(path, text) + "".join(map(_bullet, new))
        if "\0" in text or (
            before.encode(encoding) != data and not (added.isascii() and encoding == "utf-8")
        ):
            raise InvalidError(f"{path} is not UTF-8, which is what agents read. Save it as that first.")
        _check_writable(path)
        if encoding != "utf-8":
            remarks.append("The file is not UTF-8. Save it as that, or agents may not be able to read it.")
        if not dry_run:
            loaded = _loaded(here, clients)
            line_end = max(("\n", "\r\n", "\r"), key=re.findall("\r\n?|\n", before).count)
            _append(path, added.replace("\n", line_end).encode(encoding))
            remarks += _who_loads(loaded, _loaded(here, clients), new)
    return Promoted([path], added, remarks)


def _lacking(text: str, notes: Sequence[Memory]) -> tuple[list[Memory], list[str]]:
    """Pick the notes that the text does not hold, as the hooks judge that, and remark on the others."""
    new, remarks, body = [], [], split_head(text)[1]
    for note in notes:
        if _is_in(body, note) or (_bullet(note) in f"{body}\n" and not _is_in(_bullet(note), note)):
            remarks.append(f"{note.id[:SHORT_ID]} is there already.")
        else:
            new.append(note)
            body += f"\n{_bullet(note)}"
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


def _append(path: str, data: bytes) -> None:
    os.makedirs(os.path.dirname(os.path.realpath(path)), exist_ok=True)
    with open(path, "ab", buffering=0) as file:
        size = file.tell()
        try:
            while data:
                data = data[file.write(data) :]
        except OSError:
            file.truncate(size)  # half a rule may say the opposite
            raise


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


def to_skill(
    here: Workspace,
    clients: Sequence[Client],
    notes: Sequence[Memory],
    name: str,
    description: str = "",
    *,
    dry_run: bool,
) -> Promoted:
    """Write a skill of these notes: the user's if all are global, and else the checkout's."""
    _check(notes)
    if not _SKILL_NAME.fullmatch(name):
        raise InvalidError(
            "A skill's name has up to 64 lower-case letters, digits and hyphens, as in deploy-api."
        )
    if len(description) > MAX_DESCRIPTION:
        raise InvalidError(f"A skill's description has up to {MAX_DESCRIPTION:,} characters. Shorten it.")
    if strangers := [note.id[:SHORT_ID] for note in notes if not here.project.has(note)]:
        raise InvalidError(
            f"{strangers[0]} is another project's note. Promote it from that project's folder."
        )
    root = here.project.root * any(map(place_of, notes))
    text = _skill(name, description, notes)
    with contextlib.nullcontext() if dry_run else _turn(here):
        found = _skills_named(name, clients, root)
        for path in found:
            _check_is_ours(path)
        # One of the user's and one of the project's would hide each other, or be listed twice.
        if others := _skills_named(name, clients, "" if root else here.project.root).keys() - found.keys():
            raise ConflictError(f"There is such a skill already, in {min(others)}. Choose another name.")
        paths = _skill_places(name, clients, root, list(found))
        for path in paths:
            if root and not Path(path).is_relative_to(os.path.realpath(root)):
                raise RefusedError(f"A link leads out of this checkout, to {path}. Write there with --to.")
            _check_writable(path)
        due = [path for path in paths if _text_if_any(path) != text]
        for path in () if dry_run else due:
            os.makedirs(os.path.dirname(path), exist_ok=True)
            write_atomically(path, text.encode(), mode=0o666)
    remarks = ["It replaces the skill that was promoted under this name before."] * bool(found.keys() & due)
    return Promoted(due or paths, text * bool(due), remarks or ["The skill is there already."] * (not due))


def _skill(name: str, description: str, notes: Sequence[Memory]) -> str:
    from afterword.capture.candidate import topic_of

    subjects = (
        one for note in notes for one in (note.topic or topic_of(note.text), *note.cues, *note.commands)
    )
    usual = f"Notes on {name.replace('-', ' ')}. Use for: {'; '.join(dict.fromkeys(filter(None, subjects)))}"
    description = shorten(one_line(printable(safe(description or usual))), MAX_DESCRIPTION)
    head = f"---\nname: {name}\ndescription: {json.dumps(description, ensure_ascii=False)}\n"
    # As it loads a skill, Claude Code runs the commands in !`…` and in a fence that opens with ```!.
    bullets = "".join(map(_bullet, notes)).replace("!`", "! `").replace("```!", "``` !")
    rest = f"---\n\n# {name}\n\n{bullets}"
    return f'{head}metadata:\n  afterword: "{digest(head + rest)[:12]}"\n{rest}'


def _check_is_ours(path: str) -> None:
    """Refuse a skill that we did not write, or that someone has worked on since."""
    text = _text_if_any(path)
    if not (seal := _SEAL.search(text)):
        raise ConflictError(f"{path} is not a skill that Afterword wrote. Choose another name.")
    if seal[1] != digest(text.replace(seal[0], "", 1))[:12]:
        raise ConflictError(
            f"{path} has been edited since it was promoted. Add to it with --to, or choose another name."
        )


def _skill_files(name: str, client: Client, root: str) -> list[str]:
    """List where a client looks for a skill. Folders that are links to one another count once."""
    paths = (os.path.join(folder, name, "SKILL.md") for folder in skill_folders(client, root))
    return list(dict.fromkeys(map(os.path.realpath, paths)))


def _skills_named(name: str, clients: Sequence[Client], root: str) -> dict[str, None]:
    paths = (path for client in clients for path in _skill_files(name, client, root))
    return dict.fromkeys(filter(os.path.lexists, paths))


def _skill_places(name: str, clients: Sequence[Client], root: str, there: list[str]) -> list[str]:
    """Choose files, beside those `there`, so that every client finds the skill, and as few as can be twice.

    OpenCode reads `.agents` and `.claude`. So beside it and Claude Code, Codex gets its copy in `.codex`.
    """
    looks = [_skill_files(name, client, root) for client in clients]
    free = [path for path in dict.fromkeys(path for paths in looks for path in paths) if path not in there]
    choices = ([*there, *more] for count in range(len(free) + 1) for more in combinations(free, count))

    def cost(choice: list[str]) -> tuple[int, int]:
        finds = [len(set(paths).intersection(choice)) for paths in looks]
        return finds.count(0), sum(finds)

    return min(choices, key=cost)


def _check(notes: Sequence[Memory]) -> None:
    for reason in filter(None, map(objection, notes)):
        raise RefusedError(f"Nothing was promoted: {reason}")


def _worded(note: Memory) -> str:
    """Give the text with its name and any limit, since a file holds on every branch."""
    return printable(safe(render.spelled_out(note).statement)).strip()


def _bullet(note: Memory) -> str:
    """Write one line, unless the note has steps or code, which keep their lines inside the bullet."""
    text = _worded(note)
    if "\n" not in text or not _STRUCTURE.search(text):
        return f"- {one_line(text)}\n"
    lines = ["", *text.splitlines()] if _STRUCTURE.match(text) else text.splitlines()
    return "-" + "".join(f"  {line}".rstrip() + "\n" for line in lines).removeprefix(" ")


def _text_if_any(path: str) -> str:
    return read_text(path) if os.path.isfile(path) and os.access(path, os.R_OK) else ""


def _bytes_of(path: str) -> bytes:
    if not os.path.exists(path):
        return b""
    if not os.path.isfile(path):
        raise InvalidError(f"{path} is not a file. Name one, such as AGENTS.md.")
    with open(path, "rb") as file:
        return file.read()


def _check_writable(path: str) -> None:
    """Refuse a read-only file or folder. A cleared write bit counts even for root."""
    path = os.path.realpath(path)
    while not os.path.lexists(path) and path != os.path.dirname(path):
        path = os.path.dirname(path)
    if not (os.access(path, os.W_OK) and os.stat(path).st_mode & stat.S_IWUSR):
        raise RefusedError(f"{path} is read-only. Make it writable, or choose another place.")


def _turn(here: Workspace) -> contextlib.AbstractContextManager[object]:
    busy = ConflictError("Another promotion is under way. Try again.")
    return locked(os.path.join(here.settings.folders.state, "promote.lock"), _LOCK_SECONDS, busy)
