"""Markdown that people write for their agents: AGENTS.md, `.cursor/rules`, or a file they name."""

import os
import re
from pathlib import Path

from afterword import clients
from afterword.clients.instructions import INSTRUCTIONS, files_named, place
from afterword.errors import InvalidError
from afterword.settings import Settings
from afterword.transfer.facts import EVERYWHERE, Findings, Placing
from afterword.transfer.readers.files import read_source, repository_of
from afterword.transfer.readers.notes import SUFFIXES, facts_in, notes_in, read_folder
from afterword.workspace.project import Project

#: Cline's, and what people put among Cursor's.
_OTHERS = (".clinerules", ".clinerules/*.md", ".clinerules/*.txt", "memory-bank/*.md", ".cursor/rules/*.md")
#: One inside a sentence, as in "See @README.md", is more often a reference than more rules.
_IMPORT = re.compile(r"^(?:[-*+] )?@(\S+\.mdc?)$", re.MULTILINE)
#: What `export --to markdown` writes.
_OUR_EXPORT = re.compile(r"# Memory of .*\n\n## \w+s\n\n- (?s:.*)\d{4}-\d\d-\d\d[^\n]{0,200}\)\*\s*")


def rule_files(root: str = "") -> list[Path]:
    """List the user's rule files, and then those of the checkout at `root`. None of them is opened."""
    paths = (path for folder, name in _names(root) for path in files_named(folder, name))
    distinct: dict[str, Path] = {}
    for path in paths:
        distinct.setdefault(os.path.realpath(path), Path(path))  # CLAUDE.md is often a link to AGENTS.md
    return list(distinct.values())


def _names(root: str) -> list[tuple[str, str]]:
    names = [(client.home(), name) for client in clients.every() for name in INSTRUCTIONS[client.name].user]
    if root:
        tables = ((*files.project, *files.fallback, *files.at_root) for files in INSTRUCTIONS.values())
        names += ((root, name) for table in (*tables, _OTHERS) for name in table)
    return list(dict.fromkeys((folder, choice) for folder, name in names for choice in name.split("|")))


def _is_checkout(path: Path, project: Project) -> bool:
    """Tell a repository of code, whose other Markdown is no memory, from one that holds notes."""
    if not os.path.lexists(path / ".git"):
        return False
    return os.path.realpath(path) == project.root or len(rule_files(str(path))) > len(rule_files())


def read(settings: Settings, project: Project, path: Path | None) -> Findings:
    """Read the user's rules as global and active, and the checkout's as pending."""
    found, root = Findings(), os.path.realpath(path or project.root)
    if path and not _is_checkout(path, project):
        read_folder(path, project, found, is_rules=True)
        return found
    users, theirs = rule_files(), Placing(project.key)
    files = [] if path else [(file, EVERYWHERE._replace(pending=False)) for file in users]
    files += ((file, theirs) for file in rule_files(root) if file not in users)
    seen = {os.path.realpath(file) for file, _ in files}
    for file, placing in files:  # which grows
        for note in notes_in(file, project, found):
            found.facts += ((fact, placing) for fact in facts_in(note, found, is_rules=True))
            for name in _IMPORT.findall(note.body):
                other = Path(os.path.realpath(place(str(file.parent), name)))
                if str(other) not in seen and (not placing.pending or other.is_relative_to(root)):
                    seen.add(str(other))
                    is_in_checkout = repository_of(other, project.root) is not None
                    files.append((other, placing._replace(pending=placing.pending or is_in_checkout)))
    places = [Path(place(folder, name.partition("/*")[0])) for folder, name in _names(root)]
    found.looked_in = list(dict.fromkeys((*places, *found.looked_in)))
    return found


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


def read_markdown(settings: Settings, project: Project, path: Path | None) -> Findings:
    """Read a file, or all of a folder. Of a checkout, read the rule files: its README is no memory."""
    assert path
    if is_checkout := _is_checkout(path, project):
        found = read(settings, project, path)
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
