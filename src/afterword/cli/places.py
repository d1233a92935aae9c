"""Changing where a note holds, for `edit` and `review`."""

from afterword.cli.common import current_folder, note
from afterword.errors import InvalidError
from afterword.memory import render
from afterword.memory.model import Changes, Memory
from afterword.workspace.placement import branch_named, branches_of, folder_named
from afterword.workspace.project import label_of
from afterword.workspace.workspace import Workspace


def moved(
    here: Workspace, memory: Memory, scope: str | None, branch: str | None, path: str | None
) -> Changes:
    """A scope alone lifts both limits. A limit alone keeps the other, and brings a global note here."""
    if (branch or path) and memory.project not in ("", here.project.key):
        raise InvalidError(f"That note belongs to {label_of(memory.project)}. Limit it from its checkout.")
    if scope:
        branch, path = branch or "", path or ""
    elif (branch or path) and memory.scope == "global":
        scope = "project"
    comes_here = (
        scope not in (None, "global") and not memory.project and (branch or path or not memory.only_in)
    )
    return Changes(
        scope=scope,
        project=here.project.key if comes_here else None,
        branch=branch and branch_named(here, branch),
        path=path and folder_named(here, path, current_folder()),
    )


def where(memory: Memory) -> str:
    """Such as "shop, only on branch v2"."""
    if memory.scope == "global":
        return f"{label_of(memory.only_in)} until it is approved" if memory.only_in else "all your projects"
    agent = memory.scope if memory.scope != "project" else ""
    return ", ".join(
        filter(None, (label_of(memory.project), agent, render.limit(memory.branch, memory.path)))
    )


def warn_of_unknown_branch(here: Workspace, branch: str | None) -> None:
    """It may be on another machine, or yet to be made, so the note is saved all the same."""
    if branch and not branches_of(here).exists(branch):
        note(f"This checkout has no branch {branch}. If that was a slip, run `afterword undo`.")
