"""Markdown that is no tool's memory: a file such as NOTES.md, or a folder such as `.cursor/rules`."""

import os
import re
from pathlib import Path

from afterword.errors import InvalidError
from afterword.settings import Settings
from afterword.transfer.facts import Findings
from afterword.transfer.readers import rules
from afterword.transfer.readers.files import read_source
from afterword.transfer.readers.notes import SUFFIXES, read_folder
from afterword.workspace.project import Project

#: What `export --to markdown` writes.
_OUR_EXPORT = re.compile(r"# Memory of .*\n\n## \w+s\n\n- (?s:.*)\d{4}-\d\d-\d\d[^\n]{0,200}\)\*\s*")


def is_markdown(path: str) -> bool:
    """Tell by its name, except that `export notes.md` writes JSON Lines."""
    if os.path.isdir(path):
        return True
    if not path.lower().endswith((*SUFFIXES, ".clinerules", ".cursorrules")) or not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return (
            not file.read(100).translate(None, b"\0\xef\xbb\xbf\xfe\xff \t\r\n").startswith((b'{"', b'[{"'))
        )


def read(settings: Settings, project: Project, path: Path | None) -> Findings:
    """Read a file, or all of a folder. Of a checkout, read the rule files: its README is no memory."""
    assert path
    if is_checkout := rules.is_checkout(path, project):
        found = rules.read(settings, project, path)
    else:
        read_folder(path, project, found := Findings())
    if path.is_dir() and not (found.facts or found.problems):
        lack = "is a checkout with no rule files" if is_checkout else "holds no Markdown notes"
        raise InvalidError(f"{path} {lack}. Name the file or folder to import.")
    if found.facts and path.is_file() and _OUR_EXPORT.fullmatch(read_source(path)):
        raise InvalidError(
            f"{path} is from `export --to markdown`, and would lose its scopes and statuses. "
            "Import the JSON Lines of a plain `afterword export`."
        )
    return found
