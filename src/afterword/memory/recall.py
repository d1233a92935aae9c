"""Choose what to inject for a prompt or a tool call, keep a receipt, and count what was needed."""

from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import islice

from afterword.base import lean
from afterword.base.lean import digest, suppress
from afterword.errors import UnavailableError
from afterword.memory import checks, policy, render
from afterword.memory.ledger import Ledger, by_lock, new_id, now, space_of
from afterword.memory.model import (
    MAX_QUERY,
    MAX_TEXT,
    ME,
    Context,
    ContextRequest,
    Gone,
    Memory,
    News,
    Preview,
    Recall,
    Recalled,
    RecallRequest,
    Receipt,
    Selection,
    TriggeredRequest,
    Use,
)
from afterword.memory.ranking import CANDIDATES, Match, find, indexed_text
from afterword.memory.store import StoredReceipt
from afterword.text.clean import keep_ends, printable
from afterword.text.terms import terms

_Request = RecallRequest | TriggeredRequest

RECEIPTS_KEPT = 200
_START = "start-"  # begins the id of a receipt for what opened a session
_HELD = "held-"  # and of one for a held call
_RELATED = 15
_NEAREST = 5
_PUNCTUATION = ".,;:!?\"'`*()[]"

_SETTLED_AT_ONCE = 500
_RENEWED_AFTER = 7 * policy.DAY  # so that few session starts have anything to write


def matches(
    ledger: Ledger,
    project: str,
    query: str,
    *,
    most: int = CANDIDATES,
    wanted: Callable[[Memory], bool] = lambda _: True,
) -> list[Match]:
    """Rank the project's memories. The query is neither stored nor sent on, so it needs no redaction."""
    query = printable(keep_ends(query, MAX_QUERY))
    return find(ledger.store, ledger.spaces(project), query, meaning=ledger.meaning, most=most, wanted=wanted)


def as_written(ledger: Ledger, project: str, query: str, limit: int) -> list[Memory]:
    """Find the newest memories that hold a query of which nothing is indexed, such as "how to" or "*"."""
    wanted, spaces = query.strip().casefold(), ledger.spaces(project).both
    if not 0 < len(wanted) <= MAX_TEXT or terms(query):
        return []
    pages = ledger.pages(Selection(project, ("active",), words=(query.strip(),)), ledger.view)
    active = (one for page in pages for one in page if space_of(one) in spaces and one.scope != ME)
    return list(islice((one for one in active if wanted in f"{one.text}\n{one.topic}".casefold()), limit))


def recall(ledger: Ledger, request: RecallRequest) -> Recall:
    place, news = request.place, None
    if place != ledger.store.place():
        place = next_place(ledger, request.project, place)
        news = _news(ledger, request) if request.place or request.watched else None
    ranked, found = _ranked(ledger, request)
    # Only a gateway's hook needs the version. Beside the store, a hook sees that the file has changed.
    notes = ledger.spaces(request.project).notes
    version = "" if ledger.is_embedded else ledger.store.triggers_version(notes)
    near = [match.memory.id for match in ranked if not match.relevant and policy.has_triggers(match.memory)]
    return _given(ledger, request, found)._replace(
        triggers_version=version, related=tuple(near[:_RELATED]), place=place, news=news
    )


def next_place(ledger: Ledger, project: str, place: str = "") -> str:
    """Give a session its place. Ask before reading notes, so that a change made meanwhile is news later.

    On a team's gateway it moves only with what the caller recalls, or it would betray others' private work.
    """
    latest = ledger.store.place()
    if ledger.is_embedded:
        return latest
    is_ours = place.isdecimal() and len(place) <= len(latest) and int(place) <= int(latest)
    return ledger.store.place_in(project, ledger.spaces(project).both, int(place) if is_ours else 0)


def _news(ledger: Ledger, request: RecallRequest) -> News | None:
    from afterword.memory import news

    def is_wanted(memory: Memory) -> bool:
        return _may_be_recalled(memory, request, request.folder) and not loaded_among(
            [memory], request.loaded
        )

    found = news.since(ledger, request, is_wanted)
    # A note that was reworded to what a loaded file says need only be withdrawn.
    if known := loaded_among(ledger.store.by_ids([note.id for note in found.changed]), request.loaded):
        changed = tuple(note for note in found.changed if note.id not in known)
        found = found._replace(changed=changed, gone=(*found.gone, *map(Gone, known)))
    return found if any(found) else None


def loaded_among(memories: Collection[Memory], loaded: str) -> tuple[str, ...]:
    """Give the ids of those that the model has from its client's instruction files."""
    if not (loaded and memories):
        return ()
    from afterword.text.rule_file import holds

    keys = set(loaded.split())
    return tuple(
        memory.id
        for memory in memories
        if any(
            holds(keys, text, [path for path, _ in memory.files], is_imported=bool(memory.source.file))
            for text in {memory.statement, render.spelled_out(memory).text}
        )
    )


