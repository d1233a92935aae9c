"""The gateway inside the caller's own process: the service over the user's SQLite file."""

import os

from afterword.memory.model import Caller
from afterword.memory.service import MemoryService
from afterword.settings.load import Settings
from afterword.store.sqlite import SqliteStore


def open_embedded(settings: Settings, deadline: float | None) -> MemoryService:
    """A deadline marks a hook, whose `Meaning` must neither run a model nor do anything in `refresh`."""
    store = SqliteStore(settings.folders.database, deadline)
    meaning = None
    if os.path.isdir(folder := os.path.join(settings.folders.data, "semantic")):
        from afterword.semantic.local import LocalMeaning

        meaning = LocalMeaning(store, folder, may_run_model=deadline is None)
    return MemoryService(store, Caller(), settings.review_policy, meaning)
