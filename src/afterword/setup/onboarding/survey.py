"""The projects that the clients on this machine have worked in, and their sessions."""

from functools import cached_property
from importlib.util import find_spec

from afterword import clients
from afterword.clients.client import module_of
from afterword.settings import Settings, learns
from afterword.transcripts.distill.backlog import Backlog
from afterword.transcripts.sessions.database import Transcript
from afterword.workspace.project import Project, identify


class Survey:
    """It writes nothing, and leaves out each project whose mode rules out learning."""

    def __init__(self, settings: Settings, cwd: str) -> None:
        self.settings, self.cwd = settings, cwd

    @cached_property
    def sessions(self) -> list[Transcript]:
        """Oldest first."""
        return self._backlog.sessions

    @cached_property
    def projects(self) -> dict[str, Project]:
        """By key."""
        found = dict(self._backlog.projects)
        for harness in clients.every():
            if find_spec(f"afterword.clients.{harness.name}.projects"):
                for folder in module_of(harness.name, "projects").folders(harness.home()):
                    project = identify(folder, self.settings, record=False)
                    found[project.key] = project
        return {key: project for key, project in found.items() if self.learns_in(key)}

    def learns_in(self, project: str) -> bool:
        return learns(self.settings.mode_in(project))

    @cached_property
    def _backlog(self) -> Backlog:
        return Backlog(self.settings, None)
