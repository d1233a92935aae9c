"""Make the table of triggers, and keep it in step with the store. `triggers.py` reads it."""

from __future__ import annotations

import os
import posixpath
from itertools import takewhile

from afterword.base.files import keep_newest, write_atomically
from afterword.base.lean import TYPE_CHECKING, Iterable, Iterator, digest, suppress
from afterword.errors import AfterwordError
from afterword.memory.checks import is_id
from afterword.memory.model import TriggeredRequest
from afterword.workspace import patterns, triggers
from afterword.workspace.triggers import (
    ANY_FILE,
    Table,
    checksum_of,
    hashed,
    pairs,
    simple_commands,
    table_path,
    words_of,
)

if TYPE_CHECKING:
    from afterword.base.folders import Folders
    from afterword.memory.model import Triggers
    from afterword.workspace.workspace import Workspace

_TABLES_KEPT = 100
_OWN_PART = 16  # characters of an edition
_WILDCARDS = ("...", "…", "*")
#: The keys that a part of a call must have, and the steps of a pattern that it must fit.
_Way = tuple[list[str], list[str]]


def refresh(here: Workspace, cwd: str, version: str) -> None:
    """Remake the table, unless it has the `version` of the triggers that the gateway has just named."""
    known = triggers.read_table(here.settings.folders, cwd)
    if known is None or known.edition != _edition(here, cwd, version):
        with suppress(AfterwordError):  # the notes that are in hand still go to the model
            _remade(here, cwd, triggers.stamp(here.settings), version)


def updated(here: Workspace, cwd: str, known: Table | None) -> Table:
    """Replace a missing or outdated table for a tool call.

    That waits for a team's gateway only when the triggers in the person's own store have changed.
    """
    folders, stamp = here.settings.folders, triggers.stamp(here.settings)
    if not here.settings.has_own_store or not os.path.exists(folders.database):
        return _remade(here, cwd, stamp, "")
    # Most writes to the store leave its triggers as they were.
    version = here.gateway.recall_triggered(TriggeredRequest(here.project.key, ())).triggers_version
    if known is None or known.edition[:_OWN_PART] != _edition(here, cwd, version)[:_OWN_PART]:
        return _remade(here, cwd, stamp, version)
    _write(folders, cwd, known := known._replace(made_from=stamp))
    return known


def _remade(here: Workspace, cwd: str, stamp: str, version: str) -> Table:
    notes = here.gateway.triggers(here.project.key) if version else []
    table = build(stamp, _depth(here, cwd), (note for note in notes if is_id(note.id)))
    table = table._replace(
        edition=_edition(here, cwd, version.partition("+")[0] if here.troubles else version)
    )
    _write(here.settings.folders, cwd, table)
    return table


def _edition(here: Workspace, cwd: str, version: str) -> str:
    own, _, team = version.partition("+")  # where there are two stores
    return digest(here.settings.gateway_url, here.project.key, str(_depth(here, cwd)), own)[:_OWN_PART] + (
        team and digest(team)[:_OWN_PART]
    )


def _depth(here: Workspace, cwd: str) -> int:
    inside = os.path.relpath(triggers.checkout_of(cwd), here.project.root)
    return 0 if inside == os.curdir else inside.count(os.sep) + 1


def _write(folders: Folders, cwd: str, table: Table) -> None:
    head = f"{triggers.FORMAT} {table.depth} {table.edition} {table.made_from}\n{' '.join(table.checksums)}"
    with suppress(OSError):  # then each call makes it again
        write_atomically(table_path(folders, cwd), head.encode() + table.lines, durable=False)
        keep_newest(os.path.dirname(table_path(folders, cwd)), _TABLES_KEPT)


