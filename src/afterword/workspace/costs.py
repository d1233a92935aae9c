"""What memory has cost each session, in tokens."""

from collections.abc import Sequence
from typing import NamedTuple

from afterword.base.folders import Folders
from afterword.memory.model import Receipt
from afterword.memory.recall import RECEIPTS_KEPT
from afterword.workspace.session import Session
from afterword.workspace.workspace import Workspace


class Cost(NamedTuple):
    opening: Receipt | None
    of_notes: int
    #: Of all that the hooks gave it, with frames, handoffs and the invitation. Only its machine knows that.
    in_all: int

    @property
    def in_words(self) -> str:
        if self.in_all < self.of_notes:
            return f"about {self.of_notes:,} tokens in notes"
        return f"about {self.in_all:,} tokens in all, {self.of_notes:,} of them in notes"


def by_session(receipts: Sequence[Receipt], folders: Folders | None) -> dict[str, Cost]:
    """Add up receipts, which come newest first. `folders` are those of the sessions' machine, if at hand.

    Receipts up to version 0.2.0 name no session, so there one runs from each start to the next.
    """
    grouped: dict[str, list[Receipt]] = {}
    for receipt in receipts:
        group = grouped.setdefault(receipt.session, [])
        if receipt.session or not any(one.at_start for one in group):
            group.append(receipt)
    return {
        session: Cost(
            next((one for one in reversed(group) if one.at_start), None),
            sum(use.tokens for one in group for use in one.uses),
            Session(folders, session).facts.tokens if folders and session.isalnum() else 0,
        )
        for session, group in grouped.items()
    }


def of_last_session(here: Workspace) -> Cost | None:
    """Find the cost of the session that was given a note last. Most need only a few receipts fetched."""
    for most in (10, RECEIPTS_KEPT):
        if not (receipts := here.gateway.receipts(here.project.key, most, starts=True)):
            return None
        cost = by_session(receipts, here.settings.folders)[receipts[0].session]
        if cost.opening:
            break
    return cost
