"""The steps of `afterword setup`, in their order."""

import contextlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from afterword import clients
from afterword.base.program import named
from afterword.clients.client import Client
from afterword.errors import AfterwordError, NotFoundError
from afterword.gateway import open_gateway
from afterword.memory.model import Selection
from afterword.redaction.redact import safe
from afterword.settings import Settings
from afterword.setup import hooks_file, installer, mcp, plan, runtime
from afterword.setup.plan import ReadOnlyError
from afterword.setup.records import Record, key_of
from afterword.setup.report import Offer, listed
from afterword.setup.runtime import Runtime
from afterword.text.clean import counted, one_line, shorten
from afterword.transcripts import indexing, search
from afterword.transcripts.catalogue import Catalogue
from afterword.transcripts.progress import DAILY_TOKENS
from afterword.transfer.facts import Findings
from afterword.transfer.importing import TOOLS, import_from
from afterword.transfer.sync import remotes
from afterword.workspace import configure, following
from afterword.workspace.project import Project, identify, label_of
from afterword.workspace.workspace import Workspace

_LONGEST_SAMPLE = 200


class Hooked(NamedTuple):
    clients: list[Client]  # that now have our hooks, by any route
    runtime: Runtime
    lines: list[str]
    failures: list[str]


class _Source(NamedTuple):
    folder: str  # from which the memory is read
    found: Findings


def install_hooks(record: Record) -> Hooked:
    """Take the step that needs no question: the hooks and skills, and a lasting copy of the program."""
    present = installer.present()
    if not present:
        raise NotFoundError("No coding agent was found here. Install one, then run `afterword setup` again.")
    python, targets, others, lines, failures = runtime.planned().python, [], [], [], []
    for client in present:
        routes = hooks_file.routes(client)
        by_hand = f"`afterword install --harness {client.name}`"
        if "user" not in routes and routes & {"plugin", "system"}:  # ours would make each hook run twice
            others.append(client)
            lines.append(f"{client.title}: has the hooks already, from the plugin or the system's settings.")
        elif refusal := _refusal(client, python, by_hand):
            failures.append(f"{client.title}: {refusal}")
        elif "user" not in routes and key_of("hooks", client) in record.settled:
            lines.append(f"{client.title}: left out, since you removed its hooks. {by_hand} adds them.")
        else:
            targets.append(client)
    is_new = not record.settled and not any(hooks_file.routes(client) for client in clients.every())
    done = installer.install(targets, gateway_url="", replace_npm=False, dry_run=False)
    if is_new and targets and configure.turn_on_personal_notes():
        lines.append(
            "Your agents' notes stay on this machine, beside the team's memory. "
            "`afterword config set personalNotes false` keeps everything on the gateway."
        )
    record.settle(key_of("hooks", client) for client in targets)
    for one in done.plans:
        state = "installed" if one.changes else "up to date"
        lines += [f"{one.client.title}: hooks and skills {state} in {one.client.home()}.", *one.notes]
    return Hooked([*targets, *others], done.runtime, lines, failures)


def _refusal(client: Client, python: str, by_hand: str) -> str:
    """Say why this client cannot be set up, if so. The installer takes all that it is given, or none."""
    try:
        plan.install(client, python, replace_npm=False)
    except ReadOnlyError:
        return f"its hooks file is read-only. {by_hand} prints what to add to it."
    except AfterwordError as error:
        return str(error)
    return ""


def further_steps(
    record: Record, catalogue: Catalogue, hooked: Hooked, set_up_sync: Callable[[], None]
) -> Iterator[Iterator[Offer]]:
    """List the steps after the hooks. Each looks only when its offers are asked for, and may fail alone."""
    if not hooked.clients:
        return
    for client in hooked.clients:
        yield mcp.move_offers(record, client, hooked.runtime.program)
    yield mcp.offers(record, hooked.clients, hooked.runtime.program)
    for client in clients.every():
        yield native_offers(record, catalogue, client)
    yield index_offers(record, catalogue)
    yield _distill_offers(record, catalogue, hooked.clients)
    yield _sync_offers(record, catalogue.settings, set_up_sync)


