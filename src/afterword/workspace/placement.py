"""Turn "this branch" or a folder's path, as a person or an agent gives it, into a note's limit."""

import os

from afterword.errors import InvalidError
from afterword.memory.model import Draft
from afterword.workspace.branches import Branches
from afterword.workspace.workspace import Workspace

#: As the name of a branch: the one that is checked out.
CURRENT = "HEAD"
_MANIFESTS = (
    "package.json", "pyproject.toml", "setup.py", "Cargo.toml", "go.mod", "pom.xml", "build.gradle",
    "build.gradle.kts", "composer.json", "Gemfile", "mix.exs", "pubspec.yaml", "Package.swift",
)  # fmt: skip


def branches_of(here: Workspace, deadline: float = float("inf")) -> Branches:
    return Branches(here.project.root, here.settings.folders.state, deadline)


def placed(here: Workspace, draft: Draft, folder: str, branch: str = "", path: str = "") -> Draft:
    """The draft with its limit, and the branch that it is written on. `folder` is where its writer is."""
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
    """From the checkout's root, and empty for that. `path` starts at `start`, or else at the root."""
    if not path:
        return ""
    root, path = here.project.root, os.path.expanduser(path.strip().replace("\\", "/").removesuffix("/**"))
    for found in filter(os.path.isdir, (os.path.join(start, path), os.path.join(root, path))):
        inside = os.path.join(os.path.realpath(found), "")
        if inside.startswith(os.path.join(root, "")):
            return inside[len(root) :].replace(os.sep, "/").strip("/")
    raise InvalidError(f"{path} is not a folder of this checkout. Give one that is.")


def package_of(here: Workspace, folder: str) -> str:
    """The nearest package around a folder, below the checkout's root; failing that, the folder itself."""
    parts = folder_named(here, os.curdir, folder).split("/")
    for end in range(len(parts), 0, -1):
        package = os.path.join(here.project.root, *parts[:end])
        if any(os.path.isfile(os.path.join(package, name)) for name in _MANIFESTS):
            return package
    return os.path.abspath(folder)
