"""The gateway inside the caller's own process: the service over the user's SQLite file."""

import os
from collections.abc import Sequence

from afterword.memory.model import Caller
from afterword.memory.query import Meaning
from afterword.memory.service import MemoryService
from afterword.settings import Settings
from afterword.store.sql import Row
from afterword.store.sqlite import SqliteStore


def open_embedded(
    settings: Settings, deadline: float | None, *, may_run_model: bool, for_person: bool = False
) -> MemoryService:
    store = open_store(settings, deadline, for_person=for_person)
    meaning = meaning_of(store, settings, may_run_model=may_run_model)
    return MemoryService(store, Caller(), settings.review_policy, meaning)


def open_store(settings: Settings, deadline: float | None = None, *, for_person: bool = False) -> SqliteStore:
    return SqliteStore(settings.folders.database, deadline, _clean_backups, for_person=for_person)


def meaning_of(store: SqliteStore, settings: Settings, *, may_run_model: bool) -> Meaning | None:
    if not os.path.isdir(folder := settings.folders.semantic):
        return None
    from afterword.store.semantic.local import LocalMeaning

    return LocalMeaning(store, folder, may_run_model=may_run_model)


def _clean_backups(database: str, erased: Sequence[Row]) -> None:
    from afterword.store import backups  # only a purge needs it

    backups.clean(database, erased)
