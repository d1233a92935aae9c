"""Choose what to inject for a prompt, and keep a receipt that explains the choice."""

import contextlib
import json
from collections.abc import Callable, Sequence

from afterword.base.digest import digest
from afterword.errors import UnavailableError
from afterword.memory import render
from afterword.memory.ledger import Ledger, new_id, now, space_of
from afterword.memory.model import MAX_QUERY, Memory, Recall, RecallRequest, Receipt, Use
from afterword.memory.search.retrieval import CANDIDATES, Match, find
from afterword.memory.store import StoredReceipt
from afterword.text.clean import keep_ends, printable
from afterword.text.terms import terms

RECEIPTS_KEPT = 200
_PUNCTUATION = ".,;:!?\"'`*()[]"


def matches(
    ledger: Ledger,
    project: str,
    query: str,
    *,
    most: int = CANDIDATES,
    wanted: Callable[[Memory], bool] = lambda _: True,
) -> list[Match]:
    """A query is neither stored nor sent on, so it needs no redaction here."""
    query = printable(keep_ends(query, MAX_QUERY))
    return find(ledger.store, ledger.spaces(project), query, meaning=ledger.meaning, most=most, wanted=wanted)


def recall(ledger: Ledger, request: RecallRequest) -> Recall:
    ranked = matches(
        ledger, request.project, request.query, wanted=lambda memory: _may_be_recalled(memory, request)
    )
    relevant = {match.memory.id: match for match in ranked if match.relevant}
    found = [match.memory for match in relevant.values()]
    found = render.newer_first(found + _rivals(ledger, request, found))
    known = set(request.exclude)
    results = [render.recalled(memory, found) for memory in found if memory.id not in known]
    kept = render.within_limits(results, request.budget, now())
    search_id = new_id()
    if kept:
        memories = {memory.id: memory for memory in found}
        matched = {id: match.terms for id, match in relevant.items()}
        uses = [_use(memories[result.id], matched.get(result.id, ()), tokens) for result, tokens in kept]
        with contextlib.suppress(UnavailableError):
            receipt = StoredReceipt(search_id, now(), request.project, json.dumps(uses))
            ledger.store.add_receipt(ledger.caller.name, receipt, RECEIPTS_KEPT)
    return Recall(search_id, tuple(result for result, _ in kept))


def receipts(ledger: Ledger, project: str, limit: int) -> list[Receipt]:
    found = []
    for stored in ledger.store.receipts(ledger.caller.name, ledger.granted(project), limit):
        rows = json.loads(stored.uses)
        memories = {memory.id: memory for memory in ledger.visible([row[0] for row in rows])}
        uses = tuple(
            Use(memories[id], _matched_words(memories[id], version, places), tokens)
            for id, version, places, tokens in rows
            if id in memories
        )
        if uses:
            found.append(Receipt(stored.search_id, stored.at, stored.project, uses))
    return found


def _may_be_recalled(memory: Memory, request: RecallRequest) -> bool:
    if memory.scope.startswith("agent:") and memory.scope != f"agent:{request.agent}":
        return False
    is_own_episode = (
        memory.kind == "episode" and bool(request.session) and memory.source.session == request.session
    )
    return not is_own_episode and not 0 < memory.expires_at <= now()


def _rivals(ledger: Ledger, request: RecallRequest, found: Sequence[Memory]) -> list[Memory]:
    """What contradicts the memories found: one side alone would mislead."""
    wanted = {id for memory in found for id in memory.conflicts} - {memory.id for memory in found}
    spaces = ledger.spaces(request.project)
    return [
        memory
        for memory in ledger.store.by_ids(sorted(wanted))
        if memory.status == "active" and space_of(memory) in spaces and _may_be_recalled(memory, request)
    ]


def _use(memory: Memory, matched: Sequence[str], tokens: int) -> tuple[str, str, list[int], int]:
    """A receipt holds the places of the matched words, not the words, so purging the memory erases them."""
    words, wanted = _words_of(memory), set(matched)
    places = [place for place, word in enumerate(words) if wanted.intersection(terms(word))]
    return memory.id, digest(*words)[:8], places, tokens


def _matched_words(memory: Memory, version: str, places: Sequence[int]) -> tuple[str, ...]:
    words = _words_of(memory)
    if not digest(*words).startswith(version):  # edited since
        return ()
    return tuple({words[place].casefold(): words[place] for place in places}.values())


def _words_of(memory: Memory) -> list[str]:
    indexed = " ".join((memory.text, memory.topic, *memory.tags, *memory.cues))
    return [word.strip(_PUNCTUATION) for word in indexed.split()]
