"""Decide whether a transcript is of this project, even if its folder has gone."""

import functools
import os
from collections.abc import Callable

from afterword.base.digest import digest
from afterword.native import claude_folder_name
from afterword.sessions.database import Transcript
from afterword.settings.load import Settings
from afterword.workspace.project import Project, identify, normalise_remote


def alias_of(harness: str, written: str) -> str:
    """The stored form of a header's alias. Codex's is a remote, which may hold a credential."""
    name = normalise_remote(written) if written and harness == "codex" else written
    return digest(name) if name else ""


def owned_by(project: Project, settings: Settings) -> Callable[[Transcript], bool]:
    roots = (project.root, project.main_root)
    # Codex knows a project by its remote, Claude Code by a folder's name, and Gemini CLI by a folder's hash.
    aliases = set(map(digest, (project.key, *map(claude_folder_name, roots), *map(digest, roots))))

    @functools.cache
    def is_ours(cwd: bytes, alias: str) -> bool:
        if alias in aliases and not os.path.isdir(cwd):
            return True
        is_usable = os.path.isabs(cwd) and b"\0" not in cwd
        return is_usable and identify(os.fsdecode(cwd), settings, record=False).key == project.key

    return lambda transcript: is_ours(transcript.cwd, transcript.alias)
