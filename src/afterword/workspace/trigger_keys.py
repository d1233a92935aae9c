"""Reduce a note's triggers to the keys that `triggers.py` looks for in a tool call."""

import os
import posixpath
from itertools import takewhile

from afterword.base.lean import Iterator
from afterword.memory.model import Triggers
from afterword.workspace import patterns
from afterword.workspace.triggers import (
    ANY_FILE,
    argument_of,
    folded,
    name_of,
    pairs,
    simple_commands,
    words_of,
)

_WILDCARDS = ("...", "…", "*")
#: The keys that a part of a call must have, and the steps of a pattern that it must fit.
_Way = tuple[list[str], list[str]]


def ways_of(note: Triggers) -> Iterator[tuple[str, int, _Way]]:
    """List each way in which a trigger can match, with its field and its place in that field."""
    for place, (path, digest_then) in enumerate(note.files):
        yield from (("files", place, way) for way in _ways_of_file(path, exists=bool(digest_then)))
    for place, command in enumerate(note.commands):
        yield "commands", place, (keys_of_command_trigger(command)[::-1], [])
    for place, error in enumerate(note.errors):
        yield "errors", place, (keys_of_error(error), [])


def _ways_of_file(written: str, *, exists: bool) -> Iterator[_Way]:
    """List the ways in which a note's file can match. One that existed when it was noted is only itself."""
    if exists:
        yield [f"path {posixpath.normpath(folded(written))}"], []
        return
    for choice in dict.fromkeys([written, *patterns.expanded(written)]):
        path = folded(os.path.expanduser(choice.replace("\\", "/")))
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
    if not commands or not (program := name_of(commands[-1][0]).strip()):
        return []
    fixed = (word for word in commands[-1][1:] if word not in _WILDCARDS and "$" not in word)
    return [f"run {program} {argument_of(word).rstrip('/*')}" for word in fixed] or [f"run {program}"]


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
