"""Keep the table of triggers in step with the store. With a gateway, that is never a tool call's job."""

import contextlib
import os

from afterword.base.lean import digest
from afterword.errors import AfterwordError
from afterword.hooks.run import Run
from afterword.memory.checks import is_id
from afterword.memory.model import TriggeredRequest
from afterword.workspace.triggers import table
from afterword.workspace.triggers.table import Table


def refresh(run: Run, version: str) -> None:
    """At a session's start or a prompt. `version` is what the gateway has just said of its triggers."""
    known = table.read(run.folders, run.event.cwd)
    if not run.is_probe and (known is None or known.edition != _edition(run, version)):
        with contextlib.suppress(AfterwordError):  # the notes that are in hand still go to the model
            _remade(run, _stamp(run), version)


def current(run: Run) -> Table:
    known, stamp = table.read(run.folders, run.event.cwd), _stamp(run)
    if known and known.made_from == stamp:
        return known
    if run.settings.gateway_url or not os.path.exists(run.folders.database):
        return _remade(run, stamp, "")
    # Most writes to the store leave its triggers as they were.
    version = run.here.gateway.recall_triggered(TriggeredRequest(run.here.project.key, ())).triggers_version
    if known is None or known.edition != _edition(run, version):
        return _remade(run, stamp, version)
    table.write(run.folders, run.event.cwd, known := known._replace(made_from=stamp))
    return known


def _stamp(run: Run) -> str:
    return table.REMOTE if run.settings.gateway_url else table.local_stamp(run.folders)


def _edition(run: Run, version: str) -> str:
    return digest(run.settings.gateway_url, run.here.project.key, str(_depth(run)), version)[:16]


def _remade(run: Run, stamp: str, version: str) -> Table:
    notes = run.here.gateway.triggers(run.here.project.key) if version else []
    made = table.build(stamp, _depth(run), (note for note in notes if is_id(note.id)))
    table.write(run.folders, run.event.cwd, made := made._replace(edition=_edition(run, version)))
    return made


def _depth(run: Run) -> int:
    inside = os.path.relpath(os.path.realpath(run.event.cwd), run.here.project.root)
    return 0 if inside == os.curdir else inside.count(os.sep) + 1
