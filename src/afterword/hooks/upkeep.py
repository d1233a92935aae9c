"""Slow jobs, each in a detached child, so that no hook waits for one. Nothing stays resident."""

from __future__ import annotations

import os
import sys
import time

from afterword.base.files import keep_newest, make_private_folder
from afterword.base.lean import TYPE_CHECKING, Callable, NamedTuple, digest, suppress
from afterword.settings import Settings, load_settings

if TYPE_CHECKING:
    from afterword.hooks.turn import Turn

_LOCK_WAIT = 0.2
_MOST_CLAIMS = 200
_BACKUP_EVERY, _FIRST_BACKUP_AFTER = 86_400, 600  # seconds
_GRACE = 20  # seconds past its deadline, after which a child is ended


class Job(NamedTuple):
    """Its functions are given the settings and the checkout of the hook that starts it."""

    #: The job's claim file if it is due, or else nothing. It runs in the hook, so it must be cheap.
    #: While that file is younger than the job may last, the job is not started again.
    due: Callable[[Settings, str], str]
    work: Callable[[Settings, str, float], None]  # also given its deadline, a `time.monotonic()`
    seconds: int
    rests: bool  # the claim stays after a success too, so the job runs only once in `seconds`


def _claims(settings: Settings) -> str:
    return os.path.join(settings.folders.state, "upkeep")


def _embedding_due(settings: Settings, _: str) -> str:
    folder = settings.folders.semantic
    if not settings.has_own_store or not os.path.isdir(folder):
        return ""
    from contextlib import closing

    from afterword.store.semantic.local import BROKEN, LocalMeaning
    from afterword.store.sqlite import SqliteStore

    with (
        suppress(*BROKEN),
        closing(SqliteStore(settings.folders.database, time.monotonic() + _LOCK_WAIT)) as store,
    ):
        if LocalMeaning(store, folder, may_run_model=False).is_behind():
            return os.path.join(folder, "upkeep")
    return ""


def _embed(settings: Settings, _: str, deadline: float) -> None:
    from contextlib import closing

    from afterword.store.semantic.local import LocalMeaning
    from afterword.store.sqlite import SqliteStore

    with closing(SqliteStore(settings.folders.database)) as store:
        meaning = LocalMeaning(store, settings.folders.semantic, may_run_model=True)
        while meaning.is_behind() and time.monotonic() < deadline:  # another turn may end meanwhile
            meaning.catch_up(deadline - time.monotonic())


def _distilling_due(settings: Settings, checkout: str) -> str:
    if settings.distill != "background" or not checkout:
        return ""
    return os.path.join(_claims(settings), f"distill-{digest(checkout)[:16]}")


def _distil(settings: Settings, checkout: str, deadline: float) -> None:
    from afterword.transcripts.distiller import distil_idle

    keep_newest(_claims(settings), _MOST_CLAIMS)
    distil_idle(settings, checkout, deadline)


def _following_due(settings: Settings, checkout: str) -> str:
    if not checkout or not os.path.isdir(settings.folders.following):
        return ""
    from afterword.workspace.following import followed
    from afterword.workspace.project import identify

    project = identify(checkout, settings, record=False).key
    if not any(source.has_changed for source in followed(settings, project)):
        return ""
    return os.path.join(_claims(settings), f"follow-{digest(project)[:16]}")


def _follow(settings: Settings, checkout: str, _: float) -> None:
    from afterword.transfer.importing import catch_up

    catch_up(settings, checkout)


def _backup_due(settings: Settings, _: str) -> str:
    database, claim = settings.folders.database, os.path.join(_claims(settings), "backup")
    if not settings.has_own_store or not os.path.exists(database):
        return ""
    if os.path.exists(claim):
        return claim if abs(time.time() - os.path.getmtime(claim)) > _BACKUP_EVERY else ""
    from afterword.store.sqlite_file import mark_of

    made = os.path.getmtime(mark_of(database)) if os.path.exists(mark_of(database)) else 0
    return claim if abs(time.time() - made) > _FIRST_BACKUP_AFTER else ""


def _back_up(settings: Settings, _: str, __: float) -> None:
    from afterword.store import backups, repair
    from afterword.workspace.aliases import portable

    database = settings.folders.database
    if repair.damage(database):
        repair.repair(database, only_indexes=True)
    backups.rotate(database, portable(settings.folders), only_if_changed=True)


def _sync_due(settings: Settings, _: str) -> str:
    if not settings.has_own_store or not os.path.isdir(settings.folders.sync):
        return ""
    from afterword.transfer.sync.remotes import is_due

    return os.path.join(_claims(settings), "sync") if is_due(settings.folders) else ""


def _sync(settings: Settings, _: str, __: float) -> None:
    from afterword.transfer.sync.exchange import in_background

    in_background(settings)


JOBS = {
    "sync": Job(_sync_due, _sync, 600, rests=False),
    "backup": Job(_backup_due, _back_up, 600, rests=True),
    "follow": Job(_following_due, _follow, 100, rests=False),
    "embed": Job(_embedding_due, _embed, 100, rests=False),
    "distill": Job(_distilling_due, _distil, 30 * 60, rests=True),
}


def start_due(turn: Turn) -> None:
    """Start the jobs that are due. None of them makes the hook fail."""
    settings, folders = turn.settings, turn.folders
    has_folder = any(map(os.path.isdir, (folders.semantic, folders.following)))
    if turn.is_probe or not (settings.has_own_store or settings.distill != "off" or has_folder):
        return
    checkout = turn.here.project.root if turn.learns else ""
    for name, job in JOBS.items():
        with suppress(OSError):
            claim, lasts = job.due(settings, checkout), job.seconds + 2 * _GRACE
            if not claim or (os.path.exists(claim) and abs(time.time() - os.path.getmtime(claim)) < lasts):
                continue
            from afterword.base import processes

            make_private_folder(os.path.dirname(claim))
            if processes.claim(claim, lasts):
                flags = [settings.gateway_url, "personal" if settings.personal_notes else ""]
                processes.start([sys.executable, "-P", "-m", __name__, name, claim, checkout, *flags])


def _work(name: str, claim: str, checkout: str, gateway_url: str, personal_notes: str = "") -> None:
    import threading

    job = JOBS[name]
    limit = threading.Timer(job.seconds + _GRACE, os._exit, (1,))
    limit.daemon = True
    limit.start()
    if hasattr(os, "nice"):
        os.nice(10)
    settings = load_settings(default_gateway_url=gateway_url, default_personal_notes=bool(personal_notes))
    job.work(settings, checkout, time.monotonic() + job.seconds)
    if not job.rests:
        os.unlink(claim)


if __name__ == "__main__":
    _work(*sys.argv[1:])
