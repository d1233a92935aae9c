"""Import another tool's facts, once or after each change."""

import contextlib
import itertools
import operator
import os
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from afterword.errors import AfterwordError, ConflictError, InvalidError, NotFoundError, RefusedError
from afterword.gateway.protocol import Gateway, every
from afterword.memory.erasures import FOLLOWED
from afterword.memory.model import (
    MAX_NAME,
    MAX_PAGE,
    ME,
    SHORT_ID,
    Decision,
    Imported,
    Memory,
    Seen,
    Selection,
)
from afterword.settings import Settings
from afterword.text.clean import one_line, shorten
from afterword.transfer import matching
from afterword.transfer.facts import Findings
from afterword.transfer.readers import claude, codex, o4, rules
from afterword.workspace import following
from afterword.workspace.following import Followed
from afterword.workspace.project import Project
from afterword.workspace.workspace import Workspace

#: Given a label and a total, shows progress and yields the function that advances it.
Progress = Callable[[str, int | None], contextlib.AbstractContextManager[Callable[[int], None]]]


class Tool(NamedTuple):
    title: str
    read: Callable[[Settings, Project, Path | None], Findings]


RULES = "rules"
TOOLS = {
    "claude": Tool("Claude Code", claude.read),
    "codex": Tool("Codex", codex.read),
    "o4": Tool("o4", o4.read),
    RULES: Tool("Rule files", rules.read),
}
MARKDOWN = "markdown"
READERS = TOOLS | {MARKDOWN: Tool("Markdown", rules.read_markdown)}


class ImportedFacts(NamedTuple):
    counts: Imported
    plan: matching.Plan


def _no_progress(label: str, total: int | None) -> contextlib.AbstractContextManager[Callable[[int], None]]:
    return contextlib.nullcontext(lambda _: None)


def import_facts(
    here: Workspace,
    tool: str,
    found: Findings,
    *,
    dry_run: bool = False,
    is_followed: bool = False,
    progress: Progress = _no_progress,
) -> ImportedFacts:
    """Store what a reader has found, and add any trouble to `found`. A dry run does not create the store."""
    may_keep = here.for_person and here.settings.has_own_store
    for file in {fact.file for fact, placing in found.facts if placing.scope == ME and not may_keep}:
        found.facts = [pair for pair in found.facts if pair[0].file != file]
        found.fail(file, "it is for you alone: import it in your own terminal; a gateway needs personalNotes")
    has_store = not here.settings.has_own_store or os.path.exists(here.settings.folders.database)
    with progress("Comparing", None):
        stored = _stored(here, found) if not dry_run or (found.facts and has_store) else matching.Stored()
        plan = matching.plan(tool, here.settings.host_id, found, stored)
    actions = Counter(step.action for step in plan.steps)
    if dry_run:
        counts = Imported(actions[matching.ADD], actions[matching.UPDATE])
    else:
        rows = [step.memory for step in plan.changes]
        if is_followed:
            rows = [row._replace(source=row.source._replace(turn=FOLLOWED)) for row in rows]
        counts = import_in_batches(here.importer, iter(rows), len(rows), progress)
        _regroup(here.importer, plan, found)
    return ImportedFacts(counts._replace(skipped=counts.skipped + actions[matching.SKIP]), plan)


def _stored(here: Workspace, found: Findings) -> matching.Stored:
    """Fetch the memories that these facts may have become before."""
    gateway, project = here.importer, here.project.key
    projects = {project, *(placing.project for _, placing in found.facts if placing.project)}
    memories = {memory.id: memory for key in sorted(projects) for memory in every(gateway, Selection(key))}
    if any(not placing.project for _, placing in found.facts):  # it may once have been some project's
        memories |= {memory.id: memory for memory in every(gateway, Selection(origin="imported"))}
    # An embedded store has no authors, and its status would check the whole file.
    author = "" if here.settings.has_own_store else gateway.status().caller.name
    return matching.Stored(author, tuple(memories.values()), project)


def _regroup(gateway: Gateway, plan: matching.Plan, found: Findings) -> None:
    """After the steps are written, retire the fragments that they hold, and bring back those they let go."""
    for old in plan.parted:
        gateway.decide(Decision("restore", (Seen(old.id),), automatic=True))
    for old, id in list(plan.joined):
        try:
            gateway.decide(Decision("supersede", (Seen(id), Seen(old.id)), automatic=True))
        except (ConflictError, InvalidError, NotFoundError, RefusedError) as error:
            plan.joined.remove((old, id))
            found.remarks.append(
                f"Memory {old.id[:SHORT_ID]} lacks its context, and could not be retired: {error} "
                f"Check it: “{shorten(one_line(old.text), MAX_NAME)}”"
            )


def import_in_batches(
    gateway: Gateway,
    memories: Iterator[Memory],
    total: int,
    progress: Progress,
    kind: type[list[Memory]] = list,
) -> Imported:
    """Write each batch in its own transaction, so that hooks can write between two of them."""
    done = Imported()
    with progress("Importing", total) as advance:
        while batch := kind(itertools.islice(memories, MAX_PAGE)):
            try:
                result = gateway.import_memories(batch)
            except AfterwordError as error:
                if not (count := sum(done[:3])):
                    raise
                kept = f"The first {count:,} of {total:,} rows are in; importing again adds the rest."
                raise AfterwordError(f"{error} {kept}") from None
            done = Imported(*map(operator.add, done, result))
            advance(len(batch))
    return done


def to_follow(here: Workspace, tool: str, path: Path | None) -> Followed:
    """Note where a tool's memory is, and its state now. Do so before importing, so that no change is lost."""
    places = list(map(str, TOOLS[tool].read(here.settings, here.project, path).looked_in))
    return Followed(
        tool, str(path or ""), places, following.stamp_of(places), following.store_of(here.settings)
    )


def catch_up(settings: Settings, checkout: str) -> None:
    """Import each followed memory that has changed. Upkeep's detached child calls this."""
    with contextlib.closing(Workspace(checkout, settings, may_run_model=False)) as here:
        project = here.project
        for source in following.followed(settings, project.key):
            stamp = following.stamp_of(source.places)  # first, so that a change meanwhile is read next time
            if source.tool not in TOOLS or stamp == source.stamp:
                continue
            found = TOOLS[source.tool].read(settings, project, Path(source.path) if source.path else None)
            import_facts(here, source.tool, found, is_followed=True)
            if source in following.followed(settings, project.key):  # or the user has stopped it meanwhile
                places = list(map(str, found.looked_in))
                following.follow(settings.folders, project.key, source._replace(places=places, stamp=stamp))
