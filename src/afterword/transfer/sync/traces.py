"""What an erased memory leaves outside the store: in handoffs, in exports and in sync's git copies."""

import contextlib
from collections.abc import Sequence

from afterword.base.folders import Folders
from afterword.errors import UnavailableError
from afterword.memory.model import Memory, Undone
from afterword.text.terms import terms
from afterword.transfer.sync import remotes
from afterword.transfer.sync.git import Copy, alone
from afterword.workspace import handoff as handoffs

_QUOTED_FROM = 4  # terms in a row


def remove(folders: Folders, erased: Sequence[Memory]) -> None:
    """Remove the traces of these states of memories. The next sync fetches its copy again."""
    erase_quotations(folders, erased)
    for remote in remotes.configured(folders):
        with contextlib.ExitStack() as stack:
            with contextlib.suppress(UnavailableError):  # a sync that hangs fails, and loses nothing
                stack.enter_context(alone(folders, remote))
            Copy(folders, remote).remove()


def remove_undone(folders: Folders, undone: Sequence[Undone]) -> None:
    if erased := [one.memory for one in undone if one.erased]:
        remove(folders, erased)


def erase_quotations(folders: Folders, erased: Sequence[Memory]) -> None:
    """Take these out of the files that would put them before an agent again."""
    if erased:
        from afterword.transfer.exporting import withdraw_from_claude  # whose parsers are slow to load

        _erase_handoffs(folders, erased)
        withdraw_from_claude(erased)


def _erase_handoffs(folders: Folders, erased: Sequence[Memory]) -> None:
    """Delete the handoffs that quote one of these.

    In a memory's own project a shared term is enough, if the agent was given it and may have reworded it.
    """
    runs: set[tuple[str, ...]] = set()
    by_project: dict[str, set[str]] = {}
    for memory in erased:
        words = terms(memory.text)
        runs |= _runs(words, min(len(words), _QUOTED_FROM))
        if memory.project and memory.status != "pending":
            by_project.setdefault(memory.project, set()).update(words)
    for project, own in by_project.items():
        handoffs.erase(folders, project, lambda text, own=own: not own.isdisjoint(terms(text)))  # type: ignore[misc]
    if sizes := set(map(len, runs)) - {0}:
        handoffs.erase(folders, None, lambda text: any(runs & _runs(terms(text), n) for n in sizes))


def _runs(words: Sequence[str], size: int) -> set[tuple[str, ...]]:
    return {tuple(words[start : start + size]) for start in range(len(words) - size + 1)}
