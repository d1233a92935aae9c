"""Decide whether a transcript is of this project, even if its folder has gone."""

import functools
import os
from collections.abc import Callable

from afterword import clients
from afterword.base.lean import digest
from afterword.settings import Settings
from afterword.transcripts.sessions.database import Transcript
from afterword.workspace.project import Project, identify, normalise_remote


def alias_of(harness: str, written: str) -> str:
    """The stored form of a header's alias. A remote may hold a credential."""
    is_remote = clients.get(harness).transcripts().alias_is_remote
    name = normalise_remote(written) if is_remote else written
    return digest(name) if name else ""


def owned_by(project: Project, settings: Settings) -> Callable[[Transcript], bool]:
    formats = [clients.get(name).transcripts() for name in clients.NAMES]
    names = [
        name
        for format in formats
        for root in (project.root, project.main_root)
        for name in format.aliases(root)
    ]
    aliases = set(map(digest, (project.key, *names)))

    @functools.cache
    def is_ours(cwd: bytes, alias: str) -> bool:
        if alias in aliases and not os.path.isdir(cwd):
            return True
        is_usable = os.path.isabs(cwd) and b"\0" not in cwd
        return is_usable and identify(os.fsdecode(cwd), settings, record=False).key == project.key

    return lambda transcript: is_ours(transcript.cwd, transcript.alias)
