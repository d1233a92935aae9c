"""The standing context that a session or a subagent starts with."""

from collections import Counter
from collections.abc import Sequence

from afterword.memory import checks, policy, render
from afterword.memory.ledger import Ledger, now
from afterword.memory.model import Context, ContextRequest, Memory, Shown
from afterword.memory.store import Standing

_MOST_NOTES = 150  # more than the largest budget can show
_MOST_WAITING = 1_000
_PROFILE_FROM = 3
_RULES = policy.KIND_PRIORITY["preference"]  # from this priority up, a note is given in full
_FOOTER_TOKENS = 25
_INDEX_TOKENS = 200


def build(ledger: Ledger, request: ContextRequest) -> Context:
    context = (_for_subagent if request.agent else _for_session)(ledger, request)
    return context._replace(block="\n".join(render.start_lines(context, now())))


def _for_subagent(ledger: Ledger, request: ContextRequest) -> Context:
    standing = _standing(ledger, request, "project", "global")
    own = _standing(ledger, request, f"agent:{checks.name('agent', request.agent)}")
    shown, _ = _in_full(
        [memory for memory in standing.memories if memory.pinned] + own.memories, request.budget
    )
    total = standing.counts.get(policy.PINNED, 0) + sum(own.counts.values())
    return Context("", shown, left_out=total - len(shown))


def _for_session(ledger: Ledger, request: ContextRequest) -> Context:
    standing = _standing(ledger, request, "project", "global")
    shown, room = _in_full([m for m in standing.memories if policy.priority(m) >= _RULES], request.budget)
    profile = _profile(standing)
    if render.tokens(profile) > room - _FOOTER_TOKENS:
        profile = ""
    room -= render.tokens(profile) if profile else 0
    given, left_out = {note.id for note in shown}, sum(standing.counts.values()) - len(shown)
    topics = _topics([m for m in standing.memories if m.id not in given], left_out, min(room, _INDEX_TOKENS))
    view = ledger.view._replace(own_only=not policy.reviews(ledger.caller))
    waiting = ledger.store.count_waiting(view, "" if view.own_only else request.project, _MOST_WAITING)
    return Context("", shown, waiting, left_out, topics, profile)


def _standing(ledger: Ledger, request: ContextRequest, *scopes: str) -> Standing:
    native = checks.name("harness", request.native)
    return ledger.store.standing(ledger.spaces(request.project), scopes, native, _MOST_NOTES)


def _in_full(notes: Sequence[Memory], budget: int) -> tuple[tuple[Shown, ...], int]:
    """The whole entries that fit with room kept for the footer, and the tokens that they leave."""
    disputed = [note for note in notes if note.conflicts]
    if disputed:
        notes = render.newer_first(notes)
        disputed = render.newer_first(disputed)
    shown = []
    room = budget - _FOOTER_TOKENS
    for note in notes:
        if len(note.text) > room * render.BYTES_PER_TOKEN:
            continue
        result = render.recalled(note, disputed if note.conflicts else ())
        if (cost := render.tokens(render.entry(result, now()))) <= room:
            room -= cost
            shown.append(Shown(**result._asdict()))
    return tuple(shown), room + _FOOTER_TOKENS


def _profile(standing: Standing) -> str:
    notes, counts = standing
    if sum(bool(note.project) for note in notes) < _PROFILE_FROM:
        return ""
    kinds = {kind: counts[rank] for kind, rank in policy.KIND_PRIORITY.items() if rank in counts}
    subjects = Counter(subject for note in notes for subject in {*note.tags, note.topic} if subject)
    recurring = [subject for subject, count in subjects.most_common(5) if count > 1]
    return render.profile(kinds, counts.get(policy.PINNED, 0), recurring)


def _topics(notes: Sequence[Memory], left_out: int, budget: int) -> tuple[str, ...]:
    """As many different topics as the footer has room for."""
    topics: dict[str, str] = {}
    for note in notes:
        topic = note.topic or _guessed_topic(note.text)
        if topic and topic.casefold() not in topics:
            if render.tokens(render.footer(left_out, (*topics.values(), topic))) > budget:
                break
            topics[topic.casefold()] = topic
    return tuple(topics.values())


def _guessed_topic(text: str) -> str:
    from afterword.capture.candidate import topic_of

    return topic_of(text)
