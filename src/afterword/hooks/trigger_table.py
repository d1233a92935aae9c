"""Keep the table of triggers in step with the store. With a gateway, that is never a tool call's job."""

import contextlib
import os

from afterword.errors import AfterwordError
from afterword.hooks.run import Run
from afterword.memory.checks import is_id
from afterword.triggers import table
from afterword.triggers.table import Table


def refresh(run: Run, version: str, *, anew: bool = False) -> None:
    """At a session's start or a prompt. `version` is what the gateway has just said of its triggers."""
    stamp = table.remote_stamp(version) if run.settings.gateway_url else table.local_stamp(run.folders)
    known = table.read(run.folders, run.event.cwd)
    if not run.is_probe and (anew or known is None or known.made_from != stamp):
        with contextlib.suppress(AfterwordError):  # the notes that are in hand still go to the model
            _remade(run, stamp, has_triggers=bool(version))


def current(run: Run) -> Table:
    known = table.read(run.folders, run.event.cwd)
    if run.settings.gateway_url:
        return (
            known if known and known.is_remote else _remade(run, table.remote_stamp(""), has_triggers=False)
        )
    stamp = table.local_stamp(run.folders)
    if known and known.made_from == stamp:
        return known
    return _remade(run, stamp, has_triggers=os.path.exists(run.folders.database))


def _remade(run: Run, stamp: str, *, has_triggers: bool) -> Table:
    project = run.here.project
    notes = (
        [note for note in run.here.gateway.triggers(project.key) if is_id(note.id)] if has_triggers else []
    )
    inside = os.path.relpath(os.path.realpath(run.event.cwd), project.root)
    made = table.build(stamp, 0 if inside == os.curdir else inside.count(os.sep) + 1, notes)
    table.write(run.folders, run.event.cwd, made)
    return made