def build(made_from: str, depth: int, notes: Iterable[Triggers]) -> Table:
    rows = []
    for rank, note in enumerate(notes):
        holds_as = note.holds_as if note.holds_as in ("constraint", "preference") else "-"
        for field, place, (keys, steps) in _ways(note):
            if keys:
                head = (checksum_of(keys[0]), note.id, field, str(place), str(rank), holds_as)
                rows.append((*head, *map(hashed, dict.fromkeys(keys)), "|", *steps))
    checksums = list(dict.fromkeys(row[0] for row in rows))
    return Table(made_from, depth, checksums, "".join("\n" + " ".join(row) for row in rows).encode())


def _ways(note: Triggers) -> Iterator[tuple[str, int, _Way]]:
    for place, (path, digest_then) in enumerate(note.files):
        yield from (("files", place, way) for way in _ways_of_file(path, exists=bool(digest_then)))
    for place, command in enumerate(note.commands):
        yield "commands", place, (keys_of_command_trigger(command)[::-1], [])
    for place, error in enumerate(note.errors):
        yield "errors", place, (keys_of_error(error), [])


def _ways_of_file(written: str, *, exists: bool) -> Iterator[_Way]:
    """List the ways in which a note's file can match. One that existed when it was noted is only itself."""
    written = written.replace("\\", "/")
    if exists:
        yield [f"path {posixpath.normpath(written)}"], []
        return
    for choice in dict.fromkeys([written, *patterns.expanded(written)]):
        path = os.path.expanduser(choice).replace("\\", "/")
        pattern = posixpath.normpath(path) + "/" * path.endswith("/")
        if path.startswith(("/", "./")):  # `/build` is the root's, as in `.gitignore`, or an absolute path
            yield from _ways_of_pattern(pattern.removeprefix("/"), is_anchored=True)
        if not path.startswith("./"):
            yield from _ways_of_pattern(pattern, is_anchored="/" in pattern[:-1])


def _ways_of_pattern(pattern: str, *, is_anchored: bool) -> Iterator[_Way]:
    plain = pattern.removesuffix("/")
    if not patterns.is_pattern(pattern) and (is_anchored or plain == pattern):
        yield [f"path {plain}"], []
        if not is_anchored:
            yield [f"name {plain}"], []
        return
    for has_classes in (True, False) if "[" in pattern else (True,):
        steps = patterns.steps_of(pattern, is_anchored=is_anchored, has_classes=has_classes)
        yield [_key_of_pattern(plain, is_anchored=is_anchored)], steps


def _key_of_pattern(pattern: str, *, is_anchored: bool) -> str:
    """Choose a key that all fitting files have, so that most other calls never try the pattern."""
    names = pattern.split("/")
    if is_anchored and (start := list(takewhile(lambda name: not patterns.is_pattern(name), names))):
        return f"path {'/'.join(start)}"
    if whole := [name for name in names if not patterns.is_pattern(name)]:
        return f"name {whole[-1]}"
    _, dot, ending = names[-1].rpartition(".")
    return f"ending .{ending}" if dot and ending.isalnum() else ANY_FILE


def keys_of_command_trigger(command: str) -> list[str]:
    """List the program and each argument, in any order: `git push` is also `git -C api push origin`."""
    # Of `cd api && make test`, the last is meant. `<branch>` would read as a redirection.
    commands = simple_commands(" ".join(word for word in command.split() if word[0] != "<"))
    if not commands or not (program := commands[-1][0].rpartition("/")[2].strip()):
        return []
    fixed = (word for word in commands[-1][1:] if word not in _WILDCARDS and "$" not in word)
    return [f"run {program} {word.removeprefix('./').rstrip('/*')}" for word in fixed] or [f"run {program}"]


def keys_of_error(text: str) -> list[str]:
    """List its longest word, then its pairs of neighbours. `…`, `*` and `<name>` stand for any words."""
    if "<" in text:
        import re

        text = re.sub(r"<[\w -]+>", "*", text)
    for wildcard in _WILDCARDS:
        text = text.replace(wildcard, "*")
    pieces = [words for piece in text.split("*") if (words := words_of(piece))]
    if not pieces:
        return []
    longest = max((word for words in pieces for word in words), key=len)
    return [longest, *(key for words in pieces for key in pairs(words) or words)]
