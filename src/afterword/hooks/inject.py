"""Recall notes, put them before the model within the output limit, and track what it has been given."""

import os
import time

from afterword.base.files import read_text
from afterword.base.lean import Any, Iterable, Sequence, digest, suppress
from afterword.hooks import wire
from afterword.hooks.turn import Answer, Turn
from afterword.memory import checks, render
from afterword.memory.model import (
    MAX_NAME,
    MAX_QUERY,
    SHORT_ID,
    Citation,
    Recall,
    Recalled,
    RecallRequest,
    Shown,
)
from afterword.memory.render import BYTES_PER_TOKEN, BranchLabel, FileState
from afterword.redaction.redact import safe, safe_ends
from afterword.text.clean import counted, keep_ends, one_line, printable, shorten
from afterword.text.fact_id import fact_id, fact_words
from afterword.workspace.git import branch_of

_ENVELOPE = 550  # the frame, a reminder, and the JSON around them
LAST_LINE = 100  # bytes, to say how much was left out
#: How many bytes of lines one answer may hold.
ROOM = wire.MAX_OUTPUT - _ENVELOPE - wire.MAX_MESSAGE - LAST_LINE
_LABEL_ROOM = 400  # for the labels about files and branches, which the gateway could not count
_NATIVE_LINES, _NATIVE_CHARACTERS = 200, 25_000  # what Claude Code loads of its index
_LEAST_NOTE_WORDS = 3
_LEAST_SENTENCE_WORDS = 7  # a shorter one, such as "All tests pass", recurs without being a quotation
_NAMED_ON_RECEIPT = 3
_MOST_RELATED = 50


def recall(turn: Turn, answer: Answer, prompt: str, dealt_with: list[str], beside: str) -> str:
    """Recall for a prompt, except the ids that it saved or asked to forget. `beside` shares the answer."""
    query, known = safe_ends(prompt, MAX_QUERY), (*turn.session.facts.shown, *dealt_with)
    request = RecallRequest(
        query,
        turn.here.project.key,
        turn.session.id,
        budget(turn, answer, beside),
        exclude=known,
        native=turn.native,
        **branch_and_folder(turn),
    )
    found = turn.here.gateway.recall(request)
    if turn.settings.gateway_url:
        from afterword.workspace import trigger_table

        if not turn.is_probe:
            trigger_table.refresh(turn.here, turn.event.cwd, found.triggers_version)
        found = found._replace(results=_as_asked(found.results, request))
    related = tuple(filter(checks.is_id, found.related[:_MOST_RELATED]))
    turn.session.set(related=related, search_id=_search_id(found))
    return give(turn, answer, found, _excerpts(turn, query), beside)


def give(turn: Turn, answer: Answer, found: Recall, excerpts: Sequence[str] = (), beside: str = "") -> str:
    """Make the block for the model and note it as given, with a receipt for the user."""
    now, known = int(time.time()), natively_loaded(turn, [result.summary for result in found.results])
    results = [result for result in found.results if result.summary not in known]
    state_of, label_of = file_state(turn), branch_label(turn, results)
    lines = [render.entry(result, now, state_of(result.files), label_of(result)) for result in results]
    lines += [f"- {excerpt}" for excerpt in excerpts]
    places = fitting(lines, min(room_for_text(turn), ROOM - wire.size(beside)))
    if not places:
        return ""
    used = [results[place] for place in places if place < len(results)]
    note_given(turn, map(_key, used), (one_line(result.summary) for result in used))
    if turn.settings.receipts:
        answer.messages.append(_receipt(used, len(places) - len(used)))
    return render.frame((lines[place] for place in places), _search_id(found))


def _key(result: Recalled) -> str:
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

    return excerpts(turn.settings, turn.here.project, query, turn.session.id)


