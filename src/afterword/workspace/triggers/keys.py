"""Triggers and tool calls, both as short strings called keys.

A trigger fires when one part of a call has all its keys. A part is one path, one command, or the output.
"""

import os
from itertools import pairwise

_LONGEST_OUTPUT = 60_000  # characters; of more, both ends are read
_MOST_ARGUMENTS = 40
_PUNCTUATION = bytes(code if chr(code).isalnum() or code > 127 else 32 for code in range(256))
_WILDCARDS = ("...", "…", "*")


def of_file(path: str, *, exists: bool) -> list[list[str]]:
    """The ways in which a note's file can match. It may be a folder, `src/**/*.sql`, or a bare name."""
    path = os.path.normpath(os.path.expanduser(path)).replace("\\", "/")
    folder, star, pattern = path.partition("*")
    if star:
        ending = pattern.rpartition("*")[2]
        keys = [f"path {folder.rpartition('/')[0]}"] if "/" in folder else []
        keys += (
            [f"ending {ending}"] if ending.startswith(".") else [f"name {ending[1:]}"] * (ending[:1] == "/")
        )
        return [keys] if keys else []
    return [[f"path {path}"], *([[f"name {path}"]] if "/" not in path and not exists else ())]


def of_path(path: str, *, with_folders: bool = True) -> list[str]:
    """For a path that a call touched. The first key stands for the very file."""
    parts = path.replace("\\", "/").split("/")
    keys = [f"path {'/'.join(parts[:end])}" for end in range(len(parts), 0, -1)]
    if not with_folders:
        return keys[:1]
    if os.path.isabs(path):  # outside the checkout
        return keys
    endings = parts[-1].split(".")
    return [
        *keys,
        f"name {parts[-1]}",
        *(f"ending .{'.'.join(endings[at:])}" for at in range(1, len(endings))),
    ]


def of_command_trigger(words: list[str]) -> list[str]:
    """The program and each argument, in any order: `git push` is also `git -C api push origin`."""
    program = words[0].rpartition("/")[2]
    fixed = (word for word in words[1:] if word not in _WILDCARDS and "$" not in word)
    return [f"run {program} {word.removeprefix('./').rstrip('/*')}" for word in fixed] or [f"run {program}"]


def of_command(words: list[str]) -> list[str]:
    """An argument also stands for its start: `--env=dev` for `--env`, `repos/shop/7` for `repos/shop`."""
    program, starts = words[0].rpartition("/")[2], []
    for word in words[1:_MOST_ARGUMENTS]:
        parts = word.removeprefix("./").partition("?")[0].split("/")[:8]
        starts += [word, word.partition("=")[0], *("/".join(parts[: end + 1]) for end in range(len(parts)))]
    return [f"run {program}", *(f"run {program} {start}" for start in starts)]


def of_error(text: str) -> list[str]:
    """Its longest word, then its pairs of neighbours. `…`, `*` and `<name>` stand for any words."""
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


def words_of(output: str) -> list[str]:
    """In lower case, without punctuation or colours. In scripts without spaces, each character is a word."""
    if len(output) > _LONGEST_OUTPUT:
        output = f"{output[: _LONGEST_OUTPUT // 2]} {output[-_LONGEST_OUTPUT // 2 :]}"
    if "\x1b" in output:
        from afterword.text.clean import printable

        output = printable(output)
    if not output.isascii():
        for char in set(output):
            if char > "\x7f" and (char >= "\u2e80" or not char.isalnum()):
                output = output.replace(char, f" {char} " if char.isalnum() else " ")
    return output.lower().encode().translate(_PUNCTUATION).decode().split()


def pairs(words: list[str]) -> list[str]:
    return [f"{first} {second}" for first, second in pairwise(words)]
