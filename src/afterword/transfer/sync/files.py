"""The files in the repository. Their names and contents are a stored format."""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from afterword.base.lean import digest
from afterword.errors import InvalidError, UnavailableError
from afterword.memory import checks, lineage, policy
from afterword.memory.ledger import now
from afterword.memory.lineage import GROUPS
from afterword.memory.model import MAX_LINEAGE, WORDING, Memory
from afterword.transfer import jsonl

FORMAT = 2
FORMAT_FILE, ALIASES_FILE = "format.json", "aliases.json"
#: What a file says in place of a memory: purged by its id or with its project, its save undone, or unshared.
PURGED, CLEARED, UNSAVED, WITHDRAWN = "purged", "cleared", "unsaved", "withdrawn"
ERASED = (PURGED, CLEARED, UNSAVED)  # the most final first
MOST_RIVALS = 20
#: The fields that teammates get. No source, count or pin: those tell of one person's sessions.
SHARED = (*WORDING, "scope", "branch", "path")

README = b"""# Afterword memories

`afterword sync` keeps this branch. Each file under `memories/` is one memory, with the fields of
`afterword export`; a field that is left out has its default. An edit made here reaches every machine:
change the field, and leave `lineage` and `seal` as they are. Deleting a file does not: use `afterword purge`.
"""
_OUR_ID = re.compile("[0-9a-f]{16}")
_PATH = re.compile(r"memories/[0-9a-f]{2}/(?:([0-9a-f]{16})|x((?:[2-7][0-9a-f]){1,64}))\.json")
_BLANK = Memory("")
_BLANK_RECORD = jsonl.to_record(_BLANK)


class File(NamedTuple):
    """What one memory's file says. With neither a memory nor an absence, it is missing or of no use."""

    memory: Memory | None = None
    rivals: tuple[Memory, ...] = ()  # among teammates, the wordings that were written at the same time
    absence: str = ""  # why there is no memory
    lineage: str = ""  # of an absent one
    is_sealed: bool = True  # False: by hand or in format 1, so its lineage says nothing of its values

    def says_the_same(self, other: "File") -> bool:
        """Compare all but how often the memory was needed and when it expires, which only travel along."""
        return _essence(self) == _essence(other)


def format_in(content: bytes | None) -> int:
    """Read `format.json`: 0 if it is missing or spoilt. Any number that is not ours stops the sync."""
    try:
        number = loaded(content or b"").get("format")
    except InvalidError:
        return 0
    if not isinstance(number, int | float) or isinstance(number, bool):
        return 0
    if number not in (1, FORMAT):
        raise UnavailableError(f"The remote's {FORMAT_FILE} names format {number}. Upgrade Afterword.")
    return int(number)


def path_of(id: str) -> str:
    """Name a memory's file. An imported id may hold what no file name can, so it is spelt in hex."""
    name = id if _OUR_ID.fullmatch(id) else "x" + id.encode().hex()
    return f"memories/{digest(id)[:2]}/{name}.json"


def id_at(path: str) -> str:
    """Give the id of a memory's file, and nothing for any other."""
    found = _PATH.fullmatch(path)
    id = (found[1] or bytes.fromhex(found[2]).decode()) if found else ""
    return id if checks.is_id(id) and path_of(id) == path else ""


def written(id: str, file: File, fields: Sequence[str]) -> bytes:
    if file.memory is None:
        return dumped({"id": id, file.absence: True} | ({"lineage": file.lineage} if file.lineage else {}))
    record = {"id": id, **_record(file.memory, fields)}
    if file.memory.expires_at:  # as a span, since the reader's clock may differ
        record["expires_in"] = max(1, file.memory.expires_at - now())
    if file.rivals:
        record["rivals"] = [_record(rival, fields) for rival in file.rivals]
    return dumped(record)


def parsed(id: str, content: bytes, fields: Sequence[str], project: str = "") -> File:
    """Read a file, checked and redacted. Its memory gets no fields but these."""
    record = loaded(content)
    if record.get("id") != id:
        raise InvalidError("Its `id` is not the one in its name.")
    for absence in (*ERASED, WITHDRAWN):
        if record.get(absence) is True:
            versions = lineage.parsed(str(record.get("lineage", ""))[:MAX_LINEAGE])
            return File(absence=absence, lineage=str(versions))
    rivals = record.get("rivals", [])
    if (
        not isinstance(rivals, list)
        or len(rivals) > MOST_RIVALS
        or not all(isinstance(r, dict) for r in rivals)
    ):
        raise InvalidError(f"Its `rivals` must be a list of up to {MOST_RIVALS} objects.")
    memory, *others = (_state(id, one, fields, project) for one in (record, *rivals))
    if isinstance(span := record.get("expires_in"), int) and span > 0:
        memory = memory._replace(expires_at=now() + span)
    return File(memory, tuple(others), is_sealed=record.get("seal") == _seal(memory, fields))


def dumped(record: dict[str, Any]) -> bytes:
    return (json.dumps(record, ensure_ascii=False, indent=1) + "\n").encode()


def loaded(content: bytes) -> dict[str, Any]:
    try:
        record = json.loads(content)
    except (ValueError, RecursionError):
        record = None
    if not isinstance(record, dict):
        raise InvalidError("It is not a JSON object, or is too large.")
    return record


def _record(memory: Memory, fields: Sequence[str]) -> dict[str, Any]:
    record = jsonl.to_record(memory)
    record["source"] = {name: value for name, value in record["source"].items() if value}
    # No project at all is said outright, since a row that names none goes to the reader's.
    stated = (name for name in fields if name == "project" or record[name] not in (_BLANK_RECORD[name], {}))
    # A release that knows no names must skip the file, or it would take two names with one value for twins.
    keys = {"text": "value"} if memory.name else {}
    return {keys.get(name, name): record[name] for name in stated} | {"seal": _seal(memory, fields)}


def _state(id: str, record: dict[str, Any], fields: Sequence[str], project: str) -> Memory:
    """Read one memory. A value that no longer fits the seal was edited by hand, and is the newer for that."""
    from afterword.transfer.readers.json_rows import from_record  # `sync status` does without pydantic

    record = {"text": record.get("value")} | record
    memory = from_record({name: record[name] for name in fields if name in record}, project)._replace(id=id)
    if not isinstance(seal := record.get("seal"), str):
        return memory
    mismatched = {entry.partition(":")[0] for entry in set(seal.split()) ^ set(_seal(memory, fields).split())}
    return lineage.stamped(memory, [group for group in lineage.groups_of(fields) if group in mismatched])


def _seal(memory: Memory, fields: Sequence[str]) -> str:
    """Digest each group that is not at its default, so that a field which is added later breaks no seal."""
    groups = lineage.differing(memory, _BLANK, lineage.groups_of(fields))
    return " ".join(f"{group}:{policy.mark(memory, GROUPS[group])}" for group in groups)


def _essence(file: File) -> tuple[object, ...]:
    own = {field: getattr(_BLANK, field) for field in (*lineage.LOCAL, "needed")}
    return file.memory and file.memory._replace(**own), file.rivals, file.absence, file.lineage
