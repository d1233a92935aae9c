"""The standing context that a session or a subagent starts with."""

from collections import Counter
from collections.abc import Sequence

from afterword.memory import checks, policy, render
from afterword.memory.ledger import Ledger, now
from afterword.memory.model import Context, ContextRequest, Memory, Shown
from afterword.text.clean import counted

_MOST_NOTES = 150  # more than the largest budget can show
_MOST_WAITING = 1_000
_PROFILE_FROM = 3
_RULES = policy.KIND_PRIORITY["preference"]  # from this priority up, a note is given in full
_FOOTER_TOKENS = 25
_INDEX_TOKENS = 200
_HOW_TO_FETCH = "fetch with the memory_search tool, or `afterword search TOPIC`"


def build(ledger: Ledger, request: ContextRequest) -> Context:
    spaces, native = ledger.spaces(request.project), checks.name("harness", request.native)
    standing = ledger.store.standing(spaces, ("project", "global"), native, _MOST_NOTES)
    if request.agent:
        scope = f"agent:{checks.name('agent', request.agent)}"
        own = ledger.store.standing(spaces, (scope,), native, _MOST_NOTES)
        notes = [memory for memory in standing.memories if memory.pinned] + own.memories
        total = standing.counts.get(policy.PINNED, 0) + sum(own.counts.values())
        lines, shown = _in_full(notes, request.budget)
        return Context("\n".join(lines + _footer(total - len(shown), (), 0)), shown)

    rules = [memory for memory in standing.memories if policy.priority(memory) >= _RULES]
    lines, shown = _in_full(rules, request.budget)
    room = request.budget - sum(map(render.tokens, lines))
    profile = _profile(standing.memories, standing.counts)
    if profile and render.tokens(profile) <= room - _FOOTER_TOKENS:
        lines.append(profile)
        room -= render.tokens(profile)
    given = {note.id for note in shown}
    rest = [memory for memory in standing.memories if memory.id not in given]
    lines += _footer(sum(standing.counts.values()) - len(shown), rest, min(room, _INDEX_TOKENS))
    view = ledger.view._replace(own_only=not policy.reviews(ledger.caller))
    waiting = ledger.store.count_waiting(view, "" if view.own_only else request.project, _MOST_WAITING)
    return Context("\n".join(lines), shown, waiting)


def _in_full(notes: Sequence[Memory], budget: int) -> tuple[list[str], tuple[Shown, ...]]:
    """Whole entries while they fit, with room kept for the footer."""
    disputed = [note for note in notes if note.conflicts]
    if disputed:
        notes = render.newer_first(notes)
        disputed = render.newer_first(disputed)
    lines, shown = [], []
    room = budget - _FOOTER_TOKENS
    for note in notes:
        if len(note.text) > room * render.BYTES_PER_TOKEN:
            continue
        line = render.entry(render.recalled(note, disputed if note.conflicts else ()), now())
        if render.tokens(line) <= room:
            room -= render.tokens(line)
            lines.append(line)
            shown.append(Shown(note.id, note.files))
    return lines, tuple(shown)


def _profile(notes: Sequence[Memory], counts: dict[int, int]) -> str:
    if sum(bool(note.project) for note in notes) < _PROFILE_FROM:
        return ""
    kinds = [counted(counts[rank], kind) for kind, rank in policy.KIND_PRIORITY.items() if rank in counts]
    if policy.PINNED in counts:
        kinds.insert(0, f"{counts[policy.PINNED]:,} pinned")
    subjects = Counter(subject for note in notes for subject in {*note.tags, note.topic} if subject)
    recurring = [subject for subject, count in subjects.most_common(5) if count > 1]
    about = f"; most often about {', '.join(recurring)}" if recurring else ""
    return f"Project profile: {counted(sum(counts.values()), 'note')} ({', '.join(kinds)}){about}."


def _footer(left_out: int, notes: Sequence[Memory], budget: int) -> list[str]:
    """How many notes were not given, how to fetch them, and their topics while room lasts."""
    if not left_out:
        return []
    opening = f"{counted(left_out, 'note')} left out; {_HOW_TO_FETCH}."
    topics: dict[str, str] = {}
    for note in notes:
        topic = note.topic or _guessed_topic(note.text)
        if topic and topic.casefold() not in topics:
            if render.tokens(f"{opening} Topics: {'; '.join((*topics.values(), topic))}") > budget:
                break
            topics[topic.casefold()] = topic
    return [f"{opening} Topics: {'; '.join(topics.values())}" if topics else opening]


def _guessed_topic(text: str) -> str:
    from afterword.capture.candidate import topic_of

    return topic_of(text)
