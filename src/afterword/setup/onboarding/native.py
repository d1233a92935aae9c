"""Import a client's own memory and keep following it, in every project that was found."""

import contextlib
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from afterword.clients.client import Client
from afterword.redaction.redact import safe
from afterword.settings import Settings
from afterword.setup.onboarding.offer import Offer, listed
from afterword.setup.onboarding.record import Record
from afterword.setup.onboarding.survey import Survey
from afterword.text.clean import counted
from afterword.transfer.discover import TOOLS
from afterword.transfer.facts import Findings
from afterword.transfer.follow import import_from
from afterword.workspace import following
from afterword.workspace.project import identify, label_of
from afterword.workspace.workspace import Workspace


class _Source(NamedTuple):
    folder: str  # from which the memory is read
    found: Findings


def offers(record: Record, survey: Survey, harness: Client) -> Iterator[Offer]:
    if not harness.has_native_memory or harness.name not in TOOLS:
        return
    tool, settings = harness.name, survey.settings
    sources = _sources(survey, tool)
    projects = {f"follow {tool} {project}": project for project in sources}
    keys = record.still_open(
        {
            key: any(source.tool == tool for source in following.followed(settings.folders, project))
            for key, project in projects.items()
        }
    )
    chosen = {projects[key]: sources[projects[key]] for key in keys}
    facts = {
        (fact.text, placing)
        for source in chosen.values()
        for fact, placing in source.found.facts
        if placing.project in ("", *chosen)
    }
    if not facts and not any(source.found.problems for source in chosen.values()):
        return
    places = sorted({placing.project for _, placing in facts}, key=lambda project: (not project, project))
    names = [label_of(project) or "every project" for project in places]
    detail = f"{counted(len(facts), 'memory', 'memories')}{f' for {listed(names)}' if names else ''}"
    if pending := sum(placing.pending for _, placing in facts):
        detail += f" ({pending:,} to approve in `afterword review`)"
    cost = f"They go to {safe(settings.gateway_url)}." if settings.gateway_url else "Free and local."
    read_from: set[str] = set()
    actions = {
        key: partial(_follow, record, settings, tool, projects[key], chosen[projects[key]], read_from)
        for key in keys
    }
    detail += f", imported now and after each change. {cost}"
    yield Offer(f"{harness.title}'s own memory", detail, actions, bool(settings.gateway_url))


def _sources(survey: Survey, tool: str) -> dict[str, _Source]:
    """By project. The current folder counts only if the tool has memory that no other project leads to."""
    read = partial(TOOLS[tool].read, survey.settings)
    sources: dict[str, _Source] = {}
    shared = last = None
    for key, project in survey.projects.items():
        source = shared or _Source(project.root, read(project, None))
        if last and last.found.looked_in == source.found.looked_in:  # one store for all projects, as in Codex
            source = shared = last
        sources[key] = last = source
    here = identify(survey.cwd, survey.settings, record=False)
    source = sources.get(here.key) or shared or _Source(here.root, read(here, None))
    for _, placing in source.found.facts:
        if placing.project and survey.learns_in(placing.project):
            sources.setdefault(placing.project, source)
    if not sources and (source.found.facts or source.found.problems) and survey.learns_in(here.key):
        sources[here.key] = source
    return sources


def _follow(
    record: Record, settings: Settings, tool: str, project: str, source: _Source, read_from: set[str]
) -> str | None:
    """`read_from` holds the folders that this run has imported from, since projects may share a source."""
    places = list(map(str, source.found.looked_in))
    followed = following.Followed(tool, "", places, following.stamp_of(places))
    is_first = source.folder not in read_from
    if is_first:
        with contextlib.closing(Workspace(source.folder, settings)) as here:
            import_from(here, followed)
        read_from.add(source.folder)
    following.follow(settings.folders, project, followed)
    if (project, tool) not in record.following:
        record.following.append((project, tool))
    if not (is_first and (problems := source.found.problems)):
        return None
    rest = f" `afterword import --from {tool}` in {source.folder} lists the others." * (len(problems) > 1)
    return f"Not imported: {problems[0]}.{rest}"
