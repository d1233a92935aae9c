"""The folders that Claude Code keeps a memory for. It deletes old transcripts, so those may not name them."""

import glob
import os
from collections.abc import Iterator

from afterword.clients.claude.native import folder_name
from afterword.clients.transcript import paths_in


def folders(home: str) -> Iterator[str]:
    for memory in sorted(glob.glob(os.path.join(glob.escape(home), "projects", "*", "memory"))):
        yield from _named(os.path.basename(os.path.dirname(memory)), os.path.abspath(os.sep))


def _named(name: str, below: str) -> Iterator[str]:
    """A name cannot be read backwards, since "/", "." and "-" all become "-". So follow the disk."""
    for path in sorted(paths_in(below, lambda _: None)):
        own = folder_name(path)
        if own == name and os.path.isdir(path):
            yield path
        elif name.startswith(f"{own}-"):
            yield from _named(name, path)
