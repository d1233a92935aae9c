"""The limit of a note that a hook saves, and the notice when a note's branch has ended."""

import os
from collections.abc import Sequence

from afterword.capture.candidate import THIS_PACKAGE, Candidate
from afterword.errors import InvalidError
from afterword.hooks.confirm import short
from afterword.hooks.run import Run
from afterword.memory import render
from afterword.memory.model import Elsewhere
from afterword.redaction.redact import safe
from afterword.text.clean import counted, one_line, shorten
from afterword.workspace import workspace

_NAMED = 5
_LONGEST = 80


def located(run: Run, note: Candidate) -> tuple[Candidate, list[str]]:
    """With its branch by name and its folder in full, and what to tell the user of that."""
    if not (note.branch or note.path):
        return note, ["It is for all your projects."] * (note.scope == "global" and note.origin == "explicit")
    here, start = run.here, run.event.cwd or os.curdir
    branch, path = workspace.branch_named(here, note.branch), note.path
    try:
        path = workspace.package_of(here, start) if path == THIS_PACKAGE else path
        path = workspace.folder_named(here, path, start)
    except InvalidError:  # an agent's `scope: feature/pay` or `scope: backend`
        branch, path = branch or path * workspace.branches_of(here).exists(path), ""
    if words := render.limit(branch, path):
        remark = f"It is for use {_shown(words)}."
    else:
        remark = "No folder was clear, so it is for the whole project (`afterword edit ID --path FOLDER`)."
    return note._replace(branch=branch, path=path and os.path.join(here.project.root, path)), [remark]


def tell_of_ended_branches(run: Run, notes: Sequence[Elsewhere]) -> None:
    """Nobody may check such a branch out again, so its notes would be lost unseen. Each is named once."""
    branches = workspace.branches_of(run.here, run.deadline)
    for branch in filter(branches.has_ended, dict.fromkeys(note.branch for note in notes)):
        ids = [short(note.id) for note in notes if note.branch == branch]
        if branches.is_news(f"{branch} {ids[0]}"):
            run.messages.append(
                f"branch {_shown(branch)} is merged or gone, and has {counted(len(ids), 'note')} of its own "
                f"({', '.join(ids[:_NAMED])}{', …' * (len(ids) > _NAMED)}). "
                "Keep one for the project with `afterword edit ID --scope project`."
            )
            return


def _shown(text: str) -> str:
    return shorten(one_line(safe(text)), _LONGEST)
