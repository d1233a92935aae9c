"""Write proven notes as a skill, where the installed clients find it."""

import json
import os
import re
from collections.abc import Sequence
from itertools import combinations
from pathlib import Path

from afterword.base.files import write_atomically
from afterword.base.lean import digest
from afterword.capture.candidate import topic_of
from afterword.clients.client import Client
from afterword.clients.instructions import skill_folders
from afterword.errors import ConflictError, InvalidError, RefusedError
from afterword.memory.ledger import place_of
from afterword.memory.model import SHORT_ID, Memory
from afterword.redaction.redact import safe
from afterword.text.clean import one_line, printable, shorten
from afterword.transfer.promoting import Promoted, bullet, check_writable, writing
from afterword.workspace.loaded import text_of
from afterword.workspace.workspace import Workspace

MAX_DESCRIPTION = 1_024
_SKILL_NAME = re.compile(r"(?=.{1,64}$)[a-z0-9]+(-[a-z0-9]+)*")
_SEAL = re.compile(r'^metadata:\n  afterword: "(\w+)"\n', re.MULTILINE)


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
    with writing(here, notes, dry_run=dry_run):
        found = _skills_named(name, clients, root)
        for path in sorted(found):
            _check_is_ours(path)
        # One of the user's and one of the project's would hide each other, or be listed twice.
        if others := _skills_named(name, clients, "" if root else here.project.root) - found:
            raise ConflictError(f"There is such a skill already, in {min(others)}. Choose another name.")
        paths = _skill_places(name, clients, root, sorted(found))
        for path in paths:
            if root and not Path(path).is_relative_to(os.path.realpath(root)):
                raise RefusedError(f"A link leads out of this checkout, to {path}. Write there with --to.")
            check_writable(path)
        due = [path for path in paths if text_of(path) != text]
        for path in () if dry_run else due:
            os.makedirs(os.path.dirname(path), exist_ok=True)
            write_atomically(path, text.encode(), mode=0o666)
    if not due:
        return Promoted(paths, "", ["The skill is there already."])
    replaced = ["It replaces the skill that was promoted under this name before."]
    return Promoted(due, text, [] if found.isdisjoint(due) else replaced)


def _skill(name: str, description: str, notes: Sequence[Memory]) -> str:
    subjects = (
        one for note in notes for one in (note.topic or topic_of(note.text), *note.cues, *note.commands)
    )
    usual = f"Notes on {name.replace('-', ' ')}. Use for: {'; '.join(dict.fromkeys(filter(None, subjects)))}"
    description = shorten(one_line(printable(safe(description or usual))), MAX_DESCRIPTION)
    head = f"---\nname: {name}\ndescription: {json.dumps(description, ensure_ascii=False)}\n"
    # As it loads a skill, Claude Code runs the commands in !`…` and in a fence that opens with ```!.
    bullets = "".join(map(bullet, notes)).replace("!`", "! `").replace("```!", "``` !")
    rest = f"---\n\n# {name}\n\n{bullets}"
    return f'{head}metadata:\n  afterword: "{digest(head + rest)[:12]}"\n{rest}'


def _check_is_ours(path: str) -> None:
    """Refuse a skill that we did not write, or that someone has worked on since."""
    text = text_of(path)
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


def _skills_named(name: str, clients: Sequence[Client], root: str) -> set[str]:
    return {path for client in clients for path in _skill_files(name, client, root) if os.path.lexists(path)}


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