def preview(ledger: Ledger, start: Context, request: RecallRequest) -> Preview:
    """Tell what `recall` would give after that start, and what came nearest to that."""
    ranked, found = _ranked(ledger, request)
    kept, known = _fitting(ledger, request, found)
    given = {memory: tokens for memory, _, tokens in kept}
    given |= {memory: 0 for memory in found if memory.id in (*request.exclude, *known)}
    near = [match for match in ranked if match.memory not in given][:_NEAREST]

    def use(memory: Memory, places: Sequence[int], tokens: int = 0) -> Use:
        return Use(ledger.disclosed([memory])[0], _words_at(memory, places), tokens)

    return Preview(
        start,
        tuple(use(memory, found.get(memory, ()), tokens) for memory, tokens in given.items()),
        tuple(use(match.memory, _places_of(match.terms, match.memory)) for match in near),
        tuple(result for _, result, _ in kept),
    )


def _ranked(ledger: Ledger, request: RecallRequest) -> tuple[list[Match], dict[Memory, list[int]]]:
    """Find all matches, and the relevant ones with the places of their matched words."""
    ranked = matches(
        ledger,
        request.project,
        request.query,
        wanted=lambda memory: _may_be_recalled(memory, request, request.folder),
    )
    relevant = sorted((match for match in ranked if match.relevant), key=lambda m: m.memory.kind == "episode")
    return ranked, {match.memory: _places_of(match.terms, match.memory) for match in relevant}


def recall_triggered(ledger: Ledger, request: TriggeredRequest) -> Recall:
    at_hand = {
        memory.id: memory
        for memory in _active(ledger, request, [fired.id for fired in request.fired])
        if not request.holds or policy.standing(memory).holds_calls
    }
    found: dict[Memory, list[int]] = {}
    for id, field, place in request.fired:
        memory = at_hand.get(id)
        # A call that touches a file in another package is at work there.
        if memory and (field == "files" or policy.may_hold(memory, request.branch, request.folder)):
            shown_as = _triggers_of(memory).get((field, place))
            found.setdefault(memory, [_words_of(memory).index(shown_as)] if shown_as else [])
    if not request.fired:  # a hook asks whether its table is current
        return Recall("", (), ledger.store.triggers_version(ledger.spaces(request.project).notes))
    return _given(ledger, request, found, held=request.holds)


def _given(
    ledger: Ledger, request: _Request, found: Mapping[Memory, list[int]], *, held: bool = False
) -> Recall:
    """Give what the model lacks and what fits, and keep a receipt. `found` has places in `_words_of`."""
    session = checks.name("session", request.session, is_ours=ledger.is_embedded)
    if request.budget:  # without one, a hook only asks which notes are `known`
        note_needed(ledger, [memory.id for memory in found], session)
    kept, known = _fitting(ledger, request, found)
    search_id = _HELD + new_id() if held else new_id()
    _keep_receipt(ledger, search_id, request, [(m, found.get(m, []), tokens) for m, _, tokens in kept])
    return Recall(search_id, tuple(result for _, result, _ in kept), known=known)


def note_start(ledger: Ledger, request: ContextRequest, given: Sequence[tuple[Memory, int]]) -> None:
    """Keep a receipt for the notes that opened a session, each with its tokens."""
    _keep_receipt(ledger, _START + new_id(), request, [(memory, [], tokens) for memory, tokens in given])


def _keep_receipt(
    ledger: Ledger,
    id: str,
    request: _Request | ContextRequest,
    given: Sequence[tuple[Memory, list[int], int]],
) -> None:
    # A receipt holds the places of the matched words, not the words, so purging the memory erases them.
    if uses := [(memory.id, _version(memory), places, tokens) for memory, places, tokens in given]:
        with suppress(UnavailableError):
            session = checks.name("session", request.session, is_ours=ledger.is_embedded)
            receipt = StoredReceipt(f"{id} {session}", now(), request.project, lean.dump_json(uses))
            ledger.store.add_receipt(ledger.caller.name, receipt, RECEIPTS_KEPT)


def _fitting(
    ledger: Ledger, request: _Request, found: Collection[Memory]
) -> tuple[list[tuple[Memory, Recalled, int]], tuple[str, ...]]:
    """Choose the memories that fit the budget, each with its entry and tokens. Also give the loaded ids."""
    # One side of a conflict alone would mislead.
    rivals = {id for memory in found for id in memory.conflicts} - {memory.id for memory in found}
    brought_in = [
        one for one in _active(ledger, request, sorted(rivals)) if not policy.standing(one).is_suspect
    ]
    ordered = render.newer_first([*found, *brought_in])
    known = loaded_among(ordered, request.loaded)
    fresh = {one.id: one for one in ordered if one.id not in request.exclude and one.id not in known}
    results = [render.recalled(memory, ordered, ledger.caller.name) for memory in fresh.values()]
    fitting = render.within_limits(results, request.budget, now())
    return [(fresh[result.id], result, tokens) for result, tokens in fitting], known


