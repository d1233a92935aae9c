"""Other tools' memory and rules: `setup`'s offers to follow them, and the hints of `install` and `doctor`.

There may be thousands of files, so an offer only counts them, and a hint reads only a few.
"""

import contextlib
import itertools
import os
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from afterword import clients
from afterword.base import program
from afterword.errors import AfterwordError
from afterword.memory.model import Selection
from afterword.redaction.redact import safe
from afterword.settings import Settings, load_settings
from afterword.setup.records import Record
from afterword.setup.report import Offer, listed
from afterword.text.clean import counted
from afterword.transcripts.catalogue import Catalogue
from afterword.transfer.facts import Findings
from afterword.transfer.importing import RULES, TOOLS, Progress, import_facts, to_follow
from afterword.transfer.readers import claude, codex, o4, rules
from afterword.transfer.readers.notes import AGENT_FOLDERS
from afterword.workspace import following
from afterword.workspace.project import Project, label_of
from afterword.workspace.workspace import Workspace

OFFERED = (RULES, *(client.name for client in clients.every() if client.has_native_memory))

_FEW_FILES, _FEW_BYTES, _FEW_NOTES = 50, 100_000, 1_000


def offers(record: Record, catalogue: Catalogue, tool: str, progress: Progress) -> Iterator[Offer]:
    """Offer to import one of `OFFERED` and keep following it, in every project that was found."""
    settings, here, projects = catalogue.settings, catalogue.here, dict(catalogue.projects)
    places = {key: places_of(tool, project) for key, project in (projects | {here.key: here}).items()}
    counts = {place: len(list(_files_in(place))) for place in set().union(*places.values())}

    def filled(keys: Iterable[str]) -> set[Path]:
        return {place for key in keys for place in places[key] if counts[place]}

    # The current folder may be any, such as our own clone. It counts if it has files that no project has.
    if filled([here.key]) - filled(projects) and catalogue.learns_in(here.key):
        projects[here.key] = here
    followed = {key for key in projects if _is_followed(settings, tool, key)}
    record.settle(_key(tool, key) for key in followed)
    off = [key for key in projects if key not in followed]
    # All projects share some files, such as ~/.claude/CLAUDE.md. A new project does not undo a no to those.
    declined = filled(key for key in off if _key(tool, key) in record.settled) - filled(followed)
    record.settle(_key(tool, key) for key in off if filled([key]) & declined)
    new = [key for key in off if _key(tool, key) not in record.settled]
    keys = new if filled(new) else off
    if not (found := sorted(filled(keys))):
        return
    count = counted(sum(counts[place] for place in found), "file")
    if tool == RULES:
        title = "Your rule files"
        detail = f"{_named(found)}, for all your agents. Rules from a repository wait for approval."
    else:
        title = f"{TOOLS[tool].title}'s own memory"
        labels = [projects[key].label for key in keys if filled([key])]
        where = f"in {_named(found)}" if tool == "codex" else f"for {listed(labels)}"
        detail = f"{count} {where}, imported now and after each change."
    if not settings.has_own_store:
        detail += f" They go to {safe(settings.gateway_url)}."
    follow = partial(_follow, record, catalogue, tool, progress, set())
    actions = {_key(tool, key): partial(follow, projects[key]) for key in keys}
    yield Offer(
        title, detail, actions, f"afterword import --from {tool} --follow", not settings.has_own_store
    )


def _follow(
    record: Record,
    catalogue: Catalogue,
    tool: str,
    progress: Progress,
    imported: set[tuple[str, ...]],
    project: Project,
) -> str:
    """Import and follow. `imported` holds the places already read, which projects may share, as in Codex."""
    settings, found, added = catalogue.settings, Findings(), 0
    places = list(map(str, places_of(tool, project)))
    followed = following.Followed(tool, "", places, following.stamp_of(places), following.store_of(settings))
    with contextlib.closing(Workspace(project.root, settings, for_person=True)) as here:
        if tool == RULES:  # also the files that are not there yet, and those that these name
            followed = to_follow(here, tool, None)
        if tuple(places) not in imported:
            with progress(f"Reading the files of {project.label}", None):
                found = TOOLS[tool].read(settings, project, None)
            added = import_facts(here, tool, found, progress=progress).counts.added if found.facts else 0
            imported.add(tuple(places))
    named = {placing.project for _, placing in found.facts}  # perhaps some that no session names
    new = {key for key in named if key and catalogue.learns_in(key) and _key(tool, key) not in record.settled}
    for key in {project.key, *new}:
        if not _is_followed(settings, tool, key):
            record.following = sorted({*record.following, (key, tool)})
            record.save()
            following.follow(settings.folders, key, followed)
    record.settle(_key(tool, key) for key in new)
    return _outcome(found, added, f"`afterword import --from {tool}` in {project.root}")


