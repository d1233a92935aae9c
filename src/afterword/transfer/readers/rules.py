"""The rules that people write for their agents, such as AGENTS.md and `.cursor/rules`."""

import os
import re
from pathlib import Path

from afterword import clients
from afterword.clients.instructions import INSTRUCTIONS, files_named, place
from afterword.settings import Settings
from afterword.transfer.facts import EVERYWHERE, Findings, Placing
from afterword.transfer.readers.files import repository_of
from afterword.transfer.readers.notes import facts_in, notes_in, read_folder
from afterword.workspace.project import Project

#: Cline's, and what people put among Cursor's.
_OTHERS = (".clinerules", ".clinerules/*.md", ".clinerules/*.txt", "memory-bank/*.md", ".cursor/rules/*.md")
#: One inside a sentence, as in "See @README.md", is more often a reference than more rules.
_IMPORT = re.compile(r"^(?:[-*+] )?@(\S+\.mdc?)$", re.MULTILINE)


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


def is_checkout(path: Path, project: Project) -> bool:
    """Tell a repository of code, whose other Markdown is no memory, from one that holds notes."""
    if not os.path.lexists(path / ".git"):
        return False
    return os.path.realpath(path) == project.root or len(rule_files(str(path))) > len(rule_files())


def read(settings: Settings, project: Project, path: Path | None) -> Findings:
    """Read the user's rules as global and active, and the checkout's as pending."""
    found, root = Findings(), os.path.realpath(path or project.root)
    if path and not is_checkout(path, project):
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
