"""o4's Markdown files and SQLite databases. Its session-memory.json is private, and never read."""

import os
from pathlib import Path

from afterword.errors import InvalidError
from afterword.settings import Settings
from afterword.transfer import o4_database
from afterword.transfer.facts import EVERYWHERE, Findings, Placing, check_source, files_in, repository_of
from afterword.transfer.notes import SUFFIXES, read_agents, read_folder
from afterword.workspace.project import Project

_DATABASES = (".db", ".sqlite", ".sqlite3")


def read(settings: Settings, project: Project, path: Path | None) -> Findings:
    found = Findings()
    home = Path.home() / ".o4"
    if path and path.name.lower() == "session-memory.json":
        raise InvalidError(
            f"{path} is private to you, and no model sees it. Name a memory folder or database."
        )
    if path and os.path.isdir(path / ".o4"):
        path /= ".o4"
    if path and path.name != ".o4":
        is_users = path.is_relative_to(home) and not path.is_relative_to(home / "projects")
        _read_place(path, project, found, of_project=not is_users)
        return found
    for folder in [path] if path else dict.fromkeys((Path(project.root, ".o4"), home)):
        _read_place(folder / "memory", project, found, of_project=folder != home)
        read_agents(folder, project, found, of_project=folder != home)
    if has_unnamed_projects():
        found.remarks.append(
            f"o4 names the folders in {home / 'projects'} by a hash. `/memory` in o4 shows this project's: "
            "import it with `afterword import --from o4 FOLDER`."
        )
    return found


def has_unnamed_projects() -> bool:
    return any(Path.home().glob(".o4/projects/*/memory/*"))


def _read_place(place: Path, project: Project, found: Findings, *, of_project: bool) -> None:
    is_note = place.suffix.lower() in SUFFIXES
    if is_note or not os.path.isfile(place):
        read_folder(place, project, found, of_project=of_project)
    repository = repository_of(place, project.root)
    for path in [] if is_note else files_in(place, _DATABASES, found):
        is_global = not of_project or path.name.lower() == "global.db"
        placing = EVERYWHERE if is_global else Placing(project.key, pending=repository is not None)
        try:
            check_source(path, repository)
            found.facts += [(fact, placing) for fact in o4_database.read(path, found)]
        except (OSError, InvalidError) as error:
            found.fail(path, error)
