"""Project aliases among one user's machines, and the memories that must follow them."""

from collections.abc import Iterable, Mapping

from afterword.base.folders import is_place
from afterword.errors import InvalidError
from afterword.memory import bulk
from afterword.memory.ledger import Ledger
from afterword.settings import Settings, common_mode, locked_mode
from afterword.transfer.sync import remotes
from afterword.workspace import aliases, configure


def merge(
    ledger: Ledger,
    settings: Settings,
    base: Mapping[str, str],
    theirs: Mapping[str, str],
    arrived: Iterable[str],
) -> dict[str, str]:
    """Take over the remote's aliases, except those changed here. `arrived` are the projects with news."""
    ours = aliases.portable(settings.folders)
    both = {**base, **theirs, **{name: key for name, key in ours.items() if key != base.get(name)}}
    # A parting stands, unless the remote was linked again by a machine that knew of it.
    for side in (ours, theirs):
        both |= {
            name: key for name, key in side.items() if aliases.is_parting(name, key) and key != base.get(name)
        }
    agreed = {name: _end_of(key, both) for name, key in sorted(both.items())}
    # Two machines took one remote for two projects, which are therefore one.
    moves = {
        old: agreed[name]
        for side in (ours, theirs)
        for name, old in side.items()
        if old != agreed[name] and not aliases.is_parting(name, both[name])
    }
    keys = [key for key, _ in ledger.store.projects(ledger.view)] if agreed != base else arrived
    moves |= {
        key: agreed.get(aliases.file_name(key), key) for key in (*keys, *(settings.project_modes or ()))
    }
    for old, new in moves.items():
        if old and old != new:
            bulk.move_project(ledger, old, new)
            follow(settings, old, new)
    aliases.adopt(settings.folders, agreed, are_newer=True)
    return agreed


def follow(settings: Settings, old: str, new: str) -> str:
    """After a project's memories have gone to another key: its sharing pauses, and its mode follows.

    Returns the mode that did.
    """
    for remote in remotes.configured(settings.folders):
        if remote.project == old:
            remotes.save(settings.folders, remote._replace(moved_to=new))
    modes = settings.project_modes or {}
    if old not in modes or new in modes:
        return ""
    mode = common_mode(modes[old], locked_mode(settings.locks or {}, new))
    configure.set_project_mode(new, mode)
    return mode


def tell_other_machines(settings: Settings, old: str, new: str) -> None:
    """After `project link`: a checkout that is `old` on another machine must become `new` there too."""
    known = aliases.Aliases(settings.folders, record=True)
    is_synced = any(not remote.project for remote in remotes.configured(settings.folders))
    if is_synced and known.key_of(old) in ("", old):
        known.point(old, new)
        if not is_place(old):
            known.update(old, left=new)  # it may be a template's, whose next clone is for someone else


def checked(record: Mapping[str, object]) -> dict[str, str]:
    if not aliases.are_valid(record):
        raise InvalidError("A project alias in it is malformed.")
    return {name: str(key) for name, key in record.items()}


def _end_of(key: str, known: Mapping[str, str]) -> str:
    """Where a chain of aliases leads. A ring, from renames in opposite directions, leads to its first key."""
    chain = [key]
    while (key := known.get(aliases.file_name(key), key)) not in chain:
        chain.append(key)
    return min(chain[chain.index(key) :])
