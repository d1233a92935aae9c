"""Claude Code's auto memory, which Localix shares, and its subagents' memory."""

import json
import os
from pathlib import Path

from afterword.clients import claude
from afterword.clients.claude import CLIENT
from afterword.errors import InvalidError
from afterword.settings import Settings
from afterword.transfer.facts import Findings, is_missing
from afterword.transfer.readers.files import read_source
from afterword.transfer.readers.notes import read_agents, read_folder
from afterword.workspace.project import Project


def memory_folder(project: Project, home: Path | None = None) -> Path:
    return Path(claude.memory_folder(str(home or CLIENT.home()), project.main_root))


def read(settings: Settings, project: Project, path: Path | None) -> Findings:
    found = Findings()
    if path and os.path.isdir(path / ".claude"):
        path /= ".claude"
    if path is None or (os.path.isdir(path / "projects") and is_missing(path / "MEMORY.md")):
        home = path or Path(CLIENT.home())
        _check_settings(home / "settings.json", found)
        read_folder(memory_folder(project, home), project, found)
        read_agents(home, project, found, of_project=False)
        if path is None and Path(project.root, ".claude") != home:
            read_agents(Path(project.root, ".claude"), project, found, of_project=True)
    elif path.name == ".claude":  # a checkout's, which also holds skills and commands
        read_agents(path, project, found, of_project=True)
    else:
        is_users = path.is_relative_to(Path(CLIENT.home(), "agent-memory"))
        read_folder(
            path / "memory" if os.path.isdir(path / "memory") else path,
            project,
            found,
            of_project=not is_users,
        )
    return found


def _check_settings(path: Path, found: Findings) -> None:
    try:
        if os.path.isfile(path):
            json.loads(read_source(path) or "{}")
    except (OSError, InvalidError, ValueError, RecursionError):
        found.remarks.append(
            f"{path} cannot be read. If it sets `autoMemoryDirectory`, give that folder as the path."
        )
