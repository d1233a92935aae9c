"""One folder's memory, as the command line, MCP, the Python API and the hooks all use it."""

from __future__ import annotations

import os

from afterword.base.lean import (
    TYPE_CHECKING,
    Any,
    Iterable,
    Sequence,
    cached_property,
    digest,
)
from afterword.errors import AfterwordError, InvalidError
from afterword.gateway import open_gateway
from afterword.memory.model import SHORT_ID, Draft, Source
from afterword.redaction.redact import safe
from afterword.workspace.aliases import Aliases
from afterword.workspace.project import identify

if TYPE_CHECKING:
    from afterword.gateway.protocol import Gateway
    from afterword.memory.model import Saved
    from afterword.settings import Settings
    from afterword.workspace.branches import Branches

#: As the name of a branch: the one that is checked out.
CURRENT = "HEAD"
#: The lists by which a note is found, besides its text.
WAYS_TO_FIND = ("cues", "files", "commands", "errors")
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
        for_agent: bool = False,
        for_person: bool = False,
    ) -> None:
        """Without `record`, nothing is written about the project. The next two are as for `open_gateway`.

        A person can ask about the team's projects from any folder, but an agent only from one of them.
        Only `for_person` does the memory have notes of the scope `me`.
        """
        self.settings, self.record, self.for_person = settings, record, for_person
        self.project = identify(folder, settings, record=record)
        self._deadline, self._may_run_model = deadline, may_run_model
        self.asks_team = not for_agent or settings.is_teams(self.project.key)

    @cached_property
    def gateway(self) -> Gateway:
        return self._open_gateway(self.settings)

    def _open_gateway(self, settings: Settings) -> Gateway:
        reach = self.project.reach._replace(asks_team=self.asks_team, for_person=self.for_person)
        return open_gateway(settings, deadline=self._deadline, may_run_model=self._may_run_model, reach=reach)

    def leave_team_out(self) -> None:
        """Ask only the person's own store from now on."""
        self.close()
        vars(self).pop("gateway", None)
        self.asks_team = False

    @property
    def importer(self) -> Gateway:
        """The store that imports go to: the person's own, if they have one."""
        return getattr(self.gateway, "own") if self.settings.is_beside else self.gateway  # noqa: B009

    @property
    def troubles(self) -> dict[str, AfterwordError]:
        """Why answers have lacked the "team" store's part, or the "own" store's."""
        return getattr(vars(self).get("gateway"), "troubles", {})

    def whereabouts(self, saved: Saved) -> str:
        """Say where a note that a person saved has gone, and how to change that. Empty without a gateway."""
        if not self.settings.gateway_url:
            return ""
        id = saved.id[:SHORT_ID]
        try:
            memory = self.gateway.get(saved.id)
        except AfterwordError:  # it is saved all the same, and another's gateway may lack the route
            return f"it went to the team; `afterword forget {id}` takes it back" * self.settings.is_beside
        if not memory.author:
            can_share = bool(memory.project) and self.settings.is_teams(memory.project)
            offer = f"; `afterword share {id}` offers it to the team" * can_share
            return f"it stays on this machine, for you alone (undo: `afterword forget {id}`){offer}"
        if memory.personal:
            return "it is yours alone: the gateway shows it to no reviewer or teammate"
        back = f"; `afterword unshare {id}` takes it back" * self.settings.is_beside
        if memory.private:
            return f"it is yours for now: a reviewer must approve it before the team gets it{back}"
        return f"it went to the team{back}" if self.settings.is_beside and saved.created else ""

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

        if self.record and self.project.news in ("joined", "followed"):  # `project unlink` takes these along
            Aliases(self.settings.folders, record=True).note_saved(self.project.mark, text)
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

        for name in fields.keys() & WAYS_TO_FIND:
            items = tuple(map(safe, fields[name]))
            fields[name] = bounded(items) if may_trim else items
        draft = self.draft(safe(text), origin, **fields)
        if origin == "explicit":
            from afterword.workspace.trigger_wording import with_implied_trigger

            draft = with_implied_trigger(draft, self.project.root)
        if folder:
            draft = placed(self, draft, folder, branch, path)
        return draft, self.gateway.propose(draft, "amp:v1:" + digest(*key))

    def close(self) -> None:
        if "gateway" in vars(self):
            self.gateway.close()


def branches_of(here: Workspace, deadline: float = float("inf")) -> Branches:
    from afterword.workspace.branches import Branches

    return Branches(here.project.root, here.settings.folders.state, deadline, record=here.record)


def placed(here: Workspace, draft: Draft, folder: str, branch: str = "", path: str = "") -> Draft:
    """Add the draft's limit, and the branch that it is written on. `folder` is where its writer is."""
    if draft.scope == "global":
        if branch or path:
            raise InvalidError("A global note cannot be limited to a branch or folder. Choose one of them.")
        return draft
    branches = branches_of(here)
    branches.note_worktree()
    return draft._replace(
        branch=branch_named(here, branch),
        path=folder_named(here, path, folder),
        source=draft.source._replace(branch=branches.side_branch),
    )


def branch_named(here: Workspace | None, name: str) -> str:
    """Name a branch as it is stored: `origin/fix` is `fix`. `here` is None where no checkout is at hand."""
    name = name.strip().removeprefix("refs/heads/").removeprefix("origin/")
    if name == CURRENT and not (name := branches_of(here).current if here else ""):
        raise InvalidError("No branch is checked out here. Check one out, or name it.")
    if len(name.split()) > 1 or any(part in name for part in ("..", *"~^:?*[\\")):
        raise InvalidError("That cannot be the name of a branch. Give one, as `git branch` shows it.")
    return name


def folder_named(here: Workspace | None, path: str, start: str) -> str:
    """Name a folder from the checkout's root, which is "". `path` starts at `start`, or else at the root.

    Where no checkout is at hand, only the spelling can be checked.
    """
    if not path:
        return ""
    path = path.strip().replace("\\", "/").removesuffix("/**")
    if here is None:
        parts = [part for part in path.split("/") if part not in ("", os.curdir)]
        if path.startswith(("/", "~")) or path[1:3] == ":/" or "*" in path or os.pardir in parts:
            raise InvalidError(f"{path} is not a folder from the checkout's root. Give one, such as src/api.")
        return "/".join(parts)
    root, path = here.project.root, os.path.expanduser(path)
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
