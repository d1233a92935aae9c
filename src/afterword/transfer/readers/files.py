"""Find other tools' files, and read their text, front matter and times, however loosely they are written."""

import json
import os
import re
import stat
import textwrap
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import takewhile
from pathlib import Path

import yaml

from afterword import clients
from afterword.errors import InvalidError
from afterword.text.clean import printable
from afterword.text.rule_file import GLOB_FIELDS
from afterword.transfer.facts import Findings, is_missing

MAX_FILE_BYTES = 1_000_000
MAX_FILES = 10_000
EXPORTED = "afterword-"  # begins the name of each file that `export --to claude` writes
EXPORTED_NAME = re.compile(rf"{EXPORTED}(?:more|[0-9a-f]{{12}})\.md")
OVERFLOW = f"{EXPORTED}more.md"  # lists the exported notes that the index has no room for
_FIELD = re.compile(r"\s*([A-Za-z_][\w-]*)\s*:(.*)")
_FENCE = re.compile(r"\s*(-{3,}|\.{3})\s*")
# With either loader, every value stays a string. The one in C would overflow its stack on deep nesting.
_FAST_LOADER, _MOST_FAST = getattr(yaml, "CBaseLoader", yaml.BaseLoader), 2_000
RULE_FIELDS = (*GLOB_FIELDS, "alwaysapply")
_KNOWN_FIELDS = {"name", "description", "type", "metadata", "modified", *RULE_FIELDS}


def files_in(place: Path, suffixes: tuple[str, ...], found: Findings) -> Iterator[Path]:
    """Yield the file itself, or a folder's files of these types. No tool keeps memory in a hidden folder."""
    found.looked_in.append(place)
    if not os.path.isdir(place):
        yield from [] if is_missing(place) else [place]
        return
    seen = 0
    for folder, folders, names in os.walk(place, onerror=lambda error: found.fail(error.filename, error)):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for link in filter(os.path.islink, (Path(folder, name) for name in folders)):
            found.fail(link, "it is a link to a folder; give that folder as the path to import it")
        seen += sum(not name.startswith(EXPORTED) for name in names)
        if seen > MAX_FILES:
            raise InvalidError(f"{place} holds over {MAX_FILES:,} files. Name the memory folder itself.")
        for name in sorted(names):
            if name.lower().endswith(suffixes) and not name.startswith(".") and name != OVERFLOW:
                yield Path(folder, name)


def check_source(path: Path, repository: Path | None) -> None:
    """Refuse a link out of the repository, by which a stranger could pull in any of the user's files."""
    if repository and not Path(os.path.realpath(path)).is_relative_to(os.path.realpath(repository)):
        raise InvalidError("it links to a file outside the repository")
    if not stat.S_ISREG(path.stat().st_mode):
        raise InvalidError("it is not an ordinary file")


def read_source(path: Path) -> str:
    with path.open("rb") as file:
        data = file.read(MAX_FILE_BYTES + 1)
    if len(data) > MAX_FILE_BYTES:
        raise InvalidError(f"it is over {MAX_FILE_BYTES:,} bytes; divide it")
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InvalidError(f"line {line} is not UTF-8 or UTF-16; save the file as UTF-8") from None
    if "\0" in text:
        raise InvalidError("it is not text")
    return printable(text).replace("\xa0", " ")  # a no-break space after "-" would hide a list item


def repository_of(path: Path, project_root: str) -> Path | None:
    """Find the checkout that a path lies in. The user's or a tool's home is their own, even under git."""
    home = Path.home()
    homes = (
        home,
        *home.parents,
        home / ".o4",
        *(Path(clients.get(name).home()) for name in clients.NAMES),
    )
    own = {*map(str, homes), *map(os.path.realpath, homes)}
    for written in (path, Path(os.path.realpath(path))):
        for folder in takewhile(lambda folder: str(folder) not in own, (written, *written.parents)):
            if folder == Path(project_root) or os.path.lexists(folder / ".git"):
                return folder
    return None


def seconds(written: object) -> int:
    """Read a time as ISO 8601, or as seconds or milliseconds since the epoch. 0 if it is neither."""
    try:
        if isinstance(written, int | float):
            moment = datetime.fromtimestamp(written / 1000 if written > 1e11 else written, UTC)
        else:
            moment = datetime.fromisoformat(str(written).strip().upper().removesuffix(" UTC"))
    except (ValueError, OverflowError, OSError):
        return 0
    return max(0, int(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()))


def front_matter(text: str) -> tuple[dict[str, str], str]:
    """Split a note into fields and body. Keys become lower-case, and those under `metadata` are lifted."""
    text = _trimmed(text)
    lines = text.split("\n")
    start = 1 if _FENCE.fullmatch(lines[0]) else 0
    end = start
    if start:
        end = next((number for number in range(1, len(lines)) if _FENCE.fullmatch(lines[number])), start)
    if end == start:  # a fence is missing, so the fields end where they stop looking like fields
        while (
            end < len(lines) and (found := _FIELD.fullmatch(lines[end])) and found[1].lower() in _KNOWN_FIELDS
        ):
            end += 1
    fields = _fields(lines[start:end])
    is_closed = end < len(lines) and _FENCE.fullmatch(lines[end]) is not None
    if not fields or not (start or is_closed or len(fields) > 1):
        return {}, text
    if is_closed and _KNOWN_FIELDS.isdisjoint(fields) and any(map(_is_prose, lines[start:end])):
        return {}, text  # facts between two rules
    return fields, _trimmed("\n".join(lines[end + is_closed :]))


def _trimmed(text: str) -> str:
    return textwrap.dedent(text).strip()


def _is_prose(line: str) -> bool:
    return bool(line.strip()) and not line[0].isspace() and not _FIELD.fullmatch(line)


def _fields(lines: list[str]) -> dict[str, str]:
    """Read fields as YAML, or else line by line: models often leave a colon in a description unquoted."""
    head, by_line = "\n".join(lines), {}
    for found in filter(None, map(_FIELD.fullmatch, lines)):
        by_line[found[1].lower()] = found[2].strip().strip("'\"")
    try:
        parsed = yaml.load(head, _FAST_LOADER if len(head) < _MOST_FAST else yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError, ValueError):
        return by_line
    fields = _lowered(parsed)
    fields = _lowered(fields.get("metadata")) | fields
    for key, value in fields.items():
        if isinstance(value, list):
            by_line[key] = ", ".join(part for part in value if isinstance(part, str))
        elif isinstance(value, str):
            by_line[key] = value.strip()
    return by_line


def _lowered(mapping: object) -> dict[str, object]:
    return {str(key).lower(): value for key, value in mapping.items()} if isinstance(mapping, dict) else {}
