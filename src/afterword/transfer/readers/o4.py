"""o4's Markdown files and SQLite databases, and its session-memory.json, which no model may see."""

import contextlib
import json
import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from pathlib import Path

from afterword.errors import InvalidError
from afterword.memory import checks
from afterword.memory.model import ME, Memory
from afterword.settings import Settings
from afterword.text.clean import counted
from afterword.transfer.facts import EVERYWHERE, Fact, Findings, Placing, is_missing
from afterword.transfer.readers.files import check_source, files_in, read_source, repository_of, seconds
from afterword.transfer.readers.notes import SUFFIXES, kind_of, read_agents, read_folder, tags_in
from afterword.workspace.project import Project

_PRIVATE = "session-memory.json"
_DATABASES = (".db", ".sqlite", ".sqlite3")
#: What a column holds: its likely names, best first.
_COLUMNS = {
    "text": ("content", "text", "body", "memory", "fact", "note", "summary", "value"),
    "type": ("memory_type", "type", "kind", "category", "entry_type"),
    "id": ("id", "uuid", "key"),
    "topic": ("title", "topic", "name", "subject"),
    "tags": ("tags", "labels"),
    "date": (
        "updated_at",
        "modified_at",
        "modified",
        "updated",
        "created_at",
        "created",
        "timestamp",
        "date",
    ),
    "deleted": ("deleted_at", "deleted", "is_deleted", "archived_at", "archived", "is_archived"),
}


def read(settings: Settings, project: Project, path: Path | None) -> Findings:
    found = Findings()
    home = Path.home() / ".o4"
    if path and path.suffix.lower() == ".json":
        _read_private(path, project, found)
        return found
    if path and os.path.isdir(path / ".o4"):
        path /= ".o4"
    if path and path.name != ".o4":
        is_users = path.is_relative_to(home) and not path.is_relative_to(home / "projects")
        _read_place(path, project, found, of_project=not is_users)
        return found
    for folder in [path] if path else dict.fromkeys((Path(project.root, ".o4"), home)):
        _read_place(folder / "memory", project, found, of_project=folder != home)
        read_agents(folder, project, found, of_project=folder != home)
        if folder != home and not is_missing(folder / _PRIVATE):
            _read_private(folder / _PRIVATE, project, found)
    if has_unnamed_projects():
        found.remarks.append(
            f"o4 names the folders in {home / 'projects'} by a hash. `/memory` in o4 shows this project's: "
            "import it with `afterword import --from o4 FOLDER`."
        )
    return found


def has_unnamed_projects() -> bool:
    return any(Path.home().glob(".o4/projects/*/memory/*"))


def _read_private(path: Path, project: Project, found: Findings) -> None:
    """Read an object of keys and values as named notes. They need no review, since no agent gets them."""
    found.looked_in.append(path)
    try:
        check_source(path, repository_of(path, project.root))
        entries = json.loads(source := read_source(path))
        if not isinstance(entries, dict):
            raise InvalidError('it is not one JSON object of keys and values, such as {"port": "8080"}')
    except (OSError, InvalidError, ValueError, RecursionError) as error:
        is_syntax = isinstance(error, ValueError | RecursionError)
        found.fail(path, f"it is not valid JSON ({error})" if is_syntax else error)
        return
    as_written = json.loads(source, parse_float=str)  # the version 1.10 is not 1.1
    for key, value in entries.items():
        text = as_written[key] if isinstance(as_written[key], str) else json.dumps(value, ensure_ascii=False)
        try:
            note = checks.checked(Memory("" if value is None else text, "", project.key, scope=ME, name=key))
        except InvalidError as error:
            found.fail(path, f"the key “{key}”: {str(error).removesuffix('.')}")
            continue
        fact = Fact(note.text, path, int(path.stat().st_mtime), key=note.name, name=note.name)
        if note.name:
            found.facts.append((fact, Placing(project.key, ME, pending=False)))
        else:
            found.fail(path, "a key is empty")


def _read_place(place: Path, project: Project, found: Findings, *, of_project: bool) -> None:
    is_note = place.suffix.lower() in SUFFIXES
    if is_note or not os.path.isfile(place):
        read_folder(place, project, found, of_project=of_project)
    repository = repository_of(place, project.root)
    for path in [] if is_note else files_in(place, _DATABASES, found):
        is_global = not of_project or path.name.lower() == "global.db"
        placing = EVERYWHERE if is_global else Placing(project.key, pending=repository is not None)
        try:
            check_source(path, repository)
            found.facts += [(fact, placing) for fact in _read_database(path, found)]
        except (OSError, InvalidError) as error:
            found.fail(path, error)


