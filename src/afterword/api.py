"""The Python API: one project's memory, in the store that the hooks and the command line use."""

import os
from collections.abc import Iterable, Sequence
from typing import Self

from afterword.errors import InvalidError
from afterword.gateway.protocol import every, memory_from, search_everywhere
from afterword.memory.checks import redacted_value
from afterword.memory.model import MAX_QUERY, Memory, Selection
from afterword.settings import load_settings
from afterword.text.clean import keep_ends
from afterword.workspace import names
from afterword.workspace.workspace import Workspace, placed


class ProjectMemory:
    """Get one from `open_memory`. Every method raises only `AfterwordError`."""

    def __init__(self, workspace: Workspace, folder: str = "") -> None:
        self._here, self._folder = workspace, folder or workspace.project.root

    def remember(
        self,
        text: str,
        *,
        kind: str = "fact",
        topic: str = "",
        scope: str = "project",
        tags: Iterable[str] = (),
        cues: Iterable[str] = (),
        pin: bool = False,
        replaces: str = "",
        files: Iterable[str] = (),
        commands: Iterable[str] = (),
        errors: Iterable[str] = (),
        branch: str = "",
        path: str | os.PathLike[str] = "",
        name: str = "",
    ) -> Memory:
        """Save a note, redacted. A fact that is already there is returned, not saved twice."""
        draft = self._here.draft(
            redacted_value(name, text, scope),
            "manual",
            name=name,
            kind=kind,
            topic=topic,
            scope=scope,
            tags=_several(tags),
            cues=_several(cues),
            pinned=pin,
            replaces=replaces,
            files=_several(files),
            commands=_several(commands),
            errors=_several(errors),
        )
        draft = placed(self._here, draft, self._folder, branch, os.fspath(path))
        return memory_from(self._here.gateway, draft, self._here.gateway.save(draft))

    def search(self, query: str, *, limit: int = 10, all_projects: bool = False) -> Sequence[Memory]:
        """Active memories, best first. Any text is a valid query."""
        query = keep_ends(query, MAX_QUERY)
        if all_projects:
            return search_everywhere(self._here.gateway, query, limit)
        return [*self._here.gateway.search(self._here.project.key, query, limit)]

    def list(self, *, status: str = "active", all_projects: bool = False) -> Sequence[Memory]:
        """All the memories with this status, newest first."""
        project = "" if all_projects else self._here.project.key
        return [*every(self._here.gateway, Selection(project, (status,)))]

    def forget(self, id: str) -> Memory:
        """Stop recalling a memory; `afterword restore` undoes it. Give its name, or the start of its id."""
        return self._here.gateway.act(names.find(self._here, id).id, "forget")

    def close(self) -> None:
        self._here.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def open_memory(folder: str | os.PathLike[str] = ".") -> ProjectMemory:
    """The memory of the project that this folder belongs to. Close it, or use it in a `with` block."""
    if not os.path.isdir(folder):
        raise InvalidError(f"{os.fspath(folder)} is not a folder. Give a folder of the project.")
    return ProjectMemory(Workspace(os.path.abspath(folder), load_settings()), os.path.abspath(folder))


def _several(items: Iterable[str]) -> tuple[str, ...]:
    return (items,) if isinstance(items, str) else tuple(items)
