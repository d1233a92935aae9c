"""Put lines before the model, within the output limit, and keep track of what it has been given."""

import contextlib
import os
from collections.abc import Iterable, Sequence

from afterword.base.lean import Any, digest
from afterword.hooks import wire
from afterword.hooks.run import Run
from afterword.memory.model import MAX_NAME, MAX_QUERY, Citation, Recalled, Shown
from afterword.memory.render import BYTES_PER_TOKEN, BranchLabel, FileState
from afterword.redaction.redact import safe
from afterword.text.clean import keep_ends, one_line, printable
from afterword.text.fact_id import fact_id, fact_words
from afterword.workspace.project import branch_of
from afterword.workspace.session import Session

_ENVELOPE = 550  # the frame, a reminder, and the JSON around them
LAST_LINE = 100  # bytes, to say how much was left out
#: How many bytes of lines one answer may hold.
ROOM = wire.MAX_OUTPUT - _ENVELOPE - wire.MAX_MESSAGE - LAST_LINE
_LABEL_ROOM = 400  # for the labels about files and branches, which the gateway could not count
_NATIVE_LINES, _NATIVE_CHARACTERS = 200, 25_000  # what Claude Code loads of its index
_LEAST_NOTE_WORDS = 3
_LEAST_SENTENCE_WORDS = 7  # a shorter one, such as "All tests pass", recurs without being a quotation


def budget(run: Run, beside: str = "") -> int:
    """The tokens to ask a gateway for: the user's budget, as far as an answer can hold it `beside` that."""
    return min(run.settings.token_budget - run.tokens_spent, (ROOM - wire.size(beside)) // BYTES_PER_TOKEN)


def room_for_text(run: Run) -> int:
    """The bytes for lines that no gateway of ours has counted."""
    return min(run.settings.token_budget * BYTES_PER_TOKEN + _LABEL_ROOM, ROOM)


def file_state(run: Run) -> FileState:
    def state_of(files: Sequence[Citation]) -> str:
        if not files:
            return ""
        from afterword.workspace.citations import check

        return check(files, run.here.project.root)

    return state_of


def whereabouts(run: Run) -> dict[str, Any]:
    """The `branch` and `folder` of a request, cleaned as a stored limit is."""
    root = run.here.project.root
    folder = os.path.realpath(run.event.cwd or os.curdir)[len(root) :].replace(os.sep, "/").strip("/")
    names = {"branch": branch_of(root), "folder": folder}
    return {field: name and one_line(safe(name))[:MAX_NAME] for field, name in names.items()}


def branch_label(run: Run, results: Sequence[Recalled | Shown]) -> BranchLabel:
    """Git's files are read only if one of the results was captured on another branch."""
    captured_on = {result.from_branch for result in results} - {""}
    if not captured_on or captured_on == {branch_of(run.here.project.root)}:
        return lambda _: ""
    from afterword.workspace.branches import Branches

    return Branches(run.here.project.root, run.folders.state, run.deadline).label


def natively_loaded(run: Run, texts: Sequence[str]) -> set[str]:
    """Those of the texts that the model has as a whole line of its client's own memory."""
    if not (texts and run.native) or not os.path.isfile(
        path := run.harness.native_index(run.here.project.main_root)
    ):
        return set()
    with contextlib.suppress(OSError), open(path, encoding="utf-8-sig", errors="replace") as file:
        lines = file.read(_NATIVE_CHARACTERS).splitlines()[:_NATIVE_LINES]
        # A line is a fact, or a link and then the fact, as `export --to claude` writes it.
        parts = (part for line in lines for part in (line, line.partition(".md)")[2]))
        facts = {tuple(fact_words(part.lstrip(" -*—–:"))) for part in parts}
        return {text for text in texts if tuple(fact_words(text)) in facts}
    return set()


def fitting(lines: Sequence[str], room: int) -> list[int]:
    """The places of the whole lines that fit."""
    places = []
    for place, line in enumerate(lines):
        if (size := wire.size(line)) <= room:
            room -= size
            places.append(place)
    return places


def note_given(run: Run, ids: Iterable[str], texts: Iterable[str]) -> None:
    """Remember not to send these memories again, and not to capture these texts when they are repeated."""
    echoes = [echo for text in texts for echo in (_whole(text), *map(_fingerprint, _quotable(text)))]
    session = run.session._replace(echoes=tuple(dict.fromkeys((*run.session.echoes, *echoes))))
    if run.event.agent:
        run.keep(session)
        run.keep_listener(_knowing(run.listener, ids))
    else:
        run.keep(_knowing(session, ids))


def note_known(run: Run, ids: Iterable[str]) -> None:
    """For memories that the model has without being given them."""
    run.keep(_knowing(run.session, ids))


def _knowing(session: Session, ids: Iterable[str]) -> Session:
    return session._replace(shown=tuple(dict.fromkeys((*session.shown, *ids))))


def was_given(run: Run, text: str) -> bool:
    """Whether a memory with just this text was injected into this session."""
    return _whole(text) in run.session.echoes


def is_echo(run: Run, text: str) -> bool:
    """Whether the text quotes something that was injected into this session."""
    echoes = set(run.session.echoes)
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
    """Its first two parts say where in another text a match could start and end."""
    return f"{_opening(words)}:{len(words)}:{digest(*words)[:10]}"


def _opening(words: Sequence[str]) -> str:
    return digest(*words[:2])[:3]
