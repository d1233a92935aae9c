"""Promote notes into an instruction file or a skill. Only `afterword ui` has this page: it writes files."""

import os
from collections.abc import Sequence
from pathlib import Path

from starlette.responses import Response

from afterword import clients
from afterword.clients.client import Client
from afterword.clients.config import present
from afterword.errors import AfterwordError, ConflictError, InvalidError, RefusedError
from afterword.gateway.review import as_seen, related
from afterword.memory.ledger import place_of
from afterword.memory.model import Memory
from afterword.server.web.visit import BAD_FORM, PAGE_SIZE, Visit, items_in, status_code
from afterword.transfer import promoting, skills
from afterword.workspace.workspace import Workspace


def show(visit: Visit) -> Response:
    """Offer the notes in the address and the suggested ones. A POST shows the result, or its dry run."""
    if not visit.site.is_local:
        raise RefusedError("A gateway has no files of yours. Use `afterword promote` or `afterword ui`.")
    if not (here := visit.checkout(visit.project)):
        raise InvalidError("Choose a project that has a checkout on this machine.")
    ids = [item.id for item in items_in(visit.form, "item")] or visit.query.getlist("id")
    chosen, readers = related(visit.gateway, ids[:PAGE_SIZE]), present() or clients.every()
    done, error = None, None
    try:
        done = _promote(visit, here, readers, chosen) if visit.request.method == "POST" else None
    except AfterwordError as refusal:
        error = refusal
    except OSError as failure:
        error = RefusedError(f"{failure.filename or 'The file'}: {failure.strerror}. Put that right first.")
    ticked = [note.id for note in chosen]
    suggested = promoting.suggested(visit.gateway, visit.project, here.project.root)
    notes = chosen + [note for note in suggested if note.id not in ticked]
    targets = _project_files(here, readers)
    if not all(map(place_of, notes)):
        targets |= {path: path for path in promoting.files_for(readers)}
    shown = {"notes": notes, "ticked": ticked, "targets": targets, "least": promoting.LEAST_NEEDED}
    return visit.show("promote", status_code(error) if error else 200, done=done, error=error, **shown)


def _promote(
    visit: Visit, here: Workspace, readers: Sequence[Client], notes: Sequence[Memory]
) -> promoting.Promoted:
    """Write the notes as they were seen, and to no other file than those that the page offers."""
    form = visit.form
    target, dry_run = form.get("target", ""), "write" not in form
    if "item" not in form:
        raise InvalidError("Nothing was selected. Tick the memories first.")
    if as_seen(*notes) != items_in(form, "item"):
        raise ConflictError("A note has changed since you saw it, so nothing was written. Look again.")
    if target == "skill":
        name, description = form.get("name", "").strip(), form.get("description", "").strip()
        return skills.to_skill(here, readers, notes, name, description, dry_run=dry_run)
    if target not in _project_files(here, readers):
        if target not in promoting.files_for(readers):
            raise InvalidError(BAD_FORM)
        if any(map(place_of, notes)):
            raise InvalidError("That file is for all your projects, and these notes are not. Choose another.")
    return promoting.to_file(here, readers, notes, target, dry_run=dry_run)


def _project_files(here: Workspace, readers: Sequence[Client]) -> dict[str, str]:
    """Label the checkout's instruction files, by path. A cloned repository's link may lead out of it."""
    root = here.project.root
    return {
        path: os.path.relpath(path, root)
        for path in promoting.files_for(readers, root)
        if Path(os.path.realpath(path)).is_relative_to(root)
    }