def _outcome(found: Findings, added: int, command: str) -> str:
    """Say how an import went. `command` would repeat it, and list every problem."""
    labels = sorted({label_of(placing.project) or "every project" for _, placing in found.facts})
    parts = [f"Imported {counted(added, 'memory', 'memories')} for {listed(labels)}."] if added else []
    if pending := min(added, sum(placing.pending for _, placing in found.facts)):
        parts.append(f"Waiting in `afterword review`: {pending:,}.")
    if found.problems:
        parts.append(f"Not imported: {found.problems[0]}.")
    if len(found.problems) > 1:
        parts.append(f"{command} lists the others.")
    return " ".join(parts)


def importable(cwd: str) -> list[str]:
    """Give a line for each tool with memory that is not imported yet. This writes and sends nothing."""
    hints = []
    for tool in TOOLS:
        # A hint is never worth a failed install; `import` names the trouble.
        with (
            contextlib.suppress(AfterwordError, OSError),
            contextlib.closing(Workspace(cwd, load_settings(), record=False, for_person=True)) as here,
        ):
            command = f"{program.command()} import --from {tool}"
            amount, files = _not_imported(here, tool)
            if amount and tool == RULES:
                hints.append(f"Rules in {_named(files)} are not imported for your other agents: {command}")
            elif amount:
                hints.append(f"{TOOLS[tool].title} has {amount} to import: {command}")
            elif tool == "o4" and o4.has_unnamed_projects():
                hints.append(f"o4 keeps memory in the folder that its /memory shows: {command} FOLDER")
    return hints


def _not_imported(here: Workspace, tool: str) -> tuple[str, list[str]]:
    """Say how much there is, as "3 memories", and where.

    Among many files or many notes, comparing them would be slow. Then it counts as imported if any of it is.
    """
    settings, project = here.settings, here.project
    if _is_followed(settings, tool, project.key):
        return "", []
    every_file = (path for place in places_of(tool, project) for path in _files_in(place))
    files = list(itertools.islice(every_file, _FEW_FILES + 1))
    has_store = settings.has_own_store and os.path.exists(settings.folders.database)
    size = sum(map(os.path.getsize, filter(os.path.isfile, files)))
    notes = sum(count for _, count in here.importer.projects()) if size and has_store else 0
    if len(files) > _FEW_FILES or size > _FEW_BYTES or notes > _FEW_NOTES:
        selection = Selection(project.key, imported_from=tool, limit=1)
        return "" if has_store and here.importer.page(selection).memories else "memories", files
    found = TOOLS[tool].read(settings, project, None)
    if found.facts and settings.has_own_store:
        files = [one.memory.source.file for one in import_facts(here, tool, found, dry_run=True).plan.changes]
    else:
        files = [str(fact.file) for fact, _ in found.facts]
    return counted(len(files), "memory", "memories") if files else "", files


def places_of(tool: str, project: Project) -> list[Path]:
    """List the folders and files that `import --from TOOL` reads, without opening any."""
    if tool == RULES:
        return rules.rule_files(project.root)
    if tool == "codex":
        return [Path(clients.get(tool).home(), name) for name in codex.STORES]
    own = Path(project.root, f".{tool}")
    home = Path.home() / ".o4" if tool == "o4" else Path(clients.get(tool).home())
    memory = [home / "memory", own / "memory"] if tool == "o4" else [claude.memory_folder(project)]
    return list(dict.fromkeys([*memory, home / AGENT_FOLDERS[0], *(own / name for name in AGENT_FOLDERS)]))


def _files_in(place: Path) -> Iterator[str]:
    if os.path.isfile(place):
        yield str(place)
    for folder, folders, names in os.walk(place):
        folders[:] = [name for name in folders if not name.startswith(".")]
        yield from (os.path.join(folder, name) for name in names if not name.startswith("."))


def _named(paths: Iterable[str | Path]) -> str:
    """Join them for a person, as "~/.claude/CLAUDE.md and /srv/shop/AGENTS.md"."""
    home, distinct = Path.home(), map(Path, dict.fromkeys(paths))
    return listed([str("~" / one.relative_to(home) if home in one.parents else one) for one in distinct])


def _key(tool: str, project: str) -> str:
    return f"follow {tool} {project}"


def _is_followed(settings: Settings, tool: str, project: str) -> bool:
    return any(source.tool == tool for source in following.followed(settings, project))
