"""Which triggers one tool call fires."""

import os
from collections.abc import Iterator

from afterword.base.lean import NamedTuple
from afterword.clients.client import Event
from afterword.workspace.triggers import keys
from afterword.workspace.triggers.table import Line, Table, hashed

_MOST_COMMANDS = 40
_MOST_PATHS = 60


class Hit(NamedTuple):
    id: str
    field: str  # files, commands or errors
    place: int  # of the trigger in that field
    rank: int  # of its note: the most needed is 0
    detail: int  # how much the trigger says: an error's words, a command's arguments, a path's parts
    is_exact: bool  # False for a file that only lies in the trigger's folder, or fits its pattern


def hits(table: Table, event: Event) -> list[Hit]:
    if not table.checksums.strip():
        return []
    found: list[Hit] = []
    if event.output:
        words = keys.words_of(event.output)
        if lines := [line for line in table.starting_with(set(words)) if line.field == "errors"]:
            found += _fired(lines, [*words, *keys.pairs(words)])
    commands, paths = _commands_and_paths(event)
    parts = [*map(keys.of_command, commands), *_path_keys(event.cwd, table.depth, paths)]
    lines = list(table.starting_with({key for part in parts for key in part}))
    return found + [hit for part in parts for hit in _fired(lines, part)] if lines else found


def _fired(lines: list[Line], part: list[str]) -> Iterator[Hit]:
    held = {hashed(key): key for key in set(part)}
    for line in lines:
        if all(map(held.__contains__, line.hashes)):
            key = held[line.hashes[0]]
            is_exact = line.field != "files" or key == part[0] or key.startswith("name ")
            detail = sum(held[one].count(" ") + held[one].count("/") for one in line.hashes)
            yield Hit(line.id, line.field, line.place, line.rank, detail, is_exact)


def _commands_and_paths(event: Event) -> tuple[list[list[str]], dict[str, bool]]:
    """Each command's words, and each absolute path with whether it surely is a file."""
    folder = os.path.realpath(event.folder or event.cwd)
    paths = {os.path.realpath(os.path.join(folder, path)): True for path in event.paths if "\0" not in path}
    if not event.command:
        return [[event.tool]], paths  # a note may name a tool, such as one of an MCP server
    from afterword.workspace.triggers import shell

    commands = [
        inner for words in shell.commands(event.command)[:_MOST_COMMANDS] for inner in shell.with_inner(words)
    ]
    for program, *arguments in commands:
        if program == "cd" and arguments:
            folder = os.path.join(folder, os.path.expanduser(arguments[-1]))
            continue
        if "git" in (program, *arguments[:1]):  # it names files that the agent has dealt with already
            continue
        # Some clients have no tool for reading but the shell, so any argument may be a file.
        for word in (program, *arguments) if "/" in program else arguments:
            if word and word[0] != "-" and "\n" not in word and len(paths) < _MOST_PATHS:
                path = os.path.normpath(os.path.join(folder, os.path.expanduser(word)))
                paths[path] = os.path.isfile(path)
    return commands, paths


def _path_keys(cwd: str, depth: int, paths: dict[str, bool]) -> Iterator[list[str]]:
    root = os.path.join(os.path.normpath(os.path.join(os.path.realpath(cwd), *[os.pardir] * depth)), "")
    for path, is_file in paths.items():
        yield keys.of_path(path.removeprefix(root), with_folders=is_file)
        # A client may keep worktrees inside the checkout, and their files are the project's too.
        folder = os.path.dirname(path)
        while is_file and folder.startswith(root):
            if os.path.isfile(os.path.join(folder, ".git")):
                yield keys.of_path(os.path.relpath(path, folder))
            folder = os.path.dirname(folder)
