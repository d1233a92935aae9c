"""One folder's memory, as the command line, MCP, the Python API and the hooks all use it."""

from __future__ import annotations

import os

from afterword.base.lean import TYPE_CHECKING, Any, Iterable, Sequence, cached_property, digest
from afterword.errors import InvalidError
from afterword.gateway import open_gateway
from afterword.memory.model import Draft, Source
from afterword.workspace.project import identify

if TYPE_CHECKING:
    from afterword.gateway.protocol import Gateway
    from afterword.memory.model import Saved
    from afterword.settings import Settings
    from afterword.workspace.branches import Branches

#: As the name of a branch: the one that is checked out.
CURRENT = "HEAD"
_LISTS = ("cues", "files", "commands", "errors")
_MANIFESTS = (
    "package.json", "pyproject.toml", "setup.py", "Cargo.toml", "go.mod", "pom.xml", "build.gradle",
    "build.gradle.kts", "composer.json", "Gemfile", "mix.exs", "pubspec.yaml", "Package.swift",
)  # fmt: skip


class Workspace:
    """The settings, the folder's project, and a gateway that opens on first use. Close it afterwards."""

    def __init__(
        self,
        folder: str,
        settings: Settings,
        *,
        record: bool = True,
        deadline: float | None = None,
        may_run_model: bool = True,
    ) -> None:
        """Without `record`, nothing is written about the project. The others are as for `open_gateway`."""
        self.settings = settings
        self.project = identify(folder, settings, record=record)
        self._deadline, self._may_run_model = deadline, may_run_model

    @cached_property
    def gateway(self) -> Gateway:
        return open_gateway(self.settings, deadline=self._deadline, may_run_model=self._may_run_model)

    def draft(
        self,
        text: str,
        origin: str,
        *,
        harness: str = "",
        session: str = "",
        turn: str = "",
        files: Iterable[str] = (),
        **fields: Any,
    ) -> Draft:
        """Make a draft for this project, with its source, and citing `files` and those in its text."""
        from afterword.workspace.citations import cite

        source = Source(harness, self.settings.host_id, session, turn)
        return Draft(
            text,
            self.project.key,
            origin,
            source=source,
            files=cite(text, self.project.root, files),
            **fields,
        )

    def propose(
        self,
        text: str,
        origin: str,
        key: Sequence[str],
        *,
        folder: str = "",
        branch: str = "",
        path: str = "",
        may_trim: bool = True,
        **fields: Any,
    ) -> tuple[Draft, Saved]:
        """Redact, bound and place a draft, and send it. A second proposal with the same `key` is a repeat.

        `folder` is where its writer is now. Without one, as for a past session, the draft is not placed.
        Without `may_trim`, a list that is too long is refused, for a writer who can shorten it.
        """
        from afterword.memory.checks import bounded
        from afterword.redaction.redact import safe

        for name in fields.keys() & _LISTS:
            items = tuple(map(safe, fields[name]))
            fields[name] = bounded(items) if may_trim else items
        draft = self.draft(safe(text), origin, **fields)
        if folder:
            draft = placed(self, draft, folder, branch, path)
        return draft, self.gateway.propose(draft, "amp:v1:" + digest(*key))

    def close(self) -> None:
        if "gateway" in vars(self):
            self.gateway.close()


def branches_of(here: Workspace, deadline: float = float("inf")) -> Branches:
    from afterword.workspace.branches import Branches

    return Branches(here.project.root, here.settings.folders.state, deadline)


def placed(here: Workspace, draft: Draft, folder: str, branch: str = "", path: str = "") -> Draft:
    """Add the draft's limit, and the branch that it is written on. `folder` is where its writer is."""
    if draft.scope == "global":
        if branch or path:
            raise InvalidError("A global note cannot be limited to a branch or folder. Choose one of them.")
        return draft
    return draft._replace(
        branch=branch_named(here, branch),
        path=folder_named(here, path, folder),
        source=draft.source._replace(branch=branches_of(here).side_branch),
    )


def branch_named(here: Workspace, name: str) -> str:
    name = name.strip().removeprefix("refs/heads/").removeprefix("origin/")
    if name == CURRENT and not (name := branches_of(here).current):
        raise InvalidError("No branch is checked out here. Check one out, or name it.")
    if len(name.split()) > 1 or any(part in name for part in ("..", *"~^:?*[\\")):
        raise InvalidError("That cannot be the name of a branch. Give one, as `git branch` shows it.")
    return name


def folder_named(here: Workspace, path: str, start: str) -> str:
    """Name a folder from the checkout's root, which is "". `path` starts at `start`, or else at the root."""
    if not path:
        return ""
    root, path = here.project.root, os.path.expanduser(path.strip().replace("\\", "/").removesuffix("/**"))
    for found in filter(os.path.isdir, (os.path.join(start, path), os.path.join(root, path))):
        inside = os.path.join(os.path.realpath(found), "")
        if inside.startswith(os.path.join(root, "")):
            return inside[len(root) :].replace(os.sep, "/").strip("/")
    raise InvalidError(f"{path} is not a folder of this checkout. Give one that is.")


def package_of(here: Workspace, folder: str) -> str:
    """Find the nearest package around a folder, below the checkout's root, or else the folder itself."""
    parts = folder_named(here, os.curdir, folder).split("/")
    for end in range(len(parts), 0, -1):
        package = os.path.join(here.project.root, *parts[:end])
        if any(os.path.isfile(os.path.join(package, name)) for name in _MANIFESTS):
            return package
    return os.path.abspath(folder)
