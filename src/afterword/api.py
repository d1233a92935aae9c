"""The Python API: one project's memory, in the store that the hooks and the command line use."""

import os
from collections.abc import Iterable, Sequence
from typing import Self

from afterword.errors import InvalidError
from afterword.gateway.protocol import every, memory_from
from afterword.memory.model import MAX_QUERY, Memory, Selection
from afterword.settings.load import load_settings
from afterword.text.clean import keep_ends
from afterword.workspace.workspace import Workspace


class ProjectMemory:
    """Get one from `open_memory`. Every method raises only `AfterwordError`."""

    def __init__(self, workspace: Workspace) -> None:
        self._here = workspace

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
    ) -> Memory:
        """Save a note, redacted. A fact that is already there is returned, not saved twice."""
        draft = self._here.draft(
            text,
            "manual",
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
        return memory_from(self._here.gateway, draft, self._here.gateway.save(draft))

    def search(self, query: str, *, limit: int = 10) -> Sequence[Memory]:
        """Active memories, best first. Any text is a valid query."""
        return [*self._here.gateway.search(self._here.project.key, keep_ends(query, MAX_QUERY), limit)]

    def list(self, *, status: str = "active") -> Sequence[Memory]:
        """All the memories with this status, newest first."""
        return [*every(self._here.gateway, Selection(self._here.project.key, (status,)))]

    def forget(self, id: str) -> Memory:
        """Stop recalling a memory; `afterword restore` undoes it. Any unique start of its id will do."""
        return self._here.gateway.act(id, "forget")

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
    return ProjectMemory(Workspace(os.path.abspath(folder), load_settings()))


def _several(items: Iterable[str]) -> tuple[str, ...]:
    return (items,) if isinstance(items, str) else tuple(items)