def native_offers(record: Record, catalogue: Catalogue, client: Client) -> Iterator[Offer]:
    """Offer to import a client's own memory and keep following it, in every project that was found."""
    if not client.has_native_memory or client.name not in TOOLS:
        return
    tool, settings = client.name, catalogue.settings
    sources = _sources(catalogue, tool)
    projects = {f"follow {tool} {project}": project for project in sources}
    keys = record.still_open(
        {
            key: any(source.tool == tool for source in following.followed(settings, project))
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
    cost = "Free and local." if settings.has_own_store else f"They go to {safe(settings.gateway_url)}."
    read_from: set[str] = set()
    actions = {
        key: partial(_follow, record, settings, tool, projects[key], chosen[projects[key]], read_from)
        for key in keys
    }
    detail += f", imported now and after each change. {cost}"
    yield Offer(f"{client.title}'s own memory", detail, actions, not settings.has_own_store)


def _sources(catalogue: Catalogue, tool: str) -> dict[str, _Source]:
    """Find the tool's memory by project. The current folder counts only if no other project leads to it."""
    read = partial(TOOLS[tool].read, catalogue.settings)
    sources: dict[str, _Source] = {}
    shared = last = None
    for key, project in catalogue.projects.items():
        source = shared or _Source(project.root, read(project, None))
        if last and last.found.looked_in == source.found.looked_in:  # one store for all projects, as in Codex
            source = shared = last
        sources[key] = last = source
    here = catalogue.here
    source = sources.get(here.key) or shared or _Source(here.root, read(here, None))
    for _, placing in source.found.facts:
        if placing.project and catalogue.learns_in(placing.project):
            sources.setdefault(placing.project, source)
    if not sources and (source.found.facts or source.found.problems) and catalogue.learns_in(here.key):
        sources[here.key] = source
    return sources


def _follow(
    record: Record, settings: Settings, tool: str, project: str, source: _Source, read_from: set[str]
) -> str | None:
    """Import and follow. `read_from` holds the folders already imported, since projects may share one."""
    places = list(map(str, source.found.looked_in))
    followed = following.Followed(tool, "", places, following.stamp_of(places), following.store_of(settings))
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


def index_offers(record: Record, catalogue: Catalogue) -> Iterator[Offer]:
    """Offer to index past sessions for search."""
    settings = catalogue.settings
    latest_first = (session.project for session in reversed(catalogue.sessions))
    projects = {f"sessions {key}": catalogue.projects[key] for key in latest_first}
    keys = record.still_open({key: _is_indexed(settings, project) for key, project in projects.items()})
    if not keys:
        return
    count = sum(f"sessions {session.project}" in keys for session in catalogue.sessions)
    labels = listed([projects[key].label for key in keys])
    detail = (
        f"{counted(count, 'session')} in {labels}, indexed for you "
        "and the agent to search. Free and local; the index holds no text."
    )
    reported: set[str] = set()
    actions = {key: partial(_index, settings, projects[key], reported) for key in keys}
    yield Offer("Past sessions", detail, actions)


def _is_indexed(settings: Settings, project: Project) -> bool:
    try:
        with indexing.opened(settings.folders, project.key):
            return True
    except NotFoundError:
        return False


def _index(settings: Settings, project: Project, reported: set[str]) -> str | None:
    """Index a project. `reported` holds the unreadable files already named, which every project meets."""
    project = identify(project.root, settings)
    with indexing.opened(settings.folders, project.key, opt_in=True) as index:
        report = indexing.carry_out(index, indexing.plan(index, settings, project))
    if not (skipped := [failure for failure in report.failures if failure not in reported]):
        return None
    reported.update(skipped)
    return f"Skipped {counted(len(skipped), 'file')} that cannot be read, such as {skipped[0]}."


def _distill_offers(record: Record, catalogue: Catalogue, hooked: list[Client]) -> Iterator[Offer]:
    def turn_on() -> str | None:
        configure.update({"distill": "background"})
        record.distilling = True
        return "To distil every past session now: `afterword distill --all`." if catalogue.sessions else None

    can_distil = any(one.has_transcripts for one in hooked)
    if can_distil and record.still_open({"distill": catalogue.settings.distill == "background"}):
        detail = (
            "Your own client turns finished sessions into notes, in the background. It sends them, redacted, "
            f"to its model, for up to {DAILY_TOKENS:,} tokens of your quota a day."
        )
        yield Offer("Distilling", detail, {"distill": turn_on}, needs_yes=True)


def _sync_offers(record: Record, settings: Settings, set_up_sync: Callable[[], None]) -> Iterator[Offer]:
    def turn_on() -> None:
        try:
            set_up_sync()
        finally:  # it stays on even if the first exchange fails
            record.syncing = [remote.name for remote in remotes.configured(settings.folders)]
            record.save()

    if settings.has_own_store and not remotes.configured(settings.folders):
        detail = "One memory on all your machines. It goes unencrypted to a git remote, so use a private one."
        yield Offer("Sync", detail, {"sync": turn_on}, needs_yes=True)


def sample(catalogue: Catalogue) -> str:
    """Quote something real from the user's own memory, with which `setup` ends."""
    settings = catalogue.settings
    here = catalogue.here.key
    with contextlib.closing(open_gateway(settings)) as gateway:
        for status, heading in (
            ("active", "Your agents now know"),
            ("pending", "Waiting in `afterword review`"),
        ):
            for project in (here,) if settings.gateway_url else (here, ""):
                for memory in gateway.page(Selection(project, (status,), limit=1)).memories:
                    return _quoted(heading, memory.project, memory.text)
    for project in dict.fromkeys(session.project for session in reversed(catalogue.sessions)):
        with contextlib.suppress(NotFoundError), indexing.opened(settings.folders, project) as index:
            for session in search.recent(index):
                if opening := search.passage(index, session, 1):
                    return _quoted("Your agents can now look up what you said", project, opening.text)
    return 'The memory is still empty. Try a prompt such as "Remember that we deploy with make ship."'


def _quoted(heading: str, project: str, text: str) -> str:
    place = label_of(project) or "every project"
    return f"{named(heading)}, in {place}:\n  {shorten(one_line(safe(text)), _LONGEST_SAMPLE)}"
