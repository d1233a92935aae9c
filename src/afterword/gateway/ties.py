"""What ties a person's store to the team's: which note is a copy of which, and the order of decisions."""

import os

from afterword.base.files import read_record, taking_turns, write_record
from afterword.base.folders import Folders
from afterword.base.lean import suppress

_DECISIONS_KEPT = 100


class Ties:
    """It holds ids only. Without it, copies are still matched by their words."""

    def __init__(self, folders: Folders) -> None:
        self._folder = os.path.join(os.path.dirname(folders.database), "team")

    def copies(self) -> dict[str, str]:
        """Give the id of the team's copy, by the id of each note that was shared."""
        return {own: copy for own, copy in self._read("copies").items() if isinstance(copy, str)}

    def original_of(self, id: str) -> str:
        """Give the id of the note that the team has this copy of, if there is one."""
        return next((own for own, copy in self.copies().items() if copy == id), "")

    def link(self, own: str, copy: str) -> None:
        self._put("copies", own, copy)

    def decisions(self) -> dict[str, list[str]]:
        """Give the decisions that stand, oldest first, each with its parts in the two stores."""
        return {id: str(parts).split() for id, parts in self._read("decisions").items()}

    def decided(self, *parts: str) -> str:
        """Record one decision, and give its id. Empty parts have nothing to undo."""
        ids = list(filter(None, parts))
        if ids:
            self._put("decisions", ids[0], " ".join(ids), _DECISIONS_KEPT)
        return ids[0] if ids else ""

    def undone(self, decision: str) -> None:
        self._put("decisions", decision, "")

    def _read(self, name: str) -> dict[str, object]:
        return read_record(os.path.join(self._folder, name))

    def _put(self, name: str, key: str, value: str, most: int = 0) -> None:
        with suppress(OSError), taking_turns(self._folder):
            entries = [entry for entry in (self._read(name) | {key: value}).items() if entry[1]]
            write_record(os.path.join(self._folder, name), dict(entries[-most:]), durable=True)
