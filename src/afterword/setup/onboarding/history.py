"""What can be done with past sessions: an index to search them, and distilling them into notes."""

from collections.abc import Iterator
from functools import partial

from afterword.clients.client import Client
from afterword.errors import NotFoundError
from afterword.settings import Settings
from afterword.setup.onboarding.offer import Offer, listed
from afterword.setup.onboarding.record import Record
from afterword.setup.onboarding.survey import Survey
from afterword.text.clean import counted
from afterword.transcripts.distill.spending import DAILY_TOKENS
from afterword.transcripts.sessions import database, indexer
from afterword.workspace import configure
from afterword.workspace.project import Project, identify


def index_offers(record: Record, survey: Survey) -> Iterator[Offer]:
    settings = survey.settings
    latest_first = (session.project for session in reversed(survey.sessions))
    projects = {f"sessions {key}": survey.projects[key] for key in latest_first}
    keys = record.still_open({key: _is_indexed(settings, project) for key, project in projects.items()})
    if not keys:
        return
    count = sum(f"sessions {session.project}" in keys for session in survey.sessions)
    labels = listed([projects[key].label for key in keys])
    detail = (
        f"{counted(count, 'session')} in {labels}, indexed for you "
        "and the agent to search. Free and local; the index holds no text."
    )
    told: set[str] = set()
    actions = {key: partial(_index, settings, projects[key], told) for key in keys}
    yield Offer("Past sessions", detail, actions)


def distill_offers(record: Record, survey: Survey, clients: list[Client]) -> Iterator[Offer]:
    def turn_on() -> str | None:
        configure.update({"distill": "background"})
        record.distilling = True
        return "To distil every past session now: `afterword distill --all`." if survey.sessions else None

    can_distil = any(one.has_transcripts for one in clients)
    if can_distil and record.still_open({"distill": survey.settings.distill == "background"}):
        detail = (
            "Your own client turns finished sessions into notes, in the background. It sends them, redacted, "
            f"to its model, for up to {DAILY_TOKENS:,} tokens of your quota a day."
        )
        yield Offer("Distilling", detail, {"distill": turn_on}, needs_yes=True)


def _is_indexed(settings: Settings, project: Project) -> bool:
    try:
        with database.opened(settings.folders, project.key):
            return True
    except NotFoundError:
        return False


def _index(settings: Settings, project: Project, told: set[str]) -> str | None:
    """`told` holds the unreadable files that were reported, since every project comes across them."""
    project = identify(project.root, settings)
    with database.opened(settings.folders, project.key, opt_in=True) as index:
        report = indexer.carry_out(index, indexer.plan(index, settings, project))
    if not (skipped := [failure for failure in report.failures if failure not in told]):
        return None
    told.update(skipped)
    return f"Skipped {counted(len(skipped), 'file')} that cannot be read, such as {skipped[0]}."
