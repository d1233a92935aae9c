"""Index again the rows whose terms an earlier tokenizer made, newest first and a little at a time.

A migration only notes the highest row number in `reindexing`. Each batch commits with the number that it
reached, so work is never lost to a deadline, and until its turn a row is found by its old terms.
"""

import time

from afterword.errors import UnavailableError
from afterword.memory.model import AuditEntry
from afterword.memory.ranking import index_terms
from afterword.store.rows import READ_COLUMNS, to_memory
from afterword.store.sql import Posting, SqlStore, marks
from afterword.text.terms import RESPELT, has_other_script

# The most rows in one batch. Larger batches are quicker, but a hook must be able to stop soon.
_ROWS_SEEN, _ROWS_CHANGED, _ROWS_CHANGED_IN_A_HOOK = 2_000, 900, 100


def carry_on(store: SqlStore, seconds: float | None) -> None:
    """Work for about this long or, with None, to the end."""
    started = time.monotonic()
    while True:
        with store.writing(wait=seconds is None):
            is_done = _batch(store, _ROWS_CHANGED if seconds is None else _ROWS_CHANGED_IN_A_HOOK)
        if is_done or (seconds is not None and time.monotonic() - started > seconds):
            return


def _batch(store: SqlStore, most: int) -> bool:
    """True once nothing is left."""
    state = store.rows("SELECT highest, changed FROM reindexing")  # another process may have gone on
    if not state:
        return True
    highest, changed = state[0]
    seen = store.rows(
        "SELECT number, terms FROM memories WHERE number <= ? ORDER BY number DESC LIMIT ?",
        (highest, _ROWS_SEEN),
    )
    if not seen:
        store.rows("DELETE FROM reindexing")
        if changed:  # the entry also tells the vectors, whose stamps cover the terms, that they are behind
            store.add_audit(AuditEntry(int(time.time()), "", "reindex"))
        return True
    numbers = [number for number, terms in seen if _may_change(terms)][:most]
    reached = numbers[-1] if len(numbers) == most else seen[-1][0]
    changed += _renew(store, numbers) if numbers else 0
    store.rows("UPDATE reindexing SET highest = ?, changed = ?", (reached - 1, changed))
    return False


def _may_change(terms: str) -> bool:
    return not terms.isascii() and (has_other_script(terms) or any(chr(code) in terms for code in RESPELT))


def _renew(store: SqlStore, numbers: list[int]) -> int:
    before, after = [], []
    for row in store.rows(
        f"""SELECT {READ_COLUMNS}, number, space, terms FROM memories
            WHERE status = 'active' AND number IN ({marks(numbers)}) ORDER BY number""",
        numbers,
    ):
        old = Posting(row[-3], row[-2], row[-1].split())
        try:
            new = old._replace(terms=index_terms(to_memory(row)))
        except UnavailableError:  # a damaged row must not hold up the rest
            continue
        if new != old:
            before.append(old)
            after.append(new)
    store._index(before, -1)
    store.many(
        "UPDATE memories SET terms = ? WHERE number = ?", [(" ".join(p.terms), p.number) for p in after]
    )
    store._index(after, +1)
    return len(after)
