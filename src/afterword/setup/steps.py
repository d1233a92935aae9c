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
from afterword.setup import hooks_file, imports, installer, mcp, plan, runtime
from afterword.setup.plan import ReadOnlyError
from afterword.setup.records import Record, key_of
from afterword.setup.report import Offer, listed
from afterword.setup.runtime import Runtime
from afterword.text.clean import counted, one_line, shorten
from afterword.transcripts import indexing, search
from afterword.transcripts.catalogue import Catalogue
from afterword.transcripts.distiller import Backlog
from afterword.transcripts.progress import DAILY_TOKENS
from afterword.transfer.importing import Progress
from afterword.transfer.sync import remotes
from afterword.workspace import configure
from afterword.workspace.project import Project, identify, label_of

DISTILLING = "Distilling"  # the title of its offer

_ESTIMATED_SESSIONS = 5
_LONGEST_SAMPLE = 200


class Hooked(NamedTuple):
    clients: list[Client]  # that now have our hooks, by any route
    runtime: Runtime
    lines: list[str]
    failures: list[str]


def install_hooks(record: Record, present: list[Client]) -> Hooked:
    """Take the step that needs no question: the hooks and skills, and a lasting copy of the program."""
    served = installer.served_otherwise(present)
    python, targets, lines, failures = runtime.planned().python, [], list(served.values()), []
    for client in present:
        by_hand = f"`afterword install --harness {client.name}`"
        try:
            mcp.take_back_if_misplaced(record, client)
            if client.name in served:
                continue
            plan.install(client, python, replace_npm=False)  # the installer takes all its targets, or none
        except ReadOnlyError:
            failures.append(
                f"{client.title}: its hooks file is read-only. {by_hand} prints what to add to it."
            )
        except AfterwordError as error:
            failures.append(f"{client.title}: {error}")
        else:
            if "user" not in hooks_file.routes(client) and key_of("hooks", client) in record.settled:
                lines.append(f"{client.title}: left out, since you removed its hooks. {by_hand} adds them.")
            else:
                targets.append(client)
    is_new = not record.settled and not any(hooks_file.routes(client) for client in clients.every())
    done = installer.install(targets)
    if is_new and targets and configure.turn_on_personal_notes():
        lines.append(
            "Your agents' notes stay on this machine, beside the team's memory. "
            "`afterword config set personalNotes false` keeps everything on the gateway."
        )
    record.settle(key_of("hooks", client) for client in targets)
    for one in done.plans:
        state = "installed" if one.changes else "up to date"
        lines += [f"{one.client.title}: hooks and skills {state} in {one.client.home()}.", *one.notes]
    return Hooked([*targets, *map(clients.get, served)], done.runtime, lines, failures)


def further_steps(
    record: Record,
    catalogue: Catalogue,
    hooked: Hooked,
    set_up_sync: Callable[[], None],
    progress: Progress,
    *,
    asks: bool,
) -> Iterator[Iterator[Offer]]:
    """List the steps after the hooks. Each looks only when its offers are asked for, and may fail alone."""
    if not hooked.clients:
        return
    for client in hooked.clients:
        yield mcp.move_offers(record, client, hooked.runtime.program)
    yield mcp.offers(record, hooked.clients, hooked.runtime.program)
    for tool in imports.OFFERED:
        yield imports.offers(record, catalogue, tool, progress)
    yield index_offers(record, catalogue, progress)
    if any(client.has_transcripts for client in hooked.clients):
        yield _distill_offers(record, catalogue, asks=asks)
    yield _sync_offers(record, catalogue.settings, set_up_sync)


def index_offers(record: Record, catalogue: Catalogue, progress: Progress) -> Iterator[Offer]:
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
        "and the agent to search. The index holds no text."
    )
    reported: set[str] = set()
    actions = {key: partial(_index, settings, projects[key], reported, progress) for key in keys}
    yield Offer("Past sessions", detail, actions, "afterword sessions index")


def _is_indexed(settings: Settings, project: Project) -> bool:
    try:
        with indexing.opened(settings.folders, project.key):
            return True
    except NotFoundError:
        return False


def _index(settings: Settings, project: Project, reported: set[str], progress: Progress) -> str | None:
    """Index a project. `reported` holds the unreadable files already named, which every project meets."""
    project = identify(project.root, settings)
    with indexing.opened(settings.folders, project.key, opt_in=True) as index:
        planned = indexing.plan(index, settings, project)
        with progress(f"Indexing the sessions of {project.label}", planned.size) as advance:
            report = indexing.carry_out(index, planned, advance)
    if not (skipped := [failure for failure in report.failures if failure not in reported]):
        return None
    reported.update(skipped)
    return f"Skipped {counted(len(skipped), 'file')} that cannot be read, such as {skipped[0]}."


def _distill_offers(record: Record, catalogue: Catalogue, *, asks: bool) -> Iterator[Offer]:
    def turn_on() -> str | None:
        record.distilling = True
        record.save()
        configure.update({"distill": "background"})
        return "To distil every past session now: `afterword distill --all`." if catalogue.sessions else None

    settings = catalogue.settings
    if not record.still_open({"distill": settings.distill == "background"}):
        return
    detail = (
        "Your own client turns finished sessions into notes, in the background. It sends them, redacted, "
        f"to its model, for up to {DAILY_TOKENS:,} tokens of your quota a day."
    )
    if asks:
        detail += _cost_of_latest(catalogue)
    if not settings.has_own_store:
        detail += f" The notes go to {safe(settings.gateway_url)}."
    command = "afterword config set distill background"
    yield Offer(DISTILLING, detail, {"distill": turn_on}, command, needs_yes=True)


def _cost_of_latest(catalogue: Catalogue) -> str:
    """Estimate from a few sessions only, since reading them all can take minutes."""
    backlog = Backlog(catalogue)
    backlog.sessions = backlog.sessions[-_ESTIMATED_SESSIONS:]
    plan = backlog.plan()
    if not plan.turns:
        return ""
    sessions, tokens = counted(len(plan.turns), "session"), round(plan.tokens.total(), -3)
    return f" Your latest {sessions} would take about {tokens:,}."


def _sync_offers(record: Record, settings: Settings, set_up_sync: Callable[[], None]) -> Iterator[Offer]:
    def turn_on() -> None:
        try:
            set_up_sync()
        finally:  # it stays on even if the first exchange fails
            record.syncing = [remote.name for remote in remotes.configured(settings.folders)]
            record.save()

    if settings.has_own_store and not remotes.configured(settings.folders):
        detail = "One memory on all your machines. It goes unencrypted to a git remote, so use a private one."
        yield Offer("Sync", detail, {"sync": turn_on}, "afterword sync setup URL", needs_yes=True)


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
