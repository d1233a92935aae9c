"""The Python API: one project's memory, in the store that the hooks and the command line use."""

import os
from collections.abc import Iterable, Sequence
from typing import Self

from afterword.errors import InvalidError
from afterword.gateway import open_gateway
from afterword.gateway.protocol import Gateway, every, memory_from
from afterword.memory.model import MAX_QUERY, Draft, Memory, Selection, Source
from afterword.settings.load import Settings, load_settings
from afterword.text.clean import keep_ends
from afterword.workspace.citations import cite
from afterword.workspace.project import Project, identify


class ProjectMemory:
    """Get one from `open_memory`. Every method raises only `AfterwordError`."""

    def __init__(self, settings: Settings, project: Project, gateway: Gateway) -> None:
        self._settings, self._project, self._gateway = settings, project, gateway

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
    ) -> Memory:
        """Save a note, redacted. A fact that is already there is returned, not saved twice."""
        draft = Draft(
            text,
            self._project.key,
            kind=kind,
            topic=topic,
            scope=scope,
            tags=_several(tags),
            cues=_several(cues),
            pinned=pin,
            replaces=replaces,
            source=Source(host=self._settings.host_id),
            files=cite(text, self._project.root),
        )
        return memory_from(self._gateway, draft, self._gateway.save(draft))

    def search(self, query: str, *, limit: int = 10) -> Sequence[Memory]:
        """Active memories, best first. Any text is a valid query."""
        return [*self._gateway.search(self._project.key, keep_ends(query, MAX_QUERY), limit)]

    def list(self, *, status: str = "active") -> Sequence[Memory]:
        """All the memories with this status, newest first."""
        return [*every(self._gateway, Selection(self._project.key, (status,)))]

    def forget(self, id: str) -> Memory:
        """Stop recalling a memory; `afterword restore` undoes it. Any unique start of its id will do."""
        return self._gateway.act(id, "forget")

    def close(self) -> None:
        self._gateway.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def open_memory(folder: str | os.PathLike[str] = ".") -> ProjectMemory:
    """The memory of the project that this folder belongs to. Close it, or use it in a `with` block."""
    if not os.path.isdir(folder):
        raise InvalidError(f"{os.fspath(folder)} is not a folder. Give a folder of the project.")
    settings = load_settings()
    return ProjectMemory(settings, identify(os.path.abspath(folder), settings), open_gateway(settings))


def _several(items: Iterable[str]) -> tuple[str, ...]:
    return (items,) if isinstance(items, str) else tuple(items)
