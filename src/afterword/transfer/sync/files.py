"""The files in the repository. Their names and contents are a stored format."""

import json
import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from afterword.base.lean import digest
from afterword.errors import InvalidError, UnavailableError
from afterword.memory import checks
from afterword.memory.model import Memory
from afterword.transfer import jsonl

FORMAT = 1
FORMAT_FILE, ALIASES_FILE = "format.json", "aliases.json"
#: What a file says in place of a memory: purged by its id or with its project, its save undone, or unshared.
PURGED, CLEARED, UNSAVED, WITHDRAWN = "purged", "cleared", "unsaved", "withdrawn"
ERASED = (PURGED, CLEARED, UNSAVED)
_ANCESTORS = 50

_README = b"""# Afterword memories

`afterword sync` keeps this branch. Each file under `memories/` is one memory, with the fields of
`afterword export`; a field that is left out has its default. An edit made here reaches every machine.
Deleting a file does not: use `afterword purge`.
"""
_OUR_ID = re.compile("[0-9a-f]{16}")
_MARK = re.compile("[0-9a-f]{12}")
_PATH = re.compile(r"memories/[0-9a-f]{2}/(?:([0-9a-f]{16})|x((?:[2-7][0-9a-f]){1,64}))\.json")
_BLANK = jsonl.to_record(Memory(""))


class Arrival(NamedTuple):
    #: The memory, checked and redacted; or why it is absent; or nothing, if the file is gone or of no use.
    says: Memory | str = ""
    ancestors: tuple[str, ...] = ()  # among teammates, the marks of the wordings that it was made from


def first_files() -> dict[str, bytes]:
    return {"README.md": _README, FORMAT_FILE: dumped({"format": FORMAT})}


def check_format(content: bytes) -> None:
    try:
        version = loaded(content).get("format")
    except InvalidError:
        version = None
    if version != FORMAT:
        raise UnavailableError(
            f"The remote's {FORMAT_FILE} does not name format {FORMAT}. Upgrade Afterword if it is newer."
        )


def path_of(id: str) -> str:
    """An imported id may hold what no file name can, such as a colon on Windows, so it is spelt in hex."""
    name = id if _OUR_ID.fullmatch(id) else "x" + id.encode().hex()
    return f"memories/{digest(id)[:2]}/{name}.json"


def id_at(path: str) -> str:
    """Empty for any file that is not a memory's."""
    found = _PATH.fullmatch(path)
    id = (found[1] or bytes.fromhex(found[2]).decode()) if found else ""
    return id if checks.is_id(id) and path_of(id) == path else ""


def of_memory(memory: Memory, fields: Iterable[str], ancestors: Sequence[str] = ()) -> bytes:
    record = jsonl.to_record(memory)
    record["source"] = {name: value for name, value in record["source"].items() if value}
    # No project at all is said outright, since a row that names none goes to the reader's.
    stated = (name for name in fields if name == "project" or (record[name] not in (_BLANK[name], {})))
    return dumped({"id": memory.id, **{name: record[name] for name in stated}, **_ancestry(ancestors)})


def of_absence(id: str, why: str, ancestors: Sequence[str] = ()) -> bytes:
    return dumped({"id": id, why: True, **_ancestry(ancestors)})


def latest(ancestors: Iterable[object]) -> tuple[str, ...]:
    """As many as a file names, each once."""
    marks = (one for one in ancestors if isinstance(one, str) and _MARK.fullmatch(one))
    return tuple(dict.fromkeys(marks))[-_ANCESTORS:]


def _ancestry(ancestors: Sequence[str]) -> dict[str, str]:
    return {"follows": " ".join(ancestors)} if ancestors else {}


def parsed(id: str, content: bytes, fields: Iterable[str], project: str = "") -> Arrival:
    """A memory gets no fields but these."""
    record = loaded(content)
    if record.get("id") != id:
        raise InvalidError("Its `id` is not the one in its name.")
    ancestors = latest(str(record.get("follows", "")).split())
    for why in (*ERASED, WITHDRAWN):
        if record.get(why) is True:
            return Arrival(why, ancestors)
    memory = jsonl.from_record({name: record[name] for name in fields if name in record}, project)
    return Arrival(memory._replace(id=id), ancestors)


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
