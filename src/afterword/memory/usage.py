"""How often each memory is needed: that orders the start block, and puts off expiry."""

import contextlib
from collections.abc import Sequence

from afterword.errors import UnavailableError
from afterword.memory import policy
from afterword.memory.ledger import Ledger, now
from afterword.memory.model import Memory

_SETTLED_AT_ONCE = 500
_RENEWED_AFTER = 7 * policy.DAY  # so that few session starts have anything to write


def note_needed(ledger: Ledger, ids: Sequence[str], session: str) -> None:
    """A prompt or a tool call called for these, whether or not the model had them already."""
    if ids:
        with contextlib.suppress(UnavailableError):
            ledger.store.add_needs(ids, session, now())


def settle(ledger: Ledger) -> None:
    """Move what `note_needed` has gathered into the memories. Raises at once if another writer is at work."""
    if not ledger.store.needs(1):
        return
    with ledger.store.writing(wait=False):
        needs = {need.id: need for need in ledger.store.needs(_SETTLED_AT_ONCE)}
        for memory in ledger.store.by_ids(list(needs)):
            count(ledger, memory, needs[memory.id].sessions, needs[memory.id].at)
        if needs:
            ledger.store.remove_needs(list(needs.values()))


def renew_rules(ledger: Ledger, shown: Sequence[Memory]) -> None:
    """No prompt ever calls for "keep replies short", so a rule is in use while it starts sessions."""
    rules = filter(policy.is_rule, shown)
    if aging := [rule for rule in rules if 0 < rule.expires_at < policy.expiry(rule, now() - _RENEWED_AFTER)]:
        with contextlib.suppress(UnavailableError), ledger.store.writing(wait=False):
            for rule in aging:
                count(ledger, rule, 0, now())


def count(ledger: Ledger, memory: Memory, sessions: int, at: int) -> None:
    ledger.store.count_use(memory.id, sessions, policy.expiry(memory, at))
