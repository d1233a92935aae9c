"""The list of erasures that lies beside a SQLite store, so that an older copy of the store cannot undo one.

Each line is a row of the table `erasures`, and why it was erased. The store's header holds the size of the
list that it agrees with, so opening it need not read the list.
"""

import contextlib
import json
import os
from collections.abc import Iterable
from typing import cast

from afterword.base.files import write_atomically
from afterword.errors import UnavailableError
from afterword.memory import bulk
from afterword.memory.ledger import Ledger
from afterword.memory.model import MAX_PAGE, Caller, Memory
from afterword.memory.store import Erasure, Store
from afterword.store.sql import SqlStore
from afterword.store.sqlite_file import erasures_of

_REASONS = ("purged", "cleared", "unsaved")  # as the audit trail and sync name them, the most final first


def listed(database: str) -> dict[Erasure, str]:
    """Read each erasure with its reason, which is empty for one that concerns this machine alone."""
    found = {}
    with contextlib.suppress(FileNotFoundError), open(erasures_of(database), "rb") as file:
        for line in file:
            with contextlib.suppress(ValueError, TypeError):  # a damaged line costs only itself
                id, at, project, source, wordings, why = json.loads(line)
                found[Erasure(str(id), int(at), str(project), str(source), str(wordings))] = str(why)
    return found


def write_down(store: SqlStore, database: str) -> None:
    """Add the store's new erasures to the list."""
    with store.writing():
        known = listed(database)
        is_synced = bool(store.rows("SELECT 1 FROM remotes WHERE name = 'own'"))
        for erasure in store.erasures():
            if erasure not in known:
                known[erasure] = _logged(store, erasure.memory_id) or ("cleared" if is_synced else "")
        if not known:
            return
        store.rows(f"PRAGMA application_id = {write(database, known)}")


def write(database: str, reasons: dict[Erasure, str]) -> int:
    """Replace the list, and return its size."""
    data = "".join(json.dumps([*erasure, why]) + "\n" for erasure, why in reasons.items()).encode()
    try:
        write_atomically(erasures_of(database), data)
    except OSError as error:
        cause = f"Cannot write {erasures_of(database)}: {error.strerror}."
        raise UnavailableError(cause, "store not writable") from None
    return len(data)


def erase_again(store: SqlStore, database: str) -> bool:
    """Erase what the list names and the store has not heard of. Returns whether it held any of that."""
    try:
        return _erase_missed(store, database)
    except UnavailableError:  # read-only or locked, which matters only if it holds any
        if store.by_ids([erasure.memory_id for erasure in _missed(store, listed(database))]):
            raise
        return False


def _missed(store: SqlStore, erasures: Iterable[Erasure]) -> list[Erasure]:
    known = {erasure[:2] for erasure in store.erasures()}
    return [erasure for erasure in erasures if erasure[:2] not in known]


def _erase_missed(store: SqlStore, database: str) -> bool:
    held_any = False
    with Ledger(cast(Store, store), Caller(), "auto", None).changing() as ledger:
        reasons = listed(database)
        missed = _missed(store, reasons)
        store.add_erasures(missed)
        for erasure in missed:
            if memory := ledger.stored(erasure.memory_id):
                held_any = True
                bulk.erase(ledger, memory, reasons[erasure])
            else:  # it was saved later, and sync must not fetch it back
                ledger.erase([Memory("", erasure.memory_id, erasure.project)])
        for (id, _, project, *_), why in reasons.items():
            if why and not ledger.stored(id) and not _logged(store, id):
                ledger.log(why, id, project)
        store.rows(f"PRAGMA application_id = {os.path.getsize(erasures_of(database))}")
    return held_any


def _logged(store: SqlStore, id: str) -> str:
    actions = {entry.action for entry in store.history(id, MAX_PAGE)}
    return next((why for why in _REASONS if why in actions), "")
