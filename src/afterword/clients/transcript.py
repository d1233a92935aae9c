"""The one shape that every client's transcripts take. Unknown records say nothing."""

import os
from collections.abc import Callable, Iterator
from typing import NamedTuple

from afterword.clients.records import Record

Report = Callable[[OSError], None]  # told of each folder that cannot be listed
USER, ASSISTANT, TOOL = "user", "assistant", "tool"


class Header(NamedTuple):
    session: str  # the client's own id
    cwd: str
    alias: str = ""  # another name for the project, which serves when `cwd` is unknown or gone
    lineage: str = ""  # shared with forks, which hold a copy of this session; by default the session's id
    is_subagent: bool = False


class Said(NamedTuple):
    speaker: str
    parts: list[str]  # for TOOL, the name of the tool that was called
    timestamp: object


class Call(NamedTuple):
    """A shell command. Its start and its end may be two records, of which only the first has the command."""

    id: str
    command: str = ""
    has_ended: bool = True
    error: str = ""  # its output, only if it failed


class Format(NamedTuple):
    paths: Callable[[str, Report], Iterator[str]]  # from the client's home
    header: Callable[[Record, str], Header | None]
    said: Callable[[Record], Iterator[Said]]
    calls: Callable[[Record], Iterator[Call]]
    parts: Callable[[Record], list[Record]] = lambda record: [record]  # of a record that holds many messages
    aliases: Callable[[str], tuple[str, ...]] = lambda folder: ()  # what a header may call this checkout
    alias_is_remote: bool = False  # a header's alias is the URL of a git remote
    is_bookkeeping: Callable[[Record], bool] = lambda record: False  # a file may hold nothing but these


#: For a client whose transcripts are not read: it has no files.
UNREAD = Format(lambda *_: iter(()), lambda *_: None, lambda _: iter(()), lambda _: iter(()))


def is_document(path: str) -> bool:
    """Whether the file is a single record, rather than one a line."""
    return path.lower().endswith(".json")


def is_log(path: str) -> bool:
    # Compressed ones are listed so that they are reported.
    return path.lower().endswith((".jsonl", ".jsonl.zst", ".jsonl.gz"))


def paths_in(folder: str, report: Report) -> list[str]:
    try:
        return [os.path.join(folder, name) for name in os.listdir(folder)]
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        report(error)
        return []
