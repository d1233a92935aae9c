"""A Markdown file that is no tool's memory, such as NOTES.md."""

import os
from pathlib import Path

from afterword.errors import InvalidError
from afterword.settings import Settings
from afterword.transfer.exporting import is_export
from afterword.transfer.facts import Findings, read_text
from afterword.transfer.readers.notes import SUFFIXES, read_folder
from afterword.workspace.project import Project


def is_markdown(path: str) -> bool:
    """By its name, except that `export notes.md` writes JSON Lines."""
    if not path.lower().endswith(SUFFIXES) or not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return (
            not file.read(100).translate(None, b"\0\xef\xbb\xbf\xfe\xff \t\r\n").startswith((b'{"', b'[{"'))
        )


def read(settings: Settings, project: Project, path: Path | None) -> Findings:
    found = Findings()
    if path:
        read_folder(path, project, found)
        if found.facts and is_export(read_text(path)):
            raise InvalidError(
                f"{path} is from `export --to markdown`, and would lose its scopes and statuses. "
                "Import the JSON Lines of a plain `afterword export`."
            )
    return found
