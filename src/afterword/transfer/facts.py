"""What an importer finds in another tool's files, and the rules that all importers share."""

import json
import os
import re
import stat
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import accumulate, takewhile
from pathlib import Path
from typing import NamedTuple

from afterword import clients
from afterword.errors import InvalidError
from afterword.memory.model import MAX_TEXT
from afterword.text.clean import keep_ends, printable
from afterword.transfer.markdown import LONGEST_LEAD, MARKER, context, in_context, is_label

MAX_FILE_BYTES = 1_000_000
MAX_FILES = 10_000


class Fact(NamedTuple):
    text: str
    file: Path
    at: int
    key: str = ""  # what the fact keeps when its text changes, if anything: a file's name, a row's id
    kind: str = ""  # empty: told from the wording
    topic: str = ""
    cues: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    exported: str = ""  # the id of the memory that it is an unchanged export of
    headings: tuple[str, ...] = ()  # that it stands under, as it does under `leads`
    leads: tuple[str, ...] = ()
    parts: tuple[str, ...] = ()  # the list items and paragraphs that `text` is made of


class Placing(NamedTuple):
    """Where facts go, and whether they wait for review."""

    project: str  # empty: every project
    scope: str = "project"
    pending: bool = True
    meant_for: str = ""  # the narrower scope that the source names, if no project could be found for it


EVERYWHERE = Placing("", "global")


@dataclass
class Findings:
    facts: list[tuple[Fact, Placing]] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)  # each about something that could not be imported
    remarks: list[str] = field(default_factory=list)
    looked_in: list[Path] = field(default_factory=list)
    unread: set[Path] = field(default_factory=set)  # there, but they could not be read

    def fail(self, path: Path | str, cause: Exception | str) -> None:
        problem = f"{path}: {getattr(cause, 'strerror', None) or cause}"
        if problem not in self.problems[-1:]:
            self.problems.append(problem)


def is_missing(path: Path | str) -> bool:
    """False for what is there, or may be, but cannot be reached."""
    try:
        os.lstat(path)
    except (OSError, ValueError) as error:
        return not isinstance(error, PermissionError)
    return False


def files_in(place: Path, suffixes: tuple[str, ...], found: Findings) -> Iterator[Path]:
    """The file itself, or a folder's files of these types. No tool keeps memory in a hidden folder."""
    found.looked_in.append(place)
    if not os.path.isdir(place):
        yield from [] if is_missing(place) else [place]
        return
    seen = 0
    for folder, folders, names in os.walk(place, onerror=lambda error: found.fail(error.filename, error)):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for link in filter(os.path.islink, (Path(folder, name) for name in folders)):
            found.fail(link, "it is a link to a folder; give that folder as the path to import it")
        if (seen := seen + len(names)) > MAX_FILES:
            raise InvalidError(f"{place} holds over {MAX_FILES:,} files. Name the memory folder itself.")
        for name in sorted(names):
            if name.lower().endswith(suffixes) and not name.startswith("."):
                yield Path(folder, name)


def check_source(path: Path, repository: Path | None) -> None:
    """A stranger's link could otherwise pull any of the user's files into the memory."""
    if repository and not Path(os.path.realpath(path)).is_relative_to(os.path.realpath(repository)):
        raise InvalidError("it links to a file outside the repository")
    if not stat.S_ISREG(path.stat().st_mode):
        raise InvalidError("it is not an ordinary file")


def read_text(path: Path) -> str:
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
    """The checkout that a path lies in. The user's or a tool's home is their own, even under git."""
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
    """A time as ISO 8601, or as seconds or milliseconds since the epoch. 0 if it is neither."""
    try:
        if isinstance(written, int | float):
            moment = datetime.fromtimestamp(written / 1000 if written > 1e11 else written, UTC)
        else:
            moment = datetime.fromisoformat(str(written).strip().upper().removesuffix(" UTC"))
    except (ValueError, OverflowError, OSError):
        return 0
    return max(0, int(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()))


_BREAKS = (r"(?<=\n\n)", r"(?<=\n)", r"(?<=[.!?] )|(?<=[。！？])")
_Above = tuple[tuple[str, ...], tuple[str, ...]]  # headings and lead-ins


def pieces(before: str, text: str) -> list[str]:
    """Runs of whole paragraphs that fit; failing that of lines, then of sentences. One may still not fit."""
    if len(whole := in_context(before, text)) <= MAX_TEXT:
        return [whole] if text else []
    lines = text.split("\n")
    starts, above = [0, *accumulate(len(line) + 1 for line in lines)], list(_above(lines))

    def opening(offset: int) -> str:
        repeated = context(*above[bisect_right(starts, offset) - 1])
        return f"{before} {keep_ends(repeated, LONGEST_LEAD)}".strip()

    def room(offset: int) -> int:
        return MAX_TEXT - (len(first) + 1 if (first := opening(offset)) else 0)

    def units(part: str, offset: int, breaks: tuple[str, ...]) -> Iterator[tuple[int, str]]:
        if len(part) <= room(offset) or not breaks:
            yield offset, part
            return
        for unit in filter(None, re.split(breaks[0], part)):
            yield from units(unit, offset, breaks[1:])
            offset += len(unit)

    runs: list[tuple[int, str]] = []
    for offset, unit in units(text, 0, _BREAKS):
        if runs and len(runs[-1][1]) + len(unit) <= room(runs[-1][0]):
            runs[-1] = runs[-1][0], runs[-1][1] + unit
        else:
            runs.append((offset, unit))
    return [in_context(opening(offset), run.strip()) for offset, run in runs if run.strip()]


def _above(lines: list[str]) -> Iterator[_Above]:
    """What each line stands under."""
    headings: dict[int, str] = {}
    parents: dict[int, str] = {}  # the list items that are open, by their indentation
    labels: tuple[str, ...] = ()
    paragraph = lead = ""
    in_code = after_label = False
    for line in lines:
        text, indent = line.strip(), len(line) - len(line.lstrip())
        heading = None if in_code else re.match(r"(#{1,6})\s+(.*)", text)
        is_item = not in_code and MARKER.match(line) is not None
        if heading:
            headings = {depth: title for depth, title in headings.items() if depth < len(heading[1])}
            parents, labels, paragraph, lead = {}, (), "", ""
        elif text and not in_code:
            parents = {depth: item for depth, item in parents.items() if depth < indent}
        if is_item and paragraph:
            lead, paragraph = paragraph, ""
        yield tuple(headings.values()), tuple(filter(None, dict.fromkeys((*labels, lead, *parents.values()))))
        if text.startswith(("```", "~~~")):
            in_code = not in_code
        elif heading:
            headings[len(heading[1])] = heading[2]
        elif text and not in_code:
            if not indent and is_label(text):
                labels, paragraph, lead = (*labels[-3:], text) if after_label else (text,), "", ""
            elif is_item and len(parents) < 10:
                parents[indent] = MARKER.sub("", line, count=1)
            elif not indent:
                paragraph = keep_ends(f"{paragraph} {text}".strip(), LONGEST_LEAD)
            after_label = not indent and is_label(text)
