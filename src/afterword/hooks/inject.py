"""Recall notes, put them before the model within the output limit, and track what it has been given."""

import os
import time

from afterword.base.lean import TYPE_CHECKING, Iterable, Sequence, digest
from afterword.hooks import instructions
from afterword.hooks.turn import Answer, Turn
from afterword.memory import checks, render
from afterword.memory.model import (
    MAX_NAME,
    MAX_QUERY,
    SHORT_ID,
    Recall,
    Recalled,
    RecallRequest,
    Saved,
    Shown,
)
from afterword.redaction.redact import safe, safe_ends
from afterword.text.clean import counted, keep_ends, one_line, printable, shorten
from afterword.text.fact_id import fact_id, fact_words
from afterword.workspace.fitter import Fitter
from afterword.workspace.git import branch_of

if TYPE_CHECKING:
    from afterword.workspace.handoff import Handoff

_LEAST_NOTE_WORDS = 3
_LEAST_SENTENCE_WORDS = 7  # a shorter one, such as "All tests pass", recurs without being a quotation
_NAMED_ON_RECEIPT = 3
_MOST_RELATED = 50
_LONGEST_VERSION = 32


def recall(
    turn: Turn, answer: Answer, prompt: str, dealt_with: list[str], beside: str
) -> tuple[Recall, list[str]]:
    """Fetch notes and excerpts for a prompt, except the ids it dealt with. `beside` shares the answer."""
    query, known = safe_ends(prompt, MAX_QUERY), (*turn.session.facts.shown, *dealt_with)
    request = RecallRequest(
        query,
        turn.here.project.key,
        turn.session.id,
        budget(turn, answer, beside),
        exclude=known,
        loaded=instructions.keys(turn),
        place=turn.session.facts.place,
        watched=turn.session.facts.watched,
        **fitter(turn).place,
    )
    found = turn.here.gateway.recall(request)
    answer.warnings = found.warnings
    if turn.settings.gateway_url:
        from afterword.workspace import trigger_table

        if turn.here.asks_team and not turn.is_probe:
            trigger_table.refresh(turn.here, turn.event.cwd, found.triggers_version)
        found = instructions.without(found, request.loaded)
        found = found._replace(results=_as_asked(found.results, request))
    return found, _excerpts(turn, query)


def keep_place(turn: Turn, place: str) -> None:
    """Note how far the session has heard of changes."""
    if len(place) <= MAX_NAME and place.isprintable():
        turn.session.set(place=place)


def note_recalled(turn: Turn, found: Recall) -> None:
    """Note what a prompt's recall leaves for later hooks. Most prompts change none of it."""
    related = tuple(filter(checks.is_id, found.related[:_MOST_RELATED]))
    search_id = _search_id(found) if found.results else turn.session.facts.search_id
    turn.session.set(related=related, search_id=search_id)
    keep_place(turn, found.place)


def hold(turn: Turn, answer: Answer, found: Recall) -> str:
    """Make the reason for holding a call and note its rules as given, with a line for the user."""
    lines, used = _noted_lines(turn, found, (), render.HELD)
    if not lines:
        return ""
    answer.messages.append(
        f"held a call once, to remind the agent of {counted(len(used), 'rule')} ({_names(used)}). "
        "See `afterword why`."
    )
    return render.hold(render.entries_in(lines), used, _search_id(found))


def give(turn: Turn, answer: Answer, found: Recall, excerpts: Sequence[str] = (), beside: str = "") -> str:
    """Make the block for the model and note it as given, with a receipt for the user."""
    lines, used = _noted_lines(turn, found, excerpts, beside)
    if not lines:
        return ""
    if turn.settings.receipts:
        answer.messages.append(_receipt(used, len(render.entries_in(lines)) - len(used)))
    return render.frame(lines, _search_id(found))


def _noted_lines(
    turn: Turn, found: Recall, excerpts: Sequence[str], beside: str
) -> tuple[list[str], list[Recalled]]:
    """Word what fits, and note it as given."""
    lines, used = fitter(turn).recalled(found.results, excerpts, beside)
    if used:
        note_given(turn, used)
    if excerpts:  # the index does not know whether their turns read outside text
        turn.session.set(has_read_outside=True)
    return lines, used


def _key(result: Recalled | Shown) -> str:
    return result.id or digest(result.summary)[:16]


def _as_asked(results: Sequence[Recalled], request: RecallRequest) -> tuple[Recalled, ...]:
    """Apply the budget, and drop what the model has. A gateway other than ours may do neither."""
    distinct = {_key(result): result for result in results if result.summary.strip()}
    fresh = (result for key, result in distinct.items() if key not in request.exclude)
    return tuple(result for result, _ in render.within_limits(fresh, request.budget, int(time.time())))


def _excerpts(turn: Turn, query: str) -> list[str]:
    if not os.path.isdir(turn.folders.sessions):
        return []
    from afterword.transcripts.recall import excerpts

    return excerpts(turn.settings, turn.here.project, query, turn.session.id, catches_up=not turn.is_probe)


