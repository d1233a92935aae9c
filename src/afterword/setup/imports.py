"""Other tools' memory: `setup`'s offers to bring it in, and the hints of `install` and `doctor`.

Reading takes about a second for 300 files, so an offer only counts them, and a hint reads only a few.
"""

import contextlib
import itertools
import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from afterword import clients
from afterword.base import program
from afterword.clients.client import Client
from afterword.errors import AfterwordError
from afterword.gateway.protocol import every
from afterword.memory.model import Selection
from afterword.redaction.redact import safe
from afterword.settings import Settings, load_settings
from afterword.setup.records import Record
from afterword.setup.report import Offer, listed
from afterword.text.clean import counted
from afterword.transcripts.catalogue import Catalogue
from afterword.transfer.facts import Findings
from afterword.transfer.importing import TOOLS, Progress, import_facts
from afterword.transfer.readers import claude, codex, o4
from afterword.transfer.readers.notes import AGENT_FOLDERS
from afterword.workspace import following
from afterword.workspace.project import Project, label_of
from afterword.workspace.workspace import Workspace

_FEW_FILES, _FEW_BYTES = 50, 100_000


def native_offers(
    record: Record, catalogue: Catalogue, client: Client, progress: Progress
) -> Iterator[Offer]:
    """Offer to import a client's own memory and keep following it, in every project that was found."""
    if not client.has_native_memory or client.name not in TOOLS:
        return
    tool, settings, here = client.name, catalogue.settings, catalogue.here
    projects = dict(catalogue.projects)
    places = {key: places_of(tool, project) for key, project in (projects | {here.key: here}).items()}
    files = {place: len(list(_files_in(place))) for place in set().union(*places.values())}
    # The current folder may be any, such as our own clone. It counts if it has memory that no project has.
    only_here = set(places[here.key]).difference(*(places[key] for key in projects))
    if any(files[place] for place in only_here) and catalogue.learns_in(here.key):
        projects[here.key] = here
    by_key = {_key(tool, key): project for key, project in projects.items()}
    keys = record.still_open({key: _is_followed(settings, tool, one.key) for key, one in by_key.items()})
    chosen = [by_key[key] for key in keys]
    count = sum(files[place] for place in set().union(*(places[one.key] for one in chosen)))
    if not count:
        return
    labels = [one.label for one in chosen if any(files[place] for place in places[one.key])]
    detail = f"{counted(count, 'file')} for {listed(labels)}, imported now and after each change."
    if not settings.has_own_store:
        detail += f" They go to {safe(settings.gateway_url)}."
    imported: set[tuple[Path, ...]] = set()
    actions = {
        key: partial(_follow, record, catalogue, tool, by_key[key], imported, progress) for key in keys
    }
    command = f"afterword import --from {tool} --follow"
    yield Offer(f"{client.title}'s own memory", detail, actions, command, not settings.has_own_store)


def _follow(
    record: Record,
    catalogue: Catalogue,
    tool: str,
    project: Project,
    imported: set[tuple[Path, ...]],
    progress: Progress,
) -> str | None:
    """Import and follow. `imported` holds the places already read, which in Codex all projects share."""
    settings, places = catalogue.settings, tuple(places_of(tool, project))
    names = list(map(str, places))
    followed = following.Followed(tool, "", names, following.stamp_of(names), following.store_of(settings))
    found, added = Findings(), 0
    if places not in imported:
        with progress(f"Reading the memory of {project.label}", None):
            found = TOOLS[tool].read(settings, project, None)
        if found.facts:
            with contextlib.closing(Workspace(project.root, settings)) as here:
                added = import_facts(here, tool, found, progress=progress).counts.added
        imported.add(places)
    # The memory may name a project that no session does.
    named = {placing.project for _, placing in found.facts if placing.project}
    others = [key for key in named if catalogue.learns_in(key) and _key(tool, key) not in record.settled]
    for key in {project.key, *others}:
        if key == project.key or not _is_followed(settings, tool, key):
            record.following = sorted({*record.following, (key, tool)})
            record.save()
            following.follow(settings.folders, key, followed)
    record.settle(_key(tool, key) for key in others)
    return _outcome(found, added, f"`afterword import --from {tool}` in {project.root}")


def _outcome(found: Findings, added: int, command: str) -> str:
    """Say how an import went. `command` would repeat it, and list every problem."""
    labels = sorted({label_of(placing.project) or "every project" for _, placing in found.facts})
    parts = [f"Imported {counted(added, 'memory', 'memories')} for {listed(labels)}."] if added else []
    if pending := min(added, sum(placing.pending for _, placing in found.facts)):
        parts.append(f"Approve {pending:,} of them in `afterword review`.")
    if found.problems:
        parts.append(f"Not imported: {found.problems[0]}.")
    if len(found.problems) > 1:
        parts.append(f"{command} lists the others.")
    return " ".join(parts)


def _key(tool: str, project: str) -> str:
    return f"follow {tool} {project}"


def _is_followed(settings: Settings, tool: str, project: str) -> bool:
    return any(source.tool == tool for source in following.followed(settings, project))


def places_of(tool: str, project: Project) -> list[Path]:
    """List the folders that `import --from TOOL` reads."""
    if tool == "codex":
        return [Path(clients.get(tool).home(), name) for name in codex.STORES]
    own = Path(project.root, f".{tool}")
    home = Path.home() / ".o4" if tool == "o4" else Path(clients.get(tool).home())
    memory = [home / "memory", own / "memory"] if tool == "o4" else [claude.memory_folder(project)]
    return list(dict.fromkeys([*memory, home / AGENT_FOLDERS[0], *(own / name for name in AGENT_FOLDERS)]))


def _files_in(place: Path) -> Iterator[str]:
    for folder, folders, names in os.walk(place):
        folders[:] = [name for name in folders if not name.startswith(".")]
        yield from (os.path.join(folder, name) for name in names if not name.startswith("."))


def importable(cwd: str) -> list[str]:
    """Give a line for each tool with memory that is not imported yet. This writes and sends nothing."""
    hints = []
    for name in TOOLS:
        # A hint is never worth a failed install; `import` names the trouble.
        with (
            contextlib.suppress(AfterwordError, OSError),
            contextlib.closing(Workspace(cwd, load_settings(), record=False)) as here,
        ):
            command = f"{program.command()} import --from {name}"
            if amount := _not_imported(here, name):
                hints.append(f"{TOOLS[name].title} has {amount} to import: {command}")
            elif name == "o4" and o4.has_unnamed_projects():
                hints.append(f"o4 keeps memory in the folder that its /memory shows: {command} FOLDER")
    return hints


def _not_imported(here: Workspace, tool: str) -> str:
    """Say how much there is, as "3 memories". A large memory counts as imported once any of it is."""
    settings, project = here.settings, here.project
    if _is_followed(settings, tool, project.key):
        return ""
    every_file = (path for place in places_of(tool, project) for path in _files_in(place))
    files = list(itertools.islice(every_file, _FEW_FILES + 1))
    if len(files) > _FEW_FILES or sum(os.lstat(path).st_size for path in files) > _FEW_BYTES:
        has_store = settings.has_own_store and os.path.exists(settings.folders.database)
        stored = every(here.importer, Selection(project.key, origin="imported")) if has_store else ()
        return "" if any(memory.source.harness == tool for memory in stored) else "many memories"
    found = TOOLS[tool].read(settings, project, None)
    new = (
        import_facts(here, tool, found, dry_run=True).plan.changes if settings.has_own_store else found.facts
    )
    return counted(len(new), "memory", "memories") if new else ""
