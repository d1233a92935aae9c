"""Notice a read that makes the client load a subfolder's instruction file. Every read's hook loads this."""

from __future__ import annotations

import os

from afterword.base.lean import TYPE_CHECKING, digest, hashed_session
from afterword.clients.client import was_read

if TYPE_CHECKING:
    from afterword.base.folders import Folders
    from afterword.clients.client import Event

#: Of `clients/instructions.py`, whose table is too slow to load for each read.
NAMES = ("AGENTS.md", "CLAUDE.md", "CLAUDE.local.md", "GEMINI.md", ".claude", ".github")


def folders_read(event: Event) -> list[str]:
    """Hash the folders with instruction files that lie between the session's own and the files read."""
    top, found = os.path.join(os.path.realpath(event.launch or event.cwd), ""), []
    for path in was_read(event):
        folder = os.path.realpath(path)
        while len(folder := os.path.dirname(folder)) > len(top) and folder.startswith(top):
            if any(os.path.exists(os.path.join(folder, name)) for name in NAMES):
                found.append(digest(folder)[:10])
    return found


def is_first_read(folders: Folders, client: str, event: Event) -> bool:
    """Tell whether this read is its context's first in such a folder."""
    if not (read := folders_read(event)):
        return False
    from afterword.workspace.session import Session, subagent_id

    id = hashed_session(client, event.session)
    recipient = Session(folders, subagent_id(id, event.agent_id) if event.agent else id)
    return not set(read).issubset(recipient.facts.read_in)