def _receipt(used: list[Recalled], excerpts: int) -> str:
    parts = []
    if used:
        parts.append(f"{counted(len(used), 'memory', 'memories')} ({_names(used)})")
    if excerpts:
        parts.append(f"{counted(excerpts, 'excerpt')} from past sessions")
    return f"recalled {' and '.join(parts)}." + (" See `afterword why`." if used else "")


def _names(used: list[Recalled]) -> str:
    names = list(dict.fromkeys(for_message(_name(result), 40) for result in used))
    return "; ".join(names[:_NAMED_ON_RECEIPT]) + "; …" * (len(names) > _NAMED_ON_RECEIPT)


def _name(result: Recalled) -> str:
    """Name a note by its topic, unless an agent wrote it: then the topic is only our guess."""
    return (
        result.summary if not result.reviewed and result.kind != "episode" else result.topic or result.summary
    )


def invitation(turn: Turn) -> str:
    """Ask the agent for notes, unless this session is not to write any."""
    is_wanted = turn.invites_notes
    turn.session.set(invited=int(is_wanted))
    return render.INVITATION if is_wanted else ""


def for_message(text: str, length: int) -> str:
    """Make a gateway's text fit for a message to the user."""
    return shorten(one_line(safe(text)), length)


def short(id: str) -> str:
    return one_line(safe(id))[:SHORT_ID]


def _search_id(found: Recall) -> str:
    return (
        found.search_id if checks.is_id(found.search_id) and safe(found.search_id) == found.search_id else ""
    )


def budget(turn: Turn, answer: Answer, beside: str = "") -> int:
    """Count the tokens to ask for: the user's budget, as far as an answer can hold it `beside` that."""
    return Fitter.budget(turn.settings.token_budget - answer.tokens_spent, beside)


def fitter(turn: Turn) -> Fitter:
    root = turn.here.project.root
    folder = os.path.realpath(turn.event.cwd or os.curdir)[len(root) :].replace(os.sep, "/").strip("/")
    place = turn.imagined_place or (root, branch_of(root), folder)
    return Fitter(turn.settings, *place, turn.deadline, record=not turn.is_probe)


def note_given(turn: Turn, notes: Sequence[Recalled | Shown], texts: Sequence[str] = ()) -> None:
    """Remember not to send these notes again, and not to capture their texts, or these, when repeated."""
    ids, texts = [_key(note) for note in notes], texts or [one_line(note.summary) for note in notes]
    if turn.settings.is_beside:
        from afterword.gateway.combine import fact_key

        ids += map(fact_key, texts)
    echoes = [] if turn.is_probe else [echo for text in texts for echo in _echoes(text)]  # for Stop alone
    if turn.event.agent:  # what a subagent was given may come back in its report
        turn.session.add(echoes=echoes)
        turn.recipient.add(shown=ids)
    else:
        turn.session.add(echoes=echoes, shown=ids)
        watch(turn, notes)
    note_outside_text(turn, notes)


def watch(turn: Turn, notes: Iterable[Recalled | Shown | Saved]) -> None:
    """Have the session told when one of these notes changes."""
    turn.session.watch({note.id: note.version[:_LONGEST_VERSION] for note in notes if checks.is_id(note.id)})


def note_outside_text(turn: Turn, notes: "Iterable[Recalled | Shown | Handoff]") -> None:
    """Count an `external` note or handoff as outside text: the agent then no longer speaks for the user."""
    if any(note.external for note in notes):
        turn.session.set(has_read_outside=True)


def was_given(turn: Turn, text: str) -> bool:
    """Tell whether a memory with just this text was injected into this session."""
    return _whole(text) in turn.session.facts.echoes


def is_echo(turn: Turn, text: str) -> bool:
    """Tell whether the text quotes something that was injected into this session."""
    echoes = set(turn.session.facts.echoes)
    if not echoes:
        return False
    lengths: dict[str, set[int]] = {}
    for opening, _, rest in (echo.partition(":") for echo in echoes):
        if (length := rest.partition(":")[0]).isdecimal():
            lengths.setdefault(opening, set()).add(int(length))
    words = fact_words(printable(keep_ends(text, MAX_QUERY)))
    return any(
        _fingerprint(words[start : start + length]) in echoes
        for start in range(len(words))
        for length in lengths.get(_opening(words[start : start + 2]), ())
    )


def _whole(text: str) -> str:
    return fact_id(text)[:10]


def _echoes(text: str) -> list[str]:
    """Make the fingerprints by which a reply is known to repeat this text, or one of its sentences."""
    whole, sentences = fact_words(text), map(fact_words, text.split(". ") if ". " in text else ())
    quotable = [whole, *(words for words in sentences if len(words) >= _LEAST_SENTENCE_WORDS)]
    return [_whole(text), *map(_fingerprint, quotable if len(whole) >= _LEAST_NOTE_WORDS else ())]


def _fingerprint(words: Sequence[str]) -> str:
    """Hash the words. The first two parts say where in another text a match could start and end."""
    return f"{_opening(words)}:{len(words)}:{digest(*words)[:10]}"


def _opening(words: Sequence[str]) -> str:
    return digest(*words[:2])[:3]