def _read_database(path: Path, found: Findings) -> list[Fact]:
    """Read a database. Its schema is not documented, so it is told from the names of the columns."""
    # From a copy: even a read-only connection leaves files beside a database in WAL mode.
    with tempfile.TemporaryDirectory() as scratch:
        copy = shutil.copyfile(path, Path(scratch, "copy"))
        for suffix in ("-wal", "-journal"):
            if (log := Path(f"{path}{suffix}")).is_file() and not log.is_symlink():
                shutil.copyfile(log, f"{copy}{suffix}")
        try:
            with contextlib.closing(sqlite3.connect(copy)) as db:
                db.text_factory = bytes  # so that one row that is not UTF-8 does not hide the others
                db.execute("PRAGMA trusted_schema = OFF")
                return _facts(db, path, found)
        except (sqlite3.Error, UnicodeDecodeError) as error:
            raise InvalidError(f"it cannot be read as a SQLite database ({error})") from None


def _facts(db: sqlite3.Connection, path: Path, found: Findings) -> list[Fact]:
    tables = dict(_tables(db))
    understood = {table: roles for table, columns in tables.items() if (roles := _roles(db, table, columns))}
    if not understood:
        seen = "; ".join(f"{table}({', '.join(columns)})" for table, columns in tables.items()) or "no table"
        raise InvalidError(f"no table in it looks like memories with a text and a type. It has: {seen}")
    facts: list[Fact] = []
    for table, roles in understood.items():
        meaning = ", ".join(f"{role} from `{column}`" for role, column in roles.items())
        found.remarks.append(f"{path}: table `{table}`, with {meaning}.")
        facts += _rows(db, path, table, roles, found)
    if others := [table for table in tables if table not in understood]:
        found.remarks.append(f"{path}: not read: {', '.join(f'`{table}`' for table in others)}.")
    return facts


def _tables(db: sqlite3.Connection) -> Iterator[tuple[str, list[str]]]:
    """Yield the ordinary tables. A full-text index and the tables behind it would repeat them."""
    query = "SELECT name, rootpage FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite_%'"
    rows = [(name.decode(), page) for name, page in db.execute(query)]
    virtual = tuple(f"{name}_" for name, page in rows if not page)
    for name, page in rows:
        if page and not name.startswith(virtual):
            yield (
                name,
                [row[0].decode() for row in db.execute("SELECT name FROM pragma_table_info(?)", (name,))],
            )


def _roles(db: sqlite3.Connection, table: str, columns: list[str]) -> dict[str, str]:
    """Find the column for each role: none, if the table does not seem to hold memories."""
    by_name = {column.lower().replace("_", ""): column for column in columns}
    roles = {}
    for role, names in _COLUMNS.items():
        if column := next(filter(None, (by_name.get(name.replace("_", "")) for name in names)), None):
            roles[role] = column
    if "text" not in roles:
        return {}
    if table.lower() in ("memory", "memories", "memory_entries"):
        return roles
    if "type" not in roles:
        return {}
    types = [row[0] for row in db.execute(f"SELECT DISTINCT {_quoted(roles['type'])} FROM {_quoted(table)}")]
    known = [written for written in map(_text, types) if kind_of(written) and written.lower() != "user"]
    return roles if known or not types else {}


def _rows(
    db: sqlite3.Connection, path: Path, table: str, roles: dict[str, str], found: Findings
) -> Iterator[Fact]:
    changed, deleted = int(path.stat().st_mtime), 0
    query = f"SELECT {', '.join(map(_quoted, roles.values()))} FROM {_quoted(table)}"
    for number, values in enumerate(db.execute(query), 1):
        row = dict(zip(roles, values, strict=True))
        try:
            text = {role: _text(value, "strict") for role, value in row.items()}
        except UnicodeDecodeError:
            found.fail(path, f"row {number} of `{table}` is not UTF-8")
            continue
        if text.get("deleted", "").lower() not in ("", "0", "false"):
            deleted += 1
        elif not text["text"]:
            found.fail(path, f"row {number} of `{table}` has no text")
        else:
            date = text.get("date", "")
            yield Fact(
                text["text"],
                path,
                seconds(float(date) if date.replace(".", "", 1).isdecimal() else date) or changed,
                key=f"{table}/{text['id']}" if text.get("id") else "",
                kind=kind_of(text.get("type", "")),
                topic=text.get("topic", ""),
                tags=tags_in(text.get("tags", "")),
            )
    if deleted:
        found.remarks.append(
            f"{path}: {counted(deleted, 'row')} of `{table}` left out, as deleted or archived."
        )


def _text(value: object, errors: str = "replace") -> str:
    if isinstance(value, bytes):
        return value.decode("utf-8", errors).strip()
    return "" if value is None else str(value)


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
