"""Claude Code's auto memory, which Localix shares, and its subagents' memory."""

from pathlib import Path

from afterword.harnesses.claude import native
from afterword.harnesses.claude.hooks import HARNESS
from afterword.interop.facts import Findings
from afterword.interop.notes import read_agents, read_folder
from afterword.settings.load import Settings
from afterword.workspace.project import Project


def memory_folder(project: Project, home: Path | None = None) -> Path:
    return Path(native.memory_folder(str(home or HARNESS.home()), project.main_root))


def read(settings: Settings, project: Project, path: Path | None) -> Findings:
    found = Findings()
    if path and (path / ".claude").is_dir():
        path /= ".claude"
    if path is None or ((path / "projects").is_dir() and not (path / "MEMORY.md").exists()):
        home = path or Path(HARNESS.home())
        read_folder(memory_folder(project, home), project, found)
        read_agents(home, project, found, of_project=False)
        if path is None and Path(project.root, ".claude") != home:
            read_agents(Path(project.root, ".claude"), project, found, of_project=True)
    elif path.name == ".claude":  # a checkout's, which also holds skills and commands
        read_agents(path, project, found, of_project=True)
    else:
        is_users = path.is_relative_to(Path(HARNESS.home(), "agent-memory"))
        read_folder(
            path / "memory" if (path / "memory").is_dir() else path, project, found, of_project=not is_users
        )
    return found