def _receipt(used: list[Recalled], excerpts: int) -> str:
    parts = []
    if used:
        names = dict.fromkeys(shown(_name(result), 40) for result in used)
        listed = "; ".join(list(names)[:_NAMED_ON_RECEIPT]) + (
            "; …" if len(names) > _NAMED_ON_RECEIPT else ""
        )
        parts.append(f"{counted(len(used), 'memory', 'memories')} ({listed})")
    if excerpts:
        parts.append(f"{counted(excerpts, 'excerpt')} from past sessions")
    return f"recalled {' and '.join(parts)}." + (" See `afterword why`." if used else "")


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


def shown(text: str, length: int) -> str:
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
    return min(
        turn.settings.token_budget - answer.tokens_spent, (ROOM - wire.size(beside)) // BYTES_PER_TOKEN
    )


def room_for_text(turn: Turn) -> int:
    """Count the bytes for lines that no gateway of ours has counted."""
    return min(turn.settings.token_budget * BYTES_PER_TOKEN + _LABEL_ROOM, ROOM)


def file_state(turn: Turn) -> FileState:
    def state_of(files: Sequence[Citation]) -> str:
        if not files:
            return ""
        from afterword.workspace.citations import check

        return check(files, turn.here.project.root)

    return state_of


def branch_and_folder(turn: Turn) -> dict[str, Any]:
    """Give the `branch` and `folder` of a request, cleaned as a stored limit is."""
    root = turn.here.project.root
    folder = os.path.realpath(turn.event.cwd or os.curdir)[len(root) :].replace(os.sep, "/").strip("/")
    names = {"branch": branch_of(root), "folder": folder}
    return {field: name and one_line(safe(name))[:MAX_NAME] for field, name in names.items()}


def branch_label(turn: Turn, results: Sequence[Recalled | Shown]) -> BranchLabel:
    """Make the labeller, which reads git's files only if a result was captured on another branch."""
    captured_on = {result.from_branch for result in results} - {""}
    if not captured_on or captured_on == {branch_of(turn.here.project.root)}:
        return lambda _: ""
    from afterword.workspace.branches import Branches

    return Branches(turn.here.project.root, turn.folders.state, turn.deadline).label


def natively_loaded(turn: Turn, texts: Sequence[str]) -> set[str]:
    """Pick the texts that the model has as a whole line of its client's own memory."""
    if not (texts and turn.native) or not os.path.isfile(
        path := turn.client.native_index(turn.here.project.main_root)
    ):
        return set()
    with suppress(OSError):
        lines = read_text(path, _NATIVE_CHARACTERS).splitlines()[:_NATIVE_LINES]
        # A line is a fact, or a link and then the fact, as `export --to claude` writes it.
        parts = (part for line in lines for part in (line, line.partition(".md)")[2]))
        facts = {tuple(fact_words(part.lstrip(" -*—–:"))) for part in parts}
        return {text for text in texts if tuple(fact_words(text)) in facts}
    return set()


def fitting(lines: Sequence[str], room: int) -> list[int]:
    """List the places of the whole lines that fit."""
    places = []
    for place, line in enumerate(lines):
        if (size := wire.size(line)) <= room:
            room -= size
            places.append(place)
    return places


def note_given(turn: Turn, ids: Iterable[str], texts: Iterable[str]) -> None:
    """Remember not to send these memories again, and not to capture these texts when they are repeated."""
    echoes = [echo for text in texts for echo in (_whole(text), *map(_fingerprint, _quotable(text)))]
    if turn.event.agent:
        turn.session.add(echoes=echoes)
        turn.recipient.add(shown=ids)
    else:
        turn.session.add(echoes=echoes, shown=ids)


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


def _quotable(text: str) -> list[list[str]]:
    whole, sentences = fact_words(text), map(fact_words, text.split(". "))
    parts = [words for words in sentences if len(words) >= _LEAST_SENTENCE_WORDS]
    return [whole, *parts] if len(whole) >= _LEAST_NOTE_WORDS else []


def _fingerprint(words: Sequence[str]) -> str:
    """Hash the words. The first two parts say where in another text a match could start and end."""
    return f"{_opening(words)}:{len(words)}:{digest(*words)[:10]}"


def _opening(words: Sequence[str]) -> str:
    return digest(*words[:2])[:3]
