"""The standing context that a session or a subagent starts with."""

import posixpath
from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest

from afterword.memory import checks, policy, recall, render
from afterword.memory.ledger import Ledger, now
from afterword.memory.model import Context, ContextRequest, Elsewhere, Memory, Selection, Shown
from afterword.memory.similar import restates

_LEAST_ENTRY_TOKENS = 6
_MOST_NOTES = 400  # as many as the largest budget can show
_MOST_FETCHED = 2_000  # where most notes hold elsewhere, or are in instruction files
_MOST_WAITING = 1_000
_FOOTER_TOKENS = 25
_INDEX_TOKENS = 200
_PROFILE_SUBJECTS = 4
# The newest notes have had no time to be needed, and are about the work that is likely to go on.
_NEWEST = 8
_LATELY = 7 * policy.DAY
_LESSONS = 5


def build(ledger: Ledger, request: ContextRequest, *, is_preview: bool = False) -> Context:
    context = _for_subagent(ledger, request) if request.agent else _for_session(ledger, request, is_preview)
    lines = render.start_lines(context, now())
    if request.session and not is_preview:
        costs = {note.id: render.tokens(line) for note, line in zip(context.shown, lines, strict=False)}
        notes = {note.id: note for note in ledger.store.by_ids(list(costs))}
        recall.note_start(ledger, request, [(notes[id], costs[id]) for id in costs if id in notes])
    return context._replace(
        block="\n".join(lines),
        triggers_version=ledger.store.triggers_version(ledger.spaces(request.project).notes),
        elsewhere=_elsewhere(ledger, request),
    )


def _for_subagent(ledger: Ledger, request: ContextRequest) -> Context:
    standing, counts, _ = _standing(ledger, request, "project", "global")
    own, own_counts, _ = _standing(ledger, request, f"agent:{checks.name('agent', request.agent)}")
    pinned = [note for note in standing if note.pinned]
    bans = [note for note in standing if policy.priority(note) == policy.USERS_CONSTRAINTS]
    # In turns, so that neither kind crowds out the other.
    turns = zip_longest(_by_worth(bans, request.budget), own)
    notes = [*pinned, *(note for turn in turns for note in turn if note)]
    total = counts[policy.PINNED] + counts[policy.USERS_CONSTRAINTS] + own_counts.total()
    shown, left_out, _ = _choose(ledger, notes, total, request.budget)
    return Context("", shown, left_out=left_out)


def _for_session(ledger: Ledger, request: ContextRequest, is_preview: bool) -> Context:
    notes, counts, loaded = _standing(ledger, request, "project", "global")
    if _tokens(notes) > request.budget - render.FRAME_TOKENS or len(notes) < counts.total():
        notes = _by_worth(notes, request.budget)
    shown, left_out, room = _choose(ledger, notes, counts.total(), request.budget)
    given = {note.id for note in shown}
    if not is_preview:
        recall.renew_rules(ledger, loaded + [note for note in notes if note.id in given])
    view = ledger.view._replace(own_only=not policy.reviews(ledger.caller))
    waiting = ledger.store.count_waiting(view, "" if view.own_only else request.project, _MOST_WAITING, now())
    if not left_out:
        if not any(note.origin == "agent" for note in notes):
            shown += _fitting(ledger, _latest_lessons(ledger, request), room)[0]
        return Context("", shown, waiting)
    profile = render.profile(_recurring_subjects(notes))
    if render.tokens(profile) > room - _FOOTER_TOKENS:
        profile = ""
    rest = [note for note in notes if note.id not in given]
    topics = _topics(rest, left_out, min(room - render.tokens(profile), _INDEX_TOKENS))
    return Context("", shown, waiting, left_out, topics, profile)


def _latest_lessons(ledger: Ledger, request: ContextRequest) -> list[Memory]:
    """Fetch the newest stored lessons, unless there are so few that prompts find the right one anyway."""
    selection = Selection(request.project, ("active",), origin="lesson", limit=_LESSONS)
    page = ledger.store.page(ledger.view._replace(own_only=True), selection, now())
    return [
        lesson
        for lesson in (page.memories if page.cursor and request.project else ())
        if not (
            policy.standing(lesson).is_suspect or lesson.pinned or lesson.source.session == request.session
        )
        and lesson.created_at > now() - _LATELY
        and policy.may_hold(lesson, request.branch, request.folder)
        and not recall.loaded_among([lesson], request.loaded)
    ]


