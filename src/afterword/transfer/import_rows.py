"""Import the rows of a JSON file."""

import itertools
import json
import os
import pickle
import sys
import tempfile
from typing import Any, NamedTuple

from afterword.gateway.protocol import every
from afterword.memory.bulk import CheckedRows
from afterword.memory.model import MAX_PAGE, WORDING, Imported, Selection
from afterword.transfer import jsonl
from afterword.transfer.importing import Progress, import_in_batches
from afterword.transfer.readers import json_rows
from afterword.workspace import aliases
from afterword.workspace.project import identify
from afterword.workspace.workspace import Workspace

_SPOOLED_FROM = 8_000_000  # bytes; a smaller import needs no temporary folder
_LARGE = 200_000  # bytes
_SHORT_ROW = 50  # bytes; to fetch more memories than the file can have rows would cost more than it saves
_PLAIN_FIELDS = {*WORDING, "created_at", "pinned"} - {"name"}


class ImportedRows(NamedTuple):
    counts: Imported
    total: int
    project: str  # this folder's key afterwards, which the file's aliases may have changed


def import_rows(here: Workspace, path: str, name: str, *, dry_run: bool, progress: Progress) -> ImportedRows:
    """Store the rows of a JSON file, or of stdin for "-", once all of them are known to be good."""
    carried: dict[str, str] = {}
    sizes, known = [], _KnownRows(here, path)
    with tempfile.SpooledTemporaryFile(_SPOOLED_FROM) as spool:
        with open(sys.stdin.fileno() if path == "-" else path, "rb") as stream, progress("Checking", None):
            checked = json_rows.read(stream, name, here.project.key, carried, known.skips)
            while batch := list(itertools.islice(checked, MAX_PAGE)):
                pickle.dump(batch, spool)
                sizes.append(len(batch))
        if dry_run:
            return ImportedRows(Imported(), sum(sizes) + known.count, here.project.key)
        spool.seek(0)
        rows = (row for _ in sizes for row in pickle.load(spool))
        aliases.adopt(here.settings.folders, carried)
        now = identify(here.project.root, here.settings)
        if now.legacy_key:  # 0.1.0 exported this project under that key
            rows = (row._replace(project=now.key) if row.project == now.legacy_key else row for row in rows)
        counts = import_in_batches(here.importer, rows, sum(sizes), progress, CheckedRows)
        counts = counts._replace(skipped=counts.skipped + known.count)
        return ImportedRows(counts, sum(sizes) + known.count, now.key)


class _KnownRows:
    """Recognises the rows of a large file that the store has already, which spares checking them."""

    def __init__(self, here: Workspace, path: str) -> None:
        self.count, self._project = 0, here.project.key
        size = os.path.getsize(path) if path != "-" and os.path.isfile(path) else 0
        is_worth = here.settings.has_own_store and os.path.exists(here.settings.folders.database)
        stored = every(here.importer, Selection()) if is_worth and size > _LARGE else iter(())
        self._by_id = {memory.id: memory for memory in itertools.islice(stored, size // _SHORT_ROW)}
        self._texts = {
            memory.text
            for memory in self._by_id.values()
            if (memory.project, memory.scope) == (self._project, "project")
            and not (memory.branch or memory.path or memory.name or memory.edit_of or memory.author)
        }

    def skips(self, row: dict[str, Any]) -> bool:
        """Tell whether it is a stored memory's export, or only says what a note of this project says."""
        if old := self._by_id.get(str(row.get("id"))):
            is_here = "project" in row or old.project in ("", self._project)
            is_known = is_here and row == json.loads(jsonl.to_line(old, with_project="project" in row))
        else:
            text = row.get("text")
            is_known = _PLAIN_FIELDS.issuperset(row) and isinstance(text, str) and text in self._texts
        self.count += is_known
        return is_known
