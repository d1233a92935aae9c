"""Promote notes into an instruction file or a skill. Only `afterword ui` has this page: it writes files."""

import os
from pathlib import Path

from starlette.responses import Response

from afterword import clients
from afterword.errors import AfterwordError, ConflictError, InvalidError, RefusedError
from afterword.gateway.review import related
from afterword.memory.ledger import place_of
from afterword.server.web.visit import BAD_FORM, PAGE_SIZE, Visit, items_in, status_code
from afterword.setup.installer import present
from afterword.transfer import promoting


def show(visit: Visit) -> Response:
    """Offer the notes in the address and the suggested ones. A POST shows the result, or its dry run."""
    if not visit.site.is_local:
        raise RefusedError("A gateway has no files of yours. Use `afterword promote` or `afterword ui`.")
    if not (here := visit.checkout(visit.project)):
        raise InvalidError(
            "Choose a project that has a checkout on this machine, or use `afterword promote` in it."
        )
    root, readers, form = here.project.root, present() or clients.every(), visit.form
    # The form can name no other file than these. A cloned repository's link may lead anywhere.
    files = [
        path
        for path in promoting.files_for(readers, root)
        if Path(os.path.realpath(path)).is_relative_to(root)
    ]
    own_files = promoting.files_for(readers)
    seen = dict(items_in(form, "item"))
    chosen = related(visit.gateway, list(seen or visit.query.getlist("id"))[:PAGE_SIZE])
    done, error, dry_run = None, None, "write" not in form
    try:
        if visit.request.method == "GET":
            pass
        elif not seen:
            raise InvalidError("Nothing was selected. Tick the memories first.")
        elif {note.id: note.revision for note in chosen} != seen:
            raise ConflictError("A note has changed since you saw it, so nothing was written. Look again.")
        elif form.get("target") == "skill":
            name, description = form.get("name", "").strip(), form.get("description", "").strip()
            done = promoting.to_skill(here, readers, chosen, name, description, dry_run=dry_run)
        elif form.get("target") in own_files and any(map(place_of, chosen)):
            raise InvalidError("That file is for all your projects, and these notes are not. Choose another.")
        elif form.get("target") in (*files, *own_files):
            done = promoting.to_file(here, readers, chosen, form["target"], dry_run=dry_run)
        else:
            raise InvalidError(BAD_FORM)
    except AfterwordError as refusal:
        error = refusal
    except OSError as failure:
        error = RefusedError(
            f"{failure.filename or 'The file'}: {failure.strerror}. Put that right and try again."
        )
    ticked = [note.id for note in chosen]
    notes = chosen + [
        one for one in promoting.suggested(visit.gateway, visit.project, root) if one.id not in ticked
    ]
    targets = {path: os.path.relpath(path, root) for path in files}
    if not all(map(place_of, notes)):
        targets |= {path: path for path in own_files}
    shown = {"notes": notes, "ticked": ticked, "targets": targets, "least": promoting.LEAST_NEEDED}
    return visit.show(
        "promote", status_code(error) if error else 200, done=done, dry_run=dry_run, error=error, **shown
    )