def _standing(
    ledger: Ledger, request: ContextRequest, *scopes: str
) -> tuple[list[Memory], Counter[int], list[Memory]]:
    """Fetch the first notes that may hold here, and count all by priority. Give the loaded ones apart."""
    most = min(_MOST_NOTES, request.budget // _LEAST_ENTRY_TOKENS)
    for limit in (most, _MOST_FETCHED):
        found, counts = ledger.store.opening(ledger.spaces(request.project).both, scopes, limit, now())
        holding = [note for note in found if policy.may_hold(note, request.branch, request.folder)]
        known = set(recall.loaded_among(holding, request.loaded))
        here = [note for note in holding if note.id not in known]
        if len(found) < limit or len(here) >= most // 2:
            break
    given = {note.id for note in here}
    absent = Counter(policy.priority(note) for note in found if note.id not in given)
    return here, Counter(counts) - absent, [note for note in holding if note.id in known]


def _elsewhere(ledger: Ledger, request: ContextRequest) -> tuple[Elsewhere, ...]:
    """List this machine's notes for other branches. Another machine's branches may be unknown here."""
    if not request.branch or request.agent:
        return ()
    return tuple(
        Elsewhere(note.id, note.branch)
        for note in ledger.store.limited(request.project, ledger.caller.name, _MOST_NOTES)
        if note.branch not in ("", request.branch) and note.source.host == request.host
    )


def _by_worth(notes: Sequence[Memory], budget: int) -> list[Memory]:
    """Put first what cannot arrive in another way: a note with triggers can wait for its call."""
    pinned = [note for note in notes if note.pinned]
    users = [note for note in notes if policy.is_users_rule(note) and not note.pinned]
    others = [note for note in notes if not (note.pinned or policy.is_users_rule(note))]
    if _tokens([*pinned, *users]) > budget - render.FRAME_TOKENS - _FOOTER_TOKENS - budget // 30:
        users = _rationed(users, budget - _tokens(pinned))
    return [*pinned, *users, *_rationed(others, budget - _tokens([*pinned, *users]))]


def _rationed(notes: Sequence[Memory], room: int) -> list[Memory]:
    """Order: the newest, in up to half of the room; rules that no call brings up; the rest, by need."""
    newest = sorted(notes, key=lambda note: (-note.created_at, note.needed))[:_NEWEST]
    while len(newest) > 1 and _tokens(newest) > room // 2:
        newest.pop()
    rules = [note for note in notes if policy.is_rule(note) and not policy.has_triggers(note)]
    rules.sort(key=lambda note: len(note.text))  # so that most of them fit
    rest = sorted(notes, key=_need, reverse=True)
    return list({note.id: note for note in (*newest, *rules, *rest)}.values())


def _need(note: Memory) -> tuple[int, int]:
    # A ban, or a rule about a command, costs a held call whenever it is needed and was not given.
    costs_a_round = note.kind == "constraint" or (policy.is_rule(note) and bool(note.commands))
    return policy.priority(note), (note.needed + 1) * (2 if costs_a_round else 1)


def _tokens(notes: Sequence[Memory]) -> int:
    return sum(map(render.least_tokens, notes))


def _choose(
    ledger: Ledger, notes: Sequence[Memory], total: int, budget: int
) -> tuple[tuple[Shown, ...], int, int]:
    """Choose the first entries that fit. Also give how many had no room, and the tokens left."""
    room = budget - render.FRAME_TOKENS
    if total == len(notes):
        shown, repeats, left = _fitting(ledger, notes, room)
        if len(shown) + repeats == total:
            return shown, 0, left
    kept_free = _FOOTER_TOKENS + room // 30  # for the last line, with a few topics
    shown, repeats, left = _fitting(ledger, notes, room - kept_free)
    return shown, total - len(shown) - repeats, left + kept_free


def _fitting(ledger: Ledger, notes: Sequence[Memory], room: int) -> tuple[tuple[Shown, ...], int, int]:
    """Give the entries that fit, how many notes only repeat one of them, and the tokens left."""
    disputed = render.newer_first([note for note in notes if note.conflicts])
    shown: list[Shown] = []
    kept: list[Memory] = []
    repeats = 0
    for note in render.newer_first(notes) if disputed else notes:
        if render.least_tokens(note) > room:
            continue
        if not (note.reviewed or note.conflicts) and any(_repeats(note, one) for one in kept):
            repeats += 1
            continue
        result = render.recalled(note, disputed if note.conflicts else (), ledger.caller.name)
        if (cost := render.tokens(render.entry(result, now(), lean=True))) <= room:
            room -= cost
            shown.append(Shown(**result._asdict()))
            kept.append(note)
    return tuple(shown), repeats, room


def _repeats(note: Memory, other: Memory) -> bool:
    return restates(note.statement, other.statement) and policy.covers(other, note)


def _recurring_subjects(notes: Sequence[Memory]) -> list[str]:
    """Find the tags, topics and folders that several notes share."""
    subjects = Counter(
        subject
        for note in notes
        for subject in dict.fromkeys(
            (*note.tags, note.topic, *(posixpath.dirname(path) for path, _ in note.files))
        )
        if subject and "*" not in subject  # a pattern names no folder
    )
    # Given a number, `most_common` would import `heapq`.
    return [subject for subject, count in subjects.most_common() if count > 1][:_PROFILE_SUBJECTS]


def _topics(notes: Sequence[Memory], left_out: int, budget: int) -> tuple[str, ...]:
    """List as many different topics as the footer has room for."""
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
