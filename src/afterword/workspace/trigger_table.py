"""Make the table of triggers, and keep it in step with the store. `triggers.py` reads it."""

from __future__ import annotations

import os

from afterword.base.files import keep_newest, write_atomically
from afterword.base.lean import TYPE_CHECKING, Iterable, digest, suppress
from afterword.errors import AfterwordError
from afterword.memory.checks import is_id
from afterword.memory.model import TriggeredRequest
from afterword.workspace import triggers
from afterword.workspace.triggers import Table, checksum_of, hashed, table_path

if TYPE_CHECKING:
    from afterword.base.folders import Folders
    from afterword.memory.model import Triggers
    from afterword.workspace.workspace import Workspace

_TABLES_KEPT = 100
_OWN_PART = 16  # characters of an edition


def refresh(here: Workspace, cwd: str, version: str) -> None:
    """Remake the table, unless it has the `version` of the triggers that the gateway has just named."""
    known = triggers.read_table(here.settings.folders, cwd)
    if known is None or known.edition != _edition(here, cwd, version):
        with suppress(AfterwordError):  # the notes that are in hand still go to the model
            _remade(here, cwd, triggers.stamp(here.settings), version, has_any=bool(version))


def updated(here: Workspace, cwd: str, known: Table | None) -> Table:
    """Replace a missing or outdated table for a tool call.

    That waits for a team's gateway only when the triggers in the person's own store have changed.
    """
    folders, stamp = here.settings.folders, triggers.stamp(here.settings)
    if not here.settings.has_own_store or not os.path.exists(folders.database):
        return _remade(here, cwd, stamp, "", has_any=False)
    # Most writes to the store leave its triggers as they were.
    version = here.gateway.recall_triggered(TriggeredRequest(here.project.key, ())).triggers_version
    if known is None or known.edition[:_OWN_PART] != _edition(here, cwd, version)[:_OWN_PART]:
        # This version is of the person's own triggers alone: with none left, the team's are still wanted.
        may_have_teams = here.settings.is_beside and bool(known and known.checksums)
        return _remade(here, cwd, stamp, version, has_any=bool(version) or may_have_teams)
    _write(folders, cwd, known := known._replace(made_from=stamp))
    return known


def _remade(here: Workspace, cwd: str, stamp: str, version: str, *, has_any: bool) -> Table:
    notes = here.gateway.triggers(here.project.key) if has_any else []
    table = build(stamp, _depth(here, cwd), (note for note in notes if is_id(note.id)))
    table = table._replace(
        edition=_edition(here, cwd, version.partition("+")[0] if here.troubles else version)
    )
    _write(here.settings.folders, cwd, table)
    return table


def _edition(here: Workspace, cwd: str, version: str) -> str:
    own, _, team = version.partition("+")  # where there are two stores
    return digest(here.settings.gateway_url, here.project.key, str(_depth(here, cwd)), own)[:_OWN_PART] + (
        team and digest(team)[:_OWN_PART]
    )


def _depth(here: Workspace, cwd: str) -> int:
    inside = os.path.relpath(triggers.checkout_of(cwd), here.project.root)
    return 0 if inside == os.curdir else inside.count(os.sep) + 1


def _write(folders: Folders, cwd: str, table: Table) -> None:
    head = f"{triggers.FORMAT} {table.depth} {table.edition} {table.made_from}\n{' '.join(table.checksums)}"
    with suppress(OSError):  # then each call makes it again
        write_atomically(table_path(folders, cwd), head.encode() + table.lines, durable=False)
        keep_newest(os.path.dirname(table_path(folders, cwd)), _TABLES_KEPT)


def build(made_from: str, depth: int, notes: Iterable[Triggers]) -> Table:
    from afterword.workspace.trigger_keys import ways_of

    rows = []
    for rank, note in enumerate(notes):
        holds_as = note.holds_as if note.holds_as in ("constraint", "preference") else "-"
        for field, place, (keys, steps) in ways_of(note):
            if keys:
                head = (checksum_of(keys[0]), note.id, field, str(place), str(rank), holds_as)
                rows.append((*head, *map(hashed, dict.fromkeys(keys)), "|", *steps))
    checksums = list(dict.fromkeys(row[0] for row in rows))
    return Table(made_from, depth, checksums, "".join("\n" + " ".join(row) for row in rows).encode())