def receipts(ledger: Ledger, project: str, limit: int, starts: bool) -> list[Receipt]:
    found = []
    kept = ledger.store.receipts(ledger.caller.name, ledger.granted(project), RECEIPTS_KEPT)
    for stored in [one for one in kept if starts or not one.search_id.startswith(_START)][:limit]:
        rows = lean.load_json(stored.uses)
        memories = {memory.id: memory for memory in ledger.visible([row[0] for row in rows])}
        uses = tuple(
            Use(memories[id], _words_at(memories[id], places), tokens)
            if _version(memories[id]) == version
            else Use(memories[id], (), tokens, edited=True)
            for id, version, places, tokens in rows
            if id in memories
        )
        if uses:
            id, _, session = stored.search_id.partition(" ")
            at_start, held = id.startswith(_START), id.startswith(_HELD)
            found.append(Receipt(id, stored.at, stored.project, uses, at_start, held, session))
    return found


def _may_be_recalled(memory: Memory, request: _Request, folder: str = "") -> bool:
    if not policy.may_reach(memory, "hook") or not policy.may_hold(memory, request.branch, folder):
        return False
    if memory.scope.startswith("agent:") and memory.scope != f"agent:{request.agent}":
        return False
    is_own_episode = (
        memory.kind == "episode" and bool(request.session) and memory.source.session == request.session
    )
    return not is_own_episode and not 0 < memory.expires_at <= now()


def _active(ledger: Ledger, request: _Request, ids: Sequence[str]) -> list[Memory]:
    """Fetch those of these memories that the request may be given."""
    spaces = ledger.spaces(request.project).both
    return [
        memory
        for memory in ledger.store.by_ids(ids)
        if memory.status == "active" and space_of(memory) in spaces and _may_be_recalled(memory, request)
    ]


def _places_of(matched: Sequence[str], memory: Memory) -> list[int]:
    words = _words_of(memory)[: len(indexed_text(memory).split())]
    return [place for place, word in enumerate(words) if not set(matched).isdisjoint(terms(word))]


def _words_at(memory: Memory, places: Sequence[int]) -> tuple[str, ...]:
    words = _words_of(memory)
    return tuple({words[place].casefold(): words[place] for place in places}.values())


def _version(memory: Memory) -> str:
    return digest(*_words_of(memory))[:8]


def _words_of(memory: Memory) -> list[str]:
    """List all that a receipt can point to: each indexed word, then each trigger."""
    return [
        *(word.strip(_PUNCTUATION) for word in indexed_text(memory).split()),
        *_triggers_of(memory).values(),
    ]


def _triggers_of(memory: Memory) -> dict[tuple[str, int], str]:
    fields = {
        "files": [file.path for file in memory.files],
        "commands": memory.commands,
        "errors": memory.errors,
    }
    return {
        (field, place): f"{field.removesuffix('s')} `{trigger}`"
        for field, triggers in fields.items()
        for place, trigger in enumerate(triggers)
    }


def note_needed(ledger: Ledger, ids: Sequence[str], session: str) -> None:
    """Count that these were called for, whether or not the model had them already.

    How often a memory is needed orders the start block, and puts off its expiry.
    """
    if ids:
        with suppress(UnavailableError):
            ledger.store.add_needs(ids, session, now())


def with_latest_needs(ledger: Ledger, memories: Sequence[Memory]) -> tuple[Memory, ...]:
    """Add the needs that are not settled yet, or a note that the running session uses would seem idle."""
    lately: dict[str, int] = {}
    with suppress(UnavailableError):
        lately = {need.id: need.sessions for need in ledger.store.needs(_SETTLED_AT_ONCE)}
    return tuple(m._replace(needed=m.needed + lately[m.id]) if m.id in lately else m for m in memories)


def settle_needs(ledger: Ledger) -> None:
    """Move what `note_needed` has gathered into the memories, except where another writer is at work."""
    needs = ledger.store.needs(_SETTLED_AT_ONCE)
    memories = ledger.store.by_ids([need.id for need in needs])
    if purged := {need.id for need in needs} - {memory.id for memory in memories}:
        ledger.store.remove_needs([need for need in needs if need.id in purged])
    for place, ids in by_lock(memories).items():
        with suppress(UnavailableError), ledger.store.writing(place, wait=False):
            settle_needs_of(ledger, ids)


def settle_needs_of(ledger: Ledger, ids: Sequence[str]) -> None:
    needs = {need.id: need for need in ledger.store.needs(len(ids), ids)}
    for memory in ledger.store.by_ids(list(needs)):
        count_use(ledger, memory, needs[memory.id].sessions, needs[memory.id].at)
    if needs:
        ledger.store.remove_needs(list(needs.values()))


def renew_rules(ledger: Ledger, shown: Sequence[Memory]) -> None:
    """Put off the expiry of rules that start sessions: no prompt ever calls for "keep replies short"."""
    rules = filter(policy.is_rule, shown)
    if aging := [rule for rule in rules if 0 < rule.expires_at < policy.expiry(rule, now() - _RENEWED_AFTER)]:
        with suppress(UnavailableError), ledger.store.writing(*by_lock(aging), wait=False):
            for rule in aging:
                count_use(ledger, rule, 0, now())


def count_use(ledger: Ledger, memory: Memory, sessions: int, at: int) -> None:
    ledger.store.count_use(memory.id, sessions, policy.expiry(memory, at))
